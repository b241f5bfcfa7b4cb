"""Flashovers from RMS values alone: a surge, and then an outage. No level is learnt for it."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from labapp.alarms.timers import records_in
from labapp.records import Bools, Floats, Tail, nans, trailing_range

_SURGE_S = 2  # an arc can begin in one record, and end early in the next
_JUST_BEFORE_S = 5
_BEFORE_S = 60
_FLOWING = 3.0  # over what the outage reads, which is hum
LEAST_FALL = 8.0  # the current before the surge is at least so many times that
# A position that alone falls back to a level it has had before may just have ended a long burst.
_SAME_LEVEL = 3.0
_DEEP_OUTAGE = 64.0  # but a current so many times that level was switched on, and is no burst
_SURGE = 2.0  # over the median of the minute before; arcing alone stays under that
_ABRUPT = 1.5  # over the seconds just before, which a ramp or an earlier step is not
_PLAIN_SURGE = 5.0  # this needs no abruptness: an arc can burn for several records
_HUGE_SURGE = 20.0  # this needs no calm past either
_LEAST_RUN_S = 3  # of current before a huge surge
_SETTLED_RUN_S = 10  # of current before any other; a switch-on is over by then
_ROUGHEST = 0.25  # a "current" that changes by more from one record to the next is only noise
_CROSSTALK = 0.2  # a surge under this share of another position's is only its echo


class Outage(NamedTuple):
    """A surge that ended with the record before this one."""

    record: int
    position: int
    at_s: float  # of the last record with current
    peak_ma: float  # infinite for a logger's marker
    before_ma: float
    certain: bool
    clipped: bool = False


@dataclass
class Outages:
    """Looks back from each sudden fall of current."""

    interval_s: float
    past_s: Tail
    past_ma: Tail
    past_clipped: Tail
    lowest_ma: Floats  # by position, that has lasted
    counted_until_s: list[float]  # by position, so that one surge is not counted twice

    @classmethod
    def new(cls, positions: int, interval_s: float) -> Self:
        """Return a detector that has seen nothing."""
        kept = max(records_in(_BEFORE_S + _SURGE_S, interval_s), _SETTLED_RUN_S)
        past_s, past_ma = Tail(nans(kept)), Tail(nans(kept, positions))
        clipped, never_s = Tail(np.zeros((kept, positions))), [-math.inf] * positions
        return cls(interval_s, past_s, past_ma, clipped, nans(positions), never_s)

    @property
    def _surge_records(self) -> int:
        return max(records_in(_SURGE_S, self.interval_s), 2)

    def feed(self, time_s: Floats, current_ma: Floats, clipped: Bools) -> list[Outage]:
        """Take (records, positions): NaN where missing, 0 where dead, infinite for a marker."""
        count, kept = len(time_s), len(self.past_s.values)
        all_s, all_ma = self.past_s.extend(time_s), self.past_ma.extend(np.abs(current_ma))
        all_clipped = self.past_clipped.extend(clipped)
        surge_records = self._surge_records
        # One more record than a surge, as one may be missing.
        _, recent_ma = trailing_range(all_ma[:-1], surge_records + 1, count)
        fell = _SURGE * LEAST_FALL * all_ma[kept:] < recent_ma
        lasting_ma = np.where(recent_ma > 0, recent_ma, np.nan)
        lowest_ma = np.fmin.accumulate(np.vstack([self.lowest_ma, lasting_ma]))[1:]
        self.lowest_ma = lowest_ma[-1].copy()
        found = []
        for record, index in zip(*(each.tolist() for each in np.nonzero(fell)), strict=True):
            past = slice(record, record + kept + 1)
            if outage := self._judge(all_s[past], all_ma[past], lowest_ma[record], record, index):
                self.counted_until_s[index] = float(time_s[record])
                at_least = all_clipped[past, index][-surge_records - 1 :].any()
                found.append(outage._replace(clipped=bool(at_least)))
        return found

    def _judge(
        self, time_s: Floats, all_ma: Floats, lowest_ma: Floats, record: int, index: int
    ) -> Outage | None:
        """The last row is the one in which the current fell."""
        present = np.flatnonzero(~np.isnan(all_ma[:-1, index]))
        own_ma, now_ma = all_ma[present, index], all_ma[-1, index]
        split = -self._surge_records
        if not len(surge := present[split:]):
            return None
        peak_row = surge[all_ma[surge, index].argmax()]
        peak_ma = float(all_ma[peak_row, index])
        if time_s[peak_row] < self.counted_until_s[index]:
            return None
        at_s = float(time_s[present[-1]])
        if math.isinf(peak_ma):
            return Outage(record, index + 1, at_s, peak_ma, math.nan, True)

        flowed = own_ma[:split] > _FLOWING * now_ma
        rises_ma = np.diff(
            np.where(np.isinf(all_ma), np.nan, all_ma)[max(surge[0] - 1, 0) :], axis=0
        )
        if not flowed.any() or peak_ma < _CROSSTALK * np.fmax.reduce(rises_ma, None, initial=0):
            return None
        # Only the current since the last outage counts: a short run at a higher level is no surge.
        run_ma = own_ma[:split][len(flowed) - np.append(flowed[::-1], False).argmin() :]
        if len(run_ma) < records_in(_LEAST_RUN_S, self.interval_s):
            earlier_ma = float(np.median(own_ma[:split][flowed]))
            if peak_ma < _HUGE_SURGE * earlier_ma:
                return None
            return Outage(record, index + 1, at_s, peak_ma, earlier_ma, False)
        before_ma = float(np.median(run_ma))
        if before_ma < LEAST_FALL * now_ma or not self._is_surge(peak_ma, before_ma, run_ma):
            return None
        seen_before = lowest_ma[index] / _SAME_LEVEL < now_ma < lowest_ma[index] * _SAME_LEVEL
        risen = np.fmax.reduce(all_ma[: surge[0]]) > LEAST_FALL * lowest_ma
        switched_on = risen.sum() >= max(2, (~np.isnan(lowest_ma)).sum() / 2)
        certain = bool(switched_on or not seen_before or before_ma >= _DEEP_OUTAGE * now_ma)
        return Outage(record, index + 1, at_s, peak_ma, before_ma, certain)

    def _is_surge(self, peak_ma: float, before_ma: float, run_ma: Floats) -> bool:
        if peak_ma >= _HUGE_SURGE * before_ma:
            return True
        if len(run_ma) < max(records_in(_SETTLED_RUN_S, self.interval_s), 2):
            return False
        just_before_ma = float(np.median(run_ma[-records_in(_JUST_BEFORE_S, self.interval_s) :]))
        return bool(
            np.median(np.abs(np.diff(run_ma))) <= _ROUGHEST * before_ma
            and peak_ma >= _SURGE * before_ma
            and peak_ma >= min(_ABRUPT * just_before_ma, _PLAIN_SURGE * before_ma)
        )
