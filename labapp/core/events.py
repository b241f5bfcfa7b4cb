"""Insulator states, and the events that make up a test's log."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum


class State(StrEnum):
    """What an insulator is doing."""

    NORMAL = "normal"
    WATCH = "watch"
    WARNING = "warning"
    FLASHED_OVER = "flashed over"
    DISCONNECTED = "disconnected"


class Kind(StrEnum):
    """What an event reports. docs/session-format.md lists each kind's details."""

    STATE = "state"
    POSSIBLE_FLASHOVER = "possible flashover"
    ARC_ENDED = "arc ended"
    FAULT = "fault"
    CLEARED = "cleared"
    MARKER = "marker"
    STARTED = "started"
    PAUSED = "paused"
    RESUMED = "resumed"
    ENDED = "ended"
    GAP = "gap"
    CLOCK = "clock"
    CHECK = "check"
    SETTINGS = "settings"
    ACKNOWLEDGED = "acknowledged"
    SHELVED = "shelved"
    UNSHELVED = "unshelved"
    NOTE = "note"
    SALINITY = "salinity"
    VERDICT = "verdict"
    REMOVED = "removed"
    RESTORED = "restored"


@dataclass(frozen=True)
class Event:
    """Something that happened, at the time of the record that showed it."""

    time_s: float
    kind: Kind
    text: str
    position: int = 0  # of the insulator, from 1; 0 is the whole chamber
    details: Mapping[str, float | str] = field(default_factory=dict)

    @property
    def state(self) -> State | None:
        """The state that the insulator entered, if this is a change of state."""
        return State(str(self.details["state"])) if self.kind is Kind.STATE else None

    @property
    def flashover_s(self) -> float | None:
        """When the flashover was, which can be a little before it was logged."""
        return float(self.details["flashover_s"]) if self.state is State.FLASHED_OVER else None


def fault_event(
    time_s: float, name: str, text: str, position: int = 0, *, on: bool = True
) -> Event:
    """Return the event that raises, or clears, a fault of the equipment or of labapp itself."""
    return Event(time_s, Kind.FAULT if on else Kind.CLEARED, text, position, {"fault": name})


def gap_event(from_s: float, to_s: float, reason: str) -> Event:
    """Return the event that explains why there are no records from `from_s` until `to_s`."""
    text = f"No records for {hms(to_s - from_s)}. {reason}"
    return Event(to_s, Kind.GAP, text, 0, {"from_s": from_s})


def flashover_times(events: Iterable[Event], position: int) -> list[float]:
    """Return when an insulator flashed over: as detected, unless the operator said otherwise."""
    own = [event for event in events if event.position == position]
    stands = {event.flashover_s: True for event in own if event.flashover_s is not None}
    for event in own:
        if event.kind is Kind.VERDICT:
            stands[float(event.details["at_s"])] = event.details["verdict"] != "rejected"
    return sorted(time_s for time_s, true in stands.items() if true)


def arc_details(events: Iterable[Event], position: int, at_s: float) -> dict[str, float]:
    """Return what was measured of a flashover: `length_s` and `before_kv`, where they are known."""
    found: dict[str, float] = {}
    for event in events:
        if event.position == position and at_s in (event.flashover_s, event.details.get("at_s")):
            known = event.details.keys() & {"length_s", "before_kv"}
            found |= {name: float(event.details[name]) for name in known}
    return found


def unsettled(events: Sequence[Event]) -> list[Event]:
    """Return the possible flashovers that nobody, and no later evidence, has settled."""
    words = [event for event in events if event.kind is Kind.VERDICT or event.flashover_s]
    possible = (event for event in events if event.kind is Kind.POSSIBLE_FLASHOVER)
    return [event for event in possible if not any(settles(word, event) for word in words)]


def settles(event: Event, possible: Event) -> bool:
    """Whether an event is the verdict on a possible flashover, or shows it to have been one."""
    at_s = event.details["at_s"] if event.kind is Kind.VERDICT else event.flashover_s
    return at_s == possible.details["at_s"] and possible.position in (0, event.position)


def corrected(events: Sequence[Event]) -> set[int]:
    """Return the numbers of the entries that a later one replaces. They stay in the log."""
    return {int(event.details["corrects"]) for event in events if "corrects" in event.details}


def hms(seconds: float) -> str:
    """Return a test time as h:mm:ss.

    >>> hms(63245)
    '17:34:05'
    """
    minutes, second = divmod(round(abs(seconds)), 60)
    return f"{'-' if seconds < 0 else ''}{minutes // 60}:{minutes % 60:02}:{second:02}"
