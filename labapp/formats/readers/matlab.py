"""Reading MATLAB files of any version, through pymatreader."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from pymatreader import read_mat

from labapp.core import QUANTITIES, UserError
from labapp.formats.readers.pieces import MAX_COLUMNS, PIECE_ROWS, Column, Piece, unique
from labapp.formats.readers.times import Elapsed, is_time
from labapp.formats.units import split_unit


def read_matlab(path: Path) -> Iterator[Piece]:
    """Read the longest numeric vectors and matrices, also those inside structures."""
    with warnings.catch_warnings(action="ignore"):  # of objects that it cannot read
        variables = dict(_flattened(read_mat(path)))
    arrays = {
        name: np.atleast_1d(value)
        for name, value in variables.items()
        if np.asarray(value, object if isinstance(value, list) else None).dtype.kind in "fiu"
        and np.ndim(value) <= 2
        and np.size(value)
        and not name.startswith("event_")
    }
    if not arrays:
        raise UserError(
            f"{path} has no vector or matrix of numbers. Save a table with table2array first."
        )
    times = [
        name for name, array in arrays.items() if array.ndim == 1 and is_time(*split_unit(name))
    ]
    rows = (
        max(len(arrays[name]) for name in times)
        if times
        else max(max(a.shape) for a in arrays.values())
    )
    names = [str(name).strip() for name in np.atleast_1d(variables.get("names", []))]

    columns, series, left_out = [], [], []
    for name, array in arrays.items():
        if rows not in array.shape and rows > 1:
            left_out.append(name)
        elif name not in times:
            matrix = (array if len(array) == rows else array.T).reshape(rows, -1)
            columns += _columns(name, matrix.shape[1], names)
            series.append(matrix)
    if not 1 <= len(columns) <= MAX_COLUMNS:
        raise UserError(
            f"{path} has {len(columns)} columns of readings; 1 to {MAX_COLUMNS} can be read."
        )

    time_s = zero = None
    if times:
        clock = next(name for name in times if len(arrays[name]) == rows)
        elapsed = Elapsed(arrays[clock].astype(float), *split_unit(clock))
        time_s, zero = elapsed.seconds(arrays[clock].astype(float)), elapsed.zero
        with suppress(KeyError, ValueError, TypeError):
            zero = datetime.fromisoformat(variables["started"])
    events = (
        np.atleast_1d(variables.get(name, [])).tolist() for name in ("event_time_s", "event_text")
    )
    notes = [(float(time_s), str(text)) for time_s, text in zip(*events, strict=False)]
    remarks = [f"Of another length, so left out: {', '.join(left_out)}."] if left_out else []
    for start in range(0, rows, PIECE_ROWS):
        part = slice(start, start + PIECE_ROWS)
        values = np.hstack([matrix[part] for matrix in series], dtype=np.float64)
        yield Piece(
            path,
            unique(columns),
            values,
            None if time_s is None else time_s[part],
            zero,
            notes=notes,
            remarks=remarks,
        )
        notes, remarks = [], []


def _flattened(variables: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _flattened(value)
        elif not name.startswith("__"):
            yield name, value


def _columns(variable: str, count: int, names: list[str]) -> list[Column]:
    if quantity := QUANTITIES.get(variable):  # as labapp exports them
        if quantity.of_chamber:
            return [Column(quantity.title, quantity.unit)]
        if count == len(names):
            return [Column(quantity.heading(name), quantity.unit) for name in names]
    name, unit = split_unit(variable)
    if count == 1:
        return [Column(name, unit)]
    return [
        Column(names[n] if count == len(names) else f"{name} {n + 1}", unit) for n in range(count)
    ]
