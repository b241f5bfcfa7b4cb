"""What a command from the window means: something to do, or an entry for the log."""

import json
import logging
import time
from enum import StrEnum
from typing import Any

from labapp.core import Event, Kind, State, UserError
from labapp.rig import AlarmSettings, Calibration, Rig, checked
from labapp.session import Header

LONGEST_SHELF_MIN = 8 * 60
NEVER_SHELVED = (State.FLASHED_OVER.value, Kind.POSSIBLE_FLASHOVER.value)
ENTRY_KINDS = (Kind.NOTE, Kind.SALINITY, Kind.VERDICT, Kind.REMOVED, Kind.RESTORED)

log = logging.getLogger(__name__)


class Control(StrEnum):
    """A command that acts on the recorder, and is not itself an entry in the log."""

    END = "end"
    PAUSE = "pause"
    CHECKPOINT = "checkpoint"
    CAPTURE = "capture"


def settings_event(time_s: float, text: str, rig: Rig, calibration: Calibration) -> Event:
    """Return the event that puts another rig or calibration in force."""
    details = {"rig": rig.model_dump_json(), "calibration": calibration.model_dump_json()}
    return Event(time_s, Kind.SETTINGS, text, 0, details)


def interpret(text: str, now_s: float, header: Header) -> Control | Event | None:
    """Return what to do or to log. No command, however garbled, stops the recorder."""
    try:
        return _interpret(json.loads(text), now_s, header)
    except (ValueError, TypeError, KeyError, UserError) as error:
        log.warning("Ignored a command: %s", error)
        return None


def _interpret(command: Any, now_s: float, header: Header) -> Control | Event:
    position = int(command["position"]) if "position" in command else 0
    if not 0 <= position <= len(header.names):
        raise ValueError(f"there is no position {position}")
    match command:
        case {"command": "acknowledge", "events_seen": int(seen)}:
            return Event(now_s, Kind.ACKNOWLEDGED, "Acknowledged.", 0, {"events_seen": seen})
        case {"command": "shelve", "alarm": str(name), "minutes": minutes}:
            if name in NEVER_SHELVED or not 0 < minutes <= LONGEST_SHELF_MIN:
                raise ValueError("that alarm cannot be shelved for that long")
            details: dict[str, float | str] = {"alarm": name, "until": time.time() + 60 * minutes}
            return Event(
                now_s, Kind.SHELVED, f"Shelved {name} for {minutes:g} min.", position, details
            )
        case {"command": "limits", "alarms": values} if header.rig and header.calibration:
            old, new = header.rig.alarms, checked(values, AlarmSettings, "Limits")
            changes = (f"{k} from {getattr(old, k)} to {v}" for k, v in new if v != getattr(old, k))
            text = f"Changed {', '.join(changes) or 'nothing'}.".replace("None", "off")
            # Between two records, so that a backtest applies it at the very same one.
            rig = header.rig.model_copy(update={"alarms": new})
            return settings_event(now_s + 0.5, text, rig, header.calibration)
        case {"command": "enter", "kind": kind, "text": str(text)} if kind in ENTRY_KINDS:
            details = {**command.get("details", {}), "entered_s": now_s}
            if kind == Kind.VERDICT:
                details |= {"at_s": float(details["at_s"]), "verdict": str(details["verdict"])}
            at_s = min(max(float(command.get("at_s", now_s)), 0.0), now_s)
            return Event(at_s, Kind(kind), text.replace("\0", ""), position, details)
    return Control(command["command"])
