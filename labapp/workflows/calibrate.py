"""Zeroing a rig's inputs, and measuring the gain of one. Each result is a new dated file."""

from pathlib import Path

from labapp.core import local_now
from labapp.recorder.acquisition import calibrating
from labapp.rig.calibration import Gain
from labapp.workflows.rigs import RigFile

REFERENCE_PERCENT = 0.5  # the uncertainty of a usual bench multimeter on AC


def zero(rig: RigFile) -> Path:
    """Measure every input with the voltage off, and return the file that was saved."""
    now = local_now()
    return calibrating.zeroed(rig.rig, rig.calibration(), now).save(rig.folder, now)


class GainRun:
    """The points of one input, taken one after another."""

    def __init__(self, rig: RigFile, index: int) -> None:
        self._rig, self.index = rig, index
        self.unit = "mA" if index < len(rig.rig.names) else "kV"
        self.points: list[tuple[float, float]] = []  # what the input read, and the reference

    def measure(self, reference: float | None) -> None:
        """Take a point against a typed reading or, with none, against the rig's reference meter."""
        rig = self._rig.rig
        reference = calibrating.read_reference(rig) if reference is None else reference
        point = calibrating.measure_point(rig, self._rig.calibration(), self.index), reference
        # Tried before it is kept, so that a mistyped reading spoils nothing.
        calibrating.fit_gain([point, point], REFERENCE_PERCENT, "", local_now())
        self.points.append(point)

    def describe(self, reference_percent: float) -> str:
        """Return the gain from the points so far, with its uncertainty and residuals."""
        return calibrating.describe_gain(self._gain(reference_percent, ""))

    def save(self, reference_percent: float, against: str) -> Path:
        """Put the gain in force, and return the file that was saved."""
        gain = self._gain(reference_percent, against)
        calibration = calibrating.with_gain(self._rig.calibration(), self.index, gain)
        return calibration.save(self._rig.folder, gain.made)

    def _gain(self, reference_percent: float, against: str) -> Gain:
        return calibrating.fit_gain(self.points, reference_percent, against, local_now())
