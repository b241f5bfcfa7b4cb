"""When the session file is brought up to date from the journal."""

import logging
import math
import time
from collections.abc import Callable
from pathlib import Path

from labapp.recorder.children import DetachedProcess
from labapp.session.writer import DAMAGE_STATUS

_EVERY_S = 600.0
_RETRY_S = 30.0
_TIME_SHARE = 0.02
_COPY_PATIENCE_S = 120.0

log = logging.getLogger(__name__)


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
        self._damaged = False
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
        if self._child and not self._child.running:
            self._collect()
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
        if self._copier and not self._copier.running:
            self.copy_error, self._copier = self._copier.complaint().rpartition("\n")[2], None
        if self._copy_to and self._copy_due and not self._copier:
            self._copy_due = False
            try:
                self._copier = DetachedProcess("labapp.session", "copy", self._path, self._copy_to)
            except OSError as error:
                self.copy_error = str(error)
        return self._copier is not None

    def _start(self, action: str) -> None:
        self._started, self._wanted, self._due = self._now(), False, math.inf
        try:
            self._child = DetachedProcess("labapp.session", action, self._path)
        except OSError as error:
            self._schedule(str(error))

    def _collect(self) -> None:
        assert self._child is not None
        complaint = self._child.complaint()
        self._damaged, self._child = self._child.process.returncode == DAMAGE_STATUS, None
        self._schedule(complaint)

    def _schedule(self, complaint: str) -> None:
        took_s = self._now() - self._started
        self._earliest = self._started + took_s / _TIME_SHARE
        wait_s = _RETRY_S if complaint else _EVERY_S
        self._due = min(self._due, max(self._earliest, self._now() + wait_s))
        self._copy_due |= not complaint
        self.error = complaint.rpartition("\n")[2]
        if complaint:
            log.error("Checkpoint failed: %s", complaint)
        else:
            log.info("Checkpoint written in %.1f s", took_s)
