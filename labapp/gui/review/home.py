"""The first page: ways to begin, and the workspace's sessions."""

import threading
from pathlib import Path
from queue import SimpleQueue

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QCommandLinkButton,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from labapp.core import UserError, hms
from labapp.core.queues import drain
from labapp.gui.widgets import button, label, row, table
from labapp.rig import Workspace
from labapp.workflows.review import read_test

_COLUMNS = {
    "Session": 30,
    "Status": 22,
    "Energised": 11,
    "Flashovers": 11,
    "Operator": 14,
    "Procedure": 18,
    "Customer": 16,
    "Specimens": 30,
}

_BUTTON_STYLE = (
    "QCommandLinkButton {background: palette(base); border: 1px solid palette(mid); "
    "border-radius: 6px}"
    "QCommandLinkButton:hover, QCommandLinkButton:focus {border-color: palette(highlight)}"
)


class Home(QWidget):
    """A large button for each way to begin, above a list that can be searched."""

    opened = Signal(Path)
    compared = Signal(list)

    def __init__(self, workspace: Workspace, actions: list[QAction]) -> None:
        super().__init__()
        self._workspace = workspace
        self._found: SimpleQueue[tuple[Path, list[str]]] = SimpleQueue()
        self.buttons = [QCommandLinkButton(a.text(), a.statusTip()) for a in actions]
        for each, action in zip(self.buttons, actions, strict=True):
            each.setStyleSheet(_BUTTON_STYLE)
            each.clicked.connect(action.trigger)
            action.enabledChanged.connect(each.setEnabled)
        self.search = QLineEdit(
            placeholderText="Search by name, operator, procedure, customer, type or serial",
            clearButtonEnabled=True,
        )
        self.sessions = table(_COLUMNS)
        self.sessions.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.open = button("Open", self._open_selected)
        self.compare = button(
            "Compare", lambda: self.compared.emit(self._selected()), "Overlay the selected tests"
        )

        column = QVBoxLayout(self)
        column.setContentsMargins(32, 18, 32, 8)
        column.addWidget(label("labapp", 2.6, bold=True))
        column.addWidget(
            label("Leakage current and flashover warning for the salt-fog chamber", 1.2)
        )
        column.addSpacing(10)
        column.addLayout(row(*self.buttons))
        column.addSpacing(10)
        column.addLayout(
            row(label("Sessions", 1.2, bold=True), self.search, self.open, self.compare)
        )
        column.addWidget(self.sessions, 1)
        self.search.textChanged.connect(self._filter)
        self.sessions.itemActivated.connect(lambda _: self._open_selected())
        self.sessions.itemSelectionChanged.connect(self._filter)
        self._filter()

    def reload(self) -> None:
        """Read the workspace again, in the background."""
        self.sessions.clear()
        found = self._found = SimpleQueue()
        paths = self._workspace.session_paths()

        def read() -> None:
            for path in paths:
                found.put((path, _describe(path)))

        threading.Thread(target=read, name="sessions", daemon=True).start()

    def tick(self) -> None:
        """List what has been read."""
        if found := drain(self._found, 0):
            for path, cells in found:
                QTreeWidgetItem(self.sessions, [path.stem, *cells]).setData(
                    0, Qt.ItemDataRole.UserRole, str(path)
                )
            self._filter()

    def _open_selected(self) -> None:
        if len(paths := self._selected()) == 1:
            self.opened.emit(paths[0])

    def _selected(self) -> list[Path]:
        return [
            Path(line.data(0, Qt.ItemDataRole.UserRole)) for line in self.sessions.selectedItems()
        ]

    def _filter(self) -> None:
        words = self.search.text().casefold().split()
        for line in filter(
            None, map(self.sessions.topLevelItem, range(self.sessions.topLevelItemCount()))
        ):
            text = " ".join(map(line.text, range(line.columnCount()))).casefold()
            line.setHidden(not all(word in text for word in words))
        self.open.setEnabled(len(self._selected()) == 1)
        self.compare.setEnabled(bool(self._selected()))


def _describe(path: Path) -> list[str]:
    try:
        test, phase = read_test(path)
    except UserError:
        return ["cannot be read"]
    header, outcomes = test.header, test.outcomes()
    specimens = (outcome.mount.specimen for outcome in outcomes)
    words = (text for each in specimens for text in (each.type, each.material, each.serial))
    return [
        phase + {"simulated": ", SIMULATED", "imported": ", imported"}.get(header.origin, ""),
        hms(test.energised_s),
        str(sum(len(outcome.flashovers) for outcome in outcomes)),
        header.sheet.operator,
        header.sheet.procedure,
        header.sheet.customer,
        ", ".join(dict.fromkeys(filter(None, words))),
    ]
