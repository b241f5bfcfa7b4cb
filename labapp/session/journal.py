"""The SQLite journal, where each record is made safe before anything else happens to it.

HDF5 cannot be appended to safely: a crash or a full disk in mid-write can spoil the whole file.
Rows here are only ever added, so a reader needs no long transaction to see a consistent past.
"""

import json
import sqlite3
import sys
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from labapp.core import Table, UserError
from labapp.core.files import drafted
from labapp.session.versions import FORMAT_VERSION, check_version, events_of_version_1
from labapp.testlog import Event, Header, TestState
from labapp.testlog.entries import Planned
from labapp.testlog.rows import Row, from_row, to_row

TableName = Literal["records", "forecasts"]

_DATABASE = "journal.sqlite"
_SCHEMA = f"""
    PRAGMA user_version = {FORMAT_VERSION};
    PRAGMA journal_mode = WAL;
    CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE records (n INTEGER PRIMARY KEY, row BLOB NOT NULL);
    CREATE TABLE forecasts (n INTEGER PRIMARY KEY, row BLOB NOT NULL);
    CREATE TABLE events (n INTEGER PRIMARY KEY, row TEXT NOT NULL);
"""


def journal_folder(path: Path) -> Path:
    """Return the folder beside a session that holds its journal until the test ends."""
    return path.with_name(path.name + ".journal")


def has_journal(path: Path) -> bool:
    """Whether the session is being recorded, paused, or was cut short."""
    return (journal_folder(path) / _DATABASE).is_file()


def refuse_existing(path: Path) -> None:
    """Raise unless a new session can be made at `path`."""
    if has_journal(path):
        raise UserError(
            f"{path} is a test that has not ended. Carry it on with `labapp record --resume`, "
            "or choose another name."
        )
    if path.exists() or journal_folder(path).exists():
        raise UserError(
            f"{path} exists, and labapp never overwrites a session. Choose another name."
        )


class Journal:
    """An open journal. Only the recorder opens it for writing."""

    def __init__(self, path: Path, write: bool = False) -> None:
        uri = (journal_folder(path) / _DATABASE).resolve().as_uri()
        self._db = sqlite3.connect(f"{uri}?mode={'rw' if write else 'ro'}", uri=True, timeout=10)
        try:
            self._version = self._db.execute("PRAGMA user_version").fetchone()[0]
            check_version(self._version, path)
            self._db.execute("PRAGMA synchronous = FULL")
            self.header = Header.model_validate_json(self.note("header") or "")
            columns = json.loads(self.note("columns") or "")
            self._row_types = {table: _row_type(layout) for table, layout in columns.items()}
            if write and self._version == 1:
                self._upgrade_events()
        except BaseException:
            self._db.close()
            raise

    @classmethod
    def create(
        cls, path: Path, header: Header, examples: Mapping[str, Table], notes: Mapping[str, str]
    ) -> Self:
        """Make the journal of a new session, whole or not at all, for tables like `examples`."""
        refuse_existing(path)
        columns = {table: _layout(example) for table, example in examples.items()}
        notes = {**notes, "header": header.model_dump_json(), "columns": json.dumps(columns)}
        with drafted(journal_folder(path)) as draft:
            draft.mkdir(parents=True)
            with closing(sqlite3.connect(draft / _DATABASE)) as db:
                db.executescript(_SCHEMA)
                with db:
                    db.executemany("INSERT INTO notes VALUES (?, ?)", notes.items())
        return cls(path, write=True)

    @property
    def record_columns(self) -> set[str]:
        """The names of the records' columns."""
        return set(self._row_types["records"].names or ())

    def close(self) -> None:
        """Close the connection."""
        self._db.close()

    def _upgrade_events(self) -> None:
        """Rewrite the events of version 1 as typed ones, in one transaction."""
        events = self.events()
        if duration_s := float(self.note("duration_s") or 0):
            last_s = max((event.time_s for event in events), default=0.0)
            events.append(Planned(time_s=last_s, duration_s=duration_s))
        with self._db:
            self._db.execute("DELETE FROM events")
            self._insert(events)
            self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        self._version = FORMAT_VERSION

    def _insert(self, events: Sequence[Event]) -> None:
        rows = ((json.dumps(to_row(event)._asdict()),) for event in events)
        self._db.executemany("INSERT INTO events (row) VALUES (?)", rows)

    def add_columns(self, example: Table) -> None:
        """Make a journal of an earlier format take records like this.

        No row is rewritten. New columns go at the end, and are missing in the rows that lack them.
        """
        columns = json.loads(self.note("columns") or "")
        columns["records"] += [c for c in _layout(example) if c[0] not in self.record_columns]
        with self._db:
            self._db.execute(
                "UPDATE notes SET value = ? WHERE key = 'columns'", (json.dumps(columns),)
            )
        self._row_types["records"] = _row_type(columns["records"])

    def free_up(self) -> None:
        """Move the write-ahead log into the database, so that its space can be used again."""
        self._db.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def commit(
        self, tables: Mapping[str, Table], events: Sequence[Event], notes: Mapping[str, str]
    ) -> None:
        """Add everything, or nothing. On return it is on disk."""
        with self._db:
            for table, content in tables.items():
                rows = np.empty(len(content), self._row_types[table])
                for name, column in content.columns.items():
                    rows[name] = column
                self._db.executemany(
                    f"INSERT INTO {table} (row) VALUES (?)", ((row.tobytes(),) for row in rows)
                )
            self._insert(events)
            self._db.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?)", notes.items())

    def note(self, key: str) -> str | None:
        """Return a value that the recorder keeps for its next start."""
        found = self._db.execute("SELECT value FROM notes WHERE key = ?", (key,)).fetchone()
        return str(found[0]) if found else None

    def counts(self) -> dict[str, int]:
        """Return the number of records, forecasts and events, as of one instant."""
        tables = ("records", "forecasts", "events")
        query = ", ".join(f"(SELECT coalesce(max(n), 0) FROM {table})" for table in tables)
        counts = dict(zip(tables, self._db.execute(f"SELECT {query}").fetchone(), strict=True))
        return counts | ({"events": len(self.events())} if self._version == 1 else {})

    def state(self) -> TestState:
        """Return the state of the test."""
        test, count = TestState(self.header, self.events()), self.counts()["records"]
        if count:
            test.reach(float(self.read("records", count - 1, count).time_s[0]))
        return test

    def records_until(self, time_s: float) -> int:
        """Return the number of records up to and including a time."""
        rows = range(self.counts()["records"])
        return bisect_right(rows, time_s, key=lambda n: self.read("records", n, n + 1).time_s[0])

    def damage(self) -> list[str]:
        """Return what SQLite's own check finds wrong."""
        found = [text for (text,) in self._db.execute("PRAGMA quick_check(3)")]
        return [f"the journal is damaged ({text})" for text in found if text != "ok"]

    def read(self, table: TableName, start: int, stop: int) -> Table:
        """Return the rows from `start` up to `stop`."""
        row_type = self._row_types[table]
        stored = self._rows(table, start, stop)
        if stored and len(stored[0]) < row_type.itemsize:  # from before an upgrade
            missing = np.zeros(1, row_type)
            for name in row_type.names or ():
                missing[name] = np.nan if row_type[name].base.kind == "f" else 0
            stored = [row + missing.tobytes()[len(row) :] for row in stored]
        rows = np.frombuffer(b"".join(stored), row_type)
        return Table({name: rows[name] for name in row_type.names or ()})

    def events(self, start: int = 0, stop: int | None = None) -> list[Event]:
        """Return the events from `start` up to `stop`, in the order they were logged."""
        if self._version > 1:
            texts = self._rows("events", start, sys.maxsize if stop is None else stop)
            return [from_row(Row(**json.loads(text))) for text in texts]
        # With the version, since a recorder may have upgraded the journal since it was opened.
        query = "SELECT row, user_version FROM events, pragma_user_version ORDER BY n"
        found = self._db.execute(query).fetchall()
        rows = [Row(**json.loads(text)) for text, _ in found]
        if found and found[0][1] > 1:
            return list(map(from_row, rows[start:stop]))
        return events_of_version_1(self.header, rows)[start:stop]

    def _rows(self, table: str, start: int, stop: int) -> list[Any]:
        query = f"SELECT row FROM {table} WHERE n > ? AND n <= ? ORDER BY n"
        return [row for (row,) in self._db.execute(query, (start, stop))]


def _layout(example: Table) -> list[tuple[str, str, tuple[int, ...]]]:
    return [(name, c.dtype.str, c.shape[1:]) for name, c in example.columns.items()]


def _row_type(layout: Sequence[tuple[str, str, Sequence[int]]]) -> np.dtype[np.void]:
    return np.dtype([(name, kind, tuple(shape)) for name, kind, shape in layout])
