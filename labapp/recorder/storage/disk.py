"""How much room a test needs, and how long the disk will last."""

import math
import shutil
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from labapp.rig import Rig
from labapp.testlog import Cause, Why, cause

WARN_HOURS = 12
_LOOK_EVERY_S = 10
_MARGIN_BYTES = 50e6


def bytes_per_hour(rig: Rig) -> float:
    """Return the room that an hour takes: in the journal, and twice in a file being rewritten."""
    journal = 3600 * (70 + (75 + len(rig.pulse_bins_ma)) * len(rig.insulators))
    return 2.4 * journal


def free_bytes(path: Path) -> int:
    """Return the free space on the disk where `path` is, or would be."""
    return shutil.disk_usage(next(p for p in path.resolve().parents if p.is_dir())).free


class DiskWatch:
    """Forecasts from labapp's own needs, and from how fast anything else is filling the disk."""

    def __init__(self, path: Path, rig: Rig, now: Callable[[], float] = time.monotonic) -> None:
        self._path, self._per_hour, self._now = path, bytes_per_hour(rig), now
        self._seen: deque[tuple[float, int]] = deque(maxlen=3600 // _LOOK_EVERY_S)
        self.trouble: Cause | None = None

    def look(self) -> bool:
        """Bring `trouble` up to date if it is time to. Return whether it was."""
        now = self._now()
        if self._seen and now - self._seen[-1][0] < _LOOK_EVERY_S:
            return False
        try:
            free = free_bytes(self._path)
            to_rewrite = self._path.stat().st_size if self._path.exists() else 0
        except OSError:  # the journal's own error will say more
            return False
        self._seen.append((now, free))
        # The slower of two halves, so that one large file is not taken for a trend.
        marks = [self._seen[n] for n in (0, len(self._seen) // 2, -1)]
        trend = 0.0
        if now - marks[0][0] >= 600:
            trend = min(3600 * (a[1] - b[1]) / (b[0] - a[0]) for a, b in (marks[:2], marks[1:]))
        hours = max(free - to_rewrite - _MARGIN_BYTES, 0) / max(self._per_hour, trend)
        short = hours < WARN_HOURS * (1.5 if self.trouble else 1)
        why = cause(Why.DISK_LOW, free_mb=free / 1e6, hours=math.floor(hours))
        self.trouble = why if short else None
        return True
