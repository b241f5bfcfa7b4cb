"""Which waveforms are worth keeping."""

import logging
import math
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from labapp.core import LONGEST_DOUBT_S, Capture, Floats, Records, shows_arc
from labapp.measure import Clips
from labapp.rig.settings import Storage
from labapp.session import CaptureFolder

_PEAK_SPACING_S = 600
_NEW_PEAK = 1.2  # times the highest so far, so that a slow rise is not one peak after another
_COLLAPSE = 3.0
_KEPT_IN_MEMORY = 6

log = logging.getLogger(__name__)


class Capturer:
    """Is fed by the acquisition thread, and writes on a thread of its own."""

    def __init__(self, path: Path, storage: Storage) -> None:
        self._folder, self._storage = CaptureFolder(path), storage
        self.names = self._folder.names()  # of those that should be on disk
        # The latest flashovers' stay in memory, for a disk that is full or has lost them.
        self._precious: deque[Capture] = deque(maxlen=_KEPT_IN_MEMORY)
        self._writer = ThreadPoolExecutor(1, "captures")
        self._lock = threading.Lock()
        self._clips = Clips()
        self._recent_ma: deque[Floats] = deque(maxlen=2)
        self._highest_ma: Floats | None = None
        self._peak_at_s = self._periodic_at_s = -math.inf
        # Without a short circuit in the records, the monitor finds a flashover later, perhaps much
        # later in a fast simulation. So the seconds around any sudden fall are held back.
        self._collapses: deque[Capture] = deque(maxlen=12)
        self._flashovers_s: deque[float] = deque(maxlen=12)
        self._arcs_s: deque[float] = deque(maxlen=1000)  # the records that have their capture

    def feed(self, record: Records, second: Capture) -> None:
        """Take a record and its waveforms."""
        now_s, current_ma = second.time_s, np.nan_to_num(record["rms_ma"][0])
        with self._lock:
            self._clips.add(record, second)
            if shows_arc(record).any():
                self._arcs_s.append(now_s)
            if self._recent_ma and (_COLLAPSE * current_ma < np.max(self._recent_ma, axis=0)).any():
                self._clips.plan("collapse")
            self._recent_ma.append(current_ma)
            if self._is_new_peak(record) and now_s - self._peak_at_s >= _PEAK_SPACING_S:
                self._peak_at_s = now_s
                self._clips.plan("peak")
            if now_s - self._periodic_at_s >= self._storage.capture_every_s:
                self._periodic_at_s = now_s
                self._clips.plan("periodic")
            self._keep(self._clips.cut())

    def demand(self) -> None:
        """Keep the seconds around now."""
        with self._lock:
            self._clips.plan("demand")

    def flashover(self, time_s: float) -> None:
        """Keep the seconds around a flashover, or a possible one."""
        with self._lock:
            if not any(-1 <= arc_s - time_s <= LONGEST_DOUBT_S + 1 for arc_s in self._arcs_s):
                self._flashovers_s.append(time_s)
                self._keep_flashovers()

    def stream_ended(self) -> None:
        """Keep what there is of the captures under way."""
        with self._lock:
            self._clips.plan("collapse")  # an arc can knock the device out
            self._keep(self._clips.cut(ended=True))

    def restore(self, wait: bool = True) -> None:
        """Write the flashovers' captures that are not on disk."""
        done = self._writer.submit(self._write_missing)
        if wait:
            done.result()

    def _write_missing(self) -> None:
        for capture in self._precious:
            with suppress(OSError):
                if not self._folder.file(capture.name).exists():
                    self._folder.put(capture)

    def close(self) -> None:
        """Wait until all captures are written."""
        self.restore()
        self._writer.shutdown()

    def _is_new_peak(self, record: Records) -> bool:
        names = [
            n for n in ("positive_peak_ma", "negative_peak_ma", "rms_ma") if n in record.columns
        ]
        peaks_ma = np.nan_to_num(np.abs([record[name][0] for name in names])).max(axis=0)
        before_ma = peaks_ma if self._highest_ma is None else self._highest_ma
        self._highest_ma = np.maximum(before_ma, peaks_ma)
        return bool((peaks_ma > _NEW_PEAK * before_ma).any())

    def _keep(self, captures: list[Capture]) -> None:
        for capture in captures:
            if capture.reason == "collapse":
                self._collapses.append(capture)
            else:
                self._writer.submit(self._write, capture)
        self._keep_flashovers()

    def _keep_flashovers(self) -> None:
        for time_s in list(self._flashovers_s):
            for capture in self._collapses:
                if 0 <= time_s - capture.time_s < capture.volts.shape[1] / capture.rate_hz - 0.5:
                    self._flashovers_s.remove(time_s)
                    self._writer.submit(self._write, replace(capture, reason="flashover"))
                    break

    def _write(self, capture: Capture) -> None:
        if capture.reason == "flashover":
            self._precious.append(capture)
        try:
            self._folder.add(capture, self._storage.captures_mb)
            self.names = self._folder.expected(self.names)
        except OSError as error:
            log.error(
                "The %s capture at %.0f s was not saved: %s", capture.reason, capture.time_s, error
            )
