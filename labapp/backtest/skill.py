"""Scoring forecasts against what was then measured, always beside persistence."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from labapp.core import FORECAST_EVERY_S, HORIZONS_S, Floats, Forecasts, mean_present

SCORED_FROM_S = 1800
_MISS_PENALTY = 20  # 2 / 0.1, for a 90 % band


@dataclass(frozen=True)
class Skill:
    """One insulator's forecasts at one horizon. A ratio under 1 beats persistence."""

    horizon_s: int
    forecasts: int
    mae_ma: float
    persistence_mae_ma: float
    mae_ratio: float
    gmdh_mae_ratio: float
    anfis_mae_ratio: float
    coverage: float
    interval_score_ratio: float

    HEADINGS = (
        "Ahead",
        "MAE (mA)",
        "Persistence MAE (mA)",
        "MAE ratio",
        "In 90 % band",
        "Interval ratio",
    )

    def cells(self) -> list[str]:
        """Return a row under `HEADINGS`."""
        return [
            f"{self.horizon_s} s",
            f"{self.mae_ma:.3g}",
            f"{self.persistence_mae_ma:.3g}",
            f"{self.mae_ratio:.3f}",
            f"{100 * self.coverage:.1f} %",
            f"{self.interval_score_ratio:.3f}",
        ]


def score_forecasts(
    time_s: Floats, current_ma: Floats, forecasts: Forecasts, index: int, interval_s: float = 1.0
) -> list[Skill]:
    """Score the insulator at `index`. `current_ma` is NaN wherever it must not be scored."""
    issued_s = forecasts.time_s
    now_ma = _five_second_means(time_s, current_ma, issued_s, interval_s)
    skills = []
    for h, horizon_s in enumerate(HORIZONS_S):
        target_ma = _five_second_means(time_s, current_ma, issued_s + horizon_s, interval_s)
        lower, median, upper, gmdh, anfis = (
            forecasts[name][:, index, h].astype(np.float64) for name in Forecasts.COLUMNS[:5]
        )
        low, high = _persistence_band(issued_s, target_ma - now_ma, horizon_s)
        scored = (issued_s >= SCORED_FROM_S) & np.isfinite(target_ma + now_ma + median + low)
        if not scored.any():
            continue
        target = target_ma[scored]
        mae, gmdh_mae, anfis_mae, persistence_mae = (
            float(np.abs(each[scored] - target).mean()) for each in (median, gmdh, anfis, now_ma)
        )
        band = lower[scored], upper[scored]
        persistence_score = _interval_score((now_ma + low)[scored], (now_ma + high)[scored], target)
        skills.append(
            Skill(
                horizon_s,
                len(target),
                mae,
                persistence_mae,
                _ratio(mae, persistence_mae),
                _ratio(gmdh_mae, persistence_mae),
                _ratio(anfis_mae, persistence_mae),
                coverage=float(((band[0] <= target) & (target <= band[1])).mean()),
                interval_score_ratio=_ratio(_interval_score(*band, target), persistence_score),
            )
        )
    return skills


def _ratio(ours: float, persistence: float) -> float:
    return ours / persistence if persistence else np.nan


def _interval_score(lower: Floats, upper: Floats, target: Floats) -> float:
    miss = (lower - target).clip(min=0) + (target - upper).clip(min=0)
    return float((upper - lower + _MISS_PENALTY * miss).mean())


def _five_second_means(
    time_s: Floats, current_ma: Floats, ends_s: Floats, interval_s: float
) -> Floats:
    """Return the mean of the five seconds up to each end, or NaN if the end has no record."""
    slack_s = min(interval_s, 1) / 2
    last = np.searchsorted(time_s, ends_s + slack_s) - 1
    rows = (last[:, None] - np.arange(math.ceil(FORECAST_EVERY_S / interval_s))).clip(min=0)
    inside = time_s[rows] > ends_s[:, None] - FORECAST_EVERY_S + slack_s
    means = mean_present(np.where(inside, current_ma[rows], np.nan))
    ends = (time_s[last] >= ends_s - interval_s + slack_s) & ~np.isnan(current_ma[last])
    return np.where(ends, means, np.nan)


def _persistence_band(issued_s: Floats, errors: Floats, horizon_s: int) -> tuple[Floats, Floats]:
    """Return the 5 % and 95 % quantiles of the errors known when each forecast was issued."""
    valid = ~np.isnan(errors)
    known = np.searchsorted(issued_s[valid] + horizon_s, issued_s + 0.5)
    so_far = pd.Series(errors[valid]).expanding()
    low, high = (np.r_[np.nan, so_far.quantile(share)][known] for share in (0.05, 0.95))
    return low, high
