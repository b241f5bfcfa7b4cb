"""Whether a session is whole, and saving all that is sound of one that is not."""

from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from labapp.core import UserError
from labapp.session import open_session
from labapp.session.damage import find_damage
from labapp.session.reader import DamagedSessionError, how_to_recover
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


def verify(path: Path) -> Verified:
    """Read all of a session, or raise UserError with what is wrong."""
    with open_session(path) as session:
        if damage := find_damage(path, thorough=True):
            found = "; ".join(damage)
            raise DamagedSessionError(f"{path} is damaged: {found}. {how_to_recover(path)}")
        recoveries = [event for event in session.events() if isinstance(event, Recovered)]
        return Verified(session.sealed, session.counts["records"], recoveries)


def recover(path: Path) -> Recovered | None:
    """Rebuild a session if it is damaged, and return the event that says what came of it."""
    from labapp.recorder.opening import take_session
    from labapp.recorder.sealing import remove_journal, write_last_checkpoint
    from labapp.recorder.storage.checkpoints import Checkpoints
    from labapp.session.recovery import open_sound_journal

    if not (damage := find_damage(path, thorough=True)):
        verify(path)  # which explains a file that is no session
        return None
    with ExitStack() as stack:
        take_session(path, stack)
        journal = open_sound_journal(path, damage)
        test = journal.state()
        journal.close()
        checkpoints = Checkpoints(path, test.rig.storage.copy_to if test.rig else None)
        write_last_checkpoint(path, checkpoints, seal=test.ended)
    if checkpoints.error:
        raise UserError(f"The journal is sound again, but not {path}: {checkpoints.error}")
    if test.ended:
        remove_journal(path)
    return next(event for event in reversed(test.events) if isinstance(event, Recovered))
