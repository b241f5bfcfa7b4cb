"""Where the chamber has not been as the steps asked, whatever the method."""

import math
from collections.abc import Iterator, Sequence

from labapp.rig.procedures import Procedure
from labapp.testlog.causes import Why, cause
from labapp.testlog.clocks import Span, Stops
from labapp.testlog.codes import CONFIRM_S, VOLTAGE_FAULT_S, AlarmName
from labapp.testlog.entries import Removed, Replaced, SalinityStep
from labapp.testlog.procedure.history import Deviation, Taken, of_stage
from labapp.testlog.state import TestState
from labapp.testlog.steps import Stage, Step

_GRACE_S = 60  # nobody answers a call sooner, however short the step


def wrong_voltage(test: TestState) -> list[Span]:
    """Return when the voltage was outside its tolerance. Its alarm comes and goes a little late."""
    return [
        (alarm.raised_s - VOLTAGE_FAULT_S, (alarm.cleared_s or math.inf) - CONFIRM_S)
        for alarm in test.alarms.all
        if alarm.name == AlarmName.DEVIATION
    ]


def is_overdue(procedure: Procedure, took_s: float, length_s: float) -> bool:
    """Whether something took so much longer than it should that it is a deviation."""
    return took_s - length_s > max(length_s * procedure.overdue_percent / 100, _GRACE_S)


def voltages(test: TestState, taken: Sequence[Taken]) -> Iterator[Deviation]:
    """Yield each step in which it was wrong, or on when it should have been off."""
    right_s = Stops(wrong_voltage(test)).reading_s
    stopped = test.energised_clock.stopped
    for each in taken:
        step, from_s, until_s = each.step, each.from_s, each.until_s
        if not each.begun or step.stage is Stage.RUN:  # a run has a limit of its own
            continue
        if step.voltage_kv:
            if (wrong_s := until_s - from_s - right_s(until_s) + right_s(from_s)) >= 1:
                why = cause(Why.VOLTAGE_OUTSIDE, kv=step.voltage_kv, length_s=round(wrong_s))
                yield Deviation(from_s, (why,))
        elif step.length_s and each is not taken[-1] and not each.skipped:
            was_off = any(off_s <= until_s and on_s >= from_s for off_s, on_s in stopped)
            if not was_off:
                yield Deviation(from_s, (cause(Why.VOLTAGE_LEFT_ON),))


def held_too_long(
    procedure: Procedure, test: TestState, taken: Sequence[Taken]
) -> Iterator[Deviation]:
    """Yield each step whose extra time under voltage may have changed what came after it."""
    reading_s = test.energised_clock.reading_s
    for each in of_stage(taken, Stage.HOLD, Stage.PRECONDITIONING):
        held_s, length_s = reading_s(each.until_s) - reading_s(each.from_s), each.step.length_s
        if each.begun and length_s and is_overdue(procedure, held_s, length_s):
            why = cause(Why.HELD_TOO_LONG, length_s=length_s, held_s=round(held_s))
            yield Deviation(each.full_s, (why,))


def readings_in(test: TestState, from_s: float, until_s: float) -> list[SalinityStep]:
    """Return the salinities that were logged for a time, in order."""
    logged = (entry for entry in test.logbook if isinstance(entry, SalinityStep))
    return sorted((e for e in logged if from_s <= e.time_s < until_s), key=lambda e: e.time_s)


def salinities(
    procedure: Procedure, test: TestState, taken: Sequence[Taken], next_step: Step | None
) -> Iterator[Deviation]:
    """Yield each logged salinity that is outside the tolerance."""
    if not readings_in(test, 0, math.inf):
        return
    begun, wanted = [each for each in taken if each.begun], None
    for each, following in zip(begun, [*(t.step for t in begun[1:]), next_step], strict=False):
        wanted = each.step.salinity_kg_m3 or wanted
        readings, allowed = readings_in(test, each.from_s, each.until_s), [wanted]
        if not each.step.voltage_kv:  # the next solution is being mixed, by trial
            readings = readings[-1:]
            allowed.append(following.salinity_kg_m3 if following else None)
        for entry in readings if wanted else []:
            kg_m3, percent = entry.salinity_kg_m3, procedure.salinity_tolerance_percent
            if all(procedure.salinity_is_outside(kg_m3, level) for level in allowed if level):
                why = cause(Why.SALINITY_OUTSIDE, kg_m3=kg_m3, wanted=wanted, percent=percent)
                yield Deviation(entry.time_s, (why,), entry.by)


def early_flashovers(test: TestState, taken: Sequence[Taken]) -> Iterator[Deviation]:
    """Yield those before the first step."""
    for case in test.flashovers.cases:
        if case.stands and not (taken and case.at_s >= taken[0].from_s):
            why = cause(Why.FLASHOVER_OUTSIDE, name=test.name(case.position))
            yield Deviation(case.at_s, (why,))


def changed_specimens(test: TestState, taken: Sequence[Taken]) -> Iterator[Deviation]:
    """Yield each specimen that was replaced or disconnected during these steps."""
    for entry in test.logbook if taken else []:
        during = taken[0].from_s < entry.time_s <= taken[-1].until_s
        if during and isinstance(entry, Removed | Replaced):
            name, removed = test.name(entry.position), isinstance(entry, Removed)
            why = cause(Why.SPECIMEN_CHANGED, name=name, removed=removed, replaced=not removed)
            yield Deviation(entry.time_s, (why,), entry.by)
