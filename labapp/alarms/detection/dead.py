"""Which positions carry no current. docs/flashover.md lists the cases."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from labapp.alarms.detection.connection import Connection
from labapp.alarms.detection.falls import Falls
from labapp.alarms.detection.outages import Outage
from labapp.records import COLLAPSED_PERCENT, MOST_HUM_SHARE, Bools, Flag, Floats, Records, Wiring

# Hum is steady, so little more than it is a current. An RMS value also holds unsteady noise.
_OVER_IDLE = {"fundamental_ma": 1.2, "rms_ma": 2.0}


@dataclass
class DeadInputs:
    """Weighs the measurement's flags and each current's falls."""

    hum_ma: Floats  # by position, the most that hum is likely to read; 0 if that is not known
    falls: Falls
    connections: list[Connection]

    @classmethod
    def new(cls, positions: int, interval_s: float, wiring: Wiring, confirm_records: int) -> Self:
        """Return inputs that are all taken to be alive."""
        return cls(
            MOST_HUM_SHARE * np.array(wiring.range_ma or [0.0] * positions),
            Falls.new(positions, interval_s),
            [Connection(confirm_records) for _ in range(positions)],
        )

    def feed(
        self,
        records: Records,
        blank: Bools,
        absent: Bools,
        kv: Floats,
        outages: list[Outage],
        test_kv: float | None,
    ) -> tuple[Bools, list[Outage]]:
        """Return where no current flows, and the outages that were not a dead input's noise."""
        # The part at the mains frequency leaves out the noise.
        name = "fundamental_ma" if "fundamental_ma" in records.columns else "rms_ma"
        size_ma = np.where(blank, 0, np.abs(records[name], dtype=np.float64))
        nothing = blank | (records["flags"] & Flag.NO_CURRENT.value > 0)
        fallen = self.falls.feed(size_ma, nothing)
        fell, before_ma = fallen.gone | (fallen.steep & absent[:, None]), fallen.before_ma
        # If it fell with others that are surely dead, the supply has gone off.
        together = (fallen.sudden | nothing).all(axis=1) & (fallen.gone & fallen.sudden).any(axis=1)
        fell |= fallen.steep & together[:, None]
        # Any steep fall to as little as hum is a lead or a switch, unless the voltage has sagged.
        sagged = kv < COLLAPSED_PERCENT / 100 * (test_kv or 0)
        fell |= fallen.steep & (size_ma < self.hum_ma) & ~sagged[:, None]
        for outage in outages:
            if outage.certain and outage.sequel == "no current":
                at = outage.record, outage.position - 1
                fell[at], before_ma[at] = True, outage.before_ma

        dead, doubted_ma = np.empty(fell.shape, bool), np.empty(fell.shape)
        for index, connection in enumerate(self.connections):
            dead[:, index], doubted_ma[:, index] = connection.feed(
                _OVER_IDLE[name],
                size_ma[:, index],
                nothing[:, index],
                fell[:, index],
                fallen.sudden[:, index],
                before_ma[:, index],
            )
        return dead, [o for o in outages if not o.peak_ma < doubted_ma[o.record, o.position - 1]]
