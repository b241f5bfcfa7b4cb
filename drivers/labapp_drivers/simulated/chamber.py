"""The fog and the specimens in it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from labapp_drivers.simulated.specimen import Second, Specimen
from labapp_drivers.simulated.supply import ShortCircuit, Spell, Supply

_WEAKEST_KG_M3, _STRONGEST_KG_M3 = 9.0, 400.0


@dataclass(frozen=True)
class Programme:
    """The test that the chamber runs."""

    voltage_kv: float
    mains_hz: float
    salinity_kg_m3: Sequence[float]  # one per step; the last is held
    step_s: float
    voltage_on_s: float = 0.0
    trip_s: int = 0  # how long the supply stays off after a flashover
    sudden_share: float = 0.0  # of the specimens, which fail with no precursor


class Flashover(NamedTuple):
    """A short circuit across a specimen."""

    position: int  # from 1
    start_s: float
    length_s: float


class Cut(NamedTuple):
    """A time for which no current reaches a position's shunt."""

    position: int
    start_s: float
    end_s: float


class Chamber:
    """Steps every specimen through the programme, a second at a time."""

    def __init__(self, programme: Programme, insulators: int, seed: int) -> None:
        self.programme = programme
        self.time_s = 0
        self.flashovers: list[Flashover] = []  # the truth, for tests
        self.supply = Supply()
        self.supply.spells.append(Spell(0, programme.voltage_on_s))
        self.cuts: list[Cut] = []
        # A trip begins and ends within a second, but a surface rests for whole seconds.
        self._reclosed_s = 0.0
        self._resting_until_s = 0
        # A stream of its own, so that drawing from it leaves the specimens' stories alone.
        self._flashover_random = Random(f"flashovers {seed}")
        random = Random(seed)
        # One specimen from each band of strength, so that a set has weak ones and survivors.
        ranks = random.sample(range(insulators), insulators)
        span = _STRONGEST_KG_M3 / _WEAKEST_KG_M3
        self.specimens = [
            Specimen(
                Random(random.getrandbits(64)),
                _WEAKEST_KG_M3 * span ** ((rank + random.random()) / insulators),
                random.random() < programme.sudden_share,
                programme.voltage_kv,
                programme.mains_hz,
            )
            for rank in ranks
        ]

    @property
    def salinity_kg_m3(self) -> float:
        """The salinity of the fog now."""
        steps = self.programme.salinity_kg_m3
        return steps[min(int(self.time_s // self.programme.step_s), len(steps) - 1)]

    def conditions(self) -> dict[str, float]:
        """Return what the chamber's instruments would read now."""
        day = math.sin(2 * math.pi * self.time_s / 86_400)
        water_c = 20 + 1.5 * day
        conductivity_us_cm = 1950 * self.salinity_kg_m3**0.9 * (1 + 0.022 * (water_c - 20))
        return {
            "conductivity_us_cm": conductivity_us_cm,
            "water_c": water_c,
            "air_c": 22 + 3 * day,
            "humidity_percent": 99 - 35 * math.exp(-self.time_s / 200),
            "pressure_bar": 4.0,
            "flow_ml_s": 15.0,
            "meter_kv": self.programme.voltage_kv * self.supply.share_at(self.time_s),
        }

    def skip(self, seconds: int) -> None:
        """Advance unseen. Hours after the last step nothing changes any more, so that is leapt."""
        end_s = self.time_s + seconds
        settled_s = len(self.programme.salinity_kg_m3) * self.programme.step_s + 6 * 3600
        while self.time_s < min(end_s, settled_s):
            self.step()
        self.time_s = end_s

    def step(self) -> list[Second]:
        """Return what flows through each specimen in the next second."""
        self.supply.forget(self.time_s)
        live_from_s = max(self.time_s, self._reclosed_s)
        share = 0.0 if self.time_s < self._resting_until_s else self.supply.share_at(live_from_s)
        fog_kg_m3 = self.salinity_kg_m3
        seconds = [specimen.step(fog_kg_m3, share) for specimen in self.specimens]
        if failed := [n for n, second in enumerate(seconds, start=1) if second.flashover]:
            self._flash_over(failed, live_from_s)
        self.time_s += 1
        return seconds

    def _flash_over(self, positions: list[int], earliest_s: float) -> None:
        random = self._flashover_random
        starts_s = sorted(random.uniform(earliest_s, self.time_s + 1) for _ in positions)
        shorts = [
            ShortCircuit.drawn(random, position, start_s, self.programme.mains_hz)
            for position, start_s in zip(positions, starts_s, strict=True)
        ]
        self.supply.shorts += shorts
        self.flashovers += [Flashover(s.position, s.start_s, s.end_s - s.start_s) for s in shorts]
        for short in shorts:
            self._isolate(short)
        if self.programme.trip_s:
            self._trip(max(short.end_s for short in shorts), self.programme.trip_s)

    def _isolate(self, short: ShortCircuit) -> None:
        self.specimens[short.position - 1].connected = False
        self.cuts.append(Cut(short.position, short.end_s, math.inf))

    def _trip(self, start_s: float, length_s: int) -> None:
        self._reclosed_s = start_s + length_s
        self._resting_until_s = self.time_s + 1 + length_s
        self.supply.spells.append(Spell(start_s, self._reclosed_s))
