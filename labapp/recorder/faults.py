"""Turning what is wrong now into alarms that are raised once and cleared once."""

import time
from collections.abc import Mapping

from labapp.alarms import Board
from labapp.recorder.health import Faults
from labapp.records import Event, Kind, fault_event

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


def fault_changes(board: Board, faults: Faults, now_s: float) -> list[Event]:
    """Return the events that bring the alarm list into line with `faults`, and end shelves."""
    active = [(a.event.position, a.name) for a in board.active if a.event.kind is Kind.FAULT]
    events = [
        fault_event(now_s, n, text, p) for (p, n), text in faults.items() if (p, n) not in active
    ]
    for position, name in active:
        if (position, name) not in faults and name != "forecaster":  # the monitor clears its own
            events.append(fault_event(now_s, name, f"Cleared: {name}.", position, on=False))
    for (position, name), until in board.shelves.items():
        if time.time() >= until:
            events.append(
                Event(
                    now_s, Kind.UNSHELVED, f"Shelving of {name} ran out.", position, {"alarm": name}
                )
            )
    return events
