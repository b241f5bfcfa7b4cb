"""Getting somebody's attention: sound, digital lines and messages. A replay has none of these."""

import math
import time
from collections.abc import Iterable

from labapp.core import hms
from labapp.recorder.alerts.messages import Messenger
from labapp.recorder.alerts.sound import Sounder
from labapp.recorder.opening import OpenHardware
from labapp.testlog import Alarm, AlarmName, State, TestState
from labapp.testlog.headlines import headline


class Annunciator:
    """Follows the alarm list."""

    def __init__(self, hardware: OpenHardware, session_name: str) -> None:
        self._rig, self._outputs = hardware.rig, hardware.outputs
        self.sounder = (
            Sounder() if hardware.rig.attention.sound and math.isfinite(hardware.speed) else None
        )
        self.messenger = None
        if not hardware.stream.simulated:  # a demo must not wake anyone
            self.messenger = Messenger(
                hardware.calibration_folder, f"labapp: {hardware.rig.name}, {session_name}"
            )
        self._reminded_at = self._reassured_at = time.monotonic()

    @property
    def mute(self) -> bool:
        """Whether the last try made no sound, so that the window should."""
        return bool(self.sounder and self.sounder.mute)

    def announce(self, alarms: Iterable[Alarm]) -> None:
        """Send word of new alarms."""
        for alarm in alarms:
            # A failure to send is not worth a message of its own.
            if not alarm.acknowledged and alarm.name != AlarmName.MESSAGES:
                self.tell(self._describe(alarm))

    def tell(self, text: str) -> None:
        """Send a message, if this test sends any."""
        if self.messenger:
            self.messenger.send(text)

    def follow(self, test: TestState, saved: int) -> None:
        """Keep sound, lines and reminders going. This must be called at least once a second."""
        waiting, settings, now = test.alarms.unacknowledged, self._rig.attention, time.monotonic()
        urgent = any(alarm.name != State.WATCH for alarm in waiting)
        if waiting and self.sounder:
            self.sounder.keep_sounding(urgent)
        if self._outputs:
            latched = [*test.alarms.active, *waiting]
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
            doing = "NO DATA" if test.alarms.find(AlarmName.NO_DATA) else "Still recording"
            states = (
                f"{name} {headline(test, p).state}" for p, name in enumerate(self._rig.names, 1)
            )
            times = f"{hms(test.last_s)}, energised {hms(test.energised_s)}"
            self.tell(f"{doing} at {times}, {saved:,} records on disk. {', '.join(states)}.")

    def close(self) -> None:
        """Let the last messages leave."""
        if self.messenger:
            self.messenger.close()

    def _describe(self, alarm: Alarm) -> str:
        event = alarm.event
        who = f"{self._rig.names[event.position - 1]}: " if event.position else ""
        return f"{who}{alarm.name.upper()} at {hms(alarm.raised_s)}. {event.text}"
