"""Whether a session is whole, and saving all that is sound of one that is not."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from labapp.core import UserError
from labapp.recorder.locks import is_recording
from labapp.session import journal_folder, open_session
from labapp.session.damage import find_damage
from labapp.session.reader import DamagedSessionError, how_to_recover
from labapp.session.recovery import is_cut_short, open_sound_journal
from labapp.testlog.events import Recovered


class Verified(NamedTuple):
    """A session that matches its checksums."""

    sealed: bool
    records: int
    recoveries: list[Recovered]

    @property
    def whole(self) -> bool:
        """Whether no recovery has had to give anything up."""
        return not any(recovery.causes for recovery in self.recoveries)

    def text(self, name: str) -> str:
        """Return the result in words."""
        verdict = "is whole" if self.whole else "matches its checksums, but has lost data to damage"
        sealed = "sealed" if self.sealed else "not sealed yet"
        first = f"{name} {verdict}: {self.records:,} records, {sealed}."
        return "\n".join([first, *(recovery.text for recovery in self.recoveries)])


def _damage(path: Path) -> list[str]:
    if not is_recording(path) and is_cut_short(path):
        return ["its recovery was cut short"]
    with _explained(path):
        return find_damage(path, thorough=True)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise UserError(f"Cannot use the journal of {path}: {error}. Is the disk full?") from error


def verify(path: Path) -> Verified:
    """Read all of a session, or raise UserError with what is wrong."""
    with open_session(path) as session:
        if damage := _damage(path):
            found = "; ".join(damage)
            raise DamagedSessionError(f"{path} is damaged: {found}. {how_to_recover(path)}")
        recoveries = [event for event in session.events() if isinstance(event, Recovered)]
        return Verified(session.sealed, session.counts["records"], recoveries)


def recover(path: Path) -> Recovered | None:
    """Rebuild a session if it is damaged, and return the event that says what came of it."""
    from labapp.recorder.opening import take_session
    from labapp.recorder.sealing import remove_journal, write_last_checkpoint
    from labapp.recorder.storage.checkpoints import Checkpoints

    path = path.resolve() if path.is_symlink() else path
    if not _damage(path):
        verify(path)  # which explains a file that is no session
        return None
    had_folder = journal_folder(path).exists()
    with ExitStack() as stack, _explained(path):
        take_session(path, stack)
        try:
            with closing(open_sound_journal(path, thorough=True)) as journal:
                test = journal.state()
        except (UserError, sqlite3.Error):
            if path.exists() and not had_folder:  # nothing has been moved yet
                stack.close()
                shutil.rmtree(journal_folder(path), ignore_errors=True)
            raise
        checkpoints = Checkpoints(path, test.rig.storage.copy_to if test.rig else None)
        write_last_checkpoint(path, checkpoints, seal=test.ended)
    if checkpoints.error:
        raise UserError(f"The journal is sound again, but not {path}: {checkpoints.error}")
    if test.ended:
        remove_journal(path)
    return next((event for event in reversed(test.events) if isinstance(event, Recovered)), None)
