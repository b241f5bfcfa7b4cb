"""One insulator's surface, second by second."""

import math
from random import Random
from typing import NamedTuple

# Obenaus's model gives a critical voltage that falls with the layer's conductivity to the power
# n / (n + 1), here with n = 0.76. The slow constants are fitted by eye to a real 27 h recording.
_STRESS_POWER = 0.76 / 1.76
_WETTING_S = 200.0
_SALTING_S = 200.0
_DRYING_S = 8000.0  # by the heat of a fully wet film
_ARC_SETTLING_S = 150.0
_REPELLENCY_S = 900.0  # a washed surface sheds the fog at first
_RATED_KV = 8.66
_EROSION_MM_PER_S = 3 / (500 * 3600)  # invented: 500 h of dry-band arcing eat 3 mm


class Second(NamedTuple):
    """What flows through an insulator in one second, as RMS values at the test voltage."""

    capacitive_ma: float = 0.0
    film_ma: float = 0.0  # through the wet layer, in phase with the voltage
    arc_ma: float = 0.0  # across dry bands, near the crests of the voltage
    spike_ma: float = 0.0  # a discharge of a few half-cycles
    flashover: bool = False
    voltage_share: float = 0.0  # of the test voltage, as the second begins

    @property
    def rms_ma(self) -> float:
        """Roughly the surface's current, for tests too long to simulate as waveforms."""
        whole_ma = math.hypot(self.capacitive_ma, self.film_ma + self.arc_ma, self.spike_ma)
        return self.voltage_share * whole_ma


class Specimen:
    """Wets, collects salt, loses its water repellency, arcs, and perhaps flashes over."""

    def __init__(
        self,
        random: Random,
        withstand_kg_m3: float,
        sudden: bool,
        voltage_kv: float,
        mains_hz: float,
    ) -> None:
        self._random = random
        self._withstand_kg_m3 = withstand_kg_m3
        self.sudden = sudden  # fails with no precursor
        capacitance_f = random.uniform(11e-12, 16e-12)
        self._capacitive_ma = 2 * math.pi * mains_hz * capacitance_f * voltage_kv * 1e6
        self._full_film_ma = random.uniform(0.07, 0.13) * voltage_kv / _RATED_KV
        self._spikes_per_s = min(random.lognormvariate(math.log(1 / 300), 1.5), 0.15)
        self._bridging_stress = random.uniform(0.7, 0.85)
        self._arcing_stress = random.uniform(0.85, 1.0)
        self._arc_growth_per_s = random.lognormvariate(math.log(1 / 700), 0.6)

        self._wetness = 0.6
        self._layer_kg_m3 = 0.5
        self._wet_path = 1.0  # grows in jumps as droplets join
        self._runoff = 0.0  # the part of a jump that drains again
        self._bridged = 0.0
        self._dry_band = 0.0
        self._arc_length = 0.0  # share of the critical length
        self._drip = 0.0
        self._flicker = 0.0
        self._repellency = 0.0  # 1 just after a wash
        self.connected = True
        self.has_arced = False
        self.erosion_mm = 0.0

    def wash(self) -> None:
        """Rinse off the salt and the film, which leaves only the capacitive current."""
        self._repellency = self._wet_path = 1.0
        self._layer_kg_m3 = self._runoff = self._bridged = 0.0

    def shorten_arc(self, length: float) -> None:
        """Carry on after a flashover, with a share of the critical arc length left."""
        self._arc_length = length

    def step(self, fog_kg_m3: float, voltage_share: float) -> Second:
        """Advance by one second, at a share of the test voltage."""
        random = self._random
        self._wetness += (1 - self._wetness) / _WETTING_S
        self._layer_kg_m3 += (fog_kg_m3 - self._layer_kg_m3) / _SALTING_S
        self._repellency *= 1 - 1 / _REPELLENCY_S
        if not self.connected:
            return Second()
        # The test voltage over the critical one.
        salt_kg_m3 = self._layer_kg_m3 * (1 - self._repellency)
        severity = (salt_kg_m3 / self._withstand_kg_m3) ** _STRESS_POWER
        if voltage_share == 0:
            self._dry_band = self._arc_length = 0.0
            # These flow if the voltage comes back within the second.
            return Second(self._capacitive_ma, self._film_ma(severity))

        stress = severity * voltage_share  # above 1, an arc can lengthen
        self._spread_film(stress)
        film_ma = self._film_ma(severity)
        arc_ma = self._arc_ma(stress, film_ma)
        heating = (voltage_share * (film_ma + arc_ma) / self._full_film_ma) ** 2
        self._wetness -= self._wetness * heating / _DRYING_S

        spike_ma = 0.0
        if random.random() < self._spikes_per_s * stress * (1 - self._bridged):
            spike_ma = self._capacitive_ma * random.lognormvariate(0, 0.5)
        film_ma *= 1 - 0.5 * self._dry_band  # a dry band interrupts the film
        flashover = self._arc_length >= 1
        return Second(self._capacitive_ma, film_ma, arc_ma, spike_ma, flashover, voltage_share)

    def _spread_film(self, stress: float) -> None:
        random = self._random
        if random.random() < 1 / 4000:
            jump = random.uniform(0.03, 0.12)
            self._wet_path += jump * (1.6 - self._wet_path)
            self._runoff += jump
        self._runoff *= 1 - 1 / 200
        if stress > self._bridging_stress and not self.sudden:
            self._bridged += (1 - self._bridged) / 15  # the film closes from end to end
        self._drip = 0.95 * self._drip + random.gauss(0, 0.003)

    def _film_ma(self, severity: float) -> float:
        path = (self._wet_path + self._runoff) * (1 + 0.6 * self._bridged) * (1 - self._repellency)
        return float(self._full_film_ma * self._wetness * path * severity**0.4 * (1 + self._drip))

    def _arc_ma(self, stress: float, film_ma: float) -> float:
        random = self._random
        if stress > 1:
            growth = self._arc_growth_per_s * (0.5 + 4 * (stress - 1))
            self._arc_length += growth * random.expovariate(1)
        if self.sudden:
            return 0.0
        self._dry_band += ((stress > self._arcing_stress) - self._dry_band) / _ARC_SETTLING_S
        self.has_arced |= stress > self._arcing_stress
        self.erosion_mm += self._dry_band * _EROSION_MM_PER_S
        self._flicker = 0.7 * self._flicker + random.gauss(0, 1)
        # As the arc lengthens it shorts out more of the film, and becomes less steady.
        reach = min(self._arc_length, 1) ** 6
        unsteady = math.exp((0.025 + 0.1 * reach) * self._flicker)
        return film_ma * (0.7 * self._dry_band + 1.2 * reach) * unsteady
