"""The simulated chamber as an acquisition device sees it: waveforms through an ADC."""

import math
import time
from collections.abc import Sequence

import numpy as np

from labapp_drivers.simulated.chamber import Chamber
from labapp_drivers.simulated.converter import RANGE_V, Converter
from labapp_drivers.simulated.specimen import Second
from labapp_drivers.source import Stream, Volts

_IGNITION = 0.5  # a dry band conducts above this share of the crest voltage
_ARC_RMS = 0.588  # of the arc's wave shape, whose crest is 1
_SPIKE_HALF_CYCLES = 4
_SHORT_CIRCUIT_MA = 6000.0
_FAULT_HALF_CYCLES = 12  # from the arc's last rush to the fuse


class SimulatedSource:
    """Delivers a second per block, `speed` times as fast as real time (infinite: flat out)."""

    def __init__(
        self,
        chamber: Chamber,
        shunts_ohm: Sequence[float],
        divider_ratio: float | None,
        rate_hz: float,
        seed: int,
        speed: float = 1.0,
    ) -> None:
        self.chamber = chamber
        self._seed, self._speed, self._rate_hz = seed, speed, rate_hz
        self._volts_per_ma = np.array(shunts_ohm)[:, None] / 1000
        self._divider_ratio = divider_ratio
        self._inputs = len(shunts_ohm) + (divider_ratio is not None)
        self._converter = Converter(self._inputs, seed)
        self._due = 0.0

    def open(self) -> Stream:
        """Start the clock. The chamber carries on from where it was."""
        self._due = time.monotonic()
        identity = {"device": "Simulated chamber", "seed": str(self._seed)}
        return Stream(
            self._rate_hz, (RANGE_V,) * self._inputs, (0.0,) * self._inputs, identity, True
        )

    def conditions(self) -> dict[str, float]:
        """Return what the chamber's instruments read."""
        return self.chamber.conditions()

    def close(self) -> None:
        """There is nothing to release."""

    def read(self) -> Volts:
        """Return the next second, once it has passed."""
        now_s, energised = self.chamber.time_s, self.chamber.energised
        random = np.random.default_rng([self._seed, now_s])
        volts = self._waveforms(now_s, energised, self.chamber.step(), random)
        self._due += 1 / self._speed
        time.sleep(max(self._due - time.monotonic(), 0))
        return volts

    def _waveforms(
        self, now_s: int, energised: bool, seconds: list[Second], random: np.random.Generator
    ) -> Volts:
        programme = self.chamber.programme
        samples = np.arange(round(now_s * self._rate_hz), round((now_s + 1) * self._rate_hz))
        time_s = samples / self._rate_hz
        # The mains wanders by 0.02 Hz and 0.2 %, and carries 1 % of 5th harmonic.
        cycles = programme.mains_hz * time_s + 0.02 * 50 * np.sin(time_s / 50)
        angle = 2 * np.pi * (cycles - math.floor(cycles[0]))
        crest = math.sqrt(2) * (1 + 0.002 * math.sin(now_s / 90))
        sine = np.sin(angle)
        voltage = crest * (sine + 0.01 * np.sin(5 * angle))
        slope = crest * (np.cos(angle) + 0.05 * np.cos(5 * angle))
        arc = (sine - sine.clip(-_IGNITION, _IGNITION)) / (1 - _IGNITION) / _ARC_RMS

        half_cycle = (angle // np.pi).astype(np.intp)
        halves = int(half_cycle[-1]) + 1
        current_ma = np.empty((len(seconds), len(samples)))
        for row, second in zip(current_ma, seconds, strict=True):
            row[:] = second.capacitive_ma * slope + second.film_ma * voltage
            if not (second.arc_ma or second.spike_ma or second.flashover):
                continue
            arcs_ma = second.arc_ma * random.lognormal(0, 0.2, halves)
            start = int(random.integers(2, halves - _FAULT_HALF_CYCLES - 2))
            spike_ma = second.spike_ma * math.sqrt(halves / _SPIKE_HALF_CYCLES)
            arcs_ma[start : start + _SPIKE_HALF_CYCLES] += spike_ma
            fuse = start + _FAULT_HALF_CYCLES
            if second.flashover:
                arcs_ma[start:fuse] += np.geomspace(1, _SHORT_CIRCUIT_MA, _FAULT_HALF_CYCLES)
            row += arcs_ma[half_cycle] * arc
            if second.flashover:
                row[half_cycle >= fuse] = 0

        volts: Volts = current_ma * self._volts_per_ma
        if self._divider_ratio is not None:
            divider_v = energised * 1000 * programme.voltage_kv / self._divider_ratio * voltage
            volts = np.vstack([volts, divider_v])
        return self._converter.sample(volts, np.array([sine, np.cos(angle)]), random)
