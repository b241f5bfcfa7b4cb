"""Small widgets, made the same way everywhere."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QPushButton,
    QSizePolicy,
    QTableWidget,
    QTreeWidget,
    QVBoxLayout,
    QWidget,
)


def label(text: str = "", scale: float = 1.0, *, bold: bool = False, wrap: bool = False) -> QLabel:
    """Return a label that shows names and notes as typed, never as markup."""
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    font = made.font()
    font.setPointSizeF(font.pointSizeF() * scale)
    font.setBold(bold)
    made.setFont(font)
    return made


def clipped_label(text: str = "", scale: float = 1.0) -> QLabel:
    """Return a label that is cut short rather than widen the window."""
    made = label(text, scale)
    made.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return made


def button(text: str, slot: Callable[[], object], tip: str = "", key: str = "") -> QPushButton:
    """Return a button, with a shortcut if `key` names one."""
    made = QPushButton(text, autoDefault=False)
    made.clicked.connect(lambda: slot())
    made.setToolTip(f"{tip} ({key})" if key else tip)
    if key:
        made.setShortcut(key)
    return made


def choice(options: Mapping[str, object], tip: str) -> QComboBox:
    """Return a drop-down list whose items carry values."""
    box = QComboBox()
    box.setToolTip(tip)
    box.setAccessibleName(tip)
    for text, value in options.items():
        box.addItem(text, value)
    return box


def table(widths: Mapping[str, int]) -> QTreeWidget:
    """Return a list with these headings. Widths are in letters; the last column takes the rest."""
    made = QTreeWidget()
    made.setRootIsDecorated(False)
    made.setUniformRowHeights(True)
    made.setHeaderLabels(list(widths))
    for column, letters in enumerate(widths.values()):
        made.setColumnWidth(column, letters * made.fontMetrics().horizontalAdvance("0"))
    return made


def grid(headings: list[str]) -> QTableWidget:
    """Return a table to type in."""
    made = QTableWidget(0, len(headings))
    made.setHorizontalHeaderLabels(headings)
    made.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
    made.verticalHeader().hide()
    made.setEditTriggers(QTableWidget.EditTrigger.AllEditTriggers)
    return made


def cell(table: QTableWidget, line: int, column: int) -> str:
    """Return what is typed in a cell."""
    item = table.item(line, column)
    return item.text().strip() if item else ""


def row(*parts: QWidget | None, stretch: QWidget | None = None) -> QHBoxLayout:
    """Return widgets side by side. None is a space that takes what is left, as does `stretch`."""
    made = QHBoxLayout()
    made.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        if part is None:
            made.addStretch(1)
        else:
            made.addWidget(part, int(part is stretch))
    return made


def column(*parts: QWidget) -> QWidget:
    """Return widgets one above the other, with no margins. The last takes what is left."""
    made = QWidget()
    layout = QVBoxLayout(made)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    for part in parts:
        layout.addWidget(part, int(part is parts[-1]))
    return made
