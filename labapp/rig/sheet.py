"""Who runs a test, by what procedure, and on which specimens."""

import getpass
from typing import Literal

from pydantic import Field, field_validator

from labapp.core import UserError
from labapp.rig.section import Positive, Section, storable
from labapp.rig.settings import Rig


class Specimen(Section):
    """What is mounted at one position."""

    type: str = ""
    material: str = ""
    creepage_mm: Positive | None = None
    serial: str = ""
    arcing_mm: Positive | None = None  # the shortest way through air
    shank_mm: Positive | None = None  # its diameter

    @field_validator("type", "material", "serial", mode="before")
    @classmethod
    def _storable(cls, text: object) -> object:
        return storable(text)


class Sheet(Section):
    """The test sheet. Specimens are listed by position name; a position left out is not used."""

    format_version: Literal[1] = 1
    name: str = Field(default="", max_length=200)
    customer: str = Field(default="", max_length=500)
    voltage_kv: float | None = Field(default=None, gt=0, le=10_000)  # in the place of the rig's
    operator: str = ""
    procedure: str = ""
    specimens: dict[str, Specimen] = Field(default_factory=dict)

    def default_name(self) -> str:
        """Return whom to put on an entry that must not wait for a name to be typed."""
        try:
            return self.operator.strip() or getpass.getuser()
        except (OSError, KeyError, ImportError):  # an account with no name
            return "unnamed user"

    def narrow(self, rig: Rig) -> Rig:
        """Return the rig at this test's voltage, with only the positions listed, if any are."""
        if unknown := set(self.specimens) - set(rig.names):
            raise UserError(
                f"The test sheet lists {min(unknown)!r}, which {rig.name} does not have."
            )
        unused = [i for i in rig.insulators if self.specimens and i.name not in self.specimens]
        changes: dict[str, object] = {
            "insulators": tuple(i for i in rig.insulators if i not in unused),
            "voltage_kv": self.voltage_kv or rig.voltage_kv,
        }
        if rig.daq:
            order = tuple(n for n in rig.daq.scan_order if n not in [i.input for i in unused])
            changes["daq"] = rig.daq.model_copy(update={"scan_order": order})
        return rig.model_copy(update=changes)
