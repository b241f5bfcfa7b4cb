"""Conditions that must last. All work on (records, channels), and carry on from block to block."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from labapp.records import Bools, Ints


def records_in(seconds: float, interval_s: float) -> int:
    """Return how many records a stretch of time holds, and at least one.

    >>> records_in(5, 0.1), records_in(5, 2), records_in(5, 60)
    (50, 2, 1)
    """
    return max(round(seconds / interval_s), 1)


def latest(true: Bools, before: Ints | int) -> Ints:
    """Return for each record the number of the last one in which a condition held."""
    return np.maximum.accumulate(np.where(true, np.arange(len(true))[:, None], before))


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
    on: Bools

    @classmethod
    def new(cls, channels: int, on_after: int, off_after: int) -> Self:
        """Return one that is off."""
        off = np.zeros(channels, bool)
        return cls(on_after, off_after, Run.new(channels), Run.new(channels), off)

    def feed(self, true: Bools, false: Bools) -> list[tuple[int, int, bool]]:
        """Return the record, channel and new state of each change, in order."""
        if np.where(self.on, true & ~false, false).all():  # as in nearly every block
            self.held.length = np.where(self.on, self.on_after, 0)
            self.absent.length = np.where(self.on, 0, self.off_after)
            return []
        raised = self.held.feed(true, false) >= self.on_after
        cleared = self.absent.feed(false, true & ~false) >= self.off_after
        on = latest(raised, np.where(self.on, -1, -3)) > latest(cleared, -2)
        records, channels = np.nonzero(on != np.vstack([self.on, on[:-1]]))
        self.on = on[-1].copy()
        states = on[records, channels].tolist()
        return list(zip(records.tolist(), channels.tolist(), states, strict=True))


@dataclass
class Latch:
    """Stays on from a raising record until `hold` records pass with nothing to keep it.

    Records in which nothing could be seen do not count as calm.
    """

    hold: int
    calm: Run
    on: Bools

    @classmethod
    def new(cls, channels: int, hold: int) -> Self:
        """Return one that is off."""
        return cls(hold, Run.new(channels), np.zeros(channels, bool))

    def feed(self, raising: Bools, keeping: Bools, seen: Bools, reset: Bools) -> Bools:
        """Return for each record whether the latch is on."""
        cause = raising | keeping
        dropped = reset | (self.calm.feed(seen, cause) > self.hold)
        on = latest(raising, np.where(self.on, -1, -3)) > latest(dropped, -2)
        self.on = on[-1].copy()
        return np.asarray(on)
