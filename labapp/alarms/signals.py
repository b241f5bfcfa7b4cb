"""The precursors of a flashover. docs/warning.md gives the reasoning and what each one adds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from labapp.alarms.baseline import Usual
from labapp.records import (
    Bools,
    Floats,
    Records,
    State,
    Tail,
    median_present,
    nans,
    trailing,
    trailing_sum,
)
from labapp.rig import AlarmSettings

_LEVEL_S = 15  # the present level is the median of so many records
_LONGEST_WINDOW_S = 600
_EACH_WAY = 0.1  # share of a window that must rise, and that must fall
_AWAY = 0.6  # share of a window that must be off the floor
_COARSEST_FLICKER = 0.1  # of the level
_WET_PHASE_DEG = 45.0
_LIMIT_RECORDS = 3  # in a row over a fixed limit


class Outlook(NamedTuple):
    """For each record, what the forecaster said; NaN where it said nothing."""

    expected_upper_ma: Floats  # the top of the band issued for this moment five minutes ago
    band_ma: Floats  # the width of the newest 60 s band
    ahead_ma: Floats  # the highest of the newest forecasts


class Signal(NamedTuple):
    """A condition per record. With no sentence, it only keeps a raised alarm from clearing."""

    level: State
    active: Bools
    sentence: Callable[[int], str] | None = None


class _Swings(NamedTuple):
    """For each record, how much of the window before it swung by more than `percent`."""

    percent: float
    window_s: int
    level_ma: Floats
    share: Floats
    arclike: Bools

    def most(self) -> Bools:
        return self.arclike & (self.share >= 1 / 2)

    def some(self) -> Bools:
        return self.arclike & (self.share >= 0.3)

    def say(self, i: int) -> str:
        return (
            f"the current swung by over {self.percent:g} % in {self.share[i] * self.window_s:.0f} "
            f"of the last {self.window_s} s, around {self.level_ma[i]:.3g} mA"
        )


@dataclass
class Signals:
    """Turns one insulator's records into signals."""

    settings: AlarmSettings
    recent_ma: Tail
    conditions: dict[str, Tail]

    @classmethod
    def new(cls, settings: AlarmSettings) -> Self:
        """Return signals that have seen nothing."""
        return cls(settings, Tail(nans(_LEVEL_S)), {})

    def feed(
        self, current_ma: Floats, records: Records, usual: Usual, outlook: Outlook
    ) -> list[Signal]:
        """Take one insulator's records; `current_ma` is NaN where missing or dead."""
        settings, count = self.settings, len(current_ma)
        recent_ma = self.recent_ma.extend(current_ma)
        level_ma = median_present(trailing(recent_ma, _LEVEL_S, count))
        flicker_ma = settings.flicker_steps * np.fmin(
            usual.flicker_ma, _COARSEST_FLICKER * level_ma
        )
        floor_ma = np.fmin.reduce(trailing(recent_ma, _LEVEL_S, count), axis=1)
        detail_ma = _wavelet_detail(recent_ma)[-count:]

        def swings(name: str, percent: float, window_s: int) -> _Swings:
            least_ma = _least_change(percent, level_ma, flicker_ma)
            swung, up, down, away = (
                self._count(f"{name} {what}", true, window_s) / window_s
                for what, true in (
                    ("swung", np.abs(detail_ma) > least_ma),
                    ("up", detail_ma > least_ma / 2),
                    ("down", detail_ma < -least_ma / 2),
                    ("away", current_ma - floor_ma > least_ma / 2),
                )
            )
            # A ramp moves one way only, and between spikes the current rests on its floor.
            arclike = (np.minimum(up, down) >= _EACH_WAY) & (away >= _AWAY)
            return _Swings(percent, window_s, level_ma, swung, arclike)

        violent = swings("violent", settings.violent_percent, settings.violent_window_s)
        moderate = swings("moderate", settings.violent_percent / 2, settings.violent_window_s)
        sustained = swings("sustained", settings.arcing_percent, settings.arcing_window_s)
        least_band_ma = 2 * _least_change(settings.arcing_percent, level_ma, flicker_ma)
        signals = [
            Signal(State.WARNING, violent.most(), lambda i: f"Violent arcing: {violent.say(i)}."),
            Signal(
                State.WARNING, sustained.most(), lambda i: f"Sustained arcing: {sustained.say(i)}."
            ),
            # Half the swing is enough once the current has left its forecast band.
            Signal(
                State.WARNING,
                moderate.most() & (level_ma > outlook.expected_upper_ma),
                lambda i: (
                    f"Arcing: {moderate.say(i)}, where the forecast was at most "
                    f"{outlook.expected_upper_ma[i]:.3g} mA."
                ),
            ),
            # A lull does not end a warning, least of all while the forecaster expects swings.
            Signal(State.WARNING, sustained.share >= 1 / 3),
            Signal(State.WARNING, (sustained.share >= 1 / 6) & (outlook.band_ma > least_band_ma)),
            *self._growth(level_ma, flicker_ma, usual, outlook),
            Signal(State.WATCH, sustained.some(), lambda i: f"Unsteady: {sustained.say(i)}."),
            Signal(State.WATCH, sustained.share >= 1 / 8),
            *self._limits(current_ma, outlook),
        ]
        if "third_ma" in records.columns:
            signals += self._waveform(current_ma, records, sustained)
        return signals

    def _count(self, name: str, true: Bools, window_s: int) -> Floats:
        """Return in how many of the last `window_s` records a condition held."""
        if name not in self.conditions:
            self.conditions[name] = Tail(np.zeros(_LONGEST_WINDOW_S))
        return trailing_sum(self.conditions[name].extend(true), window_s, len(true))

    def _growth(
        self, level_ma: Floats, flicker_ma: Floats, usual: Usual, outlook: Outlook
    ) -> Iterator[Signal]:
        def above(reference_ma: Floats, percent: float) -> Bools:
            return level_ma - reference_ma > _least_change(percent, reference_ma, flicker_ma)

        yield Signal(
            State.WATCH,
            above(usual.level_ma, self.settings.growth_percent),
            lambda i: (
                f"Rising: {level_ma[i]:.3g} mA is {100 * (level_ma[i] / usual.level_ma[i] - 1):.0f}"
                f" % above its recent level of {usual.level_ma[i]:.3g} mA."
            ),
        )
        yield Signal(
            State.WATCH,
            above(outlook.expected_upper_ma, self.settings.surprise_percent),
            lambda i: (
                f"Above forecast: {level_ma[i]:.3g} mA, where five minutes ago the forecast "
                f"was at most {outlook.expected_upper_ma[i]:.3g} mA."
            ),
        )

    def _waveform(self, current_ma: Floats, records: Records, swings: _Swings) -> Iterator[Signal]:
        settings, window_s = self.settings, self.settings.violent_window_s
        # A dry surface is distorted too, but capacitive. With no voltage channel the phase is
        # NaN, and the two cannot be told apart.
        distorted = (
            records["third_ma"] > settings.harmonic_percent / 100 * records["fundamental_ma"]
        )
        wet = (np.abs(records["phase_deg"]) < _WET_PHASE_DEG) & ~np.isnan(current_ma)
        arcs = self._count("distorted", distorted & wet, window_s) >= window_s / 2
        shape = f"resistive, with a 3rd harmonic over {settings.harmonic_percent:g} %"
        yield Signal(
            State.WARNING,
            arcs & swings.some(),
            lambda i: f"Dry-band arcing: {swings.say(i)}, and is {shape}.",
        )
        yield Signal(State.WATCH, arcs, lambda _: f"Dry bands: the current is {shape}.")
        peak_ma = np.maximum(records["positive_peak_ma"], -records["negative_peak_ma"])
        pulses = self._count("pulses", peak_ma > settings.crest_factor * current_ma, window_s)
        yield Signal(
            State.WATCH,
            pulses >= window_s / 2,
            lambda i: (
                f"Discharges: pulses above {settings.crest_factor:g} times the RMS current in "
                f"{pulses[i]:.0f} of the last {window_s} s."
            ),
        )

    def _limits(self, current_ma: Floats, outlook: Outlook) -> Iterator[Signal]:
        def limit(level: State, what: str, values_ma: Floats, limit_ma: float) -> Signal:
            over = self._count(f"{what} {level}", values_ma > limit_ma, _LIMIT_RECORDS)
            return Signal(
                level,
                over == _LIMIT_RECORDS,
                lambda i: f"Limit: the {what}, {values_ma[i]:.3g} mA, is over {limit_ma:g} mA.",
            )

        if limit_ma := self.settings.warning_limit_ma:
            yield limit(State.WARNING, "current", current_ma, limit_ma)
        if limit_ma := self.settings.watch_limit_ma:
            yield limit(State.WATCH, "current", current_ma, limit_ma)
        if limit_ma := self.settings.forecast_limit_ma:
            yield limit(State.WARNING, "forecast", outlook.ahead_ma, limit_ma)


def _least_change(percent: float, level_ma: Floats, flicker_ma: Floats) -> Floats:
    """Return the change that counts."""
    # Readings in whole steps often equal it exactly; rounding must not decide those.
    return np.asarray(np.maximum(percent / 100 * level_ma, flicker_ma) * (1 + 1e-4))


def _wavelet_detail(current_ma: Floats) -> Floats:
    """Return the undecimated level-2 Haar detail, after a median of three has removed spikes."""
    a, b, c = current_ma[:-2], current_ma[1:-1], current_ma[2:]
    smooth = np.fmax(np.fmin(a, b), np.fmin(np.fmax(a, b), c))
    return np.asarray((smooth[3:] + smooth[2:-1] - smooth[1:-2] - smooth[:-3]) / 2)
