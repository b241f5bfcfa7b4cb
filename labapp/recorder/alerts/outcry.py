"""How the supervisor calls for help while the recorder cannot."""

import math
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from labapp.core import UserError, local_now
from labapp.recorder.alerts.messages import Messenger
from labapp.recorder.alerts.sound import Sounder
from labapp.recorder.link import Subject
from labapp.recorder.locks import is_recording
from labapp.session import Journal, has_journal, journal_folder, open_session
from labapp.session.damage import DAMAGE
from labapp.testlog import Phase
from labapp.testlog.alarms import MOST_URGENT
from labapp.testlog.sentences import phrase

# After so many in a row it is plain that restarting does not help, which is news.
_FAILURES_WORTH_A_MESSAGE = (1, 5)


class Outcry:
    """Sound, messages, and a line on the terminal."""

    def __init__(self, subject: Subject, say: Callable[[str], None]) -> None:
        self._subject, self._path, self._say = subject, Path(subject.path), say
        self._sounder = Sounder() if subject.sound else None
        self._messenger = None
        if subject.messages_folder:
            self._messenger = Messenger(Path(subject.messages_folder), subject.title)
        self._told_at = -math.inf

    def failed(self, how: str, failures: int, wait_s: float) -> None:
        """The recorder has died or hung."""
        text = _text(
            "recorder failed", how=how, times=failures > 1 and failures, wait_s=wait_s or None
        )
        self._say(text)
        if failures in _FAILURES_WORTH_A_MESSAGE or self._reminder_is_due():
            self._tell(text)

    def disk_stalled(self) -> None:
        """The recorder is waiting for the disk. Call this for as long as it is."""
        self.keep_sounding()
        if self._reminder_is_due():
            self._say(text := _text("disk stalled"))
            self._tell(text)

    def keep_sounding(self) -> None:
        """Call this for as long as nothing watches the insulators."""
        if self._sounder:
            self._sounder.keep_sounding(urgent=True)

    def recorder_is_wanted(self) -> bool:
        """It is not once somebody has paused the test, sealed it, resumed it, or taken it away."""
        path = self._path
        if is_recording(path) or self._is_gone():
            return False
        with suppress(UserError, *DAMAGE):  # the next recorder deals with damage
            if has_journal(path):
                with closing(Journal(path)) as journal:
                    return journal.state().phase is not Phase.PAUSED
            with open_session(path) as session:
                return not session.sealed
        return True

    def gave_up(self, stopped_by: str) -> int:
        """Say so if there will be no restart though the test goes on. Return the exit status."""
        if not self._is_gone() and not (stopped_by and self.recorder_is_wanted()):
            return 0
        self._say(text := _text("no restart", by=stopped_by))
        self._tell(text)
        return 1

    def close(self) -> None:
        """Let the last messages leave."""
        if self._messenger:
            self._messenger.close()

    def _is_gone(self) -> bool:
        """If its folder has gone too, that may be a drive which comes back."""
        path = self._path
        return path.parent.is_dir() and not (path.exists() or journal_folder(path).exists())

    def _reminder_is_due(self) -> bool:
        return time.monotonic() - self._told_at >= self._subject.repeat_s

    def _tell(self, text: str) -> None:
        self._told_at = time.monotonic()
        if self._messenger:
            self._messenger.send(text, MOST_URGENT)


def _text(key: str, **values: object) -> str:
    return phrase(key, clock=f"{local_now():%Y-%m-%d %H:%M:%S}", **values)
