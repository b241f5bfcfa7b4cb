"""Times as people read them."""

from datetime import datetime


def hms(seconds: float) -> str:
    """Return a test time as h:mm:ss.

    >>> hms(63245)
    '17:34:05'
    """
    minutes, second = divmod(round(abs(seconds)), 60)
    return f"{'-' if seconds < 0 else ''}{minutes // 60}:{minutes % 60:02}:{second:02}"


def local_now() -> datetime:
    """Return the PC's clock, with its offset from UTC."""
    return datetime.now().astimezone()
