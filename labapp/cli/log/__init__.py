"""`labapp log`: the logbook, the alarms, and pausing and ending, from a terminal."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from labapp.cli.log.giving import enter, give, give_entry, position_of
from labapp.cli.log.options import (
    NO_READING,
    NOT_DESCRIBED,
    Described,
    Meter,
    Who,
    WhoAndWhen,
    typed_number,
)
from labapp.cli.output import print_json, print_table

log = App(
    name="log",
    help="Write in a test's log while it is recording, paused or sealed, as in "
    '`labapp log S.h5 note "Nozzle 2 drips" --by Ana`.',
)
FreeText = Annotated[str, Parameter(allow_leading_hyphen=True)]
Position = Annotated[str, Parameter(help="Its number, from 1, or its name.")]
YesOrNo = Annotated[Literal["yes", "no"] | None, Parameter(help="Leave it out if not looked for.")]
Serial = Annotated[str, Parameter(help="Which specimen, if not the one mounted at that time.")]


def subcommand_first(arguments: Sequence[str]) -> list[str]:
    """Turn `log S.h5 note` into `log note S.h5`, which is how the parser wants it."""
    match arguments:
        case ["log", session, *rest] if session not in log and not session.startswith("-"):
            if rest and not rest[0].startswith("-"):
                return ["log", rest[0], session, *rest[1:]]
            return ["log", "list", session, *rest]
    return list(arguments)


@log.command(name="list")
def list_(session: Path, /, *, json: bool = False) -> None:
    """List the log, with each event's number."""
    from labapp.core import hms
    from labapp.testlog.rows import to_row
    from labapp.testlog.sentences import heading
    from labapp.workflows.review import read_test

    test, _ = read_test(session)
    clock, numbered = test.wall_clock, list(enumerate(test.events))
    if json:
        rows = [{"number": n, **to_row(event)._asdict()} for n, event in numbered]
        print_json({"events": rows, "corrected": sorted(test.corrected)})
        return
    lines = [
        [
            str(number),
            hms(event.time_s),
            clock.text(clock.of(event)),
            test.name(event.position),
            "corrected" if number in test.corrected else heading(event),
            event.text,
            test.signature(event),
        ]
        for number, event in numbered
    ]
    headings = ["No.", "Test time", f"Clock ({clock.zone})", "Position", "What", "Text", "By"]
    print_table(f"The log of {session}", headings, lines, numbers=False)


@log.command
def note(session: Path, text: FreeText, /, *, position: Position = "", who: WhoAndWhen) -> None:
    """Write a note, on the whole chamber or on one position."""
    enter(session, who, "note", position=position, note=text.strip())


@log.command
def salinity(
    session: Path,
    kg_m3: str | None = None,
    /,
    *,
    meter: Meter = NO_READING,
    pressure: str | None = None,
    flow: str | None = None,
    who: WhoAndWhen,
) -> None:
    """Log a salinity step, in kg/m³ or from a meter, with the pressure in bar and flow in mL/s."""
    from labapp.testlog.salinity import salinity_step

    step = salinity_step(
        typed_number(kg_m3, "The salinity"),
        None if meter == NO_READING else meter.reading(),
        typed_number(pressure, "--pressure"),
        typed_number(flow, "--flow"),
    )
    give_entry(session, who, step)


@log.command
def esdd(
    session: Path,
    /,
    *,
    position: Position,
    serial: Serial = "",
    meter: Meter = NO_READING,
    volume: str,
    area: str,
    who: WhoAndWhen,
) -> None:
    """Log the salt washed off a specimen, from the water's volume in cm³ and the area in cm²."""
    from labapp.formats.units import parse_number
    from labapp.testlog.salinity import salt_deposit

    sizes = parse_number(volume, "--volume"), parse_number(area, "--area")
    deposit = salt_deposit(meter.reading(), *sizes)
    give_entry(session, who, deposit, position=position, serial=serial)


@log.command
def inspection(
    session: Path,
    text: FreeText,
    /,
    *,
    position: Position,
    serial: Serial = "",
    erosion: str | None = None,
    tracking: YesOrNo = None,
    puncture: YesOrNo = None,
    core_reached: YesOrNo = None,
    who: WhoAndWhen,
) -> None:
    """Log what a specimen looks like, with its deepest erosion in mm."""
    answers = {"tracking": tracking, "puncture": puncture, "core_reached": core_reached}
    erosion_mm = typed_number(erosion, "--erosion")
    enter(
        session,
        who,
        "inspection",
        position=position,
        serial=serial,
        findings=text,
        erosion_mm=erosion_mm,
        **{name: answer == "yes" for name, answer in answers.items() if answer},  # type: ignore[arg-type]
    )


@log.command
def step(
    session: Path,
    /,
    *,
    kv: str | None = None,
    kg_m3: str | None = None,
    length: str | None = None,
    collected: str | None = None,
    who: Who,
) -> None:
    """Begin the procedure's next step, which `labapp info` shows. An override takes a reason.

    Parameters
    ----------
    session
        The session's .h5 file.
    kv
        Another voltage.
    kg_m3
        Another salinity.
    length
        Another length, such as 30m.
    collected
        The fog collected in mL/h, where the step asks for it.
    """
    from labapp.formats.units import parse_duration
    from labapp.testlog.commands import BeginStep

    give(
        session,
        BeginStep,
        who,
        voltage_kv=typed_number(kv, "--kv"),
        salinity_kg_m3=typed_number(kg_m3, "--kg-m3"),
        length_s=None if length is None else parse_duration(length, "--length"),
        collected_ml_h=typed_number(collected, "--collected"),
    )


@log.command
def skip(session: Path, /, *, give_up: bool = False, who: Who) -> None:
    """Leave out the rest of the present step or, if that is over, the next. It takes a reason.

    Parameters
    ----------
    give_up
        Also leave out all the rest of the preconditioning, or else of the procedure, for good.
    """
    from labapp.testlog.commands import SkipStep

    give(session, SkipStep, who, give_up=give_up)


@log.command
def flashover(
    session: Path,
    verdict: Literal["confirm", "reject", "mark"],
    /,
    *,
    position: Position = "",
    at: str = "",
    who: Who,
) -> None:
    """Confirm or reject the flashover, or the possible one, --at a time, or mark a missed one."""
    word = {"confirm": "confirmed", "reject": "rejected", "mark": "marked"}[verdict]
    enter(session, WhoAndWhen(who.by, at), "verdict", who.reason, position=position, verdict=word)


@log.command
def verdict(
    session: Path,
    result: Literal["pass", "fail"],
    /,
    *,
    criterion: str,
    position: Position = "",
    serial: Serial = "",
    who: WhoAndWhen,
) -> None:
    """Say whether a specimen, or with no position the whole test, met a criterion."""
    enter(
        session,
        who,
        "result",
        position=position,
        serial=serial,
        passed=result == "pass",
        criterion=criterion,
    )


@log.command
def replace(
    session: Path,
    /,
    *,
    position: Position,
    new: Described = NOT_DESCRIBED,
    reason: str = "",
    who: WhoAndWhen,
) -> None:
    """Log that a new specimen has been mounted. It gets its own outcome and a fresh detector."""
    enter(
        session,
        who,
        "replaced",
        reason,
        position=position,
        emptied=new.emptied(),
        specimen=new.values(),
    )


@log.command
def specimen(
    session: Path, /, *, position: Position, it: Described = NOT_DESCRIBED, who: WhoAndWhen
) -> None:
    """Describe the specimen with this serial, or else the one that is mounted."""
    enter(session, who, "specimen", position=position, emptied=it.emptied(), specimen=it.values())


@log.command
def disconnect(session: Path, /, *, position: Position, at: str = "", who: Who) -> None:
    """Log that a specimen has been disconnected on purpose, so that it is no open lead."""
    enter(session, WhoAndWhen(who.by, at), "removed", who.reason, position=position)


@log.command
def reconnect(session: Path, /, *, position: Position, at: str = "", who: Who) -> None:
    """Log that a specimen has been connected again."""
    enter(session, WhoAndWhen(who.by, at), "restored", who.reason, position=position)


@log.command
def switch_off(session: Path, /, *, who: Who) -> None:
    """Announce that the voltage is switched off on purpose, so that this raises no alarm."""
    enter(session, WhoAndWhen(who.by), "switch-off", who.reason)


@log.command
def withdraw(session: Path, number: int, /, *, who: Who) -> None:
    """Withdraw an entry that was made by mistake. It stays in the log, marked."""
    enter(session, WhoAndWhen(who.by, corrects=number), "withdrawn", who.reason)


@log.command
def acknowledge(session: Path, /, *, who: Who) -> None:
    """Acknowledge the alarms that are waiting now."""
    from labapp.testlog.commands import Acknowledge
    from labapp.workflows.review import read_test

    waiting = read_test(session)[0].alarms.unacknowledged
    give(session, Acknowledge, who, alarms=[alarm.id for alarm in waiting])


@log.command
def shelve(
    session: Path, alarm: str, /, *, position: Position = "", length: str = "15m", who: Who
) -> None:
    """Keep one alarm, such as watch or "open lead", quiet for up to 8 h."""
    from labapp.formats.units import parse_duration
    from labapp.testlog.commands import Shelve

    minutes = parse_duration(length, "--length") / 60
    give(
        session,
        Shelve,
        who,
        position=position_of(session, position),
        alarm=alarm.lower(),
        minutes=minutes,
    )


@log.command
def unshelve(session: Path, alarm: str, /, *, position: Position = "", who: Who) -> None:
    """Lift a shelf. The alarm sounds again if its cause is still there."""
    from labapp.testlog.commands import Unshelve

    give(session, Unshelve, who, position=position_of(session, position), alarm=alarm.lower())


@log.command
def pause(session: Path, /, *, who: Who, with_voltage_on: bool = False) -> None:
    """Stop recording for now. Switching the voltage off needs no pause.

    Parameters
    ----------
    session
        The session's .h5 file.
    with_voltage_on
        Do not ask first, even if the voltage is on.
    """
    from rich.prompt import Confirm

    from labapp.testlog.commands import Pause
    from labapp.testlog.decisions import pause_needs_consent
    from labapp.workflows.review import read_test

    if not with_voltage_on and os.isatty(0) and pause_needs_consent(*read_test(session)):
        question = "The voltage is on, and nothing will watch the insulators. Pause all the same?"
        with_voltage_on = Confirm.ask(question, default=False)
    give(session, Pause, who, with_voltage_on=with_voltage_on)


@log.command
def end(session: Path, /, *, who: Who) -> None:
    """Stop recording for good, and seal the session."""
    from labapp.core import UserError
    from labapp.testlog.commands import End
    from labapp.workflows import log as logbook

    give(session, End, who)
    if (sealing := logbook.seal_if_ended(session, who.by)) and (message := sealing.complaint()):
        raise UserError(message)
