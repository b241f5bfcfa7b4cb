"""What the live models see: the recent past, relative to the present level and roughness.

Polynomials explode outside the range they were fitted on, and the current rises all through a
test. So the models never see a level. They see departures from an anchor, the present current
without its spikes, in units of recent roughness. That also makes them free of any unit.
"""

import numpy as np

from labapp.forecast.wavelet import past_only_weights
from labapp.records import Floats, Table, mean_present, median_present, trailing
from labapp.rig import ForecastSettings

PAST_STEPS = 120  # ten minutes of 5 s steps
INPUTS = 7
_WAVELET_STEPS = 32
_SOFT_LIMIT = 6.0  # inputs saturate here, so that a surge stays near what was fitted
_LEAST_ROUGHNESS = 1e-3  # of the level; a flat line must not divide by zero


def describe(steps_ma: Floats, count: int, settings: ForecastSettings) -> Table:
    """Describe each of the last `count` steps by itself and the `PAST_STEPS` before it.

    `steps_ma` is (steps, 5): the records, five to a row. A row of NaN gets NaN throughout.
    """
    mean = mean_present(steps_ma)
    middle = median_present(steps_ma)
    now = steps_ma[-count:]
    anchor = median_present(now[:, -3:])
    anchor = np.where(np.isnan(anchor), middle[-count:], anchor)

    # Where the past is missing, take it to have been like the present.
    past = np.nan_to_num(trailing(middle, PAST_STEPS, count) - anchor[:, None], copy=False)
    smooth = past[:, -_WAVELET_STEPS:] @ past_only_weights(
        _WAVELET_STEPS, settings.wavelet, settings.wavelet_depth
    )
    half_minute, two_minutes, ten_minutes = (median_present(past[:, -n:]) for n in (6, 24, 120))

    within = mean_present(np.abs(np.diff(steps_ma, axis=1)))
    between = np.abs(np.diff(mean, prepend=np.nan))
    change = mean_present(np.column_stack([within, between]))
    latest, minute, usual = (
        np.nan_to_num(mean_present(trailing(change, n, count))) for n in (2, 12, PAST_STEPS)
    )
    roughness = (minute + usual) / 2 + _LEAST_ROUGHNESS * anchor

    departures = np.column_stack(
        [
            now[:, -1] - anchor,
            np.fmin(now[:, -1], now[:, -2]) - anchor,  # tells a step from a spike
            smooth[:, -1],
            smooth[:, -1] - smooth[:, -3],
            half_minute,
            two_minutes,
            ten_minutes,
        ]
    )
    inputs = _SOFT_LIMIT * np.tanh(departures / (_SOFT_LIMIT * roughness[:, None]))
    return Table(
        {
            "mean_ma": mean[-count:],
            "anchor_ma": anchor,
            "roughness_ma": roughness,
            # Rounded, so that last-digit noise cannot break a tie between two neurons.
            "inputs": np.nan_to_num(inputs).round(5),
            "unrest_ma": (latest + minute + usual) / 3 + 0.15 * np.abs(two_minutes),
            "highest_ma": np.fmax(anchor + past.max(axis=1), mean[-count:]),
        }
    )
