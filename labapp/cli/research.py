"""Commands that compare models: the forecast study, and surge levels from weather."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter

from labapp.cli.output import (
    print_json,
    print_table,
    progress_bar,
    refuse_sessions,
    remark,
    save_figure,
)

if TYPE_CHECKING:
    from labapp.formats.pieces import Options

surges = App(name="surges", help="Classify hourly surge levels from the weather.")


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
    from labapp.formats.units import parse_duration
    from labapp.records import UserError
    from labapp.rig import Workspace
    from labapp.study import plans, run
    from labapp.study.series import load_series

    refuse_sessions(out, plot)
    if not (1 <= (1 if repeats is None else repeats) <= 1000 and seed >= 0):
        raise UserError("Use 1 to 1,000 repeats, and a seed from 0 up.")
    if tables is None:
        sweep = {
            key: values.split(",")
            for key, _, values in (text.partition("=") for text in set_ or ())
        }
        entries = plans.listed(models or plans.DEFAULT_MODELS, sweep, protocol, repeats or 1)
    else:
        numbers = list("12345678") if tables.lower() == "all" else tables.replace(",", " ").split()
        if models or set_ or not numbers or not set(numbers) <= set("12345678"):
            raise UserError("--tables takes all, or numbers from 1 to 8, and no --models or --set.")
        entries = plans.published_tables(list(map(int, numbers)), protocol, repeats or 5)
    horizon_s = parse_duration(horizon, "--horizon") if horizon else None
    with progress_bar("Fitting") as progress:
        done = run.run_study(
            load_series(session, insulator),
            entries,
            protocol,
            horizon_s,
            seed,
            Workspace.find(workspace).sweeps,
            progress,
        )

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
        from labapp.study import results

        for number in dict.fromkeys(row["table"] for row in done.results) if not json else ():
            rows = [results.cells(row) for row in done.results if row["table"] == number]
            print_table(
                f"Table {number}: " * bool(number) + results.title(done),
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


@Parameter(name="*")
@dataclass(frozen=True)
class Dates:
    """What a table may leave open.

    Parameters
    ----------
    dates
        The order in a date such as 01/02/24.
    date_column
        Which column has the date, if there are several.
    decimal
        The decimal mark, where 1,234 could be read two ways.
    """

    dates: Literal["day-first", "month-first"] | None = None
    date_column: str | None = None
    decimal: Literal["point", "comma"] | None = None

    def options(self) -> "Options":
        """Return these as the readers take them."""
        from labapp.formats.pieces import Options

        return Options(dates=self.dates, date_column=self.date_column, decimal=self.decimal)


_AS_FOUND = Dates()


@surges.command
def table(
    session: Path,
    /,
    *,
    out: Path,
    insulator: int = 1,
    weather: Path | None = None,
    rig: Path | None = None,
    reading: Dates = _AS_FOUND,
) -> None:
    """Count a session's surges by the hour, beside the weather.

    Parameters
    ----------
    session
        The session's .h5 file.
    out
        The CSV file to write.
    insulator
        Its position, from 1.
    weather
        A station's export. Without one, the session's own ambient readings.
    rig
        Take the bin edges from this rig file instead of the session's.
    """
    from labapp.rig import load_rig
    from labapp.surges.hours import read_weather, session_hours

    refuse_sessions(out)
    station = read_weather(weather, reading.options()) if weather else None
    hours = session_hours(session, insulator, load_rig(rig).surges if rig else None, station)
    hours.write(out)
    print(f"Wrote {len(hours.table):,} hours to {out}.")


@surges.command
def simulate(
    *,
    out: Path,
    weather: Path | None = None,
    days: int = 730,
    seed: int = 0,
    reading: Dates = _AS_FOUND,
) -> None:
    """Write an hourly table of SIMULATED surges.

    Parameters
    ----------
    out
        The CSV file to write.
    weather
        A station's export to derive them from. Without one, simulated coastal weather.
    days
        Of simulated weather.
    seed
        The same seed gives the same table.
    """
    from labapp.records import UserError
    from labapp.surges.hours import read_weather
    from labapp.surges.simulation import coastal_weather, with_surges

    refuse_sessions(out)
    if not (1 <= days <= 8000 and seed >= 0):
        raise UserError("Use 1 to 8,000 days, and a seed from 0 up.")
    hours = with_surges(
        read_weather(weather, reading.options()) if weather else coastal_weather(24 * days, seed),
        seed,
    )
    hours.write(out)
    print(f"Wrote {len(hours.table):,} SIMULATED hours to {out}.")


@surges.command
def train(
    table: Path,
    /,
    *,
    models: str = "cnn-gru",
    window: int = 24,
    epochs: int = 50,
    folds: int = 5,
    grid: int = 0,
    seed: int = 0,
    save: Path | None = None,
    plot: Path | None = None,
    reading: Dates = _AS_FOUND,
    json: bool = False,
    workspace: Path | None = None,
) -> None:
    """Score classifiers on unseen blocks of time. An interrupted run carries on when run again.

    Parameters
    ----------
    table
        Hourly rows of time, level and weather.
    models
        Any of cnn-gru, rnn, lstm, gru, bi-lstm and bi-gru. The baselines majority, last-hour and
        trees are always there.
    window
        Hours of weather that a model sees.
    epochs
        At most; training stops once it no longer gains.
    folds
        Blocks of time. With 1, only the last fifth is tested.
    grid
        Also try so many of the 162 published configurations.
    seed
        The same seed gives the same networks.
    save
        Train the best network on all hours, and save it in this .npz file.
    plot
        Draw the Pearson and confusion matrices in this PNG, PDF or SVG file.
    json
        Print JSON.
    workspace
        The folder that keeps an interrupted run's results.
    """
    from labapp.rig import Workspace
    from labapp.surges import results, training
    from labapp.surges.hours import read_hours

    refuse_sessions(plot)
    hours, plan = (
        read_hours(table, reading.options()),
        training.Training(models, window, epochs, folds, abs(seed), grid, save),
    )
    with progress_bar("Training") as progress:
        scores, remarks = training.train(hours, plan, Workspace.find(workspace).sweeps, progress)
    if json:
        print_json({"simulated": hours.simulated, "results": scores})
    else:
        print_table(
            f"On unseen hours{results.mark(hours)}", results.HEADINGS, map(results.cells, scores)
        )
    if plot:
        save_figure(results.training_figure(hours, scores), plot)
    for text in remarks:
        remark(text)


@surges.command
def classify(
    table: Path, /, *, model: Path, out: Path, plot: Path | None = None, reading: Dates = _AS_FOUND
) -> None:
    """Give each hour's expected level and the probability of each level.

    Parameters
    ----------
    table
        Hourly rows of weather, and of level if it is known.
    model
        A model saved by `labapp surges train`.
    out
        The CSV file to write.
    plot
        Draw expected against observed in this PNG, PDF or SVG file.
    """
    from labapp.surges import results
    from labapp.surges.classifier import Classifier
    from labapp.surges.hours import read_hours

    refuse_sessions(out, plot)
    classified = Classifier.load(model).classify(read_hours(table, reading.options()))
    classified.write(out)
    if plot:
        save_figure(results.levels_figure(classified), plot)
    print(f"Wrote {len(classified.table):,} hours{results.mark(classified)} to {out}.")
