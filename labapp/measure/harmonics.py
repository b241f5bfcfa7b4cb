"""The mains frequency of a waveform, and its harmonics."""

import math

import numpy as np
from numpy.typing import NDArray

from labapp.core import Floats

_HIGHEST_HARMONIC = 25
_MAINS_BAND_HZ = (45, 65)

Complexes = NDArray[np.complex128]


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
