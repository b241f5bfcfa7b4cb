"""Putting a session file in place, whole or not at all."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from labapp.core import Capture, Forecasts, Records, Table
from labapp.core.files import drafted
from labapp.session.captures import CaptureFolder
from labapp.session.damage import DAMAGE, blocks, check_agreement, describe, is_damage
from labapp.session.folder import LOG_NAME, journal_folder, refuse_existing
from labapp.session.frames import DamageError
from labapp.session.hdf5 import Content, write_file
from labapp.session.journal import Journal
from labapp.session.stored import StoredFile
from labapp.session.tables import TABLES, TableName
from labapp.testlog import Event, Header
from labapp.testlog.events import Recovered

if TYPE_CHECKING:
    from filelock import BaseFileLock

DAMAGE_STATUS = 3  # with which a checkpoint's process says that it has found damage


def write_session(
    path: Path,
    header: Header,
    records: Records,
    events: Sequence[Event],
    captures: Sequence[Capture] = (),
) -> None:
    """Write a finished session that needs no journal."""
    refuse_existing(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    tables: dict[str, Iterable[Table]] = {
        "records": [records],
        "forecasts": [Forecasts.none(len(header.names))],
    }
    with drafted(path) as draft:
        named = {capture.name: capture for capture in captures}
        write_file(draft, Content(header, tables, events, True, named.items()))


def checkpoint_lock(path: Path) -> "BaseFileLock":
    """Return the lock that is held while a session's file is being rewritten."""
    from filelock import FileLock  # slow to import, and readers do not need it

    return FileLock(journal_folder(path) / "checkpoint.lock")


def checkpoint(path: Path, seal: bool) -> None:
    """Rewrite the session file from its journal. Sealing marks it as final.

    Raise DamageError, and leave the file, if the new one would hold less or disagree with it.
    """
    folder = journal_folder(path)
    with checkpoint_lock(path):  # a killed recorder may have left its checkpoint running
        with _reading("the journal"):
            journal = Journal(path)
        if _is_sealed(path, journal.header.session_id):
            journal.close()
            return
        with closing(journal), drafted(path, folder / "checkpoint.draft") as draft:
            with _reading("the .h5 file or the journal"):
                captures = CaptureFolder(path).each(_compare(path, journal))
                with journal.one_instant():
                    counts, notes = journal.counts(), {} if seal else journal.notes()
                events = journal.events(0, counts["events"])
            tables = {str(table): _blocks(journal, table, counts[table]) for table in TABLES}
            logs = sorted(folder.glob(f"{LOG_NAME}*"), reverse=True)  # oldest first
            log = "".join(file.read_text(encoding="utf-8", errors="replace") for file in logs)
            write_file(draft, Content(journal.header, tables, events, seal, captures, log, notes))
            if seal:
                verify_draft(draft)


def _compare(path: Path, journal: Journal) -> list[str]:
    """Check that the journal holds all that the file does. Return the file's captures."""
    if not path.exists():
        check_agreement(journal, None)
        return []
    with closing(StoredFile(path)) as stored:
        if stored.header.session_id != journal.header.session_id:
            raise PermissionError(f"another session has been put at {path}")
        check_agreement(journal, stored)
        return stored.capture_names()


def _blocks(journal: Journal, table: TableName, count: int) -> Iterator[Table]:
    for start, stop in list(blocks(0, count)) or [(0, 0)]:
        with _reading("the journal"):
            block = journal.read(table, start, stop)
        yield block


@contextmanager
def _reading(what: str) -> Iterator[None]:
    """Tell damage from a failure to write, which the libraries raise in the same way."""
    try:
        yield
    except DAMAGE as error:
        if not is_damage(error):
            raise
        raise DamageError(describe(error, what)) from error


def _is_sealed(path: Path, session_id: str) -> bool:
    try:
        with closing(StoredFile(path)) as stored:
            return stored.sealed and stored.header.session_id == session_id and not stored.damaged()
    except DAMAGE:
        return False


def copy_session(path: Path, folder: Path) -> None:
    """Put a verified copy of the session file in a folder that exists."""
    if not folder.is_dir():  # not made here: an unmounted drive's folder would land on this disk
        raise OSError(f"the folder {folder} is not there")
    if folder.samefile(path.parent):
        raise OSError(f"{folder} is the session's own folder")
    with closing(StoredFile(path)) as stored:
        session_id = stored.header.session_id
        recoveries = [event for event in stored.events() if isinstance(event, Recovered)]
    # With its id in the name, a copy can only ever replace an older copy of itself. That one may
    # hold what a recovery has lost since, and then it stays.
    lossy = sum(bool(recovery.causes) for recovery in recoveries)
    ending = f"_recovered_{lossy}" if lossy else ""
    copy = folder / f"{path.stem}_{session_id[:8]}{ending}.h5"
    with drafted(copy, folder / f".{session_id}.draft") as draft:
        shutil.copyfile(path, draft)
        verify_draft(draft)


def verify_draft(draft: Path) -> None:
    """Raise unless a session file that has just been written reads back whole."""
    with closing(StoredFile(draft)) as stored:
        if damaged := stored.damaged():
            raise OSError(f"{', '.join(damaged)} did not read back as written")
