"""One second of the chamber's voltage and currents, sample by sample."""

import math

import numpy as np

from labapp_drivers.simulated.chamber import Chamber
from labapp_drivers.simulated.specimen import Second
from labapp_drivers.simulated.supply import Samples, ShortCircuit, during

# A real grid is neither steady nor clean.
_WANDER_HZ, _FREQUENCY_WANDER_S = 0.02, 50.0
_WANDER_SHARE, _VOLTAGE_WANDER_S = 0.002, 90.0
_FIFTH_HARMONIC = 0.01

_IGNITION = 0.5  # a dry band conducts above this share of the test voltage's crest
_ARC_RMS = 0.588  # of the arc's wave shape, whose crest is 1
_ARC_SCATTER = 0.2  # no two half-cycles of an arc are alike
_SPIKE_HALF_CYCLES = 4
_RUSH_MA = (1.0, 500.0)  # from a long dry-band arc to one that all but spans the specimen
_SHORT_CIRCUIT_LAG = math.radians(75)  # the transformer's reactance limits the current


class Waveforms:
    """Runs the chamber for a second, and holds what an ideal instrument would have seen."""

    def __init__(self, chamber: Chamber, rate_hz: float, random: np.random.Generator) -> None:
        self._random = random
        now_s = chamber.time_s
        seconds = chamber.step()
        time_s = np.arange(round(now_s * rate_hz), round((now_s + 1) * rate_hz)) / rate_hz
        ahead_cycles = _WANDER_HZ * _FREQUENCY_WANDER_S * np.sin(time_s / _FREQUENCY_WANDER_S)
        cycles = chamber.programme.mains_hz * time_s + ahead_cycles
        angle = 2 * np.pi * (cycles - math.floor(cycles[0]))
        self._time_s, self._angle = time_s, angle
        self._half_cycle = (angle / np.pi).astype(np.intp)
        self._halves = int(self._half_cycle[-1]) + 1
        self.mains = np.array([np.sin(angle), np.cos(angle)])
        sine, cosine = self.mains

        self._driving, applied = chamber.supply.shares(time_s)
        crest = applied * math.sqrt(2) * (1 + _WANDER_SHARE * math.sin(now_s / _VOLTAGE_WANDER_S))
        voltage = crest * (sine + _FIFTH_HARMONIC * np.sin(5 * angle))
        slope = crest * (cosine + 5 * _FIFTH_HARMONIC * np.cos(5 * angle))
        across = applied * sine
        self._arc = (across - across.clip(-_IGNITION, _IGNITION)) / (1 - _IGNITION) / _ARC_RMS

        self.voltage_kv = chamber.programme.voltage_kv * voltage
        steady_ma = np.array([(second.capacitive_ma, second.film_ma) for second in seconds])
        self.current_ma = steady_ma @ np.array([slope, voltage])  # a row per position
        for row, second in zip(self.current_ma, seconds, strict=True):
            if second.arc_ma or second.spike_ma:
                row += self._arcing_ma(second)
        for (_, position, start_s, end_s), _, pulse_ma in chamber.pulses:
            span = during(time_s, start_s, end_s)
            self.current_ma[position - 1, span] += self._arcing_ma(Second(arc_ma=pulse_ma))[span]
        for short in chamber.supply.shorts:
            self._add_short_circuit(short)
        for cut in chamber.cuts:
            self.current_ma[cut.position - 1, during(time_s, cut.start_s, cut.end_s)] = 0

    def _arcing_ma(self, second: Second) -> Samples:
        arcs_ma = second.arc_ma * self._random.lognormal(0, _ARC_SCATTER, self._halves)
        start = int(self._random.integers(self._halves - _SPIKE_HALF_CYCLES))
        spike_ma = second.spike_ma * math.sqrt(self._halves / _SPIKE_HALF_CYCLES)
        arcs_ma[start : start + _SPIKE_HALF_CYCLES] += spike_ma
        current_ma: Samples = arcs_ma[self._half_cycle] * self._arc
        return current_ma

    def _add_short_circuit(self, short: ShortCircuit) -> None:
        row = self.current_ma[short.position - 1]
        rush = during(self._time_s, short.start_s - short.rush_s, short.start_s)
        to_go = (short.start_s - self._time_s[rush]) / short.rush_s
        first_ma, last_ma = _RUSH_MA
        row[rush] += last_ma * (first_ma / last_ma) ** to_go * self._arc[rush]
        fault = during(self._time_s, short.start_s, short.end_s)
        crest_ma = math.sqrt(2) * short.current_ma * self._driving[fault]
        row[fault] = crest_ma * np.sin(self._angle[fault] - _SHORT_CIRCUIT_LAG)
