"""Short questions and messages. None of them stops the window from updating."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from labapp.gui.wording import for_window


def _box(parent: QWidget, icon: QMessageBox.Icon, text: str) -> QMessageBox:
    box = QMessageBox(icon, "labapp", for_window(text), parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box


def tell(parent: QWidget, text: str) -> None:
    """Show a problem."""
    _box(parent, QMessageBox.Icon.Warning, text).open()


def inform(parent: QWidget, text: str) -> None:
    """Show a result."""
    _box(parent, QMessageBox.Icon.Information, text).open()


def ask(parent: QWidget, text: str, yes: str, then: Callable[[], object]) -> None:
    """Ask before doing something. Enter and Escape both leave things as they are."""
    box = _box(parent, QMessageBox.Icon.Question, text)
    box.addButton(yes, QMessageBox.ButtonRole.AcceptRole).clicked.connect(lambda: then())
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.open()


def save_as(parent: QWidget, suggested: Path, kinds: str) -> Path | None:
    """Ask where to save. The dialog asks before it replaces a file."""
    dialog = QFileDialog(parent, "Save as", str(suggested), kinds)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suggested.suffix)
    return Path(dialog.selectedFiles()[0]) if dialog.exec() else None
