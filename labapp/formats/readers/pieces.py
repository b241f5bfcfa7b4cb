"""What every reader yields: a file's rows as they are, a piece at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from labapp.core import Floats, Ints

Decimal = Literal["point", "comma"]
DateOrder = Literal["day-first", "month-first"]

PIECE_ROWS = 2**17
MAX_COLUMNS = 1000


@dataclass(frozen=True)
class Options:
    """What the user says of a file, where the file does not."""

    unit: str | None = None
    interval_s: float | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # a role, by name or number
    decimal: Decimal | None = None
    dates: DateOrder | None = None
    sheet: str | None = None
    ignore_times: bool = False
    starts: Sequence[datetime] = ()  # one per file
    date_column: str | None = None  # where a table has several


class Column(NamedTuple):
    """A column of numbers. The unit is None if the file does not state it."""

    name: str
    unit: str | None
    named: bool = True  # by the file, not just by its place


@dataclass(frozen=True)
class Piece:
    """Some rows. The next piece of a file may have other columns."""

    path: Path
    columns: tuple[Column, ...]
    values: Floats  # (rows, columns)
    time_s: Floats | None = None  # as the file has them: not always from 0, nor in order
    zero: datetime | None = None  # when time_s is 0
    implied: bool = False  # the times come from a header's interval, not from the rows
    lines: Ints | None = None
    notes: Sequence[tuple[float, str]] = ()  # by time or, without times, by row of this piece
    remarks: Sequence[str] = ()  # what the user should know of the reading

    @property
    def interval_s(self) -> float | None:
        """The usual time between rows, if the times move on at all."""
        return None if self.time_s is None else usual_step(self.time_s)

    def place(self, row: int) -> str:
        """Return where a row is, for a message."""
        return f"{self.path}" if self.lines is None else f"{self.path}, line {self.lines[row]}"


def usual_step(time_s: Floats) -> float | None:
    """Return the median step forward, or None if the times mostly stand still.

    >>> usual_step(np.array([0, 1, 2, 60, 61.0])), usual_step(np.zeros(4))
    (1.0, None)
    """
    steps_s = np.diff(time_s)
    forward_s = steps_s[steps_s > 0]
    if not len(forward_s) or len(forward_s) < len(steps_s) / 3:
        return None
    usual_s = np.median(forward_s)
    # Printed times are rounded, so at a high rate single steps are too coarse.
    if usual_s < 0.01:
        usual_s = forward_s[forward_s < 2.5 * usual_s].mean()
    return float(f"{usual_s:.9g}")


def unique(columns: Sequence[Column]) -> tuple[Column, ...]:
    """Return the columns with a number after any name that is already taken."""
    found: dict[str, Column] = {}
    for column in columns:
        names = (
            column.name if n == 1 else f"{column.name} {n}" for n in range(1, len(columns) + 2)
        )
        name = next(name for name in names if name not in found)
        found[name] = column._replace(name=name)
    return tuple(found.values())
