"""Turning what is wrong now into alarms that are raised once and cleared once."""

import math
from collections.abc import Mapping, Sequence

from labapp.monitor.pipeline import Monitor
from labapp.testlog import AlarmName, Cause, Event, State, TestState, Why, cause
from labapp.testlog.codes import FAULTS_IN_RECORDS
from labapp.testlog.entries import Unshelved
from labapp.testlog.events import Cleared, Fault, StateChanged, VoltageChanged

_STOPPED_S = 3.0
_THE_MONITORS = (AlarmName.FORECASTER, *FAULTS_IN_RECORDS)


def fault_changes(
    test: TestState, troubles: Mapping[str, Cause | None], present_s: float
) -> list[Event]:
    """Return the events that bring the alarm list into line with each part's trouble.

    They are dated by the last record, unless records have stopped coming.
    """
    now_s = test.last_s if present_s - test.last_s < _STOPPED_S else float(math.floor(present_s))
    found = {name: why for name, why in troubles.items() if why}
    raised = [
        Fault(time_s=now_s, fault=name, causes=(why,))
        for name, why in found.items()
        if not test.alarms.find(name)
    ]
    cleared = [
        Cleared(time_s=now_s, position=alarm.position, fault=alarm.name)
        for alarm in test.alarms.active
        if isinstance(alarm.event, Fault) and alarm.name not in (*found, *_THE_MONITORS)
    ]
    return [*raised, *cleared]


def shelves_run_out(test: TestState, now_s: float) -> list[Event]:
    """Return the ends of shelves. They go by test time, which no change of the PC's clock moves."""
    return [
        Unshelved(time_s=test.last_s, position=shelf.position, alarm=shelf.alarm)
        for shelf in test.alarms.shelves.values()
        if now_s >= shelf.until_s
    ]


def disagreements(monitor: Monitor, test: TestState) -> Sequence[Event]:
    """Return the events that bring the log into line with a monitor rebuilt from the records.

    Another version of labapp, or a monitor without its forecasts, may have judged them otherwise.
    The monitor reports only changes, so an alarm that is up in it alone would never sound.
    """
    now_s, why = monitor.last_s or 0.0, (cause(Why.JUDGED_ANEW),)
    events: list[Event] = []
    for position, place in test.positions.items():
        state, logged = (
            monitor.state(position),
            place.change.state if place.change else State.NORMAL,
        )
        # A flashover is never logged twice, nor in hindsight.
        if state is not logged and state is not State.FLASHED_OVER:
            events.append(StateChanged(time_s=now_s, position=position, state=state, causes=why))
    was = {key for key in test.alarms.faults if key[1] in FAULTS_IN_RECORDS}
    now = monitor.screen.faults()
    for position, name in sorted(was ^ now):
        kind = Fault if (position, name) in now else Cleared
        events.append(kind(time_s=now_s, position=position, fault=name, causes=why))
    if (on := monitor.screen.energised.on) != test.energised_clock.voltage_on:
        events.append(VoltageChanged(time_s=now_s, on=on, since_s=now_s, causes=why))
    return events
