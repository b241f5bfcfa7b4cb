"""Array types, and the running windows that the live code is built from."""

import base64
import io
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray


def _encode(array: NDArray[Any]) -> str:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return base64.b64encode(buffer.getvalue()).decode("ascii")


def _decode(text: str) -> Any:
    return np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False)


class _SavedAsNpy:
    """Tells pydantic how to save an array exactly, so monitor state needs no pickle."""

    def __get_pydantic_core_schema__(self, _source: object, _handler: object) -> object:
        from pydantic_core import core_schema

        return core_schema.no_info_plain_validator_function(
            _decode, serialization=core_schema.plain_serializer_function_ser_schema(_encode)
        )


Floats = Annotated[NDArray[np.floating[Any]], _SavedAsNpy()]
Ints = Annotated[NDArray[np.integer[Any]], _SavedAsNpy()]
Bools = Annotated[NDArray[np.bool_], _SavedAsNpy()]


def nans(*shape: int) -> Floats:
    """Return an array in which every value is missing."""
    return np.full(shape, np.nan)


@dataclass
class RecentValues:
    """The last values of a stream, kept so that no result depends on how it was cut up.

    >>> tail = RecentValues(np.zeros(2))
    >>> tail.extend(np.array([1.0, 2.0, 3.0])).tolist(), tail.delay(np.array([4.0])).tolist()
    ([0.0, 0.0, 1.0, 2.0, 3.0], [2.0])
    """

    values: Floats

    def extend(self, new: Floats | Bools) -> Floats:
        """Return the kept values followed by `new`, and keep as many as before."""
        joined: Floats = np.concatenate([self.values, new], dtype=np.float64)
        self.values = joined[len(new) :].copy()
        return joined

    def forget(self, index: int, value: float = np.nan) -> None:
        """Make one position's kept values as they were before the first record."""
        self.values[:, index] = value

    def delay(self, new: Floats) -> Floats:
        """Return, for each new value, the one that came a tail's length before it."""
        return self.extend(new)[: len(new)]


def trailing(values: NDArray[Any], length: int, count: int) -> NDArray[Any]:
    """Return a view of the `length` values that end at each of the last `count` values.

    >>> trailing(np.arange(5), length=3, count=2).tolist()
    [[1, 2, 3], [2, 3, 4]]
    """
    return sliding_window_view(values[len(values) - count - length + 1 :], length, axis=0)


def trailing_sum(values: Floats | Bools, length: int, count: int) -> Floats:
    """Return the sum of the `length` values that end at each of the last `count` values.

    >>> trailing_sum(np.array([True, True, False, True]), length=2, count=3).tolist()
    [2.0, 1.0, 1.0]
    """
    used = values[len(values) - count - length + 1 :]
    total = np.zeros((len(used) + 1, *used.shape[1:]))
    np.cumsum(used, axis=0, out=total[1:])
    return total[length:] - total[:-length]


def trailing_range(values: Floats, length: int, count: int) -> tuple[Floats, Floats]:
    """Return the lowest and highest of the `length` values that end at each of the last `count`.

    Missing values are left out. Each pass doubles the stretch covered, so a long one is cheap too.

    >>> [each.tolist() for each in trailing_range(np.array([3, 1, np.nan, 2, 5]), 3, count=3)]
    [[1.0, 1.0, 2.0], [3.0, 2.0, 5.0]]
    """
    lowest = highest = values[len(values) - count - length + 1 :]
    covered = 1
    while covered < length:
        step = min(covered, length - covered)
        lowest = np.fmin(lowest[step:], lowest[:-step])
        highest = np.fmax(highest[step:], highest[:-step])
        covered += step
    return lowest, highest


def median_present(rows: Floats) -> Floats:
    """Return each row's median without its missing values, or NaN if all are missing.

    Several times faster than `np.nanmedian` on short rows, and silent about empty ones.
    """
    ordered = np.sort(rows, axis=1)  # NaN sorts last
    present = rows.shape[1] - np.isnan(rows).sum(axis=1)
    row = np.arange(len(rows))
    return np.asarray((ordered[row, (present - 1) // 2] + ordered[row, present // 2]) / 2)


def mean_present(rows: Floats) -> Floats:
    """Return the mean along the last axis without missing values, or NaN if all are missing."""
    present = ~np.isnan(rows)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(present, rows, 0.0).sum(axis=-1) / present.sum(axis=-1))
