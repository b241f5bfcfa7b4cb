"""Calibrating a rig, step by step."""

from pathlib import Path

from PySide6.QtWidgets import QTreeWidgetItem, QWidget

from labapp.core import UserError, local_now
from labapp.formats.units import parse_number
from labapp.gui.forms.form import number
from labapp.gui.forms.new_test import RigForm
from labapp.gui.jobs import Job
from labapp.gui.widgets import button, choice, label, row, table
from labapp.rig import Workspace
from labapp.rig.calibration import HEADINGS
from labapp.workflows.calibrate import REFERENCE_PERCENT, GainRun, zero


class CalibrationForm(RigForm):
    """Zero for all inputs, then gain for one at a time. Each result is a new dated file."""

    def __init__(self, parent: QWidget, workspace: Workspace, last_rig: str) -> None:
        super().__init__(parent, "Calibrate", "", workspace, last_rig)
        self.run: GainRun | None = None
        self.lines = table(dict(zip(HEADINGS, (16, 30, 22, 16, 20), strict=True)))
        self.zero = button("Zero all inputs", lambda: self.attempt(self._zero))
        self.which = choice({}, "Input")
        self.add = button("Measure this point", lambda: self.attempt(self._measure))
        self.save = button("Save the gain", lambda: self.attempt(self._save_gain))
        self.progress = label(wrap=True)

        self.fields.addRow(self.lines)
        self.fields.addRow(
            row(label("1. Switch the high voltage off.", bold=True), None, self.zero)
        )
        self.fields.addRow(
            label("2. Feed one input from a steady source, at three or more levels.", bold=True)
        )
        self.fields.addRow("Input", self.which)
        self.against = self.field("Reference", hint="its name or certificate")
        self.uncertainty = self.field("Its uncertainty (%)", REFERENCE_PERCENT)
        self.reading = self.field(
            "Its reading (mA, or kV)", hint="leave empty to read the rig's reference meter"
        )
        self.body.addLayout(row(self.progress, self.add, self.save, stretch=self.progress))
        self.resize(820, 520)
        self.rigs.currentIndexChanged.connect(lambda: self.attempt(self._load))
        self.which.currentIndexChanged.connect(self._forget_points)
        self.attempt(self._load)

    def _load(self) -> None:
        rig, chosen = self.rig_file(), self.which.currentIndex()
        self.lines.clear()
        rows = rig.calibration().table(rig.rig, local_now())
        self.lines.addTopLevelItems(list(map(QTreeWidgetItem, rows)))
        self.which.clear()
        self.which.addItems(list(rig.rig.input_names))
        self.which.setCurrentIndex(chosen if 0 <= chosen < self.which.count() else 0)

    def _forget_points(self) -> None:
        self.run = None
        self.progress.setText("No points yet.")

    def _saved(self, path: Path) -> None:
        self._load()
        self.message.setText(f"Saved {path.name}.")

    def _zero(self) -> None:
        rig = self.rig_file()
        Job(
            self,
            "Measuring the zero…",
            lambda _: zero(rig),
            lambda path: self.attempt(lambda: self._saved(path)),
        )

    def _measure(self) -> None:
        run = self.run = self.run or GainRun(self.rig_file(), self.which.currentIndex())
        text = self.reading.text().strip()
        typed = parse_number(text, "The reference's reading") if text else None
        Job(
            self,
            "Measuring…",
            lambda _: run.measure(typed),
            lambda _: self.attempt(self._list_points),
            self.message.setText,
        )

    def _list_points(self) -> None:
        if not (self.run and (points := self.run.points)):  # another input has been chosen since
            return
        self.reading.clear()
        listed = ", ".join(f"{measured:.4g} for {reference:.4g}" for measured, reference in points)
        gain = self.run.describe(number(self.uncertainty)) if len(points) > 1 else ""
        self.progress.setText(f"Read {listed}. {gain}")

    def _save_gain(self) -> None:
        if not self.run:
            raise UserError("Measure some points first.")
        self._saved(self.run.save(number(self.uncertainty), self.against.text()))
