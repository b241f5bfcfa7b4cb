"""What a session says about itself."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Literal, Self
from uuid import uuid4

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from labapp import __version__
from labapp.core import Event, Flag, Floats, Ints, Kind, Records, UserError, Wiring, nans
from labapp.rig import AlarmSettings, Calibration, ForecastSettings, Rig, Sheet

FORMAT_VERSION = 2
_NOT_ENERGISED = (Flag.NO_VOLTAGE | Flag.NO_CURRENT).value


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

    @property
    def settings(self) -> tuple[ForecastSettings, AlarmSettings]:
        """The monitor settings of the recording, or the defaults if it was imported."""
        if self.rig is None:
            return ForecastSettings(), AlarmSettings()
        return self.rig.forecast, self.rig.alarms

    @property
    def wiring(self) -> Wiring:
        """That of the rig, or as much as is known of the one with which a file was imported."""
        if self.rig:
            return self.rig.wiring
        test_kv, range_ma = (json.loads(self.source.get(key, "null")) for key in Wiring._fields)
        return Wiring(test_kv, range_ma and tuple(range_ma))

    def after(self, events: Iterable[Event]) -> Self:
        """Return this with the rig and the calibration that were in force after `events`."""
        edits = [event.details for event in events if event.kind is Kind.SETTINGS]
        if not edits:
            return self
        rig = Rig.model_validate_json(str(edits[-1]["rig"]))
        calibration = Calibration.model_validate_json(str(edits[-1]["calibration"]))
        return self.model_copy(update={"rig": rig, "calibration": calibration})


def check_version(version: int, path: Path) -> None:
    """Refuse a file that a later labapp wrote."""
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}, and this labapp reads up to {FORMAT_VERSION}. "
            "Update labapp. The file has not been changed."
        )


@dataclass(frozen=True)
class Summary:
    """Per insulator, of the values present. Stored, so that `labapp info` reads no records."""

    samples: Ints
    first_ma: Floats
    last_ma: Floats
    energised_records: int = 0

    @classmethod
    def none(cls, insulators: int) -> Self:
        """Return the summary of no records."""
        return cls(np.zeros(insulators, np.int64), nans(insulators), nans(insulators))

    def after(self, records: Records) -> Self:
        """Return the summary after more records."""
        live = ~np.isnan(records["rms_ma"]) & (records["flags"] & _NOT_ENERGISED == 0)
        energised = self.energised_records + int(live.any(axis=1).sum())
        return replace(self.then(records["rms_ma"]), energised_records=energised)

    def then(self, values: Floats) -> Self:
        """Return the summary after more values (rows, channels)."""
        if not len(values):
            return self
        present = ~np.isnan(values)
        ends = [present.argmax(axis=0), len(values) - 1 - present[::-1].argmax(axis=0)]
        # Through text, so that a float32 0.054 does not become 0.05400000140070915.
        first, last = np.take_along_axis(values, np.array(ends), 0).astype(str).astype(float)
        return type(self)(
            self.samples + present.sum(axis=0),
            np.where(self.samples > 0, self.first_ma, first),
            np.where(np.isnan(last), self.last_ma, last),
        )
