"""What can still be read of a damaged journal, or of a damaged session file.

Nothing here raises for damage, and nothing is returned that does not match its checksum.
"""

import json
import mmap
import sqlite3
from array import array
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from labapp.core import Capture, Table
from labapp.session.careful import CarefulFile
from labapp.session.checksums import checked_rows, is_whole, row_checksum
from labapp.session.damage import DAMAGE
from labapp.session.folder import ABOUT, DATABASE, journal_folder, read_guard, read_saved
from labapp.session.frames import Frames
from labapp.session.journal import Journal, connect, is_version_1, read_note, row_of
from labapp.session.stored import (
    CONTENTS,
    LATER,
    read_capture,
    read_header,
    read_notes,
    read_own_events,
)
from labapp.session.tables import TABLES, Layout
from labapp.session.versions import events_of_version_1
from labapp.testlog import Event, Header, Kind
from labapp.testlog.entries import Planned
from labapp.testlog.events import Lost
from labapp.testlog.rows import Row, from_row

_NOT_FOUND = -1
_STRETCH = 2000  # rows; more than a few pages hold


class JournalRemains:
    """Rows come from SQLite where it can read them, and otherwise from a search of its files."""

    def __init__(self, path: Path, live: Journal | None, stack: ExitStack) -> None:
        """A `live` journal can still read files that have been deleted."""
        folder = journal_folder(path)
        self.saved_counts = live.saved_counts if live else read_saved(folder)
        self.notes: dict[str, str] = read_guard(folder / ABOUT)
        self.version_1 = False
        # Reading only, since closing a writer would throw away a damaged write-ahead log.
        self._db = live.db if live else sqlite3.connect(":memory:")
        with suppress(*DAMAGE):
            if not live:
                stack.enter_context(closing(self._db))
                self._db = stack.enter_context(closing(connect(folder, write=False)))
            self.version_1 = is_version_1(self._db)
            for (key,) in self._db.execute("SELECT key FROM notes"):
                with suppress(*DAMAGE):
                    if (text := read_note(self._db, key)) is not None:
                        self.notes[key] = text
        self._raw: list[mmap.mmap] = []
        for name in (DATABASE, f"{DATABASE}-wal"):
            with suppress(OSError, ValueError), (folder / name).open("rb") as file:
                raw = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                self._raw.append(stack.enter_context(raw))
        self.last_saved: dict[
            str, int | None
        ] = {}  # how many rows each table had, if that is known
        self._frames: dict[str, Frames] = {}
        self._places: dict[str, array[int]] = {}  # for each row: which file, from where, to where

    def search(self, table: str, session_id: str) -> int:
        """Find a table's rows, and return how many it had."""
        frames = self._frames[table] = Frames(table, session_id)
        places = self._places[table] = array("q")
        for which, raw in enumerate(self._raw):
            for number, start, stop in frames.find(raw):
                places.extend([_NOT_FOUND] * (3 * number - len(places)))
                places[3 * number - 3 : 3 * number] = array("q", [which, start, stop])
        count = max(len(places) // 3, int(self.saved_counts.get(table, 0)))
        known = None if self.version_1 else self.saved_counts.get(table)
        with suppress(*DAMAGE):
            (last,) = self._db.execute(f"SELECT coalesce(max(n), 0) FROM {table}").fetchone()
            if not last or self._select(table, last - 1, last):
                count, known = max(count, last), last if self.version_1 else known
        self.last_saved[table] = known
        return self._last_readable(table) if self.version_1 and known is None else count

    def _last_readable(self, table: str) -> int:
        """Rows of version 1 have no frames to search for, so go on until a long stretch fails."""
        count = 0
        while True:
            tries = (self._select(table, n, n + _STRETCH) for n in range(count, count + _STRETCH))
            if not (found := next(filter(None, tries), None)):
                return count
            count = max(found) + 1

    def rows(self, table: str, start: int, stop: int) -> dict[int, bytes]:
        """Return those from `start` up to `stop` that are sound, by their index from 0."""
        found, places = self._select(table, start, stop), self._places[table]
        for index in range(start, stop):
            if index not in found:
                which, first, last = places[3 * index : 3 * index + 3] or [_NOT_FOUND] * 3
                if which == _NOT_FOUND:  # a row that is longer than a page lies in pieces
                    found |= self._select(table, index, index + 1)
                else:
                    found[index] = self._raw[which][first:last]
        return found

    def _select(self, table: str, start: int, stop: int) -> dict[int, bytes]:
        found = {}
        query = f"SELECT n, CAST(row AS BLOB) FROM {table} WHERE n > ? AND n <= ?"
        with suppress(*DAMAGE):
            for number, frame in self._db.execute(query, (start, stop)):
                if start < number <= stop:
                    row = frame if self.version_1 else self._frames[table].unwrap(frame, number)
                    if row:
                        found[number - 1] = row
        return found

    def events(self, header: Header) -> list[Event | None]:
        """Return its log, with None for an event that is lost."""
        count = self.search("events", header.session_id)
        found = self.rows("events", 0, count)
        if self.version_1:
            return self._events_of_version_1(header, [found.get(n, b"") for n in range(count)])
        return [from_row(row_of(found[n])) if n in found else None for n in range(count)]

    def _events_of_version_1(self, header: Header, stored: list[bytes]) -> list[Event | None]:
        rows: list[Row] = []
        for each in stored:
            try:
                row = row_of(each)
                rows.append(row._replace(time_s=float(row.time_s), kind=Kind(row.kind)))
            except DAMAGE:
                rows.append(Row(rows[-1].time_s if rows else 0.0, Kind.LOST, "", 0, {}))
        events = events_of_version_1(header, rows)
        if duration_s := float(self.notes.get("duration_s") or 0):  # it was not in the log
            last_s = max((event.time_s for event in events), default=0.0)
            events.append(Planned(time_s=last_s, duration_s=duration_s))
        return [None if isinstance(event, Lost) else event for event in events]


class FileRemains:
    """The session file, a column of a block at a time."""

    def __init__(self, path: Path | None, stack: ExitStack) -> None:
        self._file: Any = {}  # with no file, everything is missing
        self.sealed, self.log = False, ""
        self.notes: dict[str, str] = {}
        self._whole: dict[str, bool] = {}
        with suppress(*DAMAGE):
            if path:
                self._file = stack.enter_context(closing(CarefulFile(path, endless=True))).file
                self.sealed = bool(self._file.attrs["sealed"])
        with suppress(*DAMAGE):
            self.notes = read_notes(self._file)
        self._contents = json.loads(self.notes.pop(CONTENTS, "{}"))
        self._later = 0
        with suppress(*DAMAGE):
            self._later = int(self._file["/"].attrs[LATER])
        with suppress(*DAMAGE):
            self.notes["header"] = read_header(self._file).model_dump_json()
        with suppress(*DAMAGE):
            if "columns" not in self.notes:
                empty = {
                    str(t): Table({n: c[:0] for n, c in self._file[t].items()}) for t in TABLES
                }
                self.notes["columns"] = Layout.of(empty).text
        with suppress(*DAMAGE):
            if is_whole(self._file["log"]):
                self.log = self._file["log"].asstr()[()]

    def count(self, table: str, names: Iterable[str]) -> int:
        """Return how many rows a table had."""
        for name in names:
            with suppress(*DAMAGE):
                return len(self._file[f"{table}/{name}"])
        return int(self._contents.get(table, 0))

    @property
    def tells_what_it_held(self) -> bool:
        """Whether a loss from it can be counted."""
        if not self._contents:
            try:
                list(self._file["captures"])
                for name in (*TABLES, "events"):
                    len(self._file[f"{name}/time_s"])
            except DAMAGE:
                return False
        return True

    def column(self, table: str, name: str, start: int, stop: int) -> NDArray[Any] | None:
        """Return rows of a column, if they are sound."""
        with suppress(*DAMAGE):
            dataset = self._file[f"{table}/{name}"]
            if "block_crc32" not in dataset.attrs:  # version 1 has one checksum for all of it
                if dataset.name not in self._whole:
                    self._whole[dataset.name] = is_whole(dataset)
                if not self._whole[dataset.name]:
                    return None
            return checked_rows(dataset, start, stop)
        return None

    def has_column(self, table: str, name: str) -> bool:
        """Whether it was written with a column. A journal can have been widened since."""
        columns = self.notes.get("columns")
        return not columns or name in Layout(json.loads(columns)).names(table)

    def events(self, header: Header) -> list[Event | None]:
        """Return its log, with None for an event that is lost."""
        try:
            own: list[Event | None] = [*read_own_events(self._file, header)]
        except DAMAGE:
            own = self._one_by_one("events", 0)
        return own + self._one_by_one(LATER, self._later)

    def _one_by_one(self, group: str, at_least: int) -> list[Event | None]:
        count = max(self.count(group, ("time_s", "position", "crc32")), at_least)
        return [self._event(group, index) for index in range(count)]

    def _event(self, group: str, index: int) -> Event | None:
        with suppress(*DAMAGE):
            own = self._file[group]
            time_s, position = float(own["time_s"][index]), int(own["position"][index])
            kind, details = own["kind"].asstr()[index], json.loads(own["details"].asstr()[index])
            row = Row(time_s, kind, "", position, details)
            if row_checksum(row) == own["crc32"][index] or all(
                is_whole(own[name]) for name in ("time_s", "position", "kind", "details")
            ):
                return from_row(row)
        return None

    def capture_names(self) -> list[str]:
        """Return the names of its captures."""
        names = set(self._contents.get("captures", []))
        with suppress(*DAMAGE):
            names |= set(self._file["captures"])
        return sorted(names)

    def capture(self, name: str) -> Capture | None:
        """Return a capture, if it is sound."""
        with suppress(*DAMAGE):
            return read_capture(self._file, name)
        return None
