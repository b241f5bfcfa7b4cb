"""Comparing forecasters on the test that is shown."""

from PySide6.QtWidgets import QTabWidget, QTreeWidgetItem, QWidget

from labapp.gui import dialogs
from labapp.gui.forms.form import Form
from labapp.gui.jobs import Job, Progress
from labapp.gui.plots.figures import FigureView, rendered
from labapp.gui.widgets import Ticks, button, choice, row, table
from labapp.research.study import plans, results, run
from labapp.research.study.models import CHOICES
from labapp.rig import Workspace
from labapp.workflows import study as studying
from labapp.workflows.study import StudyRequest
from labapp.workflows.viewing.timeline import Timeline

_PROTOCOLS = {
    "Causal: sees only the past": "causal",
    "Published: its wavelet looks ahead": "published",
}


class StudyForm(Form):
    """The choices of `labapp study`, with its table and its figure."""

    def __init__(self, parent: QWidget, timeline: Timeline, workspace: Workspace) -> None:
        super().__init__(parent, "Model study", "")
        self._path, self._workspace = timeline.path, workspace
        self.study: run.Study | None = None
        self.insulator = choice({n: p for p, n in enumerate(timeline.header.names, 1)}, "Insulator")
        self.protocol = choice(_PROTOCOLS, "Protocol")
        self.horizon = choice({"One step": None, "60 s": 60.0, "300 s": 300.0}, "How far ahead")
        self.repeats = choice(
            {"Usual runs": None, "1 run": 1, "5 runs": 5, "100 runs": 100}, "Seeded runs"
        )
        tables = {f"Published Table {n}": [n] for n in studying.TABLES}
        self.what = choice(
            {"The models below": [], "All published tables": list(studying.TABLES)} | tables,
            "What to fit",
        )
        self.go = button("Run", lambda: self.attempt(self._run))
        self.fields.addRow(
            row(self.insulator, self.protocol, self.horizon, self.repeats, self.what, None, self.go)
        )
        families = [name for name in CHOICES if name != "persistence"]  # which is always shown
        names = [*families, *(f"wavelet-{name}" for name in families)]
        self.models = Ticks(names, plans.DEFAULT_MODELS.split(","), across=len(families))
        self.fields.addRow("Models", self.models)
        self.sweep = self.field("Sweep", hint="optional, such as layers=1,2,3 depth=1,2")
        self.lines = table(dict(zip(results.HEADINGS, (20, 30, 12, 11, 9, 9, 9, 30), strict=True)))
        self.figure, tabs = FigureView(), QTabWidget()
        tabs.addTab(self.lines, "Results")
        tabs.addTab(self.figure, "Observed and predicted")
        self.body.addWidget(tabs)
        self.rigs = choice({path.name: path for path in workspace.rigs()}, "Rig")
        self.keep = button("Save the best settings to", lambda: self.attempt(self._keep))
        self.csv = button("Save as CSV…", lambda: self.attempt(self._save))
        for place, widget in enumerate((self.csv, self.keep, self.rigs)):
            self.buttons.insertWidget(place, widget)
            widget.setEnabled(False)
        self.resize(1100, 620)

    def _run(self) -> None:
        asked = StudyRequest(
            self.insulator.currentData(),
            self.protocol.currentData(),
            ",".join(self.models.ticked) or "persistence",
            self.sweep.text().split(),
            self.what.currentData(),
            self.horizon.currentData(),
            self.repeats.currentData(),
        )

        def work(progress: Progress) -> tuple[run.Study, bytes]:
            study = studying.study(self._path, asked, self._workspace, progress)
            return study, rendered(results.figure(study))

        Job(
            self,
            "Fitting. If you cancel, Run carries on from there.",
            work,
            lambda done: self._show(*done),
            self.message.setText,
        )

    def _show(self, study: run.Study, png: bytes) -> None:
        self.study = study
        self.lines.clear()
        self.lines.addTopLevelItems(
            [QTreeWidgetItem(results.cells(each)) for each in study.results]
        )
        self.figure.display(png)
        self.message.setText(" ".join([f"{results.title(study)}.", *study.remarks]))
        self.csv.setEnabled(True)
        for widget in (self.keep, self.rigs):
            widget.setEnabled(study.protocol == "causal")

    def _keep(self) -> None:
        if self.study:
            self.message.setText(run.save_winners(self.study, self.rigs.currentData()))

    def _save(self) -> None:
        if self.study and (
            out := dialogs.save_as(self, self._path.with_name("study.csv"), "CSV (*.csv)")
        ):
            results.write_csv(self.study, out)
