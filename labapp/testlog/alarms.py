"""The alarm list. It is a function of the log, so a restart or a replay rebuilds it."""

from dataclasses import dataclass

from labapp.testlog import entries, events
from labapp.testlog.codes import FAULTS_IN_RECORDS, AlarmName, State
from labapp.testlog.entries import AlarmId, Shelved
from labapp.testlog.events import Event
from labapp.testlog.flashovers import Flashovers, flashover_time_s

NEVER_SHELVED = (State.FLASHED_OVER, AlarmName.POSSIBLE_FLASHOVER)
_URGENCY: dict[str, int] = {
    State.WATCH: 1,
    State.WARNING: 3,
    AlarmName.POSSIBLE_FLASHOVER: 4,
    State.FLASHED_OVER: 5,
}
FAULT_URGENCY, MOST_URGENT = 2, max(_URGENCY.values())
_OPEN_LEADS = (AlarmName.OPEN_LEAD, AlarmName.POSSIBLE_OPEN_LEAD)
FROM_RECORDS = (State.WATCH, State.WARNING, *FAULTS_IN_RECORDS)
_OUTLIVE_A_SPECIMEN = (AlarmName.POSSIBLE_FLASHOVER, AlarmName.FORECASTER)

Key = tuple[int, str]  # a position, and the name of an alarm


@dataclass
class Alarm:
    """One line of the list. It stays until it has both cleared and been acknowledged."""

    number: int  # of the event that raised it, from 0
    event: Event  # which says what is wrong
    name: str  # a state, or the name of a fault
    raised_s: float
    cleared_s: float | None = None
    acknowledged: bool = False

    @property
    def position(self) -> int:
        """From 1; 0 is the whole chamber."""
        return self.event.position

    @property
    def id(self) -> AlarmId:
        """What an acknowledgement calls it."""
        return AlarmId(number=self.number, position=self.position, name=self.name)

    @property
    def urgency(self) -> int:
        """From 1 for a watch to 5 for a flashover."""
        return _URGENCY.get(self.name, FAULT_URGENCY)

    @property
    def active(self) -> bool:
        """Whether its cause is still there."""
        return self.cleared_s is None


class AlarmList:
    """Every alarm so far."""

    def __init__(self, flashovers: Flashovers) -> None:
        self._flashovers = flashovers
        self.all: list[Alarm] = []
        self.unacknowledged: list[Alarm] = []  # cleared or not
        self.shelves: dict[Key, Shelved] = {}
        self._active: dict[Key, Alarm] = {}
        self._removed: set[int] = set()  # no current is just what the operator expects of these
        self.faults: dict[Key, Event] = {}  # as last logged, whether or not they alarm
        self._number, self._now_s = 0, 0.0  # of the event being taken

    @property
    def active(self) -> list[Alarm]:
        """The alarms whose causes are present."""
        return list(self._active.values())

    def find(self, name: str, position: int = 0) -> Alarm | None:
        """Return an alarm, if its cause is present."""
        return self._active.get((position, name))

    def take(self, event: Event, number: int) -> None:
        """Take the next event, after `Flashovers` has."""
        self._number, self._now_s = number, max(self._now_s, event.time_s)
        position = event.position
        match event:
            case events.StateChanged():
                self._change_state(event)
            case events.PossibleFlashover():
                self._raise_anew(event, AlarmName.POSSIBLE_FLASHOVER, event.time_s)
            case events.Fault():
                self._raise_fault(event)
            case events.Cleared():
                self.faults.pop((position, event.fault), None)
                self._clear(position, event.fault, event.time_s)
            case entries.Verdict():
                self._follow_verdict(event)
            case entries.Acknowledged():
                seen = set(event.alarms)
                self._acknowledge([alarm for alarm in self.unacknowledged if alarm.id in seen])
            case entries.Shelved():
                self.shelves[position, event.alarm] = event
                self._acknowledge(self._waiting(position, event.alarm))
            case entries.Unshelved():
                self.shelves.pop((position, event.alarm), None)
                if still := self.find(event.alarm, position):
                    self._raise_anew(still.event, still.name, event.time_s)
            case entries.StepBegun() | entries.StepSkipped():
                self._clear(0, AlarmName.STEP_DUE, self._now_s)
                self._acknowledge(self._waiting(0, AlarmName.STEP_DUE))
            case entries.Removed():
                self._removed.add(position)
                for name in _OPEN_LEADS:
                    self._clear(position, name, self._now_s)
            case entries.Restored():
                self._removed.discard(position)
                for name in _OPEN_LEADS:
                    if still_open := self.faults.get((position, name)):
                        self._raise(still_open, name, self._now_s)
            case entries.Replaced(later=False, corrects=None):
                self._start_afresh(position)

    def _change_state(self, event: events.StateChanged) -> None:
        position, state = event.position, event.state
        was_warning = self.find(State.WARNING, position)
        for other in State:
            # A watch lasts through any warning in it.
            if other is not state and (other, state) != (State.WATCH, State.WARNING):
                self._clear(position, other, event.time_s)
        if state is State.FLASHED_OVER:
            self._clear_settled()
            self._raise_anew(event, state, event.time_s)
        # Easing from a warning to a watch is no news.
        elif state is State.WARNING or (state is State.WATCH and not was_warning):
            self._raise(event, state, event.time_s)

    def _raise_fault(self, event: events.Fault) -> None:
        self.faults[event.position, event.fault] = event
        if not (event.fault in _OPEN_LEADS and event.position in self._removed):
            self._raise(event, event.fault, event.time_s)

    def _follow_verdict(self, verdict: entries.Verdict) -> None:
        """Whoever gives a verdict on a flashover has seen its alarm."""
        self._clear_settled()
        waiting = (a for a in self.unacknowledged if a.position in (0, verdict.position))
        self._acknowledge(
            [alarm for alarm in waiting if flashover_time_s(alarm.event) == verdict.at_s]
        )
        alarm = self.find(State.FLASHED_OVER, verdict.position)
        if (
            alarm
            and verdict.verdict == "rejected"
            and flashover_time_s(alarm.event) == verdict.at_s
        ):
            self._clear(alarm.position, alarm.name, self._now_s)

    def _clear_settled(self) -> None:
        in_doubt = {case.position for case in self._flashovers.unsettled}
        for position, name in list(self._active):
            if name == AlarmName.POSSIBLE_FLASHOVER and position not in in_doubt:
                self._clear(position, name, self._now_s)

    def _start_afresh(self, position: int) -> None:
        """A new specimen inherits nothing. The old one's possible flashover stays up."""
        self._removed.discard(position)
        self.shelves = {key: shelf for key, shelf in self.shelves.items() if key[0] != position}
        for alarm in self.active:
            if alarm.position == position and alarm.name not in _OUTLIVE_A_SPECIMEN:
                self._clear(position, alarm.name, self._now_s)

    def _waiting(self, position: int, name: str) -> list[Alarm]:
        return [a for a in self.unacknowledged if (a.position, a.name) == (position, name)]

    def _acknowledge(self, alarms: list[Alarm]) -> None:
        for alarm in alarms:
            alarm.acknowledged = True
        self.unacknowledged = [alarm for alarm in self.unacknowledged if not alarm.acknowledged]

    def _raise(self, event: Event, name: str, time_s: float) -> None:
        key = (event.position, name)
        if key not in self._active:
            alarm = Alarm(self._number, event, str(name), time_s, acknowledged=key in self.shelves)
            self._active[key] = alarm
            self.all.append(alarm)
            if not alarm.acknowledged:
                self.unacknowledged.append(alarm)

    def _raise_anew(self, event: Event, name: str, time_s: float) -> None:
        """Sound again, even if the same alarm is still up and was acknowledged."""
        self._clear(event.position, name, time_s)
        self._raise(event, name, time_s)

    def _clear(self, position: int, name: str, time_s: float) -> None:
        if alarm := self._active.pop((position, name), None):
            alarm.cleared_s = time_s
