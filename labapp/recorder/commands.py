"""What a command from the window means to the recorder."""

import json
import logging
from enum import StrEnum

from labapp.records import Event, Kind

log = logging.getLogger(__name__)


class Control(StrEnum):
    """A command that acts on the recorder, and is not itself an entry in the log."""

    END = "end"
    PAUSE = "pause"
    CHECKPOINT = "checkpoint"
    CAPTURE = "capture"


def interpret(text: str, now_s: float) -> Control | Event | None:
    """Return what to do or to log. No command, however garbled, stops the recorder."""
    try:
        match json.loads(text):
            case {"command": "acknowledge", "events_seen": int(seen)}:
                return Event(now_s, Kind.ACKNOWLEDGED, "Acknowledged.", 0, {"events_seen": seen})
            case {"command": name}:
                return Control(name)
    except ValueError:
        pass
    log.warning("Ignored a command that is not known")
    return None
