"""Getting somebody's attention: sound, digital lines and messages. A replay has none of these."""

import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from labapp.core import Records, UserError, hms, local_now
from labapp.recorder.alerts import recent, wording
from labapp.recorder.alerts.lines import active_lines, needs_somebody, stay_when_stopped
from labapp.recorder.alerts.messages import Messenger
from labapp.recorder.alerts.ping import Pinger
from labapp.recorder.alerts.sound import Sounder
from labapp.recorder.alerts.status_page import StatusPage
from labapp.recorder.link import Subject
from labapp.recorder.opening import OpenHardware
from labapp.rig import Rig
from labapp.session import open_session
from labapp.testlog import Alarm, AlarmName, Cause, TestState
from labapp.testlog.alarms import FAULT_URGENCY
from labapp.testlog.sentences import phrase

_PICTURE_S = 3600
_UNSENT_S = 60
# With one of these, acknowledged or not, the test is not being kept or watched as it should be.
_NOT_WELL = (AlarmName.NO_DATA, AlarmName.DISK_FULL, AlarmName.MONITOR, AlarmName.MESSAGES)


def subject_of(path: Path, rig: Rig, messages_folder: Path | None, speed: float) -> Subject:
    """Return what the supervisor needs. A simulated test has no folder: it must wake nobody."""
    return Subject(
        str(path.resolve()),
        f"labapp: {rig.name}, {path.name}",
        str(messages_folder.resolve()) if messages_folder else None,
        rig.attention.sound and math.isfinite(speed),
        60 * rig.attention.repeat_min,
    )


class Annunciator:
    """Follows the alarm list."""

    def __init__(self, path: Path, hardware: OpenHardware, test: TestState) -> None:
        rig, folder, real = hardware.rig, hardware.calibration_folder, not hardware.stream.simulated
        self._test, self._settings, self._outputs = test, rig.attention, hardware.outputs
        self.subject = subject_of(path, rig, folder if real else None, hardware.speed)
        self._sounder = Sounder() if self.subject.sound else None
        self._messenger = self._pinger = self._page = None
        self._recent = recent.RecentCurrents(len(rig.names))
        self._measured_kv: float | None = None
        if real:
            self._messenger = Messenger(folder, self.subject.title, hardware.had_addresses)
            self._pinger = Pinger(folder)
            self._pinger.start()
        if rig.attention.status_folder:
            self._page = StatusPage(path, rig, test, self._recent)
        if real or self._page:
            with suppress(UserError), open_session(path) as session:
                first = max(session.counts["records"] - recent.KEPT_S, 0)
                self._recent.add(session.records(recent.COLUMNS, first))
        if self._outputs:
            self._outputs.stay_on_closing = True  # if the recorder fails, the watchdog must bark
        self._reassured_at = time.monotonic()
        # Word of an alarm may have been lost with the recorder that raised it.
        fresh = [a for a in test.alarms.unacknowledged if a.raised_s > test.last_s - _UNSENT_S]
        lost = any(alarm.position or alarm.urgency > FAULT_URGENCY for alarm in fresh)
        self._reminded_at = -math.inf if lost else time.monotonic()

    @property
    def mute(self) -> bool:
        """Whether the last try made no sound, so that the window should."""
        return bool(self._sounder and self._sounder.mute)

    @property
    def has_addresses(self) -> bool:
        """Whether the test's messages have somewhere to go, or should have."""
        return bool(self._messenger and self._messenger.file.expected)

    def troubles(self) -> dict[str, Cause | None]:
        """Return what is wrong with each way of reaching somebody, by the name of its alarm."""
        return {
            AlarmName.MESSAGES: self._messenger.trouble if self._messenger else None,
            AlarmName.PING: self._pinger.trouble if self._pinger else None,
            AlarmName.STATUS_PAGE: self._page.trouble if self._page else None,
        }

    def see(self, records: Records) -> None:
        """Take the newest records."""
        self._recent.add(records)
        kv = float(records["voltage_kv"][-1]) if "voltage_kv" in records.columns else math.nan
        self._measured_kv = None if math.isnan(kv) else kv

    def announce(self, alarms: Iterable[Alarm]) -> None:
        """Send word of new alarms."""
        for alarm in alarms:
            if not alarm.acknowledged:
                self._tell_of(alarm)

    def tell(self, text: str, urgency: int = FAULT_URGENCY) -> None:
        """Send a message with the clock time, if this test sends any."""
        if self._messenger:
            clock = wording.clock_text(self._test, local_now())
            self._messenger.send(phrase("message", text=text, clock=clock), urgency)

    def follow(self, saved: int) -> None:
        """Keep sound, lines and reminders going. This must be called at least once a second."""
        test, now = self._test, time.monotonic()
        waiting, urgent = test.alarms.unacknowledged, needs_somebody(test)
        if waiting and self._sounder:
            self._sounder.keep_sounding(urgent)
        if self._outputs:
            self._outputs.set(active_lines(test))
        if self._pinger and not urgent and not any(map(test.alarms.find, _NOT_WELL)):
            self._pinger.all_is_well()
        if self._page:
            self._page.follow(self._measured_kv)

        if not urgent:
            self._reminded_at = now
        elif now - self._reminded_at >= self.subject.repeat_s:
            self._reminded_at = now
            worst = max(waiting, key=lambda alarm: (alarm.urgency, alarm.number))
            self._tell_of(worst, phrase("reminder", count=len(waiting), several=len(waiting) > 1))
        if now - self._reassured_at >= 3600 * self._settings.still_recording_h:
            self._reassured_at = now
            key = "still no data" if test.alarms.find(AlarmName.NO_DATA) else "still recording"
            text = phrase(key, time=hms(test.last_s), saved=saved)
            self.tell(f"{text} {wording.situation(test, self._measured_kv)}", urgency=0)

    def leave_the_lines(self) -> None:
        """Set the lines as a test with no recorder needs them."""
        if self._outputs:
            self._outputs.set(active_lines(self._test))
            self._outputs.stay_on_closing = stay_when_stopped(self._test)

    def stop(self) -> None:
        """Stop saying to the outside that the test is being recorded."""
        if self._pinger:
            self._pinger.close()
        if self._page:
            self._page.stop()

    def close(self, say: Callable[[str], None]) -> None:
        """Let the last messages, and the last page, leave."""
        if self._messenger and (count := self._messenger.close()):
            say(phrase("not sent", count=count))
        if self._page:
            self._page.close()

    def _tell_of(self, alarm: Alarm, opening: str = "") -> None:
        if not self._messenger:
            return
        test, currents, draw = self._test, self._recent.last(_PICTURE_S), None
        if len(currents.time_s):
            end = test.wall_clock.at(float(currents.time_s[-1]))
            draw = cache(partial(recent.draw, currents, test.header.names, end))
        text = opening + wording.of_alarm(test, alarm, self._measured_kv)
        self._messenger.send(text, alarm.urgency, draw)
