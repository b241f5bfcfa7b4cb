"""Waveforms and their spectrum: live, captured, or while setting up a rig."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QVBoxLayout, QWidget

from labapp.core import Capture, Floats, UserError, hms
from labapp.core.envelope import Envelope
from labapp.gui.dialogs import tell
from labapp.gui.forms.commands import PATIENCE_S
from labapp.gui.theme import Theme, series_colour
from labapp.gui.widgets import button, choice, clipped_label, row
from labapp.measure import fit_harmonics, mains_frequency_hz
from labapp.session import open_session
from labapp.testlog import commands
from labapp.workflows import log
from labapp.workflows.viewing.timeline import Timeline

_BINS = 2000


class Scope(QWidget):
    """One input, or all insulators, with the harmonics of what is in view."""

    def __init__(self, names: Sequence[str], theme: Theme) -> None:
        super().__init__()
        self._names = list(names)
        self._capture: Capture | None = None
        self._envelope = Envelope(1)
        self.which = choice({f"{n + 1}: {name}": n for n, name in enumerate(names)}, "Input")
        self.read_out = clipped_label()
        self._canvas = pg.GraphicsLayoutWidget()
        self.wave, self._spectrum = (self._canvas.addPlot(enableMenu=False) for _ in range(2))
        self._canvas.ci.layout.setColumnStretchFactor(0, 2)
        self._canvas.ci.layout.setColumnStretchFactor(1, 1)
        self.current, self._voltage = pg.PlotCurveItem(), pg.PlotCurveItem()
        self.bars = pg.BarGraphItem(x=[1], height=[0], width=0.7, pen=None)
        for item in (self._voltage, self.current):
            self.wave.addItem(item, ignoreBounds=True)
        self._spectrum.addItem(self.bars)
        self.wave.setMouseEnabled(x=True, y=False)
        self._spectrum.setMouseEnabled(x=False, y=False)
        self._spectrum.getAxis("bottom").setTicks(
            [[(n, str(n)) for n in (3, 5, 7, 11, 15, 19, 23)]]
        )
        self.controls = row(self.which, None)
        column = QVBoxLayout(self)
        column.setContentsMargins(6, 6, 6, 2)
        column.addLayout(self.controls)
        column.addWidget(self._canvas, 1)
        column.addWidget(self.read_out)
        self.which.currentIndexChanged.connect(self._draw)
        self.wave.sigXRangeChanged.connect(self._draw)
        self.restyle(theme)

    def restyle(self, theme: Theme) -> None:
        """Change between light and dark."""
        self._canvas.setBackground(theme.panel)
        for plot, across in ((self.wave, "Time (ms)"), (self._spectrum, "Harmonic")):
            plot.hideButtons()
            for side in ("left", "bottom"):
                plot.getAxis(side).setPen(theme.line)
                plot.getAxis(side).setTextPen(theme.faint)
                plot.getAxis(side).enableAutoSIPrefix(False)
            plot.setLabel("bottom", across)
        self._spectrum.setLabel("left", "% of the fundamental")
        self.current.setPen(theme.text)
        self._voltage.setPen(series_colour(1))
        self.bars.setOpts(brush=theme.forecast)

    def display(self, capture: Capture) -> None:
        """Show waveforms. A live one that follows another keeps the zoom."""
        same = self._capture and self._capture.reason == capture.reason == "live"
        self._capture, self._envelope = capture, Envelope(len(capture.volts))
        self._envelope.add((capture.volts * capture.scale[:, None]).T)
        if not same:
            end_ms = 1000 * capture.volts.shape[1] / capture.rate_hz
            self.wave.setLimits(xMin=0, xMax=end_ms, minXRange=5)
            self.wave.setXRange(0, end_ms, padding=0)
        self._draw()

    def _draw(self) -> None:
        capture, index = self._capture, self.which.currentData()
        if capture is None or index >= len(capture.volts):
            return
        values, per_ms = self._envelope.values, capture.rate_hz / 1000
        start, stop = (
            min(max(round(ms * per_ms), 0), len(values)) for ms in self.wave.viewRange()[0]
        )
        if stop - start < 4:
            return
        rows, lows, highs = self._envelope.reduce(start, stop, _BINS)
        time_ms, shown = (
            np.repeat(rows / per_ms, 2),
            np.stack([lows, highs], axis=1).reshape(2 * len(rows), -1),
        )
        reach = float(np.abs(shown[:, index]).max()) or 1.0
        self.current.setData(time_ms, shown[:, index])
        is_voltage = self._names[-1] == "Voltage" and index == len(self._names) - 1
        beside = self._names[-1] == "Voltage" and not is_voltage and stop - start < 300 * per_ms
        self._voltage.setVisible(beside)
        self._voltage.setData(
            time_ms, shown[:, -1] * reach / (float(np.abs(values[:, -1]).max()) or 1.0)
        )
        self.wave.setYRange(-reach, reach)
        unit = "kV" if is_voltage else "mA"
        self.wave.setLabel("left", unit)

        text = f"Peak {reach:.3g} {unit}."
        if stop - start >= 30 * per_ms:
            mains_hz = _mains_hz(values[:, -1], capture.rate_hz)
            _, phasors, rms = fit_harmonics(
                values[None, start:stop, index].astype(float), mains_hz / capture.rate_hz
            )
            percent = 100 * np.abs(phasors[0]) / (abs(phasors[0, 0]) or 1.0)
            self.bars.setOpts(x=np.arange(2, len(percent) + 1), height=percent[1:])
            self._spectrum.setYRange(0, max(float(percent[1:].max()), 10.0))
            text += f" RMS {rms[0]:.3g} {unit}, THD {np.linalg.norm(percent[1:]):.1f} %."
        if beside:
            text += " The orange line is the voltage, scaled to fit."
        self.read_out.setText(text)


def _mains_hz(wave: Floats, rate_hz: float) -> float:
    if len(wave) > rate_hz / 2 and (measured_hz := mains_frequency_hz(wave, rate_hz)):
        return measured_hz
    # Too short to measure it, but long enough to tell which of the two it is.
    return max(
        50, 60, key=lambda hz: abs(fit_harmonics(wave[None].astype(float), hz / rate_hz)[1][0, 0])
    )


class Waveforms(Scope):
    """A session's captures and, while it records, its live waveforms."""

    def __init__(self, timeline: Timeline, theme: Theme) -> None:
        header = timeline.header
        voltage = ["Voltage"] if "voltage_kv" in timeline.series.quantities else []
        super().__init__([*header.names, *voltage], theme)
        self._timeline = timeline
        self._listed: tuple[list[str], bool] | None = None
        self.source = choice({}, "Live, or a capture")
        self.source.setMinimumWidth(200)
        self.keep = button("Capture now", self._demand, "Keep the waveforms of these seconds")
        self.controls.insertWidget(0, self.source)
        self.controls.addWidget(self.keep)
        self.source.currentIndexChanged.connect(self._load)

    def refresh(self, live: Capture | None) -> None:
        """Bring the list of captures, and the live waveform, up to date."""
        self.keep.setVisible(live is not None)
        try:
            with open_session(self._timeline.path) as session:
                names = [
                    n
                    for n in session.capture_names()
                    if int(n.split("_")[0]) <= self._timeline.now_s
                ]
        except UserError:
            return
        if self._listed != (names, live is not None):
            self._listed, chosen = (names, live is not None), self.source.currentData()
            self.source.blockSignals(True)
            self.source.clear()
            if live:
                self.source.addItem("Live", "")
            for name in reversed(names):
                time_s, reason = name.split("_")
                self.source.addItem(f"{hms(int(time_s))}  {reason}", name)
            self.source.setCurrentIndex(max(self.source.findData(chosen), 0))
            self.source.blockSignals(False)
            if self.source.currentData() != chosen:
                self._load()
        if live and not self.source.currentData():
            self.display(live)

    def _load(self) -> None:
        if name := self.source.currentData():
            try:
                with open_session(self._timeline.path) as session:
                    capture = session.capture(name)
            except UserError as error:
                self.read_out.setText(str(error))
                return
            if capture.reason in ("flashover", "peak"):  # begin with the one it is about
                currents = capture.volts[: len(self._timeline.header.names)]
                self.which.setCurrentIndex(int(np.ptp(currents, axis=1).argmax()))
            self.display(capture)

    def _demand(self) -> None:
        try:
            log.give(self._timeline.path, commands.Capture(), PATIENCE_S)
        except UserError as error:
            tell(self, str(error))
