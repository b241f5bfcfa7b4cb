"""The records that have been read, in a form that is quick to draw."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from labapp.core import CONDITIONS, SHORT_COLUMNS, Flag, Floats, Records, median_present, nans
from labapp.core.envelope import Envelope, GrowingArray
from labapp.core.gaps import find_gaps
from labapp.core.queues import drain
from labapp.testlog import Header
from labapp.workflows.viewing.feed import QuantityFeed

_TREND_S, _LEVEL_RECORDS = 300, 15
_HIDDEN = ("time_s", "flags", *SHORT_COLUMNS)


class Reading(NamedTuple):
    """One insulator's current in one record."""

    current_ma: float = math.nan
    clipped: bool = False
    trend_percent: float = math.nan  # over the last five minutes


class Series:
    """The RMS currents, the voltage, and one other quantity if that is shown."""

    def __init__(self, path: Path, header: Header, example: Records, stored: int) -> None:
        """`example` has the session's columns."""
        self._path, self._header, self._expected = path, header, stored
        unmeasured = set(CONDITIONS) - set(header.rig.conditions if header.rig else CONDITIONS)
        columns = {n: c for n, c in example.columns.items() if n not in (*_HIDDEN, *unmeasured)}
        self.quantities = [name for name, column in columns.items() if column.ndim < 3]
        self.chamber_quantities = [name for name, column in columns.items() if column.ndim == 1]
        self._times = GrowingArray(dtype=np.float64, expected=stored)
        self._flags = GrowingArray(len(header.names), dtype=np.uint8, expected=stored)
        self.gaps_s: list[tuple[float, float]] = []
        self.current = Envelope(len(header.names), stored)
        self.voltage = Envelope(1, stored)  # by the divider, or else a meter, or else NaN
        self.quantity, self.shown = "rms_ma", self.current
        self._other: QuantityFeed | None = None

    @property
    def time_s(self) -> Floats:
        """The times of all records read."""
        return self._times.values

    def add(self, records: Records) -> None:
        """Take the next currents."""
        times_s = np.concatenate([self.time_s[-1:], records.time_s])
        self.gaps_s += find_gaps(times_s, self._header.interval_s)
        self._times.add(records.time_s)
        self._flags.add(records["flags"])
        self.current.add(records["rms_ma"])
        by_meter_kv = records.columns.get("meter_kv", nans(len(records)))
        kv = records.columns.get("voltage_kv", by_meter_kv)
        self.voltage.add(np.where(np.isnan(kv), by_meter_kv, kv)[:, None])

    def voltage_kv(self, count: int) -> float:
        """Return the voltage in the last of the first `count` records."""
        return float(self.voltage.values[count - 1, 0]) if count else math.nan

    def show(self, quantity: str, follow: bool) -> None:
        """Choose the quantity in `shown`."""
        if self._other:
            self._other.close()
        self.quantity, self.shown, self._other = quantity, self.current, None
        if quantity != "rms_ma":
            self.shown = Envelope(len(self._header.names), self._expected)
            self._other = QuantityFeed(self._path, quantity, follow)
            self._other.start()

    def poll(self) -> None:
        """Take in what has been read of the other quantity."""
        for update in drain(self._other.updates, 0) if self._other else ():
            values = update.records[self.quantity]
            rows = (len(values), len(self._header.names))
            self.shown.add(np.broadcast_to(values if values.ndim == 2 else values[:, None], rows))

    def readings(self, count: int) -> list[Reading]:
        """Return each insulator's reading in the last of the first `count` records."""
        if not count:
            return [Reading() for _ in self._header.names]
        values, trend = self.current.values, nans(len(self._header.names))
        earlier = count - max(round(_TREND_S / self._header.interval_s), 1)
        if earlier > _LEVEL_RECORDS:
            now, then = (median_present(values[n - _LEVEL_RECORDS : n].T) for n in (count, earlier))
            trend = 100 * (now / np.where(then > 0, then, np.nan) - 1)
        clipped = self._flags.values[count - 1] & Flag.CLIPPED.value > 0
        return list(map(Reading, values[count - 1].tolist(), clipped.tolist(), trend.tolist()))
