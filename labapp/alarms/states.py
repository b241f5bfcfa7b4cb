"""One insulator's state: which signals raise it, and when it clears."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from labapp.alarms.baseline import Baseline, Usual
from labapp.alarms.connection import Change, Connection
from labapp.alarms.signals import Outlook, Signal, Signals
from labapp.records import Bools, Event, Flag, Floats, Ints, Kind, Records, State, clock
from labapp.rig import AlarmSettings

_STATES = list(State)
_NEVER = -(10**9)


@dataclass
class Latch:
    """Stays on from a raising record until `hold` records pass with nothing to keep it."""

    hold: int
    kept_at: int = _NEVER  # counted from the start of the next block
    on: bool = False

    def feed(self, raising: Bools, keeping: Bools, reset: Bools) -> Bools:
        """Return for each record whether the latch is on."""
        record = np.arange(len(raising))

        def latest(true: Bools, before: int) -> Ints:
            return np.maximum.accumulate(np.where(true, record, before))

        kept_at = latest(raising | keeping, self.kept_at)
        dropped_at = latest(reset | (record - kept_at > self.hold), -2)
        on = latest(raising, -1 if self.on else -3) > dropped_at
        self.kept_at, self.on = max(int(kept_at[-1]) - len(record), _NEVER), bool(on[-1])
        return np.asarray(on)


@dataclass(frozen=True)
class Screened:
    """A block of one insulator's records, sorted into flowing, dead and missing."""

    records: Records
    current_ma: Floats  # NaN unless current flows
    dead: Bools
    usual: Usual
    changes: list[Change]


@dataclass
class Alarms:
    """Follows one insulator. Give each block to `screen`, and its result to `decide`."""

    position: int
    baseline: Baseline
    connection: Connection
    signals: Signals
    watch: Latch
    warning: Latch
    lost: State = State.NORMAL  # or flashed over or disconnected, until current flows again
    state: State = State.NORMAL

    @classmethod
    def new(cls, position: int, settings: AlarmSettings) -> Self:
        """Return alarms that have seen nothing."""
        latches = Latch(settings.hold_s), Latch(settings.hold_s)
        return cls(
            position, Baseline(settings.baseline_s), Connection(), Signals.new(settings), *latches
        )

    def change(self, settings: AlarmSettings) -> None:
        """Take new settings, and keep all that has been learnt."""
        self.signals.settings, self.baseline.baseline_s = settings, settings.baseline_s
        self.watch.hold = self.warning.hold = settings.hold_s

    def screen(self, records: Records, jump_ma: Floats | None = None) -> Screened:
        """Take this insulator's columns, one row a second, and find where current flows.

        `jump_ma`, the largest rise of any channel in each record, tells a surge from crosstalk.
        """
        flags, current_ma = records["flags"], records["rms_ma"].astype(np.float64)
        no_voltage = flags & Flag.NO_VOLTAGE.value > 0
        dead = flags & (Flag.DISCONNECTED | Flag.STUCK).value > 0
        noise = np.zeros(len(records), bool)
        if "fundamental_ma" in records.columns:
            noise = records["fundamental_ma"] < current_ma / 2
        usable_ma = np.where(dead | noise, np.nan, current_ma)
        usual = self.baseline.feed(usable_ma, no_voltage, "voltage_kv" in records.columns)
        # A coarse converter's noise can exceed `dead_ma`, but has no mains in it. A lost voltage
        # alone is not enough: a broken divider lead must not silence the alarms.
        surge = current_ma > usual.level_ma
        dead |= noise & ((no_voltage & ~surge) | (current_ma <= 5 * usual.dead_ma))
        dead |= current_ma <= usual.dead_ma
        current_ma[dead] = np.nan
        marked_ma = np.where(flags & Flag.MARKER.value, np.inf, current_ma)
        jump_ma = np.zeros(len(records)) if jump_ma is None else jump_ma
        changes = self.connection.feed(records.time_s, marked_ma, dead, no_voltage, jump_ma)
        return Screened(records, current_ma, dead, usual, changes)

    def decide(self, block: Screened, outlook: Outlook) -> list[Event]:
        """Return the changes of state in a screened block."""
        signals = self.signals.feed(block.current_ma, block.records, block.usual, outlook)
        lost = np.full(len(block.records), _STATES.index(self.lost))
        for change in block.changes:
            self.lost = change.state
            lost[change.record :] = _STATES.index(self.lost)

        def active(level: State, raising: bool) -> Bools:
            chosen = [s.active for s in signals if s.level is level and bool(s.sentence) == raising]
            return np.asarray(np.any([np.zeros(len(lost), bool), *chosen], axis=0))

        warning = self.warning.feed(
            active(State.WARNING, True), active(State.WARNING, False), lost > 0
        )
        watch = self.watch.feed(active(State.WATCH, True), active(State.WATCH, False), lost > 0)
        codes = np.where(lost > 0, lost, np.maximum(2 * warning, watch))

        events = []
        changes = {change.record: change for change in block.changes}
        for i in np.flatnonzero(np.diff(codes, prepend=_STATES.index(self.state))).tolist():
            state = _STATES[codes[i]]
            if i in changes:
                events.append(self.connection_event(changes[i], block))
            else:
                events.append(
                    self._event(state, self._alarm_reason(state, signals, i, block), block, i)
                )
            self.state = state
        return events

    def connection_event(self, change: Change, block: Screened) -> Event:
        """Return the event for a channel that died or came back."""
        reason = _connection_reason(change, block)
        if surge := change.surge:
            return self._event(change.state, reason, block, change.record, flashover_s=surge.time_s)
        return self._event(change.state, reason, block, change.record)

    def _event(self, state: State, reason: str, block: Screened, i: int, **details: float) -> Event:
        time_s = float(block.records.time_s[i])
        return Event(time_s, Kind.STATE, reason, self.position, {"state": state.value, **details})

    def _alarm_reason(self, state: State, signals: list[Signal], i: int, block: Screened) -> str:
        evidence = [
            s.sentence(i) for s in signals if s.sentence and s.level is state and s.active[i]
        ]
        if evidence and _STATES.index(state) > _STATES.index(self.state):
            return evidence[0]
        hold = f"{self.warning.hold / 60:.2g} min"
        if math.isnan(block.current_ma[i]):
            return f"The {self.state} lapsed: nothing is being measured."
        if state is State.WATCH:
            return " ".join([f"No cause for a warning for {hold}.", *evidence[:1]])
        return f"Steady for {hold}."


def _connection_reason(change: Change, block: Screened) -> str:
    flags = Flag(int(block.records["flags"][change.record]))
    if change.connected:
        return "Current flows again."
    if surge := change.surge:
        sign = f"a surge from {surge.before_ma:.3g} to {surge.peak_ma:.3g} mA"
        sign = "the logger's marker" if math.isinf(surge.peak_ma) else sign
        after = "the supply collapsed" if Flag.NO_VOLTAGE in flags else "no current"
        return f"Flashover at {clock(surge.time_s)}: {sign}, then {after}."
    if Flag.NO_VOLTAGE in flags:
        return "The voltage is off."
    if Flag.STUCK in flags:
        return "The input is stuck at one value."
    return "No current, and no surge before: switched off, or a lead is open."
