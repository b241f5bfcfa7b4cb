"""When the session file is brought up to date from the journal."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from labapp.recorder.children import DetachedProcess
from labapp.session.folder import DATABASE, journal_folder
from labapp.session.writer import DAMAGE_STATUS

_EVERY_S = 600.0
_RETRY_S = 30.0
_TIME_SHARE = 0.02
_COPY_PATIENCE_S = 120.0
_PATIENCE_S, _SLOWEST_BYTES_PER_S = 60.0, 1e6  # about a hundred times what it takes

log = logging.getLogger(__name__)


def _complaint_of(child: DetachedProcess) -> str:
    if child.running:
        child.abandon()
        return "writing it hung, and was stopped"
    return child.complaint()


class Checkpoints:
    """Runs one at a time in a child process, spaced to take at most 2 % of the time."""

    def __init__(
        self, path: Path, copy_to: str | None = None, now: Callable[[], float] = time.monotonic
    ) -> None:
        self._path, self._now = path, now
        self._child: DetachedProcess | None = None
        self._started = 0.0
        self._earliest = self._due = -math.inf
        self._wanted = False
        self._copy_to = copy_to
        self._copier: DetachedProcess | None = None
        self._copy_due = False
        self._damaged = self._written = False
        self._copy_started = 0.0
        self.error = self.copy_error = ""  # of the last one, if it failed

    def take_damage(self) -> str:
        """Return the damage that has stopped the last one, once."""
        damaged, self._damaged = self._damaged, False
        return self.error if damaged else ""

    def request(self, at_once: bool = False) -> None:
        """Ask for one as soon as the spacing allows, or as soon as none is running."""
        self._wanted = True
        if at_once:
            self._due = -math.inf

    def poll(self) -> None:
        """Notice a finished checkpoint, and start one that is due."""
        if self._child and (not self._child.running or self._is_overdue(self._started)):
            self._collect()
        if self._written and not (self._child or self._path.exists()):
            self._written, self._due, self.error = False, -math.inf, "it was deleted"
        self._poll_copy()
        now = self._now()
        if not self._child and (now >= self._due or (self._wanted and now >= self._earliest)):
            self._start("checkpoint")

    def finish(self, seal: bool) -> None:
        """Write the last one and wait for it."""
        if self._child:
            self._collect()
        self._damaged = False
        self._start("seal" if seal else "checkpoint")
        if self._child:
            self._collect()
        deadline = time.monotonic() + _COPY_PATIENCE_S
        while self._poll_copy():
            if time.monotonic() > deadline:
                self.copy_error = "it is still being written"
                return
            time.sleep(0.05)

    def _poll_copy(self) -> bool:
        """Keep the second copy going, apart from the checkpoints. Return whether it is."""
        if self._copier and (not self._copier.running or self._is_overdue(self._copy_started)):
            self.copy_error, self._copier = _complaint_of(self._copier).rpartition("\n")[2], None
        if self._copy_to and self._copy_due and not self._copier:
            self._copy_due, self._copy_started = False, self._now()
            try:
                self._copier = DetachedProcess("labapp.session", "copy", self._path, self._copy_to)
            except OSError as error:
                self.copy_error = str(error)
        return self._copier is not None

    def _is_overdue(self, started: float) -> bool:
        size = 0
        with suppress(OSError):
            size = (journal_folder(self._path) / DATABASE).stat().st_size
        return self._now() - started > _PATIENCE_S + size / _SLOWEST_BYTES_PER_S

    def _start(self, action: str) -> None:
        self._started, self._wanted, self._due = self._now(), False, math.inf
        try:
            self._child = DetachedProcess("labapp.session", action, self._path)
        except OSError as error:
            self._schedule(str(error))

    def _collect(self) -> None:
        assert self._child is not None
        while self._child.running and not self._is_overdue(self._started):
            time.sleep(0.02)
        complaint = _complaint_of(self._child)
        self._damaged, self._child = self._child.process.returncode == DAMAGE_STATUS, None
        self._schedule(complaint)

    def _schedule(self, complaint: str) -> None:
        took_s = self._now() - self._started
        self._earliest = self._started + took_s / _TIME_SHARE
        wait_s = _RETRY_S if complaint else _EVERY_S
        self._due = min(self._due, max(self._earliest, self._now() + wait_s))
        self._copy_due |= not complaint
        self._written = not complaint
        self.error = complaint.rpartition("\n")[2]
        if complaint:
            log.error("Checkpoint failed: %s", complaint)
        else:
            log.info("Checkpoint written in %.1f s", took_s)
