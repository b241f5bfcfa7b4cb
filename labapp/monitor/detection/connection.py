"""Whether current flows in one position, or its input holds only hum and noise.

A low current is still a current. A position counts as dead only when the measurement says so or
its current has just fallen away, and then only until it rises above what it read while dead.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from labapp.core import Bools, Floats
from labapp.monitor.timers import Run

_IDLE_RECORDS = 15  # after so many dead records, the hum is known
_SETTLING_RECORDS = 5  # the first of them may still hold some of the current
_SURELY_NOTHING = 3  # records; a falling current can cancel the hum for a moment
_BACK = 1 / 2  # this share of the current before the fall is a current again, whatever the hum


@dataclass
class Connection:
    """Follows one position. Missing records say nothing either way."""

    confirm_records: int
    over_idle: float  # so many times its highest reading while dead is a current again
    doubted: bool = False  # from a dead record until current has flowed for `confirm_records`
    alive_records: int = 0
    before_ma: float = math.inf  # the current before it died
    only_fell: bool = False  # the measurement has not kept saying that it is dead
    nothing_records: int = 0
    hum_ma: float = 0.0  # the limit under which it was dead, when that was last learnt
    idle_ma: list[float] = field(default_factory=list)

    def feed(
        self, current_ma: Floats, nothing: Bools, fell: Bools, sudden: Bools, before_ma: Floats
    ) -> tuple[Bools, Floats]:
        """Return where it is dead and, while it is in doubt, what it carried before.

        `nothing` is where the measurement found no current. `fell` is where the current has just
        fallen away from `before_ma`, and `sudden` where it has fallen at all steeply.
        """
        dead, doubted_ma = np.zeros(len(current_ma), bool), np.full(len(current_ma), np.nan)
        suspects, record = np.flatnonzero(nothing | fell | sudden), 0
        while record < len(current_ma):
            if not self.doubted:
                later = suspects[np.searchsorted(suspects, record) :]
                back_in_hum = current_ma[later] <= self.hum_ma
                if not len(deaths := later[nothing[later] | fell[later] | back_in_hum]):
                    break
                record = int(deaths[0])
                if nothing[record] or fell[record]:
                    self._doubt(float(before_ma[record]), only_fell=bool(fell[record]))
                else:  # as dead as it was the last time
                    self._doubt(self.hum_ma / _BACK, only_fell=True)
                dead[record], record = True, record + 1
                continue
            learning = len(self.idle_ma) < _IDLE_RECORDS
            if learning and fell[record] and not self.idle_ma and not self.only_fell:
                self._doubt(float(before_ma[record]), only_fell=True)
            rest = slice(record, record + 1 if learning else None)
            found = self._until_alive(current_ma[rest], nothing[rest])
            if learning and found[0] and not math.isnan(current_ma[record]):
                self.nothing_records += int(nothing[record])
                self.only_fell &= self.nothing_records < _SURELY_NOTHING
                self.idle_ma.append(float(current_ma[record]))
            dead[record : record + len(found)] = found
            doubted_ma[record : record + len(found)] = self.before_ma
            record += len(found)
        return dead, doubted_ma

    def _doubt(self, before_ma: float, only_fell: bool) -> None:
        self.doubted, self.alive_records, self.idle_ma = True, 0, []
        self.before_ma = math.inf if math.isnan(before_ma) else before_ma
        self.only_fell, self.nothing_records = only_fell, 0

    def _until_alive(self, current_ma: Floats, nothing: Bools) -> Bools:
        """Return which records are dead, up to the one that confirms a current."""
        limit_ma = _BACK * self.before_ma
        if len(self.idle_ma) == _IDLE_RECORDS:
            limit_ma = self.hum_ma = min(
                limit_ma, self.over_idle * max(self.idle_ma[_SETTLING_RECORDS:])
            )
        elif not self.only_fell:
            limit_ma = 0.0
        dead = nothing | (current_ma <= limit_ma)
        alive = ~dead & ~np.isnan(current_ma)
        counts = Run(np.array([self.alive_records])).feed(alive[:, None], dead[:, None])[:, 0]
        confirmed = np.flatnonzero(counts >= self.confirm_records)
        self.alive_records, self.doubted = int(counts[-1]), not len(confirmed)
        return np.asarray(dead[: confirmed[0] + 1] if len(confirmed) else dead)
