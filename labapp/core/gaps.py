"""When the time between two records is a gap."""

import numpy as np

from labapp.core.arrays import Floats

_INTERVALS = 2.5  # a logger's jitter, or one record that it missed, stays under this


def longest_step_s(interval_s: float) -> float:
    """Return the longest time from one record to the next that is not a gap."""
    return _INTERVALS * interval_s


def find_gaps(time_s: Floats, interval_s: float) -> list[tuple[float, float]]:
    """Return the times of the records on either side of each gap.

    >>> find_gaps(np.array([0.0, 1.0, 3.0, 9.0]), interval_s=1)
    [(3.0, 9.0)]
    """
    before = np.flatnonzero(np.diff(time_s) > longest_step_s(interval_s))
    return list(zip(time_s[before].tolist(), time_s[before + 1].tolist(), strict=True))
