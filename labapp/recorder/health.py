"""Faults of the measuring chain, each with an alarm of its own."""

import numpy as np

from labapp.alarms import Board
from labapp.records import Flag, Records, State

Faults = dict[tuple[int, str], str]  # what is wrong now, by position and name

_PERSISTENT_RECORDS = 5
_SETTLING_S = 10  # long enough for a flashover to be confirmed, and other channels to follow

_ALARM_STATES = (State.WATCH, State.WARNING)

_NO_VOLTAGE = "The test voltage is off. Has the supply tripped?"
_NO_DIVIDER = "The voltage channel reads nothing, though current flows. Check the divider's lead."
_STUCK = (
    "Every sample is the same, so this insulator is not measured. Check the input, and that its "
    "range suits the current."
)
_OPEN = "No current flows although the voltage is on. Check this insulator's lead and shunt."
_CLIPPING = (
    "The input stays at the end of its range, so the true current is higher. The shunt may be "
    "open or too large."
)


class Health:
    """Counts for how many records in a row each flag has been up."""

    def __init__(self, insulators: int) -> None:
        watched = (Flag.STUCK, Flag.CLIPPED, Flag.NO_VOLTAGE)
        self._runs = {flag: np.zeros(insulators, int) for flag in watched}
        self._was_energised = False
        self._off_s = (-np.inf, -np.inf)  # the latest stretch without voltage
        self._voltage_measured = False

    def feed(self, records: Records) -> None:
        """Take the next records."""
        self._voltage_measured = "voltage_kv" in records.columns
        for time_s, flags in zip(records.time_s.tolist(), records["flags"], strict=True):
            for flag, run in self._runs.items():
                run[:] = np.where(flags & flag.value, run + 1, 0)
            off_records = self._runs[Flag.NO_VOLTAGE][0]
            self._was_energised |= not off_records
            if off_records:
                self._off_s = (time_s if off_records == 1 else self._off_s[0], time_s)

    def faults(self, board: Board, monitored_s: float) -> Faults:
        """Return what is wrong, given the insulators' states as of `monitored_s`."""
        runs, found = self._runs, Faults()
        positions = range(1, len(runs[Flag.STUCK]) + 1)
        in_service = [
            p
            for p in positions
            if board.state(p) is not State.FLASHED_OVER and p not in board.removed
        ]
        dead = [p for p in in_service if board.state(p) is State.DISCONNECTED]
        all_dead = bool(dead) and dead == in_service
        # With no voltage channel, the sign of a lost voltage is that nothing carries current.
        off = bool(runs[Flag.NO_VOLTAGE][0]) if self._voltage_measured else all_dead
        turns_s = [e.time_s for e in board.changes.values() if e.state not in _ALARM_STATES]

        if off and (self._was_energised or not all_dead):
            since_s = self._off_s[0] if self._voltage_measured else max(turns_s)
            # A flashover that trips the supply is one event, and has its own alarm.
            flashovers_s = (
                e.flashover_s for e in board.changes.values() if e.flashover_s is not None
            )
            tripped = any(abs(at_s - since_s) <= _SETTLING_S for at_s in flashovers_s)
            if monitored_s - since_s >= _SETTLING_S and not tripped:
                found[0, "no voltage"] = _NO_VOLTAGE if dead or not in_service else _NO_DIVIDER

        # Channels die and come back a few records after the voltage, and not all at once.
        settled = monitored_s - max([self._off_s[1], *turns_s]) >= _SETTLING_S
        for position in in_service:
            if (
                runs[Flag.STUCK][position - 1] >= _PERSISTENT_RECORDS
                and not runs[Flag.NO_VOLTAGE][0]
            ):
                found[position, "stuck input"] = _STUCK
            elif (
                position in dead and not off and (settled or board.is_active("open lead", position))
            ):
                found[position, "open lead"] = _OPEN
            elif runs[Flag.CLIPPED][position - 1] >= _PERSISTENT_RECORDS:
                found[position, "clipping"] = _CLIPPING
        return found
