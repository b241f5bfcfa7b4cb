"""From the shunts and the divider to samples: all that the wiring and the converter add."""

import math

import numpy as np

from labapp_drivers.source import Volts

RANGE_V = 10.0
_STEP_V = 2 * RANGE_V / 2**16
_CLAMP_V = 12.0  # the protection must not conduct within the range
_GHOST = 0.002  # of the input before, which a multiplexer has not quite forgotten
_HUM_V = (0.5e-3, 4e-3)  # RMS, picked up from the building, so there with the voltage off too
_NOISE_V = (0.3e-3, 5e-3)  # RMS, from a short screened lead to a long bare one
_OFFSET_V = 5e-3  # either way, as on a device that nobody has zeroed


class Converter:
    """A multiplexed 16-bit converter. Each input has its own hum, noise and offset."""

    def __init__(self, inputs: int, seed: int) -> None:
        random = np.random.default_rng(seed)
        crest_v = math.sqrt(2) * random.uniform(*_HUM_V, inputs)
        phase = random.uniform(0, 2 * np.pi, inputs)
        self._hum_v = np.column_stack([crest_v * np.cos(phase), crest_v * np.sin(phase)])
        least_v, most_v = _NOISE_V
        self._noise_v = least_v * (most_v / least_v) ** random.random((inputs, 1), np.float32)
        self._offset_v = random.uniform(-_OFFSET_V, _OFFSET_V, (inputs, 1))

    def sample(self, volts: Volts, mains: Volts, random: np.random.Generator) -> Volts:
        """Turn true volts, a row per input, into readings. `mains` holds its sine and cosine."""
        # In place and row by row, because large new arrays cost more than the arithmetic.
        volts.clip(-_CLAMP_V, _CLAMP_V, out=volts)
        # The scan goes round, so the first input comes after the last.
        ghost_v = _GHOST * volts[-1] if len(volts) > 1 else 0.0
        for row, hum_v, noise_v in zip(volts, self._hum_v, self._noise_v, strict=True):
            stray_v = ghost_v + hum_v @ mains
            ghost_v = _GHOST * row
            row += stray_v
            row += noise_v * random.standard_normal(len(row), np.float32)
        volts += self._offset_v
        volts /= _STEP_V
        np.rint(volts, out=volts)
        volts *= _STEP_V
        return volts.clip(-RANGE_V, RANGE_V, out=volts)
