"""Finding short circuits, half-cycle by half-cycle. docs/flashover.md has the reasoning.

In a short circuit one position carries far more than any leakage through a whole half-cycle, while
the supply collapses. Everything here is in volts at the inputs, where crosstalk and clamps act, and
is compared with the last few tenths of a second, so that no level has to be learnt.
"""

import math
from enum import IntEnum

import numpy as np

from labapp.measure.half_cycles import SLOTS, HalfCycles, half_cycle_rms, half_cycles
from labapp.records import (
    COLLAPSED_PERCENT,
    RESTRIKE_S,
    SHORT_COLUMNS,
    Bools,
    Floats,
    Ints,
    nans,
)

_LOOK_AHEAD_SLOTS = 2 * SLOTS  # the last cycle of a second waits, so that it is seen whole
_BEFORE_S = 0.3  # "just before": longer than an arc's last rush, shorter than a reclosing
_STEP_S = 0.1  # how often "just before" moves on
_SURGE = 3.0  # sustained over the RMS just before; a sine must grow 5.5-fold for this
_SQUARE_RMS = 0.8  # RMS over the peak, of which a sine has 0.71; a cheap first test for a flat top
_SINE_SUSTAINED = 0.54  # of its RMS
_FLAT_TOP_RISE = 1.5  # a clamp hides most of the rise on a wet specimen
_AGAINST_CLAMP = 0.92  # RMS over the clamp, of a leakage so large that even a dip leaves it flat
_BEYOND_LEAKAGE_MA = 500.0  # sustained, which is about the 1 A RMS at which standard tests trip
_BEYOND_LEAKAGE_RISE = 100.0  # for a weak supply, whose short circuit stays under that
_ECHO = 0.25  # an input under this share of the highest one only shows its crosstalk
_GHOST = 0.005  # an input under this share of a surge may hold nothing but the surge's ghost
_ENVELOPE = (0.1, 0.9)  # the quantiles between which a witness stayed just before
_WAS_OFF = 0.2  # of its recent level
_MEMORY_S = 600  # over so long the levels from before a switch-off fade by 1/e
_LAST_RUSH = 10.0  # a last sample this far over the RMS before may be what broke the stream


class _Evidence(IntEnum):
    """What a half-cycle shows of one position, the weakest first."""

    NOTHING = 0
    OVERLOAD = 1  # more than any leakage, but the supply held
    DOUBTFUL = 2  # more than any leakage, and the supply cannot be judged
    SHORT = 3


class ShortFinder:
    """Takes one stream's samples, a second at a time, and gives the records' `SHORT_COLUMNS`."""

    def __init__(
        self,
        positions: int,
        scale: Floats,
        range_v: Floats,
        rate_hz: float,
        mains_hz: float,
        energised_v: float,
    ) -> None:
        """`scale` is mA or kV per volt. A divider shows a voltage above `energised_v`."""
        self._positions, self._scale, self._range_v = positions, scale, range_v
        self._energised_v = energised_v
        self._rate_hz = rate_hz
        self._slot = max(round(rate_hz / mains_hz / 2 / SLOTS), 1)  # in samples
        self._slot_s = self._slot / rate_hz
        self._waiting: Floats = np.empty((len(scale), 0))
        self._offset_v: Floats = nans(len(scale))
        self._before_v: Floats = np.empty((len(scale), 0))  # the RMS of the last calm half-cycles
        self._energised_levels_v: Floats = np.zeros(len(scale))

    def feed(self, volts: Floats, flowing: Bools, last: bool = False) -> dict[str, Floats]:
        """Take a second's (inputs, samples), or what there is of the stream's `last` one.

        `flowing` says which positions carried current in the second before.
        """
        start_s = -self._waiting.shape[1] / self._rate_hz
        if np.isnan(self._offset_v).any() and volts.size:
            first_v = np.median(volts, axis=1)
            self._offset_v = np.where(np.isnan(self._offset_v), first_v, self._offset_v)
        samples = np.hstack([self._waiting, volts - self._offset_v[:, None]])
        slots = samples.shape[1] // self._slot
        count = slots - (SLOTS - 1 if last else _LOOK_AHEAD_SLOTS)
        found = {name: nans(self._positions) for name in SHORT_COLUMNS}
        found["short_length_s"][:] = 0
        if count > 0:
            self._waiting = samples[:, count * self._slot :]
            self._examine(samples[:, : slots * self._slot], count, start_s, flowing, found)
        if last:
            self._note_last_rush(samples, start_s, found)
        elif not found["short_length_s"].any():
            mean_v = volts.mean(axis=1)
            self._offset_v = np.where(np.isnan(mean_v), self._offset_v, mean_v)
        return found

    def _examine(
        self, samples: Floats, count: int, start_s: float, flowing: Bools, found: dict[str, Floats]
    ) -> None:
        rms_v = half_cycle_rms(samples, self._slot, count)
        step = round(_STEP_S / self._slot_s)
        if not self._before_v.size:
            self._remember(rms_v[:, :step])
        self._energised_levels_v = np.fmax(
            self._energised_levels_v * math.exp(-1 / _MEMORY_S), self._before_v.min(axis=1)
        )
        suspects = self._suspects(samples, rms_v)
        if not len(suspects):
            self._remember(rms_v)
            return

        cycles = half_cycles(samples, self._slot, rms_v, self._range_v[: self._positions], suspects)
        evidence = np.zeros((self._positions, count), np.int8)
        supply, before_kv = nans(count), nans(count)
        for first in range(0, count, step):
            part = slice(first, first + step)
            if len(samples) > self._positions:
                before_kv[part] = np.median(self._before_v[-1]) * self._scale[-1]
            evidence[:, part], supply[part] = self._judge(cycles.part(part), flowing)
            self._remember(rms_v[:, part][:, (evidence[:, part] < _Evidence.DOUBTFUL).all(axis=0)])
        for index in np.flatnonzero(evidence.any(axis=1)):
            best = evidence[index].max()
            at = self._one_arc(np.flatnonzero(evidence[index] == best), start_s)
            found["short_start_s"][index] = start_s + at[0] * self._slot_s
            found["short_length_s"][index] = (at[-1] - at[0] + SLOTS) * self._slot_s
            found["short_before_kv"][index] = before_kv[at[0]]
            if best != _Evidence.DOUBTFUL:
                found["short_supply_percent"][index] = 100 * np.median(supply[at])

    def _suspects(self, samples: Floats, rms_v: Floats) -> Ints:
        """Return the positions that are worth a closer look. In most seconds there is none."""
        own = slice(self._positions)
        highest_v = rms_v[own].max(axis=1)
        peak_v = np.maximum(samples[own].max(axis=1), -samples[own].min(axis=1))
        lowest_v = np.minimum(np.median(self._before_v[own], axis=1), rms_v[own].min(axis=1))
        return np.flatnonzero((highest_v > _SURGE * lowest_v) | (highest_v > _SQUARE_RMS * peak_v))

    def _judge(self, cycles: HalfCycles, flowing: Bools) -> tuple[Ints, Floats]:
        """Return the evidence as (positions, half-cycles), and the share of the supply left."""
        own, sustained_v = slice(self._positions), cycles.sustained_v
        usual_v = np.median(self._before_v[own], axis=1)[:, None]
        rose = (sustained_v > _SURGE * usual_v) | (
            cycles.flat & (sustained_v > _FLAT_TOP_RISE * _SINE_SUSTAINED * usual_v)
        )
        # An input that was against its clamp already cannot show a rise.
        rose &= usual_v < _AGAINST_CLAMP * cycles.rms_v[own]
        highest = cycles.rms_v[own] >= _ECHO * np.fmax.reduce(cycles.rms_v[own])
        surging = highest & (rose | cycles.flat)
        beyond_leakage = rose & (
            cycles.flat
            | (sustained_v * self._scale[own, None] > _BEYOND_LEAKAGE_MA)
            | (flowing[:, None] & (sustained_v > _BEYOND_LEAKAGE_RISE * usual_v))
        )
        supply = self._supply_left(cycles.rms_v, surging, surging & beyond_leakage)
        collapsed = supply < COLLAPSED_PERCENT / 100
        # Two can flash over together. More than that, and most of them, is a fault of the earth.
        crowd = surging.sum(axis=0) > max(2, self._positions / 2)
        evidence = np.select(
            [
                ~surging,
                collapsed & rose & cycles.alternating & ~crowd,
                collapsed & (beyond_leakage | cycles.flat),
                beyond_leakage & np.isnan(supply),
                beyond_leakage,
            ],
            [
                _Evidence.NOTHING,
                _Evidence.SHORT,
                _Evidence.DOUBTFUL,
                _Evidence.DOUBTFUL,
                _Evidence.OVERLOAD,
            ],
            _Evidence.NOTHING,
        )
        return evidence, supply

    def _supply_left(self, rms_v: Floats, surging: Bools, beyond_leakage: Bools) -> Floats:
        """Return the share of the supply that each half-cycle had, or NaN if nothing shows it.

        The divider and every position that does not surge are witnesses. One that falls is enough,
        because hum and crosstalk keep others up.
        """
        own, limit = slice(self._positions), COLLAPSED_PERCENT / 100
        low_v, high_v = np.quantile(self._before_v, _ENVELOPE, axis=1)[..., None]
        witness = np.ones(rms_v.shape, bool)
        witness[own] = ~surging
        least_v = np.full(rms_v.shape, self._energised_v)
        least_v[own] = _GHOST * np.fmax.reduce(rms_v[own])
        with np.errstate(divide="ignore", invalid="ignore"):
            share, steadiness = rms_v / low_v, low_v / high_v
            share_of_earlier = rms_v / self._energised_levels_v[:, None]
        # An unsteady witness, such as noise or an arcing neighbour, must fall that much further.
        fallen = _lowest(share, witness & (share < limit * steadiness))
        held = np.maximum(_lowest(share, witness & (low_v > least_v)), limit)

        # The supply may be closed onto a fault. Then only the levels before it went off can tell.
        earlier_v = self._energised_levels_v[:, None]
        closed_onto = (beyond_leakage & (low_v < _WAS_OFF * earlier_v)[own]).any(axis=0)
        earlier = _lowest(share_of_earlier, witness & (earlier_v > least_v) & closed_onto)
        return np.where(np.isnan(fallen), np.where(np.isnan(held), earlier, held), fallen)

    def _one_arc(self, at: Ints, start_s: float) -> Ints:
        """Leave out the end of an arc from the second before, if a new one follows it."""
        pauses = np.flatnonzero(np.diff(at) * self._slot_s > RESTRIKE_S)
        carried_over = start_s + at[0] * self._slot_s < 0
        return at[pauses[0] + 1 :] if len(pauses) and carried_over else at

    def _note_last_rush(self, samples: Floats, start_s: float, found: dict[str, Floats]) -> None:
        """An arc can break the stream before one whole half-cycle of it has arrived."""
        last_v = np.abs(samples[: self._positions, -SLOTS * self._slot :])
        if not (last_v.size and self._before_v.size) or found["short_length_s"].any():
            return
        peak_v = np.nan_to_num(last_v.max(axis=1))
        index = int(peak_v.argmax())
        usual_v = np.median(self._before_v[index])
        if peak_v[index] > min(_LAST_RUSH * usual_v, max(self._range_v[index] / 2, 2 * usual_v)):
            length_s = last_v.shape[1] / self._rate_hz
            found["short_start_s"][index] = start_s + samples.shape[1] / self._rate_hz - length_s
            found["short_length_s"][index] = length_s
            if len(samples) > self._positions:
                found["short_before_kv"][index] = np.median(self._before_v[-1]) * self._scale[-1]

    def _remember(self, rms_v: Floats) -> None:
        kept = round(_BEFORE_S / self._slot_s)
        rms_v = rms_v[:, -kept:]
        if self._before_v.size and np.isnan(rms_v).any():  # a missing input is as it was
            rms_v = np.where(np.isnan(rms_v), self._before_v[:, -1:], rms_v)
        self._before_v = np.hstack([self._before_v, rms_v])[:, -kept:]


def _lowest(values: Floats, chosen: Bools) -> Floats:
    """Return the lowest chosen value of each column, or NaN if none is chosen."""
    return np.asarray(np.fmin.reduce(np.where(chosen, values, np.nan)))
