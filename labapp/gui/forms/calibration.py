"""Calibrating a rig, step by step."""

from datetime import datetime

from PySide6.QtWidgets import QTreeWidgetItem, QWidget

from labapp.formats.units import parse_number
from labapp.gui.forms.form import number
from labapp.gui.forms.new_test import RigForm
from labapp.gui.jobs import Job
from labapp.gui.widgets import button, choice, label, row, table
from labapp.recorder.acquisition import calibrating
from labapp.rig import Calibration, Workspace
from labapp.rig.calibration import HEADINGS, Gain


class CalibrationForm(RigForm):
    """Zero for all inputs, then gain for one at a time. Each result is a new dated file."""

    def __init__(self, parent: QWidget, workspace: Workspace, last_rig: str) -> None:
        super().__init__(parent, "Calibrate", "", workspace, last_rig)
        self.points: list[tuple[float, float]] = []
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
        self.uncertainty = self.field("Its uncertainty (%)", 0.5)
        self.reading = self.field(
            "Its reading (mA, or kV)", hint="leave empty to read the rig's reference meter"
        )
        self.body.addLayout(row(self.progress, self.add, self.save, stretch=self.progress))
        self.resize(820, 520)
        self.rigs.currentIndexChanged.connect(lambda: self.attempt(self._load))
        self.which.currentIndexChanged.connect(self._forget_points)
        self.attempt(self._load)

    def _calibration(self) -> Calibration:
        return Calibration.newest(self.rig(), self.rig_path.parent)

    def _load(self) -> None:
        rig, chosen = self.rig(), self.which.currentIndex()
        self.lines.clear()
        self.lines.addTopLevelItems(
            list(map(QTreeWidgetItem, self._calibration().table(rig, _now())))
        )
        self.which.clear()
        self.which.addItems(list(rig.input_names))
        self.which.setCurrentIndex(chosen if 0 <= chosen < self.which.count() else 0)

    def _forget_points(self) -> None:
        self.points = []
        self.progress.setText("No points yet.")

    def _store(self, calibration: Calibration) -> None:
        path = calibration.save(self.rig_path.parent, _now())
        self._load()
        self.message.setText(f"Saved {path.name}.")

    def _zero(self) -> None:
        rig, calibration = self.rig(), self._calibration()
        Job(
            self,
            "Measuring the zero…",
            lambda _: calibrating.zeroed(rig, calibration, _now()),
            lambda done: self.attempt(lambda: self._store(done)),
        )

    def _measure(self) -> None:
        rig, calibration, index = self.rig(), self._calibration(), self.which.currentIndex()
        text = self.reading.text().strip()
        typed = parse_number(text, "The reference's reading") if text else None

        def measure(_progress: object) -> tuple[float, float]:
            reference = calibrating.read_reference(rig) if typed is None else typed
            return calibrating.measure_point(rig, calibration, index), reference

        Job(
            self,
            "Measuring…",
            measure,
            lambda point: self.attempt(lambda: self._measured(index, point)),
        )

    def _measured(self, index: int, point: tuple[float, float]) -> None:
        if index != self.which.currentIndex():
            return
        points = [*self.points, point]
        # Tried before it is kept, so that a mistyped reading spoils nothing.
        gain = self._gain(points if len(points) > 1 else points * 2)
        self.points = points
        self.reading.clear()
        listed = ", ".join(f"{measured:.4g} for {reference:.4g}" for measured, reference in points)
        self.progress.setText(
            f"Read {listed}. {calibrating.describe_gain(gain) * (len(points) > 1)}"
        )

    def _gain(self, points: list[tuple[float, float]]) -> Gain:
        return calibrating.fit_gain(points, number(self.uncertainty), self.against.text(), _now())

    def _save_gain(self) -> None:
        self._store(
            calibrating.with_gain(
                self._calibration(), self.which.currentIndex(), self._gain(self.points)
            )
        )


def _now() -> datetime:
    return datetime.now().astimezone()
