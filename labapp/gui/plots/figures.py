"""Showing a figure that was drawn on another thread."""

import io
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap, QResizeEvent
from PySide6.QtWidgets import QLabel, QScrollArea

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def rendered(figure: "Figure") -> bytes:
    """Return a figure as a PNG file."""
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=160)
    return picture.getvalue()


class FigureView(QScrollArea):
    """As wide as there is room for, and scrolling downwards."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.picture, self._label = QPixmap(), QLabel()
        self.setWidget(self._label)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def display(self, png: bytes) -> None:
        """Show a picture."""
        self.picture.loadFromData(png)
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        if not self.picture.isNull():
            ratio = self.devicePixelRatioF()
            fitted = self.picture.scaledToWidth(
                round(ratio * (self.width() - 24)), Qt.TransformationMode.SmoothTransformation
            )
            fitted.setDevicePixelRatio(ratio)
            self._label.setPixmap(fitted)
