"""The plots with their controls and read-out."""

import math

import numpy as np
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QCheckBox, QVBoxLayout, QWidget

from labapp.core import HORIZONS_S, QUANTITIES, hms, mean_present
from labapp.core.gaps import longest_step_s
from labapp.gui.plots.trend_plots import Plots
from labapp.gui.theme import Theme
from labapp.gui.widgets import choice, clipped_label, row
from labapp.workflows.viewing.timeline import Timeline

_SPANS_S = {"15 min": 900, "1 h": 3600, "3 h": 10_800, "12 h": 43_200, "Whole test": math.inf}
_LEAST_HEIGHT_PX = 110
_MODELS = {"Combined forecast": "median_ma", "GMDH alone": "gmdh_ma", "ANFIS alone": "anfis_ma"}


class Trends(QWidget):
    """Any recorded quantity against time."""

    def __init__(self, timeline: Timeline, theme: Theme) -> None:
        super().__init__()
        self._timeline, self._theme = timeline, theme
        self.plots = Plots(timeline, theme)
        names = timeline.header.names
        views: dict[str, object] = {"Each insulator": "apart", "All overlaid": "overlaid"}
        self.which = choice(views | {f"{i + 1}: {n}": i for i, n in enumerate(names)}, "Insulators")
        self.which.setMaximumWidth(180)
        self.which.setCurrentIndex(0 if len(names) <= 12 else 1)
        quantities = [name for name in QUANTITIES if name in timeline.series.quantities]
        self.quantity = choice({QUANTITIES[n].title: n for n in quantities}, "Quantity")
        self.span = choice(dict(_SPANS_S), "Time shown; the mouse wheel zooms, dragging pans")
        self.span.setCurrentText("1 h")
        self.model = choice(dict(_MODELS), "The dotted line ahead; the band is the combined one")
        self.follow = QCheckBox("&Follow")
        self.follow.setChecked(True)
        self.logarithmic = QCheckBox("Lo&g scale")
        self.common = QCheckBox("Co&mmon scale")
        wall_clock = timeline.log.wall_clock
        self.clock = QCheckBox(f"&Clock ({wall_clock.zone})" if wall_clock.known else "&Clock")
        self.clock.setEnabled(wall_clock.known)
        self.read_out = clipped_label("", 0.9)

        boxes = (self.follow, self.logarithmic, self.common, self.clock)
        for box in boxes:
            box.toggled.connect(self._apply)
        self.controls = row(self.which, self.quantity, self.span, self.model, *boxes, None)
        column = QVBoxLayout(self)
        column.setContentsMargins(4, 3, 4, 0)
        column.setSpacing(2)
        self.plots.setMinimumHeight(_LEAST_HEIGHT_PX)
        column.addLayout(self.controls)
        column.addWidget(self.plots, 1)
        column.addWidget(self.read_out)

        self.which.currentIndexChanged.connect(lambda: self.restyle(self._theme))
        self.quantity.currentIndexChanged.connect(self._choose_quantity)
        self.span.activated.connect(self._choose_span)
        self.model.currentIndexChanged.connect(self._apply)
        self.plots.moved.connect(self._moved)
        self.plots.pointed.connect(self.refresh)
        self.restyle(theme)

    def restyle(self, theme: Theme) -> None:
        """Lay the plots out again."""
        self._theme = theme
        view, every = self.which.currentData(), list(range(len(self._timeline.header.names)))
        self.plots.arrange([view] if isinstance(view, int) else every, view == "overlaid", theme)
        self.refresh()

    def single_out(self, index: int) -> None:
        """Show one insulator alone, or all again if it already is."""
        self.which.setCurrentIndex(
            self.which.findData("apart" if self.which.currentData() == index else index)
        )

    def look_at(self, time_s: float) -> None:
        """Stop following, and put a time in the middle."""
        half_s = min(self.plots.span_s, 3600) / 2
        self.plots.view_s = (time_s - half_s, time_s + half_s)
        self.follow.setChecked(False)
        self.refresh()

    def remember(self, memory: QSettings) -> None:
        """Keep the choices that suit any test."""
        memory.setValue("span", self.span.currentText())
        memory.setValue("logarithmic", self.logarithmic.isChecked())
        memory.setValue("common", self.common.isChecked())
        memory.setValue("clock", self.clock.isChecked())

    def recall(self, memory: QSettings) -> None:
        """Take up the choices of last time."""
        self.span.setCurrentText(str(memory.value("span", "1 h")))
        self.plots.span_s = self.span.currentData()
        self.logarithmic.setChecked(bool(memory.value("logarithmic", False, bool)))
        self.common.setChecked(bool(memory.value("common", False, bool)))
        self.clock.setChecked(bool(memory.value("clock", False, bool)))

    def refresh(self) -> None:
        """Redraw."""
        self.plots.refresh()
        self.read_out.setText(
            self._skill() if self.plots.cursor_s is None else self._under_cursor()
        )

    def _apply(self) -> None:
        plots = self.plots
        plots.follow, plots.logarithmic = self.follow.isChecked(), self.logarithmic.isChecked()
        plots.by_clock, plots.common_scale = self.clock.isChecked(), self.common.isChecked()
        plots.model = self.model.currentData()
        self.refresh()

    def _choose_quantity(self) -> None:
        self._timeline.show(self.quantity.currentData())
        self.refresh()

    def _choose_span(self) -> None:
        self.plots.span_s = self.span.currentData()
        self.follow.setChecked(True)
        self.refresh()

    def _moved(self) -> None:
        self.follow.setChecked(self.plots.follow)
        self.refresh()

    def _indices(self) -> list[int]:
        return [index for panel in self.plots.panels for index in panel.curves]

    def _under_cursor(self) -> str:
        timeline, at_s = self._timeline, self.plots.cursor_s or 0.0
        record = (
            int(np.searchsorted(timeline.series.time_s, at_s + 0.5 * timeline.header.interval_s))
            - 1
        )
        when = hms(at_s)
        if (wall_clock := timeline.log.wall_clock).known:
            when += f" ({wall_clock.text(wall_clock.at(at_s))})"
        known = 0 <= record < min(timeline.count, len(timeline.series.shown.values))
        if not known or at_s - timeline.series.time_s[record] > longest_step_s(
            timeline.header.interval_s
        ):
            return f"{when}: no record"
        values = (
            f"{i + 1}: {timeline.series.shown.values[record, i]:.4g}" for i in self._indices()
        )
        return "    ".join([when, *values, QUANTITIES[timeline.series.quantity].unit]).replace(
            "nan", "—"
        )

    def _skill(self) -> str:
        newest = self._timeline.newest_forecast()
        if len(newest):
            ratios = mean_present(newest["error_ratio"][0, self._indices()].T)
            if not np.isnan(ratios).any():
                each = ", ".join(
                    f"{r:.2f} at {h} s" for r, h in zip(ratios, HORIZONS_S, strict=True)
                )
                return f"Last hour's forecast error over that of “no change”: {each}."
        return (
            self._timeline.remark or "The shaded band is the 90 % forecast, once it has warmed up."
        )
