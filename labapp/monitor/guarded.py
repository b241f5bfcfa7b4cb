"""One position's forecaster, as the warning uses it."""

import logging
from dataclasses import dataclass, field

import numpy as np

from labapp.core import FORECAST_EVERY_S, HORIZONS_S, Floats, Forecasts, RecentValues, Table, nans
from labapp.monitor.forecast import Forecaster
from labapp.monitor.warning.evidence import ForecastBands
from labapp.testlog import AlarmName, Event, Why, cause
from labapp.testlog.events import Cleared, Fault

_LOWER, _MEDIAN, _UPPER = map(Forecasts.COLUMNS.index, ("lower_ma", "median_ma", "upper_ma"))

log = logging.getLogger(__name__)


@dataclass
class GuardedForecaster:
    """It must never take the alarms down with it."""

    position: int
    forecaster: Forecaster
    unfinished_ma: Floats = field(default_factory=lambda: np.empty(0))
    newest: tuple[float, float] = (np.nan, np.nan)  # band and forecast of the last whole step
    uppers_ma: RecentValues = field(
        default_factory=lambda: RecentValues(nans(HORIZONS_S[-1] // FORECAST_EVERY_S))
    )
    failing: bool = False
    suspended: bool = False

    def forget(self) -> None:
        """Warm up again, on a new specimen."""
        self.forecaster = Forecaster.new(self.forecaster.settings)
        self.unfinished_ma = nans(len(self.unfinished_ma))
        self.newest, self.uppers_ma = (
            (np.nan, np.nan),
            RecentValues(nans(len(self.uppers_ma.values))),
        )

    def feed(self, rows: Table, step_ends: slice) -> tuple[Floats, ForecastBands, list[Event]]:
        """Return what was issued at the steps' ends, and what was expected at each row."""
        index, waiting = self.position - 1, len(self.unfinished_ma)
        current_ma = np.where(rows["unsettled"], np.nan, rows["current_ma"][:, index])
        joined = np.concatenate([self.unfinished_ma, current_ma])
        whole = len(joined) // FORECAST_EVERY_S * FORECAST_EVERY_S
        self.unfinished_ma = joined[whole:]
        steps_ma = joined[:whole].reshape(-1, FORECAST_EVERY_S)
        issued, faults = self._forecast(steps_ma, float(rows.time_s[-1]))
        issued[(rows["lost"] | rows["dead"])[step_ends, index]] = np.nan

        # At the reference voltage, so that a step of the voltage surprises no forecast.
        judged = issued * rows["gain"][step_ends, None, None]
        place = waiting + np.arange(len(rows))
        expected_ma = self.uppers_ma.extend(judged[:, -1, _UPPER])[place // FORECAST_EVERY_S]
        band_ma = judged[:, 1, _UPPER] - judged[:, 1, _LOWER]
        newest = np.vstack([self.newest, np.c_[band_ma, judged[..., _MEDIAN].max(axis=1)]])
        self.newest = tuple(newest[-1].tolist())
        return (
            issued,
            ForecastBands(expected_ma, *newest[(place + 1) // FORECAST_EVERY_S].T),
            faults,
        )

    def _forecast(self, steps_ma: Floats, now_s: float) -> tuple[Floats, list[Event]]:
        nothing = nans(len(steps_ma), len(HORIZONS_S), len(Forecasts.COLUMNS))
        if self.suspended or not (len(steps_ma) and self.forecaster.settings.enabled):
            return nothing, []
        position, name = self.position, AlarmName.FORECASTER
        try:
            issued = self.forecaster.feed(steps_ma)
        except Exception as error:  # whatever it is, the measured signals must still warn
            log.exception("The forecaster of insulator %d failed", position)
            self.forecaster = Forecaster.new(self.forecaster.settings)
            reported, self.failing = self.failing, True
            why = cause(Why.FORECASTER_FAILED, error=str(error))
            fault = Fault(time_s=now_s, position=position, fault=name, causes=(why,))
            return nothing, [] if reported else [fault]
        if self.failing and not np.isnan(issued).all():
            self.failing, why = False, cause(Why.FORECASTING_AGAIN)
            return issued, [Cleared(time_s=now_s, position=position, fault=name, causes=(why,))]
        return issued, []
