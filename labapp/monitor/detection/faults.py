"""Faults of the supply and of the inputs, as the records show them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from labapp.core import (
    Bools,
    Event,
    Flag,
    Floats,
    Kind,
    RecentValues,
    Records,
    fault_event,
    hms,
    trailing_sum,
)
from labapp.monitor.detection.dead import Inputs
from labapp.monitor.detection.supply import Voltage
from labapp.monitor.timers import Debounce, Switch, records_in

OPEN_LEAD, STUCK, CLIPPING = "open lead", "stuck input", "clipping"
NO_VOLTAGE, DEVIATION = "no voltage", "voltage deviation"
POSSIBLE_OPEN_LEAD = "possible open lead"
NAMES = (OPEN_LEAD, POSSIBLE_OPEN_LEAD, STUCK, CLIPPING, NO_VOLTAGE, DEVIATION)

_CONFIRM_S = 5  # a fault of an input is raised, or cleared, after so long
_VOLTAGE_S = 10  # a dip or a reclosing is over sooner
_CLIPPED_OF = (2, 3)  # records: one clipped pulse is ordinary
_UNCLIPPED_S = 60  # pulses come in bursts, and each burst need not alarm anew
_UP = 0.5  # of the test voltage: from here on any connected insulator draws a clear current

_TEXTS = {
    OPEN_LEAD: (
        "No current flows although the voltage is on. Check this insulator's lead and shunt."
    ),
    POSSIBLE_OPEN_LEAD: (
        "The current fell at once to as little as hum. Unless this insulator was just washed, "
        "check its lead. It is still watched."
    ),
    STUCK: (
        "Every sample is the same, so this insulator is not measured. Check the input, and that "
        "its range suits the current."
    ),
    CLIPPING: (
        "The input keeps reaching the end of its range, so the current is at least what is shown. "
        "The shunt may be open or too large."
    ),
}
_NO_VOLTAGE = "The test voltage is off. Has the supply tripped?"
_NO_DIVIDER = "The voltage channel reads nothing, though current flows. Check the divider's lead."


@dataclass
class InputFaults:
    """Open leads, stuck inputs and clipping."""

    open_lead: Debounce
    possible_open_lead: Debounce
    stuck: Debounce
    clipping: Debounce
    clipped: RecentValues

    @classmethod
    def new(cls, positions: int, interval_s: float) -> Self:
        """Return inputs with no fault."""
        confirm = records_in(_CONFIRM_S, interval_s, least=2)
        return cls(
            Debounce.new(positions, confirm, confirm),
            Debounce.new(positions, confirm, confirm),
            Debounce.new(positions, confirm, confirm),
            Debounce.new(positions, 1, records_in(_UNCLIPPED_S, interval_s)),
            RecentValues(np.zeros((_CLIPPED_OF[1], positions))),
        )

    def raised(self) -> set[tuple[int, str]]:
        """Return the position and name of each fault that is up."""
        each = {
            OPEN_LEAD: self.open_lead,
            POSSIBLE_OPEN_LEAD: self.possible_open_lead,
            STUCK: self.stuck,
            CLIPPING: self.clipping,
        }
        return {(int(n) + 1, name) for name, one in each.items() for n in np.flatnonzero(one.on)}

    def feed(
        self,
        records: Records,
        voltage: Voltage,
        test_kv: float | None,
        inputs: Inputs,
        arced: Bools,
        shorted: Bools,
    ) -> list[Event]:
        """`arced` is where a flashover, or a possible one, accounts for a dead position."""
        flags, present = records["flags"], ~np.isnan(records["rms_ma"])
        stuck = (flags & Flag.STUCK.value > 0) & ~voltage.absent[:, None]
        # On a ramp the smallest current is the last to show, and the first to go.
        up = voltage.on & ~voltage.moving & (voltage.silent | ~voltage.absent)
        up |= voltage.kv >= _UP * (test_kv or math.inf)
        dead, faint = inputs.dead, inputs.faint
        is_open = dead & ~arced & ~stuck & (up[:, None] | inputs.left_behind)
        may_be_open = faint & ~dead & ~arced & up[:, None]
        # Every flashover clips, and has its own alarm.
        clipped = self.clipped.extend((flags & Flag.CLIPPED.value > 0) & ~shorted)
        often = trailing_sum(clipped, _CLIPPED_OF[1], len(records)) >= _CLIPPED_OF[0]
        changes = {
            OPEN_LEAD: self.open_lead.feed(is_open, arced | (present & ~dead)),
            POSSIBLE_OPEN_LEAD: self.possible_open_lead.feed(may_be_open, present & ~faint),
            STUCK: self.stuck.feed(stuck, flags & (Flag.STUCK | Flag.MISSING).value == 0),
            CLIPPING: self.clipping.feed(often, ~often),
        }
        return [
            fault_event(
                float(records.time_s[record]),
                name,
                _TEXTS[name] if on else f"Cleared: {name}.",
                index + 1,
                on=on,
            )
            for name, each in changes.items()
            for record, index, on in each
        ]


@dataclass
class VoltageLoss:
    """A voltage that goes off with no flashover to trip it, or a divider that shows none."""

    lost: Debounce
    expected: Switch  # the voltage has been on, and no flashover has tripped it since

    @classmethod
    def new(cls, interval_s: float) -> Self:
        """Return a supply that has not been on."""
        on_after, off_after = records_in(_VOLTAGE_S, interval_s), records_in(_CONFIRM_S, interval_s)
        return cls(Debounce.new(1, on_after, off_after), Switch.new())

    def feed(
        self, time_s: Floats, voltage: Voltage, has_divider: bool, off: Bools, arced: Bools
    ) -> list[Event]:
        """`off` is where nothing is energised, and `arced` where a flashover has just been."""
        up = voltage.on & ~(voltage.absent & has_divider)
        expected = self.expected.feed(up, arced)
        blind = voltage.on & voltage.silent & has_divider
        lost = ((off | (voltage.absent & has_divider)) & expected) | blind
        events = []
        for record, _, on in self.lost.feed(lost[:, None], up[:, None]):
            cause = _NO_DIVIDER if blind[record] else _NO_VOLTAGE
            text = cause if on else "The voltage is back."
            events.append(fault_event(float(time_s[record]), NO_VOLTAGE, text, on=on))
        return events


@dataclass
class Deviations:
    """A voltage that is on, but outside its tolerance."""

    tolerance_percent: float
    interval_s: float
    arrived: bool = False  # on its way up the voltage is bound to be low
    raised: bool = False
    outside_records: int = 0
    inside_records: int = 0
    span_s: tuple[float, float] = (0.0, 0.0)  # of the records outside
    range_kv: tuple[float, float] = (0.0, 0.0)

    def feed(self, time_s: Floats, voltage: Voltage, test_kv: float) -> list[Event]:
        """Return the beginnings and ends of deviations."""
        inside = np.abs(voltage.kv / test_kv - 1) <= self.tolerance_percent / 100
        if inside.all() and not self.outside_records:  # as in nearly every block
            self.arrived = True
            return []
        events = []
        columns = (time_s, voltage.kv, inside, voltage.absent, voltage.moving)
        for now_s, kv, right, off, moving in zip(*(c.tolist() for c in columns), strict=True):
            if off:
                self.arrived = False
                events += self._end(now_s, test_kv)
            elif right:
                self.arrived, self.inside_records = True, self.inside_records + 1
                if not self.raised or self.inside_records >= self._records(_CONFIRM_S):
                    events += self._end(now_s, test_kv)
            elif not math.isnan(kv):
                self.arrived |= kv > test_kv or not moving
                events += self._outside(now_s, kv, test_kv) if self.arrived else []
        return events

    def _records(self, seconds: float) -> int:
        return records_in(seconds, self.interval_s)

    def _outside(self, now_s: float, kv: float, test_kv: float) -> list[Event]:
        if not self.outside_records:
            self.span_s, self.range_kv = (now_s, now_s), (kv, kv)
        self.outside_records, self.inside_records = self.outside_records + 1, 0
        self.span_s = (self.span_s[0], now_s + self.interval_s)
        self.range_kv = (min(self.range_kv[0], kv), max(self.range_kv[1], kv))
        if self.raised or self.outside_records < self._records(_VOLTAGE_S):
            return []
        self.raised = True
        text = (
            f"The voltage went to {kv:.3g} kV, {abs(100 * (kv / test_kv - 1)):.0f} % "
            f"{'over' if kv > test_kv else 'under'} the test voltage of {test_kv:g} kV. It has "
            f"been outside ±{self.tolerance_percent:g} % since {hms(self.span_s[0])}."
        )
        return [Event(now_s, Kind.FAULT, text, 0, {"fault": DEVIATION, "from_s": self.span_s[0]})]

    def _end(self, now_s: float, test_kv: float) -> list[Event]:
        was_raised, self.raised, self.outside_records = self.raised, False, 0
        if not was_raised:
            return []
        (from_s, to_s), (lowest_kv, highest_kv) = self.span_s, self.range_kv
        text = (
            f"The voltage was outside {test_kv:g} kV ±{self.tolerance_percent:g} % from "
            f"{hms(from_s)} for {hms(to_s - from_s)}, between {lowest_kv:.3g} and "
            f"{highest_kv:.3g} kV."
        )
        values = {"from_s": from_s, "to_s": to_s, "lowest_kv": lowest_kv, "highest_kv": highest_kv}
        return [Event(now_s, Kind.CLEARED, text, 0, {"fault": DEVIATION, **values})]
