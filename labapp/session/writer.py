"""Putting a session file in place, whole or not at all."""

import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from uuid import uuid4

from labapp.core import Capture, Event, Forecasts, Records, Table
from labapp.session.captures import CaptureFolder
from labapp.session.hdf5 import BLOCK_ROWS, Content, StoredFile, write_file
from labapp.session.header import Header
from labapp.session.journal import Journal, TableName, journal_folder, refuse_existing, sync
from labapp.session.reader import DAMAGE

LOG_NAME = "recorder.log"
_RENAME_TRIES = 50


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
    with _draft(path.with_name(f".{uuid4().hex}.draft"), path, verify=False) as draft:
        named = {capture.name: capture for capture in captures}
        write_file(draft, Content(header, tables, events, True, named.items()))


def checkpoint(path: Path, seal: bool) -> None:
    """Rewrite the session file from its journal. Sealing marks it as final."""
    from filelock import FileLock  # slow to import, and readers do not need it

    folder = journal_folder(path)
    # A killed recorder may have left its checkpoint running.
    with FileLock(folder / "checkpoint.lock"), closing(Journal(path)) as journal:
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
        with _draft(folder / "checkpoint.draft", path, verify=seal) as draft:
            write_file(
                draft,
                Content(journal.header, tables, events, seal, captures, log.replace("\0", "")),
            )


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
    with _draft(folder / f".{session_id}.draft", copy, verify=True) as draft:
        shutil.copyfile(path, draft)


@contextmanager
def _draft(draft: Path, path: Path, verify: bool) -> Iterator[Path]:
    """Give a file to write, and then put it in the place of `path`."""
    try:
        yield draft
        sync(draft)
        if verify:
            with closing(StoredFile(draft)) as stored:
                if damaged := stored.damaged():
                    raise OSError(f"{', '.join(damaged)} did not read back as written")
        for tries_left in reversed(range(_RENAME_TRIES)):
            try:
                draft.replace(path)
                break
            except PermissionError:  # on Windows, a reader or a virus scanner has it open
                if not tries_left:
                    raise
                time.sleep(0.1)
        sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)
