"""The forms that make logbook entries on the chamber."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

from PySide6.QtWidgets import QCheckBox, QWidget

from labapp.core import UserError, hms
from labapp.gui.forms.commands import SignedForm
from labapp.gui.forms.form import number, optional_number
from labapp.gui.operator_name import Operator
from labapp.gui.widgets import choice, label
from labapp.testlog import Entry, entries
from labapp.testlog.commands import Enter, made
from labapp.testlog.salinity import SIEMENS_PER_M, MeterReading, salinity_step, salt_deposit
from labapp.workflows.log import When, parse_when, specimen_at
from labapp.workflows.viewing.timeline import Timeline

EntryT = TypeVar("EntryT", bound=Entry)


class EntryForm(SignedForm):
    """An entry at a time, which may be in the past. `corrects` is the number of one to replace."""

    title = ""
    at_cursor = True  # in a replay it is offered for the time that is on screen

    def __init__(
        self, parent: QWidget, timeline: Timeline, operator: Operator, corrects: int | None = None
    ) -> None:
        later = " (after the end)" if timeline.log.ended else ""
        super().__init__(parent, timeline, operator, self.title + later, "Enter")
        self._corrects = corrects
        old = self.old(Entry)
        self._shown_when = hms(old.time_s) if old else ""
        replaying = self.at_cursor and not (old or timeline.live or timeline.at_end)
        when = hms(timeline.now_s) if replaying else self._shown_when
        now = "the end" if timeline.log.ended else "now"
        self.when = self.field("When", when, f"{now}, a test time such as 1:30, or 10 min ago")
        self.position = choice({}, "Insulator")
        self.specimen = choice({}, "Specimen")
        self._offered_id = ""
        self.ask()

    def ask(self) -> None:
        """Add the fields of this kind of entry."""

    def old(self, kind: type[EntryT]) -> EntryT | None:
        """Return the entry that is being corrected."""
        event = None if self._corrects is None else self.timeline.log.events[self._corrects]
        return event if isinstance(event, kind) else None

    def ask_position(self, chamber: bool) -> None:
        """Add the list of insulators, with or without the whole chamber."""
        if chamber:
            self.position.addItem("Whole chamber", 0)
        for position, name in enumerate(self.timeline.header.names, 1):
            self.position.addItem(name, position)
        if old := self.old(Entry):
            self.position.setCurrentIndex(self.position.findData(old.position))
        self.fields.addRow("Insulator", self.position)

    def ask_specimen(self, chamber: bool = False) -> None:
        """Add the list of insulators, and that of the specimens which the chosen one has had."""
        self.ask_position(chamber)
        self.fields.addRow("Specimen", self.specimen)
        self.position.currentIndexChanged.connect(self._list_specimens)
        self.when.textChanged.connect(self._follow_when)
        self._list_specimens()

    def _list_specimens(self) -> None:
        position = self.position.currentData()
        self.specimen.clear()
        self.specimen.setEnabled(bool(position))
        for mount in self.timeline.log.mounts(position) if position else []:
            serial = mount.specimen.serial or "No serial"
            self.specimen.addItem(f"{serial}, from {hms(mount.from_s)}", mount.id)
        self._choose_specimen()

    def _follow_when(self) -> None:
        """Offer the specimen of that time, unless one has been chosen."""
        if self.specimen.currentData() == self._offered_id and not self.old(Entry):
            self._choose_specimen()

    def _choose_specimen(self) -> None:
        test, position, old = self.timeline.log, self.position.currentData(), self.old(Entry)
        with suppress(UserError):  # the time is only half typed
            if position:
                mount = specimen_at(test, position, self.typed_when())
                if old and old.position == position:
                    mount = test.mount_of(old)
                self._offered_id = mount.id
                self.specimen.setCurrentIndex(self.specimen.findData(mount.id))

    def typed_when(self) -> When:
        """Return the time that was typed. It is empty for now, or for that of the old entry."""
        if self.when.text() == self._shown_when:
            return When()
        return parse_when(self.when.text(), self.timeline.log, "When:", needs_unit=True)

    def enter(self, entry: Entry, emptied: Sequence[str] = ()) -> None:
        """Put an entry in the log, at the chosen time and position."""
        when = self.typed_when()
        where = {
            "position": self.position.currentData() or 0,
            "specimen_id": self.specimen.currentData() or "",
            "happened_at": when.clock,
            "corrects": self._corrects,
        }
        self.give(Enter, entry=entry.model_copy(update=where), at_s=when.at_s, emptied=emptied)


class NoteForm(EntryForm):
    """Anything worth remembering."""

    title = "Note"

    def ask(self) -> None:
        old = self.old(entries.Note)
        self.ask_position(chamber=True)
        self.text = self.field("Note", old.note if old else "")
        self.text.setFocus()

    def submit(self) -> None:
        self.enter(made(entries.Note, note=self.text.text().strip()))


class _ConductivityForm(EntryForm):
    """A reading of a conductivity meter, with its result shown as it is typed."""

    def ask_conductivity(self) -> None:
        old, steps = self.old(entries.Conductivity), self.timeline.log.salinity_steps
        like = next((each for each in (old, *reversed(steps)) if each and each.unit), None)
        self.conductivity = self.field("Conductivity", old.conductivity if old else None)
        self.unit = choice({unit: unit for unit in SIEMENS_PER_M}, "Unit")
        self.fields.addRow("Unit", self.unit)
        self.water = self.field("Water temperature (°C)", like.water_c if like else None)
        self.compensated = QCheckBox("The meter already corrects to 25 °C")
        if like:
            self.unit.setCurrentText(like.unit or "")
            self.compensated.setChecked(like.compensated)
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

    def reading(self) -> MeterReading:
        return MeterReading(
            number(self.conductivity),
            self.unit.currentData(),
            optional_number(self.water),
            self.compensated.isChecked(),
        )

    def outcome(self) -> str:
        return f"{self.reading().salinity_kg_m3:.3g} kg/m³"

    def preview(self) -> None:
        self.answer.clear()
        with suppress(UserError):
            self.answer.setText(self.outcome())


class SalinityForm(_ConductivityForm):
    """A salinity step."""

    title = "Salinity step"

    def ask(self) -> None:
        steps = self.timeline.log.salinity_steps
        old = self.old(entries.SalinityStep)
        like = old or (steps[-1] if steps else None)
        typed = old.salinity_kg_m3 if old and not old.conductivity else None
        self.salinity = self.field("Salinity (kg/m³)", typed, "or a meter's reading below")
        self.ask_conductivity()
        self.pressure = self.field("Air pressure (bar)", like and like.pressure_bar, "optional")
        self.flow = self.field("Flow (mL/s)", like and like.flow_ml_s, "optional")
        self.preview()

    def submit(self) -> None:
        pressure_bar, flow_ml_s = optional_number(self.pressure), optional_number(self.flow)
        reading = self.reading() if self.conductivity.text().strip() else None
        self.enter(salinity_step(optional_number(self.salinity), reading, pressure_bar, flow_ml_s))


class EsddForm(_ConductivityForm):
    """The salt washed off a specimen."""

    title = "Equivalent salt deposit density"
    at_cursor = False

    def ask(self) -> None:
        old = self.old(entries.SaltDeposit)
        self.ask_specimen()
        self.ask_conductivity()
        self.volume = self.field("Washing water (cm³)", old and old.water_cm3)
        self.area = self.field("Washed area (cm²)", old and old.area_cm2)
        for edit in (self.volume, self.area):
            edit.textChanged.connect(self.preview)
        self.preview()

    def _deposit(self) -> entries.SaltDeposit:
        return salt_deposit(self.reading(), number(self.volume), number(self.area))

    def outcome(self) -> str:
        return f"ESDD {self._deposit().esdd_mg_cm2:.3g} mg/cm²"

    def submit(self) -> None:
        self.enter(self._deposit())
