"""Calm specimens that begin to arc, in many shapes. The tests and a benchmark share these."""

import numpy as np
from scipy.signal import lfilter

ONSET_S = 700
_ARCING_S = 200


def _tones(random, count):
    periods_s, phases = random.uniform(3, 15, (3, 1)), random.uniform(0, 6, (3, 1))
    return np.sin(2 * np.pi * np.arange(count) / periods_s + phases).sum(axis=0)


SHAPES = {
    "white": lambda random, n: random.standard_normal(n),
    "uniform": lambda random, n: random.uniform(-1, 1, n),
    "short memory": lambda random, n: lfilter([1], [1, -0.5], random.standard_normal(n)),
    "long memory": lambda random, n: lfilter([1], [1, -0.8], random.standard_normal(n)),
    "smoothed": lambda random, n: np.convolve(random.standard_normal(n), [1, 1, 1], "same"),
    "bursts": lambda random, n: lfilter([1], [1, -0.5], random.exponential(1, n)),
    "plateaus": lambda random, n: np.repeat(random.standard_normal(n), random.integers(1, 5, n))[
        :n
    ],
    "tones": _tones,
}


def onset(shape, swing, seed):
    """Return a current in steps of 0.001 mA. `swing` is the arcing's standard deviation.

    The level is 0.1 to 0.3 mA, and rises by 10 to 80 % over 30 to 200 s.
    """
    random = np.random.default_rng([seed, list(SHAPES).index(shape)])
    unrest = SHAPES[shape](random, _ARCING_S)
    unrest = (unrest - unrest.mean()) / unrest.std()
    rise = random.uniform(0.1, 0.8) * (np.arange(_ARCING_S) / random.uniform(30, 200)).clip(max=1)
    share = np.r_[np.ones(ONSET_S), (1 + rise) * (1 + swing * unrest)]
    return (random.uniform(0.1, 0.3) * share * random.normal(1, 0.002, len(share))).round(3)
