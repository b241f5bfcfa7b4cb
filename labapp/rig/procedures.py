"""What a procedure file can say. Every figure is in the file; docs/procedures.md explains each."""

import re
from datetime import date
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from labapp.core import UserError
from labapp.rig.files import load_settings, shipped_rigs
from labapp.rig.section import Section

FOLDER = "procedures"  # in a calibration folder
MOST_STEPS = 2000
LEAST_VOLTAGE_PERCENT = 20  # much less cannot be told from a voltage that is off
_SATURATED_KG_M3 = 320.0  # water takes no more salt

Salinity = Annotated[float, Field(gt=0, le=_SATURATED_KG_M3)]
Figure = Annotated[float, Field(gt=0, le=1e6)]
FigureOrZero = Annotated[float, Field(ge=0, le=1e6)]
Count = Annotated[int, Field(ge=1, le=100)]


def _rising(values: tuple[float, ...]) -> tuple[float, ...]:
    if any(low >= high for low, high in pairwise(values)):
        raise ValueError("list them from low to high, each once")
    return values


def _filled_in(text: str) -> str:
    if not any(letter.isalnum() for letter in text):
        raise ValueError("fill this in")
    return text


def _usable_as_a_file_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,59}", name):
        raise ValueError("use up to 60 letters, digits and hyphens, with no spaces")
    return name


Words = Annotated[str, Field(max_length=200), AfterValidator(_filled_in)]
Range = Annotated[tuple[Figure, ...], Field(min_length=2, max_length=2), AfterValidator(_rising)]
ByShank = Annotated[tuple[Salinity, ...], Field(min_length=3, max_length=3)]


class Checked(Section):
    """Who compared the figures with the lab's own copy of the standard."""

    edition: Words
    by: Words
    on: date | None = None


class ScheduledStep(Section):
    """One line of a schedule. With no salinity, that of the step before goes on."""

    minutes: FigureOrZero
    salinity_kg_m3: Salinity | None = None
    voltage_percent: float = Field(default=100, ge=0, le=1000)  # of the test voltage; 0 is off
    wash: bool = False
    instruction: str = Field(default="", max_length=500)

    @model_validator(mode="after")
    def _has_a_usable_voltage(self) -> Self:
        if 0 < self.voltage_percent < LEAST_VOLTAGE_PERCENT:
            raise ValueError(f"voltage_percent is 0 for off, or from {LEAST_VOLTAGE_PERCENT} up")
        if self.wash and self.voltage_percent:
            raise ValueError("a wash needs the voltage off, so give it voltage_percent = 0")
        return self


class Schedule(Section):
    """Steps that follow one another whatever happens."""

    steps: tuple[ScheduledStep, ...] = Field(min_length=1)
    times: int = Field(default=1, ge=1)
    end_when_all_have_failed: bool = True

    @model_validator(mode="after")
    def _is_not_endless(self) -> Self:
        if self.times * len(self.steps) > MOST_STEPS:
            raise ValueError(f"a schedule can have up to {MOST_STEPS:,} steps in all")
        return self


class Preconditioning(Section):
    """Raising the voltage to flashover, again and again."""

    flashovers: int = Field(ge=0, le=100)
    first_hold_min: Figure
    hold_min: Figure
    first_rise_percent: Figure  # of the test voltage
    restart_percent: float = Field(gt=0, le=100)  # of the latest flashover voltage
    rise_percent: Figure  # of the first flashover voltage
    most_voltage_percent: float = Field(ge=100, le=1000)  # of the test voltage


class SourceRule(Section):
    """How stiff the high-voltage source must be."""

    specific_creepage_mm_kv: Range
    short_circuit_a: Range  # at those two creepages
    least_ratio_to_pulse: Figure


class Withstand(Section):
    """The search for the highest salinity that is withstood."""

    salinities_kg_m3: Annotated[tuple[Salinity, ...], Field(min_length=1), AfterValidator(_rising)]
    first_salinity_kg_m3: Salinity
    levels_per_jump: Count
    run_min: Figure
    wash_min: FigureOrZero
    withstands_needed: Count
    most_runs: Count
    longest_interruption_s: FigureOrZero
    preconditioning: Preconditioning
    source: SourceRule

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.first_salinity_kg_m3 not in self.salinities_kg_m3:
            raise ValueError("first_salinity_kg_m3 must be one of salinities_kg_m3")
        if self.most_runs < self.withstands_needed:
            raise ValueError("most_runs cannot be less than withstands_needed")
        return self


class Dimensions(Section):
    """Of a specimen."""

    creepage_mm: Figure
    arcing_mm: Figure
    shank_mm: Figure


class Tracking(Section):
    """A long exposure at one voltage."""

    energised_h: Figure
    creepage_mm_per_kv: Figure
    creepage_mm: Range
    specimens: Count
    shank_mm: Range  # the borders of the three classes
    creepage_ratio: Figure  # of the creepage to the arcing distance
    salinity_up_to_ratio_kg_m3: ByShank
    salinity_above_ratio_kg_m3: ByShank
    collection_every_h: Figure
    collection_ml_h: Range
    inspection_every_h: Figure
    inspection_min: FigureOrZero
    shortest_stop_s: FigureOrZero
    inspection_stop_h: FigureOrZero
    long_stops: int = Field(ge=0, le=100)
    long_stop_h: FigureOrZero
    added_per_long_stop: FigureOrZero
    flashovers_before_lowering: Count
    lowered_to_percent: float = Field(gt=0, lt=100)
    restart_within_h: Figure
    lowering_resets_clock: bool
    erosion_under_mm: Figure
    simulated_specimen: Dimensions


class Procedure(Section):
    """A test method. It has one of `schedule`, `withstand` and `tracking`."""

    format_version: Literal[1]
    name: Annotated[str, AfterValidator(_usable_as_a_file_name)]
    title: Words
    salinity_tolerance_percent: float = Field(default=5, gt=0, le=100)
    overdue_percent: Figure = 25  # of a step's length, or of the time between two reminders
    checked: Checked | None = None
    schedule: Schedule | None = None
    withstand: Withstand | None = None
    tracking: Tracking | None = None

    @model_validator(mode="after")
    def _has_one_method(self) -> Self:
        if [self.schedule, self.withstand, self.tracking].count(None) != 2:
            raise ValueError("give exactly one of [schedule], [withstand] and [tracking]")
        return self

    def salinity_is_outside(self, kg_m3: float, wanted_kg_m3: float) -> bool:
        """Whether a salinity is further from another than the tolerance."""
        return abs(kg_m3 / wanted_kg_m3 - 1) > self.salinity_tolerance_percent / 100


def procedure_files(*calibration_folders: Path) -> dict[str, Path]:
    """Return the procedures by name. A file takes the place of a shipped or an earlier one."""
    own = [folder for folder in calibration_folders if folder.resolve() != shipped_rigs().resolve()]
    folders = [folder / FOLDER for folder in (shipped_rigs(), *own)]
    return {file.stem: file for folder in folders for file in sorted(folder.glob("*.toml"))}


def load_procedure(name_or_file: str, *calibration_folders: Path) -> Procedure:
    """Read a procedure that is given by its name or by its file."""
    known = procedure_files(*calibration_folders)
    by_name = {name.casefold(): file for name, file in known.items()}
    if file := by_name.get(name_or_file.strip().casefold()):
        return load_settings(file, Procedure)
    if name_or_file.lower().endswith(".toml") or Path(name_or_file).is_file():
        return load_settings(Path(name_or_file), Procedure)
    raise UserError(
        f"There is no procedure {name_or_file!r}. Give a .toml file, or one of: {', '.join(known)}."
    )
