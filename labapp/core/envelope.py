"""Long series, reduced for the screen at a cost that does not depend on their length."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from labapp.core import Floats, Ints
from labapp.core.gaps import find_gaps

_FACTOR = 8


class GrowingArray:
    """An array that rows are added to in constant time on average."""

    def __init__(self, *row_shape: int, dtype: DTypeLike = np.float32, expected: int = 0) -> None:
        """Room for the `expected` rows saves copying them as they arrive."""
        self._space = np.empty((expected, *row_shape), dtype)
        self.values: NDArray[Any] = self._space[:0]

    def add(self, rows: NDArray[Any]) -> None:
        """Append rows."""
        old, new = len(self.values), len(self.values) + len(rows)
        if new > len(self._space):
            self._space = np.empty((new + new // 2, *self._space.shape[1:]), self._space.dtype)
            self._space[:old] = self.values
        self._space[old:new] = rows
        self.values = self._space[:new]


class Envelope:
    """A pyramid of minima and maxima, so that zooming out never hides a spike."""

    def __init__(self, channels: int, expected: int = 0) -> None:
        raw = GrowingArray(channels, expected=expected)
        self._levels = [(raw, raw)]

    @property
    def values(self) -> Floats:
        """Every value, as (records, channels)."""
        return self._levels[0][0].values

    def add(self, values: Floats) -> None:
        """Append records (records, channels)."""
        self._levels[0][0].add(values)
        level = 0
        while (whole := len(self._levels[level][0].values) // _FACTOR) > 0:
            if level + 1 == len(self._levels):
                self._levels.append((GrowingArray(values.shape[1]), GrowingArray(values.shape[1])))
            pairs = zip(
                self._levels[level], self._levels[level + 1], (np.fmin, np.fmax), strict=True
            )
            for fine, coarse, extreme in pairs:
                new = fine.values[len(coarse.values) * _FACTOR : whole * _FACTOR]
                coarse.add(extreme.reduce(new.reshape(-1, _FACTOR, new.shape[1]), axis=1))
            level += 1

    def reduce(self, start: int, stop: int, bins: int) -> tuple[Ints, Floats, Floats]:
        """Return each bin's first record, minima and maxima. Nothing from `stop` on is used."""
        size = -(-(stop - start) // bins)
        if size <= 1:
            return np.arange(start, stop), self.values[start:stop], self.values[start:stop]
        level = max(k for k in range(len(self._levels)) if _FACTOR**k <= size)
        unit = _FACTOR**level
        group = -(-size // unit)
        # Bins lie on fixed multiples, so that the curve does not shimmer as it scrolls.
        first, last = start // (group * unit), stop // (group * unit)
        rest = self.values[last * group * unit : stop]
        reduced = []
        for source, extreme in zip(self._levels[level], (np.fmin, np.fmax), strict=True):
            whole = source.values[first * group : last * group].reshape(-1, group, rest.shape[1])
            parts = [extreme.reduce(whole, axis=1)]
            reduced.append(np.vstack([*parts, extreme.reduce(rest)] if len(rest) else parts))
        return (first + np.arange(len(reduced[0]))) * group * unit, reduced[0], reduced[1]


def outline(time_s: Floats, values: Floats, interval_s: float, bins: int) -> tuple[Floats, Floats]:
    """Return the times and values of a line through each stretch's extremes, broken at gaps."""
    envelope = Envelope(1, len(values))
    envelope.add(values[:, None])
    rows, lows, highs = envelope.reduce(0, len(values), bins)
    line = np.hstack([lows, highs])
    before_gaps_s = [before_s for before_s, _ in find_gaps(time_s, interval_s)]
    after_gaps = np.searchsorted(time_s[rows], before_gaps_s, "right")
    line[after_gaps[after_gaps < len(rows)], 0] = np.nan
    return np.repeat(time_s[rows], 2), line.ravel()
