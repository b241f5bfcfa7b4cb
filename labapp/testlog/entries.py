"""The events that people cause. Each says who made it, and when by the clock."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AwareDatetime, BeforeValidator, Field, PlainSerializer

from labapp.rig import Calibration, Rig, Specimen
from labapp.rig.section import Positive
from labapp.testlog.causes import Text, Values
from labapp.testlog.codes import Kind
from labapp.testlog.events import Event
from labapp.testlog.steps import Step


def _json_text(model: type[Rig] | type[Calibration]) -> BeforeValidator:
    return BeforeValidator(lambda v: model.model_validate_json(v) if isinstance(v, str) else v)


_AS_JSON_TEXT = PlainSerializer(lambda settings: settings.model_dump_json())


class Entry(Event):
    """`time_s` is when it happened, which the operator may have put earlier than `entered_s`."""

    by: Text = ""
    entered_at: AwareDatetime | None = None
    entered_s: float | None = None
    happened_at: AwareDatetime | None = None  # if it was back-dated to a time with no records
    later: bool = False  # it was made after the test had ended
    reason: Text = ""
    corrects: int | None = None  # the number of the entry that it replaces
    command_id: Text = ""  # so that a command which comes twice is obeyed once
    specimen_id: Text = ""  # of its specimen; with none, it is about the one mounted at its time

    @property
    def own_clock(self) -> datetime | None:
        """When it happened by the clock, unless it was back-dated to a test time."""
        back_dated = self.entered_s is not None and self.time_s < self.entered_s
        return self.happened_at or (None if back_dated else self.entered_at)


class Started(Entry):
    """The first record is about to come."""

    kind = Kind.STARTED

    clock: AwareDatetime
    rig_name: Text = ""


class Planned(Entry):
    """When the test ends by itself. With both lengths, it ends at the first that is reached."""

    kind = Kind.PLAN

    duration_s: Positive | None = None  # of records
    energised_s: Positive | None = None


class Paused(Entry):
    """Recording stopped, and can be resumed."""

    kind = Kind.PAUSED


class Resumed(Entry):
    """Recording goes on."""

    kind = Kind.RESUMED

    clock: AwareDatetime
    device: Text = ""


class Ended(Entry):
    """Recording stopped for good."""

    kind = Kind.ENDED


class SettingsChanged(Entry):
    """The rig and the calibration that are in force from this time on."""

    kind = Kind.SETTINGS

    rig: Annotated[Rig, _json_text(Rig), _AS_JSON_TEXT]
    calibration: Annotated[Calibration, _json_text(Calibration), _AS_JSON_TEXT]


class AlarmId(Values):
    """One line of the alarm list."""

    number: int  # of the event that raised it, from 0
    position: int
    name: Text


class Acknowledged(Entry):
    """Somebody has seen these alarms. A newer one keeps sounding."""

    kind = Kind.ACKNOWLEDGED

    alarms: tuple[AlarmId, ...]


class Shelved(Entry):
    """One alarm of one position makes no sound until a test time."""

    kind = Kind.SHELVED

    alarm: Text
    until_s: float


class Unshelved(Entry):
    """A shelf was lifted or, if this has no name on it, ran out."""

    kind = Kind.UNSHELVED

    alarm: Text


class Note(Entry):
    """Anything worth remembering, or a comment in an imported file."""

    kind = Kind.NOTE

    note: Text


class Conductivity(Entry):
    """An entry worked out from a conductivity meter's reading, which it keeps as it was typed."""

    salinity_kg_m3: Positive
    conductivity: Positive | None = None
    unit: Text | None = None
    water_c: float | None = None
    compensated: bool = False


class SalinityStep(Conductivity):
    """The salinity of the fog from this time on."""

    kind = Kind.SALINITY

    pressure_bar: float | None = Field(default=None, ge=0)
    flow_ml_s: float | None = Field(default=None, ge=0)


class SaltDeposit(Conductivity):
    """The equivalent salt deposit density of a specimen. The salinity is that of its washings."""

    kind = Kind.ESDD

    esdd_mg_cm2: Positive
    water_cm3: Positive
    area_cm2: Positive


class Inspection(Entry):
    """What a specimen looked like."""

    kind = Kind.INSPECTION

    findings: Text
    erosion_mm: float | None = Field(default=None, ge=0)
    # None if it was not looked for.
    tracking: bool | None = None
    puncture: bool | None = None
    core_reached: bool | None = None

    @property
    def is_complete(self) -> bool:
        """Whether it answers every acceptance criterion."""
        return None not in (self.erosion_mm, self.tracking, self.puncture, self.core_reached)


class Verdict(Entry):
    """The operator's word on a detected or possible flashover, or on one that was missed."""

    kind = Kind.VERDICT

    verdict: Literal["confirmed", "rejected", "marked"]
    at_s: float | None = None  # of the flashover; in the log it is always there
    unrecorded: bool = False  # it was marked at a time that has no records


class Result(Entry):
    """Whether a specimen, or with position 0 the whole test, met a criterion."""

    kind = Kind.RESULT

    passed: bool
    criterion: Text


class Described(Entry):
    """What a specimen is, where the test sheet is silent or wrong."""

    kind = Kind.SPECIMEN

    specimen: Specimen


class Replaced(Entry):
    """Another specimen is mounted from this time on."""

    kind = Kind.REPLACED

    specimen: Specimen


class Removed(Entry):
    """A specimen was disconnected on purpose."""

    kind = Kind.REMOVED


class Restored(Entry):
    """It was connected again."""

    kind = Kind.RESTORED


class SwitchOff(Entry):
    """The voltage is being switched off on purpose."""

    kind = Kind.SWITCH_OFF


class StepBegun(Entry):
    """The operator has done what a step of the procedure asks."""

    kind = Kind.STEP

    step: Step
    advised: Step | None = None  # if that was overridden
    early_s: Positive | None = None  # by how much the step before was cut short
    collected_ml_h: float | None = Field(default=None, ge=0)


class StepSkipped(Entry):
    """The operator has left a step out, or the rest of it."""

    kind = Kind.STEP_SKIPPED

    step: Step
    was_running: bool = False
    gives_up: bool = False  # all the rest of the preconditioning, or else of the procedure


class Withdrawn(Entry):
    """The entry that this `corrects` was made by mistake."""

    kind = Kind.WITHDRAWN

    was: Kind | None = None  # that entry's kind
    was_entered_s: float | None = None


# What the operator writes in the logbook, as against what runs the test and its alarms.
LogbookEntry = (
    Note
    | SalinityStep
    | SaltDeposit
    | Inspection
    | Verdict
    | Result
    | Described
    | Replaced
    | Removed
    | Restored
    | SwitchOff
    | Withdrawn
)
# A verdict is changed by another verdict, and the others have already had their effect.
Correctable = Note | SalinityStep | SaltDeposit | Inspection | Result | Described | Replaced
Withdrawable = Correctable | SwitchOff
