"""Everything that has happened, and the buttons that add to it."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QTreeWidgetItem, QVBoxLayout, QWidget

from labapp.core import Kind, corrected, hms
from labapp.gui.forms.entries import DisconnectForm, EsddForm, FlashoverForm, NoteForm, SalinityForm
from labapp.gui.timeline import Timeline
from labapp.gui.widgets import button, choice, row, table
from labapp.recorder.commands import ENTRY_KINDS

_MOST_LINES = 1000


class Logbook(QWidget):
    """Newest first. A correction is a new entry, and the original stays, struck through."""

    chosen = Signal(float)  # a time to look at

    def __init__(self, timeline: Timeline, seen: int | None) -> None:
        """`seen` is the number of events there were when the operator last left the window."""
        super().__init__()
        self._timeline, self._seen = timeline, seen or 0
        self._drawn: object = None
        self._open = False
        self.note = button("Note…", lambda: NoteForm(self, timeline).open(), "Write a note")
        self.salinity = button(
            "Salinity…", lambda: SalinityForm(self, timeline).open(), "Log a step"
        )
        self.flashover = button(
            "Flashover…",
            lambda: FlashoverForm(self, timeline).open(),
            "Confirm, reject or mark one",
        )
        self.specimen = button(
            "Disconnect…",
            lambda: DisconnectForm(self, timeline).open(),
            "A specimen, or reconnect it",
        )
        self.correct = button("Correct…", self._correct, "The selected note or salinity step")
        self.esdd = button(
            "ESDD…", lambda: EsddForm(self, timeline, self._open).open(), "Work out a salt deposit"
        )
        options = {"Everything": "all", "Entries only": "entries"}
        self.which = choice(
            options | ({} if seen is None else {"Since you left": "new"}), "What to list"
        )
        self.lines = table({"Test time": 11, "Clock": 17, "Insulator": 16, "What": 16, "Text": 40})

        column = QVBoxLayout(self)
        column.setContentsMargins(6, 6, 6, 6)
        column.addLayout(
            row(
                self.note,
                self.salinity,
                self.flashover,
                self.specimen,
                self.correct,
                self.esdd,
                None,
                self.which,
            )
        )
        column.addWidget(self.lines)
        self.which.currentIndexChanged.connect(lambda: self.refresh(self._open))
        self.lines.itemSelectionChanged.connect(lambda: self.refresh(self._open))
        self.lines.itemDoubleClicked.connect(
            lambda _: self.chosen.emit(timeline.events[self._selected() or 0].time_s)
        )

    def refresh(self, is_open: bool) -> None:
        """List the events up to the cursor. Only a test that has not ended takes entries."""
        timeline, which, selected = self._timeline, self.which.currentData(), self._selected()
        self._open = is_open
        for each in (self.note, self.salinity, self.flashover, self.specimen):
            each.setEnabled(is_open)
        correctable = selected is not None and timeline.events[selected].kind in (
            Kind.NOTE,
            Kind.SALINITY,
        )
        self.correct.setEnabled(is_open and correctable)
        if self._drawn == (timeline.board.events_seen, which):
            return
        self._drawn = (timeline.board.events_seen, which)
        events = timeline.events[: timeline.board.events_seen]
        numbers = range(self._seen if which == "new" else 0, len(events))
        listed = [n for n in numbers if which != "entries" or events[n].kind in ENTRY_KINDS]
        void = corrected(events)
        self.lines.clear()
        self.lines.addTopLevelItems(
            [self._line(n, n in void) for n in listed[: -_MOST_LINES - 1 : -1]]
        )
        for line in filter(
            None, map(self.lines.topLevelItem, range(self.lines.topLevelItemCount()))
        ):
            if line.data(0, Qt.ItemDataRole.UserRole) == selected:
                self.lines.setCurrentItem(line)

    def _line(self, number: int, void: bool) -> QTreeWidgetItem:
        timeline = self._timeline
        event = timeline.events[number]
        line = QTreeWidgetItem(
            [
                hms(event.time_s),
                timeline.clock_text(event.time_s),
                timeline.name(event.position),
                "corrected" if void else str(event.state or event.kind),
                event.text,
            ]
        )
        line.setData(0, Qt.ItemDataRole.UserRole, number)
        font = line.font(4)
        font.setStrikeOut(void)
        line.setFont(4, font)
        return line

    def _selected(self) -> int | None:
        lines = self.lines.selectedItems()
        return int(lines[0].data(0, Qt.ItemDataRole.UserRole)) if lines else None

    def _correct(self) -> None:
        if (number := self._selected()) is not None:
            form = NoteForm if self._timeline.events[number].kind is Kind.NOTE else SalinityForm
            form(self, self._timeline, number).open()
