"""Test time against the PC's clocks. Records are timed by the device, never by the PC."""

import math
import time
from collections import deque
from collections.abc import Callable
from datetime import datetime

from labapp.testlog import Event
from labapp.testlog.events import ClockMoved

_TOLERANCE_S = 2.0
_LEAST_SPACING_S = 60.0


def _moment(wall_s: float) -> datetime:
    return datetime.fromtimestamp(int(wall_s)).astimezone()


def clock_now() -> datetime:
    """Return the PC's clock as the log keeps it."""
    return _moment(time.time())


class Clocks:
    """Logs when the wall clock parts from test time, and measures gaps on the steady clock."""

    def __init__(
        self,
        first_s: float,
        wall: Callable[[], float] = time.time,
        steady: Callable[[], float] = time.monotonic,
    ) -> None:
        self._wall, self._steady = wall, steady
        # A record can arrive late but never early, so the least of recent offsets is the true one.
        self._wall_offsets_s = deque([wall() - first_s], maxlen=10)
        self._steady_offsets_s = deque([steady() - first_s], maxlen=120)
        self._logged_offset_s, self._zone = wall() - first_s, _moment(wall()).utcoffset()
        self._logged_at = -math.inf

    def now_s(self) -> float:
        """Return the present in test time, even while no records come."""
        return self._steady() - min(self._steady_offsets_s)

    def tick(self, time_s: float) -> list[Event]:
        """Note that the records have reached `time_s`."""
        self._wall_offsets_s.append(self._wall() - time_s)
        self._steady_offsets_s.append(self._steady() - time_s)
        offset_s = min(self._wall_offsets_s)
        moved_s, now = offset_s - self._logged_offset_s, _moment(offset_s + time_s)
        changed = abs(moved_s) > _TOLERANCE_S or now.utcoffset() != self._zone
        if not changed or self._steady() - self._logged_at < _LEAST_SPACING_S:
            return []
        self._logged_offset_s, self._zone, self._logged_at = (
            offset_s,
            now.utcoffset(),
            self._steady(),
        )
        return [ClockMoved(time_s=time_s, clock=now, moved_s=round(moved_s, 1))]
