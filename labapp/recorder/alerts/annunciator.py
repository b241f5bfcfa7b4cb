"""Getting somebody's attention: sound, digital lines and messages. A replay has none of these."""

import math
import time
from collections.abc import Iterable

from labapp.core import State, hms
from labapp.monitor.board import Alarm, Board
from labapp.recorder.alerts.messages import Messenger
from labapp.recorder.alerts.sound import Sounder
from labapp.recorder.opening import OpenHardware


class Annunciator:
    """Follows the alarm list."""

    def __init__(self, opened: OpenHardware, session_name: str) -> None:
        self._rig, self._outputs = opened.rig, opened.outputs
        self.sounder = (
            Sounder() if opened.rig.attention.sound and math.isfinite(opened.speed) else None
        )
        self.messenger = None
        if not opened.stream.simulated:  # a demo must not wake anyone
            self.messenger = Messenger(
                opened.calibration_folder, f"labapp: {opened.rig.name}, {session_name}"
            )
        self._reminded_at = self._reassured_at = time.monotonic()

    def announce(self, alarms: Iterable[Alarm]) -> None:
        """Send word of new alarms."""
        for alarm in alarms:
            # A failure to send is not worth a message of its own.
            if not alarm.acknowledged and alarm.name != "messages":
                self.tell(self._describe(alarm))

    def tell(self, text: str) -> None:
        """Send a message, if this test sends any."""
        if self.messenger:
            self.messenger.send(text)

    def follow(self, board: Board, now_s: float, saved: int) -> None:
        """Keep sound, lines and reminders going. This must be called at least once a second."""
        waiting, settings, now = board.unacknowledged, self._rig.attention, time.monotonic()
        urgent = any(alarm.name != State.WATCH for alarm in waiting)
        if waiting and self.sounder:
            self.sounder.keep_sounding(urgent)
        if self._outputs:
            latched = [*board.active, *waiting]
            trip = any(alarm.name == State.WARNING for alarm in latched)
            self._outputs.set({"horn": urgent, "lamp": bool(latched), "trip": trip})

        if not urgent:
            self._reminded_at = now
        elif now - self._reminded_at >= 60 * settings.repeat_min:
            self._reminded_at = now
            worst = max(waiting, key=lambda alarm: (alarm.urgency, alarm.number))
            self.tell(f"Nobody has acknowledged {len(waiting)} alarms. {self._describe(worst)}")
        if now - self._reassured_at >= 3600 * settings.still_recording_h:
            self._reassured_at = now
            doing = "NO DATA" if board.is_active("no data") else "Still recording"
            states = (f"{name} {board.state(p)}" for p, name in enumerate(self._rig.names, 1))
            self.tell(f"{doing} at {hms(now_s)}, {saved:,} records on disk. {', '.join(states)}.")

    def close(self) -> None:
        """Let the last messages leave."""
        if self.messenger:
            self.messenger.close()

    def _describe(self, alarm: Alarm) -> str:
        event = alarm.event
        who = f"{self._rig.names[event.position - 1]}: " if event.position else ""
        return f"{who}{alarm.name.upper()} at {hms(event.time_s)}. {event.text}"
