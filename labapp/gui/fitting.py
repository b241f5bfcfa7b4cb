"""Showing a long text whole in little room."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QFont, QFontMetrics, QResizeEvent
from PySide6.QtWidgets import (
    QLabel,
    QSizePolicy,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeWidget,
)

from labapp.gui.widgets import label

_LEAST_SCALE = 0.8  # of the usual letters
_MOST_HEIGHT_PX = 120  # beyond any reason that labapp itself words


class FittedLabel(QLabel):
    """Takes the width that it is given, and cuts nothing off: a long text gets smaller letters.

    If the smallest do not fit either, it wraps and grows, or with `elide` loses its middle.
    """

    def __init__(
        self, scale: float, lines: int = 1, *, bold: bool = False, elide: bool = False
    ) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=not elide)
        self._font, self._elide, self._text = label("", scale, bold=bold).font(), elide, ""
        self._least_points = min(self._font.pointSizeF(), _LEAST_SCALE * self.font().pointSizeF())
        self._height = lines * QFontMetrics(self._font).lineSpacing()
        self._fitted: object = None
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._fit()

    def text(self) -> str:
        return self._text

    def setText(self, text: str) -> None:
        self._text = text
        self._fit()

    def sizeHint(self) -> QSize:
        return QSize(0, self.minimumHeight())

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def hasHeightForWidth(self) -> bool:
        return False

    def heightForWidth(self, _width: int) -> int:
        return -1

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        if self._fitted == (self._text, self.width()):
            return
        self._fitted, font, width = (self._text, self.width()), QFont(self._font), self.width() - 2
        flags = 0 if self._elide else Qt.TextFlag.TextWordWrap.value
        while True:
            size = QFontMetrics(font).boundingRect(0, 0, width, 0, flags, self._text).size()
            fits = size.width() <= width and size.height() <= self._height + 1
            if fits or font.pointSizeF() <= self._least_points:
                break
            font.setPointSizeF(max(0.93 * font.pointSizeF(), self._least_points))
        if font != self.font():
            self.setFont(font)
        shown, grows = self._text, self.isVisible() and not self._elide
        if self._elide:  # names differ at their ends
            shown = QFontMetrics(font).elidedText(shown, Qt.TextElideMode.ElideMiddle, width)
        self.setMinimumHeight(
            max(self._height, min(size.height(), _MOST_HEIGHT_PX) if grows else 0)
        )
        super().setText(shown)


class WrappedCells(QStyledItemDelegate):
    """Makes a list's lines as high as their wrapped texts."""

    def __init__(self, lines: QTreeWidget) -> None:
        super().__init__(lines)
        self._lines = lines
        lines.setItemDelegate(self)
        lines.setWordWrap(True)
        lines.setUniformRowHeights(False)
        lines.setTextElideMode(Qt.TextElideMode.ElideNone)
        lines.setVerticalScrollMode(QTreeWidget.ScrollMode.ScrollPerPixel)
        lines.header().sectionResized.connect(lines.scheduleDelayedItemsLayout)

    def sizeHint(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> QSize:
        width = self._lines.columnWidth(index.column())
        font = index.data(Qt.ItemDataRole.FontRole) or self._lines.font()
        wrap, text = Qt.TextFlag.TextWordWrap.value, index.data() or " "
        return QSize(
            width, QFontMetrics(font).boundingRect(0, 0, width - 10, 0, wrap, text).height() + 3
        )
