"""Turning a file's time columns into seconds."""

import re
import warnings
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from labapp.core import Bools, Floats, UserError
from labapp.formats.readers.pieces import DateOrder
from labapp.formats.units import SECONDS, known_unit

LABVIEW_ZERO = datetime(1904, 1, 1, tzinfo=UTC)
_UNIX_ZERO = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_ZERO = datetime.fromisoformat("1899-12-30")
_DAY_S = 86_400
_TIME_NAME = re.compile(
    r"t|x|x_value|(.*[ _])?(time(stamp)?|elapsed)([ _].*)?|date(time)?|clock|tempo|zeit", re.I
)


def is_named_time(name: str) -> bool:
    """Whether a name alone says that a column is a time."""
    return bool(_TIME_NAME.fullmatch(name)) or (len(name) > 1 and known_unit(name) in SECONDS)


def is_time(name: str, unit: str | None) -> bool:
    """Whether a column of numbers is a time, by its heading."""
    if unit:
        return known_unit(unit) in SECONDS
    return is_named_time(name)


class Elapsed:
    """A column of numbers that are times. Its first values show whether it counts from an epoch."""

    def __init__(self, first: Floats, name: str, unit: str | None) -> None:
        unit = known_unit(unit or name)
        self._scale, self._digits, self.zero = SECONDS.get(unit or "s", 1.0), 12, None
        if unit in (None, "s") and 2.8e9 < first[0] < 4.8e9:
            self.zero, self._digits = LABVIEW_ZERO, 6
        elif unit in (None, "s") and 0.9e9 < first[0] < 2.6e9:
            self.zero, self._digits = _UNIX_ZERO, 6
        elif unit is None and 30_000 < first[0] < 80_000 and 1e-6 < np.ptp(first[:2]) < 0.02:
            # Days, if the step is a whole number of seconds in those; otherwise a fast log.
            step_s = float(np.ptp(first[:2])) * _DAY_S
            if abs(step_s - round(step_s)) < 0.02:
                self._scale, self._digits, self.zero = _DAY_S, 2, _SPREADSHEET_ZERO

    def seconds(self, values: Floats) -> Floats:
        """Return the values in seconds."""
        return (
            np.asarray((values * self._scale).round(self._digits)) if self._scale != 1 else values
        )


class Moments:
    """A column of dates or times of day, a piece at a time. The index is the line number."""

    def __init__(self, first: str, path: Path, order: DateOrder | None) -> None:
        self._path, self._first = path, _plain(pd.Series([first])).iloc[0]
        self._day_first = [order == "day-first"] if order else [True, False]
        if re.match(r"\d{4}", self._first):
            self._day_first = [False]
        self._last_s, self._days = -np.inf, 0
        self.zero: datetime | None = None

    def seconds(self, text: "pd.Series[str]") -> Floats:
        """Return seconds since `zero` or, with no date, since the first day's midnight."""
        text = _plain(text)
        if re.fullmatch(r"\d+:\d\d(:\d\d(\.\d+)?)?", self._first):
            return self._times_of_day(text)
        readings = {
            order: self._parse(pd.concat([pd.Series([self._first]), text]), order)
            for order in self._day_first
        }
        self._day_first = [order for order, reading in readings.items() if not reading.isna().any()]
        if not self._day_first:
            nearest = min(readings.values(), key=lambda reading: reading.isna().sum())
            raise self._unread(text, nearest.isna().to_numpy()[1:])
        whole = [readings[order] for order in self._day_first]
        elapsed = [(each - each.iloc[0]).dt.total_seconds().to_numpy()[1:] for each in whole]
        if not np.array_equal(elapsed[0], elapsed[-1]):
            raise UserError(
                f"{self._path}, line {text.index[0]}: in {text.iloc[0]!r} the day and the "
                "month could be "
                "either way round. Say which with --dates day-first or --dates month-first."
            )
        # Within one day both readings give the same times, and only the date stays unknown.
        if whole[0].iloc[0] == whole[-1].iloc[0]:
            self.zero = whole[0].iloc[0].floor("us").to_pydatetime()
            zone = re.search(r"(?:Z|:\d\d(?:\.\d+)? ?([-+]\d\d:?\d\d))$", self._first)
            if zone and zone[1]:
                self.zero = self.zero.astimezone(datetime.strptime(zone[1], "%z").tzinfo)
            self.zero = self.zero if zone else self.zero.replace(tzinfo=None)
        return elapsed[0]

    def _times_of_day(self, text: "pd.Series[str]") -> Floats:
        with_seconds = text if self._first.count(":") == 2 else text + ":00"
        seconds = pd.to_timedelta(with_seconds, errors="coerce").dt.total_seconds().to_numpy()
        if np.isnan(seconds).any():
            raise self._unread(text, np.isnan(seconds))
        days = self._days + np.cumsum(np.diff(seconds, prepend=self._last_s) < -_DAY_S / 2)
        self._last_s, self._days = seconds[-1], days[-1]
        return np.asarray(seconds + _DAY_S * days)

    def _parse(self, text: "pd.Series[str]", day_first: bool) -> "pd.Series[pd.Timestamp]":
        with warnings.catch_warnings(action="ignore"):  # pandas remarks on each doubtful order
            # pandas cannot guess every twelve-hour time, so it is shown an easy one.
            sample = re.sub(r"\d\d?(:[\d:.]+) ?[ap]m$", r"11\1 AM", self._first, flags=re.I)
            pattern = guess_datetime_format(sample, dayfirst=day_first) or "mixed"
            if re.match(r"\d{4}-\d\d-\d\d([T ]\d\d:[\d:.+Z-]+)?$", self._first):
                pattern = "ISO8601"
            return pd.to_datetime(
                text, format=pattern, dayfirst=day_first, errors="coerce", utc=True
            )

    def _unread(self, text: "pd.Series[str]", unread: Bools) -> UserError:
        row = int(unread.argmax())
        return UserError(
            f"{self._path}, line {text.index[row]}: {text.iloc[row]!r} is not a time like those "
            "before it. Correct or remove that line."
        )


def _plain(text: "pd.Series[str]") -> "pd.Series[str]":
    """Spell out what pandas does not read: a decimal comma, a two-digit year, and 12:30a."""
    text = text.fillna("").str.strip()
    for pattern, replacement in (
        (r"(:\d\d),(\d)", r"\1.\2"),
        (r"^(\d\d?[-/.]\d\d?[-/.])(\d\d)\b", r"\g<1>20\2"),
        (r"(:\d\d) ?([ap])$", r"\1 \2m"),
    ):
        if re.search(pattern, text.iloc[0]):
            text = text.str.replace(pattern, replacement, regex=True)
    return text
