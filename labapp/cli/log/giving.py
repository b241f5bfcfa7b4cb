"""From what was typed to a command, and its answer."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from labapp.cli.log.options import Who, WhoAndWhen
from labapp.cli.output import remark

if TYPE_CHECKING:
    from labapp.testlog.commands import Signed
    from labapp.testlog.entries import Entry


def enter(
    session: Path,
    who: WhoAndWhen,
    kind: str,
    reason: str = "",
    position: str = "",
    serial: str = "",
    emptied: Sequence[str] = (),
    **values: object,
) -> None:
    """Make an entry of a kind from what was typed."""
    from labapp.testlog import Entry, Kind
    from labapp.testlog.commands import made
    from labapp.testlog.rows import TYPES

    entry = made(TYPES[Kind(kind)], **values)
    assert isinstance(entry, Entry)
    give_entry(session, who, entry, reason, position, serial, emptied)


def give_entry(
    session: Path,
    who: WhoAndWhen,
    entry: "Entry",
    reason: str = "",
    position: str = "",
    serial: str = "",
    emptied: Sequence[str] = (),
) -> None:
    """Make an entry at the time that was typed. With no position, a correction keeps the old."""
    from labapp.testlog.commands import Enter
    from labapp.workflows.log import parse_when
    from labapp.workflows.review import read_test

    test, _ = read_test(session)
    when, old = parse_when(who.at, test, "--at:"), who.corrects
    number = test.position_of(position or "0")
    if not position and old is not None and test.can_be_corrected(old):
        number = test.events[old].position
    test.check_position(number, chamber=not serial)
    specimen_id = test.mount_of_serial(number, serial).id if serial else ""
    about = {"position": number, "specimen_id": specimen_id, "corrects": old}
    entry = entry.model_copy(update={**about, "happened_at": when.clock})
    give(session, Enter, Who(who.by, reason), entry=entry, at_s=when.at_s, emptied=emptied)


def position_of(session: Path, typed: str) -> int:
    """Return the position that was typed, or with none 0 for the whole chamber."""
    from labapp.workflows.review import read_test

    return read_test(session)[0].position_of(typed or "0")


def give(session: Path, kind: "type[Signed]", who: Who, **values: object) -> None:
    """Give a command, and print the entry that came of it."""
    from labapp.core import hms
    from labapp.testlog import Entry
    from labapp.testlog.commands import End, Pause, made
    from labapp.workflows import log
    from labapp.workflows.review import read_test

    command = made(kind, by=who.by, reason=who.reason, **values)
    for text in log.give(session, command):
        remark(text)
    if isinstance(command, Pause | End):
        log.wait_until_stopped(session)
    test, _ = read_test(session)
    for number, event in enumerate(test.events):
        if isinstance(event, Entry) and event.command_id == command.id:
            print(f"Entry {number}, {hms(event.time_s)}, {test.subject(event)}: {event.text}")
            return
    print("The recorder has taken it.")
    if held := log.held_records(session):
        remark(f"It is only in memory, with {held:,} records. Make room on the disk.")
