"""What goes wrong on a rig, and when. docs/simulator.md lists the rates."""

import math
from collections.abc import Iterator
from enum import StrEnum
from random import Random
from typing import NamedTuple


class Kind(StrEnum):
    """The kinds of mishap."""

    LATE_SWITCH_ON = "late switch-on"
    RAMP = "ramp"
    DIP = "dip"
    SAG = "sag"
    VOLTAGE_STEP = "voltage step"
    PULSES = "pulses"
    WASH = "wash"
    OPEN_LEAD = "open lead"
    FUSE = "fuse"
    ARC_OUT = "arc out"
    TRIP = "trip"


class Mishap(NamedTuple):
    """One mishap. What is never put right ends at infinity."""

    kind: Kind
    position: int  # from 1, or 0 for the whole chamber
    start_s: float
    end_s: float


class Drawn(NamedTuple):
    """A mishap, and how bad it is."""

    mishap: Mishap
    voltage_share: float = 0.0  # of the test voltage, for a mishap of the supply
    pulse_ma: float = 0.0


class _Habit(NamedTuple):
    every_h: float  # the mean wait from the end of one to the start of the next
    length_s: tuple[float, float]
    not_before_s: float = 0.0  # after the voltage is first up


_FRESH_S = 600.0  # a rig that was just checked and cleaned behaves for a while
# The waits are set so that a test of 4 h meets a handful of mishaps.
_HABITS = {
    Kind.DIP: _Habit(3, (0.02, 1)),  # a fault elsewhere on the grid
    Kind.SAG: _Habit(8, (2, 120)),  # a heavy load in the building
    Kind.VOLTAGE_STEP: _Habit(5, (60, 1800)),  # someone turns the regulator, and later back
    Kind.PULSES: _Habit(4, (0.05, 2), _FRESH_S),  # an arc that nearly spans the specimen
    Kind.WASH: _Habit(8, (60, 300), _FRESH_S),
    Kind.OPEN_LEAD: _Habit(10, (30, 3600), _FRESH_S),
}
_DIP_SHARE = (0.2, 0.9)
_SAG_SHARE = (0.7, 0.92)
_STEP_SHARE = (0.02, 0.1)  # up or down
_PULSE_MA = (15.0, 300.0)  # clips behind 1 kΩ, yet is no load for a supply that gives amperes
_PULSES_AGAIN_CHANCE, _PULSES_AGAIN_S = 0.5, (1.0, 15.0)  # they come in trains
_LATE_CHANCE, _LATE_S = 0.5, (3.0, 90.0)  # recording starts first, then the cage is locked
_RAMP_CHANCE, _RAMP_S = 0.5, (3.0, 120.0)  # from a motor-driven regulator to a careful hand
_FORGOTTEN_LEAD_CHANCE = 0.15
_FORGOTTEN_LEAD_POSITIONS = 3  # with fewer, one open lead would leave no healthy majority
_MENDED_CHANCE = 0.6

# How a flashover ends depends on which protection is quickest, if the arc waits for any.
_ENDINGS = {Kind.FUSE: 0.4, Kind.ARC_OUT: 0.3, Kind.TRIP: 0.3}
_RECLOSING_S = (1.0, 45.0)  # from an automatic recloser to someone at the desk


def draw_ending(random: Random) -> Kind:
    """Return how a flashover ends."""
    return random.choices(list(_ENDINGS), list(_ENDINGS.values()))[0]


def draw_reclosing_s(random: Random) -> int:
    """Return how long a tripped supply stays off."""
    return round(_spread(random, _RECLOSING_S))


def draw_ramp(random: Random, start_s: float) -> list[Drawn]:
    """Return the ramp by which the voltage comes on, or nothing if it comes at once."""
    if random.random() >= _RAMP_CHANCE:
        return []
    return [Drawn(Mishap(Kind.RAMP, 0, start_s, start_s + _spread(random, _RAMP_S)))]


def _spread(random: Random, limits: tuple[float, float]) -> float:
    """Draw evenly on a logarithmic scale, so that small values are as common as large ones."""
    low, high = limits
    return low * math.pow(high / low, random.random())


class Schedule:
    """The mishaps that come whatever the specimens do, one of each kind ahead."""

    def __init__(self, random: Random, insulators: int, voltage_on_s: float) -> None:
        self._random, self._insulators = random, insulators
        self._coming: list[Drawn] = []
        up_s = voltage_on_s or self._switch_on()
        forgotten = random.random() < _FORGOTTEN_LEAD_CHANCE
        for kind, habit in _HABITS.items():
            if kind is Kind.OPEN_LEAD and forgotten and insulators >= _FORGOTTEN_LEAD_POSITIONS:
                self._add(kind, 0.0)
            else:
                self._add(kind, up_s + habit.not_before_s + self._wait_s(kind))

    def due(self, before_s: float) -> Iterator[Drawn]:
        """Hand over, in order and once each, the mishaps that start before a time."""
        while self._coming[0].mishap.start_s < before_s:
            drawn = self._coming.pop(0)
            self._follow(drawn.mishap)
            yield drawn

    def _switch_on(self) -> float:
        """Return when the voltage is fully up."""
        if self._random.random() >= _LATE_CHANCE:
            return 0.0
        on_s = self._random.uniform(*_LATE_S)
        self._coming += [Drawn(Mishap(Kind.LATE_SWITCH_ON, 0, 0.0, on_s))]
        self._coming += draw_ramp(self._random, on_s)
        return self._coming[-1].mishap.end_s

    def _wait_s(self, kind: Kind) -> float:
        return 3600 * _HABITS[kind].every_h * self._random.expovariate(1)

    def _follow(self, mishap: Mishap) -> None:
        random = self._random
        kind, position, _, end_s = mishap
        if kind is Kind.WASH:
            self._coming += draw_ramp(random, end_s)
        if kind is Kind.PULSES and random.random() < _PULSES_AGAIN_CHANCE:
            self._add(kind, end_s + random.uniform(*_PULSES_AGAIN_S), position)
        elif kind in _HABITS:
            self._add(kind, end_s + _HABITS[kind].not_before_s + self._wait_s(kind))

    def _add(self, kind: Kind, start_s: float, position: int = 0) -> None:
        random = self._random
        end_s = start_s + _spread(random, _HABITS[kind].length_s)
        if kind in (Kind.PULSES, Kind.OPEN_LEAD) and not position:
            position = random.randint(1, self._insulators)
        voltage_share = pulse_ma = 0.0
        if kind is Kind.DIP:
            voltage_share = random.uniform(*_DIP_SHARE)
        elif kind is Kind.SAG:
            voltage_share = random.uniform(*_SAG_SHARE)
        elif kind is Kind.VOLTAGE_STEP:
            voltage_share = 1 + random.choice([-1, 1]) * random.uniform(*_STEP_SHARE)
        elif kind is Kind.PULSES:
            pulse_ma = _spread(random, _PULSE_MA)
        elif kind is Kind.OPEN_LEAD and random.random() >= _MENDED_CHANCE:
            end_s = math.inf
        self._coming.append(Drawn(Mishap(kind, position, start_s, end_s), voltage_share, pulse_ma))
        self._coming.sort(key=lambda drawn: drawn.mishap.start_s)
