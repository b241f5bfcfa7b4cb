"""The precursors of a flashover. docs/warning.md gives the reasoning and what each one adds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from labapp.alarms.baseline import Usual
from labapp.alarms.swings import LEVEL_S, Counts, Motion, Motions
from labapp.records import Bools, Floats, State, Table, Tail, nans
from labapp.rig import AlarmSettings

# Shares of a window in which the current swung.
_MOST = 1 / 2  # raises a warning
_AFTER_A_RISE = 0.4  # is enough on a current that is high already
_SOME = 0.3  # raises a watch, or with other evidence a warning
_KEEPS_WARNING = 1 / 3
_KEEPS_WARNING_IN_WIDE_BAND = 1 / 6
_KEEPS_WATCH = 1 / 8
# Shares of a window that tell arcing from other changes, each counted at half the swing.
_EACH_WAY = 0.1  # must rise, and must fall, which a ramp does not
_OFF_THE_FLOOR = 0.6  # between spikes the current rests on its floor
_OFF_THE_CEILING = 0.3  # between dips of the mains it rests on its ceiling
# The most noise that is put down to the recorder, as a share of the level.
_NOISIEST_LOGGER = 0.1
_NOISIEST_WAVEFORM = 0.01  # an RMS value over a thousand samples or more has hardly any
_CLIMB_S = 120  # a climb or a decline is measured from the level of so long ago
_TREND_PERCENT = 2.0  # over that time; a settled current drifts by less
_CALM_S, _CALM = 600, 0.05  # a calm specimen swung in under this share of so long
_NOISE_IN_SPREAD = 2.0  # noise spreads three records that much more than it moves their detail
_ONSET_RISE_PERCENT = 1.0  # as much as a slow rise shows in its first half minute
_ONSET_DETAIL = 0.2  # share of the window that must swing without its spikes
_ONSET_EACH_WAY = 0.15  # and that must rise and fall; a spike or two on a ramp is too little
_ONSET_S = 30  # the seconds in which arcing begins, which do not count against that calm
_WET_PHASE_DEG = 45.0  # a dry surface leads by nearly 90 degrees, and a wet one by nearly none
_LIMIT_RECORDS = 3  # in a row over a fixed limit, so that a spike is not enough
_ROUNDING = 1e-4  # readings in whole steps often equal a threshold; rounding must not decide those

At = tuple[int, int]  # a record, and a position's index


class Outlook(NamedTuple):
    """What the forecasters said, as (records, positions); NaN where they said nothing."""

    expected_upper_ma: Floats  # the top of the band issued for this moment five minutes ago
    band_ma: Floats  # the width of the newest 60 s band
    ahead_ma: Floats  # the highest of the newest forecasts


class Signal(NamedTuple):
    """A condition as (records, positions). With no sentence, it only keeps a raised alarm up."""

    level: State
    active: Bools
    sentence: Callable[[At], str] | None = None


class _Swings(NamedTuple):
    """For each record, how much of the window before it swung by more than `percent`."""

    percent: float
    window_s: int
    share: Floats
    arclike: Bools

    def reach(self, share: float) -> Bools:
        return self.arclike & (self.share >= share)


@dataclass(frozen=True)
class _Block:
    """What the signals are made from. Currents are at the reference voltage."""

    rows: Table
    motion: Motion
    usual: Usual
    outlook: Outlook
    gain: Floats  # (records, 1)
    flicker_ma: Floats  # the smallest change that the recorder cannot explain
    noise_ma: Floats  # the part of that which is noise, and not resolution
    earlier_ma: Floats  # the level `_CLIMB_S` ago
    clipped: Bools  # in the records that make the level

    def least_change(self, percent: float, of_ma: Floats) -> Floats:
        """Return the change that counts."""
        return np.asarray(np.maximum(percent / 100 * of_ma, self.flicker_ma) * (1 + _ROUNDING))

    def above(self, reference_ma: Floats, percent: float) -> Bools:
        """Return where the level is that far above a reference."""
        return self.motion.level_ma - reference_ma > self.least_change(percent, reference_ma)

    def measured(self, values_ma: Floats, at: At) -> str:
        """Return a current for a sentence, at the voltage of that moment."""
        return f"{values_ma[at] / self.gain[at[0], 0]:.3g} mA"

    def level(self, at: At) -> str:
        """Return the level for a sentence."""
        return f"{'at least ' if self.clipped[at] else ''}{self.measured(self.motion.level_ma, at)}"

    def swung(self, swings: _Swings, at: At) -> str:
        """Return the evidence of swings."""
        seconds = f"{swings.share[at] * swings.window_s:.0f} of the last {swings.window_s} s"
        return (
            f"the current swung by over {swings.percent:g} % in {seconds}, at a level of "
            f"{self.level(at)}"
        )


@dataclass
class Signals:
    """Turns the chamber's records, one a second, into signals."""

    settings: AlarmSettings
    motions: Motions
    levels_ma: Tail
    counts: Counts

    @classmethod
    def new(cls, positions: int, settings: AlarmSettings) -> Self:
        """Return signals that have seen nothing."""
        return cls(settings, Motions.new(positions), Tail(nans(_CLIMB_S, positions)), Counts({}))

    def feed(self, rows: Table, usual: Usual, outlook: Outlook) -> list[Signal]:
        """Take the next rows. `outlook` is at the reference voltage."""
        settings, gain = self.settings, rows["gain"][:, None]
        motion = self.motions.feed(rows["current_ma"], rows["gain"])
        noisiest = _NOISIEST_WAVEFORM if "third_ma" in rows.columns else _NOISIEST_LOGGER
        noise_ma = np.fmin(usual.noise_ma * gain, noisiest * motion.level_ma)
        block = _Block(
            rows,
            motion,
            usual,
            outlook,
            gain,
            settings.flicker_steps * np.maximum(usual.resolution_ma * gain, noise_ma),
            settings.flicker_steps * noise_ma,
            self.levels_ma.delay(motion.level_ma),
            self.counts.of("clipped", rows["clipped"], LEVEL_S) > 0,
        )
        sustained = self._swings(block, "long", settings.arcing_percent, settings.arcing_window_s)
        signals = [*self._arcing(block, sustained), *self._growth(block), *self._limits(block)]
        if "third_ma" in rows.columns:
            signals += self._waveform(block, sustained)
        return signals

    def _swings(self, block: _Block, name: str, percent: float, window_s: int) -> _Swings:
        motion = block.motion
        least_ma = block.least_change(percent, motion.level_ma)
        swung, up, down, off_floor, off_ceiling = (
            self.counts.of(f"{name} {what}", true, window_s) / window_s
            for what, true in (
                ("swung", np.abs(motion.detail_ma) > least_ma),
                ("up", motion.detail_ma > least_ma / 2),
                ("down", motion.detail_ma < -least_ma / 2),
                ("off floor", motion.over_floor_ma > least_ma / 2),
                ("off ceiling", motion.under_ceiling_ma > least_ma / 2),
            )
        )
        arclike = (np.minimum(up, down) >= _EACH_WAY) & (off_floor >= _OFF_THE_FLOOR)
        return _Swings(percent, window_s, swung, arclike & (off_ceiling >= _OFF_THE_CEILING))

    def _onset(self, block: _Block) -> _Swings:
        """Small, quick swings, which count only out of a long calm and on a rising current."""
        motion, settings = block.motion, self.settings
        percent, window_s = settings.onset_percent, settings.violent_window_s
        least_ma = block.least_change(percent, motion.level_ma)
        least_ma = np.maximum(least_ma, _NOISE_IN_SPREAD * block.noise_ma)
        swung = np.abs(motion.detail_ma) > block.least_change(
            settings.arcing_percent, motion.level_ma
        )
        spread, up, down, unsteady = (
            self.counts.of(f"onset {what}", true, window_s) / window_s
            for what, true in (
                ("spread", motion.spread_ma > least_ma),
                ("up", motion.step_ma > least_ma / 2),
                ("down", motion.step_ma < -least_ma / 2),
                ("swung", swung),  # spikes spread the records too, but leave no detail
            )
        )
        arclike = (np.minimum(up, down) >= _ONSET_EACH_WAY) & (unsteady >= _ONSET_DETAIL)
        before = self.counts.of("calm", swung, _CALM_S) - self.counts.of("latest", swung, _ONSET_S)
        least_rise_ma = np.maximum(_ONSET_RISE_PERCENT / 100 * motion.level_ma, block.noise_ma)
        rising = motion.level_ma - block.earlier_ma > least_rise_ma
        return _Swings(percent, window_s, spread, arclike & rising & (before <= _CALM * _CALM_S))

    def _arcing(self, block: _Block, sustained: _Swings) -> Iterator[Signal]:
        settings, outlook, short_s = self.settings, block.outlook, self.settings.violent_window_s
        violent = self._swings(block, "violent", settings.violent_percent, short_s)
        moderate = self._swings(block, "moderate", settings.violent_percent / 2, short_s)

        def warning(active: Bools, what: str, swings: _Swings) -> Signal:
            return Signal(State.WARNING, active, lambda at: f"{what}: {block.swung(swings, at)}.")

        yield warning(violent.reach(_MOST), "Violent arcing", violent)
        yield warning(sustained.reach(_MOST), "Sustained arcing", sustained)
        # Half the swing is enough once the current has left its forecast band.
        yield Signal(
            State.WARNING,
            moderate.reach(_MOST) & (block.motion.level_ma > outlook.expected_upper_ma),
            lambda at: (
                f"Arcing: {block.swung(moderate, at)}, where the forecast was at most "
                f"{block.measured(outlook.expected_upper_ma, at)}."
            ),
        )
        high = block.above(block.usual.level_ma, settings.high_percent)
        yield warning(moderate.reach(_AFTER_A_RISE) & high, "Arcing after a rise", moderate)
        onset = self._onset(block)
        yield warning(onset.reach(_MOST), "Arcing has begun", onset)

        # A lull does not end a warning, least of all while the forecaster expects swings.
        wide_ma = 2 * block.least_change(settings.arcing_percent, block.motion.level_ma)
        yield Signal(State.WARNING, sustained.share >= _KEEPS_WARNING)
        yield Signal(
            State.WARNING,
            (sustained.share >= _KEEPS_WARNING_IN_WIDE_BAND) & (outlook.band_ma > wide_ma),
        )
        # Nor does a calm, while the current still climbs, or is high and not well on its way down.
        receding = block.motion.level_ma < (1 - _TREND_PERCENT / 100) * block.earlier_ma
        raised = block.above(block.usual.level_ma, settings.high_percent / 2)
        yield Signal(State.WARNING, raised & block.above(block.earlier_ma, _TREND_PERCENT))
        yield Signal(State.WARNING, high & ~receding)
        yield Signal(State.WARNING, block.above(block.usual.level_ma, settings.growth_percent))

        yield Signal(
            State.WATCH,
            sustained.reach(_SOME),
            lambda at: f"Unsteady: {block.swung(sustained, at)}.",
        )
        yield Signal(State.WATCH, sustained.share >= _KEEPS_WATCH)

    def _growth(self, block: _Block) -> Iterator[Signal]:
        level_ma, usual_ma = block.motion.level_ma, block.usual.level_ma
        expected_ma, settled = block.outlook.expected_upper_ma, ~block.rows["unsettled"][:, None]
        # Once the current has settled at its new level, there is no more news in it.
        climbing = settled & block.above(block.earlier_ma, _TREND_PERCENT)

        def alone_above(reference_ma: Floats, percent: float) -> Bools:
            return block.above(reference_ma * _shared_rise(level_ma / reference_ma), percent)

        yield Signal(
            State.WATCH,
            climbing & alone_above(usual_ma, self.settings.growth_percent),
            lambda at: (
                f"Rising: {block.level(at)} is {100 * (level_ma[at] / usual_ma[at] - 1):.0f} % "
                f"above its recent level of {block.measured(usual_ma, at)}."
            ),
        )
        yield Signal(
            State.WATCH,
            climbing & alone_above(expected_ma, self.settings.surprise_percent),
            lambda at: (
                f"Above forecast: {block.level(at)}, where five minutes ago the forecast was at "
                f"most {block.measured(expected_ma, at)}."
            ),
        )

    def _waveform(self, block: _Block, swings: _Swings) -> Iterator[Signal]:
        settings, window_s, rows = self.settings, self.settings.violent_window_s, block.rows
        # A dry surface is distorted too, but capacitive. With no voltage channel the phase is
        # NaN, and the two cannot be told apart.
        distorted = rows["third_ma"] > settings.harmonic_percent / 100 * rows["fundamental_ma"]
        wet = (np.abs(rows["phase_deg"]) < _WET_PHASE_DEG) & ~np.isnan(rows["current_ma"])
        arcs = self.counts.of("distorted", distorted & wet, window_s) >= _MOST * window_s
        shape = f"resistive, with a 3rd harmonic over {settings.harmonic_percent:g} %"
        yield Signal(
            State.WARNING,
            arcs & swings.reach(_SOME),
            lambda at: f"Dry-band arcing: {block.swung(swings, at)}, and is {shape}.",
        )
        yield Signal(State.WATCH, arcs, lambda _: f"Dry bands: the current is {shape}.")
        peak_ma = np.maximum(rows["positive_peak_ma"], -rows["negative_peak_ma"])
        pulsing = peak_ma > settings.crest_factor * rows["current_ma"]
        pulses = self.counts.of("pulses", pulsing, window_s)
        yield Signal(
            State.WATCH,
            pulses >= _MOST * window_s,
            lambda at: (
                f"Discharges: pulses above {settings.crest_factor:g} times the RMS current in "
                f"{pulses[at]:.0f} of the last {window_s} s."
            ),
        )

    def _limits(self, block: _Block) -> Iterator[Signal]:
        def limit(level: State, what: str, values_ma: Floats, limit_ma: float) -> Signal:
            def sentence(at: At) -> str:
                at_least = "at least " if block.rows["clipped"][at] else ""
                value = f"{at_least}{values_ma[at]:.3g} mA"
                return f"Limit: the {what}, {value}, is over {limit_ma:g} mA."

            over = self.counts.of(f"{what} {level}", values_ma > limit_ma, _LIMIT_RECORDS)
            return Signal(level, over == _LIMIT_RECORDS, sentence)

        if limit_ma := self.settings.warning_limit_ma:
            yield limit(State.WARNING, "current", block.rows["current_ma"], limit_ma)
        if limit_ma := self.settings.watch_limit_ma:
            yield limit(State.WATCH, "current", block.rows["current_ma"], limit_ma)
        if limit_ma := self.settings.forecast_limit_ma:
            yield limit(State.WARNING, "forecast", block.outlook.ahead_ma / block.gain, limit_ma)


def _shared_rise(rise: Floats) -> Floats:
    """Return the factor by which all positions have risen, as (records, 1): the chamber's doing.

    >>> _shared_rise(np.array([[1.5, 2.0, np.nan], [1.5, 0.9, 1.2], [1.5, np.nan, np.nan]])).ravel()
    array([1.5, 1. , 1. ])
    """
    several = (~np.isnan(rise)).sum(axis=1, keepdims=True) >= 2
    return np.where(several, np.fmin.reduce(rise, axis=1, keepdims=True), 1.0).clip(min=1)
