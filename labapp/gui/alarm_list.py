"""The list of alarms."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from labapp.alarms import Alarm
from labapp.gui.theme import SIGNS, Theme
from labapp.gui.timeline import Timeline
from labapp.gui.widgets import button, label, row, table
from labapp.records import State, clock

_MOST_LINES = 300


class AlarmList(QWidget):
    """What needs attention first, then the rest, newest first."""

    acknowledged = Signal(int)  # with the number of events that were on screen

    def __init__(self, timeline: Timeline) -> None:
        super().__init__()
        self._timeline = timeline
        self._drawn: tuple[int, Theme] | None = None
        self.heading = label("Alarms", bold=True)
        self.acknowledge = button("Acknowledge", self._acknowledge, "I have seen these", "F9")
        self.lines = table({"Test time": 11, "Insulator": 16, "Alarm": 19, "Now": 25, "Reason": 40})

        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(row(self.heading, None, self.acknowledge))
        column.addWidget(self.lines)
        self.acknowledge.setVisible(timeline.live)

    def refresh(self, theme: Theme) -> None:
        """List the alarms up to the cursor."""
        board, live = self._timeline.board, self._timeline.live
        if self._drawn == (board.events_seen, theme):
            return
        self._drawn = (board.events_seen, theme)
        waiting = len(board.unacknowledged) if live else 0
        self.heading.setText(f"Alarms: {waiting} to acknowledge" if waiting else "Alarms")
        self.acknowledge.setEnabled(bool(waiting))
        alarms = sorted(
            board.alarms, key=lambda a: (live and not a.acknowledged, a.active, a.number)
        )
        self.lines.clear()
        self.lines.addTopLevelItems([self._line(a, theme) for a in alarms[: -_MOST_LINES - 1 : -1]])

    def _acknowledge(self) -> None:
        if self._drawn:
            self.acknowledged.emit(self._drawn[0])

    def _line(self, alarm: Alarm, theme: Theme) -> QTreeWidgetItem:
        event, timeline = alarm.event, self._timeline
        now = "active" if alarm.cleared_s is None else f"cleared at {clock(alarm.cleared_s)}"
        new = timeline.live and not alarm.acknowledged
        line = QTreeWidgetItem(
            [
                clock(event.time_s),
                timeline.header.names[event.position - 1] if event.position else "Chamber",
                SIGNS[State(alarm.name)] if event.state else f"■ {alarm.name.upper()}",
                f"NEW, {now}" if new else now,
                event.text,
            ]
        )
        line.setData(0, Qt.ItemDataRole.UserRole, alarm.number)
        if alarm.active or new:
            back, text = theme.colours(alarm.name)
            line.setBackground(2, QColor(back))
            line.setForeground(2, QColor(text))
        for column in range(line.columnCount()):
            font = line.font(column)
            font.setBold(new)
            line.setFont(column, font)
        return line
