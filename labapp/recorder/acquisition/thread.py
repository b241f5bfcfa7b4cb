"""The thread that reads the source. It touches no disk, so nothing can hold it up."""

import logging
import math
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from labapp.core import Capture, Floats, Records
from labapp.measure import Measurer
from labapp.recorder.acquisition.capturing import Capturer
from labapp.recorder.acquisition.clocks import Clocks
from labapp.recorder.opening import OpenHardware, with_conditions
from labapp.testlog import Cause, Event, Why, cause
from labapp.testlog.events import Gap
from labapp_drivers import SourceError, Stream

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.2, 10.0
_SILENCE_S = 3.0
_READ_PATIENCE_S = 5.0  # the driver itself gives a read up after 2 s
_OPEN_PATIENCE_S = 60.0  # a chassis on the network can be slow to find
_PLAN_PATIENCE_S, _PLAN_POLL_S = 15.0, 0.02  # a quarter of the NI driver's buffer

Answer = TypeVar("Answer")

log = logging.getLogger(__name__)


class Acquisition(threading.Thread):
    """Measures and passes on each record. A lost stream is rebuilt for as long as it takes."""

    def __init__(
        self,
        hardware: OpenHardware,
        capturer: Capturer,
        deliver: Callable[[Records | Event], None],
    ) -> None:
        super().__init__(name="acquisition", daemon=True)
        self._hardware, self._capturer, self._deliver = hardware, capturer, deliver
        self.wanted = math.inf  # records still to take
        self.planned_end_s = math.inf  # the recorder moves it on while the voltage is off
        self._next_s = hardware.first_s
        self._clocks = Clocks(hardware.first_s)
        self._wait_s = _FIRST_WAIT_S
        self._lost_by = hardware.absent
        self._overdue_s: float | None = None  # a planned end that was waited at in vain
        self.stopping = threading.Event()
        self._error = hardware.absent  # why there are no records now
        self._answer_due_at = math.inf  # from the driver
        self._delivered_at = time.monotonic()
        self.latest: Capture | None = None

    @property
    def trouble(self) -> Cause | None:
        """Why no records come, if none do."""
        if self._error:
            return cause(Why.DEVICE_FAILED, error=self._error)
        silent = time.monotonic() - self._delivered_at > _SILENCE_S / min(self._hardware.speed, 1)
        return cause(Why.DEVICE_SILENT) if silent else None

    @property
    def hangs(self) -> bool:
        """Whether a call into the driver has not come back."""
        return time.monotonic() > self._answer_due_at

    def _ask_driver(self, call: Callable[[], Answer], patience_s: float) -> Answer:
        self._answer_due_at = time.monotonic() + patience_s
        try:
            return call()
        finally:
            self._answer_due_at = math.inf

    def now_s(self) -> float:
        """Return the present in test time. It goes on while no records come."""
        return self._next_s - 1 + time.monotonic() - self._delivered_at

    def run(self) -> None:
        stream = None if self._hardware.absent else self._hardware.stream
        while self._going():
            try:
                first_s = self._next_s
                if stream is None:
                    stream = self._ask_driver(self._hardware.source.open, _OPEN_PATIENCE_S)
                    if stream.simulated != self._hardware.stream.simulated:
                        raise SourceError(
                            "A device simulated in NI MAX has taken the real one's name."
                        )
                    first_s = max(first_s + 1, float(round(self._clocks.now_s())))
                self._follow(stream, first_s)
            except Exception as error:  # whatever went wrong, a test cannot be repeated
                if str(error) != self._error:
                    log.error("No data: %s", error, exc_info=not isinstance(error, SourceError))
                self._error = str(error) or repr(error)
                self._lost_by = self._lost_by or self._error
            stream = None
            self._ask_driver(self._hardware.source.close, _OPEN_PATIENCE_S)
            self._capturer.stream_ended()
            if self._going():
                self.stopping.wait(self._wait_s)
                self._wait_s = min(2 * self._wait_s, _LONGEST_WAIT_S)

    def _going(self) -> bool:
        return self.wanted > 0 and not self.stopping.is_set()

    def _follow(self, stream: Stream, first_s: float) -> None:
        hardware = self._hardware
        after_loss = bool(self._lost_by) or (
            hardware.after_crash and self._next_s == hardware.first_s
        )
        measurer = Measurer(hardware.rig, stream, hardware.calibration, first_s, after_loss)

        def take(seconds: list[tuple[Records, Floats]]) -> None:
            for record, volts in seconds:
                time_s = float(record.time_s[0])
                if self.wanted > 0 and self._is_planned(time_s):
                    self._take(
                        record, Capture(time_s, "live", stream.rate_hz, volts, measurer.scale)
                    )

        try:
            while self._going():
                patience_s = _READ_PATIENCE_S / min(hardware.speed, 1)
                if (volts := self._ask_driver(hardware.source.read, patience_s)).size:
                    take(measurer.seconds(volts))
                else:  # the simulated chamber is waiting for its operator
                    self._delivered_at = time.monotonic()
        finally:  # an arc can be the very thing that broke the stream
            take(measurer.finish())

    def _is_planned(self, time_s: float) -> bool:
        """At the planned end, wait to hear whether the voltage was on for the last records.

        The device's buffer bridges the wait. A monitor that does not answer costs no record.
        """
        if time_s < self.planned_end_s or self._lost_by or self._overdue_s == self.planned_end_s:
            return True
        deadline = time.monotonic() + _PLAN_PATIENCE_S
        while time_s >= self.planned_end_s and time.monotonic() < deadline:
            self._delivered_at = time.monotonic()
            if self.stopping.wait(_PLAN_POLL_S):
                return False
        if time_s >= self.planned_end_s:
            self._overdue_s = self.planned_end_s
        return True

    def _take(self, record: Records, second: Capture) -> None:
        hardware = self._hardware
        if self._lost_by:
            why = cause(Why.ERROR, error=self._lost_by)
            self._deliver(Gap(from_s=self._next_s, time_s=second.time_s, causes=(why,)))
        self._deliver(with_conditions(record, hardware.instruments.read()))
        self._next_s, self.wanted = second.time_s + 1, self.wanted - 1
        self._error, self._lost_by, self._wait_s = "", "", _FIRST_WAIT_S
        self._delivered_at = time.monotonic()
        for event in self._clocks.tick(self._next_s):
            if hardware.real_time:
                self._deliver(event)
        self.latest = second
        self._capturer.feed(record, second)
