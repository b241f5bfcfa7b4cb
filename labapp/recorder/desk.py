"""Where the recorder takes commands. Each gets an answer, and none can stop the recording."""

import logging
from collections.abc import Callable
from pathlib import Path

from labapp.core import UserError, local_now
from labapp.recorder import mailbox
from labapp.recorder.logkeeper import LogKeeper
from labapp.testlog import Entry
from labapp.testlog.commands import Command, End, Pause, read_command
from labapp.testlog.decisions import decide
from labapp.testlog.events import Refused

_NOBODY_WAITS_S = 60.0  # its sender has gone by then, so a refusal goes into the log as well
_KEPT_LETTERS = 2000  # of a refused command, so that a note which was typed is not lost

log = logging.getLogger(__name__)


class CommandDesk:
    """`act` carries out a command that has been allowed, with the entry that it makes if any."""

    def __init__(
        self, path: Path, keeper: LogKeeper, act: Callable[[Command, Entry | None], None]
    ) -> None:
        self._path, self._keeper, self._act = path, keeper, act
        self._opened_at = local_now()

    def answer(self, now_s: float) -> None:
        """Deal with the commands that are waiting."""
        for letter in mailbox.waiting(self._path):
            try:
                text = letter.read()
            except OSError:  # on Windows a virus scanner may hold it; it comes again
                continue
            command = None
            try:
                command = read_command(text)
                self._obey(command, now_s)
            except Exception as error:  # whatever it is, a test cannot be repeated
                expected = isinstance(error, UserError)
                log.warning("Refused a command: %s", error, exc_info=not expected)
                why = str(error) if expected else f"That failed unexpectedly: {error!r}"
                letter.refuse(why)
                if not (command and _somebody_waits_for(command)):
                    time_s = self._keeper.test.last_s
                    self._keeper.log(
                        Refused(time_s=time_s, command=text[:_KEPT_LETTERS], answer=why)
                    )
            else:
                letter.accept()

    def _obey(self, command: Command, now_s: float) -> None:
        test = self._keeper.test
        if test.has_obeyed(command.id):
            return
        stale = command.given_at < self._opened_at and not _somebody_waits_for(command)
        if stale and isinstance(command, Pause | End):
            raise UserError("It was meant for an earlier recorder, and would stop this one.")
        self._act(command, decide(command, test, test.phase, now_s))


def _somebody_waits_for(command: Command) -> bool:
    return abs((local_now() - command.given_at).total_seconds()) < _NOBODY_WAITS_S
