"""Reading a session, whether it has ended, is being recorded, or was cut short."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import h5py

from labapp.core import Capture, Forecasts, Records, Table, UserError
from labapp.session.captures import CaptureFolder
from labapp.session.checksums import BLOCK_ROWS
from labapp.session.damage import DAMAGE, describe, is_damage, shortfall
from labapp.session.folder import has_journal, journal_folder
from labapp.session.journal import Journal
from labapp.session.stored import StoredFile
from labapp.session.summary import Summary
from labapp.session.tables import TableName
from labapp.testlog import Event, Header, TestState


def is_session(path: Path) -> bool:
    """Whether `path` is, or by its name was meant to be, a session."""
    suffix = path.suffix.lower()  # MATLAB's newer files are HDF5 too
    return (
        has_journal(path) or suffix in (".h5", ".hdf5") or (suffix != ".mat" and h5py.is_hdf5(path))
    )


class Session:
    """Everything committed when it was opened: the file's rows, then the journal's later ones."""

    def __init__(self, path: Path, stored: StoredFile | None, journal: Journal | None) -> None:
        self.path, self._stored = path, stored
        self.sealed = stored is not None and stored.sealed
        self.counts = stored.counts if stored else {}
        # Why it may hold less than was recorded, until it is recovered.
        self.lack = "" if self.sealed or journal else "its journal is missing or cannot be read"
        if journal:
            counts = journal.counts()
            self.lack = shortfall(journal, counts, stored)
            if all(counts[table] >= count for table, count in self.counts.items()):
                self.counts = counts
            else:
                journal = None
        self._journal = journal
        newest = journal or stored
        assert newest is not None
        self.header: Header = newest.header

    def note(self, key: str) -> str | None:
        """Return one of the journal's notes."""
        with self._explained():
            return self._journal.note(key) if self._journal else None

    def records(
        self, names: Sequence[str] | None = None, start: int = 0, stop: int | None = None
    ) -> Records:
        """Return records, with those of the named columns that the session has, or with all."""
        return Records(self._read("records", names, start, stop).columns)

    def index_of(self, position: int) -> int:
        """Return the column of a position that a user gave, or say which positions there are."""
        if not 1 <= position <= (count := len(self.header.names)):
            raise UserError(f"{self.path} has insulators 1 to {count}; there is no {position}.")
        return position - 1

    def record_blocks(
        self, names: Sequence[str] | None = None, start: int = 0
    ) -> Iterator[Records]:
        """Yield the records in blocks, so that a long test needs little memory."""
        size = 8 * BLOCK_ROWS
        for first in range(start, self.counts["records"], size):
            yield self.records(names, first, first + size)

    def forecasts(
        self, names: Sequence[str] | None = None, start: int = 0, stop: int | None = None
    ) -> Forecasts:
        """Return the forecasts that were issued live. An imported session has none."""
        return Forecasts(self._read("forecasts", names, start, stop).columns)

    def events(self, start: int = 0) -> list[Event]:
        """Return events in the order they were logged."""
        with self._explained():
            if self._journal:
                return self._journal.events(start, self.counts["events"])
            return self._stored.events()[start:] if self._stored else []

    def state(self) -> TestState:
        """Return the state of the test."""
        test = TestState(self.header, self.events(), self.sealed)
        if count := self.counts["records"]:
            test.reach(float(self.records(["time_s"], count - 1).time_s[0]))
        return test

    def summary(self) -> Summary:
        """Return each insulator's count of values, and its first and last."""
        with self._explained():
            stored = self._stored
            summary = stored.summary() if stored else Summary.none(len(self.header.names))
        for block in self.record_blocks(
            ("time_s", "rms_ma"), stored.counts["records"] if stored else 0
        ):
            summary = summary.after(block["rms_ma"])
        return summary

    def capture_names(self) -> list[str]:
        """Return the waveform captures' names, which give their times and reasons, in order."""
        if self._journal:
            return CaptureFolder(self.path).names()
        with self._explained():
            return self._stored.capture_names() if self._stored else []

    def capture(self, name: str) -> Capture:
        """Return a waveform capture."""
        with self._explained():
            if self._stored and not self._journal:
                return self._stored.capture(name)
            return CaptureFolder(self.path).read(name)

    def _stored_rows(self, table: str) -> int:
        if not self._stored:
            return 0
        # Until the next checkpoint, the file lacks the columns that an upgrade added.
        if (
            self._journal
            and set(self._journal.layout.names("records")) - self._stored.record_columns
        ):
            return 0
        return self._stored.counts[table]

    def _read(
        self, table: TableName, names: Sequence[str] | None, start: int, stop: int | None
    ) -> Table:
        start, stop, _ = slice(start, stop).indices(self.counts[table])
        in_file = min(max(self._stored_rows(table), start), stop)
        parts = []
        with self._explained():
            if self._stored and not self._journal:
                return self._stored.read(table, start, in_file, names)
            assert self._journal is not None
            if self._stored and start < in_file:
                with suppress(*DAMAGE):  # the journal has these rows too
                    parts.append(self._stored.read(table, start, in_file, names))
            tail = self._journal.read(table, in_file if parts else start, stop).columns
        return Table.join([*parts, Table({n: tail[n] for n in names or tail if n in tail})])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DAMAGE as error:
            raise _damaged(self.path, error) from error


@contextmanager
def open_session(path: Path) -> Iterator[Session]:
    """Open a session for reading. This never changes it."""
    with ExitStack() as stack:
        journal = stored = None
        trouble: Exception | None = None
        # The journal first: if it has gone by now, the file opened next is the sealed one.
        if has_journal(path):
            try:
                journal = stack.enter_context(closing(Journal(path)))
            except DAMAGE as error:
                trouble = error
        if path.exists():
            try:
                stored = stack.enter_context(closing(StoredFile(path)))
            except DAMAGE as error:
                trouble = trouble or error

        if stored and (
            stored.sealed or (journal and journal.header.session_id != stored.header.session_id)
        ):
            journal = None  # left over, or another session's
        elif trouble and not (journal or stored):
            raise _damaged(path, trouble) from trouble
        elif not (stored or journal):
            if journal_folder(path).is_dir():
                raise _damaged(path, FileNotFoundError("its journal is missing"))
            raise UserError(f"There is no session at {path}. Check the name and the folder.")
        try:
            session = Session(path, stored, journal)
        except DAMAGE as error:
            raise _damaged(path, error) from error
        yield session


class DamagedSessionError(UserError):
    """A session cannot be read until it has been recovered."""


def how_to_recover(path: Path) -> str:
    """Return the way out, for the end of a message."""
    return f'It has not been changed. `labapp recover "{path}"` saves all that is sound.'


def _damaged(path: Path, error: Exception) -> UserError:
    if isinstance(error, PermissionError | IsADirectoryError):
        return UserError(f"Cannot open {path}: it is a folder, or you may not read it.")
    if not is_damage(error):
        return UserError(f"The journal beside {path} cannot be read just now ({error}).")
    if path.is_file() and not (h5py.is_hdf5(path) or journal_folder(path).is_dir()):
        return UserError(f"{path} is not a labapp session. `labapp import` makes one from a table.")
    found = describe(error, "a part of it")
    return DamagedSessionError(f"{path} is damaged or cut short: {found}. {how_to_recover(path)}")
