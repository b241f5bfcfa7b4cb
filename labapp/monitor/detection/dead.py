"""Which positions carry no current. docs/flashover.md lists the cases."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from labapp.core import (
    COLLAPSED_PERCENT,
    MOST_HUM_SHARE,
    Bools,
    Flag,
    Floats,
    RecentValues,
    Records,
    Wiring,
    median_present,
    nans,
    shows_arc,
    trailing_sum,
)
from labapp.monitor.detection.connection import Connection
from labapp.monitor.detection.falls import LEAST_FALL, Fallen, Falls
from labapp.monitor.detection.outages import Outage
from labapp.monitor.timers import records_in
from labapp.testlog import Why

# Hum is steady, so little more than it is a current. An RMS value also holds unsteady noise.
_OVER_IDLE = {"fundamental_ma": 1.2, "rms_ma": 2.0}
_AFTER_SURGE_S = 4  # a fuse that a surge blows shows as a fall within this
_RISE_S = 10  # over which a ramp's rise is measured
_FOLLOWS = 0.01  # of the others' rise; a dry specimen among wet ones shows 4 %, and a ghost 0.3 %


class Inputs(NamedTuple):
    """As (records, positions)."""

    dead: Bools
    faint: Bools  # it fell steeply to what may be hum or a washed specimen, and is still watched
    left_behind: Bools  # dead, and it does not follow the others up a ramp


@dataclass
class DeadInputs:
    """Weighs the measurement's flags and each current's falls."""

    hum_ma: Floats  # by position, the most that hum is likely to read; 0 if that is not known
    confirm_records: int
    falls: Falls
    surges: RecentValues
    past_ma: RecentValues
    connections: list[Connection]  # made with the first records, which say what is measured
    faint_connections: list[Connection]

    @classmethod
    def new(cls, positions: int, interval_s: float, wiring: Wiring, confirm_records: int) -> Self:
        """Return inputs that are all taken to be alive."""
        return cls(
            MOST_HUM_SHARE * np.array(wiring.range_ma or [0.0] * positions),
            confirm_records,
            Falls.new(positions, interval_s),
            RecentValues(np.zeros((records_in(_AFTER_SURGE_S, interval_s, least=2), positions))),
            RecentValues(nans(records_in(_RISE_S, interval_s), positions)),
            [],
            [],
        )

    def forget(self, index: int) -> None:
        """Compare a new specimen with nothing of the old one. A dead input stays dead."""
        self.falls.past_ma.forget(index)
        for connection in self.faint_connections[index : index + 1]:
            connection.doubted, connection.hum_ma = False, 0.0

    def feed(
        self,
        records: Records,
        blank: Bools,
        absent: Bools,
        kv: Floats,
        outages: list[Outage],
        test_kv: float | None,
    ) -> tuple[Inputs, list[Outage]]:
        """Return where no current flows, and the outages that were not a dead input's noise."""
        # The part at the mains frequency leaves out the noise.
        name = "fundamental_ma" if "fundamental_ma" in records.columns else "rms_ma"
        if not self.connections:
            for each in (self.connections, self.faint_connections):
                each += [Connection(self.confirm_records, _OVER_IDLE[name]) for _ in self.hum_ma]
        size_ma = np.where(blank, 0, np.abs(records[name], dtype=np.float64))
        nothing = blank | (records["flags"] & Flag.NO_CURRENT.value > 0)
        fallen = self.falls.feed(size_ma, nothing)
        fell = fallen.gone | (fallen.steep & absent[:, None])
        # If it fell with others that are surely dead, the supply has gone off.
        together = (fallen.sudden | nothing).all(axis=1) & (fallen.gone & fallen.sudden).any(axis=1)
        fell |= fallen.steep & together[:, None]
        surged = shows_arc(records)
        for outage in outages:
            at = outage.record, outage.position - 1
            surged[at] |= outage.sequel == Why.THEN_NO_CURRENT
            if outage.certain and outage.sequel == Why.THEN_NO_CURRENT:
                fell[at], fallen.before_ma[at] = True, outage.before_ma

        faint = np.zeros(fell.shape, bool)
        if self.hum_ma.any():
            sagged = kv < COLLAPSED_PERCENT / 100 * (test_kv or 0)
            low = (size_ma < self.hum_ma) & ~sagged[:, None]
            cut, doubtful = self._explain(low, fallen, nothing, surged, kv)
            fell |= cut
            # It fell steeply, even if its lead was open a moment of the minute before.
            fallen.before_ma[cut] = np.fmax(fallen.before_ma, LEAST_FALL * size_ma)[cut]
            faint, _ = _follow(self.faint_connections, size_ma, faint, doubtful & ~fell, fallen)
        dead, doubted_ma = _follow(self.connections, size_ma, nothing, fell, fallen)
        true = [o for o in outages if not o.peak_ma < doubted_ma[o.record, o.position - 1]]
        return Inputs(dead, faint, self._left_behind(size_ma, dead)), true

    def _explain(
        self, low: Bools, fallen: Fallen, nothing: Bools, surged: Bools, kv: Floats
    ) -> tuple[Bools, Bools]:
        """Sort steep falls to as little as hum into a fuse or a switch, and a lead or a wash."""
        to_hum = low & fallen.steep
        lately = trailing_sum(self.surges.extend(surged), len(self.surges.values) + 1, len(kv)) > 0
        falling, flowed = fallen.sudden.sum(axis=1), (fallen.sudden | ~nothing).sum(axis=1)
        most = 2 * falling > flowed
        switched_off = most & np.isnan(kv) & to_hum.any(axis=1)
        cut = (to_hum & lately) | (low & fallen.sudden & switched_off[:, None])
        # Several leads do not break at once, so under a steady voltage that is a wash.
        return cut, to_hum & ~(most & (falling > 1))[:, None]

    def _left_behind(self, size_ma: Floats, dead: Bools) -> Bools:
        if not self.hum_ma.any():
            return np.zeros(dead.shape, bool)
        rise_ma = size_ma - self.past_ma.delay(size_ma)
        others_ma = median_present(np.where(~dead & (size_ma > self.hum_ma), rise_ma, np.nan))
        return np.asarray(dead & (np.abs(rise_ma) < _FOLLOWS * others_ma[:, None]))


def _follow(
    connections: list[Connection], size_ma: Floats, nothing: Bools, fell: Bools, fallen: Fallen
) -> tuple[Bools, Floats]:
    """Return where each position is dead and, while it is in doubt, what it carried before."""
    dead, doubted_ma = np.empty(fell.shape, bool), np.empty(fell.shape)
    for index, connection in enumerate(connections):
        own = np.s_[:, index]
        dead[own], doubted_ma[own] = connection.feed(
            size_ma[own], nothing[own], fell[own], fallen.sudden[own], fallen.before_ma[own]
        )
    return dead, doubted_ma
