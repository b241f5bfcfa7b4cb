"""Whether a surge in RMS values was a flashover, by what came before it and what followed."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from labapp.core import Bools, Floats, Ints, median_present
from labapp.monitor.timers import records_in
from labapp.testlog import Why

_SURGE_S = 2  # an arc can begin in one record, and end early in the next
_DECAYING = 0.85  # each second of an RMS transducer's decay is under this share of the one before
_JUST_BEFORE_S = 5
FLOWING = 3.0  # a current is at least so many times the hum that an outage reads
PLAIN_FALL = 8.0  # after anything less than a huge surge, the fall must be this deep
_BLANK_S = 3  # of missing values after a surge: the arc may have knocked the input out
# A position that alone falls back to a level it has had before may just have ended a long burst.
_SAME_LEVEL = 3.0
_DEEP_OUTAGE = 64.0  # but a current so many times that level was switched on, and is no burst
SURGE = 2.0  # over the median of the minute before; arcing alone stays under that
ABRUPT = 1.5  # over the seconds just before, and over the minute's spikes
PLAIN_SURGE = 5.0  # this needs no abruptness: an arc can burn for several records
HUGE_SURGE = 20.0  # this needs no calm past either
_LEAST_RUN_S = 3  # of current before a huge surge
SETTLED_RUN_S = 10  # of current before any other; a switch-on is over by then
_ROUGHEST = 0.25  # a "current" that changes by more from one record to the next is only noise
_CROSSTALK = 0.2  # a surge under this share of another position's is only its echo
_TOGETHER = 0.7  # of a surge's rise: if all the others rose by that, the voltage was turned up
_FAINT_ECHO = 0.02  # no crosstalk is that strong, so a position with more has its own current
_GRADUAL = 0.4  # of a rise, in one record; an arc is fully there by its second, so one has half
DIPPED = 0.85  # a supply this low over a whole record was down for part of it
SAGGED = 0.93  # and this low, it may have been
LONGEST_ARC_S = 5  # a current that stays at its peak for longer is a level
_DISTINCT = 1.2  # over anything in the minute before: the least that may be a surge
_LONG_RUN_S = 20  # of current before so small a surge, since a short ramp ends in one too


class Verdict(NamedTuple):
    """A surge that was, or may have been, a flashover."""

    before_ma: float
    sequel: Why  # what followed it
    certain: bool


@dataclass(frozen=True)
class Surge:
    """The last minute of all positions, up to a record in which one's current had fallen."""

    interval_s: float
    all_ma: Floats  # (records, positions)
    index: int
    rows: Ints  # of the surge itself
    before_ma: Floats  # its position's values before it

    @classmethod
    def before_the_fall(cls, interval_s: float, all_ma: Floats, index: int) -> Self | None:
        """Take the last records before the fall, leaving out a transducer's slow decay."""
        present = np.flatnonzero(~np.isnan(all_ma[:-1, index]))
        own_ma, length = all_ma[present, index], records_in(_SURGE_S, interval_s, least=2)
        if not len(present):
            return None
        decay = _last_run(own_ma[1:] < _DECAYING ** min(interval_s, 1) * own_ma[:-1])
        end = len(present) - (decay if decay >= length else 0)
        start = max(end - length, 0)
        return cls(interval_s, all_ma, index, present[start:end], own_ma[:start])

    @classmethod
    def before_the_return(cls, interval_s: float, all_ma: Floats, index: int) -> Self | None:
        """Take the last records in a row that stand well above the current that flows now."""
        own_ma = all_ma[:, index]
        high = np.isfinite(own_ma) & (own_ma > SURGE * own_ma[-1])
        end = len(high) - _last_run(~high)
        start = end - _last_run(high[:end])
        before_ma = own_ma[:start][np.isfinite(own_ma[:start])]
        if not len(before_ma):
            return None
        return cls(interval_s, all_ma, index, np.arange(start, end), before_ma)

    @property
    def peak_ma(self) -> float:
        """Its highest value, which is infinite for a logger's marker."""
        return float(self.all_ma[self.rows, self.index].max())

    def judge(self, kv: Floats, lowest_ma: Floats) -> Verdict | None:
        """`lowest_ma` is the lowest level that each position has ever kept up."""
        if math.isinf(self.peak_ma):
            return Verdict(math.nan, Why.THEN_NO_CURRENT, True)
        if not len(self.before_ma) or self.peak_ma <= SURGE * self.all_ma[-1, self.index]:
            return None
        if self.is_shared(kv):
            return None
        others = self._others(kv)
        return self._with_outage(others, lowest_ma) or self._without_outage(others)

    def is_shared(self, kv: Floats) -> bool:
        """Whether it is only the echo of another position's surge, or a rise of the voltage."""
        all_ma = self._measured_ma
        rises_ma = np.diff(all_ma[self.rows[0] - 1 :], axis=0)
        if self.peak_ma < _CROSSTALK * np.fmax.reduce(rises_ma, None, initial=0):
            return True
        # Two can flash over together, but three that rise alike only follow the voltage.
        rose, own_ma = np.fmax.reduce(self._others(kv)[: len(self.rows), :-1]), self.before_ma[-1]
        alike = (own_ma * rose > _TOGETHER * self.peak_ma) & (rose > SURGE)
        return bool(len(alike) >= 2 and alike.all()) or self._follows_supply(all_ma, kv)

    @property
    def _measured_ma(self) -> Floats:
        return np.where(np.isinf(self.all_ma), np.nan, self.all_ma)

    def _others(self, kv: Floats) -> Floats:
        """Return the other currents and the voltage since it began, as shares of what they were."""
        first = self.rows[0]
        others = np.column_stack([np.delete(self._measured_ma, self.index, axis=1), kv])
        usual = median_present(others[max(first - self._records(_JUST_BEFORE_S), 0) : first].T)
        return np.asarray(others[first:] / np.where(usual > 0, usual, np.nan))

    def _records(self, seconds: float) -> int:
        return records_in(seconds, self.interval_s, least=2)

    def _follows_supply(self, all_ma: Floats, kv: Floats) -> bool:
        """Whether the voltage was turned up in the last minute, and the current only went along."""
        peak = self.rows[self.all_ma[self.rows, self.index].argmax()]
        others_ma = np.delete(all_ma, self.index, axis=1)
        # An empty position's hum follows nothing. It is known by not going off with the rest.
        others_ma = others_ma[: peak + 1, others_ma[peak] > FLOWING * others_ma[-1]]
        sharing_ma = others_ma[:, others_ma[peak] > _FAINT_ECHO * self.peak_ma]
        # Two can flash over together, so a single neighbour shows the voltage only on a ramp.
        steepest_ma = np.fmax.reduce(np.diff(sharing_ma, axis=0), initial=0)
        shared = sharing_ma.shape[1] >= 2 or (steepest_ma < _GRADUAL * sharing_ma[peak]).any()
        return self._rose_with(kv[: peak + 1, None]) or bool(shared and self._rose_with(others_ma))

    def _rose_with(self, supply: Floats) -> bool:
        """Take (records up to the peak, columns), each of which must account for the surge."""
        own_ma = self.all_ma[: self.rows[0], self.index]
        before = np.flatnonzero(own_ma > FLOWING * self.all_ma[-1, self.index])
        if not len(before):
            return False
        rises = supply[-1] / np.where(supply[before] > 0, supply[before], np.nan)
        rise = np.fmin.reduce(rises, axis=1)
        # What the last few seconds' current would have been at the peak's voltage.
        expected_ma = (own_ma[before] * rise)[-self._records(_JUST_BEFORE_S) :]
        turned_up = median_present(rise[None])[0] > SURGE
        return bool(turned_up and self.peak_ma < SURGE * median_present(expected_ma[None])[0])

    def _with_outage(self, others: Floats, lowest_ma: Floats) -> Verdict | None:
        now_ma = self.all_ma[-1, self.index]
        flowed = self.before_ma > FLOWING * now_ma
        # Only the current since the last outage counts: a short run at a higher level is no surge.
        run_ma = self.before_ma[len(flowed) - _last_run(flowed) :]
        if len(run_ma) < records_in(_LEAST_RUN_S, self.interval_s):
            return self._just_switched_on(self.before_ma[flowed], now_ma)
        before_ma = float(np.median(run_ma))
        brief = _last_run(ABRUPT * run_ma > self.peak_ma) <= self._records(LONGEST_ARC_S)
        if self.peak_ma < HUGE_SURGE * before_ma:
            clear = self._stands_out(run_ma, others[: len(self.rows)])
            if clear is None or not brief or before_ma < PLAIN_FALL * now_ma:
                return None
        else:
            clear = brief
        seen_before = 1 / _SAME_LEVEL < now_ma / lowest_ma[self.index] < _SAME_LEVEL
        risen = np.fmax.reduce(self.all_ma[: self.rows[0]]) > FLOWING * lowest_ma
        switched_on = risen.sum() >= max(2, (~np.isnan(lowest_ma)).sum() / 2)
        no_burst = switched_on or not seen_before or before_ma >= _DEEP_OUTAGE * now_ma
        return Verdict(before_ma, Why.THEN_NO_CURRENT, bool(clear and no_burst))

    def _just_switched_on(self, earlier_ma: Floats, now_ma: float) -> Verdict | None:
        """Compare with the position's last run or, if it has had none, with its neighbours."""
        if len(earlier_ma) >= self._records(SETTLED_RUN_S):
            usual_ma, least = float(np.median(earlier_ma)), PLAIN_SURGE
        else:
            others_ma = np.delete(self.all_ma[self.rows], self.index, axis=1)
            usual_ma, least = float(np.fmax.reduce(others_ma, None, initial=0)), HUGE_SURGE / 2
        surged = usual_ma > PLAIN_FALL * now_ma and self.peak_ma >= least * usual_ma
        return Verdict(usual_ma, Why.THEN_NO_CURRENT, False) if surged else None

    def _stands_out(self, run_ma: Floats, others: Floats) -> bool | None:
        """Return True for a surge, False for what may be one, and None for neither."""
        usual_ma, lately = float(np.median(run_ma)), self._records(_JUST_BEFORE_S)
        if len(run_ma) < self._records(SETTLED_RUN_S):
            return None
        if np.median(np.abs(np.diff(run_ma))) > _ROUGHEST * usual_ma:
            return None
        just_before_ma = float(np.median(run_ma[-lately:]))
        *currents, voltage = others[self.all_ma[self.rows, self.index].argmax()]
        if np.fmax(voltage, np.fmin.reduce([np.nan, *currents])) > max(
            _TOGETHER * self.peak_ma / just_before_ma, _DISTINCT
        ):
            return None
        rival_ma = max(just_before_ma, float(run_ma[:-lately].max(initial=0)))
        if self.peak_ma >= min(max(SURGE * usual_ma, ABRUPT * rival_ma), PLAIN_SURGE * usual_ma):
            return True
        # A wet specimen's surge is cut off by its input's range. The others' dip gives it away.
        if self.peak_ma < _DISTINCT * rival_ma or len(run_ma) < self._records(_LONG_RUN_S):
            return None
        supply = float(median_present(np.array([[*currents, voltage]]))[0])
        return supply < SAGGED

    def _without_outage(self, others: Floats) -> Verdict | None:
        usual_ma, now_ma = float(np.median(self.before_ma)), self.all_ma[-1, self.index]
        if not self.before_ma[-1] > usual_ma / FLOWING > 0:
            return None
        if _last_run(np.isnan(self.all_ma[:, self.index])) >= self._records(_BLANK_S):
            plain = self.peak_ma >= max(PLAIN_SURGE * usual_ma, SURGE * self.before_ma.max())
            return Verdict(usual_ma, Why.THEN_NO_VALUES, False) if plain else None
        if self.peak_ma < HUGE_SURGE * max(usual_ma, self.before_ma[-1]):
            return None
        # A supply that is back within a record shows only as a dip.
        supply = np.fmin.reduce(median_present(others[: len(self.rows) + 1]))
        if supply < SAGGED:
            return Verdict(usual_ma, Why.THEN_DIP, bool(supply < DIPPED))
        settled = now_ma >= _DECAYING * self.all_ma[-2, self.index]
        if settled and SURGE * now_ma < usual_ma:
            return Verdict(usual_ma, Why.THEN_LESS_CURRENT, False)
        return None


def _last_run(true: Bools) -> int:
    """Return how many of the last values in a row are true."""
    return int(np.append(true[::-1], False).argmin())
