"""Leaving the session file up to date when a recorder stops, and sealed when its test has ended."""

import shutil
from contextlib import suppress
from pathlib import Path

from labapp.core.files import rename
from labapp.recorder.storage.checkpoints import Checkpoints
from labapp.session import journal_folder
from labapp.session.recovery import open_sound_journal


def write_last_checkpoint(path: Path, checkpoints: Checkpoints, seal: bool) -> None:
    """The caller holds the lock, and has closed the journal. Damage does not stand in the way."""
    checkpoints.finish(seal)
    if damage := checkpoints.take_damage():
        open_sound_journal(path, [damage]).close()
        checkpoints.finish(seal)


def remove_journal(path: Path) -> None:
    """Remove the journal of a session that has been sealed."""
    # Renamed first, so that it is never seen half removed. Windows refuses while a reader has it
    # open; what is left is ignored beside a sealed file.
    folder = journal_folder(path)
    with suppress(OSError):
        rename(folder, removed := folder.with_name(f".{folder.name}.removed"))
        folder = removed
    shutil.rmtree(folder, ignore_errors=True)
