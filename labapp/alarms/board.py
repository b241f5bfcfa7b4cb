"""The alarm list. It is a function of the event log, so a restart or a replay rebuilds it."""

from collections.abc import Iterable
from dataclasses import dataclass

from labapp.records import Event, Kind, State

_URGENCY = {State.WATCH.value: 1, State.WARNING.value: 3, State.FLASHED_OVER.value: 4}
_FAULT_URGENCY = 2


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
        """From 1 for a watch to 4 for a flashover."""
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
        self._active: dict[tuple[int, str], Alarm] = {}
        self._unacknowledged: list[Alarm] = []

    def feed(self, events: Iterable[Event]) -> list[Alarm]:
        """Take the next events in the order they were logged, and return the alarms they raise."""
        before = len(self.alarms)
        for event in events:
            if event.state:
                self._change_state(event, event.state)
            elif event.kind is Kind.FAULT:
                self._raise(event, str(event.details["fault"]))
            elif event.kind is Kind.CLEARED:
                self._clear(event, str(event.details["fault"]))
            elif event.kind is Kind.ACKNOWLEDGED:
                # Only what the operator had on screen: a newer alarm keeps sounding.
                for alarm in self._unacknowledged:
                    alarm.acknowledged = alarm.number < float(event.details["events_seen"])
                self._unacknowledged = [a for a in self._unacknowledged if not a.acknowledged]
            self.events_seen += 1
        return self.alarms[before:]

    def state(self, position: int) -> State:
        """Return an insulator's state."""
        change = self.changes.get(position)
        return (change and change.state) or State.NORMAL

    def reason(self, position: int) -> str:
        """Return why an insulator is in its state."""
        return self.changes[position].text if position in self.changes else ""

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

    def _change_state(self, event: Event, state: State) -> None:
        was = self.state(event.position)
        self.changes[event.position] = event
        for other in State:
            if other is not state and (other, state) != (State.WATCH, State.WARNING):
                self._clear(event, other.value)
        # Easing from a warning to a watch is no news.
        if state.value in _URGENCY and (was, state) != (State.WARNING, State.WATCH):
            self._raise(event, state.value)

    def _raise(self, event: Event, name: str) -> None:
        if not self.is_active(name, event.position):
            alarm = self._active[event.position, name] = Alarm(self.events_seen, event, name)
            self.alarms.append(alarm)
            self._unacknowledged.append(alarm)

    def _clear(self, event: Event, name: str) -> None:
        if alarm := self._active.pop((event.position, name), None):
            alarm.cleared_s = event.time_s
