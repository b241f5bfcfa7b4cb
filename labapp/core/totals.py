"""A specimen's highest peak, its charge and its pulses."""

import math
from dataclasses import dataclass

import numpy as np

from labapp.core.arrays import Ints
from labapp.core.records import Flag, Records

_PEAKS = ("rms_ma", "positive_peak_ma", "negative_peak_ma")
_CHARGES = ("positive_charge_mc", "negative_charge_mc")
COLUMNS = ("time_s", "flags", "pulses", *_PEAKS, *_CHARGES)


@dataclass
class Totals:
    """Without waveforms the peak is the highest RMS, and there are no pulses and no charge."""

    peak_ma: float = math.nan
    clipped: bool = False
    charge_mc: float = 0.0
    pulses: Ints | None = None

    def add(self, records: Records, position: int, from_s: float, until_s: float) -> None:
        """Take the records of the time for which it was on a position."""
        mounted = slice(*np.searchsorted(records.time_s, [from_s, until_s]))
        own = records.rows(mounted).insulator(position - 1)
        for name in set(_PEAKS) & set(own.columns):
            self.peak_ma = float(np.fmax.reduce(np.abs(own[name]), initial=self.peak_ma))
        self.clipped |= bool((own["flags"] & Flag.CLIPPED.value).any())
        if "pulses" in own.columns:
            self.charge_mc += sum(float(np.nansum(own[n], dtype=np.float64)) for n in _CHARGES)
            pulses = own["pulses"].sum(axis=0, dtype=np.int64)
            self.pulses = pulses if self.pulses is None else self.pulses + pulses
