"""Getting everything into the journal, in order, even across a full disk."""

import logging
import shutil
import sqlite3
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from labapp.core import Table
from labapp.session import Journal, journal_folder
from labapp.testlog import Event, Why, cause
from labapp.testlog.events import Gap

MOST_HELD_RECORDS = 48 * 3600
_BATCH_RECORDS = 600
_RESERVE_BYTES = 16 * 10**6
_RETRY_S = 1.0

log = logging.getLogger(__name__)


@dataclass
class Batch:
    """What goes into one transaction."""

    tables: dict[str, Table] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)

    @property
    def records(self) -> int:
        """The number of records in it."""
        return len(self.tables.get("records", ()))

    def add(self, later: "Batch") -> None:
        """Append what came after it."""
        for name, table in later.tables.items():
            self.tables[name] = (
                Table.join([self.tables[name], table]) if name in self.tables else table
            )
        self.events += later.events
        self.notes |= later.notes


class Store:
    """Commits at once if it can, and otherwise holds up to two days of records in memory."""

    def __init__(self, path: Path, journal: Journal) -> None:
        self._journal = journal
        self._held: deque[Batch] = deque()
        self._retry_at = 0.0
        self._lost_s: tuple[float, float] | None = None
        self.saved = journal.counts()["records"]
        self.error = ""
        # Given up when the disk fills: SQLite needs a little room even to open a journal.
        self._reserve = reserve_file(path)
        self.make_reserve()

    @property
    def held(self) -> int:
        """The number of records that are not on disk."""
        return sum(batch.records for batch in self._held)

    @property
    def finished(self) -> bool:
        """Whether everything is on disk."""
        return not self._held

    def make_reserve(self) -> None:
        """Set some space aside, if there is plenty."""
        with suppress(OSError):
            plenty = shutil.disk_usage(self._reserve.parent).free > 10 * _RESERVE_BYTES
            if plenty and not self._reserve.exists():
                self._reserve.write_bytes(b"\xff" * _RESERVE_BYTES)

    def add(self, batch: Batch) -> None:
        """Queue a batch. `flush` writes it."""
        for earlier in self._held:
            for key in batch.notes:  # only the newest counts, and a monitor's state is large
                if key.startswith("monitor_"):
                    earlier.notes.pop(key, None)
        if self._held and self._held[-1].records < _BATCH_RECORDS:
            self._held[-1].add(batch)
        else:
            self._held.append(batch)
        if self.error and self.held > MOST_HELD_RECORDS:
            # The oldest go: the hours before a flashover matter most. Events all stay.
            oldest = next(b for b in self._held if b.records).tables
            first_s, last_s = (float(time_s) for time_s in oldest["records"].time_s[[0, -1]])
            self._lost_s = (self._lost_s[0] if self._lost_s else first_s, last_s + 1)
            oldest.clear()

    def flush(self) -> list[Event]:
        """Commit what the disk will take. Return the gap, if records had to be dropped."""
        while self._held and time.monotonic() >= self._retry_at:
            batch = self._held[0]
            try:
                self._journal.commit(batch.tables, batch.events, batch.notes)
            except (sqlite3.Error, OSError) as error:
                self._failed(error)
                break
            else:
                self.saved += self._held.popleft().records
        if self._held:
            return []
        self.error, lost_s, self._lost_s = "", self._lost_s, None
        if not lost_s:
            return []
        return [Gap(from_s=lost_s[0], time_s=lost_s[1], causes=(cause(Why.MEMORY_FULL),))]

    def _failed(self, error: Exception) -> None:
        if not self.error:
            log.error("Cannot write the journal: %s", error)
        self.error = str(error)
        self._retry_at = time.monotonic() + _RETRY_S
        with suppress(OSError, sqlite3.Error):
            self._reserve.unlink(missing_ok=True)
            self._journal.free_up()


def reserve_file(path: Path) -> Path:
    """Return the file that only holds space."""
    return journal_folder(path) / "reserve"
