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

    def open(self) -> None:
        """Take the lines and make them inactive, or raise SourceError."""
        try:
            self._build()
            self._write({})
        except SourceError:
            self._release()
            raise
        self._thread.start()

    def set(self, active: Mapping[str, bool]) -> None:
        """Say which outputs are active. Calling this is also the sign of life."""
        self._wanted, self._heard_at = active, time.monotonic()

    def close(self) -> None:
        """Make the lines inactive and release them."""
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
            self._write({})
        self._release()

    def _build(self) -> None:
        with explained():
            if self._watchdog_device:  # on a cDAQ chassis it must start before any other task
                watchdog = WatchdogTask(self._watchdog_device, timeout=self._watchdog_s)
                self._stack.callback(watchdog.close)
                # Not the trip: a dead PC should call someone, not end the test.
                watchdog.cfg_watchdog_do_expir_states(
                    [
                        DOExpirationState(line, Level.HIGH if high else Level.LOW)
                        for purpose, (line, high) in self._lines.items()
                        if purpose in ("horn", "lamp")
                    ]
                )
                watchdog.start()
                self._watchdog = watchdog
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
        self._tasks, self._watchdog = {}, None
        with suppress(nidaqmx.errors.Error):
            self._stack.close()
