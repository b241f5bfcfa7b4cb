"""Records in, forecasts and alarms out. The live test, a replay and a backtest all use this.

The answer does not depend on how the records are cut into blocks, and no output depends on a
later record. There is no I/O and no clock here.
"""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from labapp.core import (
    FORECAST_EVERY_S,
    HORIZONS_S,
    SHORT_COLUMNS,
    Event,
    Flag,
    Floats,
    Forecasts,
    Kind,
    RecentValues,
    Records,
    State,
    Table,
    UserError,
    Wiring,
    fault_event,
    nans,
)
from labapp.monitor.detection.screen import Screen
from labapp.monitor.forecast import Forecaster
from labapp.monitor.warning.evidence import ForecastBands
from labapp.monitor.warning.seconds import Seconds, too_slow
from labapp.monitor.warning.states import Alarms
from labapp.rig import AlarmSettings, ForecastSettings, Rig

_SHAPE_COLUMNS = ("fundamental_ma", "third_ma", "phase_deg", "positive_peak_ma", "negative_peak_ma")
# What the monitor reads, of which an imported session may have only the first three.
COLUMNS = ("time_s", "rms_ma", "flags", "voltage_kv", *_SHAPE_COLUMNS, *SHORT_COLUMNS)
_LOWER, _MEDIAN, _UPPER = map(Forecasts.COLUMNS.index, ("lower_ma", "median_ma", "upper_ma"))

log = logging.getLogger(__name__)


class Output(NamedTuple):
    """What a block of records led to."""

    forecasts: Forecasts
    events: list[Event]


@dataclass
class _Insulator:
    """One position's forecaster, which must never take the alarms down with it."""

    position: int
    forecaster: Forecaster
    unfinished_ma: Floats = field(default_factory=lambda: np.empty(0))
    newest: tuple[float, float] = (np.nan, np.nan)  # band and forecast of the last whole step
    uppers_ma: RecentValues = field(
        default_factory=lambda: RecentValues(nans(HORIZONS_S[-1] // FORECAST_EVERY_S))
    )
    failing: bool = False
    suspended: bool = False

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
        position = self.position
        try:
            issued = self.forecaster.feed(steps_ma)
        except Exception as error:  # whatever it is, the measured signals must still warn
            log.exception("The forecaster of insulator %d failed", position)
            self.forecaster = Forecaster.new(self.forecaster.settings)
            reported, self.failing = self.failing, True
            text = f"The forecaster failed ({error}) and starts again. Measured signals still warn."
            return nothing, [] if reported else [fault_event(now_s, "forecaster", text, position)]
        if self.failing and not np.isnan(issued).all():
            self.failing = False
            return issued, [
                fault_event(now_s, "forecaster", "Forecasting again.", position, on=False)
            ]
        return issued, []


class Monitor(BaseModel):
    """Follows every insulator of one test."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    format_version: Literal[2] = 2
    screen: Screen
    seconds: Seconds
    insulators: list[_Insulator]
    alarms: Alarms
    last_s: float | None = None
    edits: list[tuple[float, Rig]] = []  # still to take effect

    @classmethod
    def new(
        cls,
        insulators: int,
        forecast: ForecastSettings,
        alarms: AlarmSettings,
        interval_s: float = 1.0,
        wiring: Wiring | None = None,
    ) -> Self:
        """Return a monitor that has seen nothing, or say why it cannot follow such records."""
        if reason := too_slow(interval_s):
            raise UserError(reason)
        return cls(
            screen=Screen.new(
                insulators, interval_s, wiring or Wiring(), alarms.voltage_tolerance_percent
            ),
            seconds=Seconds(interval_s),
            insulators=[_Insulator(n + 1, Forecaster.new(forecast)) for n in range(insulators)],
            alarms=Alarms.new(insulators, alarms),
        )

    def plan(self, events: Iterable[Event]) -> None:
        """Take the changes of settings among `events`. Each holds from its own time on."""
        for event in events:
            if event.kind is Kind.SETTINGS and (self.last_s is None or event.time_s > self.last_s):
                self.edits.append(
                    (event.time_s, Rig.model_validate_json(str(event.details["rig"])))
                )

    def change(self, rig: Rig) -> None:
        """Take a rig's settings now. A forecaster whose settings differ warms up again."""
        self.screen.change(rig.voltage_kv, rig.alarms.voltage_tolerance_percent)
        self.alarms.change(rig.alarms)
        for insulator in self.insulators:
            if rig.forecast != insulator.forecaster.settings:
                insulator.forecaster = Forecaster.new(rig.forecast)

    def state(self, position: int) -> State:
        """Return an insulator's state after the last record."""
        lost = self.screen.states[position - 1]
        return self.alarms.state(position) if lost is State.NORMAL else lost

    def suspend_forecasts(self) -> None:
        """Warn from the measured signals alone."""
        for insulator in self.insulators:
            insulator.suspended = True

    def resume_forecasts(self) -> None:
        """Let suspended forecasters warm up again."""
        for insulator in self.insulators:
            if insulator.suspended:
                insulator.suspended = False
                insulator.forecaster = Forecaster.new(insulator.forecaster.settings)

    def save(self) -> str:
        """Return the whole state as JSON."""
        return self.model_dump_json()

    @classmethod
    def restore(cls, saved: str) -> Self:
        """Return the monitor that was saved. Raise ValueError if another version saved it."""
        return cls.model_validate_json(saved)

    def feed(self, records: Records) -> Output:
        """Take the next records, with gaps where there were none."""
        if not len(records):
            return Output(Forecasts.none(len(self.insulators)), [])
        if self.edits and self.edits[0][0] <= records.time_s[-1]:
            edits, self.edits = self.edits, []
            before = self.feed(records.rows(records.time_s < edits[0][0]))
            self.change(edits[0][1])
            self.edits = edits[1:]
            after = self.feed(records.rows(records.time_s >= edits[0][0]))
            return Output(
                Forecasts.join([before.forecasts, after.forecasts]), before.events + after.events
            )

        self.last_s = float(records.time_s[-1])
        screened = self.screen.feed(records)
        columns = {
            "time_s": records.time_s,
            "current_ma": screened.current_ma,
            "reading_ma": screened.current_ma,  # never averaged, so that it keeps its steps
            "dead": screened.dead,
            "lost": screened.lost,
            "flashed": screened.flashed,
            "clipped": records["flags"] & Flag.CLIPPED.value > 0,
            "gain": screened.voltage.gain,
            "unsettled": screened.voltage.unsettled,
        }
        shapes = {name: records[name] for name in _SHAPE_COLUMNS if name in records.columns}
        forecasts, events = self._warn(self.seconds.feed(Table(columns | shapes)))
        # A position that comes back with its warning still up was never normal.
        changed = {(event.time_s, event.position) for event in events if event.state}
        events += [
            event
            for event in screened.events
            if event.state is not State.NORMAL or (event.time_s, event.position) not in changed
        ]
        return Output(forecasts, sorted(events, key=lambda event: (event.time_s, event.position)))

    def _warn(self, rows: Table) -> Output:
        """Forecast and warn from one row a second."""
        if not len(rows):
            return Output(Forecasts.none(len(self.insulators)), [])
        waiting = len(self.insulators[0].unfinished_ma)
        step_ends = slice(FORECAST_EVERY_S - 1 - waiting, None, FORECAST_EVERY_S)
        issued, outlooks, faults = zip(
            *(insulator.feed(rows, step_ends) for insulator in self.insulators), strict=True
        )
        events = self.alarms.feed(rows, ForecastBands(*np.stack(outlooks, axis=2)))
        forecasts = Forecasts.of(rows.time_s[step_ends], np.stack(issued, axis=1))
        events += [fault for each in faults for fault in each]
        return Output(forecasts.rows(rows["recorded"][step_ends]), events)
