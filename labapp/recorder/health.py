"""Faults of the measuring chain, each with an alarm of its own."""

import numpy as np

from labapp.alarms import Board
from labapp.records import Flag, Records, State

Faults = dict[tuple[int, str], str]  # what is wrong now, by position and name

_PERSISTENT_RECORDS = 5
_SETTLING_S = 10  # long enough for a flashover to be confirmed, and other channels to follow


class Health:
    """Counts for how many records in a row each flag has been up."""

    def __init__(self, insulators: int) -> None:
        watched = (Flag.STUCK, Flag.CLIPPED, Flag.NO_VOLTAGE)
        self._runs = {flag: np.zeros(insulators, int) for flag in watched}
        self._was_energised = False
        self._voltage_measured = False

    def feed(self, records: Records) -> None:
        """Take the next records."""
        self._voltage_measured = "voltage_kv" in records.columns
        for flags in records["flags"]:
            for flag, run in self._runs.items():
                run[:] = np.where(flags & flag.value, run + 1, 0)
            self._was_energised |= not flags[0] & Flag.NO_VOLTAGE.value

    def faults(self, board: Board, now_s: float) -> Faults:
        """Return what is wrong, given the insulators' states."""
        runs, found = self._runs, Faults()
        positions = range(1, len(runs[Flag.STUCK]) + 1)
        in_service = [p for p in positions if board.state(p) is not State.FLASHED_OVER]
        dead = [
            position
            for position in in_service
            if board.state(position) is State.DISCONNECTED
            and now_s - board.changes[position].time_s >= _SETTLING_S
        ]
        # With no voltage channel, the sign of a lost voltage is that nothing carries current.
        all_dead = bool(dead) and len(dead) == len(in_service)
        off_s = int(runs[Flag.NO_VOLTAGE][0])
        off = off_s > 0 if self._voltage_measured else all_dead
        if (off_s >= _SETTLING_S and (self._was_energised or not all_dead)) or (off and not off_s):
            off_since_s = now_s - off_s if off_s else board.changes[dead[0]].time_s
            # A flashover that trips the supply is one event, and has its own alarm.
            if not any(
                abs((e.flashover_s or -np.inf) - off_since_s) <= _SETTLING_S
                for e in board.changes.values()
            ):
                found[0, "no voltage"] = (
                    "The test voltage is off. Has the supply tripped?"
                    if all_dead or len(dead) or not in_service
                    else "The voltage channel reads nothing. Check the supply and the "
                    "divider's lead."
                )
        for position in in_service:
            if runs[Flag.STUCK][position - 1] >= _PERSISTENT_RECORDS and not off_s:
                found[position, "stuck input"] = (
                    "Every sample is the same, so this insulator is not measured. Check the input, "
                    "and that its range suits the current."
                )
            elif position in dead and not off:
                found[position, "open lead"] = (
                    "No current flows although the voltage is on. Check this insulator's "
                    "lead and shunt."
                )
            elif runs[Flag.CLIPPED][position - 1] >= _PERSISTENT_RECORDS:
                found[position, "clipping"] = (
                    "The input stays at the end of its range, so the true current is higher. "
                    "The shunt may be open or too large."
                )
        return found
