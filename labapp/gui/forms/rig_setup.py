"""Describing a real rig without editing a file."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QComboBox, QSpinBox, QTableWidgetItem, QWidget

from labapp.core import UserError
from labapp.formats.units import parse_number
from labapp.gui.forms.form import number
from labapp.gui.forms.new_test import RigForm
from labapp.gui.jobs import Job
from labapp.gui.plots.scope import Scope
from labapp.gui.theme import Theme
from labapp.gui.widgets import button, cell, choice, grid, label, row
from labapp.rig import MAX_INSULATORS, Rig, Workspace, checked, save_settings
from labapp.workflows.rigs import Preview

if TYPE_CHECKING:
    from labapp_drivers.ni import DeviceInfo

_NO_INPUT = "none"


class RigSetupForm(RigForm):
    """Starts from an existing file, and keeps whatever in it this form does not show."""

    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        last_rig: str,
        theme: Theme,
        saved: Callable[[str], object],
    ) -> None:
        super().__init__(parent, "Set up a rig", "Save", workspace, last_rig)
        self._theme, self._saved = theme, saved
        self._found: list[str] = []
        self._preview: Preview | None = None
        self.scope: Scope | None = None
        self.name = self.field("Name")
        self.voltage, self.rate = self.field("Test voltage (kV)"), self.field("Samples a second")
        self.mains = choice({"50 Hz": 50, "60 Hz": 60}, "Mains")
        modes = ("rse", "nrse", "differential", "pseudo-differential")
        self.terminal = choice({mode: mode for mode in modes}, "Terminal mode")
        self.signal = choice(
            {"Waveforms across shunts": "waveform", "DC levels from RMS transducers": "rms-level"},
            "Signal",
        )
        self.count = QSpinBox(minimum=1, maximum=MAX_INSULATORS)
        self.fields.addRow(
            "Wiring",
            row(self.mains, self.terminal, self.signal, label("Insulators"), self.count, None),
        )
        self.devices = label("Looking for NI devices…", wrap=True)
        self.fields.addRow("Found", self.devices)
        self.inputs = grid(["Name", "Input", "Shunt (Ω), or divider ratio", "Range (V)"])
        self.body.addWidget(self.inputs, 1)
        self.look = button("Show live waveforms", lambda: self.attempt(self._start_preview))
        self.buttons.insertWidget(0, self.look)
        self.resize(860, 620)

        self.count.valueChanged.connect(self._resize_table)
        self.rigs.currentIndexChanged.connect(lambda: self.attempt(self._load))
        self.finished.connect(self._stop_preview)
        self._timer = QTimer(self, interval=300)
        self._timer.timeout.connect(self._show_preview)
        if self.attempt(self._load) and self.rig().source == "simulated":
            self.rigs.setCurrentText("ni-daq.toml")
        Job(self, "Looking for NI devices…", lambda _: _find_devices(), self._list_devices)

    def _list_devices(self, found: "list[DeviceInfo] | str") -> None:
        if isinstance(found, str):
            self.devices.setText(found)
            return
        text = "; ".join(
            f"{d.name}: {d.product}{' (simulated in NI MAX)' if d.simulated else ''}" for d in found
        )
        self.devices.setText(text or "No NI device. Plug it in, and open this form again.")
        self._found = [name for device in found for name in device.inputs]
        chosen = [self._input(line).currentText() for line in range(self.inputs.rowCount())]
        # If the file's device is not here, the first inputs found are the likeliest.
        offered = iter(self._found if self._found and chosen[0] not in self._found else [])
        for line, name in enumerate(chosen):
            self._offer(line, name if name == _NO_INPUT else next(offered, name))

    def _load(self) -> None:
        rig = self.rig()
        for edit, value in (
            (self.name, rig.name),
            (self.voltage, f"{rig.voltage_kv:g}"),
            (self.rate, f"{rig.sample_rate_hz:g}"),
        ):
            edit.setText(value)
        for box, data in (
            (self.mains, rig.mains_hz),
            (self.signal, rig.signal),
            (self.terminal, rig.daq and rig.daq.terminal),
        ):
            box.setCurrentIndex(max(box.findData(data), 0))
        self.inputs.setRowCount(0)
        for line, each in enumerate(rig.insulators):
            self._add(line, each.name, each.input, each.shunt_ohm, each.range_v)
        divider = rig.divider
        values = (
            (divider.input, divider.ratio, divider.range_v) if divider else (_NO_INPUT, 2000, 10)
        )
        self._add(len(rig.names), "Voltage", *values)
        self.count.setValue(len(rig.names))

    def _add(self, line: int, name: str, channel: str, value: float, range_v: float) -> None:
        self.inputs.insertRow(line)
        for column, text in ((0, name), (2, f"{value:.10g}"), (3, f"{range_v:g}")):
            self.inputs.setItem(line, column, QTableWidgetItem(text))
        self.inputs.setCellWidget(line, 1, QComboBox(editable=True))
        self._offer(line, channel)

    def _input(self, line: int) -> QComboBox:
        box = self.inputs.cellWidget(line, 1)
        assert isinstance(box, QComboBox)
        return box

    def _offer(self, line: int, chosen: str) -> None:
        box = self._input(line)
        box.clear()
        box.addItems([*self._found, _NO_INPUT])
        box.setCurrentText(chosen)

    def _resize_table(self, count: int) -> None:
        while (have := self.inputs.rowCount() - 1) < count:
            self._add(have, f"Insulator {have + 1}", "", 1000, 10)
        while (have := self.inputs.rowCount() - 1) > count:
            self.inputs.removeRow(have - 1)

    def edited(self) -> Rig:
        """Return the rig as it stands in the form."""
        lines = []
        for line in range(self.inputs.rowCount()):
            name = cell(self.inputs, line, 0)
            value, range_v = (
                parse_number(cell(self.inputs, line, column), name) for column in (2, 3)
            )
            lines.append(
                (name, value, {"input": self._input(line).currentText(), "range_v": range_v})
            )
        _, ratio, divider = lines.pop()
        old = self.rig()
        used = {str(wiring["input"]) for *_, wiring in lines} | {str(divider["input"])} - {
            _NO_INPUT
        }
        order = old.daq.scan_order if old.daq and set(old.daq.scan_order) == used else ()
        changes = {
            "name": self.name.text().strip(),
            "source": "ni-daq",
            "signal": self.signal.currentData(),
            "mains_hz": self.mains.currentData(),
            "voltage_kv": number(self.voltage),
            "sample_rate_hz": number(self.rate),
            "daq": {"terminal": self.terminal.currentData(), "scan_order": order},
            "insulators": [
                {"name": name, "shunt_ohm": ohm, **wiring} for name, ohm, wiring in lines
            ],
            "divider": None if divider["input"] in (_NO_INPUT, "") else {"ratio": ratio, **divider},
        }
        return checked(old.model_dump() | changes, Rig, "Not accepted")

    def submit(self) -> None:
        rig, path = self.edited(), self.rig_path
        if rig.name != self.rig().name or path.name in ("default.toml", "ni-daq.toml"):
            path = path.with_name(re.sub(r"\W+", "-", rig.name).strip("-").lower() + ".toml")
            if path.exists():
                raise UserError(
                    f"{path.name} exists. Choose it at the top to change it, or use another name."
                )
        save_settings(rig, path, like=self.rig_path)
        self._saved(path.name)

    def _start_preview(self) -> None:
        rig = self.edited()
        self._stop_preview()
        if self.scope:
            self.scope.deleteLater()
        self.scope = Scope(rig.input_names, self._theme)
        self.body.addWidget(self.scope, 2)
        self._preview = Preview(rig)
        self._timer.start()

    def _show_preview(self) -> None:
        if self._preview and self.scope:
            if self._preview.error:
                self.message.setText(self._preview.error)
                self._stop_preview()
            elif self._preview.latest:
                self.scope.display(self._preview.latest)

    def _stop_preview(self) -> None:
        self._timer.stop()
        if self._preview:
            self._preview.stopping.set()
            self._preview.join(timeout=3)  # so that the device is free for whatever comes next


def _find_devices() -> "list[DeviceInfo] | str":
    from labapp_drivers import SourceError
    from labapp_drivers.ni import find_devices

    try:
        return find_devices()
    except SourceError as error:
        return str(error)
