"""What matters most about a position now, for its tile and for messages."""

from typing import NamedTuple

from labapp.testlog.alarms import Alarm
from labapp.testlog.causes import Why
from labapp.testlog.codes import AlarmName, State
from labapp.testlog.events import Event, Flashover
from labapp.testlog.flashovers import Case
from labapp.testlog.sentences import phrase
from labapp.testlog.state import TestState

HAPPENED = (State.FLASHED_OVER, AlarmName.POSSIBLE_FLASHOVER)  # and stays true with no records
_ROUGHLY_S = 120  # a flashover marked by hand so long before the current stopped is what stopped it
_VOLTAGE_OFF = {Why.VOLTAGE_OFF, Why.NO_CURRENT_ANYWHERE}


class Headline(NamedTuple):
    """Of the specimen that is mounted now."""

    state: State
    name: str  # the state, or an alarm that takes its place
    reason: str
    flashovers: int
    flowing: bool


def headline(test: TestState, position: int, live: bool = True) -> Headline:
    """Return a position's headline. In a `live` test a flashover stays up until acknowledged."""
    mount = test.mounts(position)[-1]
    own = [case for case in test.flashovers.standing(position) if mount.holds(case.at_s)]
    state, why = _state(test, position, own)
    name, flowing = str(state), not test.positions[position].dead
    unseen = [
        alarm
        for alarm in reversed(test.alarms.unacknowledged)
        if live and isinstance(alarm.event, Flashover) and alarm.position == position
        if mount.holds(alarm.event.flashover_s)
    ]
    if alarm := _alarm_instead(test, position, state, unseen):
        name, why = alarm.name, alarm.event
    reason = why.text if why else ""
    if why and not mount.replacement and Why.NEW_SPECIMEN in {c.code for c in why.causes}:
        reason = ""  # that replacement has been withdrawn
    if why and test.energised_clock.voltage_on and _VOLTAGE_OFF & {c.code for c in why.causes}:
        reason = phrase("no current")  # it stopped with the voltage, but has not come back with it
    return Headline(state, name, reason, len(own), flowing)


def _state(test: TestState, position: int, own: list[Case]) -> tuple[State, Event | None]:
    """Return the monitor's state as the operator's entries amend it, and the event behind it."""
    place = test.positions[position]
    state = State.NORMAL
    if place.replaced:
        state = State.DISCONNECTED if place.dead else State.NORMAL
    elif place.change:
        state = place.change.state
    why: Event | None = place.replaced or place.change

    if isinstance(why, Flashover):
        case = test.flashovers.case(position, why.flashover_s)
        if case not in own:  # rejected, or it was the specimen's before this one
            state, why = State.DISCONNECTED, case.verdict if case else None
    if own and own[-1].verdict and state not in (State.WARNING, State.FLASHED_OVER):
        if place.dead:
            since_s = place.dead.after_s - _ROUGHLY_S
        else:
            since_s = place.change.time_s if place.change else 0.0
        if own[-1].at_s >= since_s:
            return State.FLASHED_OVER, own[-1].verdict
    # If current still flows through a specimen said to be disconnected, it can still alarm.
    if place.removed and state in (State.NORMAL, State.DISCONNECTED):
        return State.DISCONNECTED, place.removed
    return state, why


def _alarm_instead(
    test: TestState, position: int, state: State, unseen: list[Alarm]
) -> Alarm | None:
    """Return an alarm that matters more than the state."""
    find = test.alarms.find
    alarms: list[Alarm | None] = []
    if state not in (State.FLASHED_OVER, State.WARNING):
        alarms += [find(AlarmName.POSSIBLE_FLASHOVER, position), *unseen]
    if state is State.DISCONNECTED and not test.positions[position].removed:
        alarms.append(find(AlarmName.POSSIBLE_FLASHOVER))
        alarms += [find(name, position) for name in (AlarmName.STUCK, AlarmName.OPEN_LEAD)]
    elif state is State.NORMAL:
        alarms.append(find(AlarmName.POSSIBLE_OPEN_LEAD, position))
        alarms += [find(AlarmName.DEVIATION), find(AlarmName.CLIPPING, position)]
    return next(filter(None, alarms), None)
