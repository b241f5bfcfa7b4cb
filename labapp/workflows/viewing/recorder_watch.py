"""Whether the recorder is alive and well, as seen from outside it."""

import time

from labapp.recorder.client import phase_of
from labapp.recorder.locks import is_recording
from labapp.recorder.status import Status, read_status
from labapp.testlog import AlarmName, Phase
from labapp.workflows.viewing.timeline import Timeline

_STALE_S = 3.0
_LAST_WORDS_S = 1.5  # the time it may take to read why a recorder has gone
_MANY_RECORDS = 1000  # fewer are read before anybody could read a percentage
_STOPPED = (
    "The recorder has stopped: nothing is recorded or watched. Unless it starts again by itself "
    "within a few seconds, press Resume."
)
_ONLY_IN_MEMORY = (
    "Recording has stopped, and {:,} records are ONLY IN MEMORY. Make room on the disk, and do not "
    "switch the PC off."
)
_DAMAGED = "This session is DAMAGED: {}. File > Verify offers to recover it."


class RecorderWatch:
    """The one alarm that the recorder cannot give is that of its own death."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._alive_at = self._news_at = time.monotonic()
        self._silenced = False
        self.phase = phase_of(timeline.log, is_recording(timeline.path))
        self.status: Status | None = None
        self.has_recorder = False

    def poll(self) -> None:
        """Look again."""
        timeline, now = self._timeline, time.monotonic()
        if not timeline.live:
            return
        self.has_recorder = is_recording(timeline.path)
        # One that has been stopped may stay on, to hold its records until the disk has room.
        stopped = timeline.log.alarms.find(AlarmName.RECORDER_STOPPED)
        if alive := self.has_recorder and not (stopped and self._holds_records):
            self._alive_at = now
            if not self.recording:
                self._news_at = now
        self.status = (read_status(timeline.path) or self.status) if self.has_recorder else None
        just_gone = self.recording and now - self._alive_at <= _LAST_WORDS_S
        self.phase = phase_of(timeline.log, alive or just_gone)
        self._silenced &= self.unwatched
        timeline.stale = self.stale

    @property
    def _holds_records(self) -> bool:
        return bool(self.status and self.status.held)

    @property
    def recording(self) -> bool:
        """Whether this is a live view of a test that is being recorded."""
        return self._timeline.live and self.phase is Phase.RECORDING

    @property
    def takes_alarms(self) -> bool:
        """Whether alarms can be acknowledged and shelved from this view."""
        return self._timeline.live and self.phase is not Phase.ENDED

    @property
    def age_s(self) -> float:
        """How old the newest record is."""
        return time.monotonic() - max(self._timeline.received_at, self._news_at)

    @property
    def stale(self) -> bool:
        """Whether the readings are too old to show as the present."""
        if self.recording:
            no_data = bool(self._timeline.log.alarms.find(AlarmName.NO_DATA))
            return no_data or self.age_s > _STALE_S or self._far_behind
        return self.takes_alarms

    @property
    def _far_behind(self) -> bool:
        timeline = self._timeline
        return timeline.loading and timeline.stored - len(timeline.series.time_s) > _MANY_RECORDS

    @property
    def unwatched(self) -> bool:
        """Whether nothing watches the insulators, though nobody asked for that."""
        if not self.recording:
            return self.takes_alarms and self.phase is Phase.CUT_SHORT
        recorder_says_so = self._timeline.log.alarms.find(AlarmName.NO_DATA)
        return self.age_s > _STALE_S and not (recorder_says_so or self._timeline.loading)

    @property
    def own_alarm(self) -> bool:
        """Whether the alarm for that is waiting to be acknowledged."""
        return self.unwatched and not self._silenced

    @property
    def must_sound(self) -> bool:
        """Whether the window must sound: for its own alarm, or for a recorder that cannot."""
        waiting = self.takes_alarms and self._timeline.log.alarms.unacknowledged
        mute = self.status.mute if self.status else self.phase is not Phase.RECORDING
        return self.own_alarm or bool(waiting and mute)

    def silence(self) -> None:
        """Acknowledge its own alarm."""
        self._silenced = True

    @property
    def trouble(self) -> str:
        """What the banner says, if anything."""
        timeline, parts = self._timeline, []
        if not self.recording and self.status and self.status.held:
            return _ONLY_IN_MEMORY.format(self.status.held.count)
        if self.takes_alarms and self.phase is Phase.CUT_SHORT:
            parts.append(_STOPPED)
        elif self.takes_alarms and self.phase is Phase.PAUSED:
            parts.append("Paused: nothing is recorded or watched until you press Resume.")
        elif self.recording:
            alarms = timeline.log.alarms
            said_elsewhere = [AlarmName.STEP_DUE]
            said_elsewhere += [AlarmName.DISK_SPACE] if alarms.find(AlarmName.DISK_FULL) else []
            chamber = (a for a in alarms.active if not a.position and a.name not in said_elsewhere)
            parts += [alarm.event.text for alarm in chamber]
        if timeline.lack and not self.has_recorder:
            parts.append(_DAMAGED.format(timeline.lack))
        late = self.recording and self.age_s > _STALE_S and not self._timeline.loading
        if late:
            parts.insert(0, f"No new record for {self.age_s:.0f} s.")
        if late or not self.recording:
            parts.append(self._timeline.error)
        return " ".join(filter(None, parts))

    @property
    def summary(self) -> str:
        """The age of the data, and the count of records on disk."""
        timeline, parts = self._timeline, []
        if self.recording:
            parts.append(f"Newest {self.age_s:.0f} s old")
        elif timeline.live:
            parts.append("Ended" if self.phase is Phase.ENDED else "Not recording")
        if self._far_behind:
            parts.append(f"Reading: {100 * len(timeline.series.time_s) / timeline.stored:.0f} %")
        parts.append(f"{timeline.stored:,} records on disk")
        if self.status and self.status.held:
            parts.append(f"{self.status.held.count:,} only in memory")
        return " · ".join(parts)
