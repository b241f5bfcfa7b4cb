"""Sorting out the records: what is energised, what has flashed over, and what is faulty.

It works on the records as they are, at any interval, and learns no level.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from labapp.core import Bools, Event, Flag, Floats, Kind, Records, State, Wiring, nans, shows_arc
from labapp.monitor.detection.arcs import Finding
from labapp.monitor.detection.dead import DeadInputs
from labapp.monitor.detection.faults import (
    DEVIATION,
    NO_VOLTAGE,
    Deviations,
    InputFaults,
    VoltageLoss,
)
from labapp.monitor.detection.flashovers import Flashovers
from labapp.monitor.detection.outages import Outages
from labapp.monitor.detection.supply import Supply, Voltage
from labapp.monitor.timers import Run, Switch, records_in

CONFIRM_S = 5  # a current has stopped, or is back, after so long


class Screened(NamedTuple):
    """A block of records, sorted out. The arrays are (records, positions)."""

    current_ma: Floats  # NaN unless it flows, and can be judged
    dead: Bools
    lost: Bools  # flashed over or disconnected
    flashed: Bools  # the record that showed a flashover
    voltage: Voltage
    events: list[Event]


@dataclass
class Screen:
    """Follows the whole chamber."""

    confirm_records: int
    supply: Supply
    outages: Outages
    dead_inputs: DeadInputs
    flashovers: Flashovers
    dead_run: Run
    alive_run: Run
    input_faults: InputFaults
    voltage_loss: VoltageLoss
    deviations: Deviations
    states: list[State]  # normal, flashed over or disconnected
    flowed: Switch  # in the last record that was not missing
    accounted_for: Switch  # a flashover, or a possible one, since current last flowed

    @classmethod
    def new(
        cls, positions: int, interval_s: float, wiring: Wiring, tolerance_percent: float
    ) -> Self:
        """Return a screen that has seen nothing."""
        confirm = records_in(CONFIRM_S, interval_s, least=2)
        return cls(
            confirm,
            Supply.new(positions, interval_s, wiring.test_kv),
            Outages.new(positions, interval_s),
            DeadInputs.new(positions, interval_s, wiring, confirm),
            Flashovers.new(positions, interval_s),
            Run.new(positions),
            Run.new(positions),
            InputFaults.new(positions, interval_s),
            VoltageLoss.new(interval_s),
            Deviations(tolerance_percent, interval_s),
            [State.NORMAL] * positions,
            Switch.new(positions),
            Switch.new(positions),
        )

    def change(self, test_kv: float, tolerance_percent: float) -> None:
        """Take another test voltage or tolerance."""
        self.supply.test_kv, self.deviations.tolerance_percent = test_kv, tolerance_percent

    def faults(self) -> set[tuple[int, str]]:
        """Return the position and name of each fault that is up."""
        chamber = {NO_VOLTAGE: self.voltage_loss.lost.on[0], DEVIATION: self.deviations.raised}
        return self.input_faults.raised() | {(0, name) for name, on in chamber.items() if on}

    def feed(self, records: Records) -> Screened:
        """Take the next records."""
        flags, rms_ma = records["flags"], records["rms_ma"].astype(np.float64)
        blank = (flags & (Flag.DISCONNECTED | Flag.STUCK).value > 0) | (rms_ma == 0)
        marked_ma = np.where(flags & Flag.MARKER.value, np.inf, np.where(blank, 0, rms_ma))
        absent = self.supply.absent(records)
        kv = records.columns.get("voltage_kv", nans(len(records)))
        outages = self.outages.feed(records.time_s, marked_ma, kv, flags & Flag.CLIPPED.value > 0)
        test_kv = self.supply.test_kv
        inputs, outages = self.dead_inputs.feed(records, blank, absent, kv, outages, test_kv)
        dead = inputs.dead
        alive = ~dead & ~np.isnan(rms_ma)
        current_ma = np.where(dead, 0, rms_ma)

        voltage = self.supply.feed(records, absent, current_ma)
        flowed = np.vstack([self.flowed.on, self.flowed.feed(alive, dead)])
        findings, just_arced = self.flashovers.feed(
            records, current_ma, voltage, outages, dead & flowed[:-1]
        )
        arcing = shows_arc(records)
        suspected, flashed = arcing.copy(), np.zeros(dead.shape, bool)
        for record, event in findings:
            if event.kind is not Kind.ARC_ENDED:
                suspected[record, event.position - 1 if event.position else slice(None)] = True
                flashed[record, event.position - 1] |= event.flashover_s is not None

        back = alive & (self.alive_run.feed(alive, dead | suspected) == self.confirm_records)
        # While the supply is shorted, the other positions are bound to carry next to nothing.
        idle = dead & ~arcing.any(axis=1, keepdims=True)
        gone = idle & (self.dead_run.feed(idle, alive) == self.confirm_records)
        accounted_for = self.accounted_for.feed(suspected, back)
        lost, changes = self._change_states(records, voltage, flashed, gone, back, accounted_for)

        off = ~voltage.on & dead.any(axis=1)
        events = [event for _, event in sorted([*findings, *changes], key=lambda f: f.record)]
        inputs = inputs._replace(dead=idle)
        events += self.input_faults.feed(records, voltage, test_kv, inputs, accounted_for, arcing)
        events += self.voltage_loss.feed(records.time_s, voltage, bool(test_kv), off, just_arced)
        if test_kv and "voltage_kv" in records.columns:
            events += self.deviations.feed(records.time_s, voltage, test_kv)
        # A short circuit pulls every other current down with the supply.
        unfit = dead | lost | (arcing.any(axis=1) | voltage.jumped)[:, None]
        return Screened(np.where(unfit, np.nan, rms_ma), dead, lost, flashed, voltage, events)

    def _change_states(
        self,
        records: Records,
        voltage: Voltage,
        flashed: Bools,
        gone: Bools,
        back: Bools,
        accounted_for: Bools,
    ) -> tuple[Bools, list[Finding]]:
        """Return where positions are lost, and the changes other than flashovers."""
        lost, changes = np.empty(gone.shape, bool), []
        lost[:] = [state is not State.NORMAL for state in self.states]
        turns = np.nonzero(flashed | gone | back)
        for record, index in zip(*(each.tolist() for each in turns), strict=True):
            was = self.states[index]
            if flashed[record, index]:
                state, reason = State.FLASHED_OVER, ""
            elif back[record, index] and was is State.FLASHED_OVER:
                state, reason = State.NORMAL, "Current flows again after the flashover."
            elif back[record, index] and was is State.DISCONNECTED:
                state, reason = State.NORMAL, "Current flows again."
            elif gone[record, index] and was is State.NORMAL:
                flags = Flag(int(records["flags"][record, index]))
                state = State.DISCONNECTED
                reason = _why_dead(flags, voltage, record, bool(accounted_for[record, index]))
            else:
                continue
            self.states[index], lost[record:, index] = state, state is not State.NORMAL
            if reason:
                now_s = float(records.time_s[record])
                since_s = round(now_s - self.confirm_records * self.supply.interval_s, 6)
                details: dict[str, float | str] = {"state": state.value, "after_s": since_s}
                changes.append(
                    Finding(record, Event(now_s, Kind.STATE, reason, index + 1, details))
                )
        return lost, changes


def _why_dead(flags: Flag, voltage: Voltage, record: int, after_arc: bool) -> str:
    if after_arc:
        return "No current since the possible flashover."
    if voltage.absent[record] and not voltage.on[record]:
        return "The voltage is off."
    if Flag.STUCK in flags:
        return "The input is stuck at one value."
    if voltage.on[record]:
        return "No current, and no surge before it."
    return "No current anywhere: the voltage seems to be off."
