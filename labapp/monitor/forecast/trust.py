"""How forecasts have fared lately, and how far the models may therefore depart from persistence."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from labapp.core import Floats, RecentValues, nans, trailing_sum
from labapp.monitor.forecast.resolution import differs

_TRUST_STEPS = 360  # half an hour: six separate outcomes of the longest horizon
_BRAKE_STEPS = 24  # two minutes, because one large step hides small errors for half an hour
# The models' error over that of persistence, for full trust and for none.
_TRUST_RATIOS = (0.97, 1.05)  # even at 1, a blend of the two beats either
_BRAKE_RATIOS = (1.1, 1.4)  # looser, as two minutes are mostly chance
_PROVING_STEPS = 800  # at 5 s ahead; with fewer, a lucky run on a random walk passes for skill
_MOST_MERIT = 2.0  # models that win clearly are proven up to this many times sooner
_NEGLIGIBLE = 1e-6  # of the level; keeps a flat line from dividing by zero


@dataclass
class RecentErrors:
    """The absolute errors of two rival forecasts, as their targets come."""

    issued: RecentValues
    errors: RecentValues

    @classmethod
    def new(cls, steps_ahead: int, window_steps: int) -> Self:
        """Return a tally that has seen no forecast."""
        return cls(RecentValues(nans(steps_ahead, 2)), RecentValues(np.zeros((window_steps, 2))))

    def feed(self, forecasts_ma: Floats, measured_ma: Floats) -> tuple[Floats, Floats]:
        """Return the errors that each step settles, and their sums over the window: (steps, 2)."""
        new = np.abs(self.issued.delay(forecasts_ma) - measured_ma[:, None])
        new[np.isnan(new)] = 0
        return new, trailing_sum(self.errors.extend(new), len(self.errors.values), len(new))


@dataclass
class Trust:
    """The share of the models' departure from persistence that they have earned.

    On a random walk, or a flat line with rare steps, nothing beats persistence, and whatever the
    models have learnt there is chance.
    """

    errors: RecentErrors  # of the models and of persistence
    newest_errors: RecentValues
    needed: float  # changes of the current to be scored on, before full trust
    seen: int = 0

    @classmethod
    def new(cls, steps_ahead: int) -> Self:
        """Return no trust yet. Far-ahead targets overlap, so they take longer to prove skill."""
        return cls(
            RecentErrors.new(steps_ahead, _TRUST_STEPS),
            RecentValues(np.zeros((_BRAKE_STEPS, 2))),
            _PROVING_STEPS * math.sqrt(steps_ahead),
        )

    def feed(self, modelled_ma: Floats, measured_ma: Floats) -> Floats:
        """Return each step's trust, from 0 to 1. `measured_ma` is also persistence's forecast."""
        new, sums = self.errors.feed(np.column_stack([modelled_ma, measured_ma]), measured_ma)
        # Hours of a flat line prove nothing, so only targets that moved count.
        seen = self.seen + np.cumsum(differs(new[:, 1], measured_ma))
        self.seen = int(seen[-1])
        proof = np.minimum(seen / self.needed, 1)
        merit = _merit(padded(sums, measured_ma), *_TRUST_RATIOS).clip(0, _MOST_MERIT)
        newest = trailing_sum(self.newest_errors.extend(new), _BRAKE_STEPS, len(new))
        brake = _merit(padded(newest, measured_ma), *_BRAKE_RATIOS).clip(0, 1)
        return np.asarray(np.minimum(merit * proof, 1) * brake)


def _merit(errors_ma: Floats, good_ratio: float, bad_ratio: float) -> Floats:
    """Return 1 where the models' error over persistence's is `good_ratio`, and 0 at `bad_ratio`."""
    return (bad_ratio - errors_ma[:, 0] / errors_ma[:, 1]) / (bad_ratio - good_ratio)


def padded(errors_ma: Floats, level_ma: Floats) -> Floats:
    """Return errors (steps, 2) that are safe to divide by."""
    return errors_ma + _NEGLIGIBLE * level_ma[:, None]
