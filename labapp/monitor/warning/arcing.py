"""The signals of arcing: a current that swings both ways, second after second."""

from collections.abc import Iterator

import numpy as np

from labapp.core import Bools
from labapp.monitor.warning.evidence import MOST, SOME, TREND_PERCENT, Evidence, Signal, Swings
from labapp.testlog import State, Why

_MODERATE = 0.5  # of a violent swing, which is enough on a current that has also risen
_AFTER_A_RISE = 0.4  # and is enough in this share of the window, if it is high already
# It takes less to keep an alarm up than to raise it, so that arcing's lulls make no chatter.
_KEEPS_WARNING = 1 / 3
_KEEPS_WARNING_IN_WIDE_BAND = 1 / 6
_KEEPS_WATCH = 1 / 8
_WIDE_BAND = 2.0  # a swing up and a swing down fit in the forecast's band
_RAISED_PERCENT = 7.0  # over the recent median, which a steady climb of 0.5 % a minute keeps up
# Shares of a window that tell arcing from other changes, each counted at a slight swing.
_SLIGHT = 0.5
_EACH_WAY = 0.1  # must rise, and must fall, which a ramp does not
_OFF_THE_FLOOR = 0.6  # between spikes the current rests on its floor
_OFF_THE_CEILING = 0.3  # between dips of the mains it rests on its ceiling
# The onset of arcing.
_CALM_S, _CALM = 600, 0.05  # a calm specimen swung in under this share of so long
_NOISE_IN_SPREAD = 2.0  # noise spreads three records that much more than it moves their detail
_ONSET_RISE_PERCENT = 1.0  # as much as a slow rise shows in its first half minute
_ONSET_DETAIL = 0.2  # share of the window that must swing without its spikes
_ONSET_EACH_WAY = 0.15  # and that must rise and fall; a spike or two on a ramp is too little
_ONSET_S = 30  # the seconds in which arcing begins, which do not count against that calm


def swings_of(block: Evidence, name: str, percent: float, window_s: int) -> Swings:
    """Count the swings over `percent` of the level. `name` keeps each use's counts apart."""
    motion = block.motion
    least_ma = block.least_change(percent, motion.level_ma)
    swung, up, down, off_floor, off_ceiling = (
        block.counts.of(f"{name} {what}", true, window_s) / window_s
        for what, true in (
            ("swung", np.abs(motion.detail_ma) > least_ma),
            ("up", motion.detail_ma > _SLIGHT * least_ma),
            ("down", motion.detail_ma < -_SLIGHT * least_ma),
            ("off floor", motion.over_floor_ma > _SLIGHT * least_ma),
            ("off ceiling", motion.under_ceiling_ma > _SLIGHT * least_ma),
        )
    )
    arclike = (np.minimum(up, down) >= _EACH_WAY) & (off_floor >= _OFF_THE_FLOOR)
    return Swings(percent, window_s, swung, arclike & (off_ceiling >= _OFF_THE_CEILING))


def _onset(block: Evidence) -> Swings:
    """Small, quick swings, which count only out of a long calm and on a rising current."""
    motion, settings = block.motion, block.settings
    percent, window_s = settings.onset_percent, settings.violent_window_s
    least_ma = block.least_change(percent, motion.level_ma)
    least_ma = np.maximum(least_ma, _NOISE_IN_SPREAD * block.noise_ma)
    swung = np.abs(motion.detail_ma) > block.least_change(settings.arcing_percent, motion.level_ma)
    spread, up, down, off_floor, unsteady = (
        block.counts.of(f"onset {what}", true, window_s) / window_s
        for what, true in (
            ("spread", motion.spread_ma > least_ma),
            ("up", motion.step_ma > _SLIGHT * least_ma),
            ("down", motion.step_ma < -_SLIGHT * least_ma),
            ("off floor", motion.over_floor_ma > least_ma),
            ("swung", swung),  # spikes spread the records too, but leave no detail
        )
    )
    arclike = (np.minimum(up, down) >= _ONSET_EACH_WAY) & (unsteady >= _ONSET_DETAIL)
    arclike &= off_floor >= MOST
    before = block.counts.of("calm", swung, _CALM_S) - block.counts.of("latest", swung, _ONSET_S)
    least_rise_ma = np.maximum(_ONSET_RISE_PERCENT / 100 * motion.level_ma, block.noise_ma)
    rising = motion.level_ma - block.earlier_ma > least_rise_ma
    return Swings(percent, window_s, spread, arclike & rising & (before <= _CALM * _CALM_S))


def arcing_signals(block: Evidence, sustained: Swings) -> Iterator[Signal]:
    """Yield what raises a warning, and what keeps one up."""
    settings, bands, short_s = block.settings, block.bands, block.settings.violent_window_s
    violent = swings_of(block, "violent", settings.violent_percent, short_s)
    moderate = swings_of(block, "moderate", _MODERATE * settings.violent_percent, short_s)

    def warning(active: Bools, why: Why, swings: Swings) -> Signal:
        return Signal(State.WARNING, active, lambda at: block.swung(why, swings, at))

    yield warning(violent.reach(MOST), Why.VIOLENT_ARCING, violent)
    yield warning(sustained.reach(MOST), Why.SUSTAINED_ARCING, sustained)
    # Half the swing is enough once the current has left its forecast band.
    yield Signal(
        State.WARNING,
        moderate.reach(MOST) & (block.motion.level_ma > bands.expected_upper_ma),
        lambda at: block.swung(
            Why.ARCING_ABOVE_FORECAST,
            moderate,
            at,
            expected_ma=block.measured(bands.expected_upper_ma, at),
        ),
    )
    high = block.above(block.learnt.level_ma, settings.high_percent)
    yield warning(moderate.reach(_AFTER_A_RISE) & high, Why.ARCING_AFTER_RISE, moderate)
    onset = _onset(block)
    yield warning(onset.reach(MOST), Why.ARCING_BEGUN, onset)

    # A lull does not end a warning, least of all while the forecaster expects swings.
    wide_ma = _WIDE_BAND * block.least_change(settings.arcing_percent, block.motion.level_ma)
    yield Signal(State.WARNING, sustained.share >= _KEEPS_WARNING)
    yield Signal(
        State.WARNING,
        (sustained.share >= _KEEPS_WARNING_IN_WIDE_BAND) & (bands.band_ma > wide_ma),
    )
    # Nor does a calm, while the current still climbs, or is high and not well on its way down.
    receding = block.motion.level_ma < (1 - TREND_PERCENT / 100) * block.earlier_ma
    raised = block.above(block.learnt.level_ma, _RAISED_PERCENT)
    yield Signal(State.WARNING, raised & block.above(block.long_ago_ma, TREND_PERCENT))
    yield Signal(State.WARNING, high & ~receding)
    yield Signal(State.WARNING, block.above(block.learnt.level_ma, settings.growth_percent))

    yield Signal(
        State.WATCH,
        sustained.reach(SOME),
        lambda at: block.swung(Why.UNSTEADY, sustained, at),
    )
    yield Signal(State.WATCH, sustained.share >= _KEEPS_WATCH)
