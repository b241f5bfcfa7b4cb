"""Everything that has happened, and the buttons that add to it."""

import html

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QPushButton, QTreeWidgetItem, QVBoxLayout, QWidget

from labapp.core import hms
from labapp.gui.forms import entries as forms
from labapp.gui.forms import specimens
from labapp.gui.forms.commands import ReasonForm
from labapp.gui.forms.entries import EntryForm
from labapp.gui.operator_name import Operator
from labapp.gui.widgets import button, choice, row, table
from labapp.testlog import Entry, entries
from labapp.testlog.commands import Enter
from labapp.testlog.sentences import heading
from labapp.workflows.viewing.permissions import takes
from labapp.workflows.viewing.recorder_watch import RecorderWatch
from labapp.workflows.viewing.timeline import Timeline

_MOST_LINES = 1000
_FORMS: dict[type[Entry], type[EntryForm]] = {
    entries.Note: forms.NoteForm,
    entries.SalinityStep: forms.SalinityForm,
    entries.SaltDeposit: forms.EsddForm,
    entries.Verdict: specimens.FlashoverForm,
    entries.Replaced: specimens.ReplaceForm,
    entries.Described: specimens.DescribeForm,
    entries.Removed: specimens.DisconnectForm,
    entries.Inspection: specimens.InspectionForm,
    entries.Result: specimens.ResultForm,
}
_BUTTONS: dict[type[Entry], tuple[str, str]] = {
    entries.Note: ("Note…", "Write a note"),
    entries.SalinityStep: ("Salinity…", "Log a step"),
    entries.Verdict: ("Flashover…", "Confirm, reject or mark one"),
    entries.Result: ("Verdict…", "Passed or failed, and by what criterion"),
}
_OF_A_SPECIMEN: dict[type[Entry], str] = {
    entries.Replaced: "Replace…",
    entries.Removed: "Disconnect or reconnect…",
    entries.Inspection: "Inspection…",
    entries.SaltDeposit: "ESDD…",
    entries.Described: "Describe…",
}
_TEXT_COLUMN = 5


class Logbook(QWidget):
    """Newest first. A correction is a new entry, and the original stays, struck through."""

    chosen = Signal(float)  # a time to look at

    def __init__(
        self, timeline: Timeline, watch: RecorderWatch, operator: Operator, seen: int | None
    ) -> None:
        """`seen` is the number of events there were when the operator last left the window."""
        super().__init__()
        self._timeline, self._watch, self._operator = timeline, watch, operator
        self._seen = seen or 0
        self._listed: list[int] = []
        self._drawn: object = None
        self.buttons = {kind: self._button(kind, *texts) for kind, texts in _BUTTONS.items()}
        self.specimen = QPushButton("Specimen", autoDefault=False)
        self.specimen.setMenu(menu := QMenu(self))
        self.specimen_actions = {kind: menu.addAction(t) for kind, t in _OF_A_SPECIMEN.items()}
        for kind, action in self.specimen_actions.items():
            action.triggered.connect(lambda _=False, kind=kind: self.open_form(kind))
        self.correct = button("Correct…", self._correct, "Replace the selected entry")
        self.withdraw = button("Withdraw…", self._withdraw, "The selected entry was a mistake")
        options = {"Everything": "all", "Entries only": "entries"}
        self.which = choice(
            options | ({} if seen is None else {"Since you left": "new"}), "What to list"
        )
        clock = timeline.log.wall_clock
        widths = {f"Clock ({clock.zone})" if clock.known else "Clock": 23, "Insulator": 13}
        self.lines = table({"Test time": 10, **widths, "What": 17, "By": 15, "Text": 40})

        column = QVBoxLayout(self)
        column.setContentsMargins(6, 6, 6, 6)
        changes = (self.correct, self.withdraw)
        column.addLayout(row(*self.buttons.values(), self.specimen, *changes, None, self.which))
        column.addWidget(self.lines)
        self.which.currentIndexChanged.connect(self.refresh)
        self.lines.itemSelectionChanged.connect(self._enable)
        self.lines.itemDoubleClicked.connect(
            lambda _: self.chosen.emit(timeline.log.events[self._selected() or 0].time_s)
        )

    def open_form(self, kind: type[Entry], corrects: int | None = None) -> None:
        """Open the form for a kind of entry."""
        _FORMS[kind](self, self._timeline, self._operator, corrects).open()

    def refresh(self) -> None:
        """List the events up to the cursor, and those that were added after the end."""
        timeline, which = self._timeline, self.which.currentData()
        events = timeline.log.events
        drawn = (len(events), len(timeline.test.events), which)
        if drawn != self._drawn:
            self._drawn, selected = drawn, self._selected()
            numbers = range(self._seen if which == "new" else 0, len(events))
            listed = (n for n in reversed(numbers) if self._lists(n, which == "entries"))
            self.lines.clear()
            self._listed = [n for n, _ in zip(listed, range(_MOST_LINES), strict=False)]
            self.lines.addTopLevelItems(lines := list(map(self._line, self._listed)))
            if selected in self._listed:
                self.lines.setCurrentItem(lines[self._listed.index(selected)])
        self._enable()

    def _lists(self, number: int, only_entries: bool) -> bool:
        timeline = self._timeline
        event = timeline.log.events[number]
        if only_entries and not isinstance(event, entries.LogbookEntry):
            return False
        later = isinstance(event, Entry) and event.later
        return timeline.live or timeline.at_end or later or event.time_s <= timeline.now_s

    def _button(self, kind: type[Entry], text: str, tip: str) -> QPushButton:
        return button(text, lambda: self.open_form(kind), tip)

    def _enable(self) -> None:
        timeline, watch, selected = self._timeline, self._watch, self._selected()
        for kind, each in self.buttons.items():
            each.setEnabled(takes(timeline, watch, kind))
        for kind, action in self.specimen_actions.items():
            action.setEnabled(takes(timeline, watch, kind))
        if selected is None or not takes(timeline, watch, entries.Withdrawn):
            self.correct.setEnabled(False)
            self.withdraw.setEnabled(False)
        else:
            self.correct.setEnabled(timeline.log.can_be_corrected(selected))
            self.withdraw.setEnabled(timeline.log.can_be_withdrawn(selected))

    def _line(self, number: int) -> QTreeWidgetItem:
        test = self._timeline.log
        event, void = test.events[number], number in test.corrected
        by, what = "", heading(event)
        if isinstance(event, Entry):
            by, what = event.by, f"{what} (later)" if event.later else what
        line = QTreeWidgetItem(
            [
                hms(event.time_s),
                test.wall_clock.text(test.wall_clock.of(event)),
                test.name(event.position),
                "corrected" if void else what,
                by,
                event.text,
            ]
        )
        if signature := test.signature(event):
            line.setToolTip(_TEXT_COLUMN - 1, f"<p>Entry {number}: {html.escape(signature)}</p>")
        font = line.font(_TEXT_COLUMN)
        font.setStrikeOut(void)
        line.setFont(_TEXT_COLUMN, font)
        return line

    def _selected(self) -> int | None:
        lines = self.lines.selectedItems()
        return self._listed[self.lines.indexOfTopLevelItem(lines[0])] if lines else None

    def _correct(self) -> None:
        if (number := self._selected()) is not None:
            event = self._timeline.log.events[number]
            assert isinstance(event, Entry)
            self.open_form(type(event), number)

    def _withdraw(self) -> None:
        if (number := self._selected()) is not None:
            text = (
                f"This stays in the log, struck through: {self._timeline.log.events[number].text}"
            )
            entry = entries.Withdrawn(corrects=number)
            form = (self, self._timeline, self._operator)
            ReasonForm(*form, "Withdraw", text, Enter, entry=entry).open()
