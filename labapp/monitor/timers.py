"""Conditions that must last. All work on (records, channels), and carry on from block to block."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from labapp.core import Bools, Ints


def records_in(seconds: float, interval_s: float, least: int = 1) -> int:
    """Return how many records a stretch of time holds, and no fewer than `least`.

    >>> records_in(5, 0.1), records_in(5, 2), records_in(5, 60)
    (50, 2, 1)
    """
    return max(round(seconds / interval_s), least)


def last_of(values: NDArray[Any], chosen: Bools, before: ArrayLike) -> NDArray[Any]:
    """Return for each record the value of the last chosen one, or `before` until there is one.

    >>> last_of(np.array([1, 2, 3]), np.array([False, True, False]), before=9).tolist()
    [9, 2, 2]
    """
    values = np.concatenate([np.broadcast_to(before, (1, *values.shape[1:])), values])
    numbers = np.arange(1, len(values)).reshape(-1, *[1] * (chosen.ndim - 1))
    return np.take_along_axis(values, np.maximum.accumulate(numbers * chosen), axis=0)


@dataclass
class Switch:
    """Is set by one condition and reset by another, which wins where both hold."""

    on: Bools  # one for each channel, or a single one

    @classmethod
    def new(cls, *channels: int) -> Self:
        """Return one that is off."""
        return cls(np.zeros(channels, bool))

    def forget(self, index: int) -> None:
        """Turn one channel off."""
        self.on[index] = False

    def feed(self, setting: Bools, resetting: Bools) -> Bools:
        """Return for each record whether it is on."""
        if not np.where(self.on, resetting, setting).any():  # as in nearly every block
            return np.broadcast_to(self.on.copy(), setting.shape)
        on: Bools = last_of(~resetting, setting | resetting, self.on)
        self.on = np.array(on[-1])
        return on


@dataclass
class Run:
    """Counts for how many records in a row a condition has held.

    >>> true = np.array([[1], [0], [1], [0], [1]], bool)
    >>> Run.new(1).feed(true, np.array([[0], [1], [0], [0], [0]], bool)).ravel().tolist()
    [1, 0, 1, 1, 2]
    """

    length: Ints

    @classmethod
    def new(cls, channels: int) -> Self:
        """Return a count of zero."""
        return cls(np.zeros(channels, np.int64))

    def feed(self, true: Bools, false: Bools) -> Ints:
        """Return the count at each record. One that is neither true nor false leaves it as is."""
        if false.all():  # as in nearly every block, for one run of each pair
            self.length = np.zeros_like(self.length)
            return np.zeros(false.shape, np.int64)
        total = self.length + np.cumsum(true & ~false, axis=0)
        lengths = total - np.maximum.accumulate(np.where(false, total, 0))
        self.length = lengths[-1].copy()
        return np.asarray(lengths)


@dataclass
class Debounce:
    """Comes on when a condition has held for some records, and off when it has not for some."""

    on_after: int
    off_after: int
    held: Run
    absent: Run
    switch: Switch

    @classmethod
    def new(cls, channels: int, on_after: int, off_after: int) -> Self:
        """Return one that is off."""
        return cls(on_after, off_after, Run.new(channels), Run.new(channels), Switch.new(channels))

    @property
    def on(self) -> Bools:
        """For each channel, after the last record."""
        return self.switch.on

    def forget(self, index: int) -> None:
        """Turn one channel off, and count anew."""
        self.switch.forget(index)
        self.held.length[index] = 0

    def feed(self, true: Bools, false: Bools) -> list[tuple[int, int, bool]]:
        """Return the record, channel and new state of each change, in order."""
        if np.where(self.on, true & ~false, false).all():  # as in nearly every block
            self.held.length = np.where(self.on, self.on_after, 0)
            self.absent.length = np.where(self.on, 0, self.off_after)
            return []
        raised = self.held.feed(true, false) >= self.on_after
        cleared = self.absent.feed(false, true & ~false) >= self.off_after
        was, on = self.on, self.switch.feed(raised, cleared)
        records, channels = np.nonzero(on != np.vstack([was, on[:-1]]))
        states = on[records, channels].tolist()
        return list(zip(records.tolist(), channels.tolist(), states, strict=True))


@dataclass
class Latch:
    """Stays on from a raising record until `hold` records pass with nothing to keep it.

    Records in which nothing could be seen do not count as calm.
    """

    hold: int
    calm: Run
    switch: Switch

    @classmethod
    def new(cls, channels: int, hold: int) -> Self:
        """Return one that is off."""
        return cls(hold, Run.new(channels), Switch.new(channels))

    def feed(self, raising: Bools, keeping: Bools, seen: Bools, reset: Bools) -> Bools:
        """Return for each record whether the latch is on."""
        cause = raising | keeping
        dropped = reset | (self.calm.feed(seen, cause) > self.hold)
        return self.switch.feed(raising, dropped)
