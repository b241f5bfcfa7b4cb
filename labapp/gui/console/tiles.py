"""The large tiles: one insulator's current, state, reason and totals."""

import html
import math

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QSizePolicy, QVBoxLayout, QWidget

from labapp.core import milliamperes
from labapp.gui.fitting import FittedLabel
from labapp.gui.theme import Theme, sign
from labapp.gui.widgets import label, row
from labapp.testlog import State
from labapp.workflows.viewing.tiles import NOT_MEASURED, TileView, charge_text, peak_text

_FULL_SIZE_UP_TO = 8


class Tile(QFrame):
    """One insulator, readable from the door. A new alarm fills it; one that is seen frames it."""

    clicked = Signal()

    def __init__(self, name: str, compact: bool) -> None:
        super().__init__()
        self.setObjectName("tile")
        self.state: State | None = None
        self._name, self._compact = name, compact
        self.name = FittedLabel(1.15 if compact else 1.8, bold=True, elide=True)
        self.name.setText(name)
        self.serial = FittedLabel(0.95, elide=True)
        self.flashovers = label("", 1.0 if compact else 1.3, bold=True)
        self.current = label("—", 1.15 if compact else 2.3, bold=True)
        self.unit = FittedLabel(0.95)
        self.trend = label("", 0.95)
        self.sign = FittedLabel(1.0 if compact else 1.8, bold=True)
        self.reason = FittedLabel(0.9, lines=2)
        self.forecast, self.totals = FittedLabel(0.9), FittedLabel(0.9)
        self.reason.setAlignment(Qt.AlignmentFlag.AlignTop)

        lines = QVBoxLayout(self)
        lines.setContentsMargins(*((4, 0, 4, 0) if compact else (7, 1, 7, 1)))
        lines.setSpacing(0)
        lines.addLayout(row(self.name, self.flashovers, stretch=self.name))
        reading = row(self.current, self.unit, stretch=self.unit)
        reading.setSpacing(4)
        lines.addLayout(reading)
        lines.addWidget(self.sign)
        if not compact:
            beside = QVBoxLayout()
            beside.addWidget(self.serial)
            beside.addLayout(row(self.unit, self.trend, stretch=self.unit))
            reading.addLayout(beside, 1)
            lines.addWidget(self.reason, 1)
            lines.addWidget(self.forecast)
            lines.addWidget(self.totals)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def display(self, view: TileView, theme: Theme) -> None:
        """Show the latest of everything."""
        self.state, reading = view.state, view.reading
        self.current.setText(milliamperes(reading.current_ma))
        self.unit.setText(f"{'mA at least' if reading.clipped else 'mA'} {view.doubt}".strip())
        self.serial.setText(view.serial)
        self.trend.setText(_trend(reading.trend_percent))
        self.flashovers.setText(f"✖ {view.flashovers}" if view.flashovers else "")
        self.sign.setText(sign(view.sign))
        new = "NEW ALARM below. " if view.sign == NOT_MEASURED else "NEW. "
        self.reason.setText(new + view.reason if view.alarm == "new" else view.reason)
        if view.forecast_ma:
            low, high = map(milliamperes, view.forecast_ma)
            self.forecast.setText(f"In 5 min: {low} to {high} mA")
        else:
            self.forecast.setText(view.remark)
        self.totals.setText(_totals(view))
        tip = (self._name, view.serial, view.reason, self.totals.text(), "Click to see it alone.")
        self.setToolTip("".join(f"<p>{html.escape(line)}</p>" for line in tip if line))

        back, text = theme.colours(view.sign)
        border, width = theme.line, 1
        if view.alarm == "new":
            border, width = theme.text, 3
        elif view.alarm == "seen" and back not in (theme.panel, theme.window):
            border, width, back, text = back, 3 if self._compact else 5, theme.panel, theme.text
        style = (
            f"#tile {{background: {back}; border: {width}px solid {border}; border-radius: 6px}}"
            f"#tile QLabel {{color: {text}}}"
        )
        if style != self.styleSheet():  # setting it is slow
            self.setStyleSheet(style)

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
        grid.setSpacing(4)
        across = math.ceil(len(names) / math.ceil(len(names) / (11 if len(names) > 16 else 8)))
        for index, tile in enumerate(self.tiles):
            grid.addWidget(tile, *divmod(index, across))
            grid.setColumnStretch(index % across, 1)
            tile.clicked.connect(lambda index=index: self.chosen.emit(index))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def refresh(self, views: list[TileView], theme: Theme) -> None:
        """Show every position."""
        for tile, view in zip(self.tiles, views, strict=True):
            tile.display(view, theme)


def _totals(view: TileView) -> str:
    if not (totals := view.totals) or math.isnan(totals.peak_ma):
        return ""
    if totals.pulses is None:
        return f"Highest RMS {peak_text(totals)}"
    count = int(totals.pulses.sum())
    pulses = (
        f"{count:,}"
        if count < 10_000
        else f"{count / 1e3:.0f}k"
        if count < 1e6
        else f"{count / 1e6:.1f}M"
    )
    return f"Peak {peak_text(totals)}, {charge_text(totals)}, {pulses} pulses"


def _trend(percent: float) -> str:
    if math.isnan(percent):
        return ""
    return "→" if abs(percent) < 2 else f"{'↗' if percent > 0 else '↘'}{percent:+.0f} %"
