"""The manual, offline, and the version."""

import platform
import re
from pathlib import Path

from PySide6 import __version__ as qt_version
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QImage, QTextCursor, QTextDocument
from PySide6.QtWidgets import QTextBrowser, QWidget

from labapp import __version__
from labapp.gui import dialogs
from labapp.gui.forms.form import Form
from labapp.gui.widgets import button

_PICTURE_PX = 860


def manual_folder() -> Path:
    """Return the folder with README.md and docs."""
    in_wheel = Path(__file__).with_name("manual")
    return in_wheel if in_wheel.is_dir() else Path(__file__).parents[2]


class _Pages(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl | str) -> object:
        found = super().loadResource(kind, name)
        if kind != QTextDocument.ResourceType.ImageResource.value or not found:
            return found
        picture = QImage.fromData(found)
        smooth = Qt.TransformationMode.SmoothTransformation
        return picture.scaledToWidth(min(picture.width(), _PICTURE_PX), smooth)


class Manual(Form):
    """It follows only the manual's own links."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "The labapp manual", "")
        self.pages = _Pages(openLinks=False)
        self.pages.anchorClicked.connect(self.follow)
        self.body.addWidget(self.pages)
        contents = QUrl.fromLocalFile(manual_folder() / "README.md")
        contents.setFragment("manual")
        self.buttons.insertWidget(0, button("Back", self.pages.backward))
        self.buttons.insertWidget(1, button("Contents", lambda: self.follow(contents)))
        self.resize(940, 680)
        self.follow(QUrl.fromLocalFile(manual_folder() / "docs" / "guide.md"))

    def follow(self, link: QUrl) -> None:
        """Show a page, at its heading if the link names one."""
        target = self.pages.source().resolved(link)
        if not (target.isLocalFile() and target.path().endswith(".md")):
            self.message.setText(f"That is not a page of the manual: {link.toString()}")
            return
        self.message.clear()
        self.pages.setSource(QUrl.fromLocalFile(target.toLocalFile()))
        block = self.pages.document().begin()
        while block.isValid() and target.fragment():
            anchor = re.sub(r"[^\w-]", "", block.text().lower().replace(" ", "-"))
            if block.blockFormat().headingLevel() and anchor == target.fragment():
                self.pages.moveCursor(QTextCursor.MoveOperation.End)  # so that it lands at the top
                self.pages.setTextCursor(QTextCursor(block))
                return
            block = block.next()


def about(parent: QWidget, log_file: Path) -> None:
    """Show the version."""
    dialogs.inform(
        parent,
        f"labapp {__version__}\n\nLeakage current and flashover warning for the salt-fog "
        f"chamber. It "
        f"is not a safety interlock.\n\nPython {platform.python_version()}, Qt {qt_version}, "
        f"{platform.platform()}\nThe window's log: {log_file}",
    )
