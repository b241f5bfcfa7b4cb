"""Commands that work on stored files."""

from pathlib import Path
from typing import Literal

from labapp.cli.output import print_json, progress_bar, remark

Decimal = Literal["point", "comma"]
DateOrder = Literal["day-first", "month-first"]


def import_(
    file: Path,
    /,
    *,
    out: Path,
    unit: str | None = None,
    interval: str | None = None,
    decimal: Decimal | None = None,
    dates: DateOrder | None = None,
    json: bool = False,
) -> None:
    """Make a session from a CSV or text table. The options supply what the file does not say.

    Parameters
    ----------
    file
        A table with a column of RMS current for each insulator.
    out
        The new session's .h5 file.
    unit
        The unit of the currents: A, mA or uA.
    interval
        The time between rows, such as 1s.
    decimal
        The decimal mark, where 1,234 could be read two ways.
    dates
        The order in a date such as 01/02/2024.
    json
        Describe the new session in JSON.
    """
    from labapp.formats.importing import import_file
    from labapp.formats.text import read_text
    from labapp.formats.units import parse_duration
    from labapp.session import refuse_existing

    refuse_existing(out)
    interval_s = None if interval is None else parse_duration(interval, "--interval")
    for text in import_file(read_text(file, decimal, dates), out, unit, interval_s):
        remark(text)
    info(out, json=json)


def info(
    file: Path,
    /,
    *,
    decimal: Decimal | None = None,
    dates: DateOrder | None = None,
    json: bool = False,
) -> None:
    """Describe a session, or a table as it is read.

    Parameters
    ----------
    file
        A session, or a file that could be imported.
    decimal
        The decimal mark, where 1,234 could be read two ways.
    dates
        The order in a date such as 01/02/2024.
    json
        Print JSON.
    """
    from labapp.cli import describe
    from labapp.session import is_session

    if is_session(file):
        description = describe.session(file)
    else:
        from labapp.formats.text import read_text

        description = describe.data_file(read_text(file, decimal, dates))
    if json:
        print_json(description)
    else:
        describe.show(file, description)


def report(session: Path, /, *, out: Path) -> None:
    """Write the test report as a PDF.

    Parameters
    ----------
    session
        The session's .h5 file.
    out
        The PDF file.
    """
    from labapp.report import write_report

    with progress_bar(session.name) as progress:
        write_report(session, out, progress)
    print(f"Wrote {out}.")


def verify(session: Path, /, *, json: bool = False) -> None:
    """Read a whole session and compare it with its checksums.

    Parameters
    ----------
    session
        The session's .h5 file.
    json
        Print JSON.
    """
    from labapp.records import UserError
    from labapp.session import open_session

    with open_session(session) as opened:
        if damage := opened.damage():
            raise UserError(f"{session} is damaged: {'; '.join(damage)}. It has not been changed.")
    if json:
        print_json({"whole": True, "sealed": opened.sealed, "records": opened.counts["records"]})
    else:
        sealed = "sealed" if opened.sealed else "not sealed yet"
        print(f"{session} is whole: {opened.counts['records']:,} records, {sealed}.")


def backtest(
    session: Path,
    /,
    *more: Path,
    rig: Path | None = None,
    forecasts: Path | None = None,
    plot: Path | None = None,
    json: bool = False,
) -> None:
    """Run the live forecasts and alarms over sessions, and score them.

    Parameters
    ----------
    session
        A session's .h5 file.
    more
        Further sessions, scored together with it.
    rig
        Use this rig file's alarm and forecast settings instead of each session's own.
    forecasts
        Write every forecast to this CSV file (one session only).
    plot
        Draw currents, alarms and flashovers in this PNG, PDF or SVG file.
    json
        Print JSON.
    """
    from labapp import backtest as scoring
    from labapp.cli import scores
    from labapp.records import UserError
    from labapp.rig import load_rig
    from labapp.session import is_session

    if forecasts and more:
        raise UserError("--forecasts takes one session at a time.")
    for output in (forecasts, plot):
        if output and is_session(output):
            raise UserError(f"{output} is a session's name, and labapp never overwrites a session.")
    other = load_rig(rig) if rig else None
    forecast, alarms = (other.forecast, other.alarms) if other else (None, None)
    results = {}
    for path in (session, *more):
        with progress_bar(path.name) as progress:
            results[str(path)] = scoring.backtest(path, forecast, alarms, progress)
    if forecasts:
        scores.write_forecasts(results[str(session)].forecasts, forecasts)
    if plot:
        from labapp.backtest.figure import draw_backtests

        draw_backtests(results, plot)
    if json:
        print_json(scores.as_json(results))
    else:
        scores.show(results)
