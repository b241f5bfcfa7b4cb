"""Giving a test a command, and hearing its answer, whether or not a recorder has it."""

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from labapp.core import UserError
from labapp.recorder import mailbox
from labapp.session import Journal, has_journal, journal_folder, open_session
from labapp.testlog import Phase, TestState
from labapp.testlog.commands import Command, read_command
from labapp.testlog.decisions import decide

if TYPE_CHECKING:
    from filelock import BaseFileLock

_POLL_S = 0.02
_LOCK_S = 0.06  # a window that looks whether anyone is recording holds the lock for less


def recorder_lock(path: Path) -> "BaseFileLock":
    """Return the lock that a session's recorder holds. The system frees it if the recorder dies."""
    from filelock import FileLock  # slow to import, and an ended test has no lock

    return FileLock(journal_folder(path) / "recorder.lock")


def is_recording(path: Path) -> bool:
    """Whether a recorder has the session now."""
    if not has_journal(path):
        return False
    try:
        with recorder_lock(path).acquire(blocking=False):
            return False
    except TimeoutError:
        return True
    except OSError:  # a read-only copy, or the test has just ended
        return False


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
    journalled = has_journal(path)  # first, since it goes only after the sealing
    if _is_sealed(path):
        from labapp.session.later import enter_later

        enter_later(path, lambda test: decide(command, test, Phase.ENDED, test.end_s))
        return True
    if not journalled:
        raise UserError(f"{path} is a copy of a test that has not ended. Use the original.")
    try:
        with recorder_lock(path).acquire(timeout=_LOCK_S):
            return _enter_in_journal(path, command)
    except TimeoutError:
        return _ask_recorder(path, command, deadline)
    except FileNotFoundError:  # it has just been sealed
        return False


def _is_sealed(path: Path) -> bool:
    with open_session(path) as session:
        return session.sealed


def _enter_in_journal(path: Path, command: Command) -> bool:
    from labapp.session.writer import checkpoint_lock

    with closing(Journal(path, write=True)) as journal:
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
    if event := decide(command, test, phase_of(test, has_recorder=False), test.end_s):
        journal.commit({}, [event], {})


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
