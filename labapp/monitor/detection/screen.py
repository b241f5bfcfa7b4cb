"""Sorting out the records: what is energised, what has flashed over, and what is faulty.

It works on the records as they are, at any interval, and learns no level.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from labapp.core import Bools, Flag, Floats, Records, Wiring, nans, shows_arc
from labapp.monitor.detection.arcs import Finding
from labapp.monitor.detection.dead import DeadInputs
from labapp.monitor.detection.energised import Energised, Prelude
from labapp.monitor.detection.faults import Deviations, InputFaults, VoltageLoss
from labapp.monitor.detection.flashovers import Flashovers
from labapp.monitor.detection.outages import Outages
from labapp.monitor.detection.supply import Supply, Voltage
from labapp.monitor.timers import Run, Switch, records_in
from labapp.testlog import AlarmName, Event, State, Why, cause
from labapp.testlog.codes import CONFIRM_S
from labapp.testlog.entries import Verdict
from labapp.testlog.events import Flashover, StateChanged
from labapp.testlog.flashovers import flashover_time_s


class Screened(NamedTuple):
    """A block of records, sorted out. The arrays are (records, positions)."""

    current_ma: Floats  # NaN unless it flows, and can be judged
    dead: Bools
    lost: Bools  # flashed over or disconnected
    flashed: Bools  # the record that showed a flashover
    over_hum: Bools  # its peak is more than hum and noise could give
    voltage: Voltage
    events: list[Event]


@dataclass
class Screen:
    """Follows the whole chamber."""

    confirm_records: int
    supply: Supply
    energised: Energised
    prelude: Prelude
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
    accounted_at_s: list[float | None]  # when the latest of those was

    @classmethod
    def new(
        cls, positions: int, interval_s: float, wiring: Wiring, tolerance_percent: float
    ) -> Self:
        """Return a screen that has seen nothing."""
        confirm = records_in(CONFIRM_S, interval_s, least=2)
        return cls(
            confirm,
            Supply.new(positions, interval_s, wiring.test_kv),
            Energised.new(interval_s),
            Prelude(wiring.range_ma),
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
            [None] * positions,
        )

    def change(self, test_kv: float, tolerance_percent: float) -> None:
        """Take another test voltage or tolerance."""
        self.supply.test_kv = self.supply.set_kv or test_kv
        self.deviations.tolerance_percent = tolerance_percent

    def set_voltage(self, set_kv: float) -> None:
        """Take the voltage of a procedure's step. It outlasts a change of the rig's settings."""
        if set_kv != self.supply.test_kv:
            self.deviations.arrived = False
        self.supply.test_kv = self.supply.set_kv = set_kv

    def new_specimen(self, position: int, now_s: float) -> list[Event]:
        """Forget a position's past. Return its state from now on, and the faults that this ends."""
        index = position - 1
        self.outages.forget(index)
        self.dead_inputs.forget(index)
        self.accounted_for.forget(index)
        self.accounted_at_s[index] = None
        dead = self.states[index] is not State.NORMAL
        state = self.states[index] = State.DISCONNECTED if dead else State.NORMAL
        why = cause(Why.NEW_SPECIMEN, dead=dead)
        change = StateChanged(time_s=now_s, position=position, state=state, causes=(why,))
        return [change, *self.input_faults.forget(index, now_s)]

    def follow_verdict(self, verdict: Verdict) -> None:
        """A flashover explains why its position is dead only while it is not rejected."""
        for index, at_s in enumerate(self.accounted_at_s):
            if at_s == verdict.at_s and verdict.position in (0, index + 1):
                dead = self.states[index] is not State.NORMAL
                self.accounted_for.on[index] = dead and verdict.verdict != "rejected"

    def withdraw_switch_off(self, announced_s: float) -> None:
        """Take an announcement back. An outage that only it excused is a trip after all."""
        was_excused = self.energised.excused
        self.energised.withdraw(announced_s)
        if was_excused and not self.energised.excused:
            self.voltage_loss.expected.on = np.array(True)

    def faults(self) -> set[tuple[int, str]]:
        """Return the position and name of each fault that is up."""
        chamber = {
            AlarmName.NO_VOLTAGE: self.voltage_loss.lost.on[0],
            AlarmName.DEVIATION: self.deviations.raised,
        }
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
        # With no divider, a little more hum on one lead must not pass for the voltage.
        proven = ~np.isnan(voltage.kv) | inputs.convincing.any(axis=1) | ~dead.any(axis=1)
        voltage = voltage._replace(on=voltage.on & proven)
        flowed = np.vstack([self.flowed.on, self.flowed.feed(alive, dead)])
        findings, just_arced = self.flashovers.feed(
            records, current_ma, voltage, outages, dead & flowed[:-1]
        )
        arcing = shows_arc(records)
        suspected, flashed = arcing.copy(), np.zeros(dead.shape, bool)
        for record, event in findings:
            if (at_s := flashover_time_s(event)) is not None:
                for index in [event.position - 1] if event.position else range(dead.shape[1]):
                    suspected[record, index], self.accounted_at_s[index] = True, at_s
                flashed[record, event.position - 1] |= isinstance(event, Flashover)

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
        switched, excused = self.energised.feed(records.time_s, voltage, dead)
        events += self.prelude.feed(records.time_s, current_ma, voltage) + switched
        events += self.voltage_loss.feed(
            records.time_s, voltage, bool(test_kv), off, just_arced, excused
        )
        if test_kv and "voltage_kv" in records.columns:
            events += self.deviations.feed(records.time_s, voltage, test_kv, excused)
        # A short circuit pulls every other current down with the supply.
        unfit = dead | lost | (arcing.any(axis=1) | voltage.jumped)[:, None]
        over_hum = np.ones(dead.shape, bool)
        if (hum := self.dead_inputs.hum) and "positive_peak_ma" in records.columns:
            over_hum = (
                np.fmax(records["positive_peak_ma"], -records["negative_peak_ma"]) > hum.most_ma
            )
        fit_ma = np.where(unfit, np.nan, rms_ma)
        return Screened(fit_ma, dead, lost, flashed, over_hum, voltage, events)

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
                state, reason = State.FLASHED_OVER, None
            elif back[record, index] and was is State.FLASHED_OVER:
                state, reason = State.NORMAL, Why.BACK_AFTER_FLASHOVER
            elif back[record, index] and was is State.DISCONNECTED:
                state, reason = State.NORMAL, Why.BACK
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
                event = StateChanged(
                    time_s=now_s,
                    position=index + 1,
                    state=state,
                    after_s=since_s,
                    causes=(cause(reason),),
                )
                changes.append(Finding(record, event))
        return lost, changes


def _why_dead(flags: Flag, voltage: Voltage, record: int, after_arc: bool) -> Why:
    if after_arc:
        return Why.DEAD_SINCE_SURGE
    if voltage.absent[record] and not voltage.on[record]:
        return Why.VOLTAGE_OFF
    if Flag.STUCK in flags:
        return Why.DEAD_AND_STUCK
    if voltage.on[record]:
        return Why.DEAD_WITH_VOLTAGE
    return Why.NO_CURRENT_ANYWHERE
