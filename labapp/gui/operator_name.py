"""Whose name goes on the entries that are made in this window."""

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QWidget

from labapp.gui.widgets import label, row


class Operator(QWidget):
    """A field in the status bar. Every form that makes an entry shows the name too."""

    def __init__(self, memory: QSettings) -> None:
        super().__init__()
        self._memory = memory
        self.edit = QLineEdit(str(memory.value("operator", "")), placeholderText="your name")
        self.edit.setAccessibleName("Operator")
        self.edit.setToolTip("This name goes on entries and acknowledgements")
        self.edit.setMaximumWidth(180)
        self.edit.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # or it would take the replay's keys
        self.edit.textChanged.connect(lambda text: memory.setValue("operator", text))
        self.edit.returnPressed.connect(self.edit.clearFocus)
        self.setLayout(row(label("Operator:"), self.edit))
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)

    @property
    def name(self) -> str:
        """As typed, or nothing."""
        return self.edit.text().strip()

    def remember(self, name: str) -> None:
        """Take the name that was last used."""
        if name.strip():
            self.edit.setText(name.strip())
