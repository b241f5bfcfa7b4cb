"""The parts of a rig file that describe wiring: inputs, instruments and outputs."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from labapp.rig.section import AnyCase, Section


def _not_tiny(value: float) -> float:
    if value < 1e-9:
        raise ValueError("that is too small")
    return value


# Far beyond any rig, and within what a record can hold.
Scale = Annotated[float, Field(gt=0, le=1e12), AfterValidator(_not_tiny)]
_CELSIUS = {"C": (1.0, 0.0), "F": (5 / 9, -160 / 9), "K": (1.0, -273.15)}
# For each quantity its column, and the factor and offset from each unit to the column's.
_QUANTITIES: dict[str, tuple[str, dict[str, tuple[float, float]]]] = {
    "conductivity": ("conductivity_us_cm", {"uS/cm": (1, 0), "mS/cm": (1e3, 0), "S/m": (1e4, 0)}),
    "water_temperature": ("water_c", _CELSIUS),
    "air_temperature": ("air_c", _CELSIUS),
    "humidity": ("humidity_percent", {"%": (1, 0)}),
    "pressure": ("pressure_bar", {"bar": (1, 0), "kPa": (0.01, 0), "psi": (0.0689476, 0)}),
    "flow": ("flow_ml_s", {"mL/s": (1, 0), "L/min": (1000 / 60, 0), "L/h": (1 / 3.6, 0)}),
    "voltage": ("meter_kv", {"kV": (1, 0), "V": (1e-3, 0)}),
}
METER_UNITS = {quantity: list(units) for quantity, (_, units) in _QUANTITIES.items()}


class Input(Section):
    """One analog input."""

    input: str = ""
    range_v: Scale = 10.0

    @field_validator("input")
    @classmethod
    def _one_channel(cls, name: str) -> str:
        if name and not re.fullmatch(r"[^/:,]+/ai\d+", name, re.IGNORECASE):
            raise ValueError('name one analog input, such as "Dev1/ai0" or "cDAQ1Mod1/ai0"')
        return name

    @property
    def nominal_scale(self) -> float:
        """What a volt at the input stands for before calibration: mA, or kV for the divider."""
        raise NotImplementedError


class Insulator(Input):
    """One position in the chamber."""

    name: str = Field(min_length=1, max_length=80)
    shunt_ohm: Scale

    @property
    def nominal_scale(self) -> float:
        return 1000 / self.shunt_ohm


class Divider(Input):
    """The channel that measures the applied voltage."""

    ratio: Scale

    @property
    def nominal_scale(self) -> float:
        return self.ratio / 1000


class Daq(Section):
    """The NI device. The terminal mode has no default, because NI's own mixes two modes."""

    terminal: Annotated[Literal["rse", "nrse", "differential", "pseudo-differential"], AnyCase]
    scan_order: tuple[str, ...] = ()


class Meter(Section):
    """How to get one number from a VISA instrument."""

    address: str = Field(min_length=1)
    query: str  # empty for a meter that sends its readings unasked
    pattern: str = ""
    factor: float = 1.0
    backend: str = "@py"
    write_termination: str = "\n"
    read_termination: str = "\n"
    baud_rate: int | None = Field(default=None, gt=0)
    timeout_s: float = Field(default=2, gt=0, le=60)
    period_s: float = Field(default=10, ge=0.1, le=3600)

    @field_validator("pattern")
    @classmethod
    def _has_one_group(cls, pattern: str) -> str:
        try:
            if pattern and re.compile(pattern).groups != 1:
                raise ValueError("put one pair of brackets around the number, as in 'T=(\\S+)'")
        except re.error as error:
            raise ValueError(f"not a regular expression ({error})") from error
        return pattern


class Instrument(Meter):
    """A meter of one of the chamber's conditions."""

    quantity: Annotated[str, AnyCase]
    unit: str

    @model_validator(mode="after")
    def _is_known(self) -> Self:
        if self.quantity not in _QUANTITIES:
            raise ValueError(f"quantity {self.quantity!r} must be one of {', '.join(_QUANTITIES)}")
        if self.plain_unit not in (units := _QUANTITIES[self.quantity][1]):
            raise ValueError(f"unit {self.unit!r} must be one of {', '.join(units)}")
        return self

    @property
    def plain_unit(self) -> str:
        """Its unit, as `METER_UNITS` spells it."""
        return re.sub("[\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}]", "u", self.unit.lstrip("°"))

    @property
    def column(self) -> str:
        """The column of the records that it fills."""
        return _QUANTITIES[self.quantity][0]

    def convert(self, reading: float) -> float:
        """Return a reading in the column's unit."""
        factor, offset = _QUANTITIES[self.quantity][1][self.plain_unit]
        return reading * factor + offset


def _one_line(name: str) -> str:
    if not re.fullmatch(r"[^/:,]+/port\d+/line\d+", name):
        raise ValueError("name one line, such as Dev1/port0/line0")
    return name


class Line(Section):
    """A digital output."""

    line: Annotated[str, AfterValidator(_one_line)]
    active: Annotated[Literal["high", "low"], AnyCase]


class Outputs(Section):
    """Digital outputs. All are off unless a line is named."""

    horn: Line | None = None
    lamp: Line | None = None
    trip: Line | None = None
    heartbeat: Line | None = None
    watchdog_device: str = ""
    watchdog_s: float = Field(default=10, ge=2, le=100)

    @model_validator(mode="after")
    def _watchdog_has_a_line(self) -> Self:
        if self.watchdog_device and not (self.horn or self.lamp):
            raise ValueError("the watchdog switches the horn and the lamp, so name one of them")
        return self

    @property
    def lines(self) -> dict[str, Line]:
        """The outputs in use, by purpose."""
        return {name: line for name, line in self if isinstance(line, Line)}
