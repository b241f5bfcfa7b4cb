"""Flashovers from the short circuits that the waveforms showed."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from labapp.core import (
    COLLAPSED_PERCENT,
    LONGEST_DOUBT_S,
    RESTRIKE_S,
    Event,
    Kind,
    Records,
    State,
    hms,
    shows_arc,
)

_STILL_BURNING_S = 0.96  # into the record; its last cycle is judged with the next one


class Finding(NamedTuple):
    """An event, and the record of the block that showed it."""

    record: int
    event: Event


def flashover_event(
    logged_s: float, at_s: float, position: int, evidence: str, **measured: float
) -> Event:
    """Return the event of a flashover."""
    details = {"state": State.FLASHED_OVER.value, "flashover_s": at_s, **_known(measured)}
    text = f"Flashover at {hms(at_s)}: {evidence}."
    return Event(max(logged_s, at_s), Kind.STATE, text, position, details)


def possible_event(
    logged_s: float, at_s: float, position: int, evidence: str, **measured: float
) -> Event:
    """Return the event that asks the operator whether there was a flashover."""
    details = {"at_s": at_s, **_known(measured)}
    text = f"Possible flashover at {hms(at_s)}: {evidence}. The operator must settle it."
    return Event(max(logged_s, at_s), Kind.POSSIBLE_FLASHOVER, text, position, details)


def _known(measured: dict[str, float]) -> dict[str, float | str]:
    return {name: round(value, 3) for name, value in measured.items() if not math.isnan(value)}


@dataclass
class _Arc:
    start_s: float
    end_s: float
    certain: bool = False
    length_owed: bool = False  # it was logged while it still burned


@dataclass
class Arcs:
    """Joins each arc's pieces across records. It is logged at once, not when it has gone out."""

    latest: dict[int, _Arc] = field(default_factory=dict)  # by position

    def feed(self, records: Records) -> list[Finding]:
        """Return the flashovers, possible flashovers and ends of arcs in a block."""
        if "short_length_s" not in records.columns:
            return []
        shorted = shows_arc(records)
        with_arcs = np.flatnonzero(shorted.any(axis=1))
        if not len(with_arcs) and not any(arc.length_owed for arc in self.latest.values()):
            return []
        found = []
        for record in sorted({0, *with_arcs.tolist(), *(with_arcs + 1).tolist()} - {len(records)}):
            for index in range(shorted.shape[1]):
                own = records.rows(slice(record, record + 1)).insulator(index)
                events = self._follow(own, index + 1, bool(shorted[record, index]))
                found += [Finding(record, event) for event in events]
        return found

    def _follow(self, own: Records, position: int, shorted: bool) -> list[Event]:
        now_s, arc, events = float(own.time_s[0]), self.latest.get(position), []
        start_s = now_s + float(own["short_start_s"][0])
        goes_on = shorted and arc is not None and start_s - arc.end_s <= RESTRIKE_S
        if arc and not goes_on:
            events += self._ended(arc, now_s, position)
        if not shorted:
            return events

        end_s = start_s + float(own["short_length_s"][0])
        if arc is None or not goes_on:
            arc = self.latest[position] = _Arc(max(round(start_s, 3), 0.0), end_s)
        arc.end_s = end_s
        still_burning = end_s - now_s > _STILL_BURNING_S
        supply_percent = float(own["short_supply_percent"][0])
        before_kv = float(own["short_before_kv"][0])
        # A doubtful surge is followed only for so long.
        unfinished = still_burning or (not arc.certain and end_s - start_s > LONGEST_DOUBT_S)
        what = f"for {'at least ' if unfinished else ''}{1000 * (end_s - arc.start_s):,.0f} ms"
        what += "" if math.isnan(before_kv) else f" at {before_kv:.3g} kV"
        measured = {"length_s": end_s - arc.start_s, "before_kv": before_kv}
        if supply_percent < COLLAPSED_PERCENT and not arc.certain:
            arc.certain, arc.length_owed = True, still_burning
            evidence = f"a short circuit {what}, while the supply fell to {supply_percent:.0f} %"
            events.append(flashover_event(now_s, arc.start_s, position, evidence, **measured))
        elif not goes_on:
            arc.length_owed = still_burning
            supply = (
                "nothing proves that it shorted the supply"
                if math.isnan(supply_percent)
                else f"the supply only sagged, to {supply_percent:.0f} %"
            )
            evidence = f"far more current than any leakage {what}, but {supply}"
            events.append(possible_event(now_s, arc.start_s, position, evidence, **measured))
        elif not still_burning:
            arc.length_owed = True
            events += self._ended(arc, now_s, position)
        return events

    def _ended(self, arc: _Arc, now_s: float, position: int) -> list[Event]:
        if not arc.length_owed:
            return []
        arc.length_owed, length_s = False, round(arc.end_s - arc.start_s, 3)
        text = f"The arc of {hms(arc.start_s)} was seen for {1000 * length_s:,.0f} ms in all."
        details = {"at_s": arc.start_s, "length_s": length_s}
        return [Event(now_s, Kind.ARC_ENDED, text, position, details)]
