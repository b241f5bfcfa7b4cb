"""The entries that change what the monitor does, each from the first record after a time."""

from collections.abc import Iterable
from dataclasses import dataclass

from labapp.rig import Rig
from labapp.testlog import Event, Kind, TestState
from labapp.testlog.entries import (
    Replaced,
    SettingsChanged,
    StepBegun,
    SwitchOff,
    Verdict,
    Withdrawn,
)

_BETWEEN_RECORDS_S = 0.5


@dataclass(frozen=True)
class Edit:
    """One change is given."""

    time_s: float
    rig: Rig | None = None
    new_specimen_at: int | None = None  # a position
    switch_off: bool = False
    switch_off_withdrawn_s: float | None = None  # the time of that edit
    verdict: Verdict | None = None
    set_kv: float | None = None  # by a step of the procedure


def edits_in(events: Iterable[Event]) -> list[Edit]:
    """Return the edits made during a test. One that is back-dated acts from when it was entered."""
    edits = []
    for event in events:
        match event:
            case SettingsChanged():
                edits.append(Edit(event.time_s, rig=event.rig))
            case SwitchOff(entered_s=float(entered_s)):
                edits.append(Edit(entered_s + _BETWEEN_RECORDS_S, switch_off=True))
            case Withdrawn(entered_s=float(entered_s), was=Kind.SWITCH_OFF):
                was_s = (event.was_entered_s or 0.0) + _BETWEEN_RECORDS_S
                edits.append(Edit(entered_s + _BETWEEN_RECORDS_S, switch_off_withdrawn_s=was_s))
            case StepBegun(entered_s=float(entered_s), step=step):
                # Before the first record, there is none to come between.
                at_s = entered_s + _BETWEEN_RECORDS_S if event.time_s else -_BETWEEN_RECORDS_S
                edits.append(Edit(at_s, switch_off=not step.voltage_kv, set_kv=step.voltage_kv))
            case Verdict(entered_s=float(entered_s)):
                edits.append(Edit(entered_s + _BETWEEN_RECORDS_S, verdict=event))
            case Replaced(entered_s=float(entered_s), later=False, corrects=None):
                edits.append(Edit(entered_s + _BETWEEN_RECORDS_S, new_specimen_at=event.position))
    return edits


def edits_of(test: TestState) -> list[Edit]:
    """Return those of a stored test, with the replacements that were entered after its end."""
    added = [
        Edit(entry.time_s, new_specimen_at=entry.position)
        for entry in test.logbook
        if isinstance(entry, Replaced) and entry.later
        # A correction of one made during the test has had its effect.
        if entry.corrects is None or not edits_in([test.events[entry.corrects]])
    ]
    return sorted([*edits_in(test.events), *added], key=lambda edit: edit.time_s)
