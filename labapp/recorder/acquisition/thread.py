"""The thread that reads the source. It touches no disk, so nothing can hold it up."""

import logging
import threading
import time
from collections.abc import Callable

from labapp.core import Capture, Event, Floats, Records, gap_event
from labapp.measure import Measurer
from labapp.recorder.acquisition.capturing import Capturer
from labapp.recorder.acquisition.clocks import Clocks
from labapp.recorder.opening import OpenHardware, with_conditions
from labapp_drivers import SourceError, Stream

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.2, 10.0

log = logging.getLogger(__name__)


class Acquisition(threading.Thread):
    """Measures and passes on each record. A lost stream is rebuilt for as long as it takes."""

    def __init__(
        self,
        opened: OpenHardware,
        capturer: Capturer,
        wanted: float,
        deliver: Callable[[Records | Event], None],
    ) -> None:
        super().__init__(name="acquisition", daemon=True)
        self._opened, self._capturer, self._deliver = opened, capturer, deliver
        self._wanted = wanted  # records still to take
        self._next_s = opened.first_s
        self._clocks = Clocks(opened.first_s)
        self._wait_s = _FIRST_WAIT_S
        self._lost_by = ""
        self.stopping = threading.Event()
        self.trouble = ""  # why there are no records now
        self.delivered_at = time.monotonic()
        self.latest: Capture | None = None

    def run(self) -> None:
        stream: Stream | None = self._opened.stream
        while self._going():
            try:
                first_s = self._next_s
                if stream is None:
                    stream = self._opened.source.open()
                    if stream.simulated != self._opened.stream.simulated:
                        raise SourceError(
                            "A device simulated in NI MAX has taken the real one's name."
                        )
                    first_s = max(first_s + 1, float(round(self._clocks.now_s())))
                self._follow(stream, first_s)
            except Exception as error:  # whatever went wrong, a test cannot be repeated
                if str(error) != self.trouble:
                    log.error("No data: %s", error, exc_info=not isinstance(error, SourceError))
                self.trouble = str(error) or repr(error)
                self._lost_by = self._lost_by or self.trouble
            stream = None
            self._opened.source.close()
            self._capturer.stream_ended()
            if self._going():
                self.stopping.wait(self._wait_s)
                self._wait_s = min(2 * self._wait_s, _LONGEST_WAIT_S)

    def _going(self) -> bool:
        return self._wanted > 0 and not self.stopping.is_set()

    def _follow(self, stream: Stream, first_s: float) -> None:
        opened = self._opened
        after_loss = bool(self._lost_by) or (opened.after_crash and self._next_s == opened.first_s)
        measurer = Measurer(opened.rig, stream, opened.calibration, first_s, after_loss)

        def take(seconds: list[tuple[Records, Floats]]) -> None:
            for record, volts in seconds:
                if self._wanted > 0:
                    time_s = float(record.time_s[0])
                    self._take(
                        record, Capture(time_s, "live", stream.rate_hz, volts, measurer.scale)
                    )

        try:
            while self._going():
                take(measurer.seconds(opened.source.read()))
        finally:  # an arc can be the very thing that broke the stream
            take(measurer.finish())

    def _take(self, record: Records, second: Capture) -> None:
        opened = self._opened
        if self._lost_by:
            self._deliver(gap_event(self._next_s, second.time_s, self._lost_by))
        self._deliver(with_conditions(record, opened.instruments.read()))
        self._next_s, self._wanted = second.time_s + 1, self._wanted - 1
        self.trouble, self._lost_by, self._wait_s = "", "", _FIRST_WAIT_S
        self.delivered_at = time.monotonic()
        for event in self._clocks.tick(self._next_s):
            if opened.real_time:
                self._deliver(event)
        self.latest = second
        self._capturer.feed(record, second)
