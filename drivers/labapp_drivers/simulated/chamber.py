"""The fog and the specimens in it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from labapp_drivers.simulated.specimen import Second, Specimen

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


class Chamber:
    """Steps every specimen through the programme, a second at a time."""

    def __init__(self, programme: Programme, insulators: int, seed: int) -> None:
        self.programme = programme
        self.time_s = 0
        self._on_from_s = programme.voltage_on_s
        self.flashovers_s: dict[int, int] = {}  # by position, from 1: the truth, for tests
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

    @property
    def energised(self) -> bool:
        """Whether the voltage is on now."""
        return self.time_s >= self._on_from_s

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
            "meter_kv": self.programme.voltage_kv * self.energised,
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
        fog_kg_m3, energised = self.salinity_kg_m3, self.energised
        seconds = [specimen.step(fog_kg_m3, energised) for specimen in self.specimens]
        for position, second in enumerate(seconds, start=1):
            if second.flashover:
                self.flashovers_s[position] = self.time_s
                self._on_from_s = self.time_s + 1 + self.programme.trip_s
        self.time_s += 1
        return seconds
