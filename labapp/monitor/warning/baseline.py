"""What is usual for an insulator, learnt from its own past so that no level is assumed."""

import math
import statistics
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from labapp.core import Floats, mean_present, median_present

_PERIOD_S = 30
_LEAST_RECORDS = 10  # in a period that is worth learning from
_LEAST_STEPS = 3  # in a period whose smallest step may be the recorder's; fewer are true steps
_FINEST_SHARE = 4  # the resolution is the lower quartile of the periods' smallest steps
_OVER_CALMEST = 1.5  # the calmest of many periods has about two thirds of the usual noise
# A recorder's noise changes as much in one second as in three. Arcing has a memory of seconds.
_MEMORY_RECORDS, _WHITE = 3, 1.25
_CALM = 3.0  # periods within this of the calmest show which it is; a closer choice would bias it
_WASHED = 0.5  # after a fall to this share of the usual level, the earlier levels mean nothing


class LearntLevels(NamedTuple):
    """For each record, what was known at the end of the last whole period before it."""

    level_ma: Floats  # the recent median, at the reference voltage; NaN at first
    resolution_ma: Floats  # the recorder's step; 0 if none is known
    noise_ma: Floats  # its usual change from one record to the next; infinite at first


class _Period(NamedTuple):
    records: int
    level_ma: float
    steps: int
    smallest_step_ma: float
    change_ma: float  # the mean, from one record to the next
    slow_change_ma: float  # over `_MEMORY_RECORDS`


@dataclass
class Baseline:
    """Summarises every half minute in which current flowed at a settled voltage."""

    baseline_s: int
    unfinished: Floats = field(default_factory=lambda: np.empty((0, 3)))
    levels_ma: list[float] = field(default_factory=list)
    smallest_steps_ma: list[float] = field(default_factory=list)
    calmest_change_ma: float = math.inf
    calm_sums_ma: tuple[float, float] = (0.0, 0.0)  # of both changes, in the calmest periods
    usual: tuple[float, float, float] = (math.nan, 0.0, math.inf)

    def feed(self, current_ma: Floats, reading_ma: Floats, gain: Floats) -> LearntLevels:
        """Take each second's mean and its last reading, NaN where there is nothing to learn."""
        waiting = len(self.unfinished)
        joined = np.concatenate([self.unfinished, np.column_stack([current_ma, reading_ma, gain])])
        whole, self.unfinished = np.split(joined, [len(joined) // _PERIOD_S * _PERIOD_S])
        known = [self.usual]
        if len(whole):
            for period in _summarise(*whole.T.reshape(3, -1, _PERIOD_S)):
                if period.records >= _LEAST_RECORDS:
                    self.usual = (
                        self._level(period),
                        self._resolution(period),
                        self._noise(period),
                    )
                known.append(self.usual)
        return LearntLevels(*np.array(known)[(waiting + np.arange(len(current_ma))) // _PERIOD_S].T)

    def _level(self, period: _Period) -> float:
        earlier = [] if period.level_ma < _WASHED * self.usual[0] else self.levels_ma
        self.levels_ma = [*earlier, period.level_ma][-(self.baseline_s // _PERIOD_S) :]
        return statistics.median(self.levels_ma)

    def _resolution(self, period: _Period) -> float:
        if period.steps < _LEAST_STEPS:
            return self.usual[1]
        steps_ma = [*self.smallest_steps_ma, period.smallest_step_ma]
        self.smallest_steps_ma = steps_ma[-(self.baseline_s // _PERIOD_S) :]
        return sorted(self.smallest_steps_ma)[len(self.smallest_steps_ma) // _FINEST_SHARE]

    def _noise(self, period: _Period) -> float:
        """The calmest periods show the recorder's noise, unless even they hold arcing."""
        if _CALM * period.change_ma < self.calmest_change_ma:
            self.calm_sums_ma = (0.0, 0.0)
        self.calmest_change_ma = min(self.calmest_change_ma, period.change_ma)
        quick_ma, slow_ma = self.calm_sums_ma
        if period.change_ma <= _CALM * self.calmest_change_ma:
            quick_ma, slow_ma = quick_ma + period.change_ma, slow_ma + period.slow_change_ma
        self.calm_sums_ma = (quick_ma, slow_ma)
        return _OVER_CALMEST * self.calmest_change_ma if slow_ma <= _WHITE * quick_ma else 0.0


def _closed_up(values: Floats) -> Floats:
    """Move what is missing to each row's end, so that a slow logger's records are neighbours."""
    return np.take_along_axis(values, np.argsort(np.isnan(values), axis=1, kind="stable"), axis=1)


def _summarise(current_ma: Floats, reading_ma: Floats, gain: Floats) -> list[_Period]:
    """Take (periods, seconds)."""
    present_ma = _closed_up(current_ma)
    change_ma, step_ma = np.abs(np.diff([present_ma, _closed_up(reading_ma)]))
    slow_change_ma = np.abs(present_ma[:, _MEMORY_RECORDS:] - present_ma[:, :-_MEMORY_RECORDS])
    columns = (
        (~np.isnan(current_ma)).sum(axis=1),
        median_present(current_ma * gain),
        (step_ma > 0).sum(axis=1),
        np.where(step_ma > 0, step_ma, np.inf).min(axis=1),
        mean_present(change_ma),
        mean_present(slow_change_ma),
    )
    return list(map(_Period, *(column.tolist() for column in columns)))
