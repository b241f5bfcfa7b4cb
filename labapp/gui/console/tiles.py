"""The large tiles: one insulator's current, trend, state and reason."""

import html
import math
import textwrap

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFontMetrics, QMouseEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QSizePolicy, QVBoxLayout, QWidget

from labapp.core import milliamperes
from labapp.gui.theme import Theme, sign
from labapp.gui.widgets import clipped_label, label
from labapp.testlog import State
from labapp.workflows.viewing.tiles import TileView

_FULL_SIZE_UP_TO = 8


class Tile(QFrame):
    """One insulator, readable from the door."""

    clicked = Signal()

    def __init__(self, name: str, compact: bool) -> None:
        super().__init__()
        self.setObjectName("tile")
        self.state: State | None = None
        self._style = ""
        self.name = label(name, bold=True)
        self.current = label("—", 1.4 if compact else 3.0, bold=True)
        self.trend = label()
        self.flashovers = label(bold=True)
        self._sign_points = 0.0
        self.sign = label("", 1.0 if compact else 1.55, bold=True)
        self.reason = label("", 0.9, wrap=True)
        self.forecast = label("", 0.95)
        self.reason.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.reason.setFixedHeight(3 * self.reason.fontMetrics().lineSpacing())

        top, reading = QHBoxLayout(), QHBoxLayout()
        self.serial = clipped_label()
        top.addWidget(self.name)
        top.addSpacing(6)
        top.addWidget(self.serial, 1)
        top.addWidget(self.flashovers)
        top.addSpacing(8)
        top.addWidget(self.trend)
        reading.addWidget(self.current)
        self.unit = label("mA", wrap=True)
        reading.addSpacing(4)
        reading.addWidget(self.unit, 1)
        column = QVBoxLayout(self)
        column.setContentsMargins(*((6, 2, 6, 2) if compact else (10, 6, 10, 6)))
        column.setSpacing(0)
        column.addLayout(top)
        column.addLayout(reading)
        for widget in (self.sign, self.reason, self.forecast):
            column.addWidget(widget)
        if compact:
            self.reason.hide()
            self.forecast.hide()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def display(self, view: TileView, theme: Theme) -> None:
        """Show the latest of everything."""
        self.state, reading, name, reason = view.state, view.reading, view.sign, view.reason
        self.current.setText(milliamperes(reading.current_ma))
        self.unit.setText(f"{'mA at least' if reading.clipped else 'mA'}\n{view.doubt}".strip())
        self.serial.setText(view.serial)
        self.trend.setText(_trend(reading.trend_percent))
        self.flashovers.setText(f"✖ {view.flashovers}" if view.flashovers else "")
        self._show_sign(sign(name))
        letters = max(
            int(0.9 * self.reason.width() / self.reason.fontMetrics().averageCharWidth()), 10
        )
        self.reason.setText(" ".join(textwrap.wrap(reason, letters, max_lines=3, placeholder="…")))
        if view.forecast_ma:
            low, high = map(milliamperes, view.forecast_ma)
            self.forecast.setText(f"In 5 min: {low} to {high} mA")
        else:
            self.forecast.setText(view.remark)
        self.setToolTip(f"<p>{html.escape(reason or 'Click to see this insulator alone.')}</p>")
        back, text = theme.colours(name)
        style = (
            f"#tile {{background: {back}; border: 1px solid {theme.line}; border-radius: 6px}}"
            f"QLabel {{color: {text}}}"
        )
        if style != self._style:
            self._style = style
            self.setStyleSheet(style)

    def _show_sign(self, text: str) -> None:
        """A long name gets smaller letters, so that it is never cut off."""
        font = self.sign.font()
        self._sign_points = self._sign_points or font.pointSizeF()
        font.setPointSizeF(self._sign_points)
        self.sign.setMinimumHeight(QFontMetrics(font).height())
        fit = self.sign.width() / (QFontMetrics(font).horizontalAdvance(text) + 4)
        font.setPointSizeF(self._sign_points * min(max(fit, 0.5), 1))
        self.sign.setFont(font)
        self.sign.setText(text)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()


class Tiles(QWidget):
    """A tile for each insulator."""

    chosen = Signal(int)

    def __init__(self, names: tuple[str, ...]) -> None:
        super().__init__()
        self.tiles = [Tile(name, len(names) > _FULL_SIZE_UP_TO) for name in names]
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        across = math.ceil(len(names) / math.ceil(len(names) / (11 if len(names) > 16 else 8)))
        for index, tile in enumerate(self.tiles):
            grid.addWidget(tile, *divmod(index, across))
            grid.setColumnStretch(index % across, 1)
            tile.clicked.connect(lambda index=index: self.chosen.emit(index))

    def refresh(self, views: list[TileView], theme: Theme) -> None:
        """Show every position."""
        for tile, view in zip(self.tiles, views, strict=True):
            tile.display(view, theme)


def _trend(percent: float) -> str:
    if math.isnan(percent):
        return ""
    return "→ steady" if abs(percent) < 2 else f"{'↗' if percent > 0 else '↘'} {percent:+.0f} %"
