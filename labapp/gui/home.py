"""The first page."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCommandLinkButton, QHBoxLayout, QVBoxLayout, QWidget

from labapp.gui.widgets import label


class Home(QWidget):
    """A large button for each way to begin."""

    def __init__(self, actions: list[QAction]) -> None:
        super().__init__()
        self.buttons = [QCommandLinkButton(a.text(), a.toolTip()) for a in actions]
        row = QHBoxLayout()
        for button, action in zip(self.buttons, actions, strict=True):
            button.clicked.connect(action.trigger)
            row.addWidget(button)
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(40, 24, 40, 16)
        self.column.addWidget(label("labapp", 2.6, bold=True))
        self.column.addWidget(
            label("Leakage current and flashover warning for the salt-fog chamber", 1.2)
        )
        self.column.addSpacing(16)
        self.column.addLayout(row)
        self.column.addStretch()
