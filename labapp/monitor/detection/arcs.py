"""Flashovers from the short circuits that the waveforms showed."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from labapp.core import COLLAPSED_PERCENT, LONGEST_DOUBT_S, RESTRIKE_S, Flag, Records, shows_arc
from labapp.testlog import Cause, Event, Why, cause
from labapp.testlog.events import ArcEnded, Flashover, PossibleFlashover

_STILL_BURNING_S = 0.96  # into the record; its last cycle is judged with the next one


class Finding(NamedTuple):
    """An event, and the record of the block that showed it."""

    record: int
    event: Event


def flashover_event(
    logged_s: float, at_s: float, position: int, *causes: Cause, **measured: float
) -> Event:
    """Return the event of a flashover."""
    when = {"time_s": max(logged_s, at_s), "flashover_s": at_s}
    return Flashover.model_validate(
        {**when, "position": position, "causes": causes, **_known(measured)}
    )


def possible_event(
    logged_s: float, at_s: float, position: int, *causes: Cause, **measured: float
) -> Event:
    """Return the event that asks the operator whether there was a flashover."""
    when = {"time_s": max(logged_s, at_s), "at_s": at_s}
    return PossibleFlashover.model_validate(
        {**when, "position": position, "causes": causes, **_known(measured)}
    )


def _known(measured: dict[str, float]) -> dict[str, float]:
    return {name: round(value, 3) for name, value in measured.items() if not math.isnan(value)}


@dataclass
class _Arc:
    start_s: float
    end_s: float
    certain: bool = False
    length_owed: bool = False  # it was logged while it still burned
    cut_off: bool = False  # its end may lie in samples that never came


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
            arc.cut_off |= now_s - arc.end_s > RESTRIKE_S  # if it still burned, records are missing
            events += self._ended(arc, now_s, position)
        if not shorted:
            return events

        end_s = start_s + float(own["short_length_s"][0])
        if arc is None or not goes_on:
            arc = self.latest[position] = _Arc(max(round(start_s, 3), 0.0), end_s)
        arc.end_s = end_s
        still_burning = end_s - now_s > _STILL_BURNING_S
        # A record does not say where in its second the stream broke, so the arc may have gone on.
        incomplete = bool(own["flags"][0] & Flag.MISSING.value)
        arc.cut_off = incomplete and end_s - now_s > _STILL_BURNING_S - 1
        supply_percent = float(own["short_supply_percent"][0])
        before_kv = float(own["short_before_kv"][0])
        # A doubtful surge is followed only for so long.
        unfinished = still_burning or (not arc.certain and end_s - start_s > LONGEST_DOUBT_S)
        unfinished |= arc.cut_off
        length_s = end_s - arc.start_s
        measured = {"length_s": length_s, "unfinished": unfinished, "before_kv": before_kv}
        shown = partial(
            cause,
            unfinished=unfinished,
            length_ms=1000 * length_s,
            before_kv=before_kv,
            supply_percent=supply_percent,
        )
        if supply_percent < COLLAPSED_PERCENT and not arc.certain:
            arc.certain, arc.length_owed = True, still_burning
            why = shown(Why.SHORT_CIRCUIT)
            events.append(flashover_event(now_s, arc.start_s, position, why, **measured))
        elif not goes_on:
            arc.length_owed = still_burning
            why = shown(Why.SURGE_UNWITNESSED if math.isnan(supply_percent) else Why.SURGE_WITH_SAG)
            events.append(possible_event(now_s, arc.start_s, position, why, **measured))
        elif not still_burning:
            arc.length_owed = True
            events += self._ended(arc, now_s, position)
        return events

    def _ended(self, arc: _Arc, now_s: float, position: int) -> list[Event]:
        if not arc.length_owed:
            return []
        arc.length_owed, length_s = False, round(arc.end_s - arc.start_s, 3)
        causes = (cause(Why.ARC_CUT_OFF),) if arc.cut_off else ()
        return [
            ArcEnded(
                time_s=now_s,
                position=position,
                at_s=arc.start_s,
                length_s=length_s,
                unfinished=arc.cut_off,
                causes=causes,
            )
        ]
