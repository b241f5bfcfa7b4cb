"""The state of a test as it stood at any time."""

import operator
from bisect import bisect_right

from labapp.testlog import Entry, Event, TestState, entries
from labapp.testlog.events import ClockMoved, Gap

_LEFT_OUT = entries.Acknowledged | entries.Withdrawn  # they name events by their numbers


class Replay:
    """Puts each entry where it belongs in time, as last corrected, and not where it was made."""

    def __init__(self, log: TestState, computed: bool) -> None:
        """With `computed` events, those that the monitor logged during the test are left out."""
        self._log, self._use_computed = log, computed
        self._computed: list[Event] = []
        self._logged: list[Event] = []
        self._logged_count = 0
        self._events: list[Event] = []
        self._times_s: list[float] = []
        self._test = TestState(log.header)

    @property
    def times_s(self) -> list[float]:
        """When something happened."""
        return self._times_s

    def take(self, computed: list[Event]) -> None:
        """Take newly computed events, and whatever the log has gained."""
        grown = len(self._log.events) > self._logged_count
        if grown:
            self._logged, self._logged_count = self._standing(), len(self._log.events)
        if grown or computed:
            self._computed += computed
            found_s = {case.at_s: case.found.time_s for case in self._log.flashovers.cases[::-1]}

            def when_s(event: Event) -> float:
                if isinstance(event, entries.Verdict):  # not before what it is a verdict on
                    return max(event.time_s, found_s.get(event.time_s, 0))
                if isinstance(event, entries.Described):  # it holds for its specimen throughout
                    return self._log.mount_of(event).from_s
                return event.from_s if isinstance(event, Gap) else event.time_s

            self._events = sorted([*self._computed, *self._logged], key=when_s)
            self._times_s = list(map(when_s, self._events))
            if not all(map(operator.is_, self._test.events, self._events)):
                self._test = TestState(self._log.header)

    def at(self, time_s: float) -> TestState:
        """Return the state after the events up to a time."""
        count = bisect_right(self._times_s, time_s)
        if count < len(self._test.events):
            self._test = TestState(self._log.header)
        self._test.feed(self._events[len(self._test.events) : count])
        return self._test

    def _standing(self) -> list[Event]:
        standing: list[Event] = []
        for number, event in enumerate(self._log.events):
            if number in self._log.corrected or isinstance(event, _LEFT_OUT):
                continue
            if isinstance(event, Entry):
                standing.append(event.model_copy(update={"corrects": None}))
            elif not self._use_computed or isinstance(event, Gap | ClockMoved):
                standing.append(event)
        return standing
