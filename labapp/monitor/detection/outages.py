"""Flashovers from RMS values alone: a surge, and then an outage or a dip. No level is learnt."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from labapp.core import Bools, Floats, RecentValues, nans, trailing_range
from labapp.monitor.detection.surges import (
    PLAIN_FALL,
    PLAIN_SURGE,
    SETTLED_RUN_S,
    SURGE,
    Surge,
)
from labapp.monitor.detection.trips import after_surges, short_trip
from labapp.monitor.timers import records_in
from labapp.testlog import Why

_DECAY_S = 10  # an RMS transducer takes some seconds to come down from a surge
_BEFORE_S = 60


class Outage(NamedTuple):
    """A surge, and what followed it in this record."""

    record: int
    position: int
    at_s: float  # of the surge's last record
    peak_ma: float  # infinite for a logger's marker
    before_ma: float
    sequel: Why
    certain: bool
    clipped: bool


@dataclass
class Outages:
    """Looks back from each sudden fall of current."""

    interval_s: float
    past_s: RecentValues
    past_kv: RecentValues
    past_ma: RecentValues
    past_clipped: RecentValues
    lowest_ma: Floats  # by position, that has lasted
    counted_until_s: list[float]  # by position, so that one surge is not counted twice

    @classmethod
    def new(cls, positions: int, interval_s: float) -> Self:
        """Return a detector that has seen nothing."""
        kept = records_in(_BEFORE_S + _DECAY_S, interval_s, least=SETTLED_RUN_S)
        past_s, past_kv = RecentValues(nans(kept)), RecentValues(nans(kept))
        past_ma, clipped = (
            RecentValues(nans(kept, positions)),
            RecentValues(np.zeros((kept, positions))),
        )
        never_s = [-math.inf] * positions
        return cls(interval_s, past_s, past_kv, past_ma, clipped, nans(positions), never_s)

    def forget(self, index: int) -> None:
        """Compare a new specimen with nothing of the old one."""
        self.past_ma.forget(index)
        self.lowest_ma[index] = np.nan

    def feed(self, time_s: Floats, current_ma: Floats, kv: Floats, clipped: Bools) -> list[Outage]:
        """Take (records, positions): NaN where missing, 0 where dead, infinite for a marker."""
        count, kept = len(time_s), len(self.past_s.values)
        all_s, all_ma = self.past_s.extend(time_s), self.past_ma.extend(np.abs(current_ma))
        all_kv, all_clipped = self.past_kv.extend(kv), self.past_clipped.extend(clipped)
        lately = records_in(_DECAY_S, self.interval_s, least=3)
        low_ma, high_ma = trailing_range(all_ma[:-1], lately, count)
        fell = SURGE * PLAIN_FALL * all_ma[kept:] < high_ma
        fell |= np.isnan(all_ma[kept:]) & (high_ma > PLAIN_SURGE * low_ma)
        lasting_ma = np.where(high_ma > 0, high_ma, np.nan)
        lowest_ma = np.fmin.accumulate(np.vstack([self.lowest_ma, lasting_ma]))[1:]
        self.lowest_ma = lowest_ma[-1].copy()
        returned = after_surges(self.interval_s, all_ma, count)

        found = []
        suspects = np.nonzero(fell | returned)
        for record, index in zip(*(each.tolist() for each in suspects), strict=True):
            past, judged = slice(record, record + kept + 1), []
            if fell[record, index] and (
                surge := Surge.before_the_fall(self.interval_s, all_ma[past], index)
            ):
                judged.append((surge, surge.judge(all_kv[past], lowest_ma[record])))
            if returned[record, index] and (
                trip := short_trip(self.interval_s, all_ma[past], all_kv[past], index)
            ):
                judged.append(trip)
            for surge, verdict in judged:
                if verdict and all_s[past][surge.rows[0]] >= self.counted_until_s[index]:
                    self.counted_until_s[index] = float(time_s[record])
                    at_s = float(all_s[past][surge.rows[-1]])
                    at_least = bool(all_clipped[past, index][surge.rows].any())
                    found.append(Outage(record, index + 1, at_s, surge.peak_ma, *verdict, at_least))
        return found
