"""Whether an input carries a current at all, or only hum and noise."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from labapp.core import MOST_HUM_SHARE, Bools, Floats, median_present
from labapp.rig import Rig

# Mains pickup on a screened lead is a few mV. A signal under this share of the range may be that.
_FAINT = 0.001
_HUM = 0.00045  # and under this it most likely is
# A dry insulator has 10 pF or more, and draws that capacitive current however clean it is.
_LEAST_CAPACITANCE_F = 2.5e-12
_FAR_BELOW_THE_OTHERS = 0.2  # of their median, since behind a small shunt hum is more than that
_GHOST = 0.003  # a multiplexed converter shows up to this share of the input scanned before


def least_current_ma(voltage_kv: float, mains_hz: float) -> float:
    """Return less than any connected insulator draws.

    >>> round(least_current_ma(8.66, 60), 4)
    0.0082
    """
    return 2 * math.pi * mains_hz * _LEAST_CAPACITANCE_F * voltage_kv * 1e6


class Presence:
    """A position carries nothing if it is too faint for its input and too small for an insulator.

    Neither is enough alone: a small shunt makes a true current faint, and a large one makes a tiny
    current measurable. Where the range is not known, nothing is faint.
    """

    def __init__(self, rig: Rig, scale: Floats, range_v: Floats) -> None:
        self._rig, self._scale, count = rig, scale, len(rig.insulators)
        self._range_ma = (range_v * np.abs(scale))[:count]
        names = [each.input for each in rig.inputs]
        scan = [names.index(name) for name in rig.daq.scan_order] if rig.daq else []
        scan = scan or list(range(len(names)))
        self._scanned_before = np.array([scan[scan.index(index) - 1] for index in range(count)])

    def nothing(self, row: Mapping[str, Any], measured_kv: float | None) -> Bools:
        """Take one record's quantities, and the voltage if the divider shows one."""
        if "fundamental_ma" not in row:
            return self._too_little(row["rms_ma"], measured_kv)
        no_mains = np.isnan(row["thd_percent"]) & ~np.isnan(row["rms_ma"])
        return np.asarray(no_mains | self._too_little(self._own_ma(row, measured_kv), measured_kv))

    def _own_ma(self, row: Mapping[str, Any], measured_kv: float | None) -> Floats:
        """Return the part of each fundamental that cannot be another input's ghost."""
        count, fundamental_ma = len(self._range_ma), row["fundamental_ma"]
        volts = np.append(fundamental_ma, measured_kv or 0.0)[: len(self._scale)] / self._scale
        ghost_ma = _GHOST * np.abs(volts[self._scanned_before] * self._scale[:count])
        own_ma = fundamental_ma - np.nan_to_num(ghost_ma)
        # The divider's ghost is in phase with the voltage, so it cannot be the capacitive part.
        capacitive_ma = np.abs(fundamental_ma * np.sin(np.radians(row["phase_deg"])))
        after_divider = self._scanned_before == count
        return np.asarray(np.where(after_divider, np.fmax(own_ma, capacitive_ma), own_ma))

    def _too_little(self, current_ma: Floats, measured_kv: float | None) -> Bools:
        share = np.where(np.isfinite(self._range_ma), current_ma / self._range_ma, np.inf)
        if self._rig.divider and measured_kv is None:  # with no voltage, less doubt is needed
            return np.asarray(share < MOST_HUM_SHARE)
        least_ma = least_current_ma(measured_kv or self._rig.voltage_kv, self._rig.mains_hz)
        others_ma = np.where(np.eye(len(current_ma), dtype=bool), np.nan, current_ma)
        far_below = current_ma < _FAR_BELOW_THE_OTHERS * median_present(others_ma)
        return np.asarray(
            ((share < _FAINT) & (current_ma < least_ma)) | ((share < _HUM) & far_below)
        )
