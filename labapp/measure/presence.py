"""Whether an input carries a current at all, or only hum and noise."""

import math

import numpy as np

from labapp.records import Bools, Floats, median_present

# Mains pickup on a screened lead is a few mV. A signal under this share of the range may be that.
_FAINT = 0.001
_FAINT_WITHOUT_VOLTAGE = 0.003  # with nothing on the divider, less doubt is needed
# A dry insulator has 10 pF or more, and draws that capacitive current however clean it is.
_LEAST_CAPACITANCE_F = 2.5e-12
_FAR_BELOW_THE_OTHERS = 0.1
GHOST = 0.003  # a multiplexed converter shows up to this share of the input scanned before


def least_current_ma(voltage_kv: float, mains_hz: float) -> float:
    """Return less than any connected insulator draws.

    >>> round(least_current_ma(8.66, 60), 4)
    0.0082
    """
    return 2 * math.pi * mains_hz * _LEAST_CAPACITANCE_F * voltage_kv * 1e6


def carries_nothing(
    current_ma: Floats, range_ma: Floats, least_ma: float, no_voltage: bool
) -> Bools:
    """Return which positions are too faint for their input, and too small for an insulator.

    Neither is enough alone: a small shunt makes a true current faint, and a large one makes a tiny
    current measurable. Where the range is not known, nothing is faint.
    """
    share = np.where(np.isfinite(range_ma), current_ma / range_ma, np.inf)
    if no_voltage:
        return np.asarray(share < _FAINT_WITHOUT_VOLTAGE)
    others_ma = np.where(np.eye(len(current_ma), dtype=bool), np.nan, current_ma)
    too_small = current_ma < np.fmax(least_ma, _FAR_BELOW_THE_OTHERS * median_present(others_ma))
    return np.asarray((share < _FAINT) & too_small)
