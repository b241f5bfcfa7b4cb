"""The precursors of a flashover. docs/warning.md gives the reasoning and what each one adds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from labapp.core import Bools, Floats, RecentValues, Table, nans
from labapp.monitor.warning.arcing import arcing_signals, swings_of
from labapp.monitor.warning.baseline import LearntLevels
from labapp.monitor.warning.evidence import (
    CLIMB_S,
    MOST,
    SLOW_CLIMB_S,
    SOME,
    TREND_PERCENT,
    At,
    Evidence,
    ForecastBands,
    Signal,
    Swings,
)
from labapp.monitor.warning.swings import LEVEL_S, Counts, Motions
from labapp.rig import AlarmSettings
from labapp.testlog import Cause, State, Why, cause

# The most noise that is put down to the recorder, as a share of the level.
_NOISIEST_LOGGER = 0.1
_NOISIEST_WAVEFORM = 0.01  # an RMS value over a thousand samples or more has hardly any
_NOISIEST_INPUT = 5.0  # times the quietest: one recorder is about as noisy on all its inputs
_SWITCHED_ON = 4.0  # if all positions rose so many times, what they rose from was hum
_WET_PHASE_DEG = 45.0  # a dry surface leads by nearly 90 degrees, and a wet one by nearly none
_LIMIT_RECORDS = 3  # in a row over a fixed limit, so that a spike is not enough


@dataclass
class Signals:
    """Turns the chamber's records, one a second, into signals."""

    settings: AlarmSettings
    motions: Motions
    levels_ma: RecentValues
    counts: Counts

    @classmethod
    def new(cls, positions: int, settings: AlarmSettings) -> Self:
        """Return signals that have seen nothing."""
        return cls(
            settings,
            Motions.new(positions),
            RecentValues(nans(SLOW_CLIMB_S, positions)),
            Counts({}),
        )

    def forget(self, index: int) -> None:
        """Forget a position's past."""
        self.motions.forget(index)
        self.levels_ma.forget(index)
        for counted in self.counts.recent.values():
            counted.forget(index, 0)

    def feed(self, rows: Table, learnt: LearntLevels, bands: ForecastBands) -> list[Signal]:
        """Take the next rows. `bands` is at the reference voltage."""
        settings, gain = self.settings, rows["gain"][:, None]
        motion = self.motions.feed(rows["current_ma"], rows["gain"])
        clear_waveform = rows["over_hum"] & ("third_ma" in rows.columns)
        noisiest = np.where(clear_waveform, _NOISIEST_WAVEFORM, _NOISIEST_LOGGER)
        quietest_ma = np.where(learnt.noise_ma > 0, learnt.noise_ma, np.inf).min(axis=1)
        noise_ma = np.minimum(learnt.noise_ma, _NOISIEST_INPUT * quietest_ma[:, None])
        noise_ma = np.fmin(noise_ma * gain, noisiest * motion.level_ma)
        levels_ma = self.levels_ma.extend(motion.level_ma)
        block = Evidence(
            settings,
            self.counts,
            rows,
            motion,
            learnt,
            bands,
            gain,
            settings.flicker_steps * np.maximum(learnt.resolution_ma * gain, noise_ma),
            settings.flicker_steps * noise_ma,
            levels_ma[SLOW_CLIMB_S - CLIMB_S : -CLIMB_S],
            levels_ma[:-SLOW_CLIMB_S],
            self.counts.of("clipped", rows["clipped"], LEVEL_S) > 0,
        )
        sustained = swings_of(block, "long", settings.arcing_percent, settings.arcing_window_s)
        signals = [*arcing_signals(block, sustained), *_growth(block), *_limits(block)]
        if "third_ma" in rows.columns:
            signals += _waveform(block, sustained)
        return signals


def _growth(block: Evidence) -> Iterator[Signal]:
    level_ma, usual_ma = block.motion.level_ma, block.learnt.level_ma
    expected_ma, settled = block.bands.expected_upper_ma, ~block.rows["unsettled"][:, None]
    # Once the current has settled at its new level, there is no more news in it.
    climbing = settled & block.above(block.earlier_ma, TREND_PERCENT)

    def alone_above(reference_ma: Floats, percent: float) -> Bools:
        shared = _shared_rise(level_ma / reference_ma)
        return block.above(reference_ma * shared, percent) & (shared < _SWITCHED_ON)

    yield Signal(
        State.WATCH,
        climbing & alone_above(usual_ma, block.settings.growth_percent),
        lambda at: block.level(
            Why.RISING,
            at,
            rise_percent=100 * (level_ma[at] / usual_ma[at] - 1),
            usual_ma=block.measured(usual_ma, at),
        ),
    )
    yield Signal(
        State.WATCH,
        climbing & alone_above(expected_ma, block.settings.surprise_percent),
        lambda at: block.level(Why.ABOVE_FORECAST, at, expected_ma=block.measured(expected_ma, at)),
    )


def _waveform(block: Evidence, swings: Swings) -> Iterator[Signal]:
    settings, window_s, rows = block.settings, block.settings.violent_window_s, block.rows
    # A dry surface is distorted too, but capacitive. With no voltage channel the phase is
    # NaN, and the two cannot be told apart.
    distorted = rows["third_ma"] > settings.harmonic_percent / 100 * rows["fundamental_ma"]
    wet = (np.abs(rows["phase_deg"]) < _WET_PHASE_DEG) & ~np.isnan(rows["current_ma"])
    arcs = block.counts.of("distorted", distorted & wet, window_s) >= MOST * window_s
    shape = {"harmonic_percent": settings.harmonic_percent}
    yield Signal(
        State.WARNING,
        arcs & swings.reach(SOME),
        lambda at: block.swung(Why.DRY_BAND_ARCING, swings, at, **shape),
    )
    yield Signal(State.WATCH, arcs, lambda _: cause(Why.DRY_BANDS, **shape))
    peak_ma = np.maximum(rows["positive_peak_ma"], -rows["negative_peak_ma"])
    # Noise has a high crest factor too.
    pulsing = (peak_ma > settings.crest_factor * rows["current_ma"]) & rows["over_hum"]
    pulses = block.counts.of("pulses", pulsing, window_s)
    yield Signal(
        State.WATCH,
        pulses >= MOST * window_s,
        lambda at: cause(
            Why.DISCHARGES,
            crest_factor=settings.crest_factor,
            pulsed_s=pulses[at],
            window_s=window_s,
        ),
    )


def _limits(block: Evidence) -> Iterator[Signal]:
    def limit(level: State, why: Why, values_ma: Floats, limit_ma: float) -> Signal:
        def explained(at: At) -> Cause:
            clipped = bool(block.rows["clipped"][at])
            return cause(why, level_ma=values_ma[at], clipped=clipped, limit_ma=limit_ma)

        over = block.counts.of(f"{why} {level}", values_ma > limit_ma, _LIMIT_RECORDS)
        return Signal(level, over == _LIMIT_RECORDS, explained)

    if limit_ma := block.settings.warning_limit_ma:
        yield limit(State.WARNING, Why.CURRENT_OVER_LIMIT, block.rows["current_ma"], limit_ma)
    if limit_ma := block.settings.watch_limit_ma:
        yield limit(State.WATCH, Why.CURRENT_OVER_LIMIT, block.rows["current_ma"], limit_ma)
    if limit_ma := block.settings.forecast_limit_ma:
        yield limit(
            State.WARNING, Why.FORECAST_OVER_LIMIT, block.bands.ahead_ma / block.gain, limit_ma
        )


def _shared_rise(rise: Floats) -> Floats:
    """Return the factor by which all positions have risen, as (records, 1): the chamber's doing.

    >>> _shared_rise(np.array([[1.5, 2.0, np.nan], [1.5, 0.9, 1.2], [1.5, np.nan, np.nan]])).ravel()
    array([1.5, 1. , 1. ])
    """
    several = (~np.isnan(rise)).sum(axis=1, keepdims=True) >= 2
    return np.where(several, np.fmin.reduce(rise, axis=1, keepdims=True), 1.0).clip(min=1)
