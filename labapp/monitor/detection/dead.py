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
    Records,
    Wiring,
    shows_arc,
)
from labapp.monitor.detection.connection import Connection
from labapp.monitor.detection.falls import Fallen, Falls
from labapp.monitor.detection.hum import Hum, HumJudge
from labapp.monitor.detection.outages import Outage
from labapp.testlog import Why

# Hum is steady, so little more than it is a current. An RMS value also holds unsteady noise.
_OVER_IDLE = {"fundamental_ma": 1.2, "rms_ma": 2.0}


class Inputs(NamedTuple):
    """As (records, positions)."""

    dead: Bools
    faint: Bools  # it fell to what may be hum or a washed specimen, and is still watched
    left_behind: Bools  # dead, and it does not follow the others up a ramp
    convincing: Bools  # its current proves that the voltage is on


@dataclass
class DeadInputs:
    """Weighs the measurement's flags and each current's falls."""

    confirm_records: int
    falls: Falls
    hum: HumJudge | None  # an imported table has no range to judge hum by
    connections: list[Connection]  # made with the first records, which say what is measured
    faint_connections: list[Connection]

    @classmethod
    def new(cls, positions: int, interval_s: float, wiring: Wiring, confirm_records: int) -> Self:
        """Return inputs that are all taken to be alive."""
        hum = None
        if wiring.range_ma:
            hum = HumJudge.new(MOST_HUM_SHARE * np.array(wiring.range_ma), interval_s)
        return cls(confirm_records, Falls.new(positions, interval_s), hum, [], [])

    def forget(self, index: int) -> None:
        """Compare a new specimen with nothing of the old one. A dead input stays dead."""
        self.falls.past_ma.forget(index)
        if self.hum:
            self.hum.forget(index)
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
                each += [Connection(self.confirm_records, _OVER_IDLE[name]) for _ in blank.T]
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
            surged[at] |= outage.sequel is Why.THEN_NO_CURRENT
            if outage.certain and outage.sequel is Why.THEN_NO_CURRENT:
                fell[at], fallen.before_ma[at] = True, outage.before_ma

        faint = never = np.zeros(fell.shape, bool)
        hum = Hum(size_ma, never, never, never, never, never)
        if self.hum:
            sagged = kv < COLLAPSED_PERCENT / 100 * (test_kv or 0)
            hum = self.hum.feed(size_ma, nothing, fallen, surged, kv, sagged)
            fell |= hum.cut
            # These fell steeply, even if the minute before holds a lower current.
            stopped = hum.cut | hum.dropped
            fallen.before_ma[stopped] = np.fmax(fallen.before_ma, hum.before_ma)[stopped]
            faint, _ = _follow(self.faint_connections, size_ma, never, hum.dropped & ~fell, fallen)
        dead, doubted_ma = _follow(self.connections, size_ma, nothing, fell, fallen)
        true = [o for o in outages if not o.peak_ma < doubted_ma[o.record, o.position - 1]]
        convincing = ~dead & ~hum.well_down & ~np.isnan(size_ma)
        return Inputs(dead, faint | hum.far_down, dead & hum.left_behind, convincing), true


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
