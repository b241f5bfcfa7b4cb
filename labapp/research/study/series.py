"""From an insulator's records to rows for fitting, under either protocol."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from labapp.core import Floats, Ints, nans
from labapp.monitor.forecast.wavelet import packet_filter, past_only_weights
from labapp.session import open_session

Protocol = Literal["published", "causal"]

EVERY = 5
LAGS = 4
TRAINING_SHARE = 0.7
_WAVELET = "db4"
_WINDOW = 32


@dataclass(frozen=True)
class Series:
    """Every fifth record up to the first flashover or replacement. A gap leaves missing values."""

    name: str
    simulated: bool
    step_s: float
    time_s: Floats
    current_ma: Floats


class Rows(NamedTuple):
    """Each row forecasts `base_ma + change_ma` at the series' index `target`."""

    x: Floats
    base_ma: Floats
    change_ma: Floats
    target: Ints


def load_series(path: Path, position: int) -> Series:
    """Read one insulator."""
    with open_session(path) as session:
        header = session.header
        index = session.index_of(position)
        records = session.records(["time_s", "rms_ma"]).insulator(index)
        test = session.state()
    end_s = min([test.mounts(position)[0].until_s, *test.flashovers.times_s(position)])
    records = records.rows(records.time_s <= end_s - header.interval_s)  # none holds the arc
    # A long gap is shortened, so that the split is by records and not by nights.
    steps = np.rint(np.diff(records.time_s, prepend=records.time_s[:1]) / header.interval_s)
    slots = np.cumsum(np.r_[0, steps[1:].clip(1, 1000)][: len(steps)]).astype(int)
    time_s, current_ma = (nans(slots[-1] + 1 if len(slots) else 0) for _ in range(2))
    time_s[slots], current_ma[slots] = records.time_s, records["rms_ma"]
    name, step_s = header.names[index], EVERY * header.interval_s
    return Series(name, header.origin == "simulated", step_s, time_s[::EVERY], current_ma[::EVERY])


def make_rows(current_ma: Floats, protocol: Protocol, depth: int, ahead: int) -> Rows:
    """Return every row that no gap touches. A depth of 0 is no filter.

    Inputs are departures from the last value, since most models fail outside the levels they know.
    """
    if depth and protocol == "published":
        current_ma = _filtered_whole(current_ma, depth)
    # The causal rows all begin at the filter's window, so that models are scored on the same ones.
    window = _WINDOW if protocol == "causal" else LAGS + 1
    if len(current_ma) < window + ahead:
        return Rows(np.empty((0, LAGS)), np.empty(0), np.empty(0), np.empty(0, int))
    spans = sliding_window_view(current_ma, window + ahead)
    holes = np.r_[0, np.cumsum(np.isnan(current_ma))]
    long_gap = holes[window + ahead :] - holes[: -window - ahead] > ahead // 2
    past, base_ma = spans[:, :window], spans[:, window - 1]
    if depth and protocol == "causal":
        x: Floats = (past @ past_only_weights(window, _WAVELET, depth))[:, -LAGS:]
    else:
        x = past[:, -LAGS - 1 : -1]
    whole = np.flatnonzero(np.isfinite(past.sum(axis=1) + spans[:, -1]) & ~long_gap)
    return Rows(
        (x - base_ma[:, None])[whole],
        base_ma[whole],
        (spans[:, -1] - base_ma)[whole],
        whole + window + ahead - 1,
    )


def _filtered_whole(current_ma: Floats, depth: int) -> Floats:
    """Filter each unbroken run at once, so that every value depends on later ones."""
    filtered = nans(len(current_ma))
    edges = np.flatnonzero(np.diff(np.r_[True, np.isnan(current_ma), True]))
    for start, stop in edges.reshape(-1, 2):
        filtered[start:stop] = packet_filter(current_ma[start:stop], _WAVELET, depth)
    return filtered
