"""Surge levels in the window: training a model, and expected against observed in a test."""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import (
    QFileDialog,
    QLineEdit,
    QTabWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from labapp.core import UserError
from labapp.gui.forms.form import Form, number
from labapp.gui.jobs import Job, Progress
from labapp.gui.plots.figures import FigureView, rendered
from labapp.gui.timeline import Timeline
from labapp.gui.widgets import button, choice, label, row, table
from labapp.rig import Workspace
from labapp.rig.settings import SurgeSettings

if TYPE_CHECKING:
    from labapp.research.surges.classifier import Classifier
    from labapp.research.surges.hours import Hours

_DATES = {"Dates as found": None, "Day first": "day-first", "Month first": "month-first"}


def _file_field(
    parent: QWidget, text: str, hint: str, chosen: Callable[[], object] = lambda: None
) -> tuple[QLineEdit, QWidget]:
    edit = QLineEdit(text, placeholderText=hint)

    def browse() -> None:
        if name := QFileDialog.getOpenFileName(parent, hint)[0]:
            edit.setText(name)
            chosen()

    return edit, button("…", browse, "Choose the file")


def _hours(path: Path, position: int, weather: str, dates: Any) -> "Hours":
    from labapp.formats.readers.pieces import Options
    from labapp.research.surges.hours import read_hours, read_weather, session_hours
    from labapp.session import is_session

    if not is_session(path):
        return read_hours(path, Options(dates=dates))
    return session_hours(
        path, position, None, read_weather(Path(weather), Options(dates=dates)) if weather else None
    )


class SurgeTrainingForm(Form):
    """The choices of `labapp surges train`, from a table or from a session and a weather file."""

    def __init__(self, parent: QWidget, workspace: Workspace, session: Path | None) -> None:
        from labapp.research.surges import results

        super().__init__(parent, "Surge levels from weather", "")
        self._workspace = workspace
        self.source, browse = _file_field(self, str(session or ""), "A session, or an hourly table")
        self.fields.addRow("Hours from", row(self.source, browse))
        self.weather, browse = _file_field(
            self, "", "A station's export; without one, the session's own readings"
        )
        self.dates = choice(_DATES, "Dates")
        self.fields.addRow("Weather", row(self.weather, browse, self.dates))
        self.position, self.models = self.field("Insulator", 1), self.field("Models", "cnn-gru")
        self.epochs = self.field("Most epochs", 50)
        self.save = self.field(
            "Save the best as", hint="optional, such as site.npz, beside the rig files"
        )
        self.lines = table(
            dict(zip(results.HEADINGS, (12, 36, 10, 10, 14, 9, 9, 9, 9), strict=True))
        )
        self.figure, tabs = FigureView(), QTabWidget()
        tabs.addTab(self.lines, "On unseen hours")
        tabs.addTab(self.figure, "Correlation and confusion")
        self.body.addWidget(tabs)
        self.go = button("Train", lambda: self.attempt(self._train))
        self.buttons.insertWidget(1, self.go)
        self.resize(1050, 660)

    def _train(self) -> None:
        from labapp.research.surges import results, training

        if not self.source.text().strip():
            raise UserError("Choose a session or an hourly table.")
        source = (
            Path(self.source.text()),
            int(number(self.position)),
            self.weather.text(),
            self.dates.currentData(),
        )
        save = self._workspace.calibration / self.save.text() if self.save.text() else None
        plan = training.Training(self.models.text(), epochs=int(number(self.epochs)), save=save)

        def work(progress: Progress) -> tuple[list[list[str]], bytes, str]:
            hours = _hours(*source)
            scores, remarks = training.train(hours, plan, self._workspace.sweeps, progress)
            text = " ".join([f"{scores[0]['hours']:,} hours{results.mark(hours)}.", *remarks])
            return (
                list(map(results.cells, scores)),
                rendered(results.training_figure(hours, scores)),
                text,
            )

        Job(
            self,
            "Training. If you cancel, Train carries on from there.",
            work,
            lambda done: self._show(*done),
            self.message.setText,
        )

    def _show(self, rows: list[list[str]], png: bytes, text: str) -> None:
        self.lines.clear()
        self.lines.addTopLevelItems(list(map(QTreeWidgetItem, rows)))
        self.figure.display(png)
        self.message.setText(text)


class SurgeLevels(QWidget):
    """Each finished hour up to the cursor. This runs in the window, never in the recorder."""

    def __init__(self, timeline: Timeline, folder: Path) -> None:
        """A relative file name counts from `folder`."""
        super().__init__()
        self._timeline, self._folder = timeline, folder
        settings = timeline.header.rig.surges if timeline.header.rig else SurgeSettings()
        self._asked: object = None
        self._busy = False
        self._loaded: tuple[Path, Classifier] | None = None
        self.which = choice({n: p for p, n in enumerate(timeline.header.names, 1)}, "Insulator")
        self.model, choose_model = _file_field(
            self, settings.model or "", "A model from Analyse > Surge levels"
        )
        self.weather, choose_weather = _file_field(
            self, settings.weather or "", "Weather file, unless the rig measures it"
        )
        self.dates = choice(_DATES, "Dates")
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
        from labapp.research.surges.classifier import Classifier
        from labapp.research.surges.hours import Hours, first_hour

        if not self._loaded or self._loaded[0] != self._folder / model:
            self._loaded = (self._folder / model, Classifier.load(self._folder / model))
        hours = _hours(
            self._timeline.path, position, weather and str(self._folder / weather), dates
        )
        end = first_hour(self._timeline.header) + timedelta(hours=finished)
        if not len(past := hours.table[hours.table.index < end]):
            raise UserError("No hour has finished yet.")
        classified = self._loaded[1].classify(Hours(past, hours.simulated))
        worse = classified.table.index[classified.table["unexplained"] == 1]
        latest = ", ".join(f"{hour:%d %b %H:%M}" for hour in worse[-6:])
        text = (
            f"{len(worse)} hours are worse than the weather explains, the latest {latest}."
            if len(worse)
            else "The weather explains every hour."
        )
        return rendered(results.levels_figure(classified)), text

    def _show(self, png: bytes, text: str) -> None:
        self._busy = False
        self.figure.setVisible(bool(png))
        self.figure.display(png)
        self.verdict.setText(text)
