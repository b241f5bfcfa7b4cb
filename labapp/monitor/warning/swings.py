"""How unsteady each current is, once the supply's own changes are taken out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from labapp.core import (
    Bools,
    Floats,
    RecentValues,
    median_present,
    nans,
    trailing,
    trailing_range,
    trailing_sum,
)

LEVEL_S = 15  # the present level is the median of so many records
LONGEST_WINDOW_S = 600
_ALIKE = 0.2  # positions move together if their changes are within this share of each other's
_MOST = 2 / 3  # of the positions that carry current, and at least two
# A supply that seems to swing for most of two minutes is no supply: it is arcing on all positions.
_RESTLESS_S, _RESTLESS = 120, 0.5
_NOTICEABLE = 0.01  # of the level


class Motion(NamedTuple):
    """As (records, positions), at the reference voltage."""

    current_ma: Floats
    level_ma: Floats
    detail_ma: Floats  # the change over two seconds, without spikes
    step_ma: Floats  # the change from the record before
    spread_ma: Floats  # from the lowest to the highest of the last three records
    over_floor_ma: Floats  # how far the current is above its lowest of the last `LEVEL_S`
    under_ceiling_ma: Floats


@dataclass
class Counts:
    """In how many of the last records conditions held."""

    recent: dict[str, RecentValues]

    def of(self, name: str, true: Bools, window_s: int) -> Floats:
        """Take a condition's next (records, positions)."""
        if name not in self.recent:
            self.recent[name] = RecentValues(np.zeros((LONGEST_WINDOW_S, true.shape[1])))
        return trailing_sum(self.recent[name].extend(true), window_s, len(true))


@dataclass
class Motions:
    """Keeps the last seconds of every current."""

    recent_ma: RecentValues
    measured_ma: RecentValues
    steps_ma: RecentValues
    counts: Counts

    @classmethod
    def new(cls, positions: int) -> Self:
        """Return one that has seen nothing."""
        recent_ma, measured_ma = (RecentValues(nans(LEVEL_S, positions)) for _ in range(2))
        return cls(recent_ma, measured_ma, RecentValues(nans(1, positions)), Counts({}))

    def forget(self, index: int) -> None:
        """Forget a position's past."""
        for kept in (self.recent_ma, self.measured_ma, self.steps_ma):
            kept.forget(index)

    def feed(self, measured_ma: Floats, gain: Floats) -> Motion:
        """Take one record a second, NaN where no current flows."""
        count, current_ma = len(measured_ma), measured_ma * gain[:, None]
        recent_ma = self.recent_ma.extend(current_ma)
        window_ma = trailing(recent_ma, LEVEL_S, count)
        level_ma = median_present(window_ma.reshape(-1, LEVEL_S)).reshape(current_ma.shape)
        floor_ma, ceiling_ma = trailing_range(recent_ma, LEVEL_S, count)
        raw_ma = self.measured_ma.extend(measured_ma)

        def judged(change: Callable[[Floats], Floats]) -> Floats:
            # It must be in the current itself too, or a coarse voltmeter's steps would count.
            most_ma = np.abs(change(raw_ma)[-count:]) * gain[:, None]
            return np.asarray(change(recent_ma)[-count:].clip(-most_ma, most_ma))

        step_ma, detail_ma = judged(lambda ma: np.diff(ma, axis=0)), judged(_wavelet_detail)
        shared_step = _shared(step_ma / level_ma)
        # A hand on the variac rests between its steps, and arcing does not.
        restless = self.counts.of("shared", shared_step != 0, _RESTLESS_S) > _RESTLESS * _RESTLESS_S

        def own(change_ma: Floats, shared: Floats) -> Floats:
            """Return a change without the part that is the supply's."""
            rest_ma = change_ma - level_ma * np.where(restless, 0.0, shared)
            return np.where(np.abs(rest_ma) < np.abs(change_ma), rest_ma, change_ma)

        steps_ma = self.steps_ma.extend(own(step_ma, shared_step))
        first_ma, second_ma = steps_ma[:-1], steps_ma[1:]
        return Motion(
            current_ma,
            level_ma,
            own(detail_ma, _shared(detail_ma / level_ma)),
            second_ma,
            np.fmax.reduce(np.abs([first_ma, second_ma, first_ma + second_ma])),
            current_ma - floor_ma,
            ceiling_ma - current_ma,
        )


def _shared(change: Floats) -> Floats:
    """Return the relative change that most positions have in common, as (records, 1)."""
    middle = median_present(change)[:, None]
    alike = (np.abs(change - middle) <= _ALIKE * np.abs(middle)).sum(axis=1, keepdims=True)
    flowing = (~np.isnan(change)).sum(axis=1, keepdims=True)
    together = (alike >= 2) & (alike >= _MOST * flowing) & (np.abs(middle) > _NOTICEABLE)
    return np.where(together, middle, 0.0)


def _wavelet_detail(current_ma: Floats) -> Floats:
    """Return the undecimated level-2 Haar detail, after a median of three has removed spikes."""
    a, b, c = current_ma[:-2], current_ma[1:-1], current_ma[2:]
    smooth = np.fmax(np.fmin(a, b), np.fmin(np.fmax(a, b), c))
    return np.asarray((smooth[3:] + smooth[2:-1] - smooth[1:-2] - smooth[:-3]) / 2)
