"""Finding out whether a journal and its session file are sound, and agree. Nothing is changed."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from labapp.core import UserError
from labapp.session.captures import CaptureFolder
from labapp.session.checksums import BLOCK_ROWS
from labapp.session.folder import has_journal, journal_folder
from labapp.session.frames import DamageError
from labapp.session.journal import COUNTED, Journal
from labapp.session.stored import StoredFile
from labapp.session.tables import TABLES, TableName

# What h5py, SQLite and the models raise on a damaged file.
DAMAGE = (
    OSError,
    KeyError,
    ValueError,
    RuntimeError,
    TypeError,
    IndexError,
    OverflowError,
    sqlite3.Error,
)
_BUSY = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")


def is_damage(error: Exception) -> bool:
    """Whether an error tells of damage, and not of a full disk or of a file that is in use."""
    if isinstance(error, sqlite3.Error):
        return not getattr(error, "sqlite_errorname", "").startswith(_BUSY)
    return not isinstance(error, PermissionError | IsADirectoryError)


def shortfall(journal: Journal, counts: dict[str, int], stored: StoredFile | None) -> str:
    """Return what a journal lacks that it once had, or nothing."""
    if journal.version > 1 and not journal.saved_counts:
        return "the journal's counts of what was saved are lost"
    for table in COUNTED:
        had = max(journal.saved_counts.get(table, 0), stored.counts.get(table, 0) if stored else 0)
        if counts[table] < had:
            return f"the journal holds {counts[table]:,} of the {had:,} {table} that were saved"
    return ""


def check_agreement(journal: Journal, stored: StoredFile | None, thorough: bool = False) -> None:
    """Raise DamageError unless the journal holds all that the file does.

    Every row has a checksum, so the last one of the file shows whether the two have one history.
    """
    counts = journal.counts()
    if lacking := shortfall(journal, counts, stored):
        raise DamageError(lacking)
    events = journal.events()
    if stored and (in_file := stored.events()) != events[: len(in_file)]:
        raise DamageError("the journal's log differs from that of the .h5 file")
    for table in TABLES:
        in_both = stored.counts[table] if stored else 0
        for start, stop in blocks(0 if thorough else max(in_both - 1, 0), in_both):
            assert stored is not None
            if not _same_rows(journal, stored, table, start, stop):
                raise DamageError(f"the journal's {table} differ from those of the .h5 file")
        newest = max(in_both, counts[table] - BLOCK_ROWS)
        for start, stop in blocks(in_both if thorough else newest, counts[table]):
            journal.read(table, start, stop)


def blocks(start: int, stop: int) -> Iterator[tuple[int, int]]:
    """Yield where each block of some rows starts and stops."""
    return ((first, min(first + BLOCK_ROWS, stop)) for first in range(start, stop, BLOCK_ROWS))


def _same_rows(
    journal: Journal, stored: StoredFile, table: TableName, start: int, stop: int
) -> bool:
    own, in_file = journal.read(table, start, stop), stored.read(table, start, stop, None)
    return all(np.array_equal(own[n], c, equal_nan=True) for n, c in in_file.columns.items())


def find_damage(path: Path, thorough: bool) -> list[str]:
    """Return what is wrong with a session. Unless `thorough`, only its newest rows are read."""
    found: list[str] = []
    with ExitStack() as stack:
        journal = stored = None
        # The journal first: if it has gone by now, the file opened next is the sealed one.
        with _Noting(found, "the journal") as journal_trouble:
            if has_journal(path):
                journal = stack.enter_context(closing(Journal(path)))
        with _Noting(found, "the .h5 file"):
            if path.exists():
                stored = stack.enter_context(closing(StoredFile(path)))
                if thorough or stored.sealed:
                    found += [
                        f"{name} is missing or does not match its checksum"
                        for name in stored.damaged()
                    ]
        if stored and journal and journal.header.session_id != stored.header.session_id:
            raise UserError(
                f"{path} is another session than the journal beside it. Move it away first."
            )
        if stored and stored.sealed:  # a journal beside it is only left over
            return [text for text in found if text != journal_trouble.text]
        if not journal:
            lost_one = stored or journal_folder(path).exists()
            missing = "its journal is missing, and with it all that came after the last checkpoint"
            return [*found, missing] if lost_one and not journal_trouble.text else found
        with _Noting(found, "a part of it"):
            check_agreement(journal, stored, thorough)
        if thorough:
            with _Noting(found, "the journal"):
                if journal.db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                    raise DamageError("the journal's database fails its own check")
                for _ in CaptureFolder(path).each(stored.capture_names() if stored else []):
                    pass
    return found


class _Noting:
    """Turns damage into a line of a list."""

    def __init__(self, found: list[str], what: str) -> None:
        self._found, self._what, self.text = found, what, ""

    def __enter__(self) -> "_Noting":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        if not (isinstance(error, DAMAGE) and is_damage(error)):
            return False
        self.text = describe(error, self._what)
        self._found.append(self.text)
        return True


def describe(error: Exception, what: str) -> str:
    """Return in a few words what an error says of a file."""
    said = str(error).partition("\n")[0]
    return said if isinstance(error, DamageError) else f"{what} cannot be read ({said})"
