"""The recorder's resolution, and forecasts that respect it.

A calm current stays on one value of a coarse recorder for minutes. The median of what comes next
is then exactly that value, but a smooth model always answers a little beside it.
"""

import numpy as np

from labapp.core import Bools, Floats, trailing

_PULL = 0.1  # of the resolution: half of what one record in five can move their mean
_SAME = 1e-6  # of the level; smaller differences are rounding in the arithmetic


def differs(difference_ma: Floats, level_ma: Floats) -> Bools:
    """Return where a difference is more than rounding. A missing one is not."""
    return np.abs(difference_ma) > _SAME * np.abs(level_ma)


def resolution_ma(steps_ma: Floats, past_steps: int, count: int) -> Floats:
    """Return the smallest change between records in the `past_steps` up to each of the last steps.

    It is infinite on a flat line, and next to nothing for a fine recorder.
    """
    records_ma = steps_ma.ravel()
    change_ma = np.abs(np.diff(records_ma, prepend=np.nan))
    change_ma[~differs(change_ma, records_ma)] = np.inf
    smallest_ma = change_ma.reshape(steps_ma.shape).min(axis=1)
    return np.asarray(trailing(smallest_ma, past_steps, count).min(axis=1))


def settle(change_ma: Floats, resolution_ma: Floats) -> Floats:
    """Put changes that are near a whole multiple of the resolution on it, and stretch the rest.

    >>> settle(np.array([0.05, 0.3, 0.5, 0.95]), np.array(1.0)).round(2).tolist()
    [0.0, 0.25, 0.5, 1.0]
    """
    multiples = change_ma / resolution_ma
    whole = np.rint(multiples)
    rest = multiples - whole
    settled = whole + (rest - rest.clip(-_PULL, _PULL)) / (1 - 2 * _PULL)
    return np.asarray(settled * np.where(np.isinf(resolution_ma), 0.0, resolution_ma))
