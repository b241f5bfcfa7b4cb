"""What each position's tile says. Nothing stale is shown as the present."""

import math
from typing import Literal, NamedTuple

from labapp.core import Forecasts, local_now, milliamperes
from labapp.core.totals import Totals
from labapp.monitor.forecast import WARM_UP_S
from labapp.testlog import AlarmName, Phase, State, TestState
from labapp.testlog.headlines import HAPPENED, Headline, headline
from labapp.workflows.viewing.recorder_watch import RecorderWatch
from labapp.workflows.viewing.series import Reading
from labapp.workflows.viewing.timeline import Timeline

# What a tile says in the place of a state.
NOT_MEASURED, ENDED, VOLTAGE_OFF = "not measured", "ended", "voltage off"
_MOST_SENTENCES = 2  # of an outcome: a withstand test has a dozen flashovers
_FIRST_FORECAST_S = WARM_UP_S + 60
_WHY_NOT_MEASURED = {
    Phase.PAUSED: "The test is paused.",
    Phase.CUT_SHORT: "The recorder has stopped.",
}


class TileView(NamedTuple):
    """One position."""

    serial: str
    state: State | None  # None unless it is being measured
    sign: str  # a state, an alarm's name, NOT_MEASURED or ENDED
    reason: str
    flashovers: int
    reading: Reading = Reading()
    forecast_ma: tuple[float, float] | None = None  # the band five minutes ahead
    remark: str = ""  # in the place of a forecast
    doubt: str = ""  # about its calibration
    totals: Totals | None = None
    alarm: Literal["new", "seen", ""] = ""  # only in a test that takes acknowledgements


def peak_text(totals: Totals) -> str:
    """Return a specimen's highest peak."""
    return f"{'≥' if totals.clipped else ''}{milliamperes(totals.peak_ma)} mA"


def charge_text(totals: Totals) -> str:
    """Return a specimen's charge."""
    coulombs = totals.charge_mc / 1000
    return f"{'≥' if totals.clipped else ''}{coulombs:,.{2 if coulombs < 100 else 0}f} C"


def tile_views(timeline: Timeline, watch: RecorderWatch) -> list[TileView]:
    """Return the tiles at the cursor."""
    views, counted = _readings(timeline, watch), timeline.counted
    if counted:
        views = [view._replace(totals=own) for view, own in zip(views, counted.totals, strict=True)]
    if watch.takes_alarms:
        waiting = {alarm.position for alarm in timeline.test.alarms.unacknowledged}
        views = [
            v._replace(alarm="new" if p in waiting else "seen") for p, v in enumerate(views, 1)
        ]
    return views


def _readings(timeline: Timeline, watch: RecorderWatch) -> list[TileView]:
    test = timeline.test
    if timeline.over:
        return [_outcome(test, position) for position in test.positions]
    headlines = [headline(test, position, timeline.live) for position in test.positions]
    readings, newest = timeline.series.readings(timeline.count), timeline.newest_forecast()
    stale = watch.stale or (timeline.in_gap and not watch.status)
    why_stale = _WHY_NOT_MEASURED.get(watch.phase, "") if timeline.live else ""

    views = []
    for index, (said, reading) in enumerate(zip(headlines, readings, strict=True)):
        mount = test.mounts(index + 1)[-1]
        view = TileView(mount.specimen.serial, said.state, said.name, said.reason, said.flashovers)
        if stale or (said.name == State.NORMAL and math.isnan(reading.current_ma)):
            view = _unmeasured(view, said, why_stale or "There is no record for this moment.")
        elif said.name == State.DISCONNECTED and not test.energised_clock.voltage_on:
            view = view if test.positions[index + 1].removed else view._replace(sign=VOLTAGE_OFF)
        elif said.flowing:
            warming_up = timeline.now_s - mount.from_s <= _FIRST_FORECAST_S
            remark = "Forecast warming up" if warming_up else "No forecast"
            view = view._replace(reading=reading, forecast_ma=_band(newest, index), remark=remark)
        views.append(view._replace(doubt=_doubt(timeline, index)))
    return views


def _unmeasured(view: TileView, said: Headline, why: str) -> TileView:
    if said.name in HAPPENED:
        return view._replace(state=None, remark="Not measured now")
    return view._replace(state=None, sign=NOT_MEASURED, reason=why)


def _outcome(test: TestState, position: int) -> TileView:
    outcome = test.outcome(test.mounts(position)[-1])
    sign: str = ENDED
    if outcome.flashovers:
        sign = State.FLASHED_OVER
    elif outcome.unsettled:
        sign = AlarmName.POSSIBLE_FLASHOVER
    serial, sentences = outcome.mount.specimen.serial, outcome.sentences()
    if len(sentences) > _MOST_SENTENCES:
        sentences = [sentences[0], f"The logbook has {len(sentences) - 1} more"]
    reason = ". ".join(sentences) + "."
    return TileView(serial, None, sign, reason, len(outcome.flashovers))


def _band(newest: Forecasts, index: int) -> tuple[float, float] | None:
    if not len(newest) or math.isnan(newest["median_ma"][0, index, -1]):
        return None
    return float(newest["lower_ma"][0, index, -1]), float(newest["upper_ma"][0, index, -1])


def _doubt(timeline: Timeline, index: int) -> str:
    """Return why an insulator's calibration is in doubt, or nothing."""
    test, header = timeline.test, timeline.header
    if not (header.origin == "measured" and test.rig and test.calibration and header.started):
        return ""
    now = local_now() if timeline.live else header.started
    return test.calibration.channels[index].doubt(now, test.rig.calibration_days)
