"""The currents of the last day, and their picture for a message or the status page."""

import io
import threading
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from labapp.core import Flag, Floats, Records
from labapp.core.envelope import outline

KEPT_S = 24 * 3600
COLUMNS = ("time_s", "rms_ma", "flags")
_POINTS = 600
_ONE_AT_A_TIME = threading.Lock()  # matplotlib shares its fonts between threads


class Currents(NamedTuple):
    """A copy of some records, for another thread."""

    time_s: Floats
    rms_ma: Floats


class RecentCurrents:
    """In memory, so that neither a full disk nor damage keeps them from being shown."""

    def __init__(self, positions: int) -> None:
        self._time_s = np.full(KEPT_S, np.nan)
        self._rms_ma = np.zeros((KEPT_S, positions), np.float32)
        self._count = 0
        self.newest_ma, self.clipped = [np.nan] * positions, [False] * positions

    def add(self, records: Records) -> None:
        """Take the next records."""
        if len(records := records.rows(slice(-KEPT_S, None))):
            rows = (self._count + np.arange(len(records))) % KEPT_S
            self._time_s[rows], self._rms_ma[rows] = records.time_s, records["rms_ma"]
            self._count += len(records)
            self.newest_ma = records["rms_ma"][-1].tolist()
            self.clipped = (records["flags"][-1] & Flag.CLIPPED.value > 0).tolist()

    def last(self, span_s: int) -> Currents:
        """Return those of the last seconds."""
        rows = np.arange(max(self._count - span_s, 0), self._count) % KEPT_S
        rows = rows[self._time_s[rows] > self._time_s[rows[-1:]].max(initial=0) - span_s]
        return Currents(self._time_s[rows], self._rms_ma[rows])


def _top_ma(values: Floats) -> float:
    """A flashover's spike may leave the plot, since what led up to it matters more."""
    if not len(known := values[~np.isnan(values)]):
        return 1.0
    return max(1.15 * min(float(known.max()), 2 * float(np.quantile(known, 0.99))), 1e-3)


def draw(currents: Currents, names: Sequence[str], end: datetime | None) -> bytes:
    """Return a PNG with a panel for each position, against the clock at the last record."""
    with _ONE_AT_A_TIME:
        from matplotlib.dates import DateFormatter
        from matplotlib.figure import Figure

        height = 0.45 + 0.8 * len(names)
        figure = Figure(figsize=(5, height))
        figure.subplots_adjust(0.12, 0.3 / height, 0.98, 1 - 0.22 / height, hspace=0.45)
        panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
        last = np.datetime64((end or datetime.now().astimezone()).replace(tzinfo=None), "s")
        for index, (axes, name) in enumerate(zip(panels, names, strict=True)):
            time_s, values = outline(currents.time_s, currents.rms_ma[:, index], 1.0, _POINTS)
            ago = (currents.time_s[-1] - time_s).astype("timedelta64[s]")
            axes.plot(last - ago, values, color="#0072b2", linewidth=0.8)
            axes.set_title(f"{name} (mA)", loc="left", fontsize=8, pad=2, parse_math=False)
            axes.set_ylim(0, _top_ma(values))
            axes.tick_params(labelsize=7)
        short = currents.time_s[-1] - currents.time_s[0] < 600
        clock = DateFormatter("%H:%M:%S" if short else "%H:%M")  # type: ignore[no-untyped-call]
        panels[-1].xaxis.set_major_formatter(clock)
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=140)
    return picture.getvalue()
