"""The large tiles: one insulator's current, trend, state and reason."""

import html
import math
import textwrap
from datetime import datetime

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFontMetrics, QMouseEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QSizePolicy, QVBoxLayout, QWidget

from labapp.core import State, flashover_times
from labapp.gui.theme import Theme, milliamperes, sign
from labapp.gui.timeline import Reading, Timeline
from labapp.gui.widgets import label
from labapp.monitor.forecast import WARM_UP_S
from labapp.recorder.status import Status

_FULL_SIZE_UP_TO = 8


class Tile(QFrame):
    """One insulator, readable from the door."""

    clicked = Signal()

    def __init__(self, name: str, compact: bool) -> None:
        super().__init__()
        self.setObjectName("tile")
        self.state = State.NORMAL
        self._style = ""
        self.name = label(name, bold=True)
        self.current = label("—", 1.4 if compact else 3.0, bold=True)
        self.trend = label()
        self.flashovers = label(bold=True)
        self._sign_points = 0.0
        self.sign = label(sign(self.state), 1.0 if compact else 1.55, bold=True)
        self.reason = label("", 0.9, wrap=True)
        self.forecast = label("", 0.95)
        self.reason.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.reason.setFixedHeight(3 * self.reason.fontMetrics().lineSpacing())

        top, reading = QHBoxLayout(), QHBoxLayout()
        top.addWidget(self.name, 1)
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

    def display(
        self, reading: Reading, state: State, headline: tuple[str, str], outlook: str, theme: Theme
    ) -> None:
        """Show the latest of everything."""
        self.state, (name, reason) = state, headline
        flowing = state not in (State.FLASHED_OVER, State.DISCONNECTED)
        current = milliamperes(reading.current_ma if flowing else math.nan)
        self.current.setText(f"≥{current}" if reading.clipped and flowing else current)
        self.trend.setText(_trend(reading.trend_percent) if flowing else "")
        unmeasured = name == State.NORMAL and math.isnan(reading.current_ma)
        self._show_sign("No data" if unmeasured else sign(name))
        letters = max(
            int(0.9 * self.reason.width() / self.reason.fontMetrics().averageCharWidth()), 10
        )
        self.reason.setText(" ".join(textwrap.wrap(reason, letters, max_lines=3, placeholder="…")))
        self.forecast.setText(outlook if flowing else "")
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

    def refresh(self, timeline: Timeline, theme: Theme, stale: bool, held: Status | None) -> None:
        """Show the insulators at the cursor. A stale reading is not shown as if it were current.

        While the disk takes no records, `held` has the present.
        """
        newest, board = timeline.newest_forecast(), timeline.board
        doubts = _doubts(timeline)
        for index, (tile, reading) in enumerate(zip(self.tiles, timeline.readings(), strict=True)):
            outlook = (
                "Forecast warming up"
                if timeline.count * timeline.header.interval_s <= WARM_UP_S + 60
                else "No forecast"
            )
            if len(newest) and not math.isnan(newest["median_ma"][0, index, -1]):
                low, high = (
                    milliamperes(newest[n][0, index, -1]) for n in ("lower_ma", "upper_ma")
                )
                outlook = f"In 5 min: {low} to {high} mA"
            state, headline = board.state(index + 1), board.headline(index + 1, timeline.live)
            if held:
                reading, outlook = (
                    Reading(held.current_ma[index], held.clipped[index], math.nan),
                    "",
                )
                state, headline = State(held.states[index]), held.headlines[index]
            if stale:
                reading, outlook = Reading(math.nan, False, math.nan), ""
            flowing = state not in (State.FLASHED_OVER, State.DISCONNECTED)
            unit = "mA at least" if reading.clipped and flowing else "mA"
            tile.unit.setText(f"{unit}\n{doubts[index]}".strip())
            count = len(flashover_times(board.flashover_events, index + 1))
            tile.flashovers.setText(f"✖ {count}" if count else "")
            tile.display(reading, state, headline, outlook, theme)


def _doubts(timeline: Timeline) -> list[str]:
    """Return for each insulator why its calibration is in doubt, or nothing."""
    header = timeline.settled
    if not (header.origin == "measured" and header.rig and header.calibration and header.started):
        return [""] * len(header.names)
    now = datetime.now().astimezone() if timeline.live else header.started
    return [
        channel.doubt(now, header.rig.calibration_days) for channel in header.calibration.channels
    ]


def _trend(percent: float) -> str:
    if math.isnan(percent):
        return ""
    return "→ steady" if abs(percent) < 2 else f"{'↗' if percent > 0 else '↘'} {percent:+.0f} %"
