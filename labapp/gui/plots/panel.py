"""One plot: its curves, and the bands, spans and marks drawn around them."""

import math
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPolygonF

from labapp.core import Floats, hms
from labapp.gui.theme import Theme

_GRID_OPACITY = 110
_TICK_STEPS_S = (
    1,
    5,
    15,
    30,
    60,
    120,
    300,
    600,
    900,
    1800,
    *(3600 * h for h in (1, 2, 3, 6, 12, 24)),
)


class TimeAxis(pg.AxisItem):  # type: ignore[misc]
    """Test time as h:mm, or the lab's clock if `started` is set."""

    started: datetime | None = None

    def tickValues(
        self, low_s: float, high_s: float, pixels: float
    ) -> list[tuple[float, list[float]]]:
        least_s = (high_s - low_s) / max(pixels / (110 if self.started else 80), 1)
        step_s = next(
            (s for s in _TICK_STEPS_S if s >= least_s), math.ceil(least_s / 86_400) * 86_400
        )
        shift_s = 0.0
        if started := self.started:
            shift_s = (started - started.replace(hour=0, minute=0, second=0)).total_seconds()
        first = math.ceil((max(low_s, 0) + shift_s) / step_s) * step_s - shift_s
        return [(step_s, np.arange(first, high_s, step_s).tolist())]

    def tickStrings(self, values: list[float], _scale: float, step_s: float) -> list[str]:
        if self.started:
            pattern = "%H:%M:%S" if step_s < 60 else "%H:%M" if step_s < 7200 else "%d %b %H:%M"
            return [f"{self.started + timedelta(seconds=value):{pattern}}" for value in values]
        return [hms(value) if step_s < 60 else hms(value)[:-3] for value in values]


class ValueAxis(pg.AxisItem):  # type: ignore[misc]
    """On a log scale, labels at 1, 2 and 5 where they fit, and otherwise at whole decades."""

    def logTickValues(
        self, low: float, high: float, pixels: float, _plain: object
    ) -> list[tuple[None, list[float]]]:
        per_decade = pixels / (high - low)
        within = np.log10([1, 2, 5] if per_decade > 55 else [1])
        decades = np.arange(math.floor(low), high, math.ceil(18 / max(per_decade, 1)))
        return [
            (None, [v for v in (decades[:, None] + within).ravel().tolist() if low <= v <= high])
        ]

    def logTickStrings(self, values: list[float], *_: object) -> list[str]:
        return [
            f"{10**value:.1g}".replace("e+0", "e") if value < 1 or value > 5 else f"{10**value:.0f}"
            for value in values
        ]


@dataclass
class Marks:
    """What is drawn behind a plot's curves, in the plot's own coordinates."""

    title: str = ""
    spans: list[tuple[float, float, str]] = field(default_factory=list)  # alarms, with a colour
    gaps: list[tuple[float, float]] = field(default_factory=list)
    lines: list[tuple[float, str]] = field(default_factory=list)  # with a caption
    bands: list[tuple[Floats, Floats, Floats, int]] = field(default_factory=list)  # with opacity
    off_scale_s: list[float] = field(default_factory=list)
    legend: list[tuple[str, str]] = field(default_factory=list)
    cursor_s: float | None = None
    legend_below: bool = False


class _Backdrop(pg.GraphicsObject):  # type: ignore[misc]
    """Paints all marks in one item; an item for each would slow a long test down."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.marks, self.theme = Marks(), theme

    def boundingRect(self) -> QRectF:
        return QRectF(self.viewRect() or QRectF())

    def viewRangeChanged(self) -> None:
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_: object) -> None:
        marks, theme, transform = self.marks, self.theme, painter.transform()
        area = transform.mapRect(self.boundingRect())
        painter.resetTransform()

        def x(time_s: Any) -> Any:
            return np.clip(transform.m11() * time_s + transform.dx(), -1e5, 1e5)

        def strip(first_s: float, last_s: float) -> QRectF:
            left = max(x(first_s), area.left())
            return QRectF(
                left, area.top(), max(min(x(last_s), area.right()) - left, 1), area.height()
            )

        for first_s, last_s, colour in marks.spans:
            painter.fillRect(strip(first_s, last_s), _faded(colour, 45))
        for first_s, last_s in marks.gaps:
            painter.fillRect(
                strip(first_s, last_s), QBrush(QColor(theme.line), Qt.BrushStyle.BDiagPattern)
            )
        painter.setPen(Qt.PenStyle.NoPen)
        for times_s, lower, upper, opacity in marks.bands:
            outline = pg.functions.create_qpolygonf(2 * len(times_s))
            points = pg.functions.ndarray_from_qpolygonf(outline)
            points[:, 0] = x(np.r_[times_s, times_s[::-1]])
            points[:, 1] = (transform.m22() * np.r_[upper, lower[::-1]] + transform.dy()).clip(
                -1e4, 1e4
            )
            painter.setBrush(_faded(theme.forecast, opacity))
            painter.drawPolygon(outline)
        painter.setBrush(QColor(theme.text))
        for time_s in marks.off_scale_s:
            tip = QPointF(x(time_s), area.top())
            painter.drawPolygon(QPolygonF([tip, tip + QPointF(3.5, 7), tip + QPointF(-3.5, 7)]))

        free_from = -math.inf
        for time_s, caption in marks.lines:
            painter.setPen(pg.mkPen(theme.faint, style=Qt.PenStyle.DashLine))
            painter.drawLine(QPointF(x(time_s), area.top()), QPointF(x(time_s), area.bottom()))
            width = painter.fontMetrics().horizontalAdvance(caption)
            left = x(time_s) + 3 if x(time_s) + 3 + width < area.right() else x(time_s) - 3 - width
            if left > free_from:
                painter.drawText(QPointF(left, area.bottom() - 4), caption)
                free_from = left + width + 6
        if marks.cursor_s is not None:
            painter.fillRect(strip(marks.cursor_s, marks.cursor_s), QColor(theme.faint))
        at = QPointF(area.left() + 6, area.top() + painter.fontMetrics().height() + 2)
        if marks.legend_below:
            at.setY(area.bottom() - 4)
        for text, colour in [(marks.title, theme.text), *marks.legend]:
            width = painter.fontMetrics().horizontalAdvance(text + "   ")
            if at.x() + width > area.right() and at.x() > area.left() + 6:
                at = QPointF(area.left() + 6, at.y() + painter.fontMetrics().height())
            if marks.legend_below and text:  # a line may run through there
                behind = painter.fontMetrics().boundingRect(text).translated(at.toPoint())
                painter.fillRect(behind, QColor(theme.panel))
            painter.setPen(QColor(colour))
            painter.drawText(at, text)
            at += QPointF(width, 0)


class Panel(pg.PlotItem):  # type: ignore[misc]
    """A plot of one or more insulators, which the mouse pans and zooms in time only."""

    def __init__(self, curves: dict[int, str], theme: Theme) -> None:
        """`curves` gives a colour for the index of each insulator to draw."""
        self.time_axis = TimeAxis("bottom")
        super().__init__(
            axisItems={"bottom": self.time_axis, "left": ValueAxis("left")}, enableMenu=False
        )
        self.hideButtons()
        self.vb.setMouseEnabled(x=True, y=False)
        self.vb.disableAutoRange()
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(theme.line)
            self.getAxis(side).setTextPen(theme.faint)
        self.getAxis("left").setWidth(46)
        self.getAxis("left").setStyle(maxTickLevel=0)
        self.getAxis("bottom").setStyle(maxTickLevel=0)
        # Every plot keeps room for the salinity's scale, so that their time axes line up.
        self.showAxis("right")
        self.getAxis("right").setPen(theme.line)
        self.getAxis("right").setStyle(showValues=False, tickLength=0)
        self.getAxis("right").setWidth(30)
        for side in ("left", "bottom"):
            self.getAxis(side).setGrid(_GRID_OPACITY)
        self.backdrop = _Backdrop(theme)
        self.curves = {index: pg.PlotCurveItem(pen=colour) for index, colour in curves.items()}
        dashes = pg.mkPen(theme.forecast, width=2, style=Qt.PenStyle.DotLine)
        self.forecast = pg.PlotCurveItem(pen=dashes)
        for item in (self.backdrop, *self.curves.values(), self.forecast):
            self.vb.addItem(item, ignoreBounds=True)


def _faded(colour: str, opacity: int) -> QColor:
    faded = QColor(colour)
    faded.setAlpha(opacity)
    return faded
