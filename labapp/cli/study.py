"""The command that compares forecasters."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from labapp.cli.output import (
    print_json,
    print_table,
    progress_bar,
    refuse_sessions,
    remark,
    save_figure,
)


def study(
    session: Path,
    /,
    *,
    insulator: int = 1,
    protocol: Literal["causal", "published"] = "causal",
    models: str | None = None,
    set_: Annotated[list[str] | None, Parameter(name="--set")] = None,
    tables: str | None = None,
    horizon: str | None = None,
    repeats: int | None = None,
    seed: int = 0,
    out: Path | None = None,
    plot: Path | None = None,
    save_to: Path | None = None,
    json: bool = False,
    workspace: Path | None = None,
) -> None:
    """Compare forecasters on one insulator. An interrupted study carries on when run again.

    Parameters
    ----------
    session
        The session's .h5 file.
    insulator
        Its position, from 1.
    protocol
        Causal sees only the past. Published is the 2022 study's, whose wavelet looks ahead.
    models
        Any of gmdh, anfis, lstm, bagging, boosting, subspace and stacking, each also with wavelet-
        before it. Persistence and a linear model are always there.
    set_
        Values to sweep, as in layers=1,2,3 or depth=1,2. May be repeated.
    tables
        Instead of --models, the published tables: all, or numbers such as 1,7.
    horizon
        How far ahead, such as 60s. By default one step of five records.
    repeats
        Seeded runs of each model: 1, or 5 in Tables 6 and 8.
    seed
        Of the first run.
    out
        Write the results to this CSV file.
    plot
        Draw observed against predicted in this PNG, PDF or SVG file.
    save_to
        Put the best GMDH and ANFIS settings into this rig file.
    json
        Print JSON.
    workspace
        The folder that keeps an interrupted study's results.
    """
    from labapp.core import UserError
    from labapp.formats.units import parse_duration
    from labapp.research.study import run
    from labapp.rig import Workspace
    from labapp.workflows import study as studying

    refuse_sessions(out, plot)
    numbers = []
    if tables is not None:
        known = {str(number): number for number in studying.TABLES}
        named = list(known) if tables.lower() == "all" else tables.replace(",", " ").split()
        if models or set_ or not named or not set(named) <= set(known):
            raise UserError("--tables takes all, or numbers from 1 to 8, and no --models or --set.")
        numbers = [known[name] for name in named]
    horizon_s = parse_duration(horizon, "--horizon") if horizon else None
    asked = studying.StudyRequest(
        insulator, protocol, models, set_ or (), numbers, horizon_s, repeats, seed
    )
    with progress_bar("Fitting") as progress:
        done = studying.study(session, asked, Workspace.find(workspace), progress)

    if json:
        print_json(
            {
                "protocol": protocol,
                "horizon_s": done.horizon_s,
                "simulated": done.series.simulated,
                "results": done.results,
            }
        )
    if out or plot or not json:
        from labapp.research.study import results

        for number in dict.fromkeys(row["table"] for row in done.results) if not json else ():
            rows = [results.cells(row) for row in done.results if row["table"] == number]
            print_table(
                f"Table {number}: {results.title(done)}" if number else results.title(done),
                results.HEADINGS,
                rows,
                numbers=False,
            )
        if out:
            results.write_csv(done, out)
        if plot:
            save_figure(results.figure(done), plot)
    for text in [*done.remarks, *([run.save_winners(done, save_to)] if save_to else [])]:
        remark(text)
