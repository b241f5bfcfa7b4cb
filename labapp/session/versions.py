"""The format's version, and reading the events of version 1. Its records need no change."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from labapp.core import Floats, UserError
from labapp.core.gaps import find_gaps
from labapp.testlog import Event, Header, Kind, State, TestState, Why, cause
from labapp.testlog.commands import LONGEST_SHELF_MIN
from labapp.testlog.entries import Note
from labapp.testlog.events import Gap, StateChanged, VoltageChanged
from labapp.testlog.rows import Row, from_row

FORMAT_VERSION = 2
MOST_GAPS = 20_000  # a file with more has no steady interval, and only its longest are logged


def check_version(version: int, path: Path) -> int:
    """Return a file's version, or refuse the file if a later labapp wrote it."""
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}, and this labapp reads up to {FORMAT_VERSION}. "
            "Update labapp. The file has not been changed."
        )
    return version


def gaps_in_file(time_s: Floats, interval_s: float) -> list[Event]:
    """Return the events for the gaps of an imported file, which no recorder has logged."""
    longest = sorted(find_gaps(time_s, interval_s), key=lambda gap: gap[0] - gap[1])[:MOST_GAPS]
    return [
        Gap(time_s=after_s, from_s=round(before_s + interval_s, 6), causes=(cause(Why.NO_ROWS),))
        for before_s, after_s in sorted(longest)
    ]


def events_of_version_1(header: Header, rows: Sequence[Row]) -> list[Event]:
    """Return the typed events. Each keeps its sentence, since version 1 stored no causes.

    Version 1 did not log the voltage either, so that is worked out from the positions' states.
    """
    test = TestState(header)
    numbers: list[int] = []  # for each row, that of its event
    for row in rows:
        try:
            event = from_row(row._replace(details=_details(row, test, numbers)))
        except (ValidationError, KeyError, IndexError, TypeError):  # from a script's own command
            event = Note(time_s=row.time_s, position=row.position, note=row.text)
        numbers.append(len(test.events))
        test.feed([event])
        if isinstance(event, StateChanged):
            test.feed(_voltage_changes(event, test))
    return test.events


def _details(row: Row, test: TestState, numbers: list[int]) -> dict[str, Any]:
    details = {**row.details, "note" if row.kind == Kind.NOTE else "as_written": row.text}
    if "corrects" in details:
        details["corrects"] = numbers[int(details["corrects"])]
    if row.kind == Kind.ACKNOWLEDGED:
        seen = numbers[: int(details.pop("events_seen"))]
        waiting = test.alarms.unacknowledged
        details["alarms"] = [alarm.id for alarm in waiting if seen and alarm.number <= seen[-1]]
    if row.kind == Kind.SHELVED:
        until, now = details.pop("until"), test.wall_clock.at(row.time_s)
        length_s = until - now.timestamp() if now else 0
        details["until_s"] = row.time_s + min(max(length_s, 0), 60 * LONGEST_SHELF_MIN)
    return details


def _voltage_changes(event: StateChanged, test: TestState) -> list[Event]:
    """The voltage went off when the last current did, unless a divider outlived a flashover."""
    step_s, was_on = test.header.interval_s, test.energised_clock.voltage_on
    own = test.positions[event.position].dead_spans[-1:]
    if not all(position.dead for position in test.positions.values()):
        if was_on or not own:
            return []
        return [VoltageChanged(time_s=event.time_s, on=True, since_s=own[0].until_s + step_s)]
    if not was_on or (event.state is State.FLASHED_OVER and test.rig and test.rig.divider):
        return []
    why, since_s = cause(Why.NO_CURRENT_ANYWHERE), max(own[0].after_s + step_s, 0)
    return [VoltageChanged(time_s=event.time_s, on=False, since_s=since_s, causes=(why,))]
