"""The hourly table: a DataFrame by the hour's start on the lab's clock."""

import re
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from labapp.core import CONDITIONS, Floats, UserError
from labapp.formats.marks import never_a_formula
from labapp.formats.readers.pieces import Options, usual_step
from labapp.formats.readers.reading import read_file
from labapp.rig.settings import SurgeSettings
from labapp.session import open_session
from labapp.testlog import Header

LEVELS = 6
COUNTS = tuple(f"surges_{level}" for level in range(1, LEVELS))
MAX_HOURS = 200_000
_HOUR = pd.Timedelta(hours=1)
_DIRECTION = re.compile(r"(?!.*_(sin|cos)$).*(\bdir\b|direc|_dir|dire[cç][aã]o)", re.I)
_RAIN = re.compile(r"(?!.*(rate|taxa)).*(rain|precip|chuva)", re.I)
# A Vantage Pro2 Plus export that has lost its heading: the columns worth naming, by place.
_DAVIS = {
    3: "Temp Out",
    6: "Out Hum",
    7: "Dew Pt.",
    8: "Wind Speed",
    9: "Wind Dir",
    11: "Hi Speed",
    17: "Bar",
    18: "Rain",
    20: "Solar Rad",
}


@dataclass(frozen=True)
class Hours:
    """Weather, and if known each hour's `level` and counts. An hour with no row is a gap."""

    table: pd.DataFrame
    simulated: bool = False

    @property
    def features(self) -> list[str]:
        """The columns that a model may use. The counts would give the level away."""
        return [name for name in self.table.columns if name not in ("level", *COUNTS)]

    def write(self, path: Path) -> None:
        """Write a CSV file that `read_hours` reads."""
        marked = self.table.assign(**({"source": "simulated"} if self.simulated else {}))
        safe = marked.rename(columns=never_a_formula)
        safe.to_csv(path, index_label="time", float_format="%.6g", date_format="%Y-%m-%d %H:%M")


def _read(path: Path, options: Options) -> tuple[pd.DataFrame, bool, bool]:
    """Return any table by time, and whether it has true dates and is marked as simulated."""
    frames, simulated, dated, last_s = [], False, False, -np.inf
    for piece in read_file(path, options):
        if piece.time_s is None:
            raise UserError(f"{path} has no column of times. Add one named time.")
        if (back := ~(np.diff(piece.time_s, prepend=last_s) > 0)).any():
            raise UserError(
                f"{piece.place(int(back.argmax()))}: the time runs backwards or stands still. Are "
                "day and month "
                "swapped on some rows? If the file has a sound date column, name it with "
                "--date-column."
            )
        last_s, dated = piece.time_s[-1], piece.zero is not None
        zero = pd.Timestamp(piece.zero.replace(tzinfo=None) if piece.zero else "2000-01-01")
        names = [
            c.name + ("" if c.unit != "deg" or _DIRECTION.match(c.name) else " dir")
            for c in piece.columns
        ]
        frames.append(pd.DataFrame(piece.values, zero + pd.to_timedelta(piece.time_s, "s"), names))
        simulated |= any(text.lower() == "simulated" for _, text in piece.notes)
    return pd.concat(frames), dated, simulated


def read_hours(path: Path, options: Options) -> Hours:
    """Read a table with a row an hour."""
    table, dated, simulated = _read(path, options)
    table = table.rename(columns=lambda name: "level" if name.lower() == "level" else name)
    if len(table) > MAX_HOURS:
        raise UserError(f"{path} has over {MAX_HOURS:,} hours.")
    time_s = (table.index - table.index[0]).total_seconds().to_numpy()
    step_s = usual_step(time_s) or 3600
    if dated and abs(step_s - 3600) > 60:
        raise UserError(
            f"{path} has a row every {step_s:g} s. `labapp surges table` makes hourly rows."
        )
    hour = np.rint(time_s / (3600 if dated else step_s))
    if (np.diff(hour) == 0).any() or hour[-1] > 10 * MAX_HOURS:
        raise UserError(f"{path} does not have its rows a whole number of hours apart.")
    table.index = table.index[0] + pd.to_timedelta(hour, "h")
    if "level" in table and len(
        wrong := table["level"].dropna().pipe(lambda s: s[~s.isin(range(LEVELS))])
    ):
        raise UserError(
            f"{path}: a level is a whole number from 0 to 5, and {wrong.iloc[0]:g} is not."
        )
    return Hours(_with_angles(table), simulated)


def read_weather(path: Path, options: Options) -> pd.DataFrame:
    """Return a station's export by the hour. Each of its times is the end of an interval."""
    table, dated, _ = _read(path, options)
    if not dated:
        raise UserError(
            f"{path} does not give dates that can be read one way only. Try --dates day-first."
        )
    if len(table.columns) == 36 and table.columns[6] == "column 9 dir":
        table = table.iloc[:, [place - 3 for place in _DAVIS]].set_axis(
            list(_DAVIS.values()), axis=1
        )
    table.index = pd.DatetimeIndex(table.index) - timedelta(seconds=1)
    hourly = _by_hour(_with_angles(table))
    # A calm has no direction, which is not a missing reading.
    return hourly.fillna({name: 0.0 for name in hourly.columns if name.endswith(("_sin", "_cos"))})


def _with_angles(table: pd.DataFrame) -> pd.DataFrame:
    """Replace each direction by its sine and cosine, since 359° and 1° do not average to 180°."""
    for name in [name for name in table.columns if _DIRECTION.match(name)]:
        angle = np.radians(table[name])
        table = table.drop(columns=name).assign(
            **{f"{name}_sin": np.sin(angle), f"{name}_cos": np.cos(angle)}
        )
    return table


def _by_hour(table: pd.DataFrame) -> pd.DataFrame:
    hours = table.groupby(pd.DatetimeIndex(table.index).floor("h"))
    hourly = hours.mean()
    for name in filter(_RAIN.match, table.columns):
        hourly[name] = hours[name].sum(min_count=1)
    return hourly.dropna(axis=1, how="all")


def level_of(counts: Floats, least_count: int) -> Floats:
    """Return the highest level that enough surges reach, from counts (hours, 5) per bin.

    >>> level_of(np.array([[0, 0, 0, 0, 0], [9, 1, 0, 1, 0]]), least_count=2).tolist()
    [0, 2]
    """
    return np.asarray((np.cumsum(counts[:, ::-1], axis=1) >= least_count).sum(axis=1))


def _zero(header: Header) -> pd.Timestamp:
    return pd.Timestamp(header.started.replace(tzinfo=None) if header.started else "2000-01-01")


def first_hour(header: Header) -> pd.Timestamp:
    """Return the hour in which a session began. One with no date begins at a made-up midnight."""
    return _zero(header).floor("h")


def session_hours(
    path: Path,
    position: int,
    settings: SurgeSettings | None = None,
    weather: pd.DataFrame | None = None,
) -> Hours:
    """Count an insulator's surges by the hour, beside `weather` or the session's own readings."""
    with open_session(path) as session:
        header, rig = session.header, session.state().rig
        names = ["time_s", "rms_ma", "positive_peak_ma", "negative_peak_ma", *CONDITIONS]
        column = session.index_of(position)
        records = session.records(names).insulator(column)
    settings = settings or (rig.surges if rig else SurgeSettings())
    if weather is not None and header.started is None:
        raise UserError(
            f"{path} has no date, so no weather can be joined to it. Import it again with --start."
        )
    peak_ma = np.sqrt(2) * records["rms_ma"]
    if "positive_peak_ma" in records.columns:
        peak_ma = np.maximum(records["positive_peak_ma"], -records["negative_peak_ma"])
    present = ~np.isnan(peak_ma)
    index = _zero(header) + pd.to_timedelta(records.time_s[present], "s")
    bins = np.searchsorted(settings.edges_ma, peak_ma[present], "right")
    hours = pd.DataFrame({name: bins == n for n, name in enumerate(COUNTS, 1)}).groupby(
        index.floor("h")
    )
    counts = hours.sum()[hours.size() * header.interval_s >= 1800]
    if not len(counts):
        raise UserError(f"{path} has no hour with at least 30 minutes of records.")
    counts.insert(0, "level", level_of(counts.to_numpy(), settings.least_count))
    own = _by_hour(
        pd.DataFrame({n: records[n][present] for n in CONDITIONS if n in records.columns}, index)
    )
    table = counts.join(
        own if weather is None else weather, how="inner" if weather is not None else "left"
    )
    if not len(table):
        raise UserError(
            f"The weather file covers none of the session's hours, from {counts.index[0]} on."
        )
    if weather is not None:  # the hours before the test give its first hours their past
        table = counts.join(
            weather[weather.index >= counts.index[0] - 72 * _HOUR], how="outer"
        ).loc[: counts.index[-1]]
    return Hours(table, header.origin == "simulated")
