"""From waveforms to records. docs/measurement.md has the method."""

from labapp.measure.harmonics import fit_harmonics, mains_frequency_hz
from labapp.measure.measurer import Measurer

__all__ = ["Measurer", "fit_harmonics", "mains_frequency_hz"]
