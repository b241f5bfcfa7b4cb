"""The page of one test, live or replayed."""

import time

from PySide6.QtCore import QSettings, Qt, Signal
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QSplitter, QTabWidget, QVBoxLayout, QWidget

from labapp.gui.alarm_bar import sound_alarm
from labapp.gui.console.alarm_panel import AlarmPanel
from labapp.gui.console.logbook import Logbook
from labapp.gui.console.procedure import ProcedureBand, ProcedurePage
from labapp.gui.console.pulses import Pulses
from labapp.gui.console.replay_bar import ReplayBar
from labapp.gui.console.strip import Strip
from labapp.gui.console.surge_levels import SurgeLevels
from labapp.gui.console.tiles import Tiles
from labapp.gui.operator_name import Operator
from labapp.gui.plots.pictures import save_picture
from labapp.gui.plots.scope import Waveforms
from labapp.gui.plots.trends import Trends
from labapp.gui.theme import Theme
from labapp.gui.widgets import label
from labapp.recorder.alerts.sound import Sounder
from labapp.rig import Workspace
from labapp.testlog import Phase
from labapp.testlog.procedure import progress_of
from labapp.workflows.viewing.chamber import chamber_view, guidance
from labapp.workflows.viewing.recorder_watch import RecorderWatch
from labapp.workflows.viewing.tiles import tile_views
from labapp.workflows.viewing.timeline import Timeline

_MOST_FOR_ALARMS = 0.55  # of the height that they share with the plots
_SLOW_TICK_S = 0.5


class Console(QWidget):
    """Tiles, plots, logbook and alarms, with what the recorder is doing."""

    phase_changed = Signal()

    def __init__(
        self,
        timeline: Timeline,
        theme: Theme,
        memory: QSettings,
        workspace: Workspace,
        operator: Operator,
        speed: float = 1.0,
    ) -> None:
        super().__init__()
        self.timeline, self._theme, self._memory = timeline, theme, memory
        self.watch = RecorderWatch(timeline)
        self.sounder = Sounder()
        self._drawn: object = None
        self._slow_at = 0.0
        self._seen_key = f"seen/{timeline.header.session_id}"
        remembered = memory.value(self._seen_key) if timeline.live else None
        seen = None if remembered is None else int(str(remembered))

        self.strip = Strip(timeline)
        self.mark = self.strip.mark
        has_procedure = timeline.header.procedure is not None
        self.band = ProcedureBand(timeline, operator) if has_procedure else None
        self.procedure = ProcedurePage() if has_procedure else None
        self.pulses = Pulses(timeline) if timeline.header.pulse_bin_names else None
        self.banner = label("", 1.15, bold=True, wrap=True)
        self.tiles = Tiles(timeline.header.names)
        self.trends = Trends(timeline, theme)
        self.logbook = Logbook(timeline, self.watch, operator, seen)
        self.alarms = AlarmPanel(timeline, self.watch, operator)
        self.replay = None if timeline.live else ReplayBar(timeline, speed)
        self.waveforms = Waveforms(timeline, theme) if timeline.has_waveforms else None
        self.surges = SurgeLevels(timeline, workspace.calibration)
        self.tabs = QTabWidget()
        for name, page in {
            "Trends": self.trends,
            "Waveforms": self.waveforms,
            "Logbook": self.logbook,
            "Surges": self.surges,
            "Pulses": self.pulses,
            "Procedure": self.procedure,
        }.items():
            if page:
                self.tabs.addTab(page, name)
                QShortcut(
                    f"Ctrl+{self.tabs.count()}",
                    self,
                    lambda page=page: self.tabs.setCurrentWidget(page),
                )
        self.splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self.splitter.addWidget(self.tabs)
        self.splitter.addWidget(self.alarms)
        self.splitter.setSizes([1000, 230])
        self._usual_sizes: list[int] = []  # while the alarm list has grown

        column = QVBoxLayout(self)
        column.setContentsMargins(6, 3, 6, 0)
        column.setSpacing(4)
        for part in filter(None, (self.strip, self.banner, self.band, self.tiles, self.replay)):
            column.addWidget(part)
        column.addWidget(self.splitter, 1)
        self.banner.hide()

        self.tiles.chosen.connect(self._single_out)
        self.logbook.chosen.connect(self._look_at)
        self.alarms.chosen.connect(self._look_at)
        self.tabs.currentChanged.connect(self._redraw)
        if state := memory.value("splitter"):
            self.splitter.restoreState(state)
        self.trends.recall(memory)
        if seen is not None and seen < len(timeline.log.events):
            self.logbook.which.setCurrentText("Since you left")
            self.tabs.setCurrentWidget(self.logbook)

    @property
    def phase(self) -> Phase:
        """How far the test has come."""
        return self.watch.phase

    def restyle(self, theme: Theme) -> None:
        """Change between light and dark."""
        self._theme = theme
        self.trends.restyle(theme)
        if self.waveforms:
            self.waveforms.restyle(theme)
        self._redraw()

    def save_picture(self) -> None:
        """Save the plots that are on screen."""
        plot = (
            self.waveforms if self.waveforms and self.waveforms.isVisible() else self.trends.plots
        )
        save_picture(plot, self.timeline.path.with_suffix(".png"), self.mark.text())

    def leave(self) -> None:
        """Remember the layout and what has been seen, and stop reading."""
        self._fit_alarms(0)
        self._memory.setValue("splitter", self.splitter.saveState())
        self.trends.remember(self._memory)
        if self.phase is Phase.ENDED:
            self._memory.remove(self._seen_key)
        elif self.timeline.live:
            self._memory.setValue(self._seen_key, len(self.timeline.log.events))
        self.timeline.close()

    def tick(self) -> None:
        """Take in what is new, and redraw what has changed."""
        timeline, watch = self.timeline, self.watch
        was = (self.phase, watch.has_recorder)
        timeline.poll()
        watch.poll()
        if self.replay:
            self.replay.tick()
        self._show_health()
        drawn = (
            timeline.now_s,
            len(timeline.test.events),
            len(timeline.log.events),
            len(timeline.series.shown.values),
            timeline.over,
            timeline.counted and timeline.counted.records,
            watch.stale,
            watch.own_alarm,
            self.phase,
            self.size(),
        )
        if drawn != self._drawn:
            self._drawn = drawn
            self._show_chamber()
            self.alarms.refresh(self._theme)
            self._fit_alarms(self.alarms.needed_px())
            self.logbook.refresh()
            if self.trends.isVisible():
                self.trends.refresh()
        if (
            self.waveforms
            and self.waveforms.isVisible()
            and time.monotonic() - self._slow_at > _SLOW_TICK_S
        ):
            self._slow_at = time.monotonic()
            self.waveforms.refresh(
                watch.status.waveform if watch.status and not watch.stale else None
            )
        if self.surges.isVisible():
            self.surges.refresh()
        if was != (self.phase, watch.has_recorder):
            self.phase_changed.emit()

    def _redraw(self) -> None:
        self._drawn = None

    def _fit_alarms(self, needed_px: int) -> None:
        """New alarms take room from the plots, until they are acknowledged."""
        sizes = self.splitter.sizes()
        wanted_px = min(needed_px, int(_MOST_FOR_ALARMS * sum(sizes)))
        if wanted_px > sizes[1]:
            self._usual_sizes = self._usual_sizes or sizes
            self.splitter.setSizes([sum(sizes) - wanted_px, wanted_px])
        elif self._usual_sizes and not needed_px:
            self.splitter.setSizes(self._usual_sizes)
            self._usual_sizes = []

    def _show_chamber(self) -> None:
        timeline, watch, theme = self.timeline, self.watch, self._theme
        progress, views = progress_of(timeline.test), tile_views(timeline, watch)
        self.strip.display(chamber_view(timeline, watch, progress), theme)
        self.tiles.refresh(views, theme)
        if self.pulses and self.pulses.isVisible():
            self.pulses.refresh(views)
        if progress and self.band and self.procedure:
            self.band.display(guidance(timeline, watch, progress), theme)
            if self.procedure.isVisible():
                self.procedure.display(progress)

    def _show_health(self) -> None:
        watch = self.watch
        self.strip.health.setText(watch.summary)
        if watch.trouble != self.banner.text():
            back, colour = self._theme.colours("fault")
            self.banner.setStyleSheet(f"background: {back}; color: {colour}; padding: 2px 10px")
            self.banner.setText(watch.trouble)
            self.banner.setVisible(bool(watch.trouble))
        if watch.must_sound:
            sound_alarm(self.sounder, self)

    def _single_out(self, index: int) -> None:
        if self.waveforms and self.waveforms.isVisible():
            self.waveforms.which.setCurrentIndex(index)
        else:
            self.tabs.setCurrentWidget(self.trends)
            self.trends.single_out(index)

    def _look_at(self, time_s: float) -> None:
        self.tabs.setCurrentWidget(self.trends)
        self.trends.look_at(time_s)
