"""Whether the recorder is alive and well, as seen from the window. No Qt here."""

import time

from labapp.core import Kind
from labapp.gui.timeline import Timeline
from labapp.recorder.client import is_recording
from labapp.recorder.status import Status, read_status

_STALE_S = 3.0
_LAST_WORDS_S = 1.5  # the time it may take to read why a recorder has gone
_TURNS = (Kind.STARTED, Kind.RESUMED, Kind.PAUSED, Kind.ENDED)


class RecorderWatch:
    """The one alarm that the recorder cannot give is that of its own death."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._alive_at = self._news_at = time.monotonic()
        self.phase = "replay"  # or recording, paused, ended or lost
        if timeline.live:
            self.phase = "recording" if is_recording(timeline.path) else "paused"
        self.status: Status | None = None

    def poll(self) -> None:
        """Look again."""
        timeline, now = self._timeline, time.monotonic()
        if not timeline.live:
            return
        last = next((e.kind for e in reversed(timeline.events) if e.kind in _TURNS), None)
        alive = is_recording(timeline.path)
        if alive:
            self._alive_at = now
            status = read_status(timeline.path) or self.status
            if self.phase != "recording" or (
                status and self.status and status.held > self.status.held
            ):
                self._news_at = now
            self.status = status
        if last in (Kind.ENDED, Kind.PAUSED):
            self.phase = last.value
        elif alive:
            self.phase = "recording"
        elif now - self._alive_at > _LAST_WORDS_S and not timeline.loading:
            self.phase = "lost"
        if self.phase != "recording":
            self.status = None

    @property
    def age_s(self) -> float:
        """How old the newest record is."""
        return time.monotonic() - max(self._timeline.received_at, self._news_at)

    @property
    def stale(self) -> bool:
        """Whether the readings are too old to show as the present."""
        if self.phase == "recording":
            return self.age_s > _STALE_S and not self._timeline.loading
        return self.phase in ("paused", "lost")

    @property
    def unwatched(self) -> bool:
        """Whether nothing watches the insulators, though nobody asked for that."""
        recorder_says_so = self._timeline.board.is_active("no data")
        return self.phase == "lost" or (
            self.phase == "recording" and self.stale and not recorder_says_so
        )

    @property
    def trouble(self) -> str:
        """What the banner says, if anything."""
        if self.phase == "lost":
            return "The recorder has stopped: nothing is recorded or watched. Press Resume."
        if self.phase == "paused":
            return "Paused: nothing is recorded or watched until you press Resume."
        faults = self.status.faults if self.status else []
        if self.stale:
            faults = [f"No new record for {self.age_s:.0f} s.", *faults]
        return " ".join(
            filter(None, [*faults, self._timeline.error * (self.stale or not self._timeline.live)])
        )

    @property
    def summary(self) -> str:
        """The age of the data, and the count of records on disk."""
        timeline = self._timeline
        parts = [f"{timeline.stored:,} records on disk"]
        if timeline.loading and timeline.stored - len(timeline.time_s) > 1000:
            parts.insert(0, f"Reading: {100 * len(timeline.time_s) / timeline.stored:.0f} %")
        if self.status and self.status.held:
            parts.append(f"{self.status.held:,} only in memory")
        doing = {
            "recording": f"Recording · newest {self.age_s:.0f} s old",
            "ended": "Ended",
            "replay": "",
        }
        return " · ".join(filter(None, [doing.get(self.phase, "Not recording"), *parts]))
