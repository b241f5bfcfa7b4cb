"""The alarms of every test in the workspace that has not ended, whatever the window shows."""

import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from labapp.core import UserError
from labapp.recorder.client import phase_of
from labapp.recorder.locks import is_recording
from labapp.recorder.status import Status, read_status
from labapp.rig import Workspace
from labapp.session import has_journal, open_session
from labapp.session.journal import REBUILT
from labapp.testlog import Alarm, AlarmName, Phase, State, TestState
from labapp.testlog.alarms import MOST_URGENT

_POLL_S = 0.4
_STALLED_S = 3.0
_STOPPED = "The recorder has stopped: nothing is recorded or watched."


class Call(NamedTuple):
    """A test that needs somebody."""

    path: Path
    simulated: bool
    name: str  # of its worst alarm
    who: str
    text: str
    urgency: int
    waiting: tuple[Alarm, ...]  # to be acknowledged
    default_operator: str
    stopped: bool  # nothing watches its insulators, though nobody asked for that
    mute: bool  # its recorder cannot make a sound


class _Follower:
    """Reads a test's log as it grows, and none of its records."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._test: TestState | None = None
        self._source: object = None  # while this stays the same, so do the events' numbers
        self._status: Status | None = None
        self._status_at, self._was_recording = time.monotonic(), False

    def call(self) -> Call | None:
        recording = is_recording(self._path)
        if not recording:
            self._status, self._status_at = None, time.monotonic()
        elif (new := read_status(self._path)) and not (
            self._status and new.written_at == self._status.written_at
        ):
            self._status, self._status_at = new, time.monotonic()
        with suppress(UserError):  # what was last read still holds
            self._read()
        if not (test := self._test) or test.ended:
            return None
        self._was_recording |= recording
        phase, simulated = phase_of(test, recording), test.header.origin == "simulated"
        if not (self._was_recording or (phase is Phase.CUT_SHORT and not simulated)):
            return None  # left like that before this window opened
        stalled = phase is Phase.RECORDING and time.monotonic() - self._status_at > _STALLED_S
        return self._call(test, stopped=stalled or phase is Phase.CUT_SHORT)

    def _read(self) -> None:
        held = self._status.held if self._status else None
        with open_session(self._path) as session:
            source = (session.header.session_id, session.note(REBUILT), held is None)
            if self._test and source == self._source:
                self._test.feed(session.events(len(self._test.events)))
            else:
                self._test, self._source = session.state(), source
        if held:
            self._test.feed(held.events_from(len(self._test.events)))

    def _call(self, test: TestState, stopped: bool) -> Call | None:
        waiting = tuple(test.alarms.unacknowledged)
        warnings = [alarm for alarm in test.alarms.active if alarm.name == State.WARNING]
        if stopped:
            what = (AlarmName.RECORDER_STOPPED.value, "", _STOPPED, MOST_URGENT)
        elif alarms := waiting or (warnings if test.phase is Phase.RECORDING else []):
            worst = max(alarms, key=lambda alarm: (alarm.urgency, alarm.number))
            what = (worst.name, test.name(worst.position), worst.event.text, worst.urgency)
        else:
            return None
        simulated, operator = test.header.origin == "simulated", test.header.sheet.default_name()
        mute = self._status.mute if self._status else test.phase is Phase.PAUSED or stopped
        return Call(self._path, simulated, *what, waiting, operator, stopped, mute)


class OtherTests(threading.Thread):
    """`calls` is kept up to date, the most urgent first."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(name="other tests", daemon=True)
        self._workspace, self._closing = workspace, threading.Event()
        self._elsewhere: set[Path] = set()
        self._silenced: set[Path] = set()
        self.calls: list[Call] = []

    def follow(self, path: Path) -> None:
        """Follow a test that may lie outside the workspace."""
        self._elsewhere = self._elsewhere | {path.resolve()}

    def silence(self, call: Call) -> None:
        """Acknowledge that a test's recorder has stopped."""
        self._silenced = self._silenced | {call.path}

    def must_sound(self, call: Call) -> bool:
        """Whether the window must sound for a test, because its recorder does not."""
        stopped = call.stopped and call.path not in self._silenced
        return stopped or (call.mute and bool(call.waiting))

    def close(self) -> None:
        """Stop."""
        self._closing.set()
        self.join()

    def run(self) -> None:
        followers: dict[Path, _Follower] = {}
        while not self._closing.is_set():
            with suppress(OSError):
                paths = {*self._elsewhere, *self._workspace.unsealed_paths()}
                # One that is being rebuilt has no journal for a moment.
                paths = {path for path in paths if has_journal(path) or is_recording(path)}
                followers = {path: followers.get(path) or _Follower(path) for path in paths}
                calls = filter(None, (follower.call() for follower in followers.values()))
                self.calls = sorted(calls, key=lambda call: (call.simulated, -call.urgency))
                self._silenced = self._silenced & {c.path for c in self.calls if c.stopped}
            self._closing.wait(_POLL_S)
