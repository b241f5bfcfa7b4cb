"""Putting a session file in place, whole or not at all."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from labapp.core import Capture, Forecasts, Records, Table
from labapp.core.files import drafted
from labapp.session.captures import CaptureFolder
from labapp.session.hdf5 import BLOCK_ROWS, Content, StoredFile, write_file
from labapp.session.journal import Journal, TableName, journal_folder, refuse_existing
from labapp.session.reader import DAMAGE
from labapp.testlog import Event, Header

if TYPE_CHECKING:
    from filelock import BaseFileLock

LOG_NAME = "recorder.log"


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
    """Rewrite the session file from its journal. Sealing marks it as final."""
    folder = journal_folder(path)
    # A killed recorder may have left its checkpoint running.
    with checkpoint_lock(path), closing(Journal(path)) as journal:
        if _is_sealed(path):
            return
        counts = journal.counts()

        def blocks(table: TableName) -> Iterator[Table]:
            for start in range(0, max(counts[table], 1), BLOCK_ROWS):
                yield journal.read(table, start, min(start + BLOCK_ROWS, counts[table]))

        tables = {"records": blocks("records"), "forecasts": blocks("forecasts")}
        events = journal.events(0, counts["events"])
        logs = sorted(folder.glob(f"{LOG_NAME}*"), reverse=True)  # oldest first
        log = "".join(file.read_text(encoding="utf-8", errors="replace") for file in logs)
        captures = CaptureFolder(path).each()
        with drafted(path, folder / "checkpoint.draft") as draft:
            write_file(
                draft,
                Content(journal.header, tables, events, seal, captures, log.replace("\0", "")),
            )
            if seal:
                verify_draft(draft)


def _is_sealed(path: Path) -> bool:
    try:
        with closing(StoredFile(path)) as stored:
            return stored.sealed and not stored.damaged()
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
    # With its id in the name, a copy can only ever replace an older copy of itself.
    copy = folder / f"{path.stem}_{session_id[:8]}.h5"
    with drafted(copy, folder / f".{session_id}.draft") as draft:
        shutil.copyfile(path, draft)
        verify_draft(draft)


def verify_draft(draft: Path) -> None:
    """Raise unless a session file that has just been written reads back whole."""
    with closing(StoredFile(draft)) as stored:
        if damaged := stored.damaged():
            raise OSError(f"{', '.join(damaged)} did not read back as written")
