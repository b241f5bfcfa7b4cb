"""One insulator's models for one horizon: fitting, combining and bounding them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from labapp.core import Bools, Floats, Forecasts, Table, nans
from labapp.monitor.forecast.anfis import Anfis, fit_anfis
from labapp.monitor.forecast.band import Band
from labapp.monitor.forecast.gmdh import Gmdh, fit_gmdh
from labapp.monitor.forecast.resolution import differs, settle
from labapp.monitor.forecast.trust import RecentErrors, Trust, padded
from labapp.rig import ForecastSettings

_LEAST_ROWS = 60
_MOST_ROWS = 1440  # neighbouring rows are much alike, so more only cost time
_MAX_CHANGE = 15.0  # in roughnesses, of targets and of forecasts
_SMALL_ERROR = 0.35  # in roughnesses; smaller errors are flicker, and are fitted by their mean
_WEIGHING_STEPS = 120  # ten minutes, over which GMDH and ANFIS are compared
_SCORING_STEPS = 720  # an hour, for the error ratio that the window shows
# Against wild answers: shares of the anchor, and multiples of the ten minutes' highest level.
_LOWEST_FORECAST, _HIGHEST_FORECAST, _HIGHEST_EDGE = 0.25, 1.5, 3.0
_UNFAMILIAR = 1.0  # in roughnesses, outside the range that an input was fitted on
_WANDER = 0.002  # share of the level that even a calm current drifts per root step


@dataclass(frozen=True)
class Models:
    """The two fitted models, and the range of the inputs that they were fitted on."""

    gmdh: Gmdh
    anfis: Anfis
    lowest: Floats
    highest: Floats

    def know(self, inputs: Floats) -> Bools:
        """Return which steps are like any that they were fitted on.

        Models that have only met noise would take a calm current's first jump for more of it.
        """
        beyond = np.maximum(inputs - self.highest, self.lowest - inputs)
        return np.asarray(~(beyond > _UNFAMILIAR).any(axis=1))


@dataclass
class Horizon:
    """Forecasts the mean of the five records that end `steps_ahead` steps from now."""

    steps_ahead: int
    band: Band
    trust: Trust
    errors_alone: RecentErrors  # of GMDH and ANFIS
    errors_shown: RecentErrors  # of the combined forecast and persistence
    models: Models | None = None

    @classmethod
    def new(cls, steps_ahead: int, history_steps: int) -> Self:
        """Return a horizon that is still warming up."""
        return cls(
            steps_ahead,
            Band.new(steps_ahead, history_steps),
            Trust.new(steps_ahead),
            RecentErrors.new(steps_ahead, _WEIGHING_STEPS),
            RecentErrors.new(steps_ahead, _SCORING_STEPS),
        )

    def refit(self, history: Table, settings: ForecastSettings) -> int:
        """Fit on the steps whose targets are known, if there are enough. Return their number."""
        ahead = self.steps_ahead
        roughness = history["roughness_ma"][:-ahead]
        change = (history["mean_ma"][ahead:] - history["anchor_ma"][:-ahead]) / roughness
        known = np.flatnonzero(~np.isnan(change))
        if len(known) < _LEAST_ROWS:
            return len(known)
        rows = known[:: math.ceil(len(known) / _MOST_ROWS)]
        x, y = history["inputs"][rows], change[rows].clip(-_MAX_CHANGE, _MAX_CHANGE).round(5)
        weights = _robust_weights(x, y, (roughness[rows] / roughness[rows].mean()).round(5))
        # Shrink harder while there are few rows.
        ridge = 1 / len(rows)
        gmdh = fit_gmdh(
            x, y, weights,
            max_layers=settings.gmdh_layers, neurons=settings.gmdh_neurons, ridge=5 * ridge,
        )  # fmt: skip
        anfis = fit_anfis(
            x, y, weights,
            radius=settings.anfis_radius, max_rules=settings.anfis_rules,
            epochs=settings.anfis_epochs, ridge=0.5 * ridge,
        )  # fmt: skip
        self.models = Models(gmdh, anfis, x.min(axis=0), x.max(axis=0))
        self.band.refit()
        return len(known)

    def feed(self, steps: Table) -> Floats:
        """Return (steps, `Forecasts.COLUMNS`), all NaN while warming up."""
        measured, anchor = steps["mean_ma"], steps["anchor_ma"]
        ruler = steps["unrest_ma"] + _WANDER * math.sqrt(self.steps_ahead) * anchor
        if not self.models:
            # Persistence stands in, so that the band has errors to start from.
            self.band.feed(measured, ruler, measured)
            return nans(len(measured), len(Forecasts.COLUMNS))

        modelled = self._modelled_ma(self.models, steps)
        trust = self.trust.feed(modelled[:, 0], measured)
        trust = np.where(self.models.know(steps["inputs"]) & ~steps["just_calmed"], trust, 0.0)
        shown = measured[:, None] + trust[:, None] * (modelled - measured[:, None])
        median, alone = shown[:, 0], shown[:, 1:]
        edges = self.band.feed(median, ruler, measured)
        lower, upper = edges.clip(0, _HIGHEST_EDGE * steps["highest_ma"][:, None]).T

        _, errors = self.errors_shown.feed(np.column_stack([median, measured]), measured)
        ratio = errors[:, 0] / np.where(differs(errors[:, 1], anchor), errors[:, 1], np.nan)
        return np.column_stack([lower, median, upper, alone, ratio])

    def _modelled_ma(self, models: Models, steps: Table) -> Floats:
        """Return the models' answers (steps, 3): combined, GMDH and ANFIS."""
        anchor, highest = steps["anchor_ma"][:, None], steps["highest_ma"][:, None]
        x = steps["inputs"].clip(models.lowest, models.highest)
        change = np.column_stack([models.gmdh.predict(x), models.anfis.predict(x)])
        change = change.clip(-_MAX_CHANGE, _MAX_CHANGE) * steps["roughness_ma"][:, None]

        _, errors = self.errors_alone.feed(anchor + change, steps["mean_ma"])
        weights = padded(errors, steps["anchor_ma"]) ** -2.0
        combined = (change * weights).sum(axis=1) / weights.sum(axis=1)
        settled = settle(np.column_stack([combined, change]), steps["resolution_ma"][:, None])
        limits = _LOWEST_FORECAST * anchor, _HIGHEST_FORECAST * highest
        return np.asarray((anchor + settled).clip(*limits))


def _robust_weights(x: Floats, y: Floats, importance: Floats) -> Floats:
    """Return weights under which least squares seeks the median, so that spikes do not steer it.

    They come from a linear fit by iteratively reweighted least squares, with Huber's loss.
    """
    design = np.column_stack([x, np.ones(len(y))])
    ridge = 1e-3 * np.eye(design.shape[1])
    weights = importance / np.maximum(np.abs(y), _SMALL_ERROR)
    for _ in range(3):
        weighted = design.T * (weights / weights.sum())
        residual = y - design @ np.linalg.solve(weighted @ design + ridge, weighted @ y)
        weights = importance / np.maximum(np.abs(residual), _SMALL_ERROR)
    return np.asarray(weights)
