"""Writing in a test's log, whether it is being recorded, is paused or has been sealed."""

import getpass
import time
from collections.abc import Sequence
from pathlib import Path

from labapp.core import UserError, hms, local_now
from labapp.formats.units import parse_duration, parse_test_time
from labapp.recorder import client
from labapp.session import has_journal, open_session
from labapp.session.writer import copy_session
from labapp.testlog import Alarm, Phase, TestState
from labapp.testlog.commands import Acknowledge, Command, made

PATIENCE_S = 30.0  # a recorder that is starting or sealing can take that long to answer
_STOPPING_S, _POLL_S = 300.0, 0.05  # sealing 1,000 h takes about a minute


def give(path: Path, command: Command, patience_s: float = PATIENCE_S) -> list[str]:
    """Have a command carried out, and return remarks for the user. A refusal raises UserError."""
    client.give(path, command, patience_s)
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
) -> None:
    """Acknowledge the alarms that somebody has in front of them."""
    give(path, made(Acknowledge, by=by, alarms=[alarm.id for alarm in alarms]), patience_s)


def wait_until_stopped(path: Path) -> None:
    """Wait for a recorder that has been told to stop. On a full disk it may go on for longer."""
    deadline = time.monotonic() + _STOPPING_S
    while client.is_recording(path) and time.monotonic() < deadline:
        time.sleep(_POLL_S)


def needs_sealing(path: Path) -> bool:
    """Whether a test has ended with no recorder there to seal it. Resuming it does that."""
    with open_session(path) as session:
        unsealed = has_journal(path) and not session.sealed and session.state().ended
    return unsealed and not client.is_recording(path)


def default_name(test: TestState | None) -> str:
    """Return whom to put on an acknowledgement, which must never wait for a name to be typed."""
    if test and test.header.sheet.operator.strip():
        return test.header.sheet.operator
    try:
        return getpass.getuser()
    except (OSError, KeyError, ImportError):  # an account with no name
        return "unnamed user"


def parse_when(text: str, test: TestState, what: str, needs_unit: bool = False) -> float | None:
    """Return the test time in "1:30" or "10 min ago", and None for now.

    On the command line a bare number is seconds. In a form it may mean hours, so it `needs_unit`.
    """
    text = text.strip().lower()
    if text in ("", "now"):
        return None
    if not text.endswith("ago"):
        if needs_unit and text.replace(".", "").replace(",", "").isdecimal() and text != "0":
            raise UserError(f"{what} give the unit too, as in {text}s, or write it like 1:30.")
        return parse_test_time(text, what)
    ago_s = parse_duration(text.removesuffix("ago"), what)
    # Test time stands while nothing is recorded, but the operator goes by the clock.
    last_record = test.wall_clock.at(test.last_s)
    if test.phase is not Phase.RECORDING and last_record and last_record.tzinfo:
        stood_s = max((local_now() - last_record).total_seconds(), 0)
        ago_s = max(ago_s - stood_s, 0)
    if ago_s > test.last_s:
        raise UserError(f"{what} the test time runs from 0:00:00 to {hms(test.last_s)}.")
    return round(test.last_s - ago_s, 3)
