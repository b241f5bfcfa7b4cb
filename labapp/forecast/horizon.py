"""One insulator's models for one horizon: fitting, combining and bounding them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from labapp.forecast.anfis import Anfis, fit_anfis
from labapp.forecast.band import Band
from labapp.forecast.gmdh import Gmdh, fit_gmdh
from labapp.forecast.resolution import settle
from labapp.records import Floats, Forecasts, Table, Tail, nans, trailing_sum
from labapp.rig import ForecastSettings

_LEAST_ROWS = 60
_MOST_ROWS = 1440  # neighbouring rows are much alike, so more only cost time
_MAX_CHANGE = 6.0  # in roughnesses, of targets and of forecasts
_SMALL_ERROR = 0.35  # in roughnesses; smaller errors are flicker, and are fitted by their mean
_WEIGHING_STEPS = 120
_SCORING_STEPS = 720
_WANDER = 0.002  # share of the level that even a calm current drifts per root step


@dataclass(frozen=True)
class Models:
    """The two fitted models, and the range of the inputs that they were fitted on."""

    gmdh: Gmdh
    anfis: Anfis
    lowest: Floats
    highest: Floats


@dataclass
class Horizon:
    """Forecasts the mean of the five records that end `steps_ahead` steps from now."""

    steps_ahead: int
    band: Band
    issued_alone: Tail  # GMDH and ANFIS, until their targets come
    errors_alone: Tail
    issued_shown: Tail  # the combined forecast and persistence
    errors_shown: Tail
    models: Models | None = None

    @classmethod
    def new(cls, steps_ahead: int, history_steps: int) -> Self:
        """Return a horizon that is still warming up."""
        return cls(
            steps_ahead,
            Band.new(steps_ahead, history_steps),
            Tail(nans(steps_ahead, 2)),
            Tail(np.zeros((_WEIGHING_STEPS, 2))),
            Tail(nans(steps_ahead, 2)),
            Tail(np.zeros((_SCORING_STEPS, 2))),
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
        count, measured = len(steps["mean_ma"]), steps["mean_ma"]
        anchor, highest = steps["anchor_ma"][:, None], steps["highest_ma"][:, None]
        # Until there are models the anchor stands in, so that the band has errors to start from.
        change = np.zeros((count, 2))
        if models := self.models:
            x = steps["inputs"].clip(models.lowest, models.highest)
            change = np.column_stack([models.gmdh.predict(x), models.anfis.predict(x)])
        change = change.clip(-_MAX_CHANGE, _MAX_CHANGE) * steps["roughness_ma"][:, None]
        alone = (anchor + change).clip(anchor / 4, 1.5 * highest)

        errors = _recent_errors(alone, measured, self.issued_alone, self.errors_alone)
        trust = (errors + 1e-6 * anchor) ** -2.0
        median = (alone * trust).sum(axis=1) / trust.sum(axis=1)
        median = anchor[:, 0] + settle(median - anchor[:, 0], steps["resolution_ma"])

        ruler = steps["unrest_ma"] + _WANDER * math.sqrt(self.steps_ahead) * anchor[:, 0]
        lower, upper = self.band.feed(median, ruler, measured).clip(0, 3 * highest).T
        if not models:
            return nans(count, len(Forecasts.COLUMNS))

        shown = np.column_stack([median, measured])
        errors = _recent_errors(shown, measured, self.issued_shown, self.errors_shown)
        ratio = errors[:, 0] / np.where(errors[:, 1] > 1e-6 * anchor[:, 0], errors[:, 1], np.nan)
        return np.column_stack([lower, median, upper, alone, ratio])


def _recent_errors(forecasts: Floats, measured: Floats, issued: Tail, errors: Tail) -> Floats:
    """Return each forecaster's summed absolute error over the targets that have come by now."""
    new = np.nan_to_num(np.abs(issued.delay(forecasts) - measured[:, None]))
    return trailing_sum(errors.extend(new), len(errors.values), len(new))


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
