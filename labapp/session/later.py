"""Entries after the end. They have a group of their own, so nothing sealed is rewritten."""

import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from labapp.core import UserError
from labapp.core.files import drafted
from labapp.session.hdf5 import add_later_event
from labapp.session.reader import open_session
from labapp.session.stored import StoredFile
from labapp.testlog import Event, TestState

_PATIENCE_S = 60  # for another entry, which copies a session of up to some gigabytes


def enter_later(path: Path, decide: Callable[[TestState], Event | None]) -> None:
    """Add to a sealed session what `decide` makes of its state.

    HDF5 cannot be added to safely, so a copy gets the entry and then takes the file's place.
    """
    path = path.resolve()
    with open_session(path) as session:
        name = f"labapp-{session.header.session_id}.lock"
    with FileLock(Path(tempfile.gettempdir()) / name, _PATIENCE_S, mode=0o666):
        was = _version(path)
        with open_session(path) as session:
            test = session.state()
        if not (event := decide(test)):
            return
        if not os.access(path, os.W_OK):
            raise UserError(f"{path} is read-only, so it takes no entry.")
        with drafted(path, path.with_name(f".{path.name}.draft")) as draft:
            shutil.copy(path, draft)
            add_later_event(draft, event)
            with closing(StoredFile(draft)) as stored:
                if stored.events() != [*test.events, event]:
                    raise OSError("the entry did not read back as it was written")
            if _version(path) != was:  # the lock holds only on this PC
                raise UserError(f"{path} has just been changed from another PC. Try again.")


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size
