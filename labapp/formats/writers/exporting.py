"""Choosing what to export. Each format is a table with the same columns."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labapp import __version__
from labapp.core import QUANTITIES, Flag, Floats, UserError
from labapp.core.files import drafted
from labapp.formats import marks
from labapp.session import Session, open_session
from labapp.testlog import Event, TestState
from labapp.testlog.clocks import WallClock
from labapp.testlog.sentences import heading

SUFFIXES = (".csv", ".xlsx", ".tdms", ".mat")
Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class Selection:
    """What to export. By default, the RMS current of every insulator for the whole test."""

    from_s: float = 0.0
    to_s: float = math.inf
    positions: Sequence[int] = ()
    quantities: Sequence[str] = ("rms_ma",)
    decimal_comma: bool = False


class Series(NamedTuple):
    """One column."""

    name: str
    unit: str
    values: NDArray[Any]


@dataclass(frozen=True)
class Export:
    """The chosen records, and the events among them."""

    names: list[str]
    time_s: Floats
    started: datetime | None
    wall_clock: WallClock
    quantities: dict[str, NDArray[Any]]
    series: list[Series]
    events: list[tuple[float, str]]
    decimal_comma: bool

    def event_cells(self) -> dict[int, str]:
        """Return the events by row. A cell never begins as a formula would."""
        cells: dict[int, list[str]] = {}
        for time_s, text in self.events:
            row = min(int(np.searchsorted(self.time_s, time_s)), len(self.time_s) - 1)
            cells.setdefault(row, []).append(text)
        return {row: marks.BETWEEN.join(texts) for row, texts in cells.items()}


def export(
    path: Path, out: Path, selection: Selection, progress: Progress = lambda _done, _total: None
) -> None:
    """Write a session, also one that is being recorded, in the format that `out` is named for."""
    from labapp.formats.writers import files

    if out.suffix.lower() not in SUFFIXES:
        raise UserError(
            f"Cannot export to {out.name}. Give a name that ends in {', '.join(SUFFIXES)}."
        )
    with open_session(path) as session:
        chosen = _choose(session, selection)
    try:
        with drafted(out) as draft:
            draft.touch()
            files.BY_SUFFIX[out.suffix.lower()](chosen, draft, progress)
    except OSError as error:
        raise UserError(
            f"Cannot write {out}: {error.strerror or error}. Is it open in another program?"
        ) from error


def _choose(session: Session, selection: Selection) -> Export:
    header, has = session.header, list(session.records(None, 0, 0).columns)
    available = [name for name in QUANTITIES if name in has and name != "time_s"]
    wanted = (
        available if "all" in selection.quantities else list(dict.fromkeys(selection.quantities))
    )
    if unknown := [name for name in wanted if name not in available]:
        raise UserError(f"This session has no {unknown[0]!r}. It has: {', '.join(available)}.")
    positions = list(dict.fromkeys(selection.positions)) or list(range(1, len(header.names) + 1))
    if not all(1 <= position <= len(header.names) for position in positions):
        raise UserError(f"This session's positions are 1 to {len(header.names)}.")
    time_s = session.records(["time_s"]).time_s
    start, stop = (
        int(np.searchsorted(time_s, selection.from_s)),
        int(np.searchsorted(time_s, selection.to_s, "right")),
    )
    if start >= stop:
        raise UserError("There is no record in that stretch of time.")
    records, indices = session.records(["time_s", *wanted], start, stop), [p - 1 for p in positions]
    names = [header.names[index] for index in indices]
    quantities = {n: records[n] if records[n].ndim == 1 else records[n][:, indices] for n in wanted}

    series = []
    for key, column in quantities.items():
        quantity = QUANTITIES[key]
        if column.ndim == 1:
            series.append(Series(quantity.title, quantity.unit, column))
        for n, name in enumerate(names if column.ndim > 1 else ()):
            if column.ndim == 2:
                series.append(Series(quantity.heading(name), quantity.unit, column[:, n]))
            else:
                series += [
                    Series(quantity.heading(f"{name} bin {b + 1}"), "", c)
                    for b, c in enumerate(column[:, n].T)
                ]

    first_s, last_s = float(time_s[start]), float(time_s[stop - 1])
    test = session.state()
    events = [
        (min(event.time_s, test.last_s), _line(event, test))
        for number, event in enumerate(test.events)
        if (not event.position or event.position in positions) and number not in test.corrected
    ]
    flags = session.records(["time_s", "flags"], start, stop)["flags"]
    for position, name in zip(positions, names, strict=True):
        for at_s in test.flashovers.times_s(position):
            row_s = float(time_s[max(int(np.searchsorted(time_s, at_s, "right")) - 1, 0)])
            events.append((row_s, marks.flashover(name, at_s - row_s)))
        clipped_s = records.time_s[flags[:, position - 1] & Flag.CLIPPED.value > 0]
        events += [(row_s, marks.clipped(name)) for row_s in clipped_s.tolist()]
    about = [f"{marks.EXPORTED} {__version__}"]
    if header.origin == "simulated":
        about.append(marks.SIMULATED)
    if test.wall_clock.known:
        about.append(f"clock: {test.wall_clock.zone}")
    within = sorted(
        (event for event in events if first_s <= event[0] <= last_s), key=lambda event: event[0]
    )
    events = [(first_s, ", ".join(about)), *within]
    return Export(
        names,
        records.time_s,
        header.started,
        test.wall_clock,
        quantities,
        series,
        events,
        selection.decimal_comma,
    )


def _line(event: Event, test: TestState) -> str:
    where = f" ({test.name(event.position)})" if event.position else ""
    signature = f" [{signed}]" if (signed := test.signature(event)) else ""
    return " ".join(f"{heading(event)}{where}: {event.text}{signature}".split())
