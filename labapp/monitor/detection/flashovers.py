"""Weighing all the evidence of a flashover. docs/flashover.md has the rules."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from labapp.core import Bools, Flag, Floats, RecentValues, Records, nans, shows_arc, trailing
from labapp.monitor.detection.arcs import Arcs, Finding, flashover_event, possible_event
from labapp.monitor.detection.outages import Outage
from labapp.monitor.detection.supply import Voltage
from labapp.monitor.timers import records_in
from labapp.testlog import Event, Why, cause

_ONE_EVENT_S = 4  # an arc, the trip that it causes and the first dead record all fall within this
_HELD = 0.5  # of its value before the surge: the supply stayed on


@dataclass
class Flashovers:
    """The waveforms decide. RMS values decide where there are none, and else can only suspect."""

    one_event_records: int
    arcs: Arcs
    past_s: RecentValues
    past_ma: RecentValues  # with the voltage as a last column
    overloads: RecentValues  # 1 where the waveforms showed any current beyond leakage
    found: RecentValues  # 1 where a flashover or a possible one was logged or still burned

    @classmethod
    def new(cls, positions: int, interval_s: float) -> Self:
        """Return a detector that has seen nothing."""
        kept = records_in(_ONE_EVENT_S, interval_s, least=2)
        overloads, found = (RecentValues(np.zeros((kept, positions))) for _ in range(2))
        return cls(
            kept,
            Arcs(),
            RecentValues(nans(kept)),
            RecentValues(nans(kept, positions + 1)),
            overloads,
            found,
        )

    def feed(
        self,
        records: Records,
        current_ma: Floats,
        voltage: Voltage,
        outages: list[Outage],
        died: Bools,
    ) -> tuple[list[Finding], Bools]:
        """Return what was found, and the records that closely follow any of it.

        `current_ma` is 0 where dead and NaN where missing. `died` is a current's first dead record.
        """
        kept, count = self.one_event_records, len(records)
        length_s = records.columns.get("short_length_s", nans(*current_ma.shape))
        all_s = self.past_s.extend(records.time_s)
        all_ma = self.past_ma.extend(np.column_stack([current_ma, voltage.kv]))
        overloads = self.overloads.extend(length_s > 0)
        findings = self.arcs.feed(records)
        found = np.vstack([self.found.values, shows_arc(records)])

        surges = {(outage.record, outage.position - 1): outage for outage in outages}
        # Where there are waveforms, RMS values add something only if the position has died.
        surges = {
            at: o for at, o in surges.items() if current_ma[at] == 0 or np.isnan(length_s[at])
        }
        deaths = set(zip(*(each.tolist() for each in np.nonzero(died)), strict=True))
        # A surge comes first, as it may account for the other positions that die with it.
        for record, index in sorted(
            {*surges, *deaths}, key=lambda at: (at[0], at not in surges, at)
        ):
            lately = slice(record, record + kept + 1)
            arced = np.asarray(found[lately].any(axis=0))
            now_s, outage = float(records.time_s[record]), surges.get((record, index))
            if outage and np.isnan(length_s[record, index]):  # there were no waveforms
                event = _by_rms(outage, now_s, bool(voltage.absent[record]))
            elif arced[index] or (arced.any() and not _supply_held(all_ma[lately], index, arced)):
                continue  # accounted for: its own arc, or another's that tripped the supply
            elif outage and (
                overloads[lately, index].any()
                or _supply_held(all_ma[lately], index, arced)
                # With no witness, only a clipped surge is known to have been mere pulses.
                or not (outage.clipped or np.delete(all_ma[record] > 0, index).any())
            ):
                event = possible_event(now_s, outage.at_s, index + 1, cause(Why.BRIEF_SURGE))
            elif unseen := _unseen(records, record, index, all_ma[lately], died[record]):
                position, why = unseen
                event = possible_event(now_s, float(all_s[record + kept - 1]), position, cause(why))
            else:
                continue
            findings.append(Finding(record, event))
            found[record + kept, index] = 1
        self.found.values = found[count:].copy()
        return findings, np.asarray(trailing(found, kept, count).any(axis=(1, 2)))


def _by_rms(outage: Outage, now_s: float, no_voltage: bool) -> Event:
    if math.isinf(outage.peak_ma):
        surge = cause(Why.MARKER)
    else:
        surge = cause(
            Why.SURGE, before_ma=outage.before_ma, peak_ma=outage.peak_ma, clipped=outage.clipped
        )
    causes = [surge, cause(Why.THEN_NO_VOLTAGE if no_voltage else outage.sequel)]
    if outage.certain:
        return flashover_event(now_s, outage.at_s, outage.position, *causes)
    if outage.sequel is Why.THEN_NO_CURRENT:
        causes.append(cause(Why.MAY_BE_BURST))
    return possible_event(now_s, outage.at_s, outage.position, *causes)


def _supply_held(lately: Floats, index: int, arced: Bools) -> bool:
    """Whether the voltage, or the current of another position with no arc, went on as it was."""
    held = (lately[0] > 0) & (lately[-1] > _HELD * lately[0])
    return bool(np.delete(held, [index, *np.flatnonzero(arced)]).any())


def _unseen(
    records: Records, record: int, index: int, lately: Floats, died: Bools
) -> tuple[int, Why] | None:
    """Return whom to suspect, and why, if a current stopped while it was not being measured."""
    after_loss = records["flags"][record, index] & Flag.AFTER_LOSS.value
    others_flow = bool((lately[-1] > 0).any())
    if not (after_loss or (np.isnan(lately[-2, index]) and others_flow)):
        return None
    if others_flow or died.sum() == 1:
        return index + 1, Why.STOPPED_UNSEEN
    return 0, Why.TRIPPED_UNSEEN
