"""Giving a test a command, and hearing its answer, whether or not a recorder has it."""

import shutil
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from labapp.core import UserError
from labapp.recorder import mailbox
from labapp.recorder.locks import WritersLock, is_recording
from labapp.session import Journal, journal_folder, open_session
from labapp.testlog import Phase, TestState
from labapp.testlog.commands import Command, read_command
from labapp.testlog.decisions import decide

_POLL_S = 0.02


class LinesNotReleasedError(UserError):
    """A command has been carried out, but the device did not follow."""


def phase_of(test: TestState, has_recorder: bool) -> Phase:
    """Return a test's phase. The log cannot say that its recorder has died."""
    return Phase.CUT_SHORT if test.phase is Phase.RECORDING and not has_recorder else test.phase


def give(path: Path, command: Command, patience_s: float = 30.0) -> None:
    """Have a command carried out, or raise UserError with the refusal.

    A recorder can stop or seal at any moment, so this looks again until somebody has answered.
    """
    command = read_command(command.model_dump_json())  # refused here as a recorder would
    deadline = time.monotonic() + patience_s
    try:
        while not _try(path, command, deadline):
            time.sleep(_POLL_S)
    except (OSError, sqlite3.Error) as error:
        raise UserError(f"That could not be saved: {error}. Is the disk full?") from error


def _try(path: Path, command: Command, deadline: float) -> bool:
    if is_recording(path):
        return _ask_recorder(path, command, deadline)
    journalled = journal_folder(path).is_dir()  # first, since it goes only after the sealing
    if _is_sealed(path):
        from labapp.session.later import enter_later

        enter_later(path, lambda test: decide(command, test, Phase.ENDED, test.end_s))
        return True
    if not journalled:
        raise UserError(
            f"{path} is a test that has not ended, without its journal. If it is a copy, use the "
            f'original. Otherwise run `labapp recover "{path}"` first.'
        )
    try:
        with closing(WritersLock(path, _POLL_S)):
            return _enter_in_journal(path, command)
    except TimeoutError:  # a recorder is starting, or somebody else is making an entry
        if time.monotonic() > deadline:
            raise UserError("The session is busy, so that was not done. Try again.") from None
        return False


def _is_sealed(path: Path) -> bool:
    with open_session(path) as session:
        return session.sealed


def _enter_in_journal(path: Path, command: Command) -> bool:
    from labapp.session.recovery import open_sound_journal
    from labapp.session.writer import checkpoint_lock

    if _is_sealed(path):  # just now, and then taking the lock has made the folder anew
        shutil.rmtree(journal_folder(path), ignore_errors=True)
        return False
    with closing(open_sound_journal(path)) as journal:
        test = journal.state()
        if test.ended:  # a killed recorder may have left its sealing running
            with checkpoint_lock(path):
                if _is_sealed(path):
                    return False
                _commit(journal, test, command)
        else:
            _commit(journal, test, command)
    return True


def _commit(journal: Journal, test: TestState, command: Command) -> None:
    if not (event := decide(command, test, phase_of(test, has_recorder=False), test.end_s)):
        return
    journal.commit({}, [event], {})
    if test.rig and test.rig.outputs.lines:
        from labapp.recorder.alerts.lines import release_lines_after

        release_lines_after(event, test)


def _ask_recorder(path: Path, command: Command, deadline: float) -> bool:
    """Return whether the recorder carried it out, and False if it stopped first."""
    try:
        letter = mailbox.post(path, command)
    except FileNotFoundError:
        return False
    while not letter.answered():
        stopped, late = not is_recording(path), time.monotonic() > deadline
        if stopped or late:
            with suppress(OSError):
                letter.file.unlink()
            if letter.answered():
                return True
            if stopped:
                return False
            raise UserError("The recorder has not answered, so that was not done. Try again.")
        time.sleep(_POLL_S)
    return True
