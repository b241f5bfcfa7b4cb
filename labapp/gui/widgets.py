"""Small widgets, made the same way everywhere."""

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QGridLayout,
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

_FRAME_PX = (8, 40)  # what the system's border and title bar add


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


class Ticks(QWidget):
    """A box to tick for each of some names."""

    def __init__(self, names: Sequence[str], ticked: Sequence[str], across: int) -> None:
        super().__init__()
        self.boxes = {name: QCheckBox(name) for name in names}
        places = QGridLayout(self)
        places.setContentsMargins(0, 0, 0, 0)
        for number, box in enumerate(self.boxes.values()):
            places.addWidget(box, *divmod(number, across))
        self.tick(ticked)

    def tick(self, names: Sequence[str]) -> None:
        """Tick just these."""
        for name, box in self.boxes.items():
            box.setChecked(name in names)

    @property
    def ticked(self) -> list[str]:
        """The names that are ticked."""
        return [name for name, box in self.boxes.items() if box.isChecked()]


def fit_screen(window: QWidget) -> None:
    """Shrink a window that is larger than its screen."""
    room = window.screen().availableSize() - QSize(*_FRAME_PX)
    window.resize(window.size().boundedTo(room))
