"""What the inputs carried just before a surge, and what they show of the supply during it."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from labapp.core import (
    COLLAPSED_PERCENT,
    ENERGISED_SHARE,
    MOST_HUM_SHARE,
    Bools,
    Floats,
    median_present,
)
from labapp.measure.half_cycles import LOWEST_CLAMP

_COLLAPSED = COLLAPSED_PERCENT / 100
_BEFORE_S = 0.3  # "just before": longer than an arc's last rush, shorter than a reclosing
_ENVELOPE = (0.1, 0.5, 0.9)  # the quantiles that are an input's low, usual and high just before
_FLOOR_S = 10  # bursts of leakage are shorter, so the lowest of so long is the level between them
_UNDER_FLOOR = 0.75  # of that level: lower than a burst's end would leave it
_MEMORY_S = 600  # over so long the levels from before a switch-off fade by 1/e
_GHOST = 0.004  # of a surge: so much of it may show on another input
_OWN = 0.25  # of its level: what a witness must show beyond that, to prove that the supply held
_CLAMPED = 0.5  # of a surge: a witness this high may be against its own clamp, and cannot fall
_CAME_ON = 3.0  # a witness that has risen so far had no supply before


class Testimony(NamedTuple):
    """For each half-cycle."""

    share: Floats  # of the supply that was left; NaN if nothing shows it
    clear: Bools  # that it collapsed, whatever the size of the surge
    likely: Bools  # that it collapsed, given a current beyond any leakage
    corroborated: Bools  # by the divider or by several positions, so it is no lead that broke
    closed: Bools  # the supply had been off, and came on far too low


class Witnesses:
    """The divider, if it works, and else every position that does not surge."""

    def __init__(self, positions: int, range_v: Floats, test_v: float, slot_s: float) -> None:
        """`test_v` is what the test voltage gives on the divider's input."""
        self._own, self._test_v = slice(positions), test_v
        self._has_divider = len(range_v) > positions
        self._clear_v = MOST_HUM_SHARE * range_v[:positions, None]
        self._lowest_clamp_v = LOWEST_CLAMP * range_v[:positions, None]
        self._kept = round(_BEFORE_S / slot_s)
        self._before_v: Floats = np.empty((len(range_v), 0))
        self._floors_v: deque[Floats] = deque(maxlen=_FLOOR_S)
        self._earlier_v: Floats = np.zeros((positions, 1))

    @property
    def known(self) -> bool:
        """Whether there is a "just before"."""
        return bool(self._before_v.size)

    @property
    def usual_v(self) -> Floats:
        """Each input's RMS just before."""
        return np.asarray(np.median(self._before_v, axis=1))

    def was_off(self) -> Bools:
        """Return which positions showed no more than hum just before."""
        return np.asarray(self.usual_v[self._own] < self._clear_v[:, 0])

    def begin_second(self, rms_v: Floats, flowing: Bools) -> None:
        """Take the half-cycles that are about to be judged, and who has carried current."""
        if not self.known:  # the first second stands for the time before it
            self._before_v = np.repeat(np.median(rms_v, axis=1, keepdims=True), self._kept, axis=1)
            flowing = np.ones_like(flowing)
        low_v = np.quantile(self._before_v[self._own], _ENVELOPE[0], axis=1, keepdims=True)
        self._floors_v.append(np.where(flowing[:, None], low_v, np.nan))
        self._earlier_v = np.fmax(self._earlier_v * math.exp(-1 / _MEMORY_S), low_v)

    def remember(self, rms_v: Floats) -> None:
        """Take half-cycles that were ordinary."""
        rms_v = rms_v[:, -self._kept :]
        rms_v = np.where(np.isnan(rms_v), self._before_v[:, -1:], rms_v)  # missing: as it was
        self._before_v = np.hstack([self._before_v, rms_v])[:, -self._kept :]

    def hear(self, rms_v: Floats, surging: Bools, arced: Bools) -> Testimony:
        """Take (inputs, half-cycles), and which positions surge in each or have just done so."""
        low_v, usual_v, high_v = np.quantile(self._before_v, _ENVELOPE, axis=1)[..., None]
        own = self._own
        with np.errstate(divide="ignore", invalid="ignore"):
            currents = self._currents(rms_v[own], surging, arced, low_v[own], high_v[own])
            if not self._has_divider:
                return currents
            if low_v[-1, 0] >= ENERGISED_SHARE * self._test_v:
                share = rms_v[-1] / usual_v[-1]
                fell = share < _COLLAPSED
                # A divider upstream of the limiting resistor holds while the currents collapse.
                share[~fell & currents.likely] = np.nan
                return Testimony(share, fell, fell, fell, np.zeros_like(fell))
        came_on, share = rms_v[-1] > _CAME_ON * low_v[-1], rms_v[-1] / self._test_v
        by_currents = ~came_on  # the divider's lead may be broken
        return Testimony(
            np.where(came_on, share, currents.share),
            currents.clear & by_currents,
            currents.likely & by_currents,
            currents.corroborated,
            np.where(came_on, share < _COLLAPSED, currents.closed),
        )

    def _currents(
        self, rms_v: Floats, surging: Bools, arced: Bools, low_v: Floats, high_v: Floats
    ) -> Testimony:
        """More witnesses must fall than hold. Hum and a surge's ghost say nothing either way."""
        share, surge_v = rms_v / low_v, np.fmax.reduce(rms_v)
        # An unsteady witness, such as noise or an arcing neighbour, must fall that much further.
        fell = ~surging & ~arced & (share < _COLLAPSED * low_v / high_v)
        held = ~surging & ~fell & (rms_v - _GHOST * surge_v > _OWN * low_v) & (share < _CAME_ON)
        held &= low_v < np.maximum(_CLAMPED * surge_v, self._lowest_clamp_v)
        # A burst that ends is a fall too, but not to below the level between bursts.
        floor_v = np.fmin.reduce(np.array(self._floors_v))
        sank = fell & (rms_v < _UNDER_FLOOR * floor_v)
        fallen, holding = fell.sum(axis=0), held.sum(axis=0)
        clear = (sank & (floor_v > self._clear_v)).sum(axis=0) > holding
        likely = (fallen > holding) & (sank.any(axis=0) | (fallen > 1))

        # The supply may be closed onto a fault. Then only the levels before it went off can tell.
        was_off = low_v < self._earlier_v / _CAME_ON
        reclosed = (surging & was_off).any(axis=0) & (holding == 0)
        earlier = _median(rms_v / self._earlier_v, ~surging & (self._earlier_v > self._clear_v))
        left = np.select(
            [likely, holding > fallen, reclosed | ((fallen == 0) & (earlier >= _COLLAPSED))],
            [_median(share, fell), np.maximum(_median(share, held), _COLLAPSED), earlier],
            np.nan,
        )
        return Testimony(
            left, clear, likely, fallen > 1, reclosed & ~likely & (earlier < _COLLAPSED)
        )


def _median(values: Floats, chosen: Bools) -> Floats:
    """Return the median of each column's chosen values, or NaN if none is chosen."""
    return median_present(np.where(chosen, values, np.nan).T)
