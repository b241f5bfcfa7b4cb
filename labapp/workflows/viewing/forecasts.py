"""The forecasts near what is in view. A long test's would not all fit in memory."""

from pathlib import Path

import numpy as np

from labapp.core import Forecasts, UserError
from labapp.core.envelope import GrowingArray
from labapp.session import open_session
from labapp.workflows.viewing.feed import KEPT_FORECASTS


class KeptForecasts:
    """Fetches stored forecasts on demand. Those that were `computed` anew are all kept."""

    def __init__(self, path: Path, insulators: int, computed: bool) -> None:
        self._path, self._computed = path, computed
        self._times = GrowingArray(dtype=np.float64)
        self._kept_from, self._kept = 0, Forecasts.none(insulators)
        self._all: dict[str, GrowingArray] = {}

    def add(self, newest: Forecasts, times: Forecasts) -> None:
        """Take the times of all new forecasts, and the newest of them whole."""
        self._times.add(times.time_s)
        total = len(self._times.values)
        if self._computed:
            for name, column in newest.columns.items():
                empty = GrowingArray(*column.shape[1:], dtype=column.dtype)
                self._all.setdefault(name, empty).add(column)
            self._kept = Forecasts({name: column.values for name, column in self._all.items()})
            return
        if self._kept_from + len(self._kept) == total - len(newest):
            newest = Forecasts.join([self._kept.rows(slice(-KEPT_FORECASTS, None)), newest])
        self._kept_from, self._kept = total - len(newest), newest

    def between(self, first_s: float, last_s: float) -> Forecasts:
        """Return the forecasts issued in a stretch of time."""
        times = self._times.values
        start, stop = np.searchsorted(times, [first_s, last_s], "right").tolist()
        if start >= stop:
            return self._kept.rows(slice(0))
        if not self._kept_from <= start < stop <= self._kept_from + len(self._kept):
            first = max(start - KEPT_FORECASTS // 2, 0)
            last = min(stop + KEPT_FORECASTS // 2, len(times))
            try:
                with open_session(self._path) as session:
                    self._kept_from, self._kept = first, session.forecasts(None, first, last)
            except UserError:  # the feed reports it; the currents must still be drawn
                return self._kept.rows(slice(0))
        return self._kept.rows(slice(start - self._kept_from, stop - self._kept_from))
