"""Reading CSV and other text tables."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from labapp.core import Floats, UserError
from labapp.formats.readers.cells import HEAD_CHARACTERS, blocks, comments, numbers, parse_rows
from labapp.formats.readers.layout import COMPASS, Layout, find_layout
from labapp.formats.readers.pieces import MAX_COLUMNS, Column, Options, Piece, unique
from labapp.formats.readers.times import Elapsed, Moments, is_named_time, is_time

_COUNTER_NAME = re.compile(r"#|n|no\.?|index|row|sample|record", re.I)


def read_table(file: TextIO, path: Path, options: Options) -> Iterator[Piece]:
    """Read an open table."""
    head = file.read(HEAD_CHARACTERS)
    if not head.strip():
        raise UserError(f"{path} is empty.")
    lines = head.split("\n")[: -1 if len(head) == HEAD_CHARACTERS else None]
    try:
        layout = find_layout(lines[:500], path, options.decimal)
    except csv.Error as error:
        raise UserError(f"{path} is not a text table ({error}).") from error
    if len(layout.headings) > MAX_COLUMNS:
        raise UserError(f"{path} has over {MAX_COLUMNS} columns. Save it with one row per record.")
    file.seek(0)
    for _ in range(layout.first_line):
        file.readline()

    line, table = layout.first_line + 1, None
    for block in blocks(file, path):
        frame = parse_rows(
            block,
            path,
            line,
            len(layout.headings),
            [c for c, kind in enumerate(layout.kinds) if kind != "number"],
            sep=r"\s+" if layout.separator == " " else layout.separator,
            decimal=layout.decimal,
            thousands=layout.thousands,
            skipinitialspace=layout.separator != "\t",
        )
        line += block.count("\n")
        if len(frame):
            table = table or _Table(path, layout, frame, options)
            yield table.piece(frame)


class _Table:
    """What each column is, as decided from the first rows."""

    def __init__(self, path: Path, layout: Layout, first: pd.DataFrame, options: Options) -> None:
        self._path, self._layout = path, layout
        self._remarks: list[str] = []
        moments = [c for c, kind in enumerate(layout.kinds) if kind == "moment"]
        if options.date_column:
            chosen = [c for c in moments if layout.headings[c][0] == options.date_column]
            if not chosen:
                raise UserError(f"{path} has no column of dates named {options.date_column!r}.")
            moments = chosen + [
                c for c in moments if c not in chosen and ":" in str(first[c].iloc[0])
            ]
        in_two = sum(":" in str(first[c].iloc[0]) for c in moments[:2]) == 1
        self._moment_columns = sorted(
            moments[: 1 + in_two], key=lambda c: ":" in str(first[c].iloc[0])
        )
        self._elapsed: tuple[int, Elapsed] | None = None
        self._readings: dict[int, Column] = {}
        # The clock of labapp's own export jumps when the PC's was set, so it gives only the start.
        names = [name for name, _ in layout.headings] or [""]
        self._is_export = (*names[:2], names[-1]) == ("Time", "Clock", "Events")
        self._clock_ahead_s: float | None = None

        headed = any(name for name, _ in layout.headings)
        numeric = [c for c, kind in enumerate(layout.kinds) if kind in ("number", "compass")]
        # Separators at the end of each line, and the tab with which LabVIEW begins one.
        unused = [c for c in numeric if not layout.headings[c][0] and first[c].isna().all()]
        while numeric and numeric[-1] in unused:
            numeric.pop()
        if layout.separator == "\t" and numeric[:1] == unused[:1] == [0]:
            numeric.pop(0)
        timed = bool(moments) or any(is_named_time(layout.headings[c][0]) for c in numeric)
        for c in numeric:
            (name, unit), values = layout.headings[c], self._numbers(first, c)
            counts = not name and c == 0 and len(numeric) > 1 and _counts_up(values)
            # Beside a true time, wind_ms or temp_min is a reading.
            if (is_time(name, unit) and (is_named_time(name) or not timed)) or (
                counts and not headed
            ):
                self._elapsed = self._elapsed or (c, Elapsed(values, name, unit))
                if counts:
                    self._remarks.append(
                        "The first column only counts up, so it is read as seconds."
                    )
            elif not (counts or _COUNTER_NAME.fullmatch(name)):
                unit = "deg" if layout.kinds[c] == "compass" else unit
                self._readings[c] = Column(name or f"column {c + 1}", unit, bool(name))
        if not self._readings:
            raise UserError(f"{path} has times but no column of readings.")
        self._moments = (
            Moments(self._moment_text(first).iloc[0], path, options.dates) if moments else None
        )

    def piece(self, frame: pd.DataFrame) -> Piece:
        time_s = zero = None
        if self._moments:
            time_s = self._moments.seconds(self._moment_text(frame))
            zero = self._moments.zero
        if self._elapsed:
            elapsed_s = self._elapsed[1].seconds(self._numbers(frame, self._elapsed[0]))
            if time_s is not None and self._is_export:
                if self._clock_ahead_s is None:
                    self._clock_ahead_s = float(time_s[0] - elapsed_s[0])
                time_s = elapsed_s + self._clock_ahead_s
            # Beside a date with no time, or times in whole minutes, the seconds say more.
            elif time_s is None or not (np.diff(time_s) > 0).all():
                time_s, zero = elapsed_s, self._elapsed[1].zero
        at = np.arange(len(frame), dtype=float) if time_s is None else time_s
        texts = [frame[c] for c, kind in enumerate(self._layout.kinds) if kind == "text"]
        remarks, self._remarks = self._remarks, []
        if skipped := frame.index[-1] - frame.index[0] + 1 - len(frame):
            remarks.append(f"Empty rows are not records: {skipped} skipped.")
        return Piece(
            self._path,
            unique(list(self._readings.values())),
            np.column_stack([self._numbers(frame, c) for c in self._readings]),
            time_s,
            zero,
            lines=frame.index.to_numpy(),
            notes=[note for column in texts for note in comments(column, at)],
            remarks=remarks,
        )

    def _moment_text(self, frame: pd.DataFrame) -> "pd.Series[str]":
        parts = [frame[c].astype("str").fillna("") for c in self._moment_columns]
        return parts[0] + " " + parts[1] if len(parts) > 1 else parts[0]

    def _numbers(self, frame: pd.DataFrame, column: int) -> Floats:
        if self._layout.kinds[column] == "compass":
            degrees = {point: 22.5 * n for n, point in enumerate(COMPASS)}
            return frame[column].map(degrees).to_numpy(np.float64)
        return numbers(frame[column], self._path, self._layout.decimal, self._layout.thousands)


def _counts_up(values: Floats) -> bool:
    """Whether numbers can only be a time or a row count: no current rises so steadily."""
    steps = np.diff(values)
    if len(values) < 3 or not (
        values[0] == 0 or values[0] > 9e8 or (values == np.rint(values)).all()
    ):
        return False
    if (steps > 0).all():
        return True
    forward = steps[steps > 0]  # LabVIEW begins each block at 0 again
    restarts = values[0] == 0 and bool((values[1:][~(steps > 0)] == 0).all()) and (steps != 0).all()
    return bool(restarts and len(forward) > 1 and np.ptp(forward) <= 0.02 * forward[0])
