"""Commands that work on stored sessions."""

from pathlib import Path

from labapp.cli.output import print_json, progress_bar, refuse_sessions, save_figure


def report(session: Path, /, *, out: Path) -> None:
    """Write the test report as a PDF.

    Parameters
    ----------
    session
        The session's .h5 file.
    out
        The PDF file.
    """
    from labapp.workflows import files

    with progress_bar(session.name) as progress:
        files.report(session, out, progress)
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
    from labapp.workflows import integrity

    found = integrity.verify(session)
    if json:
        result = {"whole": found.whole, "sealed": found.sealed, "records": found.records}
        recoveries = [recovery.text for recovery in found.recoveries]
        print_json(result | ({"recoveries": recoveries} if recoveries else {}))
    else:
        print(found.text(str(session)))


def recover(session: Path, /) -> None:
    """Save all that is sound of a damaged session. The damaged files are kept beside it.

    Parameters
    ----------
    session
        The session's .h5 file.
    """
    from labapp.workflows import integrity

    recovery = integrity.recover(session)
    print(recovery.text if recovery else f"{session} is not damaged, and has not been changed.")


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
    from labapp.core import UserError
    from labapp.rig import load_rig

    if forecasts and more:
        raise UserError("--forecasts takes one session at a time.")
    refuse_sessions(forecasts, plot)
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

        save_figure(draw_backtests(results), plot)
    if json:
        print_json(scores.as_json(results))
    else:
        scores.show(results)
