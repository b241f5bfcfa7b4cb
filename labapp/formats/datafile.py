"""A data file as it was read, before anything is converted."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import numpy as np

from labapp.records import Floats


@dataclass(frozen=True)
class Channel:
    """A column of numbers. What the file does not state is None."""

    name: str
    unit: str | None
    values: Floats
    named: bool = True  # by the file, not just by its place


@dataclass(frozen=True)
class DataFile:
    """Channels of equal length, and their times if the file has any."""

    path: Path
    channels: list[Channel]
    time_s: Floats | None = None  # since the first row
    started: datetime | None = None
    remarks: list[str] = field(default_factory=list)  # what the user should know of the reading

    @property
    def rows(self) -> int:
        """The number of data rows."""
        return len(self.channels[0].values)

    @property
    def values(self) -> Floats:
        """All channels, as (rows, channels)."""
        return np.column_stack([channel.values for channel in self.channels])

    @property
    def interval_s(self) -> float | None:
        """The usual time between rows."""
        if self.time_s is None or self.rows < 2:
            return None
        return float(f"{np.median(np.diff(self.time_s)):.9g}")
