"""The trend plots of a test: each insulator apart, all together, or one alone."""

import math
from datetime import timedelta

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, Signal

from labapp.core import HORIZONS_S, QUANTITIES, Bools, Floats, Forecasts, Ints
from labapp.gui.plots.chamber_panel import ChamberPanel
from labapp.gui.plots.panel import Marks, Panel
from labapp.gui.theme import Theme, series_colour
from labapp.testlog import State
from labapp.testlog.entries import Note, Removed, Replaced
from labapp.testlog.sentences import caption
from labapp.workflows.viewing.timeline import Timeline

_LONGEST_CAPTION = 21
_ARC_S = 2.0
_MOST_NAMED = 12
_LONGEST_BAND_S = 3 * 3600  # beyond this, past forecast bands are too thin to see
_PAST_HORIZON = HORIZONS_S.index(60)


def _before(gaps: list[tuple[float, float]], time_s: Floats) -> Ints:
    """Return the bins after which there is a gap."""
    bins = np.searchsorted(time_s, [gap[0] for gap in gaps], "right") - 1
    return np.asarray(bins[bins >= 0])


def _zigzag(lows: Floats, highs: Floats, before_gaps: Ints) -> tuple[Floats, Bools]:
    """Return a line through each bin's extremes, and which of its points lead on to the next."""
    values = np.column_stack([lows, highs]).ravel()
    joined = np.isfinite(values) & np.roll(np.isfinite(values), -1)
    joined[2 * before_gaps + 1] = False
    return values, joined


class Plots(pg.GraphicsLayoutWidget):  # type: ignore[misc]
    """Draws about as many points as it has pixels, however long the test is."""

    moved = Signal()  # by the mouse
    pointed = Signal()

    def __init__(self, timeline: Timeline, theme: Theme) -> None:
        super().__init__()
        self._timeline, self._theme = timeline, theme
        self.panels: list[Panel] = []
        self.follow, self.span_s = True, 3600.0
        self.view_s = (0.0, self.span_s)
        self.logarithmic, self.model = False, "median_ma"
        self.by_clock = self.common_scale = False
        self.chamber_panels: list[ChamberPanel] = []
        self.cursor_s: float | None = None
        self._listed: tuple[object, list[tuple[float, int, str]]] = (None, [])
        self.ci.setContentsMargins(0, 4, 0, 0)
        self.ci.setSpacing(3)
        self.scene().sigMouseMoved.connect(self._point)

    def arrange(self, indices: list[int], overlaid: bool, theme: Theme) -> None:
        """Show some insulators, all in one plot or each in its own."""
        self._theme = theme
        self.setBackground(theme.panel)
        self.ci.clear()
        if overlaid:
            self.panels = [Panel({index: series_colour(index) for index in indices}, theme)]
        else:
            self.panels = [Panel({index: theme.text}, theme) for index in indices]
        across = (
            len(self.panels)
            if len(self.panels) < 4
            else math.ceil(math.sqrt(1.4 * len(self.panels)))
        )
        across = 2 if len(self.panels) == 4 else across
        self.chamber_panels = [ChamberPanel(theme) for _ in range(across)]
        rows = math.ceil(len(self.panels) / across)
        for place, panel in enumerate(self.panels):
            self.ci.addItem(panel, *divmod(place, across))
            self.ci.layout.setRowStretchFactor(place // across, 2)
            panel.time_axis.setStyle(showValues=False)  # the plot at the bottom has them
        for place, panel in enumerate(self.chamber_panels):
            self.ci.addItem(panel, rows, place)
        self.ci.layout.setRowStretchFactor(rows, 1)
        for panel in (*self.panels, *self.chamber_panels):
            panel.vb.sigRangeChangedManually.connect(lambda _, box=panel.vb: self._moved(box))

    def refresh(self) -> None:
        """Draw the chosen stretch of time, up to the timeline's cursor."""
        timeline = self._timeline
        if self.follow:
            end_s = timeline.now_s + HORIZONS_S[-1]
            span_s = end_s * 1.01 if math.isinf(self.span_s) else self.span_s
            first_s = max(end_s + 0.01 * span_s - span_s, 0)
            self.view_s = (first_s, first_s + span_s)
        first_s, last_s = self.view_s
        start, stop = np.searchsorted(timeline.series.time_s, self.view_s).tolist()
        stop = min(stop + 1, timeline.count, len(timeline.series.shown.values))
        bins = max(int(self.panels[0].vb.width()), 100)
        rows, lows, highs = timeline.series.shown.reduce(min(max(start - 1, 0), stop), stop, bins)
        time_s, lows, highs = timeline.series.time_s[rows], self._scaled(lows), self._scaled(highs)
        if timeline.series.quantity not in timeline.series.chamber_quantities:
            lows, highs = self._without_dead(time_s, lows.copy(), highs.copy())
        gaps = [
            gap
            for gap in timeline.series.gaps_s
            if gap[1] > first_s and gap[0] < min(last_s, timeline.now_s)
        ]
        before_gaps = _before(gaps, time_s)

        forecasting = timeline.series.quantity == "rms_ma" and len(self.panels[0].curves) == 1
        past = newest = Forecasts.none(0)
        if forecasting:
            newest = timeline.newest_forecast() if last_s > timeline.now_s else newest
            if last_s - first_s <= _LONGEST_BAND_S:
                past = timeline.forecasts(first_s - 65, min(last_s, timeline.now_s) - 55)
                past = past.rows(slice(len(past) - 1, None, -max(2 * len(past) // bins, 1)))

        # By the clock's last reading in view, since clocks drift.
        right_s = min(last_s, timeline.now_s)
        right = timeline.log.wall_clock.at(right_s) if self.by_clock else None
        started = right and right - timedelta(seconds=right_s)
        for each in (*self.panels, *self.chamber_panels):
            if each.time_axis.started != started:
                each.time_axis.started, each.time_axis.picture = started, None

        entries, ranges = self._entries(), []
        usual = self._away_from_flashovers(time_s)
        for panel in self.panels:
            indices = list(panel.curves)
            marks = panel.backdrop.marks = self._marks(indices, gaps, entries)
            for index, curve in panel.curves.items():
                values, joined = _zigzag(lows[:, index], highs[:, index], before_gaps)
                curve.setData(np.repeat(time_s, 2), values, connect=joined)
            ahead = self._draw_forecasts(panel, marks, past, newest)
            ranges.append(
                self._value_range(lows[usual][:, indices], highs[usual][:, indices], ahead)
            )
        known = list(filter(None, ranges)) or [(0.0, 1.0)]
        common = (min(low for low, _ in known), max(high for _, high in known))
        for panel, own in zip(self.panels, ranges, strict=True):
            low, high = common if self.common_scale or not own else own
            off_scale = (highs[:, list(panel.curves)] > high).any(axis=1)
            panel.backdrop.marks.off_scale_s = time_s[off_scale].tolist()
            panel.backdrop.update()
            if panel.getAxis("left").logMode != self.logarithmic:
                panel.getAxis("left").setLogMode(self.logarithmic)
            panel.vb.setRange(xRange=self.view_s, yRange=(low, high), padding=0)
        self._draw_chamber(start, bins, gaps)

    def _draw_chamber(self, start: int, bins: int, gaps: list[tuple[float, float]]) -> None:
        timeline, series = self._timeline, self._timeline.series
        stop = min(int(np.searchsorted(series.time_s, self.view_s[1])) + 1, timeline.count)
        rows, lows, highs = series.voltage.reduce(min(max(start - 1, 0), stop), stop, bins)
        time_s = series.time_s[rows]
        kv, joined = _zigzag(lows[:, 0], highs[:, 0], _before(gaps, time_s))
        for panel in self.chamber_panels:
            marks = Marks(gaps=gaps, cursor_s=self.cursor_s)
            panel.draw(np.repeat(time_s, 2), kv, joined, timeline.test, self.view_s, marks)

    def _away_from_flashovers(self, time_s: Floats) -> Bools:
        """Return the bins that the scale is to fit. An arc's last rush would flatten the rest."""
        usual = np.ones(len(time_s), bool)
        for case in self._timeline.test.flashovers.cases:
            if self.view_s[0] - _ARC_S <= case.at_s <= self.view_s[1] + _ARC_S:
                first, last = np.searchsorted(time_s, [case.at_s - 1, case.at_s + _ARC_S], "right")
                usual[max(first - 1, 0) : last] = False
        return usual

    def _without_dead(self, time_s: Floats, lows: Floats, highs: Floats) -> tuple[Floats, Floats]:
        """Blank each channel while it is dead: its noise is not a current."""
        for index, position in enumerate(self._timeline.test.positions.values()):
            for after_s, until_s, _ in position.dead_spans:
                start, stop = np.searchsorted(time_s, [after_s, until_s], "right")
                lows[start:stop, index] = highs[start:stop, index] = np.nan
                if 0 < start <= stop:  # the bin in which it died
                    lows[start - 1, index] = highs[start - 1, index]
        return lows, highs

    def _scaled(self, values: Floats) -> Floats:
        if not self.logarithmic:
            return values
        return np.log10(np.where(values != 0, np.abs(values), np.nan))

    def _value_range(
        self, lows: Floats, highs: Floats, ahead: Floats
    ) -> tuple[float, float] | None:
        """Fit all but a few bins, so that one spike does not flatten the view."""
        bottoms, tops = (np.sort(each[np.isfinite(each)]) for each in (lows, highs))
        if not len(tops):
            return None
        low = float(ahead.min(initial=bottoms[0]))
        usual = float(ahead.max(initial=tops[-1 - min(len(tops) // 50 + 1, len(tops) - 1)]))
        if self.logarithmic:
            return math.floor(4 * low - 0.5) / 4, math.ceil(
                4 * float(max(tops[-1], usual)) + 0.5
            ) / 4
        if low >= 0 and self._timeline.series.quantity.endswith("_ma"):
            low *= 0.7  # so that a steady current's flicker does not fill the plot
        reach = (usual - low) or abs(usual) or 1.0
        high = max(min(float(tops[-1]), usual + reach), usual) + 0.2 * reach
        # Round outwards, so that the axis stays still between records.
        step = 10 ** math.floor(math.log10(high - low)) / 2
        return math.floor(low / step) * step, math.ceil(high / step) * step

    def _marks(
        self,
        indices: list[int],
        gaps: list[tuple[float, float]],
        entries: list[tuple[float, int, str]],
    ) -> Marks:
        timeline, (first_s, last_s) = self._timeline, self.view_s
        names, unit = timeline.header.names, QUANTITIES[timeline.series.quantity].unit
        marks = Marks(f"{names[indices[0]]} ({unit})", gaps=gaps, cursor_s=self.cursor_s)
        crowded = len(indices) > _MOST_NAMED  # their names and alarms would hide the curves
        if len(indices) > 1:
            marks.title = f"({unit})"
            marks.legend = [
                (f"━{index + 1}" if crowded else f"━ {names[index]}", series_colour(index))
                for index in indices
            ]
        for alarm in () if crowded else timeline.test.alarms.all:
            start_s, end_s = alarm.raised_s, alarm.cleared_s or timeline.now_s
            if alarm.event.position - 1 not in indices or start_s > last_s or end_s < first_s:
                continue
            if alarm.name in (State.WATCH, State.WARNING):
                marks.spans.append((start_s, end_s, self._theme.colours(alarm.name)[0]))
        for time_s, position, text in entries:
            if not position or position - 1 in indices:
                marks.lines.append(
                    (time_s, f"{position}: {text}" if position and len(indices) > 1 else text)
                )
        return marks

    def _entries(self) -> list[tuple[float, int, str]]:
        """Return the time, position and caption of each flashover and logbook entry in view."""
        test = self._timeline.test
        if self._listed[0] != (key := (test, len(test.events))):
            found = [
                (case.at_s, case.position, "flashover" if case.stands else "flashover?")
                for case in test.flashovers.cases
                if case.stands or case.unsettled
            ]
            for entry in test.logbook:
                if isinstance(entry, Note | Removed | Replaced):
                    text = caption(entry)
                    if len(text) > _LONGEST_CAPTION:
                        text = text[: _LONGEST_CAPTION - 1] + "…"
                    found.append((entry.time_s, entry.position, text))
            self._listed = (key, sorted(found))
        return [entry for entry in self._listed[1] if self.view_s[0] <= entry[0] <= self.view_s[1]]

    def _draw_forecasts(
        self, panel: Panel, marks: Marks, past: Forecasts, newest: Forecasts
    ) -> Floats:
        """Draw the bands, and return the values ahead that the view should hold."""
        index = next(iter(panel.curves))
        if len(past):
            lower, upper = (past[n][:, index, _PAST_HORIZON] for n in ("lower_ma", "upper_ma"))
            time_s = past.time_s + HORIZONS_S[_PAST_HORIZON]
            breaks = np.isnan(lower) | (np.abs(np.diff(time_s, prepend=time_s[0])) > 120)
            for run in np.split(np.arange(len(past)), np.flatnonzero(breaks)):
                if len(run := run[~np.isnan(lower[run])]) > 1:
                    edges = (self._scaled(edge[run].clip(min=1e-9)) for edge in (lower, upper))
                    marks.bands.append((time_s[run], next(edges), next(edges), 55))
        if not len(newest) or np.isnan(newest["median_ma"][0, index]).any():
            panel.forecast.clear()
            panel.forecast.update()
            return np.empty(0)
        time_s = newest.time_s[0] + np.array(HORIZONS_S, float)
        lower, middle, upper = (
            self._scaled(newest[name][0, index].clip(min=1e-9))
            for name in ("lower_ma", self.model, "upper_ma")
        )
        marks.bands.append((time_s, lower, upper, 90))
        panel.forecast.setData(time_s, middle)
        return middle if self.logarithmic else np.r_[middle, upper]

    def _moved(self, box: pg.ViewBox) -> None:
        first_s, last_s = box.viewRange()[0]
        span_s = min(max(last_s - first_s, 10.0), 2 * self._timeline.duration_s + 7200)
        # The wheel alone keeps following; dragging lets go of the present.
        self.follow &= not math.isclose(span_s, self.view_s[1] - self.view_s[0], rel_tol=1e-6)
        self.span_s, self.view_s = span_s, (first_s, first_s + span_s)
        self.moved.emit()

    def _point(self, place: QPointF) -> None:
        under = [
            p.vb
            for p in (*self.panels, *self.chamber_panels)
            if p.vb.sceneBoundingRect().contains(place)
        ]
        self.cursor_s = under[0].mapSceneToView(place).x() if under else None
        self.pointed.emit()

    def leaveEvent(self, event: QEvent) -> None:
        self.cursor_s = None
        self.pointed.emit()
        super().leaveEvent(event)
