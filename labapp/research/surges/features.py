"""Choosing and scaling the weather features, and cutting them into windows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from labapp.core import Floats, Ints, UserError

_LEAST_CORRELATION = 0.05
_MOST_MISSING = 0.2
_MOST_FEATURES = 16


def usable(table: pd.DataFrame, features: list[str]) -> list[str]:
    """Return the features that are nearly always there."""
    return [name for name in features if table[name].isna().mean() <= _MOST_MISSING]


def whole_windows(table: pd.DataFrame, features: list[str], window: int) -> Ints:
    """Return the rows at which `window` hours in a row end, with every feature and no gap."""
    hour = ((table.index - table.index[0]) / pd.Timedelta(hours=1)).to_numpy()
    missing = np.r_[0, np.cumsum(table[features].isna().any(axis=1).to_numpy())]
    ends = np.arange(window - 1, len(table))
    unbroken = hour[ends] - hour[ends - window + 1] == window - 1
    return np.asarray(ends[unbroken & (missing[ends + 1] == missing[ends - window + 1])])


@dataclass(frozen=True)
class Scaling:
    """The chosen features and their ranges."""

    names: list[str]
    low: list[float]
    high: list[float]

    @classmethod
    def fit(cls, table: pd.DataFrame, features: list[str], ends: Ints, window: int) -> Self:
        """Choose by correlation with the level at `ends`, at any delay within the window."""
        values, level = table[features].to_numpy(), table["level"].to_numpy()[ends]
        varying = np.flatnonzero(np.ptp(values[ends], axis=0) > 0)
        if not len(varying):
            raise UserError("No weather column varies, so there is nothing to learn from.")
        with np.errstate(invalid="ignore", divide="ignore"):
            delayed = [
                np.corrcoef(level, values[ends - k][:, varying].T)[0, 1:] for k in range(window)
            ]
        strength = np.nan_to_num(np.abs(delayed)).max(axis=0)
        ranked = np.argsort(-strength, kind="stable")[:_MOST_FEATURES]
        chosen = np.sort(
            varying[[n for n in ranked if strength[n] >= _LEAST_CORRELATION] or ranked]
        )
        own = values[ends][:, chosen]
        return cls(
            [features[n] for n in chosen], own.min(axis=0).tolist(), own.max(axis=0).tolist()
        )

    def windows(self, table: pd.DataFrame, ends: Ints, window: int) -> Floats:
        """Return (rows, hours, features), scaled to 0 to 1 over the training range."""
        scaled = (table[self.names].to_numpy() - self.low) / np.subtract(self.high, self.low)
        return np.asarray(scaled[ends[:, None] + np.arange(1 - window, 1)], np.float32)
