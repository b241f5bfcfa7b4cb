"""From waveforms to records. docs/measurement.md has the method."""

from labapp.measure.clips import Clips
from labapp.measure.harmonics import fit_harmonics, mains_frequency_hz
from labapp.measure.measurer import Measurer

__all__ = ["Clips", "Measurer", "fit_harmonics", "mains_frequency_hz"]
