"""A rig's outputs, meters, pulse bins and folders, each with its test button."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import (
    QComboBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QTableWidgetItem,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from labapp.core import UserError
from labapp.formats.units import parse_number
from labapp.gui import dialogs
from labapp.gui.forms.form import listed_numbers, number, numbers_text, optional_number, typed_path
from labapp.gui.forms.new_test import RigForm
from labapp.gui.jobs import Job
from labapp.gui.widgets import button, cell, choice, grid, label, row
from labapp.rig import Rig, Workspace, checked, save_settings
from labapp.rig.hardware import METER_UNITS
from labapp.workflows import trials

_OUTPUTS = ("horn", "lamp", "trip", "heartbeat")
_METER_TEXTS = {"Address": "address", "Query": "query", "Pattern": "pattern", "Backend": "backend"}
_METER_NUMBERS = {"Factor": "factor", "Baud": "baud_rate", "Every (s)": "period_s"}
_LINE_ENDS = {"LF": "\n", "CR": "\r", "CR LF": "\r\n"}
_NO_INTERLOCK = "labapp is not the safety interlock. These lines only ask for attention or a trip."
_TRIP_TEST = "This makes the trip line active for a moment, which may switch the high voltage off."


class EquipmentForm(RigForm):
    """Changes the chosen rig file. A running test keeps the settings that it began with."""

    def __init__(self, parent: QWidget, workspace: Workspace, last_rig: str) -> None:
        super().__init__(parent, "Outputs, meters and folders", "Save", workspace, last_rig)
        self.tabs = QTabWidget()
        self.tests: dict[str, QWidget] = {}
        self.tabs.addTab(self._outputs_page(), "Outputs")
        self.tabs.addTab(self._meters_page(), "Meters")
        self.tabs.addTab(self._storage_page(), "Folders, pulses and source")
        self.body.addWidget(self.tabs)
        self.resize(1050, 440)
        self.rigs.currentIndexChanged.connect(lambda: self.attempt(self._load))
        self.attempt(self._load)

    def _outputs_page(self) -> QWidget:
        page = QWidget()
        lines = QFormLayout(page)
        lines.addRow(label(_NO_INTERLOCK, wrap=True))
        self.lines, self.polarities = {}, {}
        for purpose in _OUTPUTS:
            self.lines[purpose] = QLineEdit(placeholderText="off, or such as Dev1/port0/line0")
            options = {"Active when high": "high", "Active when low": "low"}
            self.polarities[purpose] = choice(options, f"Polarity of the {purpose}")
            test = self.tests[purpose] = button("Test", partial(self._test_output, purpose))
            lines.addRow(purpose.title(), row(self.lines[purpose], self.polarities[purpose], test))
        self.watchdog = _add(lines, "Watchdog's device", "off, or such as Dev1")
        self.watchdog_s = _add(lines, "Watchdog's time (s)")
        return page

    def _meters_page(self) -> QWidget:
        page = QWidget()
        self.meters = grid(["Measures", *_METER_TEXTS, *_METER_NUMBERS, "Line end"])
        header = self.meters.horizontalHeader()
        header.setSectionResizeMode(header.ResizeMode.Interactive)
        for place, width in enumerate((230, 220, 100, 100, 70, 60, 60, 70, 80)):
            self.meters.setColumnWidth(place, width)
        self.tests["meter"] = button("Read the selected meter", lambda: self.attempt(self._read))
        add = button("Add a meter", lambda: self.add_meter({}))
        remove = button("Remove", lambda: self.meters.removeRow(self.meters.currentRow()))
        lines = QVBoxLayout(page)
        lines.addWidget(self.meters)
        lines.addLayout(row(add, remove, self.tests["meter"], None))
        return page

    def _storage_page(self) -> QWidget:
        page = QWidget()
        lines = QFormLayout(page)
        self.copy_to = self._folder(lines, "Second copy", "off, or a folder on another disk")
        self.status_folder = self._folder(lines, "Status page", "off, or a shared or synced folder")
        self.pulse_bins = _add(lines, "Pulse bins from (mA)")
        self.short_circuit = _add(lines, "Source's short-circuit current (A)", "not known")
        return page

    def _folder(self, lines: QFormLayout, name: str, hint: str) -> QLineEdit:
        edit = QLineEdit(placeholderText=hint)
        browse = button(
            "…", lambda: edit.setText(QFileDialog.getExistingDirectory(self, name) or edit.text())
        )
        self.tests[name] = button(
            "Test", lambda: self._try(partial(trials.try_folder, typed_path(edit.text())))
        )
        lines.addRow(name, row(edit, browse, self.tests[name]))
        return edit

    def _load(self) -> None:
        rig = self.rig()
        for purpose in _OUTPUTS:
            line = rig.outputs.lines.get(purpose)
            self.lines[purpose].setText(line.line if line else "")
            box = self.polarities[purpose]
            box.setCurrentIndex(box.findData(line.active if line else "high"))
        self.watchdog.setText(rig.outputs.watchdog_device)
        self.watchdog_s.setText(f"{rig.outputs.watchdog_s:g}")
        self.meters.setRowCount(0)
        for instrument in rig.instruments:
            self.add_meter(instrument.model_dump() | {"unit": instrument.plain_unit})
        self.copy_to.setText(rig.storage.copy_to or "")
        self.status_folder.setText(rig.attention.status_folder or "")
        self.pulse_bins.setText(numbers_text(rig.pulse_bins_ma))
        self.short_circuit.setText(f"{rig.short_circuit_a:g}" if rig.short_circuit_a else "")
        for page in (0, 1):
            self.tabs.setTabEnabled(page, rig.source != "simulated")

    def add_meter(self, meter: dict[str, Any]) -> None:
        """Add a line, which keeps whatever of a meter this form does not show."""
        self.meters.insertRow(line := self.meters.rowCount())
        what = choice(
            {
                f"{q.replace('_', ' ')} ({u})": f"{q} {u}"
                for q, us in METER_UNITS.items()
                for u in us
            },
            "What it measures",
        )
        what.setCurrentIndex(max(what.findData(f"{meter.get('quantity')} {meter.get('unit')}"), 0))
        what.setProperty("meter", meter)
        ends = choice({"As it is": None, **_LINE_ENDS}, "What ends a line")
        if meter.get("read_termination", "\n") == meter.get("write_termination", "\n"):
            ends.setCurrentIndex(max(ends.findData(meter.get("read_termination", "\n")), 0))
        self.meters.setCellWidget(line, 0, what)
        self.meters.setCellWidget(line, self.meters.columnCount() - 1, ends)
        texts = [meter.get(key, "") for key in _METER_TEXTS.values()]
        texts += [numbers_text([meter[k]]) if meter.get(k) else "" for k in _METER_NUMBERS.values()]
        for place, text in enumerate(texts, 1):
            self.meters.setItem(line, place, QTableWidgetItem(text))
        self.meters.setCurrentCell(line, 1)

    def _typed_meter(self, line: int) -> dict[str, Any]:
        what, ends = (self.meters.cellWidget(line, n) for n in (0, self.meters.columnCount() - 1))
        assert isinstance(what, QComboBox)
        assert isinstance(ends, QComboBox)
        meter = dict(what.property("meter") or {})
        meter["quantity"], meter["unit"] = what.currentData().split()
        if end := ends.currentData():
            meter["read_termination"] = meter["write_termination"] = end
        for place, (title, key) in enumerate((_METER_TEXTS | _METER_NUMBERS).items(), 1):
            old, text = meter.pop(key, None), cell(self.meters, line, place)
            if isinstance(old, str) and old.strip() == text and text:
                meter[key] = old  # a space at its end may be meant
            elif text and title in _METER_NUMBERS:
                meter[key] = parse_number(text, f"Meter {line + 1}, {title}")
            elif text or key in ("address", "query"):
                meter[key] = text
        return meter

    def edited(self) -> Rig:
        """Return the rig as it stands in the form."""
        content = self.rig().model_dump()
        content["outputs"] = {
            purpose: {"line": line, "active": self.polarities[purpose].currentData()}
            for purpose in _OUTPUTS
            if (line := self.lines[purpose].text().strip())
        }
        content["outputs"]["watchdog_device"] = self.watchdog.text().strip()
        content["outputs"]["watchdog_s"] = number(self.watchdog_s)
        content["instruments"] = list(map(self._typed_meter, range(self.meters.rowCount())))
        content["storage"]["copy_to"] = typed_path(self.copy_to.text()) or None
        content["attention"]["status_folder"] = typed_path(self.status_folder.text()) or None
        content["pulse_bins_ma"] = listed_numbers(self.pulse_bins)
        content["short_circuit_a"] = optional_number(self.short_circuit)
        return checked(content, Rig, "Not accepted")

    def submit(self) -> None:
        save_settings(self.edited(), self.rig_path, like=self.rig_path)

    def _test_output(self, purpose: str) -> None:
        def test() -> None:
            self._try(partial(trials.try_output, self.edited(), purpose))

        if purpose == "trip":
            dialogs.ask(self, _TRIP_TEST, "Test the trip", lambda: self.attempt(test))
        else:
            self.attempt(test)

    def _read(self) -> None:
        if self.meters.currentRow() < 0:
            raise UserError("Select a meter first.")
        rig = self.edited()
        self._try(partial(trials.try_meter, rig, rig.instruments[self.meters.currentRow()]))

    def _try(self, trial: Callable[[], str]) -> None:
        self.message.clear()
        Job(self, "Trying it…", lambda _: trial(), self.message.setText, self.message.setText)


def _add(lines: QFormLayout, name: str, hint: str = "") -> QLineEdit:
    edit = QLineEdit(placeholderText=hint)
    edit.setAccessibleName(name)
    lines.addRow(name, edit)
    return edit
