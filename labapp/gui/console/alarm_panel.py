"""The list of alarms."""

from datetime import datetime

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHBoxLayout, QMenu, QTreeWidgetItem, QVBoxLayout, QWidget

from labapp.core import hms
from labapp.gui.theme import Theme, sign
from labapp.gui.timeline import Timeline
from labapp.gui.widgets import button, label, table
from labapp.monitor.board import Alarm
from labapp.recorder.commands import LONGEST_SHELF_MIN, NEVER_SHELVED

_MOST_LINES = 300
_SHELVES_MIN = {"15 minutes": 15, "1 hour": 60, "8 hours": LONGEST_SHELF_MIN}


class AlarmList(QWidget):
    """What needs attention first, then the rest, newest first."""

    acknowledged = Signal(int)  # with the number of events that were on screen
    shelved = Signal(int, str, int)  # position, alarm and minutes
    chosen = Signal(float)  # a time to look at

    def __init__(self, timeline: Timeline) -> None:
        super().__init__()
        self._timeline = timeline
        self._drawn: tuple[int, Theme, bool] = (0, Theme(*[""] * 6), False)
        self._listed: list[Alarm] = []
        self.heading = label("Alarms", bold=True)
        self.acknowledge = button(
            "Acknowledge", lambda: self.acknowledged.emit(self._drawn[0]), "I have seen these", "F9"
        )
        self.shelve = button("Shelve", lambda: None, "Keep the selected alarm quiet for a while")
        self.shelve.setMenu(menu := QMenu(self))
        for text, minutes in _SHELVES_MIN.items():
            menu.addAction(text).triggered.connect(
                lambda _=False, minutes=minutes: self._shelve(minutes)
            )
        self.lines = table({"Test time": 10, "Insulator": 14, "Alarm": 24, "Now": 25, "Reason": 40})
        self.lines.setTextElideMode(Qt.TextElideMode.ElideRight)

        side = QVBoxLayout()
        for widget in (self.heading, self.acknowledge, self.shelve):
            side.addWidget(widget)
        side.addStretch()
        whole = QHBoxLayout(self)
        whole.setContentsMargins(0, 0, 0, 0)
        whole.addWidget(self.lines, 1)
        whole.addLayout(side)
        self.acknowledge.setVisible(timeline.live)
        self.shelve.setVisible(timeline.live)
        self.lines.itemSelectionChanged.connect(self._enable_shelving)
        self.lines.itemDoubleClicked.connect(
            lambda line: self.chosen.emit(self._alarm(line).event.time_s)
        )

    def refresh(self, theme: Theme, is_open: bool, window_sounding: bool) -> None:
        """List the alarms up to the cursor. Only a test that has not ended has new ones."""
        board = self._timeline.board
        waiting = len(board.unacknowledged) if is_open else 0
        self.heading.setText(f"Alarms: {waiting} new" if waiting else "Alarms")
        self.acknowledge.setEnabled(bool(waiting) or window_sounding)
        if self._drawn == (board.events_seen, theme, is_open):
            return
        self._drawn, selected = (board.events_seen, theme, is_open), self._selected()
        alarms = sorted(
            board.alarms, key=lambda a: (is_open and not a.acknowledged, a.active, a.number)
        )
        self.lines.clear()
        self._listed = alarms[: -_MOST_LINES - 1 : -1]
        for alarm in self._listed:
            self.lines.addTopLevelItem(
                line := self._line(alarm, theme, is_open and not alarm.acknowledged)
            )
            line.setSelected(alarm is selected)
        self._enable_shelving()

    def _alarm(self, line: QTreeWidgetItem) -> Alarm:
        return self._listed[self.lines.indexOfTopLevelItem(line)]

    def _selected(self) -> Alarm | None:
        return next(map(self._alarm, self.lines.selectedItems()), None)

    def _enable_shelving(self) -> None:
        alarm = self._selected()
        self.shelve.setEnabled(
            self._drawn[2] and alarm is not None and alarm.name not in NEVER_SHELVED
        )

    def _shelve(self, minutes: int) -> None:
        if alarm := self._selected():
            self.shelved.emit(alarm.event.position, alarm.name, minutes)

    def _line(self, alarm: Alarm, theme: Theme, new: bool) -> QTreeWidgetItem:
        event, timeline = alarm.event, self._timeline
        now = "active" if alarm.cleared_s is None else f"cleared at {hms(alarm.cleared_s)}"
        if alarm.active and (until := timeline.board.shelves.get((event.position, alarm.name))):
            now = f"active, shelved until {datetime.fromtimestamp(until).astimezone():%H:%M}"
        line = QTreeWidgetItem(
            [
                hms(event.time_s),
                timeline.name(event.position),
                sign(alarm.name),
                "NEW, " * new + now,
                event.text,
            ]
        )
        if alarm.active or new:
            back, text = theme.colours(alarm.name)
            line.setBackground(2, QColor(back))
            line.setForeground(2, QColor(text))
        for column in range(4):
            font = line.font(column)
            font.setBold(new)
            line.setFont(column, font)
        return line
