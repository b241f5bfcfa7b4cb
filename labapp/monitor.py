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

from labapp.alarms import Alarms, Outlook, Screened
from labapp.forecast import Forecaster
from labapp.records import (
    FORECAST_EVERY_S,
    HORIZONS_S,
    Bools,
    Event,
    Flag,
    Floats,
    Forecasts,
    Kind,
    Records,
    Tail,
    UserError,
    fault_event,
    nans,
)
from labapp.rig import AlarmSettings, ForecastSettings, Rig

# What the monitor reads, of which an imported session has only the first three.
COLUMNS = (
    "time_s",
    "rms_ma",
    "flags",
    "fundamental_ma",
    "third_ma",
    "phase_deg",
    "positive_peak_ma",
    "negative_peak_ma",
    "voltage_kv",
)
# A longer gap is cut to this, which empties every window and horizon, so none bridges it.
_LONGEST_GAP_S = 1200
_LOWER, _MEDIAN, _UPPER = map(Forecasts.COLUMNS.index, ("lower_ma", "median_ma", "upper_ma"))

log = logging.getLogger(__name__)


class Output(NamedTuple):
    """What a block of records led to."""

    forecasts: Forecasts
    events: list[Event]


@dataclass
class _Insulator:
    alarms: Alarms
    forecaster: Forecaster
    unfinished_ma: Floats = field(default_factory=lambda: np.empty(0))
    newest: tuple[float, float] = (np.nan, np.nan)  # band and forecast of the last whole step
    uppers_ma: Tail = field(default_factory=lambda: Tail(nans(HORIZONS_S[-1] // FORECAST_EVERY_S)))
    failing: bool = False
    suspended: bool = False

    def feed(self, records: Records, jump_ma: Floats) -> tuple[Floats, list[Event]]:
        block = self.alarms.screen(records, jump_ma)
        waiting = len(self.unfinished_ma)
        joined = np.concatenate([self.unfinished_ma, block.current_ma])
        whole = len(joined) // FORECAST_EVERY_S * FORECAST_EVERY_S
        self.unfinished_ma = joined[whole:]
        issued, faults = self._forecast(joined[:whole].reshape(-1, FORECAST_EVERY_S), block)
        issued[block.dead[FORECAST_EVERY_S - 1 - waiting :: FORECAST_EVERY_S]] = np.nan

        place = waiting + np.arange(len(records))
        expected_ma = self.uppers_ma.extend(issued[:, -1, _UPPER])[place // FORECAST_EVERY_S]
        band_ma = issued[:, 1, _UPPER] - issued[:, 1, _LOWER]
        newest = np.vstack([self.newest, np.c_[band_ma, issued[..., _MEDIAN].max(axis=1)]])
        self.newest = tuple(newest[-1].tolist())
        outlook = Outlook(expected_ma, *newest[(place + 1) // FORECAST_EVERY_S].T)
        return issued, faults + self.alarms.decide(block, outlook)

    def _forecast(self, steps_ma: Floats, block: Screened) -> tuple[Floats, list[Event]]:
        nothing = nans(len(steps_ma), len(HORIZONS_S), len(Forecasts.COLUMNS))
        if self.suspended or not (len(steps_ma) and self.forecaster.settings.enabled):
            return nothing, []
        now_s, position = float(block.records.time_s[-1]), self.alarms.position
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

    format_version: Literal[1] = 1
    insulators: list[_Insulator]
    latest_ma: Tail
    last_s: float | None = None
    edits: list[tuple[float, ForecastSettings, AlarmSettings]] = []  # still to take effect

    @classmethod
    def new(cls, insulators: int, forecast: ForecastSettings, alarms: AlarmSettings) -> Self:
        """Return a monitor that has seen nothing."""
        each = [
            _Insulator(Alarms.new(position, alarms), Forecaster.new(forecast))
            for position in range(1, insulators + 1)
        ]
        return cls(insulators=each, latest_ma=Tail(nans(1, insulators)))

    @classmethod
    def for_session(
        cls, insulators: int, interval_s: float, forecast: ForecastSettings, alarms: AlarmSettings
    ) -> Self:
        """Return a new monitor for stored records, or say why it cannot follow them."""
        if abs(interval_s - 1) > 0.05:
            raise UserError(
                f"This session has a record every {interval_s:g} s. Forecasts and alarms need one "
                "a second, because arcing shows in the change from one second to the next."
            )
        return cls.new(insulators, forecast, alarms)

    def plan(self, events: Iterable[Event]) -> None:
        """Take the changes of settings among `events`. Each holds from its own time on."""
        for event in events:
            if event.kind is Kind.SETTINGS and (self.last_s is None or event.time_s > self.last_s):
                rig = Rig.model_validate_json(str(event.details["rig"]))
                self.edits.append((event.time_s, rig.forecast, rig.alarms))

    def change(self, forecast: ForecastSettings, alarms: AlarmSettings) -> None:
        """Take new settings now. A forecaster whose settings differ warms up again."""
        for insulator in self.insulators:
            insulator.alarms.change(alarms)
            if forecast != insulator.forecaster.settings:
                insulator.forecaster = Forecaster.new(forecast)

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
        """Take the next records, about one a second, with gaps where there were none."""
        if not len(records):
            return Output(Forecasts.none(len(self.insulators)), [])
        if self.edits and self.edits[0][0] <= records.time_s[-1]:
            edits, self.edits = self.edits, []
            before = self.feed(records.rows(records.time_s < edits[0][0]))
            self.change(*edits[0][1:])
            self.edits = edits[1:]
            after = self.feed(records.rows(records.time_s >= edits[0][0]))
            return Output(
                Forecasts.join([before.forecasts, after.forecasts]), before.events + after.events
            )

        grid, recorded = self._on_grid(records)
        jump_ma = np.fmax.reduce(
            np.diff(self.latest_ma.extend(grid["rms_ma"]), axis=0), axis=1, initial=0
        )
        step_ends = slice(
            FORECAST_EVERY_S - 1 - len(self.insulators[0].unfinished_ma), None, FORECAST_EVERY_S
        )
        issued, events = [], []
        for index, insulator in enumerate(self.insulators):
            values, new_events = insulator.feed(grid.insulator(index), jump_ma)
            issued.append(values)
            events += new_events
        forecasts = Forecasts.of(grid.time_s[step_ends], np.stack(issued, axis=1))
        events.sort(key=lambda event: (event.time_s, event.position))
        return Output(forecasts.rows(recorded[step_ends]), events)

    def _on_grid(self, records: Records) -> tuple[Records, Bools]:
        """Return the records with a missing row for each second skipped, and which are real."""
        time_s = records.time_s
        before_s = np.concatenate(
            [[time_s[0] - 1 if self.last_s is None else self.last_s], time_s[:-1]]
        )
        skipped = np.rint(time_s - before_s).astype(np.int64).clip(min=1) - 1
        self.last_s = float(time_s[-1])
        columns = {name: records[name] for name in COLUMNS if name in records.columns}
        if not skipped.any():
            return Records(columns), np.ones(len(records), bool)

        # Cut by whole steps, so that forecasts stay on the same seconds.
        added = np.minimum(skipped, _LONGEST_GAP_S + skipped % FORECAST_EVERY_S)
        rows = np.cumsum(added + 1) - 1
        recorded = np.zeros(rows[-1] + 1, bool)
        recorded[rows] = True
        for name, column in columns.items():
            absent = Flag.MISSING.value if name == "flags" else np.nan
            columns[name] = np.full((len(recorded), *column.shape[1:]), absent, column.dtype)
            columns[name][rows] = column
        gap_starts_s = np.repeat(before_s + 1 - (rows - added), added)
        columns["time_s"][~recorded] = gap_starts_s + np.flatnonzero(~recorded)
        return Records(columns), recorded
