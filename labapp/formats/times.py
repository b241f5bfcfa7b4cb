"""Turning a table's time columns into seconds."""

import re
import warnings
from datetime import datetime
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from labapp.records import Floats, UserError

DateOrder = Literal["day-first", "month-first"]

_DAY_S = 86_400


def read_moments(
    text: "pd.Series[str]", path: Path, order: DateOrder | None
) -> tuple[Floats, datetime | None]:
    """Return seconds since the first row, and its date if given. The index is the line number."""
    text = text.str.strip().str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    first = str(text.iloc[0])
    if re.fullmatch(r"\d+:\d\d(:\d\d(\.\d+)?)?", first):
        with_seconds = text if first.count(":") == 2 else text + ":00"
        seconds = pd.to_timedelta(with_seconds, errors="coerce").dt.total_seconds()
        _refuse_unread(text, seconds.isna(), path)
        elapsed_s = seconds.to_numpy() - seconds.iloc[0]
        midnights = np.cumsum(np.diff(elapsed_s, prepend=0) < -_DAY_S / 2)
        return elapsed_s + _DAY_S * midnights, None

    year_first = bool(re.match(r"\d{4}", first))
    orders = [False] if year_first else [order == "day-first"] if order else [True, False]
    readings = [_parse(text, first, day_first) for day_first in orders]
    whole = [reading for reading in readings if not reading.isna().any()]
    if not whole:
        _refuse_unread(text, min(readings, key=lambda reading: reading.isna().sum()).isna(), path)
    elapsed = [(reading - reading.iloc[0]).dt.total_seconds().to_numpy() for reading in whole]
    if not np.array_equal(elapsed[0], elapsed[-1]):
        raise UserError(
            f"{path}, line {text.index[0]}: in {first!r} the day and the month could be either "
            "way round. Say which with --dates day-first or --dates month-first."
        )
    # Within one day both readings give the same times, and only the date stays unknown.
    known = whole[0].iloc[0] == whole[-1].iloc[0]
    started = whole[0].iloc[0].floor("us").to_pydatetime()
    has_zone = re.search(r"(Z|:\d\d(\.\d+)? ?[-+]\d\d(:?\d\d)?)$", first)
    return elapsed[0], (started if has_zone else started.replace(tzinfo=None)) if known else None


def _parse(text: "pd.Series[str]", first: str, day_first: bool) -> "pd.Series[pd.Timestamp]":
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on each doubtful order
        iso = re.match(r"\d{4}-\d\d-\d\d", first)
        pattern = "ISO8601" if iso else guess_datetime_format(first, dayfirst=day_first) or "mixed"
        return pd.to_datetime(text, format=pattern, dayfirst=day_first, errors="coerce", utc=True)


def _refuse_unread(text: "pd.Series[str]", unread: "pd.Series[bool]", path: Path) -> None:
    if unread.any():
        line = int(unread.index[unread][0])
        raise UserError(
            f"{path}, line {line}: {text[line]!r} is not a time like those before it. "
            "Correct or remove that line."
        )
