"""Making sentences from events. This is the only place that does, and nothing reads one back."""

from collections.abc import Iterable, Mapping, Sequence
from string import Formatter
from typing import Any, NamedTuple

from labapp.core import UserError, hms
from labapp.testlog import english, entries, events
from labapp.testlog.causes import Cause, Why
from labapp.testlog.codes import Kind
from labapp.testlog.events import Event


class Language(NamedTuple):
    """The tables of a file such as english.py."""

    events: Mapping[str, str]
    causes: Mapping[Why, str]
    words: Mapping[str, str]
    refusals: Mapping[str, str]


ENGLISH = Language(english.EVENTS, english.CAUSES, english.WORDS, english.REFUSALS)


class _Filler(Formatter):
    """Knows the formats that english.py explains. A missing value never stops an alarm."""

    def __init__(self, language: Language) -> None:
        self._words = language.words

    def get_value(self, key: int | str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        return kwargs.get(str(key))

    def format_field(self, value: Any, format_spec: str) -> str:
        absent = value is None or value is False or value == ""
        if format_spec.startswith("?"):
            return "" if absent else format_spec[1:]
        style, _, otherwise = format_spec.partition("|")
        if absent:
            return otherwise
        if style == "hms":
            return hms(value)
        return self._words.get(value, str(value)) if style == "word" else format(value, style)


def phrase(key: str, language: Language = ENGLISH, /, **values: object) -> str:
    """Return one of the language's `events` sentences with these values in it.

    >>> phrase("withstood", energised_s=90)
    'No flashover in 0:01:30 energised'
    """
    return _Filler(language).vformat(language.events[key], (), values)


def refusal(key: str, language: Language = ENGLISH, /, **values: object) -> UserError:
    """Return the error that tells somebody why their command is not carried out."""
    return UserError(_Filler(language).vformat(language.refusals[key], (), values))


def explain(causes: Iterable[Cause], language: Language = ENGLISH) -> str:
    """Return causes in words."""
    filler = _Filler(language)
    return " ".join(filler.vformat(language.causes[c.code], (), c.values) for c in causes)


def sentence(event: Event, language: Language = ENGLISH) -> str:
    """Return what happened."""
    if event.as_written:
        return event.as_written
    values = {**dict(event), **_worked_out(event, language)}
    return phrase(_key(event), language, **values, why=explain(event.causes, language)).strip()


def heading(event: Event, language: Language = ENGLISH) -> str:
    """Return in a word or two what an event is: its state, its fault or its kind."""
    code: str = event.kind
    if isinstance(event, events.StateChanged):
        code = event.state
    return language.words.get(code, str(code))


def caption(event: Event, language: Language = ENGLISH) -> str:
    """Return the few words that mark an entry on a plot."""
    match event:
        case entries.SalinityStep():
            return phrase("salinity caption", language, salinity_kg_m3=event.salinity_kg_m3)
        case entries.Replaced():
            return phrase("replaced caption", language, serial=event.specimen.serial)
        case entries.Note():
            return event.note
    return heading(event, language)


def _key(event: Event) -> str:
    """Return which sentence an event takes. Most kinds have only one."""
    match event:
        case events.Flashover():
            return "flashover"
        case events.VoltageChanged():
            return "voltage on" if event.on else "voltage off"
        case events.Cleared() if event.causes:
            return "cleared because"
        case entries.Paused() | entries.Ended() if event.causes:
            return "stopped because"
        case entries.Verdict() if event.causes:
            return "verdict because"
        case entries.Unshelved() if event.by:
            return "shelf lifted"
        case entries.Withdrawn(was=Kind.REPLACED, later=False):
            return "replacement withdrawn"
        case entries.Result():
            return "passed" if event.passed else "failed"
    return event.kind


def _worked_out(event: Event, language: Language) -> dict[str, object]:
    """Return the values that a sentence shows, but its event has in another form."""
    match event:
        case events.ArcEnded():
            return {"length_ms": 1000 * event.length_s}
        case events.Gap():
            return {"length_s": event.time_s - event.from_s}
        case events.ClockMoved():
            return {"clock": event.clock.isoformat(timespec="seconds")}
        case entries.StepBegun():
            advised = explain([event.advised.action], language) if event.advised else ""
            return {"action": explain([event.step.action], language), "advice": advised}
        case entries.StepSkipped():
            return {"action": explain([event.step.action], language)}
        case entries.Inspection():
            looked_for = ("tracking", "puncture", "core_reached")
            return {f"no_{name}": getattr(event, name) is False for name in looked_for}
        case entries.Planned():
            return {"both": bool(event.duration_s and event.energised_s)}
        case entries.Described() | entries.Replaced():
            return dict(event.specimen)
        case entries.Acknowledged():
            named = (
                phrase("alarm", language, name=alarm.name, position=alarm.position or None)
                for alarm in event.alarms
            )
            return {"alarms": ", ".join(dict.fromkeys(named))}
    return {}
