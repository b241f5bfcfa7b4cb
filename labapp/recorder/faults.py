"""Turning what is wrong now into alarms that are raised once and cleared once."""

import time
from collections.abc import Mapping, Sequence

from labapp.core import Event, Kind, State, fault_event
from labapp.monitor.board import Board
from labapp.monitor.detection import faults
from labapp.monitor.pipeline import Monitor

Faults = dict[tuple[int, str], str]  # what is wrong now, by position and name

_THE_MONITORS = ("forecaster", *faults.NAMES)  # it raises and clears these from the records

_WORDING = {
    "no data": "{} labapp keeps trying.",
    "disk full": "Records are held in memory only ({}). Make room, and do not restart.",
    "disk space": "{}",
    "checkpoint": "Records are safe, but the .h5 file lags: {}",
    "second copy": "The second copy is not up to date: {}",
    "outputs": "The horn and trip lines are not driven: {}",
    "monitor": "The monitor failed ({}), and restarts without forecasts.",
    "messages": "Messages are not getting out: {}.",
}


def worded(troubles: Mapping[str, str]) -> Faults:
    """Return the faults of the whole chamber, from each part's trouble if it has one."""
    return {
        (0, n): _WORDING.get(n, "No reading: {}.").format(why) for n, why in troubles.items() if why
    }


def fault_changes(board: Board, found: Faults, now_s: float) -> list[Event]:
    """Return the events that bring the alarm list into line with `found`, and end shelves."""
    active = [(a.event.position, a.name) for a in board.active if a.event.kind is Kind.FAULT]
    events = [
        fault_event(now_s, n, text, p) for (p, n), text in found.items() if (p, n) not in active
    ]
    for position, name in active:
        if (position, name) not in found and name not in _THE_MONITORS:
            events.append(fault_event(now_s, name, f"Cleared: {name}.", position, on=False))
    for (position, name), until in board.shelves.items():
        if time.time() >= until:
            events.append(
                Event(
                    now_s, Kind.UNSHELVED, f"Shelving of {name} ran out.", position, {"alarm": name}
                )
            )
    return events


def disagreements(monitor: Monitor, logged: Sequence[Event]) -> list[Event]:
    """Return the events that bring the log into line with a monitor rebuilt from the records.

    Another version of labapp, or a monitor without its forecasts, may have judged them otherwise.
    The monitor reports only changes, so an alarm that is up in it alone would never sound.
    """
    board, now_s, events = Board(), monitor.last_s or 0.0, []
    board.feed(event for event in logged if event.state)
    reason = "As judged anew from the records."
    for position in range(1, len(monitor.insulators) + 1):
        state = monitor.state(position)
        # A flashover is never logged twice, nor in hindsight.
        if state is not board.state(position) and state is not State.FLASHED_OVER:
            events.append(Event(now_s, Kind.STATE, reason, position, {"state": state.value}))
    last = {(e.position, str(e.details["fault"])): e for e in logged if "fault" in e.details}
    was = {key for key, e in last.items() if e.kind is Kind.FAULT and key[1] in faults.NAMES}
    now = monitor.screen.faults()
    for position, name in sorted(was ^ now):
        on = (position, name) in now
        text = f"{name.capitalize() if on else f'Cleared: {name}'}. {reason}"
        events.append(fault_event(now_s, name, text, position, on=on))
    return events
