"""Reading LabVIEW measurement files, by their rows: `Samples` and `Delta_X` are often untrue."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import TextIO

import numpy as np

from labapp.core import Floats, UserError
from labapp.formats.readers.cells import blocks, comments, numbers, parse_rows
from labapp.formats.readers.pieces import MAX_COLUMNS, Column, Piece, unique
from labapp.formats.readers.times import Elapsed
from labapp.formats.units import known_unit, split_unit

SIGNATURE = "LabVIEW Measurement"
# A run of lines that are not data. The file is long, so this looks for as little as it can.
_HEADER = re.compile(
    r"\n(?=[A-Za-z*])(?:\*\*\*Start_Special(?s:.*?)\*\*\*End_Special.*\n|(?!NaN|Inf)[A-Za-z*].*\n)+"
)
_CLOCK_TOLERANCE_S = 2.0


@dataclass
class _Segment:
    """The rows under one heading line."""

    headings: tuple[str, ...]
    units: tuple[str, ...]
    separator: str
    started: datetime | None
    delta_s: float | None
    offset_s: float | None = None  # what to add to its X values, once its first row is known
    rows: int = 0


def read_lvm(file: TextIO, path: Path) -> Iterator[Piece]:
    """Read an open file that begins with `SIGNATURE`."""
    reader, line, found = _Reader(path), 1, False
    for block in blocks(file, path):
        for piece in reader.feed(block, line):
            found = True
            yield piece
        line += block.count("\n")
    if not found:
        raise UserError(f"{path} has a LabVIEW header but no rows of data.")


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path, self._separator = path, "\t"
        self._fields: dict[str, list[str]] = {}
        self._segment: _Segment | None = None
        self._zero: datetime | None = None
        self._started: datetime | None = None
        self._last_s, self._offset_s = -np.inf, 0.0
        self._notes: list[str] = []

    def feed(self, block: str, line: int) -> Iterator[Piece]:
        """Yield a block's rows. Segments with the same columns are parsed at once, for speed."""
        text, at = f"\n{block}\n" if not block.endswith("\n") else f"\n{block}", 1
        runs: list[tuple[_Segment, int, str]] = []
        for header in [*_HEADER.finditer(text), None]:
            data = text[at : header.start() + 1 if header else None]
            if self._segment and data.strip("\t,\n "):
                runs.append((self._segment, line, data))
            if header:
                line += data.count("\n")
                special = False  # a block of a toolkit's own data
                for each in header[0][1:-1].split("\n"):
                    special = each.startswith("***Start_Special") or (
                        special and not each.startswith("***End_Special")
                    )
                    if not special:
                        self._read_header_line(each, line)
                    line += 1
                at = header.end()
        for _, same in groupby(runs, lambda run: (run[0].headings, run[0].units, run[0].separator)):
            yield from self._pieces(list(same))

    def _read_header_line(self, text: str, line: int) -> None:
        if text.startswith("Separator"):
            self._separator = "," if "Comma" in text else "\t"
        key, *values = text.rstrip(" ").split(self._separator)
        if key == SIGNATURE:
            self._fields = {}
        elif key in ("Notes", "Description") and any(values):
            self._notes.append(_unescaped(values[0]))
        if key != "X_Value":
            if (
                self._segment
                and not values
                and not key.startswith(("*", SIGNATURE))
                and "Channels" not in self._fields
            ):
                raise UserError(
                    f"{self._path}, line {line}: {text[:40]!r} is neither a header nor numbers."
                )
            self._fields[key] = values
            return
        if len(values) > MAX_COLUMNS:
            raise UserError(f"{self._path} has over {MAX_COLUMNS} columns.")
        fields, started, delta_s = self._fields, None, None
        with suppress(KeyError, IndexError, ValueError):
            day = datetime.fromisoformat(fields["Date"][0].replace("/", "-"))
            hours, minutes, seconds = map(float, fields["Time"][0].replace(",", ".").split(":"))
            started = day + timedelta(seconds=3600 * hours + 60 * minutes + seconds)
        with suppress(KeyError, IndexError, ValueError):
            delta_s = float(fields["Delta_X"][0].replace(",", "."))
            # Single values written in a loop get an interval of 1, whatever the loop's was.
            if not 0 < delta_s < 1e9 or (delta_s == 1 and fields.get("Samples", ["1"])[0] == "1"):
                delta_s = None
        units = ("", *fields.get("Y_Unit_Label", ()))
        self._segment = _Segment((key, *values), units, self._separator, started, delta_s)
        fields.pop("Channels", None)

    def _pieces(self, runs: list[tuple[_Segment, int, str]]) -> Iterator[Piece]:
        first, first_line, sample = runs[0]
        headings = list(first.headings)
        while headings[-1] in ("", "Comment"):
            headings.pop()
        # Header lines become empty ones, so that the line numbers stay true.
        ends = [line + data.count("\n") for _, line, data in runs[:-1]]
        text = "".join(
            [
                "\n" * (line - end) + data
                for (_, line, data), end in zip(runs, [first_line, *ends], strict=False)
            ]
        )
        comma = first.separator == "\t" and re.search(
            r"(?:^|\t)[-+]?\d+,\d+(?:E[-+]?\d+)?(?:\t|$)", sample[:2000], re.M
        )
        decimal, width = "," if comma else ".", len(headings)
        frame = parse_rows(
            text,
            self._path,
            first_line,
            width + 1,
            [width],
            sep=first.separator,
            decimal=decimal,
            quoting=csv.QUOTE_NONE,
            skipinitialspace=True,
        )
        lines = frame.index.to_numpy()
        bounds = np.searchsorted(lines, [*(line for _, line, _ in runs), np.inf]).tolist()

        own_x = [c for c, heading in enumerate(headings) if heading == "X_Value"]
        x = {c: numbers(frame[c], self._path, decimal) for c in own_x}
        time_s, zero = self._times(x[0], [run[0] for run in runs], bounds)
        at = np.arange(len(frame), dtype=float) if time_s is None else time_s
        notes = [(float(at[0]), text) for text in self._notes] if len(at) else []
        notes += [(when, _unescaped(text)) for when, text in comments(frame[width], at)]
        self._notes = []

        readings = [c for c in range(width) if c not in own_x]
        columns = dict(zip(readings, unique([_column(first, c) for c in readings]), strict=True))
        # With an X column each, channels can have times of their own.
        groups: dict[int, list[int]] = {}
        for c in readings:
            own = max(each for each in own_x if each < c)
            groups.setdefault(
                0 if np.array_equal(x[own], x[0], equal_nan=True) else own, []
            ).append(c)
        for own, members in groups.items():
            rows = slice(None) if len(groups) == 1 else ~np.isnan(x[own])
            values = np.column_stack([numbers(frame[c], self._path, decimal) for c in members])
            own_s = time_s if own == 0 or time_s is None else x[own] + np.nanmin(time_s - x[0])
            if len(lines[rows]):
                yield Piece(
                    self._path,
                    tuple(columns[c] for c in members),
                    values[rows],
                    None if own_s is None else own_s[rows],
                    zero,
                    implied=bool(np.isnan(x[0]).all()) and len(runs) == 1,
                    lines=lines[rows],
                    notes=notes if own == 0 else (),
                )

    def _times(
        self, x: Floats, segments: list[_Segment], bounds: list[int]
    ) -> tuple[Floats | None, datetime | None]:
        """Place each segment by its X values or, where they begin again, by its header's clock."""
        if len(x) and (epoch := Elapsed(x, "X_Value", "s").zero):
            return x, epoch
        time_s, offset_s = x.copy(), self._offset_s
        for segment, start, stop in zip(segments, bounds, bounds[1:], strict=False):
            own_s = time_s[start:stop]
            if not len(own_s):
                continue
            if np.isnan(own_s[0]):
                own_s[:] = (segment.rows + np.arange(len(own_s))) * (segment.delta_s or 0.0)
            if segment.offset_s is None:
                if segment.started and segment.started != self._started:
                    self._zero = self._zero or segment.started - timedelta(seconds=own_s[0])
                    by_clock_s = (segment.started - self._zero).total_seconds() - own_s[0]
                    restarts = own_s[0] + offset_s <= self._last_s
                    offset_s = (
                        by_clock_s
                        if restarts or abs(by_clock_s - offset_s) > _CLOCK_TOLERANCE_S
                        else offset_s
                    )
                segment.offset_s, self._started = offset_s, segment.started
            own_s += segment.offset_s
            segment.rows, self._last_s = segment.rows + len(own_s), own_s[-1]
        self._offset_s = offset_s
        return time_s, self._zero


def _column(segment: _Segment, c: int) -> Column:
    name = _unescaped(segment.headings[c]) or f"column {c + 1}"
    in_name = split_unit(name)[1]
    stated = segment.units[c] if c < len(segment.units) else ""
    return Column(name, stated or (in_name if known_unit(in_name or "") else None))


def _unescaped(text: str) -> str:
    """LabVIEW writes a separator or a line break inside text as a backslash and two hex digits."""
    return re.sub(r"\\(0[9AD]|2C|5C)", lambda found: chr(int(found[1], 16)), text)
