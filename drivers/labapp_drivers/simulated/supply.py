"""The high-voltage supply. A share is a voltage over the test voltage."""

from random import Random
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float64]

_RUSH_HALF_CYCLES = (3, 8)  # the arc's run across the last of the surface
_SHORT_HALF_CYCLES = (4, 60)  # from a quick fuse to a slow breaker
_SHORT_CIRCUIT_MA = (2000.0, 15_000.0)  # RMS, from a weak test transformer to a stiff one
_COLLAPSED_SHARE = (0.03, 0.2)  # what is left is the arc's own voltage


class Spell(NamedTuple):
    """A time for which the voltage is multiplied by `share`, which may rise steadily."""

    start_s: float
    end_s: float
    share: float = 0.0
    rise_per_s: float = 0.0


class ShortCircuit(NamedTuple):
    """A flashover as the supply feels it."""

    position: int
    start_s: float
    end_s: float
    rush_s: float  # how long before `start_s` the arc begins its last rush
    current_ma: float
    collapsed_share: float

    @classmethod
    def drawn(cls, random: Random, position: int, start_s: float, mains_hz: float) -> Self:
        """Return a short circuit of random length and strength."""
        half_cycle_s = 0.5 / mains_hz
        return cls(
            position,
            start_s,
            start_s + half_cycle_s * random.randint(*_SHORT_HALF_CYCLES),
            half_cycle_s * random.randint(*_RUSH_HALF_CYCLES),
            random.uniform(*_SHORT_CIRCUIT_MA),
            random.uniform(*_COLLAPSED_SHARE),
        )


def during(time_s: Samples, start_s: float, end_s: float) -> slice:
    """Return the samples from `start_s` up to `end_s`."""
    return slice(*time_s.searchsorted([start_s, end_s]))


class Supply:
    """Gives the test voltage, except in its spells and short circuits."""

    def __init__(self) -> None:
        self.spells: list[Spell] = []
        self.shorts: list[ShortCircuit] = []
        self.setting = 1.0  # of the regulator

    def forget(self, before_s: float) -> None:
        """Drop what is over, so that a long test does not slow down."""
        self.spells = [spell for spell in self.spells if spell.end_s > before_s]
        self.shorts = [short for short in self.shorts if short.end_s > before_s]

    def share_at(self, time_s: float) -> float:
        """Return the voltage at one moment, short circuits aside."""
        share = self.setting
        for spell in self.spells:
            if spell.start_s <= time_s < spell.end_s:
                share *= spell.share + spell.rise_per_s * (time_s - spell.start_s)
        return share

    def shares(self, time_s: Samples) -> tuple[Samples, Samples]:
        """Return the voltage at each sample: behind the transformer, and on the specimens."""
        driving = np.full_like(time_s, self.setting)
        for spell in self.spells:
            span = during(time_s, spell.start_s, spell.end_s)
            driving[span] *= spell.share + spell.rise_per_s * (time_s[span] - spell.start_s)
        applied = driving.copy()
        for short in self.shorts:
            span = during(time_s, short.start_s, short.end_s)
            applied[span] = short.collapsed_share * driving[span]
        return driving, applied
