"""Writing in a test's log, whether it is being recorded, is paused or has been sealed."""

import time
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from labapp.core import UserError, hms, local_now
from labapp.formats.units import parse_duration, parse_test_time
from labapp.recorder import client
from labapp.recorder.locks import is_recording
from labapp.recorder.status import read_status
from labapp.session import has_journal, open_session
from labapp.session.writer import copy_session
from labapp.testlog import Alarm, Entry, TestState, decisions
from labapp.testlog.commands import Acknowledge, Command, made
from labapp.testlog.specimens import Mount
from labapp.workflows.start import Launch

PATIENCE_S = 30.0  # a recorder that is starting or sealing can take that long to answer
_STOPPING_S, _POLL_S = 300.0, 0.05  # sealing 1,000 h takes about a minute


def give(path: Path, command: Command, patience_s: float = PATIENCE_S) -> list[str]:
    """Have a command carried out, and return remarks for the user. A refusal raises UserError."""
    try:
        client.give(path, command, patience_s)
    except client.LinesNotReleasedError as error:
        return [str(error)]
    with open_session(path) as session:
        rig = session.state().rig if session.sealed else None
    if rig and rig.storage.copy_to:
        try:
            copy_session(path, Path(rig.storage.copy_to))
        except OSError as error:
            return [f"The entry is saved, but the second copy lacks it: {error}."]
    return []


def acknowledge(
    path: Path, alarms: Sequence[Alarm], by: str, patience_s: float = PATIENCE_S
) -> list[str]:
    """Acknowledge the alarms that somebody has in front of them, and return remarks."""
    return give(path, made(Acknowledge, by=by, alarms=[alarm.id for alarm in alarms]), patience_s)


def pause_needs_consent(path: Path, test: TestState) -> bool:
    """Whether the operator must be asked before a pause."""
    return decisions.pause_needs_consent(test, client.phase_of(test, is_recording(path)))


def held_records(path: Path) -> int:
    """Return how many records a recorder holds in memory, because the disk has not taken them."""
    status = read_status(path) if is_recording(path) else None
    return status.held.count if status and status.held else 0


def wait_until_stopped(path: Path) -> None:
    """Wait for a recorder that has been told to stop, unless it must wait for a full disk."""
    deadline = time.monotonic() + _STOPPING_S
    while is_recording(path) and time.monotonic() < deadline and not held_records(path):
        time.sleep(_POLL_S)


def seal_if_ended(path: Path, by: str) -> Launch | None:
    """Start the sealing of a test that has ended with no recorder there to seal it."""
    with open_session(path) as session:
        unsealed = has_journal(path) and not session.sealed and session.state().ended
    return Launch.resume(path, by) if unsealed and not is_recording(path) else None


class When(NamedTuple):
    """When something happened. With neither value, it is now."""

    at_s: float | None = None
    clock: datetime | None = None  # only if nothing has been recorded since before then


def specimen_at(test: TestState, position: int, when: When) -> Mount:
    """Return the specimen that an entry of that time is about, unless it names another."""
    if when.at_s is None:
        return test.mounts(position)[-1]
    return test.mount_of(Entry(position=position, time_s=when.at_s, happened_at=when.clock))


def parse_when(text: str, test: TestState, what: str, needs_unit: bool = False) -> When:
    """Return the time in "1:30" or "10 min ago".

    On the command line a bare number is seconds. In a form it may mean hours, so it `needs_unit`.
    """
    text = text.strip().lower()
    if text in ("", "now"):
        return When()
    if not text.endswith("ago"):
        if needs_unit and text.replace(".", "").replace(",", "").isdecimal() and text != "0":
            raise UserError(f"{what} give the unit too, as in {text}s, or write it like 1:30.")
        return When(parse_test_time(text, what))
    ago_s, now = parse_duration(text.removesuffix("ago"), what), local_now()
    # Test time stands while nothing is recorded, but the operator goes by the clock.
    last_record = test.wall_clock.at(test.last_s)
    if last_record and last_record.tzinfo:
        stood_s = max((now - last_record).total_seconds(), 0)
        if ago_s < stood_s:
            return When(test.end_s, now - timedelta(seconds=ago_s))
        ago_s -= stood_s
    if ago_s > test.last_s:
        raise UserError(f"{what} the test time runs from 0:00:00 to {hms(test.last_s)}.")
    return When(round(test.last_s - ago_s, 3))
