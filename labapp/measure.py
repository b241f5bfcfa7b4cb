"""Waveform blocks in, one calibrated record a second out. docs/measurement.md has the method."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labapp.records import Flag, Floats, Ints, Records
from labapp.rig import Rig

_HIGHEST_HARMONIC = 25
_MAINS_BAND_HZ = (45, 65)
_CLIPPING = 0.999  # of the range; a converter's top code is just under it
_ENERGISED = 0.1  # of the test voltage

Complexes = NDArray[np.complex128]


class Measurer:
    """Cuts a stream into seconds by its own sample clock, whatever the size of its blocks."""

    def __init__(
        self,
        rig: Rig,
        rate_hz: float,
        range_v: Sequence[float],
        delay_s: Sequence[float],
        first_s: float = 0.0,
    ) -> None:
        """`range_v` and `delay_s` are per input: the shunts, then the divider if there is one."""
        self._rig, self._rate_hz, self._first_s = rig, rate_hz, first_s
        self._count = len(rig.insulators)
        scale = [1000 / insulator.shunt_ohm for insulator in rig.insulators]
        self._scale = np.array(scale + ([rig.divider.ratio / 1000] if rig.divider else []))
        self._clip_v = _CLIPPING * np.array(range_v)
        self._delay_s = np.array(delay_s)
        self._bins_ma = np.array([*rig.pulse_bins_ma, np.inf])
        self._waiting: list[Floats] = []
        self._seconds = 0
        self._open_peak_ma = np.zeros(self._count)  # of the half-cycle that a record cut in two

    def feed(self, volts: Floats) -> list[Records]:
        """Take a block (inputs, samples), and return a record for each second that it completes."""
        self._waiting.append(volts)
        records = []
        while sum(block.shape[1] for block in self._waiting) >= (size := self._next_size()):
            joined = self._waiting[0] if len(self._waiting) == 1 else np.hstack(self._waiting)
            self._waiting = [joined[:, size:]] if joined.shape[1] > size else []
            records.append(self._measure(joined[:, :size]))
            self._seconds += 1
        return records

    def example(self) -> Records:
        """Return a table with no rows, and the columns that `feed` gives."""
        silence = np.zeros((len(self._scale), round(self._rate_hz)))
        return copy.copy(self)._measure(silence).rows(slice(0))

    def _next_size(self) -> int:
        return round((self._seconds + 1) * self._rate_hz) - round(self._seconds * self._rate_hz)

    def _measure(self, volts: Floats) -> Records:
        count, rig = self._count, self._rig
        missing = ~np.isfinite(volts.sum(axis=1))
        if missing.any():
            volts = np.where(missing[:, None], 0.0, volts)
        high_v, low_v = volts.max(axis=1), volts.min(axis=1)
        signal = volts * self._scale[:, None]  # mA, and kV in the divider's row

        # The voltage sets the timing. Without it, the strongest current does.
        spread = (high_v - low_v) * self._scale
        energised = rig.divider is not None and signal[-1].std() > _ENERGISED * rig.voltage_kv
        timing = -1 if energised else int(spread[:count].argmax())
        frequency_hz = mains_frequency_hz(signal[timing], self._rate_hz) or rig.mains_hz
        dc, phasors, rms = fit_harmonics(signal, frequency_hz / self._rate_hz)
        harmonics = np.abs(phasors[:count])
        angle = np.angle(phasors[:, 0]) - 2 * np.pi * frequency_hz * self._delay_s
        # A fundamental that noise alone would give has no phase and no distortion.
        clear = np.where(
            harmonics[:, 0] > 4 * math.sqrt(2 / len(signal.T)) * rms[:count], 1, np.nan
        )
        lead = clear * (np.angle(np.exp(1j * (angle[:count] - angle[-1]))) if energised else np.nan)

        current_ma = signal[:count] - dc[:count, None]
        magnitude_ma = np.abs(current_ma)
        thd_percent = 100 * np.linalg.norm(harmonics[:, 1:], axis=1) / (clear * harmonics[:, 0])
        total_mc, net_mc = (each.sum(axis=1) / self._rate_hz for each in (magnitude_ma, current_ma))
        quantities = {
            "rms_ma": rms[:count],
            "dc_ma": dc[:count],
            "positive_peak_ma": (high_v * self._scale - dc)[:count],
            "negative_peak_ma": (low_v * self._scale - dc)[:count],
            "fundamental_ma": harmonics[:, 0],
            "third_ma": harmonics[:, 2],
            "fifth_ma": harmonics[:, 4],
            "thd_percent": thd_percent,
            "phase_deg": np.degrees(lead),
            "resistive_ma": harmonics[:, 0] * np.cos(lead),
            "positive_charge_mc": (total_mc + net_mc) / 2,
            "negative_charge_mc": (total_mc - net_mc) / 2,
        }
        row: dict[str, Any] = {"time_s": self._first_s + float(self._seconds)}
        for name, values in quantities.items():
            row[name] = np.where(missing[:count], np.nan, values).astype(np.float32)
        row["pulses"] = self._pulses(magnitude_ma, frequency_hz, float(angle[timing]))

        flags = Flag.MISSING.value * missing
        flags |= Flag.CLIPPED.value * (np.maximum(high_v, -low_v) >= self._clip_v)
        if rig.divider:
            flags |= Flag.NO_VOLTAGE.value * (not energised)
            row["voltage_kv"] = np.float32(np.nan if missing[-1] else rms[-1])
        row["flags"] = flags[:count].astype(np.uint8)
        # With no mains in the signal, the strongest line is only noise.
        found = abs(phasors[timing, 0]) > rms[timing] / 2
        row["frequency_hz"] = np.float32(frequency_hz if found else np.nan)
        return Records({name: np.asarray(value)[None] for name, value in row.items()})

    def _pulses(self, magnitude_ma: Floats, frequency_hz: float, angle: float) -> Ints:
        """Count the half-cycles that end in this record by their peaks, as (insulators, bins)."""
        length = self._rate_hz / frequency_hz / 2
        first_zero = (0.5 - angle / np.pi) % 1 * length
        zeros = np.ceil(np.arange(first_zero, magnitude_ma.shape[1] - 1, length)).astype(np.intp)
        peaks_ma = np.maximum.reduceat(magnitude_ma, np.concatenate([[0], zeros]), axis=1)
        peaks_ma[:, 0] = np.maximum(peaks_ma[:, 0], self._open_peak_ma)
        self._open_peak_ma = peaks_ma[:, -1]
        at_least = (peaks_ma[:, :-1, None] >= self._bins_ma).sum(axis=1)
        return np.asarray(-np.diff(at_least), dtype=np.uint8)


def mains_frequency_hz(wave: Floats, rate_hz: float) -> float | None:
    """Return the frequency of the strongest line near the mains, or None for a flat line."""
    bin_hz = rate_hz / len(wave)
    low, high = (round(edge_hz / bin_hz) for edge_hz in _MAINS_BAND_HZ)
    spectrum = np.fft.rfft(wave)[low - 2 : high + 3]
    hann = np.abs(2 * spectrum[1:-1] - spectrum[:-2] - spectrum[2:])  # the window, applied here
    top = int(hann[1:-1].argmax()) + 1
    before, peak, after = hann[top - 1 : top + 2]
    if peak == 0:
        return None
    return float((low - 1 + top + 2 * (after - before) / (before + 2 * peak + after)) * bin_hz)


def fit_harmonics(waves: Floats, cycles_per_sample: float) -> tuple[Floats, Complexes, Floats]:
    """Fit DC and harmonics to (inputs, samples). Return DC, RMS phasors and the RMS without DC.

    A second is rarely a whole number of cycles, which would bias a plain mean or FFT. Least
    squares has no such bias, and what it leaves over (pulses, noise) still counts in the RMS.
    """
    inputs, samples = waves.shape
    highest = min(_HIGHEST_HARMONIC, int(0.45 / cycles_per_sample))
    step = 2 * np.pi * cycles_per_sample * np.arange(highest + 1)

    # Sum wave · exp(-j·step·n) in two stages, so that few exponentials are needed.
    width = math.isqrt(samples) + 1
    folded = np.zeros((inputs, width * width))
    folded[:, :samples] = waves
    fine = np.exp(-1j * np.arange(width)[:, None] * step)
    coarse = np.exp(-1j * width * np.arange(width)[:, None] * step)
    partial = (folded.reshape(-1, width) @ fine.view(np.float64)).view(np.complex128)
    sums = (partial.reshape(inputs, width, -1) * coarse).sum(axis=1)
    sums = np.hstack([sums[:, :0:-1].conj(), sums])

    # The normal equations are sums of geometric series.
    apart = step[1] * np.arange(1, 2 * highest + 1)
    series = (1 - np.exp(1j * apart * samples)) / (1 - np.exp(1j * apart))
    series = np.concatenate([series[::-1].conj(), [samples], series])
    order = np.arange(2 * highest + 1)
    fitted = np.linalg.solve(series[2 * highest + order - order[:, None]], sums.T).T

    left_over = np.einsum("ij,ij->i", waves, waves) - (fitted.conj() * sums).real.sum(axis=1)
    phasors = np.asarray(math.sqrt(2) * fitted[:, highest + 1 :], np.complex128)
    square = (np.abs(phasors) ** 2).sum(axis=1) + left_over.clip(min=0) / samples
    return fitted[:, highest].real, phasors, np.sqrt(square)
