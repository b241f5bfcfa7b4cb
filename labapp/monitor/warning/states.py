"""Watch and warning: which signals raise them, and when they clear."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from labapp.core import Bools, Event, Ints, Kind, State, Table
from labapp.monitor.timers import Latch, Run
from labapp.monitor.warning.baseline import Baseline, LearntLevels
from labapp.monitor.warning.evidence import At, ForecastBands, Signal
from labapp.monitor.warning.signals import Signals
from labapp.rig import AlarmSettings

_LONGEST_STOP_S = 900  # after a longer one the surface has dried, or been washed
_LEVELS = (State.NORMAL, State.WATCH, State.WARNING)


@dataclass
class Alarms:
    """The second stage of the monitor. It takes what was screened, one row a second."""

    baselines: list[Baseline]
    signals: Signals
    watch: Latch
    warning: Latch
    unseen: Run
    levels: Ints  # by position, as places in `_LEVELS`

    @classmethod
    def new(cls, positions: int, settings: AlarmSettings) -> Self:
        """Return alarms that have seen nothing."""
        return cls(
            [Baseline(settings.baseline_s) for _ in range(positions)],
            Signals.new(positions, settings),
            Latch.new(positions, settings.hold_s),
            Latch.new(positions, settings.hold_s),
            Run.new(positions),
            np.zeros(positions, np.int64),
        )

    def change(self, settings: AlarmSettings) -> None:
        """Take new settings, and keep all that has been learnt."""
        self.signals.settings = settings
        self.watch.hold = self.warning.hold = settings.hold_s
        for baseline in self.baselines:
            baseline.baseline_s = settings.baseline_s

    def state(self, position: int) -> State:
        """Return a position's level of alarm."""
        return _LEVELS[int(self.levels[position - 1])]

    def feed(self, rows: Table, outlook: ForecastBands) -> list[Event]:
        """Return the changes of state, except those to and from being lost."""
        learnable = (rows["fresh"] & ~rows["unsettled"])[:, None]
        learnt_ma, reading_ma = np.where(
            learnable, [rows["current_ma"], rows["reading_ma"]], np.nan
        )
        each = [
            baseline.feed(learnt_ma[:, index], reading_ma[:, index], rows["gain"])
            for index, baseline in enumerate(self.baselines)
        ]
        signals = self.signals.feed(rows, LearntLevels(*np.stack(each, axis=2)), outlook)

        # A stop of the voltage or of the recording is no all-clear, unless it is a long one.
        seen = ~np.isnan(rows["current_ma"])
        over = rows["flashed"] | (self.unseen.feed(~seen, seen) > _LONGEST_STOP_S)

        def latched(latch: Latch, level: State) -> Bools:
            raising, keeping = np.zeros((2, *learnt_ma.shape), bool)
            for signal in (signal for signal in signals if signal.level is level):
                causes = raising if signal.sentence else keeping
                causes |= signal.active
            return latch.feed(raising & ~rows["lost"], keeping, seen, over)

        warning, watch = latched(self.warning, State.WARNING), latched(self.watch, State.WATCH)
        levels = np.select([rows["lost"], warning, watch], [0, 2, 1], 0)
        before = np.vstack([self.levels, levels[:-1]])
        self.levels = levels[-1].copy()
        events = []
        turns = np.nonzero((levels != before) & ~rows["lost"])
        for at in zip(turns[0].tolist(), turns[1].tolist(), strict=True):
            state, was = _LEVELS[levels[at]], _LEVELS[before[at]]
            reason = self._reason(state, was, signals, at, rows)
            details = {"state": state.value}
            events.append(Event(float(rows.time_s[at[0]]), Kind.STATE, reason, at[1] + 1, details))
        return events

    def _reason(self, state: State, was: State, signals: list[Signal], at: At, rows: Table) -> str:
        evidence = [
            s.sentence(at) for s in signals if s.sentence and s.level is state and s.active[at]
        ]
        if was is State.NORMAL or state is State.WARNING:
            return next(iter(evidence), f"Current flows again, and the {state} still stands.")
        hold = f"{self.warning.hold / 60:.2g} min"
        if math.isnan(rows["current_ma"][at]):
            return f"The {was} lapsed: nothing is being measured."
        if state is State.WATCH:
            return " ".join([f"No cause for a warning for {hold}.", *evidence[:1]])
        return f"Steady for {hold}."
