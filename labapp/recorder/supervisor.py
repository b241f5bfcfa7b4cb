"""`labapp record` itself: a small process that starts the recorder, and starts it again.

It loads none of the libraries that can crash or hang a recorder until one has.
"""

import json
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING

from labapp.recorder import link
from labapp.recorder.link import Subject
from labapp.recorder.terminal import CTRL_C, Printer, StopRequests, caught_signals

if TYPE_CHECKING:
    from labapp.recorder.alerts.outcry import Outcry

_POLL_S = 0.1
# Silence is counted in polls, so that a PC which has been asleep is not taken for hung.
_SILENT_POLLS = 50
_STARTING_POLLS = 1200  # a PC that has just booted is slow to load the libraries
_STARTS = 3  # for a recorder that is killed before it has said what it is for
_WAITS_S = (0, 0, 0, 1, 2, 5, 15, 30, 60)  # before each restart in a row; the last goes on
_STEADY_S = 60.0  # a recorder that has run for so long begins a new row
_REFUSED = 2  # the exit status with which a recorder has told the user what is wrong


class _Recorder:
    """One run of the recorder's process."""

    def __init__(self, command: Sequence[str], predecessor: str, printer: Printer) -> None:
        flags = 0
        if sys.platform == "win32" and not sys.stderr:  # no console, and it must not open one
            flags = subprocess.CREATE_NO_WINDOW
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {link.SUPERVISED: predecessor},
            creationflags=flags,
        )
        self.subject: Subject | None = None
        self.recording_since = math.inf
        self.over, self.finding, self.silent_polls = False, "", 0
        self._reader = threading.Thread(target=self._read, args=(printer,), daemon=True)
        self._reader.start()

    @property
    def is_recording(self) -> bool:
        return self.recording_since < math.inf

    def ask_to_stop(self, by: str) -> None:
        assert self.process.stdin is not None
        with suppress(OSError):
            os.write(self.process.stdin.fileno(), f"{by}\n".encode())

    def wait(self) -> int:
        status = self.process.wait()
        self._reader.join(1)
        return status

    def _read(self, printer: Printer) -> None:
        assert self.process.stdout is not None
        for line in self.process.stdout:
            if not line.startswith(link.PREFIX):
                printer.write(line)
                continue
            report, self.silent_polls = json.loads(line[len(link.PREFIX) :]), 0
            self.finding = report.get("pulse", self.finding)
            self.over |= "over" in report
            if "subject" in report:
                self.subject = Subject(*report["subject"])
            if "recording" in report:
                self.recording_since = time.monotonic()


class _Supervisor:
    def __init__(self, requests: StopRequests, stack: ExitStack) -> None:
        self._requests, self._stack = requests, stack
        self._out, self._err = (stack.enter_context(closing(Printer(n))) for n in (1, 2))
        self._subject: Subject | None = None
        self._outcry: Outcry | None = None
        self._stopped_by = ""  # a signal, after which there is no restart
        self._down = False  # since a failure, nothing has been recorded

    @property
    def outcry(self) -> "Outcry":
        from labapp.recorder.alerts.outcry import Outcry

        assert self._subject is not None
        if not self._outcry:
            self._outcry = self._stack.enter_context(closing(Outcry(self._subject, self._err.say)))
        return self._outcry

    def run(self, command: Sequence[str]) -> int:
        predecessor, failures = link.FIRST, 0
        while True:
            recorder = _Recorder(command, predecessor, self._out)
            fate = self._watch(recorder) or _fate(recorder.process.returncode)
            status = recorder.wait()
            self._subject = recorder.subject or self._subject
            starting = predecessor == link.FIRST and not recorder.is_recording
            if status == 0 or (status == _REFUSED and (recorder.over or starting)):
                return status
            if time.monotonic() - recorder.recording_since > _STEADY_S:
                failures = 0
            failures += 1
            if starting and not (self._subject and self.outcry.recorder_is_wanted()):
                if not self._stopped_by:
                    self._say_that_the_start_failed(fate)
                if self._stopped_by or status > 0 or failures >= _STARTS:
                    return status if status > 0 else 128 - status  # a signal, as a shell gives it
                continue
            if recorder.is_recording or predecessor == link.FIRST:
                predecessor = fate  # and not why a restart has failed since
            wait_s, self._down = _WAITS_S[min(failures, len(_WAITS_S)) - 1], True
            if not self._stopped_by and self.outcry.recorder_is_wanted():
                self.outcry.failed(fate, failures, wait_s)
            if not self._wait(wait_s):
                return self.outcry.gave_up(self._stopped_by)

    def _say_that_the_start_failed(self, fate: str) -> None:
        from labapp.testlog.sentences import phrase

        self._err.say(f"labapp: {phrase('start failed', how=fate)}")

    def _watch(self, recorder: _Recorder) -> str:
        """Wait for it to exit. Kill it if it hangs, and then return how it hung."""
        while True:
            with suppress(subprocess.TimeoutExpired):
                recorder.process.wait(_POLL_S)
                return ""
            if by := self._requests.take():
                recorder.ask_to_stop(by)
                if self._stopped_by and not recorder.is_recording:  # asked twice, and not begun
                    recorder.process.kill()
                self._stopped_by = by
            self._subject = recorder.subject or self._subject
            if recorder.is_recording:
                self._down = False
                if self._stopped_by == CTRL_C:  # the recorder asks first, and logs a pause
                    self._stopped_by = ""
            recorder.silent_polls += 1
            if recorder.silent_polls > (
                _SILENT_POLLS if recorder.is_recording else _STARTING_POLLS
            ):
                recorder.finding = link.HUNG
            if (finding := recorder.finding) in (link.HUNG, link.DRIVER_HUNG):
                recorder.process.kill()
                return finding
            if finding == link.DISK_STALLED:
                self.outcry.disk_stalled()
            elif self._down:
                self.outcry.keep_sounding()

    def _wait(self, wait_s: float) -> bool:
        """Return whether a recorder is still wanted after a time."""
        until = time.monotonic() + wait_s
        while not self._stopped_by and self.outcry.recorder_is_wanted():
            self.outcry.keep_sounding()
            if time.monotonic() >= until:
                return True
            time.sleep(5 * _POLL_S)
            self._stopped_by = self._requests.take()
        return False


def _fate(status: int) -> str:
    with suppress(ValueError):
        return signal.Signals(-status).name
    return f"status {status}"


def supervise(command: Sequence[str]) -> int:
    """Run a recorder's command until its test ends or is paused, and return the exit status."""
    with ExitStack() as stack:
        return _Supervisor(stack.enter_context(caught_signals()), stack).run(command)
