"""Starting a test: the rig, the test sheet, and the check."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit, QTableWidgetItem, QTreeWidgetItem, QWidget

from labapp.core import UserError
from labapp.formats.units import parse_number
from labapp.gui.forms.form import Form, optional_number
from labapp.gui.jobs import Job
from labapp.gui.widgets import button, cell, choice, grid, label, row, table
from labapp.recorder.acquisition.checks import Finding
from labapp.rig import (
    Rig,
    Sheet,
    Specimen,
    Workspace,
    checked,
    load_rig,
    load_settings,
)
from labapp.rig.procedures import Procedure, procedure_files
from labapp.workflows import start as starting
from labapp.workflows.rigs import RigFile

_WORST_FIRST = ("fail", "note", "ok")
_SIMULATED = "This rig is SIMULATED. For a real one, choose another or use Set up a rig."
_COLUMNS = {
    "type": "Type",
    "material": "Material",
    "creepage_mm": "Creepage (mm)",
    "serial": "Serial",
    "arcing_mm": "Arcing (mm)",
    "shank_mm": "Shank (mm)",
}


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
    """Offers the last kinds of specimen. `start` is given the rig, the sheet and the options."""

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
        self._simulated = label(_SIMULATED, bold=True)
        self.fields.addRow("", self._simulated)
        self.name, self.customer = self.field("Test's name"), self.field("Customer")
        self.operator = self.field("Operator", self._last.operator)
        self.voltage = self.field("Voltage (kV)")
        self.procedure = choice(
            {"": None} | {n: str(f) for n, f in procedure_files(workspace.calibration).items()},
            "Choose one for labapp to run, or type the name of your own method",
        )
        self.procedure.setEditable(True)
        self.procedure.setInsertPolicy(self.procedure.InsertPolicy.NoInsert)
        self.training = QCheckBox("Training: I take the operator's part")
        self.training.setChecked(True)
        self.fields.addRow("Procedure", row(self.procedure, self.training, stretch=self.procedure))
        self.about_procedure = label(wrap=True)
        self.fields.addRow("", self.about_procedure)
        self.duration = QLineEdit(placeholderText="optional, such as 1000 h")
        self.counted = choice({"Energised time": True, "All recorded time": False}, "Counted in")
        self.fields.addRow("End after", row(self.duration, self.counted))
        self.specimens = grid(["Position in use", *_COLUMNS.values()])
        self.same = button("Same serials as last time", self._fill_serials)
        self.buttons.insertWidget(0, self.same)
        self.findings = table({"Check": 16, "Result": 8, "": 40})
        self.body.addWidget(self.specimens)
        self.body.addWidget(self.findings)
        self.findings.hide()
        self.resize(900, 600)
        self.procedure.currentTextChanged.connect(lambda: self.attempt(self._describe_procedure))
        self.rigs.currentIndexChanged.connect(lambda: self.attempt(self._list_positions))
        self.attempt(self._list_positions)

    def _list_positions(self) -> None:
        typed = {
            cell(self.specimens, line, 0): [
                cell(self.specimens, line, column) for column in range(1, len(_COLUMNS) + 1)
            ]
            for line in range(self.specimens.rowCount())
        }
        self.specimens.setRowCount(0)
        rig, last = self.rig(), self._last.specimens
        self.specimens.setRowCount(len(rig.names))
        for line, name in enumerate(rig.names):
            used = QTableWidgetItem(name)
            used.setFlags(Qt.ItemFlag.ItemIsUserCheckable | Qt.ItemFlag.ItemIsEnabled)
            in_use = name in last or set(last).isdisjoint(rig.names)
            used.setCheckState(Qt.CheckState.Checked if in_use else Qt.CheckState.Unchecked)
            like = dict(last.get(name, Specimen())) | {"serial": ""}
            texts = (f"{v:g}" if isinstance(v, float) else v or "" for v in map(like.get, _COLUMNS))
            for column, item in enumerate([used, *map(QTableWidgetItem, typed.get(name, texts))]):
                self.specimens.setItem(line, column, item)
        self.same.setVisible(any(specimen.serial for specimen in last.values()))
        self._describe_procedure()
        self.fields.setRowVisible(self._simulated, rig.source == "simulated")

    def _fill_serials(self) -> None:
        for line in range(self.specimens.rowCount()):
            if last := self._last.specimens.get(cell(self.specimens, line, 0)):
                column = 1 + list(_COLUMNS).index("serial")
                self.specimens.setItem(line, column, QTableWidgetItem(last.serial))

    def _procedure_file(self) -> Path | None:
        index = self.procedure.findText(
            self.procedure.currentText().strip(), Qt.MatchFlag.MatchFixedString
        )
        return Path(file) if (file := self.procedure.itemData(index)) else None

    def _describe_procedure(self) -> None:
        rig, file = self.rig(), self._procedure_file()
        procedure = load_settings(file, Procedure) if file else None
        self.training.setVisible(bool(procedure) and rig.source == "simulated")
        self.about_procedure.setText(starting.about(procedure) if procedure else "")
        self.fields.setRowVisible(self.about_procedure, bool(procedure))
        from_creepage = procedure and procedure.tracking
        hint = "worked out from the creepage" if from_creepage else f"the rig's {rig.voltage_kv:g}"
        self.voltage.setPlaceholderText(hint)

    def _specimen(self, line: int) -> dict[str, object]:
        specimen: dict[str, object] = {}
        for column, (key, title) in enumerate(_COLUMNS.items(), 1):
            if text := cell(self.specimens, line, column):
                what = f"{title.removesuffix(' (mm)')} of {cell(self.specimens, line, 0)}"
                specimen[key] = parse_number(text, what) if key.endswith("_mm") else text
        return specimen

    def _sheet(self) -> Sheet:
        specimens = {
            used.text(): self._specimen(line)
            for line in range(self.specimens.rowCount())
            if (used := self.specimens.item(line, 0)) and used.checkState() is Qt.CheckState.Checked
        }
        if not specimens:
            raise UserError("Tick at least one position.")
        content = {
            "name": self.name.text().strip(),
            "customer": self.customer.text().strip(),
            "voltage_kv": optional_number(self.voltage),
            "operator": self.operator.text(),
            "procedure": "" if self._procedure_file() else self.procedure.currentText().strip(),
            "specimens": specimens,
        }
        return checked(content, Sheet, "Not accepted")

    def submit(self) -> None:
        sheet, rig, procedure = self._sheet(), self.rig_file(), self._procedure_file()
        duration_s = starting.planned_length_s(self.duration.text(), "End after:")
        Job(
            self,
            "Checking the rig…",
            lambda _: starting.check(rig, self.workspace, duration_s, sheet, procedure),
            lambda findings: self.attempt(lambda: self._checked(findings, sheet, duration_s)),
            self.message.setText,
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
        if procedure := self._procedure_file():
            training = self.training.isChecked()
            options += starting.procedure_options(procedure, self.rig(), training)
        self._start(self.rig_path, sheet, options)
        self.accept()
