"""Getting everything into the journal, in order, even across a full disk or damage."""

import logging
import math
import shutil
import sqlite3
import time
from collections import deque
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from labapp.core import Records, Table
from labapp.recorder.acquisition.capturing import Capturer
from labapp.recorder.status import HELD_COLUMNS, MOST_HELD_SHOWN, Held
from labapp.recorder.storage.repair import Repair
from labapp.session import Journal, journal_folder
from labapp.session.damage import DAMAGE, describe, is_damage
from labapp.session.recovery import TO_LOG, Live, events_to_log
from labapp.testlog import Cause, Event, Why, cause
from labapp.testlog.events import Gap

MOST_HELD_RECORDS = 48 * 3600
_BATCH_RECORDS = 600
_RESERVE_BYTES = 16 * 10**6
_RETRY_S = 1.0
_READ_BACK_S = 5.0
_REPAIR_SPACING_S = 20.0  # it doubles: each keeps the old journal aside, and could fill the disk
_DELETED = "its journal was deleted or replaced while it was being written"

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

    def __init__(
        self, path: Path, journal: Journal, events: Sequence[Event], capturer: Capturer
    ) -> None:
        """`events` is the recorder's own copy of the log, which outlives any damage."""
        self._capturer = capturer
        self._path, self.journal, self._events = path, journal, events
        self._repair: Repair | None = None
        self._repair_spacing_s = _REPAIR_SPACING_S
        self._repaired_at, self._read_back_at = -math.inf, time.monotonic()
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
        return not (self._held or self._repair)

    def what_is_held(self) -> Held | None:
        """Return for the window what is not on disk, if anything is not."""
        if self.finished:
            return None
        parts: list[Records] = []
        for batch in reversed(self._held):
            if batch.records and sum(map(len, parts)) < MOST_HELD_SHOWN:
                own = batch.tables["records"].columns
                parts.insert(0, Records({name: own[name] for name in HELD_COLUMNS if name in own}))
        newest = Records.join(parts).rows(slice(-MOST_HELD_SHOWN, None)) if parts else None
        events = [event for batch in self._held for event in batch.events]
        return Held.of(self.held, newest, len(self._events) - len(events), events)

    @property
    def damage(self) -> Cause | None:
        """Why the journal is being rebuilt, if it is."""
        return self._repair.trouble if self._repair else None

    def repair(self, found: str) -> None:
        """Rebuild the journal because of damage that was found elsewhere."""
        if time.monotonic() - self._repaired_at > self._repair_spacing_s:
            self._repair_spacing_s *= 2
            self._start_repair(found)

    def close(self) -> None:
        """Close the journal."""
        if not self._repair:
            self.journal.close()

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
        if (self.error or self._repair) and self.held > MOST_HELD_RECORDS:
            # The oldest go: the hours before a flashover matter most. Events all stay.
            oldest = next(b for b in self._held if b.records).tables
            first_s, last_s = (float(time_s) for time_s in oldest["records"].time_s[[0, -1]])
            self._lost_s = (self._lost_s[0] if self._lost_s else first_s, last_s + 1)
            oldest.clear()

    def flush(self) -> Batch:
        """Commit what the disk will take. Return what is to be logged about any loss."""
        if self._repair:
            return self._after_repair() if self._repair.journal else Batch()
        while self._held and self.journal.in_place and time.monotonic() >= self._retry_at:
            batch = self._held[0]
            try:
                self.journal.commit(batch.tables, batch.events, batch.notes)
            except sqlite3.Error as error:
                self._failed(error)
                break
            self._held.popleft()
        if self._repair:
            return Batch()
        if not self.journal.in_place:  # what has just been committed does not count as saved
            self._start_repair(_DELETED)
            return Batch()
        self.saved = self.journal.saved_counts["records"]
        if self._held:
            return Batch()
        if time.monotonic() - self._read_back_at >= _READ_BACK_S:
            self._read_back()
        self.error, lost_s, self._lost_s = "", self._lost_s, None
        if not lost_s:
            return Batch()
        why = (cause(Why.MEMORY_FULL),)
        return Batch(events=[Gap(from_s=lost_s[0], time_s=lost_s[1], causes=why)])

    def _read_back(self) -> None:
        """See that the newest rows are on the disk, and move them out of the write-ahead log.

        Damage to that log would cost all rows after the place that it hits.
        """
        self._read_back_at = time.monotonic()
        try:
            with closing(Journal(self._path)) as fresh:
                fresh.read("records", max(self.saved - _BATCH_RECORDS, 0), self.saved)
            self.journal.free_up()
        except DAMAGE as error:
            if is_damage(error):
                self.repair(describe(error, "the journal"))

    def _start_repair(self, found: str) -> None:
        if not self._repair:
            log.error("Rebuilding the journal: %s", found)
            committed = self._events[: self.journal.saved_counts["events"]]
            live = Live(self.journal, committed, self._capturer.names)
            self._repair = Repair(self._path, live, found, self._capturer.restore)
            self._repair.start()

    def _after_repair(self) -> Batch:
        assert self._repair is not None
        assert self._repair.journal is not None
        self.journal, self._repair = self._repair.journal, None
        self._repaired_at = time.monotonic()
        return Batch(events=events_to_log(self.journal), notes={TO_LOG: ""})

    def _failed(self, error: sqlite3.Error) -> None:
        if is_damage(error):
            self._start_repair(describe(error, "the journal"))
            return
        if not self.error:
            log.error("Cannot write the journal: %s", error)
        self.error = str(error)
        self._retry_at = time.monotonic() + _RETRY_S
        with suppress(OSError, sqlite3.Error):
            self._reserve.unlink(missing_ok=True)
            self.journal.free_up()


def reserve_file(path: Path) -> Path:
    """Return the file that only holds space."""
    return journal_folder(path) / "reserve"
