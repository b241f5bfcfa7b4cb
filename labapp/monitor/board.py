"""The alarm list. It is a function of the event log, so a restart or a replay rebuilds it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from labapp.core import Event, Kind, State, settles
from labapp.monitor.detection.faults import (
    CLIPPING,
    DEVIATION,
    OPEN_LEAD,
    POSSIBLE_OPEN_LEAD,
    STUCK,
)
from labapp.monitor.detection.screen import CONFIRM_S

POSSIBLE = Kind.POSSIBLE_FLASHOVER.value
_URGENCY = {State.WATCH.value: 1, State.WARNING.value: 3, POSSIBLE: 4, State.FLASHED_OVER.value: 5}
_FAULT_URGENCY = 2
_OPEN_LEADS = (OPEN_LEAD, POSSIBLE_OPEN_LEAD)


@dataclass
class Alarm:
    """One line of the list. It stays until it has both cleared and been acknowledged."""

    number: int  # of the event that raised it, from 0
    event: Event
    name: str  # a state, or the name of a fault
    cleared_s: float | None = None
    acknowledged: bool = False

    @property
    def urgency(self) -> int:
        """From 1 for a watch to 5 for a flashover."""
        return _URGENCY.get(self.name, _FAULT_URGENCY)

    @property
    def active(self) -> bool:
        """Whether its cause is still there."""
        return self.cleared_s is None


class Board:
    """Every alarm so far, and each insulator's latest change of state."""

    def __init__(self) -> None:
        self.events_seen = 0
        self.alarms: list[Alarm] = []
        self.changes: dict[int, Event] = {}  # by position
        self.shelves: dict[tuple[int, str], float] = {}  # until when, by the PC's clock
        self.removed: dict[int, Event] = {}  # specimens that the operator disconnected
        self.dead_spans: list[tuple[int, float, float]] = []  # position, after and until
        self.flashover_events: list[Event] = []  # with the operator's verdicts
        self.unsettled: list[Event] = []  # possible flashovers that await a verdict
        self._open_leads: dict[tuple[int, str], Event] = {}  # also of disconnected specimens
        self._active: dict[tuple[int, str], Alarm] = {}
        self._unacknowledged: list[Alarm] = []

    def feed(self, events: Iterable[Event]) -> list[Alarm]:
        """Take the next events in the order they were logged, and return the alarms they raise."""
        before = len(self.alarms)
        for event in events:
            if event.kind is Kind.VERDICT or event.flashover_s is not None:
                self.flashover_events.append(event)
                self._settle(event)
            if event.state:
                self._change_state(event, event.state)
            elif event.kind is Kind.POSSIBLE_FLASHOVER:
                self.unsettled.append(event)
                self._raise_anew(event, POSSIBLE)
            elif event.kind in (Kind.FAULT, Kind.CLEARED):
                self._change_fault(event, str(event.details["fault"]))
            elif event.kind is Kind.ACKNOWLEDGED:
                # Only what the operator had on screen: a newer alarm keeps sounding.
                for alarm in self._unacknowledged:
                    alarm.acknowledged = alarm.number < float(event.details["events_seen"])
                self._unacknowledged = [a for a in self._unacknowledged if not a.acknowledged]
            else:
                self._operate(event)
            self.events_seen += 1
        return self.alarms[before:]

    def state(self, position: int) -> State:
        """Return an insulator's state."""
        change = self.changes.get(position)
        state = (change and change.state) or State.NORMAL
        # If current still flows through a specimen said to be disconnected, it can still alarm.
        return State.DISCONNECTED if position in self.removed and state is State.NORMAL else state

    def reason(self, position: int) -> str:
        """Return why an insulator is in its state."""
        if position in self.removed and self.state(position) is State.DISCONNECTED:
            return self.removed[position].text
        return self.changes[position].text if position in self.changes else ""

    def headline(self, position: int, live: bool) -> tuple[str, str]:
        """Return what matters most about an insulator, a state or an alarm's name, and why.

        In a `live` test a flashover stays the headline until it is acknowledged.
        """
        state = self.state(position)
        alarms: list[Alarm | None] = []
        if state not in (State.FLASHED_OVER, State.WARNING):
            alarms.append(self._active.get((position, POSSIBLE)))
            waiting = reversed(self._unacknowledged) if live else ()
            own = (alarm for alarm in waiting if alarm.event.position == position)
            alarms += [alarm for alarm in own if alarm.name == State.FLASHED_OVER]
        if state is State.DISCONNECTED and position not in self.removed:
            keys = ((0, POSSIBLE), (position, STUCK), (position, OPEN_LEAD))
            alarms += map(self._active.get, keys)
        elif state is State.NORMAL:
            keys = ((position, POSSIBLE_OPEN_LEAD), (0, DEVIATION), (position, CLIPPING))
            alarms += map(self._active.get, keys)
        first = next(filter(None, alarms), None)
        return (first.name, first.event.text) if first else (state.value, self.reason(position))

    def is_active(self, name: str, position: int = 0) -> bool:
        """Whether an alarm's cause is present."""
        return (position, name) in self._active

    @property
    def active(self) -> list[Alarm]:
        """The alarms whose causes are present."""
        return list(self._active.values())

    @property
    def unacknowledged(self) -> list[Alarm]:
        """The alarms that nobody has acknowledged, cleared or not."""
        return list(self._unacknowledged)

    def _operate(self, event: Event) -> None:
        position, key = event.position, (event.position, str(event.details.get("alarm")))
        if event.kind is Kind.SHELVED:
            self.shelves[key] = float(event.details["until"])
            for alarm in self._unacknowledged:
                alarm.acknowledged = (alarm.event.position, alarm.name) == key
            self._unacknowledged = [a for a in self._unacknowledged if not a.acknowledged]
        elif event.kind is Kind.UNSHELVED:
            self.shelves.pop(key, None)
            if still := self._active.get(key):
                self._raise_anew(replace(still.event, time_s=event.time_s), still.name)
        elif event.kind is Kind.REMOVED:
            self.removed[position] = event
            for name in _OPEN_LEADS:
                self._clear(event, name)
        elif event.kind is Kind.RESTORED:
            self.removed.pop(position, None)
            for name in _OPEN_LEADS:
                if still_open := self._open_leads.get((position, name)):
                    self._raise(replace(still_open, time_s=event.time_s), name)
        elif event.details.get("verdict") == "rejected":
            change = self.changes.get(position)
            if change and change.flashover_s == event.details["at_s"]:
                details = {"state": State.DISCONNECTED.value}
                self._change_state(
                    replace(event, kind=Kind.STATE, details=details), State.DISCONNECTED
                )

    def _change_fault(self, event: Event, name: str) -> None:
        if event.kind is Kind.CLEARED:
            self._clear(event, name)
            self._open_leads.pop((event.position, name), None)
            return
        if name in _OPEN_LEADS:
            self._open_leads[event.position, name] = event
        # No current is just what the operator expects of a specimen that was disconnected.
        if name not in _OPEN_LEADS or event.position not in self.removed:
            self._raise(event, name)

    def _settle(self, event: Event) -> None:
        settled = [possible for possible in self.unsettled if settles(event, possible)]
        self.unsettled = [possible for possible in self.unsettled if possible not in settled]
        for position in {p.position for p in settled} - {p.position for p in self.unsettled}:
            self._clear(replace(event, position=position), POSSIBLE)

    def _change_state(self, event: Event, state: State) -> None:
        was = self.state(event.position)
        self.changes[event.position] = event
        self._note_dead_span(event, state)
        for other in State:
            if other is not state and (other, state) != (State.WATCH, State.WARNING):
                self._clear(event, other.value)
        if state is State.FLASHED_OVER:
            self._raise_anew(event, state.value)
        # Easing from a warning to a watch is no news.
        elif state.value in _URGENCY and (was, state) != (State.WARNING, State.WATCH):
            self._raise(event, state.value)

    def _note_dead_span(self, event: Event, state: State) -> None:
        position, began_s = (
            event.position,
            float(event.details.get("after_s", event.time_s - CONFIRM_S)),
        )
        still = [span for span in self.dead_spans if span[0] == position and span[2] == math.inf]
        if state in (State.FLASHED_OVER, State.DISCONNECTED):
            if not still:
                self.dead_spans.append((position, event.flashover_s or began_s, math.inf))
        elif still:
            self.dead_spans[self.dead_spans.index(still[0])] = (position, still[0][1], began_s)

    def _raise(self, event: Event, name: str) -> None:
        if not self.is_active(name, event.position):
            alarm = self._active[event.position, name] = Alarm(self.events_seen, event, name)
            self.alarms.append(alarm)
            alarm.acknowledged = (event.position, name) in self.shelves
            self._unacknowledged += [] if alarm.acknowledged else [alarm]

    def _raise_anew(self, event: Event, name: str) -> None:
        """Sound again, even if the same alarm is still up and was acknowledged."""
        self._clear(event, name)
        self._raise(event, name)

    def _clear(self, event: Event, name: str) -> None:
        if alarm := self._active.pop((event.position, name), None):
            alarm.cleared_s = event.time_s
