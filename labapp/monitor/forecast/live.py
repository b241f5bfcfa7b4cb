"""One insulator's live forecaster, refitted as the test runs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from labapp.core import FORECAST_EVERY_S, HORIZONS_S, Floats, RecentValues, Table, nans
from labapp.monitor.forecast.features import INPUTS, PAST_STEPS, describe
from labapp.monitor.forecast.horizon import Horizon
from labapp.rig import ForecastSettings

WARM_UP_S = 600
_SOONEST_REFIT_STEPS = 24


@dataclass
class Forecaster:
    """Takes records five at a time, and forecasts every horizon after each five."""

    settings: ForecastSettings
    past_ma: RecentValues
    history: dict[str, RecentValues]  # the columns of `describe` that a refit needs
    horizons: list[Horizon]
    steps_to_refit: int

    @classmethod
    def new(cls, settings: ForecastSettings) -> Self:
        """Return a forecaster that has seen nothing."""
        kept = settings.history_s // FORECAST_EVERY_S
        history = {
            name: RecentValues(nans(kept)) for name in ("mean_ma", "anchor_ma", "roughness_ma")
        }
        return cls(
            settings,
            RecentValues(nans(PAST_STEPS, FORECAST_EVERY_S)),
            history | {"inputs": RecentValues(nans(kept, len(INPUTS)))},
            [Horizon.new(horizon_s // FORECAST_EVERY_S, kept) for horizon_s in HORIZONS_S],
            WARM_UP_S // FORECAST_EVERY_S,
        )

    def feed(self, steps_ma: Floats) -> Floats:
        """Map records (steps, 5), NaN where missing, to (steps, horizons, `Forecasts.COLUMNS`)."""
        issued = []
        while len(steps_ma):
            now, steps_ma = np.split(steps_ma, [self.steps_to_refit])
            steps = describe(self.past_ma.extend(now), len(now), self.settings)
            issued.append(np.stack([horizon.feed(steps) for horizon in self.horizons], axis=1))
            for name, column in self.history.items():
                column.extend(steps[name])
            self.steps_to_refit -= len(now)
            if not self.steps_to_refit:
                self._refit()
        return np.concatenate(issued)

    def _refit(self) -> None:
        history = Table({name: column.values for name, column in self.history.items()})
        rows = min(horizon.refit(history, self.settings) for horizon in self.horizons)
        # Young models gain most from new rows, so they are refitted sooner.
        latest = self.settings.refit_s // FORECAST_EVERY_S
        self.steps_to_refit = min(max(rows, _SOONEST_REFIT_STEPS), latest)
