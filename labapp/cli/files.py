"""Commands that bring other programs' files in, and take data out."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from labapp.cli.output import print_json, progress_bar, remark

if TYPE_CHECKING:
    from labapp.formats.readers.pieces import Options


@Parameter(name="*")
@dataclass(frozen=True)
class Reading:
    """What a file may not say.

    Parameters
    ----------
    unit
        Of columns that state none: A, mA, uA, or V across the shunts of --rig.
    interval
        The time between rows, such as 1s, where the file has no usable times.
    column
        What one column is, by its name or its number in `labapp info`, as in 3=kV or Spare=skip.
        May be repeated.
    decimal
        The decimal mark, where 1,234 could be read two ways.
    dates
        The order in a date such as 01/02/2024.
    sheet
        Which sheet of a spreadsheet.
    ignore_times
        Space the rows by --interval, whatever times the file has.
    start
        When a file began, such as "2022-04-18 08:00". Give it once for each file.
    """

    unit: str | None = None
    interval: str | None = None
    column: list[str] = field(default_factory=list)
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    sheet: str | None = None
    ignore_times: bool = False
    start: list[str] = field(default_factory=list)

    def options(self) -> "Options":
        """Return these as the readers take them."""
        from labapp.core import UserError
        from labapp.formats.readers.pieces import Options
        from labapp.formats.units import parse_duration, parse_moment

        if wrong := [text for text in self.column if "=" not in text]:
            raise UserError(f"--column {wrong[0]!r} needs a role, as in 3=kV or Spare=skip.")
        return Options(
            self.unit,
            None if self.interval is None else parse_duration(self.interval, "--interval"),
            {name: role for name, _, role in (text.rpartition("=") for text in self.column)},
            self.decimal,
            self.dates,
            self.sheet,
            self.ignore_times,
            [parse_moment(text, "--start") for text in self.start],
        )


_NOTHING_SAID = Reading()


def import_(
    file: Path,
    /,
    *more: Path,
    out: Path,
    reading: Reading = _NOTHING_SAID,
    rig: Path | None = None,
    json: bool = False,
) -> None:
    """Make a session from LabVIEW, text, spreadsheet or MATLAB files.

    Parameters
    ----------
    file
        An .lvm, .tdms, .csv, .txt, .xlsx or .mat file.
    more
        Further files of the same test, such as one a day.
    out
        The new session's .h5 file.
    rig
        The rig file whose shunts and divider turn volts into mA and kV.
    json
        Describe the new session in JSON.
    """
    from labapp.workflows.files import import_files

    with progress_bar(file.name) as progress:
        remarks = import_files([file, *more], out, reading.options(), rig, progress)
    for text in remarks:
        remark(text)
    info(out, json=json)


def info(file: Path, /, *, reading: Reading = _NOTHING_SAID, json: bool = False) -> None:
    """Describe a session, or any file that could be imported, as it is read.

    Parameters
    ----------
    file
        A session or a data file.
    json
        Print JSON.
    """
    from labapp.cli import describe
    from labapp.session import is_session

    description = (
        describe.session(file) if is_session(file) else describe.data_file(file, reading.options())
    )
    if json:
        print_json(description)
    else:
        describe.show(file, description)


def export(
    session: Path,
    /,
    *,
    out: Path,
    from_: Annotated[str | None, Parameter(name="--from")] = None,
    to: str | None = None,
    positions: str = "",
    quantities: str = "rms_ma",
    decimal: Literal["point", "comma"] = "point",
) -> None:
    """Write a session's records and events for other programs.

    Parameters
    ----------
    session
        The session's .h5 file.
    out
        A .csv, .xlsx, .tdms or .mat file.
    from_
        The test time to begin at, such as 2h30m or 2:30.
    to
        The test time to end at.
    positions
        Which insulators, such as 1,3. By default all.
    quantities
        Which, such as rms_ma,phase_deg, or all.
    decimal
        The decimal mark of a CSV file. With a comma, the separator is a semicolon.
    """
    from labapp.core import UserError
    from labapp.formats.units import parse_test_time
    from labapp.formats.writers import exporting
    from labapp.workflows import files

    numbers = positions.replace(",", " ").split()
    if not all(map(str.isdecimal, numbers)):
        raise UserError(f"--positions {positions!r} is not a list of numbers, such as 1,3.")
    selection = exporting.Selection(
        parse_test_time(from_ or "0", "--from"),
        parse_test_time(to, "--to") if to else float("inf"),
        list(map(int, numbers)),
        quantities.lower().replace(",", " ").split() or ["rms_ma"],
        decimal == "comma",
    )
    with progress_bar(out.name) as progress:
        files.export(session, out, selection, progress)
    print(f"Wrote {out}.")
