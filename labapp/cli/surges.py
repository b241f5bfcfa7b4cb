"""The commands for surge levels from weather."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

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
    from labapp.formats.readers.pieces import Options

surges = App(name="surges", help="Classify hourly surge levels from the weather.")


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
        from labapp.formats.readers.pieces import Options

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
    from labapp.research.surges.hours import read_weather, session_hours
    from labapp.rig import load_rig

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
    from labapp.core import UserError
    from labapp.research.surges.hours import read_weather
    from labapp.research.surges.simulation import coastal_weather, with_surges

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
    from labapp.research.surges import results, training
    from labapp.research.surges.hours import read_hours
    from labapp.rig import Workspace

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
    from labapp.research.surges import results
    from labapp.research.surges.classifier import Classifier
    from labapp.research.surges.hours import read_hours

    refuse_sessions(out, plot)
    classified = Classifier.load(model).classify(read_hours(table, reading.options()))
    classified.write(out)
    if plot:
        save_figure(results.levels_figure(classified), plot)
    print(f"Wrote {len(classified.table):,} hours{results.mark(classified)} to {out}.")
