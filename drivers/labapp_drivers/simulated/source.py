"""The simulated chamber as an acquisition device sees it: waveforms through an ADC."""

import time
from collections.abc import Sequence

import numpy as np

from labapp_drivers.simulated.chamber import Chamber
from labapp_drivers.simulated.converter import RANGE_V, Converter
from labapp_drivers.simulated.desk import Desk
from labapp_drivers.simulated.waveforms import Waveforms
from labapp_drivers.source import Stream, Volts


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
        self.chamber, self.desk = chamber, Desk(chamber)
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
        """Return the next second, once it has passed, or nothing while the chamber waits."""
        if not self.desk.may_run():
            self._due = time.monotonic()
            return np.empty((self._inputs, 0))
        random = np.random.default_rng([self._seed, self.chamber.time_s])
        waveforms = Waveforms(self.chamber, self._rate_hz, random)
        volts = waveforms.current_ma * self._volts_per_ma
        if self._divider_ratio is not None:
            volts = np.vstack([volts, 1000 / self._divider_ratio * waveforms.voltage_kv])
        volts = self._converter.sample(volts, waveforms.mains, random)
        if self.desk.real_time:
            self._due = max(self._due, time.monotonic())
        self._due += 1 / (min(self._speed, 1) if self.desk.real_time else self._speed)
        time.sleep(max(self._due - time.monotonic(), 0))
        return volts
