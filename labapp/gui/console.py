"""The page of one test, live or replayed."""

import time

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSplitter, QTabWidget, QVBoxLayout, QWidget

from labapp.gui.alarm_list import AlarmList
from labapp.gui.replay_bar import ReplayBar
from labapp.gui.theme import Theme
from labapp.gui.tiles import Tiles
from labapp.gui.timeline import Timeline
from labapp.gui.trends import Trends
from labapp.gui.widgets import clipped_label, label, row
from labapp.recorder.client import is_recording, send
from labapp.records import Kind, clock

_STALE_S = 3.0
_MARK_STYLE = "background: #1f6fb5; color: white; border-radius: 4px; padding: 3px 14px"


class Console(QWidget):
    """Tiles, plots and alarms, with what the recorder is doing."""

    status_changed = Signal()

    def __init__(self, timeline: Timeline, theme: Theme, speed: float = 1.0) -> None:
        super().__init__()
        self.timeline, self._theme = timeline, theme
        self.status = "recording" if timeline.live else "replay"
        self._drawn: object = None
        self._gone_since: float | None = None

        marks = [] if timeline.live else ["REPLAY"]
        marks += ["SIMULATED"] if timeline.header.origin == "simulated" else []
        self.mark = label(" · ".join(marks), 1.7, bold=True)
        self.mark.setStyleSheet(_MARK_STYLE)
        self.time = label("", 1.7, bold=True)
        self.title = clipped_label(timeline.path.name, 1.2)
        self.health = label()
        self.banner = label("", 1.4, bold=True, wrap=True)
        self.tiles = Tiles(timeline.header.names)
        self.trends = Trends(timeline, theme)
        self.alarms = AlarmList(timeline)
        self.replay = None if timeline.live else ReplayBar(timeline, speed)
        self.tabs = QTabWidget(tabBarAutoHide=True)
        self.tabs.addTab(self.trends, "Trends")
        self.splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self.splitter.addWidget(self.tabs)
        self.splitter.addWidget(self.alarms)
        self.splitter.setSizes([1000, 330])

        top = row(self.mark, self.time, self.title, self.health, stretch=self.title)
        top.setSpacing(14)
        column = QVBoxLayout(self)
        column.addLayout(top)
        column.addWidget(self.banner)
        column.addWidget(self.tiles)
        if self.replay:
            column.addWidget(self.replay)
        column.addWidget(self.splitter, 1)
        self.mark.setVisible(bool(marks))
        self.banner.hide()

        self.tiles.chosen.connect(self.trends.single_out)
        self.alarms.acknowledged.connect(lambda seen: self.command("acknowledge", events_seen=seen))

    def command(self, command: str, **arguments: object) -> None:
        """Send a command to the recorder, if there is one."""
        if self.status == "recording":
            send(self.timeline.path, command, **arguments)

    def restyle(self, theme: Theme) -> None:
        """Change between light and dark."""
        self._theme, self._drawn = theme, None
        self.trends.restyle(theme)

    def tick(self) -> None:
        """Take in what is new, and redraw if anything has changed."""
        timeline = self.timeline
        timeline.poll()
        if self.replay:
            self.replay.tick()
        else:
            self._check_recorder()
        age_s = time.monotonic() - timeline.received_at
        stale = timeline.live and age_s > _STALE_S and not timeline.loading
        self._show_health(age_s, stale)

        drawn = (
            timeline.now_s,
            timeline.board.events_seen,
            len(timeline.shown.values),
            stale,
            self.size(),
        )
        if drawn != self._drawn:
            self._drawn = drawn
            self.time.setText(clock(timeline.now_s))
            self.tiles.refresh(timeline, self._theme, stale)
            self.alarms.refresh(self._theme)
            self.trends.refresh()

    def _check_recorder(self) -> None:
        status = "recording"
        if not is_recording(self.timeline.path):
            turns = (Kind.STARTED, Kind.RESUMED, Kind.PAUSED, Kind.ENDED)
            last = next((e.kind for e in reversed(self.timeline.events) if e.kind in turns), None)
            self._gone_since = self._gone_since or time.monotonic()
            if last in (Kind.PAUSED, Kind.ENDED):
                status = last.value
            elif time.monotonic() - self._gone_since > 1.5:  # its last words take a moment to read
                status = "lost"
        else:
            self._gone_since = None
        if status != self.status:
            self.status = status
            self.timeline.received_at = time.monotonic() if status == "recording" else 0.0
            self.status_changed.emit()

    def _show_health(self, age_s: float, stale: bool) -> None:
        timeline = self.timeline
        text = f"{timeline.stored:,} records on disk"
        if timeline.loading and timeline.stored - len(timeline.time_s) > 1000:
            text = f"Reading: {100 * len(timeline.time_s) / timeline.stored:.0f} % · {text}"
        if self.status == "recording":
            text = f"Recording · newest {age_s:.0f} s old · {text}"
        elif timeline.live:
            text = f"{'Ended' if self.status == 'ended' else 'Not recording'} · {text}"
        self.health.setText(text)

        trouble = timeline.error if stale or not timeline.live else ""
        if self.status == "lost":
            trouble = "The recorder has stopped: nothing is recorded or watched. Press Resume."
        elif self.status == "paused":
            trouble = "Paused: nothing is recorded or watched until you press Resume."
        elif self.status == "recording" and stale:
            trouble = trouble or f"No new record for {age_s:.0f} s: the insulators are not watched."
        if trouble != self.banner.text():
            back, colour = self._theme.colours("fault")
            self.banner.setStyleSheet(f"background: {back}; color: {colour}; padding: 6px 12px")
            self.banner.setText(trouble)
            self.banner.setVisible(bool(trouble))
