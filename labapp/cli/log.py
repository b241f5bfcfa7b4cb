"""`labapp log`: the logbook, the alarms, and pausing and ending, from a terminal."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter

from labapp.cli.output import print_json, print_table, remark

if TYPE_CHECKING:
    from labapp.testlog.commands import Signed
    from labapp.testlog.entries import Entry
    from labapp.testlog.salinity import MeterReading

log = App(
    name="log",
    help="Write in a test's log while it is recording, paused or sealed, as in "
    '`labapp log S.h5 note "Nozzle 2 drips" --by Ana`.',
)
FreeText = Annotated[str, Parameter(allow_leading_hyphen=True)]


def subcommand_first(arguments: Sequence[str]) -> list[str]:
    """Turn `log S.h5 note` into `log note S.h5`, which is how the parser wants it."""
    match arguments:
        case ["log", session, *rest] if session not in log and not session.startswith("-"):
            if rest and not rest[0].startswith("-"):
                return ["log", rest[0], session, *rest[1:]]
            return ["log", "list", session, *rest]
    return list(arguments)


@Parameter(name="*")
@dataclass(frozen=True)
class Who:
    """Who gives a command, and why.

    Parameters
    ----------
    by
        Your name, which goes into the log.
    reason
        Why.
    """

    by: str
    reason: str = ""


@Parameter(name="*")
@dataclass(frozen=True)
class WhoAndWhen:
    """Who makes an entry, and when it happened.

    Parameters
    ----------
    by
        Your name, which goes into the log.
    at
        A test time such as 1:30 or 1:30:05, or "10 min ago". By default now, or the test's end.
    corrects
        The number of the entry that this replaces, from `labapp log S.h5`.
    """

    by: str
    at: str = ""
    corrects: int | None = None


@Parameter(name="*")
@dataclass(frozen=True)
class Meter:
    """A conductivity meter's reading.

    Parameters
    ----------
    conductivity
        What the meter shows.
    unit
        Its unit.
    water
        The water's temperature in °C.
    compensated
        The meter already corrects to 25 °C.
    """

    conductivity: str | None = None
    unit: Literal["uS/cm", "µS/cm", "mS/cm", "S/m"] | None = None
    water: str | None = None
    compensated: bool = False

    def reading(self) -> "MeterReading":
        """Return it as numbers."""
        from labapp.core import UserError
        from labapp.testlog.salinity import MeterReading

        if (conductivity := _number(self.conductivity, "--conductivity")) is None or not self.unit:
            raise UserError("Give --conductivity and its --unit: uS/cm, mS/cm or S/m.")
        unit, water_c = self.unit.replace("u", "µ"), _number(self.water, "--water")
        return MeterReading(conductivity, unit, water_c, self.compensated)


@Parameter(name="*")
@dataclass(frozen=True)
class Described:
    """A specimen.

    Parameters
    ----------
    serial
        Its serial number.
    type
        Its type.
    material
        Its material.
    creepage
        Its creepage distance in mm.
    """

    serial: str = ""
    type: str = ""
    material: str = ""
    creepage: str | None = None

    def values(self) -> dict[str, object]:
        """Return it as the log has it."""
        texts = {"serial": self.serial, "type": self.type, "material": self.material}
        return {**texts, "creepage_mm": _number(self.creepage, "--creepage")}


_NO_READING, _NOT_DESCRIBED = Meter(), Described()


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
def note(session: Path, text: FreeText, /, *, position: int = 0, who: WhoAndWhen) -> None:
    """Write a note, on the whole chamber or on one position."""
    _enter(session, who, "note", position=position, note=text.strip())


@log.command
def salinity(
    session: Path,
    kg_m3: str | None = None,
    /,
    *,
    meter: Meter = _NO_READING,
    pressure: str | None = None,
    flow: str | None = None,
    who: WhoAndWhen,
) -> None:
    """Log a salinity step, in kg/m³ or from a meter, with the pressure in bar and flow in mL/s."""
    from labapp.core import UserError
    from labapp.testlog.salinity import salinity_step

    if (typed := _number(kg_m3, "The salinity")) is not None and meter != _NO_READING:
        raise UserError("Give the salinity in kg/m³ or a meter's reading, not both.")
    reading = meter.reading() if typed is None else typed
    step = salinity_step(reading, _number(pressure, "--pressure"), _number(flow, "--flow"))
    _give_entry(session, who, step)


@log.command
def esdd(
    session: Path,
    /,
    *,
    position: int,
    meter: Meter = _NO_READING,
    volume: str,
    area: str,
    who: WhoAndWhen,
) -> None:
    """Log the salt washed off a specimen, from the water's volume in cm³ and the area in cm²."""
    from labapp.formats.units import parse_number
    from labapp.testlog.salinity import salt_deposit

    sizes = parse_number(volume, "--volume"), parse_number(area, "--area")
    deposit = salt_deposit(meter.reading(), *sizes)
    _give_entry(session, who, deposit.model_copy(update={"position": position}))


@log.command
def inspection(
    session: Path, text: FreeText, /, *, position: int, erosion: str | None = None, who: WhoAndWhen
) -> None:
    """Log what a specimen looks like, with its deepest erosion in mm."""
    erosion_mm = _number(erosion, "--erosion")
    _enter(session, who, "inspection", position=position, findings=text, erosion_mm=erosion_mm)


@log.command
def flashover(
    session: Path,
    verdict: Literal["confirm", "reject", "mark"],
    /,
    *,
    position: int = 0,
    at: str = "",
    who: Who,
) -> None:
    """Confirm or reject the flashover, or the possible one, --at a time, or mark a missed one."""
    word = {"confirm": "confirmed", "reject": "rejected", "mark": "marked"}[verdict]
    _enter(session, WhoAndWhen(who.by, at), "verdict", who.reason, position=position, verdict=word)


@log.command
def verdict(
    session: Path,
    result: Literal["pass", "fail"],
    /,
    *,
    criterion: str,
    position: int = 0,
    who: WhoAndWhen,
) -> None:
    """Say whether a specimen, or with no position the whole test, met a criterion."""
    _enter(session, who, "result", position=position, passed=result == "pass", criterion=criterion)


@log.command
def replace(
    session: Path,
    /,
    *,
    position: int,
    new: Described = _NOT_DESCRIBED,
    reason: str = "",
    who: WhoAndWhen,
) -> None:
    """Log that a new specimen has been mounted. It gets its own outcome and a fresh detector."""
    _enter(session, who, "replaced", reason, position=position, specimen=new.values())


@log.command
def specimen(
    session: Path, /, *, position: int, it: Described = _NOT_DESCRIBED, who: WhoAndWhen
) -> None:
    """Describe the specimen that is mounted, where the test sheet is silent or wrong."""
    _enter(session, who, "specimen", position=position, specimen=it.values())


@log.command
def disconnect(session: Path, /, *, position: int, at: str = "", who: Who) -> None:
    """Log that a specimen has been disconnected on purpose, so that it is no open lead."""
    _enter(session, WhoAndWhen(who.by, at), "removed", who.reason, position=position)


@log.command
def reconnect(session: Path, /, *, position: int, at: str = "", who: Who) -> None:
    """Log that a specimen has been connected again."""
    _enter(session, WhoAndWhen(who.by, at), "restored", who.reason, position=position)


@log.command
def switch_off(session: Path, /, *, who: Who) -> None:
    """Announce that the voltage is switched off on purpose, so that this raises no alarm."""
    _enter(session, WhoAndWhen(who.by), "switch-off", who.reason)


@log.command
def withdraw(session: Path, number: int, /, *, who: Who) -> None:
    """Withdraw an entry that was made by mistake. It stays in the log, marked."""
    _enter(session, WhoAndWhen(who.by, corrects=number), "withdrawn", who.reason)


@log.command
def acknowledge(session: Path, /, *, who: Who) -> None:
    """Acknowledge the alarms that are waiting now."""
    from labapp.testlog.commands import Acknowledge
    from labapp.workflows.review import read_test

    waiting = read_test(session)[0].alarms.unacknowledged
    _give(session, Acknowledge, who, alarms=[alarm.id for alarm in waiting])


@log.command
def shelve(
    session: Path, alarm: str, /, *, position: int = 0, length: str = "15m", who: Who
) -> None:
    """Keep one alarm, such as watch or "open lead", quiet for up to 8 h."""
    from labapp.formats.units import parse_duration
    from labapp.testlog.commands import Shelve

    minutes = parse_duration(length, "--length") / 60
    _give(session, Shelve, who, position=position, alarm=alarm.lower(), minutes=minutes)


@log.command
def unshelve(session: Path, alarm: str, /, *, position: int = 0, who: Who) -> None:
    """Lift a shelf. The alarm sounds again if its cause is still there."""
    from labapp.testlog.commands import Unshelve

    _give(session, Unshelve, who, position=position, alarm=alarm.lower())


@log.command
def pause(session: Path, /, *, who: Who) -> None:
    """Stop recording for now. Switching the voltage off needs no pause."""
    from labapp.testlog.commands import Pause

    _give(session, Pause, who)


@log.command
def end(session: Path, /, *, who: Who) -> None:
    """Stop recording for good, and seal the session."""
    from labapp.core import UserError
    from labapp.testlog.commands import End
    from labapp.workflows import log as logging
    from labapp.workflows.start import Launch

    _give(session, End, who)
    if logging.needs_sealing(session) and (message := Launch.resume(session, who.by).complaint()):
        raise UserError(message)


def _number(text: str | None, what: str) -> float | None:
    from labapp.formats.units import parse_number

    return None if text is None else parse_number(text, what)


def _enter(session: Path, who: WhoAndWhen, kind: str, reason: str = "", **values: object) -> None:
    from labapp.testlog import Entry, Kind
    from labapp.testlog.commands import made
    from labapp.testlog.rows import TYPES

    entry = made(TYPES[Kind(kind)], **values)
    assert isinstance(entry, Entry)
    _give_entry(session, who, entry, reason)


def _give_entry(session: Path, who: WhoAndWhen, entry: "Entry", reason: str = "") -> None:
    from labapp.testlog.commands import Enter
    from labapp.workflows.log import parse_when
    from labapp.workflows.review import read_test

    at_s = parse_when(who.at, read_test(session)[0], "--at:") if who.at else None
    entry = entry.model_copy(update={"corrects": who.corrects})
    _give(session, Enter, Who(who.by, reason), entry=entry, at_s=at_s)


def _give(session: Path, kind: "type[Signed]", who: Who, **values: object) -> None:
    from labapp.core import hms
    from labapp.testlog import Entry
    from labapp.testlog.commands import End, Pause, made
    from labapp.workflows.log import give, wait_until_stopped
    from labapp.workflows.review import read_test

    command = made(kind, by=who.by, reason=who.reason, **values)
    for text in give(session, command):
        remark(text)
    if isinstance(command, Pause | End):
        wait_until_stopped(session)
    test, _ = read_test(session)
    for number, event in enumerate(test.events):
        if isinstance(event, Entry) and event.command_id == command.id:
            print(f"Entry {number}, {hms(event.time_s)}, {test.name(event.position)}: {event.text}")
            return
    print("The recorder has taken it.")
