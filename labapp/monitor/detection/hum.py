"""Currents that are as small as hum. Behind a small shunt, only their past can tell."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from labapp.core import Bools, Floats, RecentValues, median_present, nans, trailing_sum
from labapp.monitor.detection.falls import LEAST_FALL, Fallen, LastLevels
from labapp.monitor.timers import records_in

_AFTER_SURGE_S = 4  # a fuse that a surge blows shows as a fall within this
_FAR_DOWN = 35.0  # from its last level; a wash takes a current down 25-fold
_WELL_DOWN = 8.0  # such a current no longer proves that the voltage is on
_USUAL_HUM = 1 / 3  # of the most; a fall to less than this on most positions is a switch
_RISE_S = 10  # over which a ramp's rise is measured
_RAMP = 0.05  # of the current; fog does not raise most positions by that in so short a time
_FOLLOWS = 0.01  # of the others' rise; a dry specimen among wet ones shows 4 %, and a ghost 0.3 %


class Hum(NamedTuple):
    """As (records, positions)."""

    before_ma: Floats  # the least that it carried before, if it has just stopped
    cut: Bools  # a fuse or a switch has just stopped it
    dropped: Bools  # it has just fallen to what may be a broken lead, or a washed specimen
    far_down: Bools  # it alone is far below its last level
    well_down: Bools
    left_behind: Bools  # it does not follow the others up a ramp


@dataclass
class HumJudge:
    """Only a rig's range says how much hum there can be."""

    most_ma: Floats  # by position
    levels: LastLevels
    surges: RecentValues
    past_ma: RecentValues
    wound_down: RecentValues  # 1 if most positions were down in the last record

    @classmethod
    def new(cls, most_ma: Floats, interval_s: float) -> Self:
        """Return one that has seen nothing."""
        positions = len(most_ma)
        return cls(
            most_ma,
            LastLevels.new(positions, interval_s),
            RecentValues(np.zeros((records_in(_AFTER_SURGE_S, interval_s, least=2), positions))),
            RecentValues(nans(records_in(_RISE_S, interval_s), positions)),
            RecentValues(np.zeros(1)),
        )

    def forget(self, index: int) -> None:
        """Compare a new specimen with nothing of the old one."""
        self.levels.level_ma[index] = 0
        self.levels.past_ma.forget(index, 0)

    def feed(
        self,
        size_ma: Floats,
        nothing: Bools,
        fallen: Fallen,
        surged: Bools,
        kv: Floats,
        sagged: Bools,
    ) -> Hum:
        """`kv` is NaN with no divider, and `sagged` is where the divider explains a low current."""
        count, no_divider = len(size_ma), np.isnan(kv)
        low = size_ma < self.most_ma
        level_ma = self.levels.feed(size_ma, low)
        far_down, well_down = (low & (n * size_ma < level_ma) for n in (_FAR_DOWN, _WELL_DOWN))
        low &= ~sagged[:, None]
        to_hum = low & fallen.steep

        # A switch takes most positions down within a record, and a variac within a minute.
        most_fell = 2 * fallen.sudden.sum(axis=1) > (fallen.sudden | ~nothing).sum(axis=1)
        usual_hum = size_ma < _USUAL_HUM * self.most_ma
        switched = most_fell & (to_hum & usual_hum).any(axis=1)
        down = (far_down | (well_down & usual_hum)) & ~nothing
        all_down = ~(size_ma >= self.most_ma).any(axis=1) & (
            2 * down.sum(axis=1) > (~nothing).sum(axis=1)
        )
        wound_down = all_down & (self.wound_down.delay(all_down.astype(float)) == 0)
        fuse = trailing_sum(self.surges.extend(surged), len(self.surges.values) + 1, count) > 0
        cut = to_hum & fuse
        cut |= (
            low & no_divider[:, None] & ((fallen.sudden & switched[:, None]) | wound_down[:, None])
        )

        earlier_ma = self.past_ma.delay(size_ma)
        rise_ma, clear = size_ma - earlier_ma, size_ma > self.most_ma
        others_ma = median_present(np.where(clear, rise_ma, np.nan))[:, None]
        rising = median_present(np.where(clear, rise_ma - _RAMP * size_ma, np.nan))[:, None] > 0
        # On a ramp the minute before holds lower currents still, so no fall looks steep.
        dropped = to_hum | (low & rising & fallen.sudden & (LEAST_FALL * size_ma < earlier_ma))
        # Several leads do not break at once, so under a steady voltage that is a wash.
        washed = most_fell & (fallen.sudden.sum(axis=1) > 1) & ~no_divider
        alone = 2 * (far_down & ~nothing).sum(axis=1) <= (~nothing).sum(axis=1)
        return Hum(
            np.where(cut, np.fmax(level_ma, LEAST_FALL * size_ma), LEAST_FALL * size_ma),
            cut,
            dropped & ~washed[:, None],
            far_down & low & alone[:, None],
            well_down,
            (np.abs(rise_ma) < _FOLLOWS * others_ma) | (rising & (rise_ma < -self.most_ma)),
        )
