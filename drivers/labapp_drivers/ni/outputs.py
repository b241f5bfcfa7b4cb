"""Digital lines for a horn, a lamp, a trip request and a heartbeat. This is no interlock."""

import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any

import nidaqmx
from nidaqmx.constants import Level
from nidaqmx.system import WatchdogTask
from nidaqmx.types import DOExpirationState

from labapp_drivers.ni.errors import explained
from labapp_drivers.source import SourceError

_BEAT_S = 0.5
_TRUST_S = 2.0  # with no word from the recorder for so long, the heartbeat stops
_LEFT_RUNNING: dict[str, Any] = {}  # the watchdogs that are to expire, by device


class DigitalOutputs:
    """Keeps the lines as last asked, on a thread of its own, and rebuilds them after a fault."""

    def __init__(
        self, lines: Mapping[str, tuple[str, bool]], watchdog_device: str, watchdog_s: float
    ) -> None:
        """`lines` gives each purpose its line, and whether that is active when high."""
        self._lines, self._watchdog_device, self._watchdog_s = lines, watchdog_device, watchdog_s
        self._wanted: Mapping[str, bool] = {}
        self._heard_at = time.monotonic()
        self._stack = ExitStack()
        self._tasks: dict[str, Any] = {}
        self._watchdog: Any = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="outputs", daemon=True)
        self.trouble = ""
        self.stay_on_closing = False

    def open(self, active: Mapping[str, bool], wait: bool = False) -> None:
        """Take the lines and set them. If that fails, raise SourceError or `wait` for them."""
        self._wanted, self.stay_on_closing = active, any(active.values())
        try:
            self._build()
            self._write(active)
        except SourceError as error:
            self._release()
            self.trouble = str(error)
            if not wait:
                raise
        self._thread.start()

    def set(self, active: Mapping[str, bool]) -> None:
        """Say which outputs are active. Calling this is also the sign of life."""
        self._wanted, self._heard_at = active, time.monotonic()

    def close(self) -> None:
        """Let go. Unless the lines are to stay, make them inactive and stop the watchdog."""
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(timeout=15)

    def _run(self) -> None:
        beat = False
        while not self._closing.wait(_BEAT_S):
            if time.monotonic() - self._heard_at > _TRUST_S:
                continue
            beat = not beat
            try:
                if not self._tasks:
                    self._build()
                self._write({**self._wanted, "heartbeat": beat})
                self.trouble = ""
            except SourceError as error:
                self.trouble = str(error)
                self._release()
        with suppress(SourceError):
            self._write(self._wanted if self.stay_on_closing else {})
        if self.stay_on_closing and self._watchdog:
            _LEFT_RUNNING[self._watchdog_device], self._watchdog = self._watchdog, None
        self._release()

    def _build(self) -> None:
        with explained():
            if self._watchdog_device:  # on a cDAQ chassis it must start before any other task
                if earlier := _LEFT_RUNNING.pop(self._watchdog_device, None):
                    earlier.close()
                watchdog = WatchdogTask(self._watchdog_device, timeout=self._watchdog_s)
                self._watchdog = watchdog
                # Not the trip: a dead PC should call someone, not end the test.
                watchdog.cfg_watchdog_do_expir_states(
                    [
                        DOExpirationState(line, Level.HIGH if high else Level.LOW)
                        for purpose, (line, high) in self._lines.items()
                        if purpose in ("horn", "lamp")
                    ]
                )
                watchdog.start()
            for purpose, (line, _) in self._lines.items():
                task = self._tasks[purpose] = nidaqmx.Task()
                self._stack.callback(task.close)
                task.do_channels.add_do_chan(line)

    def _write(self, active: Mapping[str, bool]) -> None:
        with explained():
            if self._watchdog:
                if self._watchdog.expired:
                    self._watchdog.clear_expiration()
                self._watchdog.reset_timer()
            for purpose, task in self._tasks.items():
                task.write(bool(active.get(purpose)) == self._lines[purpose][1])

    def _release(self) -> None:
        watchdog, self._tasks, self._watchdog = self._watchdog, {}, None
        with suppress(nidaqmx.errors.Error):
            self._stack.close()  # a line keeps its level when its task is cleared
        with suppress(nidaqmx.errors.Error):
            if watchdog:
                watchdog.close()
