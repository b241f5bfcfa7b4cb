"""Starting a test: the rig, the test sheet, and the check."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTableWidgetItem, QTreeWidgetItem, QWidget

from labapp.core import UserError
from labapp.formats.units import parse_number
from labapp.gui.forms.form import Form
from labapp.gui.jobs import Job
from labapp.gui.widgets import cell, choice, grid, table
from labapp.recorder.acquisition.checks import Finding
from labapp.rig import (
    Rig,
    Sheet,
    Specimen,
    Workspace,
    checked,
    load_rig,
)
from labapp.workflows import start as starting
from labapp.workflows.rigs import RigFile

_WORST_FIRST = ("fail", "note", "ok")


class RigForm(Form):
    """A form that begins with the choice of a rig file."""

    def __init__(
        self, parent: QWidget, title: str, action: str, workspace: Workspace, last_rig: str
    ) -> None:
        super().__init__(parent, title, action)
        self.workspace = workspace
        self.rigs = choice({path.name: path for path in workspace.rigs()}, "Rig")
        self.rigs.setCurrentText(last_rig)
        self.fields.addRow("Rig", self.rigs)

    @property
    def rig_path(self) -> Path:
        """The chosen file."""
        return Path(self.rigs.currentData())

    def rig_file(self) -> RigFile:
        """Return the chosen rig, with its calibrations."""
        return RigFile.load(self.rig_path, self.workspace)

    def rig(self) -> Rig:
        """Return the chosen rig."""
        return load_rig(self.rig_path)


class NewTestForm(RigForm):
    """Pre-filled from the last test. `start` is given the rig, the sheet and the options."""

    closes_itself = True

    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        last_rig: str,
        start: Callable[[Path, Sheet, list[object]], object],
    ) -> None:
        super().__init__(parent, "New test", "Check and start", workspace, last_rig)
        self._start, self._last = start, starting.last_sheet(workspace)
        self._warned: object = None
        self.operator = self.field("Operator", self._last.operator)
        self.procedure = self.field("Procedure", self._last.procedure)
        self.duration = self.field("End after", hint="optional, such as 1000 h")
        self.counted = choice({"Energised time": True, "All recorded time": False}, "Counted in")
        self.fields.addRow("Counted in", self.counted)
        self.specimens = grid(["Position in use", "Type", "Material", "Creepage (mm)", "Serial"])
        self.findings = table({"Check": 16, "Result": 8, "": 40})
        self.body.addWidget(self.specimens)
        self.body.addWidget(self.findings)
        self.findings.hide()
        self.resize(820, 470)
        self.rigs.currentIndexChanged.connect(lambda: self.attempt(self._list_positions))
        self.attempt(self._list_positions)

    def _list_positions(self) -> None:
        self.specimens.setRowCount(0)
        rig, last = self.rig(), self._last.specimens
        self.specimens.setRowCount(len(rig.names))
        for line, name in enumerate(rig.names):
            specimen = last.get(name, Specimen())
            used = QTableWidgetItem(name)
            used.setFlags(Qt.ItemFlag.ItemIsUserCheckable | Qt.ItemFlag.ItemIsEnabled)
            in_use = name in last or set(last).isdisjoint(rig.names)
            used.setCheckState(Qt.CheckState.Checked if in_use else Qt.CheckState.Unchecked)
            creepage = f"{specimen.creepage_mm:g}" if specimen.creepage_mm else ""
            texts = (specimen.type, specimen.material, creepage, specimen.serial)
            for column, item in enumerate([used, *map(QTableWidgetItem, texts)]):
                self.specimens.setItem(line, column, item)
        if rig.source == "simulated":
            self.message.setText(
                "This rig is SIMULATED. For a real one, choose another or use Set up a rig."
            )

    def _sheet(self) -> Sheet:
        specimens = {}
        for line in range(self.specimens.rowCount()):
            name, kind, material, creepage, serial = (
                cell(self.specimens, line, c) for c in range(5)
            )
            if (
                used := self.specimens.item(line, 0)
            ) and used.checkState() is Qt.CheckState.Checked:
                creepage_mm = parse_number(creepage, f"Creepage of {name}") if creepage else None
                specimens[name] = {
                    "type": kind,
                    "material": material,
                    "creepage_mm": creepage_mm,
                    "serial": serial,
                }
        if not specimens:
            raise UserError("Tick at least one position.")
        content = {
            "operator": self.operator.text(),
            "procedure": self.procedure.text(),
            "specimens": specimens,
        }
        return checked(content, Sheet, "Not accepted")

    def submit(self) -> None:
        sheet, rig = self._sheet(), self.rig_file()
        duration_s = starting.planned_length_s(self.duration.text(), "End after:")
        Job(
            self,
            "Checking the rig…",
            lambda _: starting.check(rig, self.workspace, duration_s, sheet),
            lambda findings: self.attempt(lambda: self._checked(findings, sheet, duration_s)),
        )

    def _checked(self, findings: list[Finding], sheet: Sheet, duration_s: float | None) -> None:
        doubts = [(f.subject, f.verdict) for f in findings if f.verdict != "ok"]
        if doubts and doubts != self._warned:  # shown once; a second press starts all the same
            self._warned = doubts
            self.findings.clear()
            self.findings.addTopLevelItems(
                [
                    QTreeWidgetItem([f.subject, f.verdict, f.text])
                    for f in sorted(findings, key=lambda f: _WORST_FIRST.index(f.verdict))
                ]
            )
            self.findings.show()
            self.ok.setText("Start anyway")
            raise UserError(
                " ".join(f"{f.subject}: {f.text}" for f in findings if f.verdict == "fail")
                or "The check has remarks."
            )
        energised = self.counted.currentData()
        options = starting.new_test_options(
            self.workspace, self.rig_path, sheet, duration_s, energised
        )
        self._start(self.rig_path, sheet, options)
        self.accept()
