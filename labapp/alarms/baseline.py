"""What is usual for an insulator, learnt from its own past so that no level is assumed."""

import math
import statistics
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from labapp.records import Bools, Floats, mean_present, median_present

_PERIOD_S = 30


class Usual(NamedTuple):
    """For each record, what was known at the end of the last whole period before it."""

    level_ma: Floats  # the recent median; NaN at first
    flicker_ma: Floats  # the recorder's resolution or noise; infinite at first
    dead_ma: Floats  # at or below this, no current flows


@dataclass
class Baseline:
    """Summarises every half minute in which current flowed."""

    baseline_s: int
    unfinished: Floats = field(default_factory=lambda: np.empty((0, 2)))
    levels_ma: list[float] = field(default_factory=list)
    smallest_steps_ma: list[float] = field(default_factory=list)
    calmest_change_ma: float = math.inf
    lowest_ma: float = math.inf
    usual: tuple[float, float, float] = (math.nan, math.inf, 0.0)

    def feed(self, current_ma: Floats, no_voltage: Bools, voltage_measured: bool) -> Usual:
        """Take records, NaN where missing."""
        waiting = len(self.unfinished)
        joined = np.concatenate([self.unfinished, np.column_stack([current_ma, no_voltage])])
        whole, self.unfinished = np.split(joined, [len(joined) // _PERIOD_S * _PERIOD_S])
        known = [self.usual]
        if len(whole):
            periods, off = whole.T.reshape(2, -1, _PERIOD_S)
            change = np.abs(np.diff(periods, axis=1))
            summaries = zip(
                ((~np.isnan(change)).mean(axis=1) > 0.5).tolist(),
                median_present(periods).tolist(),
                mean_present(change).tolist(),
                np.where(change > 0, change, np.inf).min(axis=1).tolist(),
                (voltage_measured & ~off.any(axis=1)).tolist(),
                strict=True,
            )
            for enough, level_ma, change_ma, step_ma, energised in summaries:
                if enough and level_ma > self.usual[2]:
                    self._learn(level_ma, change_ma, step_ma, energised)
                known.append(self.usual)
        return Usual(*np.array(known)[(waiting + np.arange(len(current_ma))) // _PERIOD_S].T)

    def _learn(self, level_ma: float, change_ma: float, step_ma: float, energised: bool) -> None:
        kept = self.baseline_s // _PERIOD_S
        self.levels_ma = [*self.levels_ma, level_ma][-kept:]
        usual_ma = statistics.median(self.levels_ma)

        # A coarse recorder shows in its smallest steps, a noisy one in its calmest period.
        if step_ma < math.inf:
            self.smallest_steps_ma = [*self.smallest_steps_ma, step_ma][-kept:]
        steps_ma = sorted(self.smallest_steps_ma) or [math.inf]
        self.calmest_change_ma = min(self.calmest_change_ma, change_ma)
        flicker_ma = max(steps_ma[len(steps_ma) // 4], 1.5 * self.calmest_change_ma)

        # Under voltage even a dry insulator draws its capacitive current, so dead is well below
        # the lowest level seen. Unless the voltage was measured, that lowest level may itself be
        # the noise before switch-on; a small share of the usual level covers that case.
        self.lowest_ma = min(self.lowest_ma, level_ma)
        dead_ma = max(self.lowest_ma / 10, 0.0 if energised else usual_ma / 50)
        self.usual = (usual_ma, flicker_ma, dead_ma)
