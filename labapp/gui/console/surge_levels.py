"""The surges observed in each hour of a test and, with a model, what the weather explains."""

import time
from pathlib import Path

from PySide6.QtWidgets import (
    QVBoxLayout,
    QWidget,
)

from labapp.gui.forms.form import typed_path
from labapp.gui.jobs import Job
from labapp.gui.plots.figures import FigureView, rendered
from labapp.gui.review.surges import DATES, file_field
from labapp.gui.widgets import choice, label, row
from labapp.gui.wording import for_window
from labapp.rig.settings import SurgeSettings
from labapp.workflows import surges
from labapp.workflows.viewing.timeline import Timeline

_TYPING_S = 0.7
_NO_MODEL = (
    "These are the counts as observed. A model adds which hours the weather does not explain."
)


def _file_name(typed: str) -> str:
    """Windows copies a path with quotes around it."""
    name = typed_path(typed)
    return str(Path(name).expanduser()) if name.startswith("~/") else name


class SurgeLevels(QWidget):
    """Each finished hour up to the cursor. This runs in the window, never in the recorder."""

    def __init__(self, timeline: Timeline, folder: Path) -> None:
        """A relative file name counts from `folder`."""
        super().__init__()
        self._timeline, self._folder = timeline, folder
        settings = timeline.header.rig.surges if timeline.header.rig else SurgeSettings()
        self._asked: object = None
        self._busy = False
        self.which = choice({n: p for p, n in enumerate(timeline.header.names, 1)}, "Insulator")
        self.model, choose_model = file_field(
            self, settings.model or "", "A model from Analyse > Surge levels"
        )
        self.weather, choose_weather = file_field(
            self, settings.weather or "", "Weather file, unless the rig measures it"
        )
        self.dates = choice(DATES, "Dates")
        self._typed_at = 0.0
        for edit in (self.model, self.weather):
            edit.textEdited.connect(self._typed)
        self.figure, self.verdict = FigureView(), label(wrap=True)
        self._edges_ma = settings.edges_ma
        column = QVBoxLayout(self)
        column.setContentsMargins(6, 6, 6, 2)
        column.addLayout(
            row(self.which, self.model, choose_model, self.weather, choose_weather, self.dates)
        )
        column.addWidget(self.figure, 1)
        column.addWidget(self.verdict)

    def _typed(self) -> None:
        self._typed_at = time.monotonic()

    def refresh(self) -> None:
        """Classify again if another hour has finished, or a choice has changed."""
        started = self._timeline.header.started
        into_hour_s = started.minute * 60 + started.second if started else 0
        finished = int((self._timeline.now_s + 1 + into_hour_s) // 3600)
        asked = (
            finished,
            self.which.currentData(),
            _file_name(self.model.text()),
            _file_name(self.weather.text()),
            self.dates.currentData(),
        )
        typing = time.monotonic() - self._typed_at < _TYPING_S
        if asked != self._asked and not (self._busy or typing):
            self._asked, self._busy = asked, True
            Job(
                self,
                "",
                lambda _: self._classify(*asked),
                lambda done: self._show(*done),
                lambda text: self._show(b"", text),
            )

    def _classify(
        self, finished: int, position: int, model: str, weather: str, dates: object
    ) -> tuple[bytes, str]:
        from labapp.research.surges import results

        weather_file = str(self._folder / weather) if weather and model else ""
        hours = surges.read_hours(self._timeline.path, position, weather_file, dates)
        past = surges.finished_hours(hours, self._timeline.header, finished)
        if not model:
            dated = self._timeline.header.started is not None
            return rendered(results.counts_figure(past, self._edges_ma, dated)), _NO_MODEL
        classified, text = surges.explain_hours(past, self._folder / model)
        return rendered(results.levels_figure(classified)), text

    def _show(self, png: bytes, text: str) -> None:
        self._busy = False
        self.figure.setVisible(bool(png))
        self.figure.display(png)
        self.verdict.setText(for_window(text))
