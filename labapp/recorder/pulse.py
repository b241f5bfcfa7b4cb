"""The recorder's sign of life, and its own view of why its main loop stands still."""

import logging
import math
import os
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from labapp.recorder.link import DISK_STALLED, DRIVER_HUNG, HUNG, Link, Subject
from labapp.session import journal_folder

_EVERY_S = 0.25
_HUNG_AFTER_PULSES = 16  # 4 s; counted, so that a PC which has been asleep is not taken for hung
_SLOW_DISK_S = 0.5
_DRIVER_PATIENCE_S = 30.0  # a chassis on the network can be slow to find

log = logging.getLogger(__name__)


class Pulse(threading.Thread):
    """A restart cures a hang. It does not cure a disk that stalls, and would lose what waits."""

    def __init__(self, path: Path, link: Link | None) -> None:
        """With no supervisor to link to, it does nothing."""
        super().__init__(name="pulse", daemon=True)
        self._file, self._link = journal_folder(path) / "probe", link
        self._probe: threading.Thread | None = None
        self._missed, self._finding, self._watching = 0, "", False
        self._driver_due_at = math.inf

    def report(self, **values: object) -> None:
        """Tell the supervisor, if there is one."""
        if self._link:
            self._link.report(**values)

    def watch(self, subject: Subject) -> None:
        """The main loop begins. Have the supervisor restart this recorder from now on."""
        self._missed, self._watching = 0, True
        self.report(subject=subject, recording=True)

    def beat(self, finding: str = "") -> None:
        """The main loop has come round, perhaps with a finding of its own."""
        self._missed, self._finding = 0, finding

    def rest(self) -> None:
        """The main loop is over. What follows may take long, as sealing does."""
        self._watching = False
        self.report(over=True)

    @contextmanager
    def in_the_driver(self) -> Iterator[None]:
        """Open or close the device, and be killed if that does not come back."""
        self._driver_due_at = time.monotonic() + _DRIVER_PATIENCE_S
        try:
            yield
        finally:
            self._driver_due_at = math.inf

    def run(self) -> None:
        while self._link:
            self._missed += 1
            hung = DRIVER_HUNG if time.monotonic() > self._driver_due_at else ""
            self.report(pulse=self._diagnosis() if self._watching else hung)
            time.sleep(_EVERY_S)

    def _diagnosis(self) -> str:
        if self._missed <= _HUNG_AFTER_PULSES:
            return self._finding
        if self._disk_is_slow():
            self._finding, self._missed = DISK_STALLED, _HUNG_AFTER_PULSES // 2
        elif self._missed > _HUNG_AFTER_PULSES:  # it has not come round meanwhile
            self._finding = HUNG
            frame = sys._current_frames()[threading.main_thread().ident or 0]
            # The main thread may be holding the log's lock.
            said = ("The main loop hangs at:\n%s", "".join(traceback.format_stack(frame)))
            writer = threading.Thread(target=log.error, args=said, daemon=True)
            writer.start()
            writer.join(_EVERY_S)
        return self._finding

    def _disk_is_slow(self) -> bool:
        if not (self._probe and self._probe.is_alive()):
            self._probe = threading.Thread(target=self._write_probe, daemon=True)
            self._probe.start()
        self._probe.join(_SLOW_DISK_S)
        return self._probe.is_alive()

    def _write_probe(self) -> None:
        with suppress(OSError), self._file.open("wb", buffering=0) as file:
            file.write(b"probe")
            os.fsync(file.fileno())
