"""Tests laid over one another."""

import html
from pathlib import Path

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from labapp.gui.forms.form import Form
from labapp.gui.jobs import Job
from labapp.gui.plots.pictures import save_picture
from labapp.gui.theme import Theme, series_colour
from labapp.gui.widgets import button, choice, row
from labapp.workflows.review import Curve, differences, load_curves

_BINS = 1500


def compare(parent: QWidget, paths: list[Path], theme: Theme) -> None:
    """Read sessions in the background, then show them together."""
    Job(
        parent,
        "Reading the tests…",
        lambda progress: load_curves(paths, progress),
        lambda curves: CompareForm(parent, curves, theme, paths[0].parent).show(),
    )


class CompareForm(Form):
    """By energised time, or counting down to the flashover."""

    def __init__(self, parent: QWidget, curves: list[Curve], theme: Theme, folder: Path) -> None:
        super().__init__(parent, "Compare tests", "")
        self._curves = curves
        self.axis = choice(
            {"Energised time": False, "Time to flashover": True}, "Line the tests up by"
        )
        self.fields.addRow("Line up by", row(self.axis, None))
        self.plot = pg.PlotWidget(background=theme.panel, enableMenu=False)
        self.plot.setLabel("left", "RMS current (mA)")
        self.plot.setMouseEnabled(x=True, y=False)
        self.plot.getViewBox().setAutoVisible(y=True)
        for side in ("left", "bottom"):
            self.plot.getAxis(side).setTextPen(theme.faint)
            self.plot.getAxis(side).enableAutoSIPrefix(False)
        self._legend = self.plot.addLegend(labelTextColor=theme.text, offset=(10, 5))
        self.lines = [pg.PlotCurveItem(connect="finite") for _ in curves]
        self.names = QListWidget()
        self.names.setMaximumWidth(300)
        self.names.setWordWrap(True)
        # Those that failed are the interesting ones, and more than eight colours blur.
        first = sorted(range(len(curves)), key=lambda n: not curves[n].failed)[:8]
        for n, (curve, line) in enumerate(zip(curves, self.lines, strict=True)):
            item = QListWidgetItem(
                f"{curve.name} (flashed over)" if curve.failed else curve.name, self.names
            )
            item.setCheckState(Qt.CheckState.Checked if n in first else Qt.CheckState.Unchecked)
            self.plot.addItem(line)
        self.body.addLayout(row(self.plot, self.names, stretch=self.plot))
        self.buttons.insertWidget(
            0,
            button("Save picture…", lambda: save_picture(self.plot, folder / "comparison.png", "")),
        )
        self.resize(1150, 620)
        self.axis.currentIndexChanged.connect(self._arrange)
        self.names.itemChanged.connect(self._arrange)
        self.plot.sigXRangeChanged.connect(self._draw)
        self._arrange()

    def _arrange(self) -> None:
        countdown = self.axis.currentData()
        shown: list[Curve] = []
        self._legend.clear()
        for n, (curve, line) in enumerate(zip(self._curves, self.lines, strict=True)):
            ticked = self.names.item(n).checkState() is Qt.CheckState.Checked
            line.setVisible(ticked and (curve.failed or not countdown))
            if line.isVisible():
                line.setPen(series_colour(len(shown)))
                shown.append(curve)
                self._legend.addItem(line, html.escape(curve.name))
        hours = max((len(c.current.values) * c.header.interval_s / 3600 for c in shown), default=1)
        self.plot.setLabel("bottom", f"{self.axis.currentText()} (h)")
        self.plot.setXRange(*((-min(hours, 3), 0) if countdown else (0, hours)))
        self._draw()
        names = differences(shown)
        self.message.setText(f"These tests differ in {', '.join(names)}." if names else "")

    def _draw(self) -> None:
        for curve, line in zip(self._curves, self.lines, strict=True):
            count, per_hour = len(curve.current.values), 3600 / curve.header.interval_s
            zero = count if self.axis.currentData() else 0
            start, stop = (
                min(max(round(zero + h * per_hour), 0), count) for h in self.plot.viewRange()[0]
            )
            rows, lows, highs = curve.current.reduce(start, stop, _BINS)
            line.setData(np.repeat((rows - zero) / per_hour, 2), np.hstack([lows, highs]).ravel())
