"""Pause, speed and seek for a replay."""

import math
import time

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSlider, QWidget

from labapp.core import hms
from labapp.gui.widgets import button, choice, label, row
from labapp.workflows.viewing.timeline import Timeline

_SPEEDS = (1.0, 10.0, 30.0, 100.0, 300.0, 1000.0, 10_000.0, math.inf)


class ReplayBar(QWidget):
    """Moves the timeline's cursor."""

    def __init__(self, timeline: Timeline, speed: float) -> None:
        super().__init__()
        self._timeline = timeline
        self._wanted_s = 0.0  # may be ahead of what has been read
        self._ticked = time.monotonic()
        self.play = button("Play", self._start_over, "Play or pause", "Space")
        self.play.setCheckable(True)
        self.previous = button("◀ Event", lambda: self._jump(-1), "The event before", "PgUp")
        self.next = button("Event ▶", lambda: self._jump(1), "The next event", "PgDown")
        speeds = sorted({*_SPEEDS, speed})
        self.speed = choice({"Max" if math.isinf(s) else f"{s:g}x": s for s in speeds}, "Speed")
        self.speed.setCurrentIndex(speeds.index(speed))
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(math.ceil(timeline.duration_s))
        self.slider.setPageStep(max(self.slider.maximum() // 20, 1))
        self.slider.setSingleStep(10)
        end = label(hms(timeline.duration_s))
        self.setLayout(row(self.play, self.speed, self.previous, self.next, self.slider, end))
        self.play.toggled.connect(self._toggled)
        self.play.setChecked(True)
        self.slider.valueChanged.connect(self.seek)

    def seek(self, time_s: float) -> None:
        """Go to a time."""
        self._wanted_s = time_s
        self._timeline.seek(time_s)

    def tick(self) -> None:
        """Advance by the time that has passed."""
        timeline, now = self._timeline, time.monotonic()
        passed_s, self._ticked = now - self._ticked, now
        if self.play.isChecked() and not self.slider.isSliderDown():
            self._wanted_s += max(passed_s, 1e-6) * self.speed.currentData()
            for first_s, last_s in timeline.series.gaps_s:
                if first_s < self._wanted_s < last_s:
                    self._wanted_s = last_s  # nobody wants to watch a night's pause
        self.seek(min(self._wanted_s, timeline.duration_s))
        if timeline.at_end:
            self.play.setChecked(False)
        self.slider.blockSignals(True)
        self.slider.setValue(round(self._wanted_s))
        self.slider.blockSignals(False)

    def _toggled(self, playing: bool) -> None:
        self.play.setText("Pause" if playing else "Play")
        self.play.setShortcut("Space")  # setting the text clears it

    def _start_over(self) -> None:
        if self.play.isChecked() and self._wanted_s >= self._timeline.duration_s:
            self.seek(0)

    def _jump(self, direction: int) -> None:
        times_s = self._timeline.replay.times_s if self._timeline.replay else []
        distances = (direction * (time_s - self._wanted_s) for time_s in times_s)
        if nearest := min((distance for distance in distances if distance > 0.5), default=0):
            self.play.setChecked(False)
            self.seek(self._wanted_s + direction * nearest)
