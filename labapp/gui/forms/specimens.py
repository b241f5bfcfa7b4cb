"""The forms that make logbook entries on one specimen."""

from labapp.core import hms
from labapp.gui.forms.entries import EntryForm
from labapp.gui.forms.form import optional_number
from labapp.gui.widgets import choice, label
from labapp.rig import Specimen
from labapp.testlog import entries
from labapp.testlog.commands import made
from labapp.testlog.flashovers import Case
from labapp.workflows.log import When

_ANSWERS = {"Not looked for": None, "No": False, "Yes": True}
_ONLY_RECORDS = "This only records it. Switch off and earth before you touch anything."


class _SpecimenForm(EntryForm):
    """What a specimen is."""

    def ask_description(self) -> None:
        self.serial, self.type = self.field("Serial"), self.field("Type")
        self.material, self.creepage = self.field("Material"), self.field("Creepage (mm)")
        self.arcing, self.shank = self.field("Arcing distance (mm)"), self.field("Shank (mm)")
        self._edits = {
            "serial": self.serial,
            "type": self.type,
            "material": self.material,
            "creepage_mm": self.creepage,
            "arcing_mm": self.arcing,
            "shank_mm": self.shank,
        }
        self._offered: dict[str, str] = {}
        self.serial.setFocus()

    def fill(self, specimen: Specimen) -> None:
        """Offer a description in the fields that have not been typed in."""
        for name, edit in self._edits.items():
            value = getattr(specimen, name) or ""
            offer = value if isinstance(value, str) else f"{value:g}"
            if edit.text() == self._offered.get(name, ""):
                edit.setText(offer)
            self._offered[name] = offer

    def enter_specimen(self, kind: type[entries.Described | entries.Replaced]) -> None:
        typed: dict[str, object] = {name: edit.text().strip() for name, edit in self._edits.items()}
        emptied = [name for name, text in typed.items() if self._offered[name] and not text]
        typed |= {
            name: optional_number(e) for name, e in self._edits.items() if name.endswith("_mm")
        }
        self.enter(made(kind, specimen=typed), emptied)


class ReplaceForm(_SpecimenForm):
    """A new specimen. It is offered as one of the same kind, but never with the old serial."""

    title = "Replace a specimen"

    def ask(self) -> None:
        self.ask_position(chamber=False)
        self.ask_description()
        self.ask_reason()
        self.body.addWidget(label(_ONLY_RECORDS, wrap=True))
        if old := self.old(entries.Replaced):
            self.fill(old.specimen)
        else:
            self.position.currentIndexChanged.connect(self._offer)
            self._offer()

    def _offer(self) -> None:
        mounted = self.timeline.test.mounts(self.position.currentData())[-1].specimen
        self.fill(mounted.model_copy(update={"serial": ""}))

    def submit(self) -> None:
        self.enter_specimen(entries.Replaced)


class DescribeForm(_SpecimenForm):
    """What a specimen is, where the test sheet is silent or wrong."""

    title = "Describe a specimen"
    at_cursor = False

    def ask(self) -> None:
        self.ask_specimen()
        self.ask_description()
        if old := self.old(entries.Described):
            self.fill(old.specimen)
        else:
            self.specimen.currentIndexChanged.connect(self._offer)
            self._offer()

    def _offer(self) -> None:
        mounts = self.timeline.log.mounts(self.position.currentData())
        self.fill(mounts[self.specimen.currentIndex()].specimen)

    def submit(self) -> None:
        self.enter_specimen(entries.Described)


class DisconnectForm(EntryForm):
    """Taking a specimen out while the others go on, or putting it back."""

    title = "Disconnect or reconnect a specimen"

    def ask(self) -> None:
        self.ask_position(chamber=False)
        self.ask_reason()
        self.body.addWidget(label(_ONLY_RECORDS, wrap=True))
        self.position.currentIndexChanged.connect(self._chosen)
        self._chosen()

    def _chosen(self) -> None:
        self._back = bool(self.timeline.log.positions[self.position.currentData()].removed)
        self.ok.setText("Reconnected" if self._back else "Disconnected")

    def submit(self) -> None:
        self.enter(entries.Restored() if self._back else entries.Removed())


class InspectionForm(EntryForm):
    """What a specimen looks like."""

    title = "Inspection"
    at_cursor = False

    def ask(self) -> None:
        old = self.old(entries.Inspection)
        self.ask_specimen()
        self.findings = self.field("Findings", old and old.findings)
        self.erosion = self.field("Deepest erosion (mm)", old and old.erosion_mm, "optional")
        self.answers = {}
        for name in ("tracking", "puncture", "core_reached"):
            title = name.replace("_", " ").capitalize()
            box = self.answers[name] = choice(_ANSWERS, title)
            box.setCurrentIndex(list(_ANSWERS.values()).index(getattr(old, name, None)))
            self.fields.addRow(title, box)
        self.findings.setFocus()

    def submit(self) -> None:
        findings, erosion_mm = self.findings.text().strip(), optional_number(self.erosion)
        answers = {name: box.currentData() for name, box in self.answers.items()}
        self.enter(made(entries.Inspection, findings=findings, erosion_mm=erosion_mm, **answers))


class ResultForm(EntryForm):
    """Whether a specimen, or the whole test, met a criterion."""

    title = "Verdict"
    at_cursor = False

    def ask(self) -> None:
        old = self.old(entries.Result)
        self.ask_specimen(chamber=True)
        self.passed = choice({"Passed": True, "Failed": False}, "Verdict")
        self.passed.setCurrentText("Failed" if old and not old.passed else "Passed")
        self.fields.addRow("Verdict", self.passed)
        self.criterion = self.field("Criterion", old and old.criterion, "what it was judged by")
        self.criterion.setFocus()

    def submit(self) -> None:
        criterion = self.criterion.text().strip()
        self.enter(made(entries.Result, passed=self.passed.currentData(), criterion=criterion))


class FlashoverForm(EntryForm):
    """The operator's word on a detected or possible flashover, or on one that was missed."""

    title = "Flashover"

    def ask(self) -> None:
        test = self.timeline.log
        # What awaits a verdict comes first, and then the newest.
        cases = sorted(test.flashovers.cases, key=lambda case: (not case.unsettled, -case.at_s))
        self._choices: list[tuple[str, Case | None]] = []
        self.verdict = choice({}, "Verdict")
        for case in cases:
            what = f"{test.name(case.position)} at {hms(case.at_s)}"
            if not case.detected:
                what += f" ({case.verdict.verdict})" if case.verdict else " (possible)"
            self.verdict.addItems([f"Confirm: {what}", f"Reject: {what}"])
            self._choices += [("confirmed", case), ("rejected", case)]
        self.verdict.addItem("Mark one that was not detected")
        self._choices.append(("marked", None))
        self.fields.insertRow(0, "Verdict", self.verdict)
        self.ask_position(chamber=True)
        self.ask_reason()
        self._typed_when = self.when.text()
        self.verdict.currentIndexChanged.connect(self._chosen)
        self._chosen()

    def _chosen(self) -> None:
        verdict, case = self._choices[self.verdict.currentIndex()]
        self.when.setEnabled(case is None)
        self.when.setText(hms(case.at_s) if case else self._typed_when)
        # Where only the supply is known to have gone, the operator says which specimen it was.
        self.position.setEnabled(case is None or (verdict == "confirmed" and not case.position))
        self.position.setCurrentIndex(case.position if case else 1)

    def typed_when(self) -> When:
        """Return when the flashover was, more exactly than it is shown."""
        _, case = self._choices[self.verdict.currentIndex()]
        return When(case.at_s) if case else super().typed_when()

    def submit(self) -> None:
        self.enter(made(entries.Verdict, verdict=self._choices[self.verdict.currentIndex()][0]))
