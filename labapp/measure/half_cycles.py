"""What flows through each half-cycle of a waveform."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from labapp.core import Bools, Floats, Ints, nans, trailing, trailing_range

SLOTS = 4  # a half-cycle is tried at so many starting points, as an arc begins at any phase
# A current is sustained at what it exceeds for three quarters of a half-cycle. Leakage pulses flow
# near the crests only, so however high they are, they sustain little.
_SUSTAINED_QUANTILE = 0.25
_FLAT_TOP = 0.8  # sustained over the peak: a sine has 0.38, a clamped short circuit nearly 1
LOWEST_CLAMP = 0.05  # of the input's range; a lower flat top is only a converter's step


class HalfCycles(NamedTuple):
    """Overlapping half-cycles, as (inputs, half-cycles)."""

    rms_v: Floats
    sustained_v: Floats
    flat: Bools
    alternating: Bools  # a switching transient or a jump of the offset goes one way only

    def part(self, which: slice) -> "HalfCycles":
        """Return some of the half-cycles."""
        rms_v, sustained_v, flat, alternating = self
        return HalfCycles(
            rms_v[:, which], sustained_v[:, which], flat[:, which], alternating[:, which]
        )


def half_cycle_rms(samples: Floats, slot: int, count: int) -> Floats:
    """Return the RMS of the first `count` half-cycles, which begin `slot` samples apart."""
    slots = samples.reshape(len(samples), -1, slot)
    squares = np.einsum("ijk,ijk->ji", slots, slots)[: count + SLOTS - 1]
    return np.asarray(np.sqrt(trailing(squares, SLOTS, count).mean(axis=2) / slot).T)


def half_cycles(
    samples: Floats, slot: int, rms_v: Floats, range_v: Floats, suspects: Ints
) -> HalfCycles:
    """Look closely at the suspect positions. `range_v` has one value for each position."""
    count, length = rms_v.shape[1], SLOTS * slot
    sustained_v = np.zeros((len(range_v), count))
    flat, alternating = np.zeros((2, len(range_v), count), bool)
    rank = int(_SUSTAINED_QUANTILE * length)
    for index in suspects:
        # Padded, so that each half-cycle is followed by another even at the stream's end.
        wave = np.concatenate([samples[index], np.zeros(length)])
        cycles = sliding_window_view(wave, 2 * length)[::slot]
        size_v = np.abs(cycles[:count, :length])
        level_v = sustained_v[index] = np.partition(size_v, rank, axis=1)[:, rank]
        flat[index] = (level_v > _FLAT_TOP * size_v.max(axis=1)) & (
            level_v > LOWEST_CLAMP * range_v[index]
        )
        both_ways_v = np.minimum(cycles[:count].max(axis=1), -cycles[:count].min(axis=1))
        # An arc's last half-cycle is followed by nothing, so the one before it speaks for it.
        _, both_ways_v = trailing_range(np.append(nans(SLOTS), both_ways_v), SLOTS + 1, count)
        alternating[index] = both_ways_v > _FLAT_TOP * level_v
    return HalfCycles(rms_v, sustained_v, flat, alternating)
