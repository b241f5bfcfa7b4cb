"""The forms that make logbook entries."""

from contextlib import suppress
from typing import Any

from PySide6.QtWidgets import QCheckBox, QWidget

from labapp.core import Event, Kind, UserError, hms
from labapp.formats.units import parse_duration, parse_test_time
from labapp.gui.forms.form import Form, number, optional_number
from labapp.gui.timeline import Timeline
from labapp.gui.widgets import choice, label
from labapp.recorder.idle import command
from labapp.salinity import SIEMENS_PER_M, esdd_mg_cm2, salinity_kg_m3


class Entry(Form):
    """An entry at a time, which may be in the past. `corrects` is the number of one to replace."""

    def __init__(
        self, parent: QWidget, timeline: Timeline, title: str, corrects: int | None = None
    ) -> None:
        super().__init__(parent, title, "Enter")
        self.timeline, self._corrects = timeline, corrects
        self.old: Event | None = None if corrects is None else timeline.events[corrects]
        self.when = self.field(
            "When",
            hms(self.old.time_s) if self.old else "",
            "now, a test time such as 1:30, or 10 min ago",
        )
        self.position = choice({}, "Insulator")

    def ask_position(self, chamber: bool) -> None:
        """Add the list of insulators, with or without the whole chamber."""
        for position, name in enumerate(["Whole chamber", *self.timeline.header.names]):
            if position or chamber:
                self.position.addItem(name, position)
        self.position.setCurrentIndex(
            max(self.position.findData(self.old and self.old.position), 0)
        )
        self.fields.addRow("Insulator", self.position)

    def time_s(self) -> float:
        """Return the test time that was typed."""
        text, now_s = self.when.text().strip().lower(), self.timeline.now_s
        at_s = now_s
        if ":" in text:
            at_s = parse_test_time(text, "When:")
        elif text.endswith("ago"):
            at_s = now_s - parse_duration(text.removesuffix("ago"), "When:")
        elif text not in ("", "now"):
            raise UserError("When: leave it empty for now, or write it like 1:30 or 10 min ago.")
        if not 0 <= at_s <= now_s:
            raise UserError(f"When: the test time runs from 0:00 to {hms(now_s)}.")
        return at_s

    def enter(self, kind: Kind, text: str, /, **details: Any) -> None:
        """Put the entry in the log."""
        details |= {} if self._corrects is None else {"corrects": self._corrects}
        details = {name: value for name, value in details.items() if value is not None}
        position = self.position.currentData() or 0
        command(
            self.timeline.path,
            "enter",
            kind=kind,
            text=text,
            position=position,
            at_s=self.time_s(),
            details=details,
        )


class NoteForm(Entry):
    """Anything worth remembering."""

    def __init__(self, parent: QWidget, timeline: Timeline, corrects: int | None = None) -> None:
        super().__init__(parent, timeline, "Note", corrects)
        self.ask_position(chamber=True)
        self.text = self.field("Note", self.old.text if self.old else "")
        self.text.setFocus()

    def submit(self) -> None:
        if not self.text.text().strip():
            raise UserError("The note is empty.")
        self.enter(Kind.NOTE, self.text.text().strip())


class _Conductivity(Entry):
    """A reading of a conductivity meter, with its result shown as it is typed."""

    def ask_conductivity(self) -> None:
        earlier = [e for e in self.timeline.events if e.kind is Kind.SALINITY][-1:]
        self.last = (self.old or earlier[0]).details if self.old or earlier else {}
        self.conductivity = self.field(
            "Conductivity", self.old.details["conductivity"] if self.old else ""
        )
        self.unit = choice({unit: unit for unit in SIEMENS_PER_M}, "Unit")
        self.unit.setCurrentText(str(self.last.get("unit", "")))
        self.fields.addRow("Unit", self.unit)
        self.water = self.field("Water temperature (°C)", self.last.get("water_c", ""))
        self.compensated = QCheckBox("The meter already corrects to 25 °C")
        self.compensated.setChecked(bool(self.last.get("compensated")))
        self.fields.addRow("", self.compensated)
        self.answer = label("", 1.5, bold=True)
        self.body.addWidget(self.answer)
        for changed in (
            self.conductivity.textChanged,
            self.water.textChanged,
            self.unit.currentIndexChanged,
            self.compensated.toggled,
        ):
            changed.connect(self.preview)
        self.conductivity.setFocus()

    def salinity_kg_m3(self) -> float:
        water_c = 25.0 if self.compensated.isChecked() else number(self.water)
        return salinity_kg_m3(
            number(self.conductivity) * SIEMENS_PER_M[self.unit.currentData()], water_c
        )

    def outcome(self) -> str:
        return f"{self.salinity_kg_m3():.3g} kg/m³"

    def preview(self) -> None:
        self.answer.clear()
        with suppress(UserError):
            self.answer.setText(self.outcome())


class SalinityForm(_Conductivity):
    """A salinity step."""

    def __init__(self, parent: QWidget, timeline: Timeline, corrects: int | None = None) -> None:
        super().__init__(parent, timeline, "Salinity step", corrects)
        self.ask_conductivity()
        self.pressure = self.field(
            "Air pressure (bar)", self.last.get("pressure_bar", ""), "optional"
        )
        self.flow = self.field("Flow (mL/s)", self.last.get("flow_ml_s", ""), "optional")
        self.preview()

    def submit(self) -> None:
        given = {"°C": self.water, "bar": self.pressure, "mL/s": self.flow}
        values = {unit: optional_number(edit) for unit, edit in given.items()}
        parts = [f"{number(self.conductivity):g} {self.unit.currentData()}"]
        parts += [f"{value:g} {unit}" for unit, value in values.items() if value is not None]
        self.enter(
            Kind.SALINITY,
            f"{self.outcome()} ({', '.join(parts)})",
            salinity_kg_m3=self.salinity_kg_m3(),
            conductivity=number(self.conductivity),
            unit=self.unit.currentData(),
            compensated=int(self.compensated.isChecked()),
            water_c=values["°C"],
            pressure_bar=values["bar"],
            flow_ml_s=values["mL/s"],
        )


class EsddForm(_Conductivity):
    """The salt washed off a specimen. After a test has ended it only calculates."""

    def __init__(self, parent: QWidget, timeline: Timeline, can_log: bool) -> None:
        super().__init__(parent, timeline, "Equivalent salt deposit density")
        self.ask_position(chamber=False)
        self.ask_conductivity()
        self.volume = self.field("Washing water (cm³)")
        self.area = self.field("Washed area (cm²)")
        for edit in (self.volume, self.area):
            edit.textChanged.connect(self.preview)
        self.ok.setVisible(can_log)

    def outcome(self) -> str:
        esdd = esdd_mg_cm2(self.salinity_kg_m3(), number(self.volume), number(self.area))
        return f"ESDD {esdd:.3g} mg/cm²"

    def submit(self) -> None:
        washings = f"{number(self.volume):g} cm³ at {self.salinity_kg_m3():.3g} kg/m³"
        self.enter(Kind.NOTE, f"{self.outcome()} ({washings}, from {number(self.area):g} cm²)")


class FlashoverForm(Entry):
    """The operator's word on a detected or possible flashover, or on one that was missed."""

    def __init__(self, parent: QWidget, timeline: Timeline) -> None:
        super().__init__(parent, timeline, "Flashover")
        detected = [
            (e.position, e.flashover_s) for e in timeline.events if e.flashover_s is not None
        ]
        suspected = [e for e in timeline.events if e.kind is Kind.POSSIBLE_FLASHOVER]
        # Listed from the last: what awaits a verdict comes first.
        possible = [
            (e.position, float(e.details["at_s"]))
            for e in sorted(suspected, key=lambda e: e in timeline.board.unsettled)
        ]
        self._cases = list(dict.fromkeys(reversed([*detected, *possible])))
        options: dict[str, object] = {}
        for n, (position, at_s) in enumerate(self._cases):
            what = f"{timeline.name(position)} at {hms(at_s)}"
            what += "" if (position, at_s) in detected else " (possible)"
            what += f" [{n + 1}]" if f"Confirm: {what}" in options else ""
            options |= {f"Confirm: {what}": f"confirmed {n}", f"Reject: {what}": f"rejected {n}"}
        self.verdict = choice(options | {"Mark one that was not detected": "marked"}, "Verdict")
        self.fields.insertRow(0, "Verdict", self.verdict)
        self.ask_position(chamber=True)
        self.remark = self.field("Remark", hint="optional")
        self.verdict.currentIndexChanged.connect(self._chosen)
        self._chosen()

    def _chosen(self) -> None:
        verdict, _, which = self.verdict.currentData().partition(" ")
        position, at_s = self._cases[int(which)] if which else (1, None)
        self.when.setEnabled(at_s is None)
        self.when.setText("" if at_s is None else hms(at_s))
        # Where only the supply is known to have gone, the operator says which specimen it was.
        self.position.setEnabled(at_s is None or (verdict == "confirmed" and not position))
        self.position.setCurrentIndex(position)

    def time_s(self) -> float:
        """Return when the flashover was, more exactly than it is shown."""
        _, _, which = self.verdict.currentData().partition(" ")
        return self._cases[int(which)][1] if which else super().time_s()

    def submit(self) -> None:
        verdict, at_s = self.verdict.currentData().partition(" ")[0], self.time_s()
        if verdict != "rejected" and not self.position.currentData():
            raise UserError("Insulator: choose the one that flashed over.")
        text = f"Flashover at {hms(at_s)} {verdict} by the operator. {self.remark.text()}"
        self.enter(Kind.VERDICT, text.strip(), verdict=verdict, at_s=at_s)


class DisconnectForm(Entry):
    """Taking a specimen out while the others go on, or putting it back."""

    def __init__(self, parent: QWidget, timeline: Timeline) -> None:
        super().__init__(parent, timeline, "Disconnect or reconnect a specimen")
        self.ask_position(chamber=False)
        self.reason = self.field("Reason", hint="optional")
        self.body.addWidget(
            label(
                "This only records it. Switch off and earth before you touch anything.", wrap=True
            )
        )
        self.position.currentIndexChanged.connect(self._chosen)
        self._chosen()

    def _chosen(self) -> None:
        self._back = self.position.currentData() in self.timeline.board.removed
        self.ok.setText("Reconnected" if self._back else "Disconnected")

    def submit(self) -> None:
        text = f"{self.ok.text()} by the operator. {self.reason.text()}".strip()
        self.enter(Kind.RESTORED if self._back else Kind.REMOVED, text)
