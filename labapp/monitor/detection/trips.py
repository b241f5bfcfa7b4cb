"""A surge in RMS values, and a trip so short that no record shows an outage: only a dip."""

from typing import NamedTuple

import numpy as np

from labapp.core import Bools, Floats, median_present, trailing, trailing_range
from labapp.monitor.detection.surges import (
    ABRUPT,
    DIPPED,
    FLOWING,
    HUGE_SURGE,
    LONGEST_ARC_S,
    PLAIN_FALL,
    PLAIN_SURGE,
    SAGGED,
    SURGE,
    Surge,
    Verdict,
)
from labapp.monitor.timers import records_in
from labapp.testlog import Why

_BACK_S = 3  # after the surge; a longer trip fills a record, and a dry band lasts longer
_USUAL_S = 20  # shows how steady a current is, and soon forgets a ramp
_LEAST_USUAL_S = 4  # of current before the surge; a switch-on is no surge
_SCATTER = (
    8.0  # usual steps from record to record; by chance no current falls so many under its low
)
_COARSEST = 0.2  # of a current: a larger step is more than a logger's last digit
_STEADY = 0.7  # of its level: a witness whose chance falls go lower holds only at the level itself
_PULSING = 0.9  # the quantile of the last minute that a specimen's frequent pulses reach
_BEYOND_LEAKAGE_MA = 250.0  # as for waveforms: half the current at which standard tests trip


class _Witnessed(NamedTuple):
    """For each position, and last for the voltage."""

    back: Bools  # at its level in the latest record
    sagged: Bools  # further than it does by chance, and came back
    dipped: Bools  # the same, and deeply
    held: Bools


def after_surges(interval_s: float, all_ma: Floats, count: int) -> Bools:
    """Return which of the last `count` records closely follow what may be a surge."""
    back, now_ma = records_in(_BACK_S, interval_s, least=3), all_ma[len(all_ma) - count :]
    _, high_ma = trailing_range(all_ma[:-1], back, count)
    chosen = np.asarray((high_ma > SURGE * now_ma) & (now_ma > 0))
    # Noise and arcing double all the time. To stay quick, leave out what is nothing new for them.
    since = back + records_in(LONGEST_ARC_S, interval_s, least=2)
    earlier_ma = trailing(all_ma[:-since], records_in(_USUAL_S, interval_s), count)[chosen]
    ordinary_ma = np.minimum(
        PLAIN_SURGE * median_present(earlier_ma), ABRUPT * np.fmax.reduce(earlier_ma, axis=1)
    )
    chosen[chosen.copy()] = ~(high_ma[chosen] < ordinary_ma)
    return chosen


def short_trip(
    interval_s: float, all_ma: Floats, kv: Floats, index: int
) -> tuple[Surge, Verdict] | None:
    """Take the last minute, up to a record that `after_surges` chose for this position."""
    surge = Surge.before_the_return(interval_s, all_ma, index)
    if surge is None or len(surge.rows) > records_in(LONGEST_ARC_S, interval_s, least=2):
        return None
    first = surge.rows[0]
    usual = np.arange(max(first - records_in(_USUAL_S, interval_s, least=6), 0), first)
    usual = usual[FLOWING * all_ma[usual, index] > all_ma[-1, index]]
    if len(usual) < records_in(_LEAST_USUAL_S, interval_s, least=3) or usual[-1] != first - 1:
        return None
    before_ma = float(np.median(all_ma[usual, index]))
    columns = np.column_stack([np.where(np.isinf(all_ma), np.nan, all_ma), kv])
    seen = _witness(columns[usual], columns[first:])
    # An empty position's hum holds through any trip, and the surge hides its own position's dip.
    seen.held[:-1] &= PLAIN_FALL * all_ma[-1] > before_ma
    seen.held[index] = False
    if not seen.back[index] or surge.peak_ma < SURGE * before_ma:
        return None
    verdict = _judge(surge, before_ma, seen)
    # A doubt waits one more record, since the arc's last moment can fill up the dip in this one.
    if verdict is None or not (verdict.certain or surge.rows[-1] < len(all_ma) - 2):
        return None
    return None if surge.is_shared(kv) else (surge, verdict)


def _witness(usual: Floats, since: Floats) -> _Witnessed:
    """Take (records, columns) from before the surge, and from its start until now."""
    usual = np.where(usual > 0, usual, np.nan)
    level, low = median_present(usual.T), np.sort(usual, axis=0)[1]  # the lowest may be a trip's
    step = median_present(np.abs(np.diff(np.log(usual), axis=0)).T)
    # A coarse logger stands still for long, and then flickers by its last digit.
    changes = np.abs(np.diff(np.vstack([usual, since]), axis=0))
    digit = np.fmin(np.fmin.reduce(np.where(changes > 0, changes, np.nan)), _COARSEST * level)
    by_chance, lowest = low * np.exp(-_SCATTER * step) - digit, np.fmin.reduce(since)
    # A burst that ends is a fall too, but only the supply comes back.
    back = since[-1] > SAGGED * low
    sagged, dipped = (back & (lowest < share * by_chance) for share in (SAGGED, DIPPED))
    surged = np.fmax.reduce(since) > SURGE * level
    held = (lowest >= SAGGED * np.where(by_chance > _STEADY * level, low, level)) & ~surged
    return _Witnessed(back, sagged, dipped, held)


def _judge(surge: Surge, before_ma: float, seen: _Witnessed) -> Verdict | None:
    holding, rise = seen.held.sum(), surge.peak_ma / before_ma
    if rise < PLAIN_SURGE:
        # So little is an ordinary spike, or an arc that the range cut off on a wet specimen.
        others_dipped = np.delete(seen.dipped, surge.index).sum() > holding
        abrupt = surge.peak_ma >= ABRUPT * surge.before_ma.max()
        return Verdict(before_ma, Why.THEN_DIP, False) if others_dipped and abrupt else None
    if seen.sagged.sum() > holding:
        # Among frequent pulses, any dip of the mains has one just before it.
        rare = surge.peak_ma >= ABRUPT * np.quantile(surge.before_ma, _PULSING, method="lower")
        return Verdict(before_ma, Why.THEN_DIP, bool(rare and seen.dipped.sum() > holding))
    if not holding and rise >= HUGE_SURGE and surge.peak_ma > _BEYOND_LEAKAGE_MA:
        return Verdict(before_ma, Why.THEN_NO_WITNESS, False)
    return None
