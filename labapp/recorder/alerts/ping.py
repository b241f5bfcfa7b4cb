"""Telling an outside monitor that all is well, so that it can notice when the PC no longer does."""

import math
import threading
import time
from contextlib import suppress
from pathlib import Path

from labapp.recorder.alerts.addresses import PING, AddressFile
from labapp.testlog import Cause, Why, cause

_EVERY_S = 60.0
_TRUST_S = 3.0  # with no word from the main loop for so long, all is not well
_TIMEOUT_S = 10.0
_PATIENCE_MIN = 10.0  # by then the outside monitor has called somebody, who should learn why


def is_web_address(address: str) -> bool:
    """Whether an address can be pinged."""
    return address.lower().startswith(("http://", "https://"))


def ping(address: str) -> bool:
    """Fetch an address, and return whether it answered that it was fine."""
    if is_web_address(address):
        import requests

        with suppress(Exception):  # its text may quote the address
            return requests.get(address, timeout=_TIMEOUT_S).ok
    return False


class Pinger(threading.Thread):
    """With no address in the calibration folder, it contacts nobody."""

    def __init__(self, folder: Path) -> None:
        super().__init__(name="ping", daemon=True)
        self._file = AddressFile(folder, PING)
        self._well_at, self._failing_since = -math.inf, math.inf
        self._closing = threading.Event()

    @property
    def trouble(self) -> Cause | None:
        """Why the outside monitor hears nothing, if it should."""
        failing = time.monotonic() - self._failing_since > 60 * _PATIENCE_MIN
        return cause(Why.PING_FAILING, file=PING, minutes=_PATIENCE_MIN) if failing else None

    def all_is_well(self) -> None:
        """Call this for as long as it is."""
        self._well_at = time.monotonic()

    def close(self) -> None:
        """Stop."""
        self._closing.set()

    def run(self) -> None:
        pinged_at = -math.inf
        while not self._closing.wait(min(_EVERY_S, 1)):
            now = time.monotonic()
            if now - pinged_at >= _EVERY_S and now - self._well_at < _TRUST_S:
                pinged_at, answers = now, [ping(address) for address in self._file.read()]
                self._failing_since = math.inf if all(answers) else min(self._failing_since, now)
