"""What the strip says of the whole chamber, and what the procedure's band says."""

import math
from datetime import timedelta
from typing import NamedTuple

from labapp.core import QUANTITIES, hms
from labapp.testlog import AlarmName, Phase, TestState, commands
from labapp.testlog.procedure import Progress
from labapp.testlog.sentences import explain
from labapp.testlog.steps import Stage, Step
from labapp.workflows.viewing.permissions import takes
from labapp.workflows.viewing.recorder_watch import RecorderWatch
from labapp.workflows.viewing.timeline import Timeline

RECORDING = "● RECORDING"
_BADGES = {Phase.PAUSED: "PAUSED", Phase.CUT_SHORT: "STOPPED", Phase.ENDED: "ENDED"}
_NOT_MEASURED = "—"
_SHORT_TITLES = {"water_c": "Water", "air_c": "Air"}


class Figure(NamedTuple):
    """One cell of the strip."""

    caption: str
    value: str
    wrong: bool = False


class ChamberView(NamedTuple):
    """The strip."""

    badge: str  # none in a replay
    voltage: Figure
    salinity: Figure
    energised: Figure
    left: Figure | None
    conditions: str


def chamber_view(
    timeline: Timeline, watch: RecorderWatch, progress: Progress | None
) -> ChamberView:
    """Return the strip at the cursor."""
    test, (energised_s, time_s) = timeline.test, timeline.clocks_s
    present = not (watch.stale or timeline.over or timeline.in_gap)
    badge = _BADGES.get(watch.phase, RECORDING if present or timeline.loading else "NO DATA")
    counted = timeline.counted if present else None
    conditions = dict(counted.conditions) if counted else {}
    conditions.pop("meter_kv", None)  # the series has it, where there is no divider
    kv = timeline.series.voltage_kv(timeline.count) if present else math.nan
    salinity = test.salinity_at(time_s)
    return ChamberView(
        badge if timeline.live else "",
        _voltage(test, kv, timeline.over),
        Figure("Salinity, as logged", f"{salinity:.4g} kg/m³" if salinity else _NOT_MEASURED),
        Figure(f"Energised, of {hms(time_s)}", hms(energised_s)),
        None if timeline.over else _time_left(timeline, progress, energised_s),
        " · ".join(
            f"{_SHORT_TITLES.get(name, QUANTITIES[name].title)}\u00a0"
            f"{value:,.{0 if value >= 100 else 1}f}\u00a0{QUANTITIES[name].unit}"
            for name, value in conditions.items()
        ),
    )


def _voltage(test: TestState, kv: float, over: bool) -> Figure:
    caption = "Voltage"
    if (set_kv := test.set_kv) is not None and not over:
        caption += f", set {set_kv:.4g} kV" if set_kv else ", to be off"
    if math.isnan(kv):
        return Figure(caption, _NOT_MEASURED)
    wrong = any(map(test.alarms.find, (AlarmName.DEVIATION, AlarmName.NO_VOLTAGE)))
    wrong |= set_kv == 0 and test.energised_clock.voltage_on
    return Figure(caption, f"{kv:.{2 if kv < 100 else 1}f} kV", wrong)


def _time_left(timeline: Timeline, progress: Progress | None, energised_s: float) -> Figure | None:
    """The first of the planned ends counts. The clock time holds if nothing interrupts the test."""
    test, lefts_s = timeline.test, []
    if test.plan.energised_s:
        lefts_s.append(test.plan.energised_s - energised_s)
    if test.plan.duration_s:
        lefts_s.append(test.plan.duration_s - timeline.count * timeline.header.interval_s)
    if progress and (left_s := progress.method.time_left_s()) is not None:
        lefts_s.append(left_s)
    if not lefts_s:
        return None
    left_s, caption = max(min(lefts_s), 0), "Time left"
    if (now := test.wall_clock.at(test.end_s)) and left_s and not timeline.stale:
        caption = f"Left, until {now + timedelta(seconds=left_s):%d %b %H:%M}"
    return Figure(caption, hms(left_s))


class Guidance(NamedTuple):
    """The procedure's band."""

    title: str
    present: str
    countdown: str
    what_next: str
    result: str
    is_due: bool
    can_act: bool
    steps_seen: int
    step: Step | None  # the next one
    needs_form: bool  # to begin it, since it takes a reading or a reason
    running: bool  # the present step has time left, which is what a skip leaves out


def guidance(timeline: Timeline, watch: RecorderWatch, progress: Progress) -> Guidance:
    """Return what the operator is told at the cursor."""
    present, procedure = progress.present, progress.procedure
    step, what_next = None if timeline.over else progress.next, explain([progress.what_next])
    is_due = progress.is_due
    if step and step.voltage_kv and watch.phase in (Phase.PAUSED, Phase.CUT_SHORT):
        is_due, what_next = False, f"Resume first. Then: {what_next}"
    countdown = "NOW" if is_due else ""
    if progress.in_s and not timeline.over:
        countdown = hms(math.ceil(progress.in_s))
    early = bool(progress.in_s) and not progress.may_begin_early
    return Guidance(
        procedure.title if procedure.checked else f"{procedure.title} (UNCHECKED)",
        explain([present.action]) if present and not timeline.over else "",
        countdown,
        what_next,
        progress.method.summary()[0],
        is_due and timeline.live,
        bool(step) and takes(timeline, watch, commands.BeginStep),
        len(progress.test.steps),
        step,
        early or bool(step and step.stage is Stage.COLLECTION),
        progress.running is not None,
    )
