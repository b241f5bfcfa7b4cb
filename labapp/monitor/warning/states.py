"""Watch and warning: which signals raise them, and when they clear."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from labapp.core import Bools, Table
from labapp.monitor.timers import Latch, Run
from labapp.monitor.warning.baseline import Baseline, LearntLevels
from labapp.monitor.warning.evidence import At, ForecastBands, Signal
from labapp.monitor.warning.signals import Signals
from labapp.rig import AlarmSettings
from labapp.testlog import Cause, Event, State, Why, cause
from labapp.testlog.events import StateChanged

_LONGEST_STOP_S = 900  # after a longer one the surface has dried, or been washed


@dataclass
class Alarms:
    """The second stage of the monitor. It takes what was screened, one row a second."""

    baselines: list[Baseline]
    signals: Signals
    watch: Latch
    warning: Latch
    unseen: Run
    states: list[State]  # by position: normal, watch or warning

    @classmethod
    def new(cls, positions: int, settings: AlarmSettings) -> Self:
        """Return alarms that have seen nothing."""
        return cls(
            [Baseline(settings.baseline_s) for _ in range(positions)],
            Signals.new(positions, settings),
            Latch.new(positions, settings.hold_s),
            Latch.new(positions, settings.hold_s),
            Run.new(positions),
            [State.NORMAL] * positions,
        )

    def change(self, settings: AlarmSettings) -> None:
        """Take new settings, and keep all that has been learnt."""
        self.signals.settings = settings
        self.watch.hold = self.warning.hold = settings.hold_s
        for baseline in self.baselines:
            baseline.baseline_s = settings.baseline_s

    def state(self, position: int) -> State:
        """Return a position's level of alarm."""
        return self.states[position - 1]

    def forget(self, index: int) -> None:
        """Learn a new specimen from nothing, with no alarm."""
        self.baselines[index] = Baseline(self.baselines[index].baseline_s)
        self.signals.forget(index)
        self.watch.switch.forget(index)
        self.warning.switch.forget(index)
        self.states[index] = State.NORMAL

    def feed(self, rows: Table, bands: ForecastBands) -> list[Event]:
        """Return the changes of state, except those to and from being lost."""
        learnable = (rows["fresh"] & ~rows["unsettled"])[:, None]
        learnt_ma, reading_ma = np.where(
            learnable, [rows["current_ma"], rows["reading_ma"]], np.nan
        )
        each = [
            baseline.feed(learnt_ma[:, index], reading_ma[:, index], rows["gain"])
            for index, baseline in enumerate(self.baselines)
        ]
        signals = self.signals.feed(rows, LearntLevels(*np.stack(each, axis=2)), bands)

        # A stop of the voltage or of the recording is no all-clear, unless it is a long one.
        seen = ~np.isnan(rows["current_ma"])
        over = rows["flashed"] | (self.unseen.feed(~seen, seen) > _LONGEST_STOP_S)

        def latched(latch: Latch, level: State) -> Bools:
            raising, keeping = np.zeros((2, *learnt_ma.shape), bool)
            for signal in (signal for signal in signals if signal.level is level):
                causes = raising if signal.why else keeping
                causes |= signal.active
            return latch.feed(raising & ~rows["lost"], keeping, seen, over)

        warning, watch = latched(self.warning, State.WARNING), latched(self.watch, State.WATCH)
        warning, watch = warning & ~rows["lost"], watch & ~warning & ~rows["lost"]
        warned_before = np.vstack([[s is State.WARNING for s in self.states], warning[:-1]])
        watched_before = np.vstack([[s is State.WATCH for s in self.states], watch[:-1]])
        events: list[Event] = []
        turns = np.nonzero((warning != warned_before) | (watch != watched_before))
        for at in zip(turns[0].tolist(), turns[1].tolist(), strict=True):
            record, index = at
            state = State.WARNING if warning[at] else State.WATCH if watch[at] else State.NORMAL
            was, self.states[index] = self.states[index], state
            if not rows["lost"][at]:
                now_s, causes = float(rows.time_s[record]), self._why(state, was, signals, at, rows)
                change = StateChanged(time_s=now_s, position=index + 1, state=state, causes=causes)
                events.append(change)
        return events

    def _why(
        self, state: State, was: State, signals: list[Signal], at: At, rows: Table
    ) -> tuple[Cause, ...]:
        evidence = [s.why(at) for s in signals if s.why and s.level is state and s.active[at]][:1]
        if was is State.NORMAL or state is State.WARNING:
            return tuple(evidence or [cause(Why.STILL_STANDS, state=state.value)])
        if math.isnan(rows["current_ma"][at]):
            return (cause(Why.LAPSED, state=was.value),)
        if state is State.WATCH:
            return (cause(Why.WARNING_EASED, hold_min=self.warning.hold / 60), *evidence)
        return (cause(Why.STEADY, hold_min=self.warning.hold / 60),)
