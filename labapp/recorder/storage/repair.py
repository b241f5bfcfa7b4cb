"""Rebuilding the journal while the recording goes on."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

from labapp.session import Journal, journal_folder
from labapp.session.recovery import Live, recover
from labapp.testlog import Cause, Why, cause

_SETTLE_S = 0.5  # whatever is deleting the files must not get the new ones too
_RETRY_S = 10.0

log = logging.getLogger(__name__)


class Repair(threading.Thread):
    """Has the old journal to itself, and tries until there is a new one."""

    def __init__(self, path: Path, live: Live, found: str, restore: Callable[[], None]) -> None:
        """`restore` writes the captures again that are still in memory."""
        super().__init__(name="repair", daemon=True)
        self._path, self._live, self._found, self._restore = path, live, found, restore
        self._error = ""
        self.journal: Journal | None = None

    @property
    def trouble(self) -> Cause:
        """What the alarm says meanwhile."""
        return cause(Why.RECOVERING, found=self._found, error=self._error)

    def run(self) -> None:
        time.sleep(_SETTLE_S)
        while not self.journal:
            try:
                journal_folder(self._path).mkdir(parents=True, exist_ok=True)
                self._restore()
                recover(self._path, [self._found], self._live)
                self.journal = Journal(self._path, write=True)
            except Exception as error:  # the records wait in memory, and the alarm stands
                if str(error) != self._error:
                    log.exception("The journal could not be rebuilt")
                self._error = str(error)
                time.sleep(_RETRY_S)
