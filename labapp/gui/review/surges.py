"""Training a model of surge levels."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import (
    QFileDialog,
    QLineEdit,
    QTabWidget,
    QTreeWidgetItem,
    QWidget,
)

from labapp.core import UserError
from labapp.gui.forms.form import Form, number
from labapp.gui.jobs import Job, Progress
from labapp.gui.plots.figures import FigureView, rendered
from labapp.gui.widgets import Ticks, button, choice, row, table
from labapp.rig import Workspace
from labapp.workflows import surges

DATES = {"Dates as found": None, "Day first": "day-first", "Month first": "month-first"}


def file_field(
    parent: QWidget, text: str, hint: str, chosen: Callable[[], object] = lambda: None
) -> tuple[QLineEdit, QWidget]:
    edit = QLineEdit(text, placeholderText=hint)

    def browse() -> None:
        if name := QFileDialog.getOpenFileName(parent, hint)[0]:
            edit.setText(name)
            chosen()

    return edit, button("…", browse, "Choose the file")


class SurgeTrainingForm(Form):
    """The choices of `labapp surges train`, from a table or from a session and a weather file."""

    def __init__(self, parent: QWidget, workspace: Workspace, session: Path | None) -> None:
        from labapp.research import neural
        from labapp.research.surges import results

        super().__init__(parent, "Surge levels from weather", "")
        self._workspace = workspace
        self.source, browse = file_field(self, str(session or ""), "A session, or an hourly table")
        self.fields.addRow("Hours from", row(self.source, browse))
        self.weather, browse = file_field(
            self, "", "A station's export; without one, the session's own readings"
        )
        self.dates = choice(DATES, "Dates")
        self.fields.addRow("Weather", row(self.weather, browse, self.dates))
        self.position = self.field("Insulator", 1)
        self.models = Ticks(list(neural.KINDS), ["cnn-gru"], across=len(neural.KINDS))
        self.fields.addRow("Beside the baselines", self.models)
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
        plan = training.Training(
            ",".join(self.models.ticked), epochs=int(number(self.epochs)), save=save
        )

        def work(progress: Progress) -> tuple[list[list[str]], bytes, str]:
            hours = surges.read_hours(*source)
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
