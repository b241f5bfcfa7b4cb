"""Currents that have fallen away, just now or since they last flowed."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from labapp.core import Bools, Floats, RecentValues, nans, trailing, trailing_range
from labapp.monitor.timers import records_in

_SUDDEN_S = 3  # a switch or a lead opens within a record, and a transducer settles in two more
_BEFORE_S = 60  # a fall is from the lowest current of so long, so that a burst's end is none
LEAST_FALL = 3.0  # that can be a death; hum may be a third of a small current
_GONE = 50.0  # a wash can take a current down 25-fold, and it must stay watched
_LASTING_S = 5  # a current that keeps up for so long is a level, and no spike
_FADING_S = 120  # a level is forgotten by 1/e in this: a variac is quicker, and drying slower


class Fallen(NamedTuple):
    """As (records, positions)."""

    before_ma: Floats  # what flowed before; NaN where nothing has fallen
    sudden: Bools  # from the last few records, which may have been only a burst
    steep: Bools  # enough to be dead, if something else says so too
    gone: Bools  # enough by itself


@dataclass
class Falls:
    """Compares each current with its own last minute."""

    sudden_records: int
    past_ma: RecentValues

    @classmethod
    def new(cls, positions: int, interval_s: float) -> Self:
        """Return one that has seen nothing."""
        sudden = records_in(_SUDDEN_S, interval_s, least=2)
        kept = sudden + records_in(_BEFORE_S, interval_s)
        return cls(sudden, RecentValues(nans(kept, positions)))

    def feed(self, current_ma: Floats, nothing: Bools) -> Fallen:
        """Take (records, positions). `nothing` is where the measurement found no current."""
        count, kept = len(current_ma), len(self.past_ma.values)
        all_ma = self.past_ma.extend(np.where(nothing, np.nan, current_ma))
        _, lately_ma = trailing_range(all_ma[:-1], self.sudden_records, count)
        sudden = LEAST_FALL * current_ma < lately_ma
        # Only these few records are worth the search through the minute before.
        records, indices = np.nonzero(sudden | (nothing & (lately_ma > 0)))
        before_ma = nans(*current_ma.shape)
        minutes = trailing(all_ma[: -self.sudden_records], kept - self.sudden_records + 1, count)
        before_ma[records, indices] = np.fmin.reduce(minutes[records, indices], axis=1)
        return Fallen(
            before_ma, sudden, LEAST_FALL * current_ma < before_ma, _GONE * current_ma < before_ma
        )


@dataclass
class LastLevels:
    """What each position carried lately. It is kept for as long as only hum shows."""

    fading: float  # in a record
    past_ma: RecentValues
    level_ma: Floats

    @classmethod
    def new(cls, positions: int, interval_s: float) -> Self:
        """Return positions that have carried nothing."""
        past_ma = RecentValues(np.zeros((records_in(_LASTING_S, interval_s), positions)))
        return cls(interval_s / _FADING_S, past_ma, np.zeros(positions))

    def feed(self, current_ma: Floats, low: Bools) -> Floats:
        """Return the level before each record. `low` is where the current may be hum."""
        all_ma = self.past_ma.extend(np.nan_to_num(current_ma))
        lasting_ma, _ = trailing_range(all_ma, len(self.past_ma.values), len(current_ma))
        faded = self.fading * np.cumsum(~low & ~np.isnan(current_ma), axis=0)
        # In logarithms, a level that fades is a running maximum.
        with np.errstate(divide="ignore"):
            logs = np.vstack([np.log(self.level_ma), np.log(lasting_ma) + faded])
        levels_ma = np.exp(np.maximum.accumulate(logs)[1:] - faded)
        before_ma = np.vstack([self.level_ma, levels_ma[:-1]])
        self.level_ma = levels_ma[-1].copy()
        return before_ma
