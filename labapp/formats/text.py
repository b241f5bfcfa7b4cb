"""Reading CSV and other text tables."""

import csv
import io
import re
from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from labapp.formats.datafile import Channel, DataFile
from labapp.formats.layout import MISSING, Decimal, Layout, find_layout
from labapp.formats.times import DateOrder, read_moments
from labapp.formats.units import SECONDS, known_unit
from labapp.records import Floats, UserError

MAX_BYTES = 2 * 10**9
MAX_COLUMNS = 500
_HEAD_BYTES = 2**16
_TIME_NAME = re.compile(r"t|x|x_value|.*(time|elapsed).*|tempo|zeit|seconds?|minutes?|hours?", re.I)
_COUNTER_NAME = re.compile(r"#|n|no\.?|index|row|sample|record", re.I)


def read_text(
    path: Path, decimal: Decimal | None = None, dates: DateOrder | None = None
) -> DataFile:
    """Read a table. The options settle what the file leaves ambiguous."""
    encoding, lines = _head(path)
    try:
        layout = find_layout(lines, path, decimal)
    except csv.Error as error:
        raise UserError(f"{path} is not a text table ({error}).") from error
    if len(layout.headings) > MAX_COLUMNS:
        raise UserError(f"{path} has over {MAX_COLUMNS} columns. Save it with one row per record.")
    frame, remarks = _rows(path, encoding, layout)

    channels: list[Channel] = []
    time_s: Floats | None = None
    started: datetime | None = None
    if moments := [frame[c].fillna("") for c, kind in enumerate(layout.kinds) if kind == "moment"]:
        in_two = len(moments) > 1 and sum(":" in column.iloc[0] for column in moments[:2]) == 1
        text = moments[0] + " " + moments[1] if in_two else moments[0]
        time_s, started = read_moments(text, path, dates)
    for column, (name, unit) in enumerate(layout.headings):
        if layout.kinds[column] != "number":
            continue
        values = _numbers(frame[column], layout, path)
        if unit in SECONDS or _TIME_NAME.fullmatch(name):
            if time_s is None:
                time_s = _elapsed_s(values, unit or known_unit(name), name, path)
        elif not name and np.isnan(values).all() and column >= len(layout.headings) - 1:
            continue  # only a separator at the end of each line
        elif not name and column == 0 and len(layout.headings) > 1 and _counts_up(values):
            if not any(name for name, _ in layout.headings):
                remarks.append("The first column only counts up, so it is read as seconds.")
                time_s = values - values[0]
        elif not _COUNTER_NAME.fullmatch(name):
            channels.append(Channel(name or f"column {column + 1}", unit, values, bool(name)))
    if not channels:
        raise UserError(f"{path} has times but no column of readings.")
    if time_s is not None:
        _refuse_disorder(time_s, frame.index, path)
    return DataFile(path, channels, time_s, started, remarks)


def _head(path: Path) -> tuple[str, list[str]]:
    """Return the file's encoding and its first lines."""
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise UserError(f"{path} is over {MAX_BYTES // 10**9} GB. Split it into shorter files.")
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    match = charset_normalizer.from_bytes(
        head, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if match is None or "\0" in str(match):
        raise UserError(f"{path} is not a text table. Save it as CSV.")
    lines = list(islice(io.StringIO(str(match), newline=None), 500))
    if not any(line.strip() for line in lines):
        raise UserError(f"{path} is empty.")
    whole = lines if size <= _HEAD_BYTES else lines[:-1]
    return match.encoding, [line.rstrip("\n") for line in whole]


def _rows(path: Path, encoding: str, layout: Layout) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows that hold something, indexed by line number."""
    with path.open(encoding=encoding, errors="replace") as file:
        if file.read(1) != "\ufeff":
            file.seek(0)
        for _ in range(layout.first_line):
            file.readline()
        try:
            frame = pd.read_csv(
                file,
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=layout.decimal,
                thousands=layout.thousands,
                names=range(len(layout.headings) + 1),  # one spare, to catch a row that is too long
                dtype={c: str for c, kind in enumerate(layout.kinds) if kind != "number"},
                na_values=[*MISSING, *map(str.upper, MISSING)],
                skip_blank_lines=False,
                skipinitialspace=layout.separator != "\t",
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            found = re.search(r"(?:line|row) (\d+)", str(error))
            raise _too_long(path, layout.first_line + int(found[1]) if found else "?") from error
        frame.index += layout.first_line + 1
        if (spare := frame[len(layout.headings)].dropna()).size:
            raise _too_long(path, spare.index[0])

        # A row of "NaN" is a missing record. A row with nothing in it is no record at all.
        blank = set(frame.index[frame.isna().all(axis=1)])
        if blank:
            file.seek(0)
            blank = {
                n for n, line in enumerate(file, 1) if n in blank and not re.search(r"[\w-]", line)
            }
    kept = frame.drop(index=list(blank)) if blank else frame
    inner = sum(line < kept.index[-1] for line in blank)
    return kept, [f"Empty rows are not records: {inner} skipped."] if inner else []


def _too_long(path: Path, line: object) -> UserError:
    return UserError(
        f"{path}, line {line}: more cells than the rows above, or an open quote. Correct that line."
    )


def _numbers(column: "pd.Series[float]", layout: Layout, path: Path) -> Floats:
    numbers = column
    if column.dtype.kind not in "fiu":
        text = column.astype("string").str.strip().str.replace("\N{MINUS SIGN}", "-")
        text = text.mask(text.str.lower().isin(MISSING))
        plain = text.str.replace(layout.thousands, "") if layout.thousands else text
        numbers = pd.to_numeric(plain.str.replace(layout.decimal, "."), errors="coerce")
        if (wrong := numbers.isna() & text.notna()).any():
            line = int(wrong.index[wrong][0])
            raise UserError(
                f"{path}, line {line}: {str(text[line])[:40]!r} is not a number. "
                "Correct it, or leave the cell empty."
            )
    values = numbers.to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isinf(values), np.nan, values)


def _counts_up(values: Floats) -> bool:
    starts_a_count = values[0] == 0 or bool((values == np.rint(values)).all())
    return len(values) > 2 and starts_a_count and bool((np.diff(values) > 0).all())


def _elapsed_s(values: Floats, unit: str | None, name: str, path: Path) -> Floats:
    if unit is None and 30_000 < values[0] < 80_000 and np.ptp(values[:3]) < 0.01:
        return np.asarray(((values - values[0]) * SECONDS["d"]).round(2))  # a spreadsheet's days
    if (unit := unit or "s") not in SECONDS:
        raise UserError(f"{path}: column {name!r} is in {unit!r}. Use ms, s, min, h or d for time.")
    return np.asarray(((values - values[0]) * SECONDS[unit]).round(9))


def _refuse_disorder(time_s: Floats, lines: Iterable[int], path: Path) -> None:
    wrong = np.flatnonzero(~(np.diff(time_s, prepend=-np.inf) > 0))
    if len(wrong):
        raise UserError(
            f"{path}, line {list(lines)[wrong[0]]}: the time is missing, or no later than on the "
            "row before. Correct that line, or sort the rows by time."
        )
