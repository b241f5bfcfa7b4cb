"""What a session says about itself."""

import json
from datetime import datetime
from itertools import pairwise
from typing import Literal
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field

from labapp import __version__
from labapp.core import Wiring
from labapp.rig import AlarmSettings, Calibration, ForecastSettings, Rig, Sheet
from labapp.rig.procedures import Procedure


class Header(BaseModel):
    """Fixed when the session is made."""

    model_config = ConfigDict(frozen=True)

    session_id: str = Field(default_factory=lambda: uuid4().hex)
    software_version: str = __version__
    origin: Literal["measured", "simulated", "imported"]
    names: tuple[str, ...]
    interval_s: float = 1.0
    started: datetime | None = None  # with the lab's UTC offset
    source: dict[str, str] = {}  # the device, or the imported file
    rig: Rig | None = None
    calibration: Calibration | None = None
    sheet: Sheet = Sheet()
    procedure: Procedure | None = None

    @property
    def settings(self) -> tuple[ForecastSettings, AlarmSettings]:
        """The monitor settings of the recording, or the defaults if it was imported."""
        if self.rig is None:
            return ForecastSettings(), AlarmSettings()
        return self.rig.forecast, self.rig.alarms

    @property
    def pulse_bin_names(self) -> list[str]:
        """The ranges in mA in which pulses are counted, if any are."""
        stated = json.loads(self.source.get("pulse_bins_ma", "[]"))
        edges = self.rig.pulse_bins_ma if self.rig else stated
        bins = [f"{low:g} to {high:g}" for low, high in pairwise(edges)]
        return [*bins, *(f"{last:g} up" for last in edges[-1:])]

    @property
    def wiring(self) -> Wiring:
        """That of the rig, or as much as is known of the one with which a file was imported."""
        if self.rig:
            return self.rig.wiring
        test_kv, range_ma = (json.loads(self.source.get(key, "null")) for key in Wiring._fields)
        return Wiring(test_kv, range_ma and tuple(range_ma))
