"""Finding the table in a text file: its separator, decimal mark, headings and first row."""

import csv
import re
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Literal

from labapp.core import UserError
from labapp.formats.readers.pieces import Decimal
from labapp.formats.units import known_unit, split_unit

MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "---", "------")
COMPASS = (
    "N",
    "NNE",
    "NE",
    "ENE",
    "E",
    "ESE",
    "SE",
    "SSE",
    "S",
    "SSW",
    "SW",
    "WSW",
    "W",
    "WNW",
    "NW",
    "NNW",
)
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
_DATE_OR_TIME = re.compile(
    r"\d+([-/.])(\d\d?|[A-Za-z]{3})\1\d+|\d+:\d\d|\d+ [A-Za-z]{3,9},? \d+|[A-Za-z]{3,9} \d+, \d+"
)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_COMMENTS = re.compile(r"events?|comments?|notes?|remarks?", re.IGNORECASE)
_SPACES = " "


Kind = Literal["number", "moment", "compass", "text"]


@dataclass(frozen=True)
class Layout:
    """How to read a table."""

    separator: str  # a space stands for any run of them
    decimal: str
    thousands: str | None
    first_line: int  # of the data, from 0
    headings: list[tuple[str, str | None]]  # name and unit; the name may be empty
    kinds: list[Kind]


def find_layout(lines: list[str], path: Path, decimal: Decimal | None) -> Layout:
    """Work out the layout from the first lines of a file."""
    separator = _separator(lines, path, decimal)
    rows = _split(lines, separator)
    data_lines = [n for n, row in enumerate(rows) if _is_data(row)]
    if not data_lines:
        raise UserError(f"{path} has no rows of numbers in its first {len(lines)} lines.")
    # A title may hold a date or a number too, but has fewer cells than the table.
    width = max(len(rows[n]) for n in data_lines)
    usual = sorted(_filled(rows[n]) for n in data_lines)[len(data_lines) // 2]
    headed = [n for n in range(data_lines[len(data_lines) // 2]) if _is_heading(rows[n], usual)]
    first = next(n for n in data_lines if not headed or n > headed[-1])
    data = [row for row in rows[first:] if _is_data(row)]

    above = [rows[n] for n in headed[-2:]]
    if (
        len(above) == 2
        and headed[-2] + 1 == headed[-1]
        and not lines[headed[-2]][:1].strip(separator)
    ):
        above = _two_line_names(lines[headed[-2]], lines[headed[-1]], above, separator)
    headings = _headings(above, width)
    columns = [
        [c for c in cells if not _is_missing(c)] for cells in zip_longest(*data, fillvalue="")
    ]
    kinds = [_kind(cells) for cells in columns]
    kinds += ["number"] * (len(headings) - len(kinds))
    # Words under a heading with a unit are a mistake to report, not a column of comments.
    kinds = [
        "number" if k == "text" and u else k for k, (_, u) in zip(kinds, headings, strict=True)
    ]
    kinds = [
        "text" if _COMMENTS.fullmatch(n) else k for k, (n, _) in zip(kinds, headings, strict=True)
    ]
    numbers = [c for cells in columns for c in cells if _NUMBER.fullmatch(c) and not _is_moment(c)]
    return Layout(separator, *_marks(numbers, path, decimal), first, headings, kinds)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    if separator == _SPACES:
        lines = [line.strip() for line in lines]
    readers = (csv.reader([line], delimiter=separator, skipinitialspace=True) for line in lines)
    return [[cell.strip() for cell in next(reader, [])] for reader in readers]


def _is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def _is_moment(cell: str) -> bool:
    return bool(_DATE_OR_TIME.match(cell))


def _filled(row: list[str]) -> int:
    return sum(cell != "" for cell in row)


def _is_data(row: list[str]) -> bool:
    numbers = sum(bool(_NUMBER.fullmatch(c)) or c.lower() == "nan" for c in row)
    words = sum(not (_NUMBER.fullmatch(c) or _is_moment(c) or _is_missing(c)) for c in row)
    return numbers > 0 and numbers >= words


def _is_heading(row: list[str], usual_cells: int) -> bool:
    words = sum(not (_NUMBER.fullmatch(c) or _is_moment(c) or _is_missing(c)) for c in row)
    return words > 0 and not _is_data(row) and _filled(row) > usual_cells / 2


def _separator(lines: list[str], path: Path, decimal: Decimal | None) -> str:
    body = [line for line in lines if re.search(r"\d", line)]
    body = body[len(body) // 2 :]  # past any title
    for separator in "\t;|":
        if sum(separator in line for line in body) > len(body) / 2:
            return separator
    spaced = _split(body, _SPACES)
    if all(len(row) > 1 and all(_NUMBER.fullmatch(c) for c in row) for row in spaced) and not any(
        ", " in line for line in body
    ):
        return _SPACES
    if not any("," in line for line in body):
        return "\t" if all(len(row) < 2 for row in spaced) else _SPACES
    if all(re.fullmatch(r"\s*[-+]?\d+(,\d+)?\s*", line) for line in body):
        named_pair = any(_is_heading(row, 2) for row in _split(lines, ","))
        if decimal == "comma" or (not decimal and any(re.search(r",0\d", line) for line in body)):
            return "\t"
        if not (decimal or named_pair):
            raise UserError(
                f"{path}: {body[0].strip()!r} could be one number or two columns. "
                "Say which with --decimal comma or --decimal point."
            )
    return ","


def _marks(numbers: list[str], path: Path, decimal: Decimal | None) -> tuple[str, str | None]:
    """Return the decimal mark and the thousands mark."""
    with_comma = [number for number in numbers if "," in number]
    both = [number for number in with_comma if "." in number]
    if decimal is None:
        if both:
            decimal = "comma" if both[0].rindex(",") > both[0].rindex(".") else "point"
        elif not with_comma or sum("." in number for number in numbers) > len(with_comma):
            decimal = "point"
        elif all(_THOUSANDS.fullmatch(number) for number in with_comma):
            raise UserError(
                f"{path}: the comma in {with_comma[0]} could mark decimals or thousands. "
                "Say which with --decimal comma or --decimal point."
            )
        else:
            decimal = "comma"
    if decimal == "comma":
        return ",", "." if both else None
    grouped = both or (with_comma and all(_THOUSANDS.fullmatch(n) for n in with_comma))
    return ".", "," if grouped else None


def _kind(cells: list[str]) -> Kind:
    if sum(map(_is_moment, cells)) > len(cells) / 2:
        return "moment"
    if cells and set(cells) <= set(COMPASS):
        return "compass"
    return "text" if cells and not any(map(_NUMBER.fullmatch, cells)) else "number"


def _two_line_names(
    top: str, bottom: str, rows: list[list[str]], separator: str
) -> list[list[str]]:
    """Join names that run over two lines, as in a WeatherLink export."""
    if rows[1][0].lower() != "date":
        return rows
    upper = rows[0]
    if separator == _SPACES:  # in columns of fixed width, a word belongs to the one it overlaps
        words = list(re.finditer(r"\S+", top))
        upper = [
            " ".join(w[0] for w in words if w.start() < low.end() and low.start() < w.end())
            for low in re.finditer(r"\S+", bottom)
        ]
    return [[f"{a} {b}".strip() for a, b in zip_longest(upper, rows[1], fillvalue="")]]


def _headings(rows: list[list[str]], width: int) -> list[tuple[str, str | None]]:
    """Return names and units from the last one or two rows above the data."""
    names, units = (rows[-1] if rows else []), list[str]()
    bare = [cell.strip("()[]") for cell in names]
    unit_like = sum(
        bool(known_unit(cell) or re.match(r"[(\[°%-]|\S+/\S+$", cell)) for cell in names
    )
    if unit_like > _filled(names) / 2 and (len(rows) > 1 or len(set(bare)) < len(bare)):
        names, units = (rows[0] if len(rows) > 1 else []), bare
    headings = []
    for _, heading, unit in zip_longest(range(width), names, units, fillvalue=""):
        name, own_unit = split_unit(re.sub(r"^'(?=[-=+@])", "", str(heading)))
        headings.append((name, known_unit(str(unit)) or str(unit).strip("-") or own_unit))
    return headings
