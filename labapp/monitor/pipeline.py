"""Records in, forecasts and alarms out. The live test, a replay and a backtest all use this.

The answer does not depend on how the records are cut into blocks, and no output depends on a
later record. There is no I/O and no clock here.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from labapp.core import (
    FORECAST_EVERY_S,
    SHORT_COLUMNS,
    Flag,
    Forecasts,
    Records,
    Table,
    UserError,
    Wiring,
)
from labapp.monitor.detection.screen import Screen
from labapp.monitor.edits import Edit, edits_of
from labapp.monitor.forecast import Forecaster
from labapp.monitor.guarded import GuardedForecaster
from labapp.monitor.warning.evidence import ForecastBands
from labapp.monitor.warning.seconds import Seconds, too_slow
from labapp.monitor.warning.states import Alarms
from labapp.rig import AlarmSettings, ForecastSettings, Rig
from labapp.testlog import Event, State, TestState
from labapp.testlog.events import StateChanged

_SHAPE_COLUMNS = ("fundamental_ma", "third_ma", "phase_deg", "positive_peak_ma", "negative_peak_ma")
# What the monitor reads, of which an imported session may have only the first three.
COLUMNS = ("time_s", "rms_ma", "flags", "voltage_kv", *_SHAPE_COLUMNS, *SHORT_COLUMNS)


class Output(NamedTuple):
    """What a block of records led to."""

    forecasts: Forecasts
    events: list[Event]


class Monitor(BaseModel):
    """Follows every insulator of one test."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    format_version: Literal[2] = 2
    screen: Screen
    seconds: Seconds
    insulators: list[GuardedForecaster]
    alarms: Alarms
    last_s: float | None = None
    edits: list[Edit] = Field(default=[], exclude=True)  # still to act; the log has them too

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
            insulators=[
                GuardedForecaster(n + 1, Forecaster.new(forecast)) for n in range(insulators)
            ],
            alarms=Alarms.new(insulators, alarms),
        )

    @classmethod
    def for_test(
        cls,
        test: TestState,
        forecast: ForecastSettings | None = None,
        alarms: AlarmSettings | None = None,
    ) -> Self:
        """Return a monitor for a test from its first record, with its own settings or others.

        With other `alarms`, the changes of settings that were made during the test are left out.
        """
        header = test.header
        own_forecast, own_alarms = header.settings
        settings = (forecast or own_forecast, alarms or own_alarms)
        monitor = cls.new(len(header.names), *settings, header.interval_s, header.wiring)
        monitor.plan(edit for edit in edits_of(test) if not (edit.rig and alarms))
        return monitor

    def plan(self, edits: Iterable[Edit]) -> None:
        """Take edits, of which each holds from its own time on."""
        self.edits += [edit for edit in edits if self.last_s is None or edit.time_s > self.last_s]

    def _apply(self, edit: Edit) -> list[Event]:
        if edit.rig:
            self.change(edit.rig)
        if edit.set_kv:
            self.screen.set_voltage(edit.set_kv)
        if edit.switch_off:
            self.screen.energised.announce(edit.time_s)
        if edit.switch_off_withdrawn_s is not None:
            self.screen.withdraw_switch_off(edit.switch_off_withdrawn_s)
        if edit.verdict:
            self.screen.follow_verdict(edit.verdict)
        if position := edit.new_specimen_at:
            self.insulators[position - 1].forget()
            self.alarms.forget(position - 1)
            return self.screen.new_specimen(position, edit.time_s)
        return []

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
        outputs = []
        while len(records) and self.edits and self.edits[0].time_s <= records.time_s[-1]:
            edit = self.edits.pop(0)
            first = int(np.searchsorted(records.time_s, edit.time_s))
            before, records = (
                self._follow(records.rows(slice(first))),
                records.rows(slice(first, None)),
            )
            outputs.append(Output(before.forecasts, before.events + self._apply(edit)))
        outputs.append(self._follow(records))
        events = [event for output in outputs for event in output.events]
        return Output(Forecasts.join([output.forecasts for output in outputs]), events)

    def _follow(self, records: Records) -> Output:
        if not len(records):
            return Output(Forecasts.none(len(self.insulators)), [])
        self.last_s = float(records.time_s[-1])
        screened = self.screen.feed(records)
        columns = {
            "time_s": records.time_s,
            "current_ma": screened.current_ma,
            "reading_ma": screened.current_ma,  # never averaged, so that it keeps its steps
            "dead": screened.dead,
            "lost": screened.lost,
            "flashed": screened.flashed,
            "over_hum": screened.over_hum,
            "clipped": records["flags"] & Flag.CLIPPED.value > 0,
            "gain": screened.voltage.gain,
            "unsettled": screened.voltage.unsettled,
        }
        shapes = {name: records[name] for name in _SHAPE_COLUMNS if name in records.columns}
        forecasts, events = self._warn(self.seconds.feed(Table(columns | shapes)))
        # A position that comes back with its warning still up was never normal.
        changed = {
            (event.time_s, event.position) for event in events if isinstance(event, StateChanged)
        }
        events += [
            event
            for event in screened.events
            if not (isinstance(event, StateChanged) and event.state is State.NORMAL)
            or (event.time_s, event.position) not in changed
        ]
        return Output(forecasts, sorted(events, key=lambda event: (event.time_s, event.position)))

    def _warn(self, rows: Table) -> Output:
        """Forecast and warn from one row a second."""
        if not len(rows):
            return Output(Forecasts.none(len(self.insulators)), [])
        waiting = len(self.insulators[0].unfinished_ma)
        step_ends = slice(FORECAST_EVERY_S - 1 - waiting, None, FORECAST_EVERY_S)
        issued, bands, faults = zip(
            *(insulator.feed(rows, step_ends) for insulator in self.insulators), strict=True
        )
        events = self.alarms.feed(rows, ForecastBands(*np.stack(bands, axis=2)))
        forecasts = Forecasts.of(rows.time_s[step_ends], np.stack(issued, axis=1))
        events += [fault for each in faults for fault in each]
        return Output(forecasts.rows(rows["recorded"][step_ends]), events)
