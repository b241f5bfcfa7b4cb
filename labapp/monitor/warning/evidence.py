"""What the signals are made from, and what they give."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labapp.core import Bools, Floats, Table
from labapp.monitor.warning.baseline import LearntLevels
from labapp.monitor.warning.swings import Counts, Motion
from labapp.rig import AlarmSettings
from labapp.testlog import Cause, State, Why, cause

MOST = 1 / 2  # of a window: swings in so much of it raise a warning
SOME = 0.3  # they raise a watch, or with other evidence a warning
CLIMB_S = 120  # a climb or a decline is measured from the level of so long ago
SLOW_CLIMB_S = 300  # and a climb too slow to show in that, from this
TREND_PERCENT = 2.0  # over either time; a settled current drifts by less
_ROUNDING = 1e-4  # readings in whole steps often equal a threshold; rounding must not decide those

At = tuple[int, int]  # a record, and a position's index


class ForecastBands(NamedTuple):
    """What the forecasters said, as (records, positions); NaN where they said nothing."""

    expected_upper_ma: Floats  # the top of the band issued for this moment five minutes ago
    band_ma: Floats  # the width of the newest 60 s band
    ahead_ma: Floats  # the highest of the newest forecasts


class Signal(NamedTuple):
    """A condition as (records, positions). With no `why`, it only keeps a raised alarm up."""

    level: State
    active: Bools
    why: Callable[[At], Cause] | None = None


class Swings(NamedTuple):
    """For each record, how much of the window before it swung by more than `percent`."""

    percent: float
    window_s: int
    share: Floats
    arclike: Bools

    def reach(self, share: float) -> Bools:
        """Return where the current swung like arcing in so much of the window."""
        return self.arclike & (self.share >= share)


@dataclass(frozen=True)
class Evidence:
    """What the signals are made from. Currents are at the reference voltage."""

    settings: AlarmSettings
    counts: Counts
    rows: Table
    motion: Motion
    learnt: LearntLevels
    bands: ForecastBands
    gain: Floats  # (records, 1)
    flicker_ma: Floats  # the smallest change that the recorder cannot explain
    noise_ma: Floats  # the part of that which is noise, and not resolution
    earlier_ma: Floats  # the level `CLIMB_S` ago
    long_ago_ma: Floats  # and `SLOW_CLIMB_S` ago
    clipped: Bools  # in the records that make the level

    def least_change(self, percent: float, of_ma: Floats) -> Floats:
        """Return the change that counts."""
        return np.asarray(np.maximum(percent / 100 * of_ma, self.flicker_ma) * (1 + _ROUNDING))

    def above(self, reference_ma: Floats, percent: float) -> Bools:
        """Return where the level is that far above a reference."""
        return self.motion.level_ma - reference_ma > self.least_change(percent, reference_ma)

    def measured(self, values_ma: Floats, at: At) -> float:
        """Return a current at the voltage of that moment."""
        return float(values_ma[at] / self.gain[at[0], 0])

    def level(self, why: Why, at: At, **values: float) -> Cause:
        """Return a cause that gives the level."""
        level_ma = self.measured(self.motion.level_ma, at)
        return cause(why, level_ma=level_ma, clipped=bool(self.clipped[at]), **values)

    def swung(self, why: Why, swings: Swings, at: At, **values: float) -> Cause:
        """Return a cause that gives the evidence of swings."""
        percent, window_s = swings.percent, swings.window_s
        swung_s = float(swings.share[at] * window_s)
        return self.level(why, at, percent=percent, window_s=window_s, swung_s=swung_s, **values)
