"""The frame of every dialog that takes input."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDialog, QFormLayout, QLabel, QLineEdit, QVBoxLayout, QWidget

from labapp.core import UserError
from labapp.formats.units import parse_number
from labapp.gui.widgets import button, fit_screen, label, row
from labapp.gui.wording import for_window


class _Message(QLabel):
    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setFont(label(bold=True).font())

    def setText(self, text: str) -> None:
        super().setText(for_window(text))


class Form(QDialog):
    """Fields, a line for what is wrong, and two buttons. A mistake loses nothing that was typed."""

    closes_itself = False  # a form whose `submit` only begins the work accepts when that is done

    def __init__(self, parent: QWidget, title: str, action: str) -> None:
        """`action` names the main button. With none, the form only has Close."""
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(480)
        self.fields = QFormLayout()
        self.body = QVBoxLayout()
        self.message = _Message()
        self.ok = button(action, self._submit)
        self.ok.setDefault(True)
        self.buttons = row(None, self.ok, button("Cancel" if action else "Close", self.reject))
        column = QVBoxLayout(self)
        column.addLayout(self.fields)
        column.addLayout(self.body, 1)
        column.addWidget(self.message)
        column.addLayout(self.buttons)
        self.ok.setVisible(bool(action))

    def showEvent(self, event: QShowEvent) -> None:
        fit_screen(self)
        super().showEvent(event)

    def field(self, name: str, text: object = "", hint: str = "") -> QLineEdit:
        """Add a line to type in."""
        shown = f"{text:g}" if isinstance(text, float) else "" if text is None else str(text)
        edit = QLineEdit(shown, placeholderText=hint)
        edit.setAccessibleName(name)
        self.fields.addRow(label(name), edit)
        return edit

    def attempt(self, work: Callable[[], object]) -> bool:
        """Do something, or show why it cannot be done. Return whether it was."""
        self.message.clear()
        try:
            work()
        except (UserError, OSError) as error:
            self.message.setText(str(error))
            return False
        return True

    def submit(self) -> None:
        """Act on the fields, or raise UserError."""

    def _submit(self) -> None:
        if self.attempt(self.submit) and not self.closes_itself:
            self.accept()


def number(edit: QLineEdit) -> float:
    """Return the number in a field."""
    return parse_number(edit.text(), edit.accessibleName())


def optional_number(edit: QLineEdit) -> float | None:
    """Return the number in a field, or None if it is empty."""
    return number(edit) if edit.text().strip() else None


def numbers_text(values: Iterable[float]) -> str:
    """Return numbers for one field. A comma may be a decimal mark, so it does not part them."""
    return "; ".join(f"{value:.10g}" for value in values)


def listed_numbers(edit: QLineEdit) -> list[float]:
    """Return the numbers in a field, which has semicolons or spaces between them."""
    texts = edit.text().replace(";", " ").split()
    return [parse_number(text.removesuffix(","), edit.accessibleName()) for text in texts]


def typed_path(text: str) -> str:
    """Return a path without the quotes that Windows' "Copy as path" puts around it."""
    return text.strip().strip('"')
