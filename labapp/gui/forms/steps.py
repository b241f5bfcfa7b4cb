"""Beginning a procedure's step with a reading, with other values or early, and skipping one."""

import math

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from labapp.gui.forms.commands import SignedForm
from labapp.gui.forms.form import number, optional_number
from labapp.gui.operator_name import Operator
from labapp.gui.widgets import label
from labapp.testlog.commands import BeginStep, SkipStep
from labapp.testlog.steps import Stage
from labapp.workflows.viewing.chamber import Guidance
from labapp.workflows.viewing.timeline import Timeline

_ONLY_ADVICE = (
    "labapp does not set the high voltage: you do. Other values, or an early start, need a reason "
    "and are logged as a deviation."
)


class StepForm(SignedForm):
    """Offers the advised values."""

    def __init__(
        self, parent: QWidget, timeline: Timeline, operator: Operator, shown: Guidance
    ) -> None:
        super().__init__(parent, timeline, operator, "Begin the next step", "Begin")
        assert shown.step is not None
        self._steps_seen, self._step, step = shown.steps_seen, shown.step, shown.step
        self.fields.insertRow(0, label(shown.what_next, 1.15, bold=True, wrap=True))
        self.collected = self.field("Fog collected (mL/h)")
        self.voltage = self.field("Voltage (kV)", step.voltage_kv)
        self.salinity = self.field("Salinity (kg/m³)", step.salinity_kg_m3)
        self.length = self.field("Length (min)", step.length_s / 60 or None)
        self.fields.setRowVisible(self.collected, step.stage is Stage.COLLECTION)
        self.fields.setRowVisible(self.voltage, step.voltage_kv is not None)
        self.fields.setRowVisible(self.salinity, step.voltage_kv is not None)
        self.fields.setRowVisible(self.length, bool(step.length_s))
        self.ask_reason(hint="needed for a deviation")
        self.body.addWidget(label(_ONLY_ADVICE, wrap=True))

    def submit(self) -> None:
        step, minutes = self._step, _changed(self.length, self._step.length_s / 60)
        self.give(
            BeginStep,
            steps_seen=self._steps_seen,
            advised=step,
            voltage_kv=_changed(self.voltage, step.voltage_kv),
            salinity_kg_m3=_changed(self.salinity, step.salinity_kg_m3),
            length_s=None if minutes is None else 60 * minutes,
            collected_ml_h=number(self.collected) if step.stage is Stage.COLLECTION else None,
        )


class SkipForm(SignedForm):
    """Says which step is left out."""

    def __init__(
        self, parent: QWidget, timeline: Timeline, operator: Operator, shown: Guidance
    ) -> None:
        super().__init__(parent, timeline, operator, "Skip", "Skip")
        self._steps_seen = shown.steps_seen
        which = f"the next step: {shown.what_next}"
        if shown.running:
            which = f"the rest of the present step: {shown.present}"
        text = f"This leaves out {which}\n\nIt is logged as a deviation, and cannot be undone."
        self.fields.insertRow(0, label(text, wrap=True))
        self.ask_reason(hint="needed")
        self.give_up = QCheckBox(
            "Also give up the rest of the preconditioning, or else of the procedure"
        )
        self.fields.addRow(self.give_up)

    def submit(self) -> None:
        self.give(SkipStep, steps_seen=self._steps_seen, give_up=self.give_up.isChecked())


def _changed(edit: QLineEdit, advised: float | None) -> float | None:
    """A value is offered with six digits, and is no override if it is left like that."""
    typed = optional_number(edit)
    return None if typed and advised and math.isclose(typed, advised, rel_tol=1e-5) else typed
