"""Putting the converted parts of one or more files on one time axis."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from labapp.core import Capture, Flag, Floats, Records, UserError
from labapp.formats.importing.roles import Use
from labapp.formats.readers.pieces import Column, usual_step


class Part(NamedTuple):
    """Records of some of the currents. Their times count from `zero`."""

    names: tuple[str, ...]
    records: Records
    zero: datetime | None


@dataclass
class Converted:
    """The records of all files, with the values in mA."""

    columns: list[str]  # as the files name the currents
    names: list[str]
    records: Records
    interval_s: float
    started: datetime | None
    to_ma: Floats  # each current's factor from the file's unit
    range_ma: tuple[float, ...] | None  # known if all are volts across a rig's shunts
    notes: list[tuple[float, str]]
    remarks: list[str]
    captures: list[Capture]


@dataclass
class Contents:
    """One file, converted."""

    parts: list[Part] = field(default_factory=list)
    notes: list[tuple[datetime | None, float, str]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    captures: list[tuple[tuple[str, ...], datetime | None, Capture]] = field(default_factory=list)
    currents: dict[str, tuple[Column, Use]] = field(default_factory=dict)


def join(paths: Sequence[Path], files: Sequence[Contents], given_s: float | None) -> Converted:
    """Join files by their dates, or by times that carry on. `given_s` is the user's interval."""
    zeros = [part.zero for file in files for part in file.parts]
    if len(files) > 1 and None in zeros and any(zeros):
        raise _no_dates()
    if len({zero.tzinfo is None for zero in zeros if zero}) > 1:
        raise UserError(
            "Some of these files are in UTC and some in local time. Give each a --start."
        )
    origin = next(filter(None, zeros), None)

    def shift_s(zero: datetime | None) -> float:
        return (zero - origin).total_seconds() if zero and origin else 0.0

    spans = sorted(
        (
            min(p.records.time_s[0] + shift_s(p.zero) for p in f.parts),
            max(p.records.time_s[-1] + shift_s(p.zero) for p in f.parts),
            path,
        )
        for f, path in zip(files, paths, strict=True)
    )
    for (_, end_s, one), (start_s, _, other) in pairwise(spans):
        if start_s <= end_s:
            raise UserError(f"{one} and {other} overlap in time.") if origin else _no_dates()
    first_s = float(spans[0][0])
    parts = [
        (
            part.names,
            Records(
                {
                    **part.records.columns,
                    "time_s": (part.records.time_s + (shift_s(part.zero) - first_s)).round(6),
                }
            ),
        )
        for file in files
        for part in file.parts
    ]
    parts.sort(key=lambda part: part[1].time_s[0])
    currents = {name: each for file in files for name, each in file.currents.items()}
    longest = max((records for names, records in parts if names), key=len)
    measured = "fundamental_ma" in longest.columns
    interval_s = (
        1.0
        if measured
        else usual_step(longest.time_s)
        or usual_step(np.unique([r.time_s[0] for _, r in parts]))
        or given_s
        or 1.0
    )
    range_ma = tuple((use.range_v or 0) * use.factor for _, use in currents.values())
    # In TDMS a name is group/channel, and with one group the channel says all.
    groups = {name.partition("/")[0] for name in currents}
    short = paths[0].suffix.lower() == ".tdms" and len(groups) == 1
    return Converted(
        list(currents),
        [
            (name.partition("/")[2] if short else name) if column.named else f"Insulator {n}"
            for n, (name, (column, _)) in enumerate(currents.items(), 1)
        ],
        _merged(parts, list(currents), interval_s),
        interval_s,
        origin and origin + timedelta(seconds=first_s),
        np.array([use.factor for _, use in currents.values()]),
        range_ma if all(range_ma) else None,
        sorted(
            (round(at_s + shift_s(zero) - first_s, 6), text)
            for f in files
            for zero, at_s, text in f.notes
        ),
        list(dict.fromkeys(remark for file in files for remark in file.remarks)),
        [
            replace(capture, time_s=round(capture.time_s + shift_s(zero) - first_s, 6))
            for file in files
            for names, zero, capture in file.captures
            if list(names) == list(currents)  # a capture holds every input
        ],
    )


def _no_dates() -> UserError:
    return UserError(
        "These files do not all say when they began, so the gaps between them are unknown. Give "
        "--start for each, as in --start '2022-04-18 08:00', or --dates if their dates could be "
        "read two ways."
    )


def _merged(
    parts: list[tuple[tuple[str, ...], Records]], names: list[str], interval_s: float
) -> Records:
    """Put parts into one table. Channels with times of their own go to the nearest common row."""
    tables = [records for _, records in parts]
    if all(list(n) == names and r.columns.keys() == tables[0].columns.keys() for n, r in parts):
        return Records.join(tables)
    time_s = np.unique(np.concatenate([records.time_s for own, records in parts if own]))
    if (np.diff(time_s) < interval_s / 2).any():
        time_s = np.unique(np.rint(time_s / interval_s)) * interval_s
    columns = {"time_s": time_s}
    for own, records in parts:
        rows = np.searchsorted((time_s[1:] + time_s[:-1]) / 2, records.time_s)
        for name, column in records.columns.items():
            if name not in columns:
                shape = (len(time_s), *([len(names)] if column.ndim > 1 else []), *column.shape[2:])
                absent = (
                    Flag.MISSING.value if name == "flags" else 0 if name == "pulses" else np.nan
                )
                columns[name] = np.full(shape, absent, column.dtype)
            if column.ndim > 1:
                columns[name][rows[:, None], np.array([names.index(n) for n in own], int)] = column
            elif name != "time_s":
                columns[name][rows] = column
    return Records(columns)
