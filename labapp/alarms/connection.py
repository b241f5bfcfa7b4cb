"""Telling a flashover, a surge after which the channel stays dead, from a switch-off."""

import math
import statistics
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from labapp.records import Bools, Floats, State

CONFIRM_RECORDS = 5
_SURGE_FACTOR = 2.0  # over the median of the records before
_BEFORE_RECORDS = 60
_CROSSTALK = 0.2  # a surge under this share of another channel's is only its echo


class Surge(NamedTuple):
    """The end of a run of current. `peak_ma` is infinite for a logger's marker."""

    time_s: float
    peak_ma: float
    before_ma: float


class Change(NamedTuple):
    """A channel was confirmed dead, or alive again, at this record of the block."""

    record: int
    connected: bool
    surge: Surge | None

    @property
    def state(self) -> State:
        """The insulator's state from here on, alarms aside."""
        if self.connected:
            return State.NORMAL
        return State.FLASHED_OVER if self.surge else State.DISCONNECTED


@dataclass
class Connection:
    """Follows whether current flows. Missing records say nothing either way."""

    connected: bool = True
    against: int = 0  # records in a row that contradict `connected`
    last_ma: list[float] = field(default_factory=list)
    last_s: float = 0.0
    rivals_ma: list[float] = field(default_factory=list)  # beside the last two of `last_ma`

    def feed(
        self, time_s: Floats, current_ma: Floats, dead: Bools, no_voltage: Bools, jump_ma: Floats
    ) -> list[Change]:
        """Take records: NaN where missing or dead, infinite for a marker.

        `jump_ma` is the largest rise of any channel in each record.
        """
        known = np.flatnonzero(dead | ~np.isnan(current_ma))
        if not len(known):
            return []
        changes = []
        turns = np.flatnonzero(np.diff(dead[known])) + 1
        for start, stop in pairwise([0, *turns.tolist(), len(known)]):
            run = known[start:stop]
            alive = not dead[run[0]]
            if alive:
                latest = current_ma[run[-_BEFORE_RECORDS:]].tolist()
                self.last_ma = [*self.last_ma, *latest][-_BEFORE_RECORDS:]
                self.last_s = float(time_s[run[-1]])
                self.rivals_ma = [*self.rivals_ma, *jump_ma[run[-2:]].tolist()][-2:]
            # A surge that brings the supply down is a flashover, however soon the supply is back.
            tripped = not alive and no_voltage[run[0]] and not self.against and self._surge()
            needed = 1 if tripped else CONFIRM_RECORDS
            if alive == self.connected:
                self.against = 0
            elif self.against + len(run) < needed:
                self.against += len(run)
            else:
                index = int(run[needed - self.against - 1])
                changes.append(Change(index, alive, None if alive else self._surge()))
                self.connected, self.against = alive, 0
        return changes

    def _surge(self) -> Surge | None:
        # The arc may begin in one record and end early in the next.
        before, last = self.last_ma[:-2], self.last_ma[-2:]
        before_ma = statistics.median(before) if before else math.inf
        if last and max(last) >= max(_SURGE_FACTOR * before_ma, _CROSSTALK * max(self.rivals_ma)):
            return Surge(self.last_s, max(last), before_ma)
        return None
