"""Events as they are stored: four plain columns, and the rest as JSON."""

from typing import Any, NamedTuple

from labapp.testlog import entries, events
from labapp.testlog.codes import Kind, State
from labapp.testlog.events import Event

TYPES: dict[Kind, type[Event]] = {
    each.kind: each
    for module in (events, entries)
    for each in vars(module).values()
    if isinstance(each, type) and issubclass(each, Event) and "kind" in vars(each)
}


class Row(NamedTuple):
    """The sentence is there for plain readers. labapp makes its own from the details."""

    time_s: float
    kind: str
    text: str
    position: int
    details: dict[str, Any]


def to_row(event: Event) -> Row:
    """Return an event as it is stored."""
    details = event.model_dump(mode="json", exclude={"time_s", "position"}, exclude_defaults=True)
    if isinstance(event, events.Flashover):
        details["state"] = event.state.value
    return Row(event.time_s, event.kind.value, event.text, event.position, details)


def from_row(row: Row) -> Event:
    """Return a stored event. Raise ValueError if the row is not one."""
    flashed = row.kind == Kind.STATE and row.details.get("state") == State.FLASHED_OVER
    model = events.Flashover if flashed else TYPES[Kind(row.kind)]
    return model.model_validate({**row.details, "time_s": row.time_s, "position": row.position})
