"""What the live models see: the recent past, relative to the present level and roughness.

Polynomials explode outside the range they were fitted on, and the current rises all through a
test. So the models never see a level. They see departures from an anchor, the present current
without its spikes, in units of recent roughness. That also makes them free of any unit.
"""

import numpy as np

from labapp.core import Floats, Table, mean_present, median_present, trailing, trailing_sum
from labapp.monitor.forecast.resolution import resolution_ma
from labapp.monitor.forecast.wavelet import haar_approximations, haar_detail_rms, past_only_weights
from labapp.rig import ForecastSettings

PAST_STEPS = 120  # ten minutes of 5 s steps
_MINUTE_STEPS = 12
_LATEST_STEPS = 2
_PACKET_STEPS = 32  # twice the span of the deepest filter that the settings allow
_HAAR_RECORDS = 64
_HAAR_LEVELS = (1, 2, 3, 4, 6)  # 2 to 64 s; level 5 adds nothing to its neighbours
_FAST_DETAIL_RECORDS = 10  # short, to say whether the current is arcing right now
_SLOW_DETAIL_LEVEL = 3  # swings that last about a step
_SPIKE_LIMIT = 2.0  # in roughnesses; a wavelet is linear, and would smear a spike over a minute
_SOFT_LIMIT = 12.0  # inputs saturate here, so that a surge stays near what was fitted
_LEAST_ROUGHNESS = 3e-3  # of the level, so that one flicker of a flat line is not a surge
_CALMED = 0.05  # of the usual change: the roughness then no longer fits the current
_SHIFT_SHARE = 0.15  # of a recent change of level, which counts as unrest

# The models' inputs, in the order of their columns.
INPUTS = (
    "newest record",
    "lower of two records",
    "ten-minute median",
    "ten-minute lowest",
    "packet level",
    *(f"approximation {level}" for level in _HAAR_LEVELS),
    "detail fast",
    "detail slow",
)


def describe(steps_ma: Floats, count: int, settings: ForecastSettings) -> Table:
    """Describe each of the last `count` steps by itself and the `PAST_STEPS` before it.

    `steps_ma` is (steps, 5): the records, five to a row. A row of NaN gets NaN throughout.
    """
    mean = mean_present(steps_ma)
    middle = median_present(steps_ma)
    anchor = median_present(steps_ma[-count:, -3:])
    anchor = np.where(np.isnan(anchor), middle[-count:], anchor)

    within = mean_present(np.abs(np.diff(steps_ma, axis=1)))
    between = np.abs(np.diff(mean, prepend=np.nan))
    change = mean_present(np.column_stack([within, between]))
    latest, minute, usual = (
        _trailing_mean(change, steps, count) for steps in (_LATEST_STEPS, _MINUTE_STEPS, PAST_STEPS)
    )
    roughness = (minute + usual) / 2 + _LEAST_ROUGHNESS * anchor

    def departures(windows_ma: Floats) -> Floats:
        """In roughnesses. Where the past is missing, take it to have been like the present."""
        relative = (windows_ma - anchor[:, None]) / roughness[:, None]
        return np.where(np.isnan(relative), 0.0, relative)

    per_step = steps_ma.shape[1]
    records_ma = trailing(steps_ma.ravel(), _HAAR_RECORDS, count * per_step)
    records = departures(records_ma[per_step - 1 :: per_step])
    past = departures(trailing(middle, PAST_STEPS, count))
    ordered = np.sort(past, axis=1)
    packet = past_only_weights(_PACKET_STEPS, settings.wavelet, settings.wavelet_depth)
    inputs = np.column_stack(
        [
            records[:, -1],
            records[:, -2:].min(axis=1),  # tells a step from a spike
            ordered[:, PAST_STEPS // 2],
            ordered[:, 0],  # where a surge falls back to
            past[:, -_PACKET_STEPS:] @ packet[:, -1],
            haar_approximations(records.clip(-_SPIKE_LIMIT, _SPIKE_LIMIT), _HAAR_LEVELS),
            haar_detail_rms(records[:, -_FAST_DETAIL_RECORDS:], level=1),
            haar_detail_rms(records, _SLOW_DETAIL_LEVEL),
        ]
    )
    shift = np.abs(median_present(past[:, -2 * _MINUTE_STEPS :])) * roughness
    return Table(
        {
            "mean_ma": mean[-count:],
            "anchor_ma": anchor,
            "roughness_ma": roughness,
            "resolution_ma": resolution_ma(steps_ma, PAST_STEPS, count),
            # Rounded, so that last-digit noise cannot break a tie between two neurons.
            "inputs": (_SOFT_LIMIT * np.tanh(inputs / _SOFT_LIMIT)).round(5),
            "just_calmed": minute < _CALMED * usual,
            "unrest_ma": (latest + minute + usual) / 3 + _SHIFT_SHARE * shift,
            "highest_ma": np.fmax(anchor + ordered[:, -1] * roughness, mean[-count:]),
        }
    )


def _trailing_mean(values: Floats, length: int, count: int) -> Floats:
    """Return the mean of the values present in each of the last `count` windows, or else 0."""
    present = ~np.isnan(values)
    total = trailing_sum(np.where(present, values, 0.0), length, count)
    return total / np.maximum(trailing_sum(present, length, count), 1)
