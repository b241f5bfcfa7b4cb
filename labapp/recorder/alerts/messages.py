"""Messages to phones and inboxes, through Apprise.

The addresses hold passwords and tokens. They live in a file of their own, and nothing here puts
one into an event, a log line or an error.
"""

import logging
import os
import threading
from collections import deque
from pathlib import Path

from labapp.testlog import Cause, Why, cause

FILE_NAME = "messages.txt"
_RETRY_S = 30.0
_LAST_WORDS_S = 5.0

log = logging.getLogger(__name__)


def read_addresses(folder: Path) -> list[str]:
    """Return the addresses in a calibration folder, one to a line. With no file there are none."""
    try:
        lines = (folder / FILE_NAME).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except FileNotFoundError:
        return []
    return [line.strip() for line in lines if line.strip() and not line.strip().startswith("#")]


def save_addresses(folder: Path, addresses: list[str]) -> None:
    """Write the addresses, for this user's eyes only."""
    with open(
        folder / FILE_NAME, "w", encoding="utf-8", opener=lambda p, f: os.open(p, f, 0o600)
    ) as file:
        file.writelines(f"{address}\n" for address in addresses)


def send_message(address: str, title: str, body: str) -> bool:
    """Send one message, and return whether it was accepted."""
    import apprise

    logging.getLogger("apprise").propagate = False
    try:
        service = apprise.Apprise()
        return bool(
            service.add(address)
            and service.notify(body, title, body_format=apprise.NotifyFormat.TEXT)
        )
    except Exception:  # its text may quote the address
        return False


class Messenger:
    """Sends on a thread of its own, and tries again where it failed."""

    def __init__(self, folder: Path, title: str) -> None:
        self._folder, self._title = folder, title
        self._new: deque[str] = deque(maxlen=100)
        self._owed: dict[str, list[str]] = {}
        self._wake = threading.Event()
        self._closing = False
        self.trouble: Cause | None = None
        self._thread = threading.Thread(target=self._run, name="messages", daemon=True)
        self._thread.start()

    def send(self, text: str) -> None:
        """Queue a message."""
        self._new.append(text)
        self._wake.set()

    def close(self) -> None:
        """Give the last messages a moment to leave."""
        self._closing = True
        self._wake.set()
        self._thread.join(_LAST_WORDS_S)

    def _run(self) -> None:
        while self._new or not self._closing:
            self._wake.wait(_RETRY_S)
            self._wake.clear()
            new = [self._new.popleft() for _ in range(len(self._new))]
            try:
                addresses = read_addresses(
                    self._folder
                )  # each time, so that an edit counts at once
            except OSError:
                self.trouble = cause(Why.ADDRESSES_UNREADABLE, file=FILE_NAME)
                continue
            self._owed = {a: (self._owed.get(a, []) + new)[-20:] for a in addresses}
            for address, texts in self._owed.items():
                if texts and send_message(address, self._title, "\n".join(texts)):
                    texts.clear()
            failed = [str(n) for n, texts in enumerate(self._owed.values(), 1) if texts]
            why = cause(Why.ADDRESSES_FAILING, numbers=", ".join(failed), file=FILE_NAME)
            self.trouble = why if failed else None
