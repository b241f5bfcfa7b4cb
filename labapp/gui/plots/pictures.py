"""Saving a plot as a picture."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from labapp.gui import dialogs


def save_picture(plot: QWidget, suggested: Path, mark: str) -> None:
    """Ask for a name and save the plot as it is on screen, with any SIMULATED mark."""
    if path := dialogs.save_as(plot, suggested, "Picture (*.png)"):
        picture = plot.grab()
        with QPainter(picture) as painter:
            painter.setPen(plot.palette().text().color())
            painter.drawText(plot.rect().adjusted(0, 0, -10, 0), Qt.AlignmentFlag.AlignRight, mark)
        if not picture.save(str(path), "PNG"):
            dialogs.tell(plot, f"{path} could not be written.")
