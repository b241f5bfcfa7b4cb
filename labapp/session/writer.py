"""Putting a session file in place, whole or not at all."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from labapp.records import Event, Forecasts, Records, Table
from labapp.session.hdf5 import BLOCK_ROWS, StoredFile, write_file
from labapp.session.header import Header
from labapp.session.journal import Journal, TableName, journal_folder, refuse_existing, sync

_RENAME_TRIES = 50


def write_session(path: Path, header: Header, records: Records, events: Sequence[Event]) -> None:
    """Write a finished session that needs no journal."""
    refuse_existing(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    tables: dict[str, Iterable[Table]] = {
        "records": [records],
        "forecasts": [Forecasts.none(len(header.names))],
    }
    _publish(path.with_name(f".{uuid4().hex}.draft"), path, header, tables, events, sealed=True)


def checkpoint(path: Path, seal: bool) -> None:
    """Rewrite the session file from its journal. Sealing marks it as final."""
    folder = journal_folder(path)
    # A killed recorder may have left its checkpoint running.
    with FileLock(folder / "checkpoint.lock"), closing(Journal(path)) as journal:
        counts = journal.counts()

        def blocks(table: TableName) -> Iterator[Table]:
            for start in range(0, max(counts[table], 1), BLOCK_ROWS):
                yield journal.read(table, start, min(start + BLOCK_ROWS, counts[table]))

        tables = {"records": blocks("records"), "forecasts": blocks("forecasts")}
        events = journal.events(0, counts["events"])
        _publish(folder / "checkpoint.draft", path, journal.header, tables, events, seal)


def _publish(
    draft: Path,
    path: Path,
    header: Header,
    tables: Mapping[str, Iterable[Table]],
    events: Sequence[Event],
    sealed: bool,
) -> None:
    try:
        write_file(draft, header, tables, events, sealed)
        sync(draft)
        if sealed:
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
