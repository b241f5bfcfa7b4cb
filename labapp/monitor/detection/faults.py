"""Faults of the supply and of the inputs, as the records show them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from labapp.core import Bools, Flag, Floats, RecentValues, Records, trailing_sum
from labapp.monitor.detection.dead import Inputs
from labapp.monitor.detection.supply import Voltage
from labapp.monitor.timers import Debounce, Switch, records_in
from labapp.testlog import AlarmName, Event, Why, cause
from labapp.testlog.codes import CONFIRM_S, VOLTAGE_FAULT_S
from labapp.testlog.events import Cleared, Fault

_CONFIRM_S = 5  # a fault of an input is raised, or cleared, after so long
_STEADY_S = 60  # dips that are closer together add up
_CLIPPED_OF = (2, 3)  # records: one clipped pulse is ordinary
_UNCLIPPED_S = 60  # pulses come in bursts, and each burst need not alarm anew
_UP = 0.5  # of the test voltage: from here on any connected insulator draws a clear current

_WHY = {
    AlarmName.OPEN_LEAD: Why.OPEN_LEAD,
    AlarmName.POSSIBLE_OPEN_LEAD: Why.POSSIBLE_OPEN_LEAD,
    AlarmName.STUCK: Why.STUCK,
    AlarmName.CLIPPING: Why.CLIPPING,
}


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

    def _each(self) -> dict[AlarmName, Debounce]:
        debounces = (self.open_lead, self.possible_open_lead, self.stuck, self.clipping)
        return dict(zip(_WHY, debounces, strict=True))

    def raised(self) -> set[tuple[int, str]]:
        """Return the position and name of each fault that is up."""
        each = self._each().items()
        return {(int(n) + 1, name) for name, fault in each for n in np.flatnonzero(fault.on)}

    def forget(self, index: int, now_s: float) -> list[Event]:
        """Clear a position's faults. Any that is still there is raised anew."""
        raised = [name for name, fault in self._each().items() if fault.on[index]]
        for fault in self._each().values():
            fault.forget(index)
        return [Cleared(time_s=now_s, position=index + 1, fault=name) for name in raised]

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
        # When each is there, and when it is surely not.
        conditions = {
            AlarmName.OPEN_LEAD: (is_open, arced | (present & ~dead)),
            AlarmName.POSSIBLE_OPEN_LEAD: (may_be_open, present & ~faint),
            AlarmName.STUCK: (stuck, flags & (Flag.STUCK | Flag.MISSING).value == 0),
            AlarmName.CLIPPING: (often, ~often),
        }
        events: list[Event] = []
        for name, fault in self._each().items():
            for record, index, on in fault.feed(*conditions[name]):
                now_s, position, why = float(records.time_s[record]), index + 1, cause(_WHY[name])
                if on:
                    events.append(Fault(time_s=now_s, position=position, fault=name, causes=(why,)))
                else:
                    events.append(Cleared(time_s=now_s, position=position, fault=name))
        return events


@dataclass
class VoltageLoss:
    """A voltage that goes off with no flashover to trip it, or a divider that shows none."""

    lost: Debounce
    expected: Switch  # the voltage has been on, and no flashover has tripped it since

    @classmethod
    def new(cls, interval_s: float) -> Self:
        """Return a supply that has not been on."""
        on_after, off_after = (
            records_in(VOLTAGE_FAULT_S, interval_s),
            records_in(_CONFIRM_S, interval_s),
        )
        return cls(Debounce.new(1, on_after, off_after), Switch.new())

    def feed(
        self,
        time_s: Floats,
        voltage: Voltage,
        has_divider: bool,
        off: Bools,
        arced: Bools,
        excused: Bools,
    ) -> list[Event]:
        """`off` is where nothing is energised, and `arced` where a flashover has just been."""
        up = voltage.on & ~(voltage.absent & has_divider)
        expected = self.expected.feed(up, arced | excused)
        blind = voltage.on & voltage.silent & has_divider
        lost = ((off | (voltage.absent & has_divider)) & expected) | blind
        events: list[Event] = []
        for record, _, on in self.lost.feed(lost[:, None], (up | (excused & ~blind))[:, None]):
            now_s, name = float(time_s[record]), AlarmName.NO_VOLTAGE
            if on:
                why = Why.DIVIDER_SILENT if blind[record] else Why.VOLTAGE_LOST
                events.append(Fault(time_s=now_s, fault=name, causes=(cause(why),)))
            else:
                why = Why.VOLTAGE_BACK if up[record] else Why.SWITCHED_OFF
                events.append(Cleared(time_s=now_s, fault=name, causes=(cause(why),)))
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

    def feed(self, time_s: Floats, voltage: Voltage, test_kv: float, excused: Bools) -> list[Event]:
        """Return the beginnings and ends of deviations. Where `excused`, it may be turned down."""
        inside = np.abs(voltage.kv / test_kv - 1) <= self.tolerance_percent / 100
        if inside.all() and not self.outside_records:  # as in nearly every block
            self.arrived = True
            return []
        events = []
        going_off = voltage.absent | (excused & ~inside & (voltage.kv < test_kv))
        columns = (time_s, voltage.kv, inside, going_off, voltage.moving)
        for now_s, kv, right, off, moving in zip(*(c.tolist() for c in columns), strict=True):
            if off:
                self.arrived = False
                events += self._end(now_s, test_kv)
            elif right:
                self.arrived, self.inside_records = True, self.inside_records + 1
                if self.inside_records >= self._records(CONFIRM_S if self.raised else _STEADY_S):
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
        if self.raised or self.outside_records < self._records(VOLTAGE_FAULT_S):
            return []
        self.raised = True
        why = cause(
            Why.VOLTAGE_HIGH if kv > test_kv else Why.VOLTAGE_LOW,
            kv=kv,
            percent=abs(100 * (kv / test_kv - 1)),
            test_kv=test_kv,
            tolerance_percent=self.tolerance_percent,
            from_s=self.span_s[0],
        )
        return [Fault(time_s=now_s, fault=AlarmName.DEVIATION, causes=(why,))]

    def _end(self, now_s: float, test_kv: float) -> list[Event]:
        was_raised, self.raised, self.outside_records = self.raised, False, 0
        if not was_raised:
            return []
        (from_s, to_s), (lowest_kv, highest_kv) = self.span_s, self.range_kv
        why = cause(
            Why.DEVIATION_OVER,
            test_kv=test_kv,
            tolerance_percent=self.tolerance_percent,
            from_s=from_s,
            length_s=to_s - from_s,
            lowest_kv=lowest_kv,
            highest_kv=highest_kv,
        )
        return [Cleared(time_s=now_s, fault=AlarmName.DEVIATION, causes=(why,))]
