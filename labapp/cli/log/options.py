"""The options that several entries share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from cyclopts import Parameter

if TYPE_CHECKING:
    from labapp.testlog.salinity import MeterReading


@Parameter(name="*")
@dataclass(frozen=True)
class Who:
    """Who gives a command, and why.

    Parameters
    ----------
    by
        Your name, which goes into the log.
    reason
        Why.
    """

    by: str
    reason: str = ""


@Parameter(name="*")
@dataclass(frozen=True)
class WhoAndWhen:
    """Who makes an entry, and when it happened.

    Parameters
    ----------
    by
        Your name, which goes into the log.
    at
        A test time such as 1:30 or 1:30:05, or "10 min ago". By default now, or the test's end.
    corrects
        The number of the entry that this replaces, from `labapp log S.h5`.
    """

    by: str
    at: str = ""
    corrects: int | None = None


@Parameter(name="*")
@dataclass(frozen=True)
class Meter:
    """A conductivity meter's reading.

    Parameters
    ----------
    conductivity
        What the meter shows.
    unit
        Its unit.
    water
        The water's temperature in °C.
    compensated
        The meter already corrects to 25 °C.
    """

    conductivity: str | None = None
    unit: Literal["uS/cm", "µS/cm", "mS/cm", "S/m"] | None = None
    water: str | None = None
    compensated: bool = False

    def reading(self) -> "MeterReading":
        """Return it as numbers."""
        from labapp.core import UserError
        from labapp.testlog.salinity import MeterReading

        if (
            conductivity := typed_number(self.conductivity, "--conductivity")
        ) is None or not self.unit:
            raise UserError("Give --conductivity and its --unit: uS/cm, mS/cm or S/m.")
        unit, water_c = self.unit.replace("u", "µ"), typed_number(self.water, "--water")
        return MeterReading(conductivity, unit, water_c, self.compensated)


@Parameter(name="*")
@dataclass(frozen=True)
class Described:
    """A specimen.

    Parameters
    ----------
    serial
        Its serial number.
    type
        Its type.
    material
        Its material.
    creepage
        Its creepage distance in mm.
    """

    serial: str | None = None
    type: str | None = None
    material: str | None = None
    creepage: str | None = None

    def values(self) -> dict[str, object]:
        """Return it as the log has it."""
        texts = {"serial": self.serial, "type": self.type, "material": self.material}
        creepage_mm = typed_number(self.creepage or None, "--creepage")
        return {name: text or "" for name, text in texts.items()} | {"creepage_mm": creepage_mm}

    def emptied(self) -> list[str]:
        """Return the names of what was given as an empty text."""
        typed = (self.serial, self.type, self.material, self.creepage)
        return [name for name, text in zip(self.values(), typed, strict=True) if text == ""]


NO_READING, NOT_DESCRIBED = Meter(), Described()


def typed_number(text: str | None, what: str) -> float | None:
    """Return the number in an option, which may have a decimal comma."""
    from labapp.formats.units import parse_number

    return None if text is None else parse_number(text, what)
