"""Sorting out the records: what is energised, what has flashed over, and what is faulty.

It works on the records as they are, at any interval, and learns no level.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from labapp.alarms.detection.arcs import Finding
from labapp.alarms.detection.connection import Connection
from labapp.alarms.detection.falls import Falls
from labapp.alarms.detection.faults import (
    CLIPPING,
    DEVIATION,
    NO_VOLTAGE,
    OPEN_LEAD,
    STUCK,
    Deviations,
    InputFaults,
    VoltageLoss,
)
from labapp.alarms.detection.flashovers import Flashovers
from labapp.alarms.detection.outages import Outage, Outages
from labapp.alarms.detection.supply import Supply, Voltage
from labapp.alarms.timers import Run, latest, records_in
from labapp.records import (
    COLLAPSED_PERCENT,
    Bools,
    Event,
    Flag,
    Floats,
    Kind,
    Records,
    State,
    Wiring,
    nans,
    shows_arc,
)

CONFIRM_S = 5  # a current has stopped, or is back, after so long
_MOST_HUM = 0.003  # of an input's range, on a badly screened lead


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
    hum_ma: Floats  # by position, the most that hum is likely to read; 0 if that is not known
    supply: Supply
    falls: Falls
    outages: Outages
    connections: list[Connection]
    flashovers: Flashovers
    dead_run: Run
    alive_run: Run
    input_faults: InputFaults
    voltage_loss: VoltageLoss
    deviations: Deviations
    states: list[State]  # normal, flashed over or disconnected
    flowed: Bools  # in the last record that was not missing
    accounted_for: Bools  # a flashover, or a possible one, since current last flowed

    @classmethod
    def new(
        cls, positions: int, interval_s: float, wiring: Wiring, tolerance_percent: float
    ) -> Self:
        """Return a screen that has seen nothing."""
        confirm = max(records_in(CONFIRM_S, interval_s), 2)
        return cls(
            confirm,
            _MOST_HUM * np.array(wiring.range_ma or [0.0] * positions),
            Supply.new(positions, interval_s, wiring.test_kv),
            Falls.new(positions, interval_s),
            Outages.new(positions, interval_s),
            [Connection(confirm) for _ in range(positions)],
            Flashovers.new(positions, interval_s),
            Run.new(positions),
            Run.new(positions),
            InputFaults.new(positions, interval_s),
            VoltageLoss.new(interval_s),
            Deviations(tolerance_percent, interval_s),
            [State.NORMAL] * positions,
            *np.zeros((2, positions), bool),
        )

    def change(self, test_kv: float, tolerance_percent: float) -> None:
        """Take another test voltage or tolerance."""
        self.supply.test_kv, self.deviations.tolerance_percent = test_kv, tolerance_percent

    def faults(self) -> set[tuple[int, str]]:
        """Return the position and name of each fault that is up."""
        inputs = self.input_faults
        each = {OPEN_LEAD: inputs.open_lead, STUCK: inputs.stuck, CLIPPING: inputs.clipping}
        up = {(int(n) + 1, name) for name, fault in each.items() for n in np.flatnonzero(fault.on)}
        chamber = {NO_VOLTAGE: self.voltage_loss.lost.on[0], DEVIATION: self.deviations.raised}
        return up | {(0, name) for name, on in chamber.items() if on}

    def feed(self, records: Records) -> Screened:
        """Take the next records."""
        flags, rms_ma = records["flags"], records["rms_ma"].astype(np.float64)
        blank = (flags & (Flag.DISCONNECTED | Flag.STUCK).value > 0) | (rms_ma == 0)
        marked_ma = np.where(flags & Flag.MARKER.value, np.inf, np.where(blank, 0, rms_ma))
        absent = self.supply.absent(records)
        kv = records.columns.get("voltage_kv", nans(len(records)))
        outages = self.outages.feed(records.time_s, marked_ma, kv, flags & Flag.CLIPPED.value > 0)
        dead, outages = self._dead(records, blank, absent, kv, outages)
        alive = ~dead & ~np.isnan(rms_ma)
        current_ma = np.where(dead, 0, rms_ma)

        voltage = self.supply.feed(records, absent, current_ma)
        flowed = np.vstack([self.flowed, self._since(alive, dead, self.flowed)])
        self.flowed = flowed[-1].copy()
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
        idle = dead & ~arcing.any(axis=1)[:, None]
        gone = idle & (self.dead_run.feed(idle, alive) == self.confirm_records)
        accounted_for = self._since(suspected, back, self.accounted_for)
        self.accounted_for = accounted_for[-1].copy()
        lost, changes = self._change_states(records, voltage, flashed, gone, back, accounted_for)

        test_kv, off = self.supply.test_kv, ~voltage.on & dead.any(axis=1)
        events = [event for _, event in sorted([*findings, *changes], key=lambda f: f.record)]
        events += self.input_faults.feed(records, voltage, test_kv, idle, accounted_for, arcing)
        events += self.voltage_loss.feed(records.time_s, voltage, bool(test_kv), off, just_arced)
        if test_kv and "voltage_kv" in records.columns:
            events += self.deviations.feed(records.time_s, voltage, test_kv)
        # A short circuit pulls every other current down with the supply.
        unfit = dead | lost | (arcing.any(axis=1) | voltage.jumped)[:, None]
        return Screened(np.where(unfit, np.nan, rms_ma), dead, lost, flashed, voltage, events)

    @staticmethod
    def _since(on: Bools, off: Bools, before: Bools) -> Bools:
        """Return where `on` has held more recently than `off`."""
        if not np.where(before, off, on).any():
            return np.broadcast_to(before, on.shape)
        return np.asarray(latest(on, np.where(before, -1, -3)) > latest(off, -2))

    def _dead(
        self, records: Records, blank: Bools, absent: Bools, kv: Floats, outages: list[Outage]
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
        sagged = kv < COLLAPSED_PERCENT / 100 * (self.supply.test_kv or 0)
        fell |= fallen.steep & (size_ma < self.hum_ma) & ~sagged[:, None]
        for outage in (
            outage for outage in outages if outage.certain and outage.sequel == "no current"
        ):
            fell[outage.record, outage.position - 1] = True
            before_ma[outage.record, outage.position - 1] = outage.before_ma

        dead, doubted_ma = np.empty(fell.shape, bool), np.empty(fell.shape)
        for index, connection in enumerate(self.connections):
            dead[:, index], doubted_ma[:, index] = connection.feed(
                size_ma[:, index],
                nothing[:, index],
                fell[:, index],
                fallen.sudden[:, index],
                before_ma[:, index],
            )
        return dead, [o for o in outages if not o.peak_ma < doubted_ma[o.record, o.position - 1]]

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
