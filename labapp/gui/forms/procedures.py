"""A procedure's figures, and the record of who has checked them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QLineEdit,
    QScrollArea,
    QTableWidgetItem,
    QWidget,
)

from labapp.formats.units import parse_number
from labapp.gui.forms.form import Form, listed_numbers, number, numbers_text
from labapp.gui.widgets import button, cell, choice, grid, label, row
from labapp.rig import Workspace, load_settings
from labapp.rig.procedures import Procedure, procedure_files
from labapp.workflows import procedures

_UNITS = {
    "kg_m3": "kg/m³",
    "mm_per_kv": "mm/kV",
    "mm_kv": "mm/kV",
    "ml_h": "mL/h",
    "percent": "%",
    "min": "min",
    "mm": "mm",
    "h": "h",
    "s": "s",
    "a": "A",
}
_STEP_COLUMNS = ["Minutes", "Salinity (kg/m³)", "Voltage (%, 0 is off)", "Wash", "Instruction"]
_HELP = (
    "The shipped figures are recalled, and not checked against any standard. Compare them "
    "with your "
    "own copy, correct them, and then say who did. Help > Manual > Procedures explains each. "
    "Another name makes a procedure of your own."
)
Place = tuple[str, ...]


class ProceduresForm(Form):
    """Shows whatever figures a procedure's file has. A test keeps the one that it began with."""

    closes_itself = True

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, "Procedures", "Save")
        self._workspace = workspace
        self.which = choice({}, "Procedure")
        self.fields.addRow(label(_HELP, wrap=True))
        self.fields.addRow("Procedure", self.which)
        self.name, self.title = self.field("Name"), self.field("Title")
        self.edition = self.field("Checked against", hint="the standard and its edition")
        self.by = self.field("Checked by")
        self.figures: dict[Place, QLineEdit | QCheckBox] = {}
        self._scroll = QScrollArea(widgetResizable=True)
        self.steps = grid(_STEP_COLUMNS)
        self._step_buttons = QWidget()
        self._step_buttons.setLayout(
            row(
                button("Add a step", lambda: self._add_step(self.steps.currentRow() + 1, {})),
                button("Remove the step", lambda: self.steps.removeRow(self.steps.currentRow())),
                None,
            )
        )
        self.body.addWidget(self._scroll, 2)
        self.body.addWidget(self.steps, 4)
        self.body.addWidget(self._step_buttons)
        self.resize(860, 660)
        self.which.activated.connect(lambda: self.attempt(self.load))
        self._list("")

    def _list(self, chosen: str) -> None:
        self.which.clear()
        for name, file in procedure_files(self._workspace.calibration).items():
            self.which.addItem(name, str(file))
        self.which.setCurrentText(chosen)
        self.attempt(self.load)

    def load(self) -> None:
        """Show the chosen procedure."""
        self.ok.setEnabled(False)
        self._old = old = load_settings(Path(self.which.currentData()), Procedure)
        self.ok.setEnabled(True)
        self.name.setText(old.name)
        self.title.setText(old.title)
        self.edition.setText(old.checked.edition if old.checked else "")
        self.by.setText(old.checked.by if old.checked else "")
        page, self.figures = QWidget(), {}
        lines = QFormLayout(page)
        for place, value in _figures(self._content()):
            edit: QLineEdit | QCheckBox
            if isinstance(value, bool):
                edit = QCheckBox()
                edit.setChecked(value)
            else:
                edit = QLineEdit(numbers_text(value if isinstance(value, tuple) else [value]))
            edit.setAccessibleName(_title(place))
            lines.addRow(_title(place), edit)
            self.figures[place] = edit
        self._scroll.setWidget(page)
        self.steps.setRowCount(0)
        for line, step in enumerate(old.schedule.steps if old.schedule else ()):
            self._add_step(line, dict(step))
        for widget in (self.steps, self._step_buttons):
            widget.setVisible(old.schedule is not None)

    def _content(self) -> dict[str, Any]:
        return self._old.model_dump(exclude={"checked"}, exclude_none=True)

    def _add_step(self, line: int, step: dict[str, Any]) -> None:
        self.steps.insertRow(line)
        values = (step.get("minutes"), step.get("salinity_kg_m3"), step.get("voltage_percent", 100))
        texts = ["" if value is None else numbers_text([value]) for value in values]
        for place, text in enumerate([*texts, "", step.get("instruction", "")]):
            self.steps.setItem(line, place, item := QTableWidgetItem(text))
            if _STEP_COLUMNS[place] == "Wash":
                item.setFlags(Qt.ItemFlag.ItemIsUserCheckable | Qt.ItemFlag.ItemIsEnabled)
                washes = step.get("wash")
                item.setCheckState(Qt.CheckState.Checked if washes else Qt.CheckState.Unchecked)

    def _typed_step(self, line: int) -> dict[str, object]:
        minutes, salinity, voltage = (cell(self.steps, line, place) for place in range(3))
        wash, what = self.steps.item(line, 3), f"Step {line + 1}"
        return {
            "minutes": parse_number(minutes, f"{what}, minutes"),
            "salinity_kg_m3": parse_number(salinity, f"{what}, salinity") if salinity else None,
            "voltage_percent": parse_number(voltage, f"{what}, voltage"),
            "wash": bool(wash and wash.checkState() is Qt.CheckState.Checked),
            "instruction": cell(self.steps, line, 4),
        }

    def submit(self) -> None:
        content: dict[str, Any] = self._content() | {
            "name": self.name.text().strip(),
            "title": self.title.text(),
        }
        for (*tables, key), edit in self.figures.items():
            table: Any = content
            for name in tables:
                table = table[name]
            if isinstance(edit, QCheckBox):
                table[key] = edit.isChecked()
            else:
                table[key] = listed_numbers(edit) if isinstance(table[key], tuple) else number(edit)
        if self._old.schedule:
            content["schedule"]["steps"] = list(map(self._typed_step, range(self.steps.rowCount())))
        check = self.edition.text().strip(), self.by.text().strip()
        new = procedures.edited(content, *check, self._old)
        saved = procedures.save(new, Path(self.which.currentData()), self._workspace)
        self._list(saved.stem)
        state = "checked" if new.checked else "unchecked until somebody is named for these figures"
        self.message.setText(f"Saved {saved.name}. It is {state}.")


def _figures(table: dict[str, Any], place: Place = ()) -> Iterator[tuple[Place, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _figures(value, (*place, key))
        elif key not in ("format_version", "name", "title", "steps"):
            yield (*place, key), value


def _title(place: Place) -> str:
    """Return a key in words.

    >>> _title(("withstand", "preconditioning", "first_hold_min"))
    'Preconditioning: first hold (min)'
    """
    key = re.sub(
        f"_({'|'.join(_UNITS)})$", lambda unit: f" ({_UNITS[unit[1]]})", place[-1], count=1
    )
    words = ": ".join([*place[1:-1], key]).replace("_", " ")
    return words[0].upper() + words[1:]
