"""The list of alarms."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QTreeWidgetItem, QVBoxLayout, QWidget

from labapp.core import UserError, hms
from labapp.gui.dialogs import tell
from labapp.gui.fitting import WrappedCells
from labapp.gui.forms.commands import PATIENCE_S, ReasonForm, SignedForm
from labapp.gui.operator_name import Operator
from labapp.gui.theme import Theme, sign
from labapp.gui.widgets import button, choice, label, row, table
from labapp.testlog import Alarm
from labapp.testlog.alarms import FROM_RECORDS, NEVER_SHELVED
from labapp.testlog.commands import LONGEST_SHELF_MIN, Shelve, Unshelve
from labapp.workflows import log
from labapp.workflows.viewing.recorder_watch import RecorderWatch
from labapp.workflows.viewing.timeline import Timeline

_MOST_LINES = 300
_CALLING = "QPushButton {background: #d32f2f; color: white; border-radius: 6px}"
_SHELVES_MIN = {"15 minutes": 15, "1 hour": 60, "8 hours": LONGEST_SHELF_MIN}


class ShelveForm(SignedForm):
    """For how long, and why."""

    def __init__(
        self, parent: QWidget, timeline: Timeline, operator: Operator, alarm: Alarm
    ) -> None:
        title = f"Shelve {alarm.name} on {timeline.log.name(alarm.position)}"
        super().__init__(parent, timeline, operator, title, "Shelve")
        self._alarm = alarm
        self.length = choice(_SHELVES_MIN, "For")
        self.fields.addRow("For", self.length)
        self.ask_reason()

    def submit(self) -> None:
        alarm, minutes = self._alarm, self.length.currentData()
        self.give(Shelve, position=alarm.position, alarm=alarm.name, minutes=minutes)


class AlarmPanel(QWidget):
    """What needs attention first, then the rest, newest first."""

    chosen = Signal(float)  # a time to look at

    def __init__(self, timeline: Timeline, watch: RecorderWatch, operator: Operator) -> None:
        super().__init__()
        self._timeline, self._watch, self._operator = timeline, watch, operator
        self._drawn: object = None
        self._listed: list[Alarm] = []
        self._waiting: list[Alarm] = []  # as on screen: a newer alarm must keep sounding
        self.heading = label("Alarms", bold=True)
        self.acknowledge = button("Acknowledge", self._acknowledge, "I have seen these", "F9")
        self.shelve = button("Shelve…", self._shelve, "Keep the selected alarm quiet, or lift that")
        self.lines = table({"Test time": 10, "Insulator": 13, "Alarm": 20, "Now": 18, "Reason": 40})
        WrappedCells(self.lines)
        self.acknowledge.setFont(label("", 1.7, bold=True).font())
        self.acknowledge.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Expanding)
        self.acknowledge.setMinimumSize(210, 52)

        side = QVBoxLayout()
        side.setSpacing(2)
        side.addWidget(self.acknowledge, 1)
        side.addLayout(row(self.heading, self.shelve))
        whole = QHBoxLayout(self)
        whole.setContentsMargins(0, 0, 0, 0)
        whole.addWidget(self.lines, 1)
        whole.addLayout(side)
        self.heading.setVisible(timeline.live)
        self.acknowledge.setVisible(timeline.live)
        self.shelve.setVisible(timeline.live)
        self.lines.itemSelectionChanged.connect(self._enable_shelving)
        self.lines.itemDoubleClicked.connect(
            lambda line: self.chosen.emit(self._alarm(line).event.time_s)
        )

    def refresh(self, theme: Theme) -> None:
        """List the alarms up to the cursor. Only a test that has not ended has new ones."""
        test, is_open = self._timeline.test, self._watch.takes_alarms
        self._waiting = list(test.alarms.unacknowledged) if is_open else []
        self.heading.setText(f"{len(self._waiting)} new" if self._waiting else "No new alarm")
        self.acknowledge.setEnabled(bool(self._waiting) or self._watch.own_alarm)
        style = _CALLING if self.acknowledge.isEnabled() else ""
        if style != self.acknowledge.styleSheet():
            self.acknowledge.setStyleSheet(style)
        drawn = (len(test.events), theme, is_open, self._timeline.over, self._watch.stale)
        if drawn == self._drawn:
            return
        self._drawn, selected = drawn, self._selected()

        def importance(alarm: Alarm) -> tuple[int, bool, int]:
            new = is_open and not alarm.acknowledged
            return alarm.urgency if new else 0, alarm.active, alarm.number

        self.lines.clear()
        self._listed = sorted(test.alarms.all, key=importance, reverse=True)[:_MOST_LINES]
        for alarm in self._listed:
            line = self._line(alarm, theme, is_open and not alarm.acknowledged)
            self.lines.addTopLevelItem(line)
            line.setSelected(alarm is selected)
        self._enable_shelving()

    def needed_px(self) -> int:
        """Return the height that shows every new alarm whole, or 0 if there is none."""
        lines, new = self.lines, range(min(len(self._waiting), len(self._listed)))
        heights = [lines.sizeHintForRow(line) for line in new]
        return sum(heights) + self.height() - lines.viewport().height() if heights else 0

    def _alarm(self, line: QTreeWidgetItem) -> Alarm:
        return self._listed[self.lines.indexOfTopLevelItem(line)]

    def _selected(self) -> Alarm | None:
        return next(map(self._alarm, self.lines.selectedItems()), None)

    def _is_shelved(self, alarm: Alarm) -> bool:
        return (alarm.position, alarm.name) in self._timeline.test.alarms.shelves

    def _enable_shelving(self) -> None:
        alarm = self._selected()
        self.shelve.setText("Lift the shelf…" if alarm and self._is_shelved(alarm) else "Shelve…")
        can = alarm is not None and alarm.name not in NEVER_SHELVED
        self.shelve.setEnabled(can and self._watch.takes_alarms)

    def _acknowledge(self) -> None:
        self._watch.silence()
        self.acknowledge.setEnabled(False)
        waiting, self._waiting = self._waiting, []
        if waiting:
            by = self._operator.name or self._timeline.header.sheet.default_name()
            try:
                for remark in log.acknowledge(self._timeline.path, waiting, by, PATIENCE_S):
                    tell(self, remark)
            except UserError as error:
                self._waiting = waiting
                self.acknowledge.setEnabled(True)
                tell(self, str(error))

    def _shelve(self) -> None:
        if not (alarm := self._selected()):
            return
        form = (self, self._timeline, self._operator)
        if self._is_shelved(alarm):
            text = "The alarm sounds again if its cause is still there."
            ReasonForm(
                *form, "Lift the shelf", text, Unshelve, position=alarm.position, alarm=alarm.name
            ).open()
        else:
            ShelveForm(*form, alarm).open()

    def _line(self, alarm: Alarm, theme: Theme, new: bool) -> QTreeWidgetItem:
        test, over = self._timeline.test, self._timeline.over
        # With no records, nobody knows whether what they showed still holds.
        unknown = self._watch.stale and alarm.name in FROM_RECORDS
        up = "not measured now" if unknown else "active"
        now = "open at the end" if over else up
        if alarm.cleared_s is not None:
            now = f"cleared at {hms(alarm.cleared_s)}"
        if (shelf := test.alarms.shelves.get((alarm.position, alarm.name))) and not over:
            now = f"{up if alarm.active else 'cleared'}, shelved until {hms(shelf.until_s)}"
        cells = [hms(alarm.raised_s), test.name(alarm.position), sign(alarm.name)]
        line = QTreeWidgetItem([*cells, f"NEW, {now}" if new else now, alarm.event.text])
        if new or (alarm.active and not (over or unknown)):
            back, text = theme.colours(alarm.name)
            line.setBackground(2, QColor(back))
            line.setForeground(2, QColor(text))
        for column in range(4):
            font = line.font(column)
            font.setBold(new)
            line.setFont(column, font)
        return line
