"""Finding short circuits, half-cycle by half-cycle. docs/flashover.md has the reasoning.

In a short circuit one position carries far more than any leakage through a whole half-cycle, while
the supply collapses. Everything here is in volts at the inputs, where crosstalk and clamps act, and
is compared with the last few tenths of a second, so that no level has to be learnt.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from labapp.core import LONGEST_DOUBT_S, RESTRIKE_S, SHORT_COLUMNS, Bools, Floats, Ints, nans
from labapp.measure.half_cycles import SLOTS, HalfCycles, half_cycle_rms, half_cycles
from labapp.measure.witnesses import Witnesses

_LOOK_AHEAD_SLOTS = 2 * SLOTS  # the last cycle of a second waits, so that it is seen whole
_STEP_S = 0.1  # how often "just before" moves on
_LONGEST_ARC_S = 10.0  # "just before" waits no longer for a short circuit to end
_LONGEST_QUEUE_S = 5.0  # arcs that come faster than records are then given as one, to catch up
_SURGE = 2.0  # sustained over the RMS just before; noise never does that, and a sine needs 3.7
_SQUARE_RMS = 0.8  # RMS over the peak, of which a sine has 0.71; a cheap first test for a flat top
# A clamp hides the rise on a wet specimen. But a sine that is still flat on a share s of the supply
# had, on the whole of it, an RMS within s / 7 of the clamp.
_CLAMP_HIDES = 1 / 7
_BEYOND_LEAKAGE_MA = 250.0  # sustained: half the 1 A RMS at which standard tests trip
_BEYOND_LEAKAGE_RISE = 100.0  # for a weak supply, whose short circuit stays under that
_ECHO = 0.25  # an input under this share of the highest, now or just before, is not the one
_FAINT_ECHO = 0.02  # no crosstalk is that strong
_DEEP_COLLAPSE = 0.3  # of the supply; a dip of the mains seldom goes so low
_LAST_RUSH = 10.0  # a last sample this far over the RMS before may be what broke the stream


class _Evidence(IntEnum):
    """What a half-cycle shows of one position. They are numbers only to go into arrays."""

    NOTHING = 0
    OVERLOAD = 1  # more than any leakage, but the supply held or only sagged
    DOUBTFUL = 2  # more than any leakage, and the supply cannot be judged
    CLOSED = 3  # the same as the supply came on, and it stayed down: a short circuit if it ends
    SHORT = 4


_OF_AN_ARC = (_Evidence.SHORT, _Evidence.CLOSED, _Evidence.DOUBTFUL)  # the best first


class _Surge(NamedTuple):
    """Some half-cycles of one position. Times count from the stream's start."""

    start_s: Floats
    evidence: Ints
    supply: Floats
    before_kv: Floats
    was_off: Bools

    def part(self, which: Bools | Ints | slice) -> "_Surge":
        return _Surge._make(each[which] for each in self)

    def strongest(self) -> "_Surge":
        """Return the part with the best evidence, and what may have been the same arc."""
        best = next((each for each in _OF_AN_ARC if each in self.evidence), _Evidence.OVERLOAD)
        arc = self.part(np.isin(self.evidence, (best, *_OF_AN_ARC)))
        count = len(arc.start_s)
        supply = np.full(count, np.median(self.supply[self.evidence == best]))
        return arc._replace(evidence=np.full(count, best), supply=supply)

    def then(self, later: "_Surge") -> "_Surge":
        return _Surge._make(np.append(a, b) for a, b in zip(self, later, strict=True))


class ShortFinder:
    """Takes one stream's samples, a second at a time, and gives the records' `SHORT_COLUMNS`.

    A short circuit is given at once. Any other surge is given when it has ended, since switching
    on a wet specimen looks just the same until it goes on.
    """

    def __init__(
        self,
        positions: int,
        scale: Floats,
        range_v: Floats,
        rate_hz: float,
        mains_hz: float,
        test_kv: float,
    ) -> None:
        """`scale` is mA or kV per volt."""
        self._positions, self._scale, self._range_v = positions, scale, range_v
        self._rate_hz = rate_hz
        self._slot = max(round(rate_hz / mains_hz / 2 / SLOTS), 1)  # in samples
        self._slot_s = self._slot / rate_hz
        self._witnesses = Witnesses(positions, range_v, test_kv / scale[-1], self._slot_s)
        self._waiting: Floats = np.empty((len(scale), 0))
        self._offset_v: Floats = nans(len(scale))
        self._received = 0  # samples
        self._surging_s = 0.0  # for so long "just before" has stood still
        self._arced = np.zeros(positions, bool)  # in that time
        self._open: dict[int, _Surge] = {}  # by position's index: those that have not ended
        self._queued: dict[int, _Surge] = {}  # likewise: arcs that wait for a record of their own
        self._given_until_s = np.full(positions, -np.inf)  # the last half-cycle of arc in a record

    def feed(self, volts: Floats, flowing: Bools, last: bool = False) -> dict[str, Floats]:
        """Take a second's (inputs, samples), or what there is of the stream's `last` one.

        `flowing` says which positions carried current in the second before.
        """
        if np.isnan(self._offset_v).any() and volts.size:
            first_v = np.median(volts, axis=1)
            self._offset_v = np.where(np.isnan(self._offset_v), first_v, self._offset_v)
        samples = np.hstack([self._waiting, volts - self._offset_v[:, None]])
        record_s = self._received / self._rate_hz
        first_s = record_s - self._waiting.shape[1] / self._rate_hz
        self._received += volts.shape[1]
        slots = samples.shape[1] // self._slot
        count = max(slots - (SLOTS - 1 if last else _LOOK_AHEAD_SLOTS), 0)
        self._waiting = samples[:, count * self._slot :]
        start_s = first_s + self._slot_s * np.arange(count)
        surges = self._examine(samples[:, : slots * self._slot], start_s, flowing) if count else {}
        now_s = first_s + count * self._slot_s
        ready = self._ready(surges, now_s, last)
        if last and not ready:
            ready = self._last_rush(samples)
        ready = self._in_turn(ready, now_s, last)
        if not (last or surges):
            mean_v = volts.mean(axis=1)
            self._offset_v = np.where(np.isnan(mean_v), self._offset_v, mean_v)

        found = {name: nans(self._positions) for name in SHORT_COLUMNS}
        found["short_length_s"][:] = 0
        for index, surge in ready.items():
            found["short_start_s"][index] = surge.start_s[0] - record_s
            found["short_length_s"][index] = np.ptp(surge.start_s) + SLOTS * self._slot_s
            found["short_before_kv"][index] = surge.before_kv[0]
            if surge.evidence[0] != _Evidence.DOUBTFUL:
                found["short_supply_percent"][index] = 100 * surge.supply[0]
        return found

    def _examine(self, samples: Floats, start_s: Floats, flowing: Bools) -> dict[int, _Surge]:
        """Return the half-cycles in which each position surged."""
        witnesses, count = self._witnesses, len(start_s)
        rms_v = half_cycle_rms(samples, self._slot, count)
        witnesses.begin_second(rms_v, flowing)
        if not len(suspects := self._suspects(samples, rms_v)):
            witnesses.remember(rms_v)
            self._surging_s, self._arced = 0.0, np.zeros_like(self._arced)
            return {}

        cycles = half_cycles(samples, self._slot, rms_v, self._range_v[: self._positions], suspects)
        evidence = np.zeros((self._positions, count), np.int8)
        was_off = np.zeros(evidence.shape, bool)
        supply, before_kv = nans(count), nans(count)
        step = round(_STEP_S / self._slot_s)
        for part in (slice(first, first + step) for first in range(0, count, step)):
            before_kv[part], was_off[:, part] = self._before_kv(), witnesses.was_off()[:, None]
            evidence[:, part], supply[part] = self._judge(cycles.part(part), flowing)
            surging = evidence[:, part] != _Evidence.NOTHING
            self._surging_s = self._surging_s + _STEP_S if surging.any() else 0.0
            self._arced = (self._arced & surging.any()) | surging.any(axis=1)
            patience_s = _LONGEST_ARC_S if _Evidence.SHORT in evidence[:, part] else LONGEST_DOUBT_S
            ordinary = ~surging.any(axis=0) | (self._surging_s > patience_s)
            witnesses.remember(rms_v[:, part][:, ordinary])
        return {
            index: _Surge(start_s, evidence[index], supply, before_kv, was_off[index]).part(surged)
            for index, surged in enumerate(evidence != _Evidence.NOTHING)
            if surged.any()
        }

    def _before_kv(self) -> float:
        if len(self._scale) == self._positions:
            return np.nan
        return float(self._witnesses.usual_v[-1] * self._scale[-1])

    def _suspects(self, samples: Floats, rms_v: Floats) -> Ints:
        """Return the positions that are worth a closer look. In most seconds there is none."""
        own = slice(self._positions)
        highest_v = rms_v[own].max(axis=1)
        peak_v = np.maximum(samples[own].max(axis=1), -samples[own].min(axis=1))
        lowest_v = np.minimum(self._witnesses.usual_v[own], rms_v[own].min(axis=1))
        return np.flatnonzero((highest_v > _SURGE * lowest_v) | (highest_v > _SQUARE_RMS * peak_v))

    def _judge(self, cycles: HalfCycles, flowing: Bools) -> tuple[Ints, Floats]:
        """Return the evidence as (positions, half-cycles), and the share of the supply left."""
        own, sustained_v = slice(self._positions), cycles.sustained_v
        rms_v, usual_v = cycles.rms_v[own], self._witnesses.usual_v[own, None]
        grew = sustained_v > _SURGE * usual_v
        scale = self._scale[own, None]
        amperes = sustained_v * scale > _BEYOND_LEAKAGE_MA
        # Crosstalk goes by volts. But behind a small shunt, amperes are few volts.
        no_echo = rms_v >= np.where(amperes, _FAINT_ECHO, _ECHO) * np.fmax.reduce(rms_v)
        surging = (grew | cycles.flat) & no_echo
        surging &= rms_v * scale >= _ECHO * np.fmax.reduce(usual_v * scale)
        if not surging.any():
            return np.zeros(surging.shape, np.int8), nans(surging.shape[1])
        # A position that has just arced is no witness: its fuse would pass for a collapse.
        arced = np.logical_or.accumulate(surging & grew, axis=1) | self._arced[:, None]
        supply = self._witnesses.hear(cycles.rms_v, surging, arced)
        hidden = _CLAMP_HIDES * np.where(supply.corroborated, np.fmin(supply.share, 1), 1)
        rose = surging & (grew | (usual_v < (1 - hidden) * rms_v))
        overwhelming = rose & (cycles.flat | amperes)
        leapt = rose & flowing[:, None] & (sustained_v > _BEYOND_LEAKAGE_RISE * usual_v)
        if self._witnesses.was_off().all():  # several that leap out of hum were switched on
            leapt &= (grew & (rms_v >= _FAINT_ECHO * np.fmax.reduce(rms_v))).sum(axis=0) < 2
        beyond_leakage = overwhelming | leapt
        # It may have been against its clamp all along, but hardly on so little of the supply.
        still_flat = surging & cycles.flat & (supply.share < _DEEP_COLLAPSE)
        # Two can flash over together. More than that, and most of them, is a fault of the earth.
        arc = rose & cycles.alternating & (rose.sum(axis=0) <= max(2, self._positions / 2))
        rules = {
            _Evidence.SHORT: arc & (supply.clear | (beyond_leakage & supply.likely)),
            _Evidence.CLOSED: arc & overwhelming & supply.closed,
            _Evidence.DOUBTFUL: (beyond_leakage & (np.isnan(supply.share) | supply.closed))
            | (supply.likely & (beyond_leakage | still_flat)),
            _Evidence.OVERLOAD: beyond_leakage,
        }
        return np.select(list(rules.values()), list(rules), _Evidence.NOTHING), supply.share

    def _ready(self, surges: dict[int, _Surge], now_s: float, last: bool) -> dict[int, _Surge]:
        """Return each surge that can be given now, and keep the others."""
        ready = {}
        for index in sorted({*surges, *self._open}):
            earlier, surge = self._open.pop(index, None), surges.get(index)
            if earlier and surge:
                surge = earlier.then(surge)
            surge = surge or earlier
            assert surge is not None
            if _Evidence.SHORT in surge.evidence:
                ready[index] = surge
            elif not last and now_s - surge.start_s[-1] < 2 * self._slot_s:
                self._open[index] = surge
            elif not (surge.was_off[0] and np.ptp(surge.start_s) > LONGEST_DOUBT_S - 2 * _STEP_S):
                ready[index] = surge
        return ready

    def _in_turn(self, ready: dict[int, _Surge], now_s: float, last: bool) -> dict[int, _Surge]:
        """Return each position's earliest arc. A record holds only one, so any others wait."""
        given = {}
        for index in sorted({*ready, *self._queued}):
            arcs, new = self._queued.pop(index, None), ready.get(index)
            if new and (of_arc := np.isin(new.evidence, _OF_AN_ARC)).any():
                new = new.part(of_arc)
                arcs = arcs.then(new) if arcs else new
            if arcs:
                given[index] = self._first_arc(index, arcs, now_s, last).strongest()
                self._given_until_s[index] = given[index].start_s[-1]
            elif new:  # mere overloads can come in any number, and must not hold an arc up
                given[index] = new.strongest()
        return given

    def _first_arc(self, index: int, arcs: _Surge, now_s: float, last: bool) -> _Surge:
        apart_s = RESTRIKE_S + SLOTS * self._slot_s  # from one half-cycle's start to the next
        pauses = np.flatnonzero(np.diff(arcs.start_s) > apart_s)
        if not len(pauses) or now_s - arcs.start_s[0] > _LONGEST_QUEUE_S:
            return arcs
        first, rest = arcs.part(slice(pauses[0] + 1)), arcs.part(slice(pauses[0] + 1, None))
        if last:  # no record follows, and a new arc matters more than the end of a known one
            return rest if first.start_s[0] - self._given_until_s[index] <= apart_s else arcs
        self._queued[index] = rest
        return first

    def _last_rush(self, samples: Floats) -> dict[int, _Surge]:
        """An arc can break the stream before one whole half-cycle of it has arrived."""
        last_v = np.abs(samples[: self._positions, -SLOTS * self._slot :])
        if not (last_v.size and self._witnesses.known):
            return {}
        peak_v = np.nan_to_num(last_v.max(axis=1))
        index = int(peak_v.argmax())
        usual_v, half_range_v = self._witnesses.usual_v[index], self._range_v[index] / 2
        if not peak_v[index] > min(_LAST_RUSH * usual_v, max(half_range_v, _SURGE * usual_v)):
            return {}
        start_s = (self._received - last_v.shape[1]) / self._rate_hz
        values = (start_s, _Evidence.DOUBTFUL, np.nan, self._before_kv(), False)
        return {index: _Surge(*[np.array([value]) for value in values])}
