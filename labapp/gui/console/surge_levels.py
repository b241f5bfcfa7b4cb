"""The surge levels that the weather explains, against those observed in a test."""

from pathlib import Path

from PySide6.QtWidgets import (
    QVBoxLayout,
    QWidget,
)

from labapp.gui.jobs import Job
from labapp.gui.plots.figures import FigureView, rendered
from labapp.gui.review.surges import DATES, file_field
from labapp.gui.widgets import choice, label, row
from labapp.rig.settings import SurgeSettings
from labapp.workflows import surges
from labapp.workflows.viewing.timeline import Timeline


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
        self.figure, self.verdict = (
            FigureView(),
            label(
                "Choose a model to see which hours are worse than the weather explains.", wrap=True
            ),
        )
        column = QVBoxLayout(self)
        column.setContentsMargins(6, 6, 6, 2)
        column.addLayout(
            row(self.which, self.model, choose_model, self.weather, choose_weather, self.dates)
        )
        column.addWidget(self.figure, 1)
        column.addWidget(self.verdict)

    def refresh(self) -> None:
        """Classify again if another hour has finished, or a choice has changed."""
        started = self._timeline.header.started
        into_hour_s = started.minute * 60 + started.second if started else 0
        finished = int((self._timeline.now_s + 1 + into_hour_s) // 3600)
        asked = (
            finished,
            self.which.currentData(),
            self.model.text(),
            self.weather.text(),
            self.dates.currentData(),
        )
        typing = self.model.hasFocus() or self.weather.hasFocus()
        if self.model.text() and asked != self._asked and not (self._busy or typing):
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

        weather_file = str(self._folder / weather) if weather else ""
        hours = surges.read_hours(self._timeline.path, position, weather_file, dates)
        header, model_file = self._timeline.header, self._folder / model
        classified, text = surges.explain_hours(hours, header, finished, model_file)
        return rendered(results.levels_figure(classified)), text

    def _show(self, png: bytes, text: str) -> None:
        self._busy = False
        self.figure.setVisible(bool(png))
        self.figure.display(png)
        self.verdict.setText(text)
