"""The events that the monitor, the recorder and an import log. entries.py has those of people."""

from typing import ClassVar, Literal

from pydantic import AwareDatetime, Field

from labapp.testlog.causes import Cause, Text, Values
from labapp.testlog.codes import Kind, State


class Event(Values):
    """Something that happened, at the time of the record that showed it."""

    kind: ClassVar[Kind]

    time_s: float = 0.0
    position: int = Field(default=0, ge=0)  # of the insulator, from 1; 0 is the whole chamber
    causes: tuple[Cause, ...] = ()
    as_written: Text = ""  # the sentence of an event from format 1, which stored no causes

    @property
    def text(self) -> str:
        """Its sentence."""
        from labapp.testlog.sentences import sentence

        return sentence(self)


class StateChanged(Event):
    """An insulator entered a state."""

    kind = Kind.STATE

    state: State
    after_s: float | None = None  # the last record before its current stopped or returned


class Flashover(StateChanged):
    """An insulator flashed over, which can be a little before this was logged."""

    state: Literal[State.FLASHED_OVER] = State.FLASHED_OVER
    flashover_s: float
    length_s: float | None = None
    unfinished: bool = False  # it may have lasted longer
    before_kv: float | None = None


class PossibleFlashover(Event):
    """The evidence was ambiguous, and the operator must settle it."""

    kind = Kind.POSSIBLE_FLASHOVER

    at_s: float
    length_s: float | None = None
    unfinished: bool = False
    before_kv: float | None = None


class ArcEnded(Event):
    """The whole length of an arc that still burned when it was logged."""

    kind = Kind.ARC_ENDED

    at_s: float
    length_s: float
    unfinished: bool = False


class VoltageChanged(Event):
    """The chamber became energised, or ceased to be. It is taken to be so until this says not."""

    kind = Kind.VOLTAGE

    on: bool
    since_s: float


class Fault(Event):
    """Something is wrong with the rig, or with labapp itself."""

    kind = Kind.FAULT

    fault: Text  # the name of its alarm


class Cleared(Event):
    """A fault is over."""

    kind = Kind.CLEARED

    fault: Text


class Marker(Event):
    """An imported file held its logger's flashover marker in the place of a current."""

    kind = Kind.MARKER

    value: float


class Gap(Event):
    """There are no records from `from_s` until this event's time."""

    kind = Kind.GAP

    from_s: float


class ClockMoved(Event):
    """The PC's clock has parted from test time."""

    kind = Kind.CLOCK

    clock: AwareDatetime
    moved_s: float | None = None


class Check(Event):
    """A remark of the check before the start."""

    kind = Kind.CHECK

    subject: Text = ""


class Refused(Event):
    """A command was refused when nobody was waiting for the answer any more."""

    kind = Kind.REFUSED

    command: Text
    answer: Text


class HighestPulse(Event):
    """The highest peak of current in a run that was withstood."""

    kind = Kind.HIGHEST_PULSE

    step_index: int  # among the steps that were begun or skipped, from 0
    peak_ma: float | None = None  # None if the rig measures no peaks
    clipped: bool = False


class Recovered(Event):
    """The session was rebuilt after damage. Its causes say what was lost, if anything was."""

    kind = Kind.RECOVERED

    found: Text  # the damage
    kept_in: Text  # the folder beside the session that has the damaged files


class Lost(Event):
    """It stands in the place of an event that damage has destroyed."""

    kind = Kind.LOST
