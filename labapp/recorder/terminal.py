"""What a recorder and its supervisor have to do with a terminal: printing, and signals."""

import locale
import math
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Full, Queue

CTRL_C = "SIGINT"
_STOPPING_SIGNALS = (CTRL_C, "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
_SAME_REQUEST_S = 0.5  # a signal to all processes comes twice: directly, and from the supervisor


class Printer:
    """Prints on a thread of its own.

    A closed terminal, a pipe that nobody reads, or text selected in a Windows console would
    otherwise hold up the test.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._lines: Queue[bytes | None] = Queue(maxsize=10_000)
        self._thread = threading.Thread(target=self._print, name="printer", daemon=True)
        self._thread.start()

    def say(self, text: str) -> None:
        """Print a line."""
        self.write(f"{text}\n".encode(locale.getpreferredencoding(), "replace"))

    def write(self, line: bytes) -> None:
        """Print a line that is already encoded."""
        with suppress(Full):
            self._lines.put_nowait(line)

    def close(self) -> None:
        """Give what is left a moment to be printed."""
        with suppress(Full):
            self._lines.put(None, timeout=2)
        self._thread.join(timeout=5)

    def _print(self) -> None:
        while line := self._lines.get():
            with suppress(OSError):  # unbuffered, so that nothing is left to flush at exit
                os.write(self._descriptor, line)


class StopRequests:
    """Who has asked the process to stop: mostly the name of a signal."""

    def __init__(self) -> None:
        self._waiting: deque[str] = deque()
        self._last_at = -math.inf

    def put(self, by: str) -> None:
        """Add one. A signal handler may call this."""
        if time.monotonic() - self._last_at > _SAME_REQUEST_S:
            self._last_at = time.monotonic()
            self._waiting.append(by)

    def take(self) -> str:
        """Return the next one, or nothing."""
        return self._waiting.popleft() if self._waiting else ""


@contextmanager
def caught_signals() -> Iterator[StopRequests]:
    """Turn Ctrl-C, a shutdown or a closed terminal into requests. Ctrl-Z does nothing."""
    requests = StopRequests()
    names = (*_STOPPING_SIGNALS, "SIGTSTP")
    numbers = [signal.Signals[name] for name in names if hasattr(signal, name)]
    before = {number: signal.getsignal(number) for number in numbers}
    for number, handler in before.items():
        if number.name not in _STOPPING_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        elif (number.name, handler) != ("SIGHUP", signal.SIG_IGN):  # nohup asks to carry on
            signal.signal(number, lambda caught, _: requests.put(signal.Signals(caught).name))
    try:
        yield requests
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
