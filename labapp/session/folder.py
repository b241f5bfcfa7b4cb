"""The folder beside a session that has not been sealed, and the small files that guard it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from labapp.core import UserError
from labapp.core.files import overwrite
from labapp.session.frames import Frames

DATABASE = "journal.sqlite"
DATABASE_FILES = (DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm")
LOG_NAME = "recorder.log"
# How many rows have been committed. SQLite cannot tell when its write-ahead log has been lost.
SAVED = ("saved", "saved.again")
# The header and the columns again, since no row can be read without them.
ABOUT = "about"


def journal_folder(path: Path) -> Path:
    """Return the folder that holds a session's journal until the test ends."""
    path = path.resolve() if path.is_symlink() else path
    return path.with_name(path.name + ".journal")


def has_journal(path: Path) -> bool:
    """Whether the session is being recorded, paused, or was cut short."""
    return (journal_folder(path) / DATABASE).is_file()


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


def read_saved(folder: Path) -> dict[str, int]:
    """Return how many rows each table has had, or nothing if both counts are lost."""
    counts = (read_guard(folder / name) for name in SAVED)
    return max(counts, key=lambda each: (len(each), sum(each.values())))


def write_saved(folder: Path, counts: dict[str, int]) -> None:
    """Note how many rows each table has."""
    for name in SAVED:
        write_guard(folder / name, counts)


def write_guard(file: Path, values: object) -> None:
    """Write SAVED or ABOUT. The journal does not depend on either, so failing costs no record."""
    with suppress(OSError):
        overwrite(file, Frames(file.name).wrap(json.dumps(values).encode()))


def read_guard(file: Path) -> dict[str, Any]:
    """Return SAVED or ABOUT, or nothing if it is missing or damaged."""
    with suppress(OSError, IndexError):
        return dict(json.loads(Frames(file.name).contents(file.read_bytes())[0]))
    return {}
