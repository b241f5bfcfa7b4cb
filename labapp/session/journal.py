"""The SQLite journal, where each record is made safe before anything else happens to it.

HDF5 cannot be appended to safely: a crash or a full disk in mid-write can spoil the whole file.
Rows here are only ever added, so a reader needs no long transaction to see a consistent past.
"""

import json
import sqlite3
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Self

from labapp.core import Table
from labapp.core.files import drafted, identity
from labapp.session.folder import (
    ABOUT,
    DATABASE,
    DATABASE_FILES,
    journal_folder,
    read_saved,
    refuse_existing,
    write_guard,
    write_saved,
)
from labapp.session.frames import MARK, DamageError, Frames
from labapp.session.tables import Layout, TableName
from labapp.session.versions import FORMAT_VERSION, check_version, events_of_version_1
from labapp.testlog import Event, Header, TestState
from labapp.testlog.rows import Row, from_row, to_row

COUNTED = ("records", "forecasts", "events")
REBUILT = "rebuilt"  # a note that differs in each rebuilt journal, whose rows are numbered anew
_SCHEMA = f"""
    PRAGMA user_version = {FORMAT_VERSION};
    PRAGMA journal_mode = WAL;
    CREATE TABLE notes (key TEXT PRIMARY KEY, value BLOB NOT NULL);
    CREATE TABLE records (n INTEGER PRIMARY KEY, row BLOB NOT NULL);
    CREATE TABLE forecasts (n INTEGER PRIMARY KEY, row BLOB NOT NULL);
    CREATE TABLE events (n INTEGER PRIMARY KEY, row BLOB NOT NULL);
"""
_PATIENCE_S = 10


def connect(folder: Path, write: bool) -> sqlite3.Connection:
    """Open a journal's database. A repair takes the connection to a thread of its own."""
    uri = f"{(folder / DATABASE).resolve().as_uri()}?mode={'rw' if write else 'ro'}"
    return sqlite3.connect(uri, uri=True, timeout=_PATIENCE_S, check_same_thread=False)


def read_note(db: sqlite3.Connection, key: str) -> str | None:
    """Return a note, unless it is damaged. Those of version 1 have no frames."""
    found = db.execute("SELECT CAST(value AS BLOB) FROM notes WHERE key = ?", (key,)).fetchone()
    if not (found and found[0]):
        return None
    content = found[0] if is_version_1(db) else Frames(f"note {key}").unwrap(found[0])
    return None if content is None else content.decode()


def is_version_1(db: sqlite3.Connection) -> bool:
    """Whether its rows have no checksums. The number alone could be a damaged one."""
    query = "SELECT user_version, typeof(value) FROM pragma_user_version, notes WHERE key='header'"
    return bool(db.execute(query).fetchone() == (1, "text"))


def event_bytes(event: Event) -> bytes:
    """Return an event as the journal holds it."""
    return json.dumps(to_row(event)._asdict()).encode()


def row_of(stored: bytes) -> Row:
    """Return an event that the journal held."""
    return Row(**json.loads(stored))


class Journal:
    """An open journal. Whoever writes to it holds the session's lock, and has had it checked."""

    def __init__(self, path: Path, write: bool = False, folder: Path | None = None) -> None:
        self.folder = folder or journal_folder(path)
        # Before the rows are counted, so that there are never fewer of them.
        self.saved_counts: dict[str, int] = read_saved(self.folder)
        self.db = connect(self.folder, write)
        try:
            self.version = self._read_version(path)
            self.db.execute("PRAGMA synchronous = FULL")
            self.header = Header.model_validate_json(self._vital_note("header"))
            self.layout = Layout(json.loads(self._vital_note("columns")))
            self._frames = {table: Frames(table, self.header.session_id) for table in COUNTED}
            if write:
                self.saved_counts, self._files = self.counts(), self._identities()
        except BaseException:
            self.db.close()
            raise

    @classmethod
    def create(
        cls, path: Path, header: Header, examples: Mapping[str, Table], notes: Mapping[str, str]
    ) -> Self:
        """Make the journal of a new session, whole or not at all, for tables like `examples`."""
        refuse_existing(path)
        with drafted(journal_folder(path)) as draft:
            make_journal(draft, header, Layout.of(examples), notes)
        return cls(path, write=True)

    def _read_version(self, path: Path) -> int:
        if is_version_1(self.db):
            return 1
        query = "SELECT CAST(value AS BLOB) FROM notes WHERE key = 'header'"
        framed = any((value or b"").startswith(MARK) for (value,) in self.db.execute(query))
        if not framed:
            check_version(self.db.execute("PRAGMA user_version").fetchone()[0], path)
        return check_version(int(self._vital_note("version")), path)

    def _vital_note(self, key: str) -> str:
        if (text := self.note(key)) is None:
            raise DamageError(f"the journal's {key} does not match its checksum")
        return text

    def _identities(self) -> list[object]:
        return [identity(self.folder / name) for name in DATABASE_FILES]

    @property
    def in_place(self) -> bool:
        """Whether its files are still there. Linux goes on writing to a file that was deleted."""
        return self._identities() == self._files

    def close(self) -> None:
        """Close the connection."""
        self.db.close()

    def add_columns(self, example: Table) -> None:
        """Make it take records like this. No row is rewritten."""
        if (wider := self.layout.widened(example)).names("records") != self.layout.names("records"):
            self.layout = wider
            self.commit({}, [], {"columns": self.layout.text})
            write_guard(self.folder / ABOUT, _about(self.header, self.layout))

    def free_up(self) -> None:
        """Move the write-ahead log into the database, so that its space can be used again."""
        self.db.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def commit(
        self, tables: Mapping[str, Table], events: Sequence[Event], notes: Mapping[str, str]
    ) -> None:
        """Add everything, or nothing. On return it is on disk."""
        assert self.version == FORMAT_VERSION
        added = {table: self.layout.pack(table, content) for table, content in tables.items()}
        added["events"] = [event_bytes(event) for event in events]
        with self.db:
            for table, rows in added.items():
                numbered = enumerate(rows, self.saved_counts[table] + 1)
                framed = ((n, self._frames[table].wrap(row, n)) for n, row in numbered)
                self.db.executemany(f"INSERT INTO {table} VALUES (?, ?)", framed)
            _write_notes(self.db, notes)
        for table, rows in added.items():
            self.saved_counts[table] += len(rows)
        write_saved(self.folder, self.saved_counts)

    def note(self, key: str) -> str | None:
        """Return a value that the recorder keeps for its next start."""
        return read_note(self.db, key)

    def notes(self) -> dict[str, str]:
        """Return all of those that are sound."""
        keys = [key for (key,) in self.db.execute("SELECT key FROM notes")]
        return {key: text for key in keys if (text := self.note(key)) is not None}

    @contextmanager
    def one_instant(self) -> Iterator[None]:
        """Let several reads see the same state. Keep it short, or the write-ahead log grows."""
        self.db.execute("BEGIN")
        try:
            yield
        finally:
            self.db.rollback()

    def counts(self) -> dict[str, int]:
        """Return the number of records, forecasts and events, as of one instant."""
        query = ", ".join(f"(SELECT coalesce(max(n), 0) FROM {table})" for table in COUNTED)
        counts = dict(zip(COUNTED, self.db.execute(f"SELECT {query}").fetchone(), strict=True))
        return counts | ({"events": len(self.events())} if self.version == 1 else {})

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

    def read(self, table: TableName, start: int, stop: int) -> Table:
        """Return the rows from `start` up to `stop`, or raise DamageError."""
        return self.layout.unpack(table, self._rows(table, start, stop))

    def events(self, start: int = 0, stop: int | None = None) -> list[Event]:
        """Return the events from `start` up to `stop`, in the order they were logged."""
        if self.version == 1:
            query = "SELECT CAST(row AS BLOB) FROM events ORDER BY n"
            rows = [row_of(stored) for (stored,) in self.db.execute(query)]
            return events_of_version_1(self.header, rows)[start:stop]
        stop = self.counts()["events"] if stop is None else stop
        return [from_row(row_of(stored)) for stored in self._rows("events", start, stop)]

    def _rows(self, table: str, start: int, stop: int) -> list[bytes]:
        query = f"SELECT row FROM {table} WHERE n > ? AND n <= ? ORDER BY n"
        found = [row for (row,) in self.db.execute(query, (start, stop))]
        if self.version > 1:
            unwrap = self._frames[table].unwrap
            found = [unwrap(frame, n) for n, frame in enumerate(found, start + 1)]
        if None in found or len(found) < stop - start:
            raise DamageError(f"some of the journal's {table} do not match their checksums")
        return found


def make_journal(folder: Path, header: Header, layout: Layout, notes: Mapping[str, str]) -> None:
    """Make a folder with a journal that has no rows."""
    folder.mkdir(parents=True)
    with closing(sqlite3.connect(folder / DATABASE)) as db:
        db.executescript(_SCHEMA)
        with db:
            _write_notes(db, {**notes, **_about(header, layout)})
    write_guard(folder / ABOUT, _about(header, layout))
    write_saved(folder, dict.fromkeys(COUNTED, 0))


def _about(header: Header, layout: Layout) -> dict[str, str]:
    texts = {"header": header.model_dump_json(), "columns": layout.text}
    return {"version": str(FORMAT_VERSION), **texts}


def _write_notes(db: sqlite3.Connection, notes: Mapping[str, str]) -> None:
    framed = ((key, Frames(f"note {key}").wrap(text.encode())) for key, text in notes.items())
    db.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?)", framed)
