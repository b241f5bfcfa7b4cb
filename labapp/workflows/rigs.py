"""A rig file with the folder of its calibrations, and a look at its inputs."""

import threading
from pathlib import Path
from typing import NamedTuple

from labapp.core import Capture, UserError
from labapp.rig import Calibration, Rig, Workspace, load_rig


class RigFile(NamedTuple):
    """Calibrations and message addresses are kept beside the rig file."""

    rig: Rig
    folder: Path

    @classmethod
    def load(cls, path: Path | None, workspace: Workspace) -> "RigFile":
        """Read a rig file. Without one, this is the simulated chamber in the workspace."""
        return cls(load_rig(path), path.parent if path else workspace.calibration)

    def calibration(self) -> Calibration:
        """Return the calibration that is in force."""
        return Calibration.newest(self.rig, self.folder)


class Preview(threading.Thread):
    """Samples a rig until it is stopped."""

    def __init__(self, rig: Rig) -> None:
        super().__init__(name="preview", daemon=True)
        self._rig = rig
        self.stopping = threading.Event()
        self.latest: Capture | None = None
        self.error = ""
        self.start()

    def run(self) -> None:
        from labapp.measure import Measurer
        from labapp.recorder.acquisition.checks import read_seconds
        from labapp.recorder.acquisition.sources import sampling
        from labapp.recorder.status import WAVEFORM_S

        try:
            with sampling(self._rig, speed=1) as (source, stream):
                measurer = Measurer(self._rig, stream)
                while not self.stopping.is_set():
                    volts = read_seconds(source, measurer, 1)[1][
                        :, -round(WAVEFORM_S * stream.rate_hz) :
                    ]
                    self.latest = Capture(0, "live", stream.rate_hz, volts, measurer.scale)
        except UserError as error:
            self.error = str(error)
