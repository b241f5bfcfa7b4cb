"""The 90 % band around a forecast."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from labapp.core import Floats, RecentValues, nans

_MISS_SHARE = 0.1
_ADAPTATION = 0.02  # how much one miss widens the 5 s band
_MAX_STRETCH = 1.5  # of the logarithm, so that an odd hour is soon forgotten


@dataclass
class Band:
    """Quantiles of past errors, measured with a ruler that follows the current's unrest.

    Between refits the band stretches on each miss and shrinks on each hit, which holds the share
    of misses near 10 % whatever the errors' distribution.
    """

    issued: RecentValues  # median and ruler of the forecasts whose targets have not come yet
    edges: RecentValues  # their lower and upper edges
    errors: RecentValues  # in rulers
    below: float = math.nan
    above: float = math.nan
    log_stretch: float = 0.0

    @classmethod
    def new(cls, steps_ahead: int, history_steps: int) -> Self:
        """Return a band that has seen no error yet."""
        return cls(
            RecentValues(nans(steps_ahead, 2)),
            RecentValues(nans(steps_ahead, 2)),
            RecentValues(nans(history_steps)),
        )

    def refit(self) -> None:
        """Take the edges from the errors so far."""
        errors = self.errors.values
        low, high = np.quantile(errors[~np.isnan(errors)], [_MISS_SHARE / 2, 1 - _MISS_SHARE / 2])
        # The band holds the forecast, and keeps some width on a flat line.
        least = 0.05 * (high - low) + 0.01
        self.below, self.above = float(max(-low, least)), float(max(high, least))

    def feed(self, median_ma: Floats, ruler_ma: Floats, measured_ma: Floats) -> Floats:
        """Return the lower and upper edges (steps, 2); `measured_ma` is each step's own mean."""
        due = self.issued.delay(np.column_stack([median_ma, ruler_ma]))
        self.errors.extend((measured_ma - due[:, 0]) / due[:, 1])

        # Far-ahead misses come in runs and are known late, so each counts for less.
        gain = _ADAPTATION / math.sqrt(len(self.edges.values))
        lower, upper = self.edges.values.T.tolist()
        log, below, above = self.log_stretch, self.below, self.above
        rows = zip(median_ma.tolist(), ruler_ma.tolist(), measured_ma.tolist(), strict=True)
        for step, (median, ruler, measured) in enumerate(rows):
            # With NaN on either side neither branch is taken.
            if lower[step] <= measured <= upper[step]:
                log -= gain * _MISS_SHARE if log > -_MAX_STRETCH else 0
            elif measured < lower[step] or measured > upper[step]:
                log += gain * (1 - _MISS_SHARE) if log < _MAX_STRETCH else 0
            reach = ruler * math.exp(log)
            lower.append(median - reach * below)
            upper.append(median + reach * above)
        self.log_stretch = log
        edges = np.array([lower, upper]).T[-len(median_ma) :]
        self.edges.extend(edges)
        return edges
