"""Currents that have just fallen away."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from labapp.core import Bools, Floats, RecentValues, nans, trailing, trailing_range
from labapp.monitor.timers import records_in

_SUDDEN_S = 3  # a switch or a lead opens within a record, and a transducer settles in two more
_BEFORE_S = 60  # a fall is from the lowest current of so long, so that a burst's end is none
LEAST_FALL = 3.0  # that can be a death; hum may be a third of a small current
_GONE = 50.0  # a wash can take a current down 25-fold, and it must stay watched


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
        return cls(
            sudden, RecentValues(nans(sudden + records_in(_BEFORE_S, interval_s), positions))
        )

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
