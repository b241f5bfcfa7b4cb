"""Salinity and salt deposit from conductivity.

The constants are those commonly quoted for IEC 60507, and have not been checked against the
standard itself. A lab that reports to it should compare them with its own copy.
"""

from typing import NamedTuple

import numpy as np

from labapp.core import UserError
from labapp.testlog.commands import made
from labapp.testlog.entries import SalinityStep, SaltDeposit
from labapp.testlog.sentences import refusal

SIEMENS_PER_M = {"µS/cm": 1e-4, "mS/cm": 0.1, "S/m": 1.0}

_COMPENSATED_C = 25.0  # the temperature that a meter which corrects its reading corrects to
_WATER_C = (5, 10, 20, 30)
_CORRECTION = (0.03156, 0.02817, 0.02277, 0.01905)
# The usual formula holds up to 0.4 S/m and reads 25 % low at 112 kg/m³, so above that a table.
_FORMULA_UP_TO = 0.4
_TABLE_S_M = (0.43, 0.6, 0.83, 1.15, 1.6, 2.2, 3.0, 4.1, 5.6, 7.6, 10, 13, 17, 20)
_TABLE_KG_M3 = (2.5, 3.5, 5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160, 224)


def salinity_kg_m3(conductivity_s_m: float, water_c: float) -> float:
    """Return the salinity of a sodium chloride solution.

    >>> round(salinity_kg_m3(5.6, water_c=20), 1)
    40.0
    """
    if not 0 <= water_c <= 40:
        raise UserError(f"A water temperature of {water_c:g} °C is outside 0 to 40 °C.")
    at_20 = conductivity_s_m * (1 - np.interp(water_c, _WATER_C, _CORRECTION) * (water_c - 20))
    if not 0 < at_20 <= _TABLE_S_M[-1]:
        raise UserError(f"{at_20:.3g} S/m at 20 °C is outside 0 to 20 S/m. Check the unit.")
    by_formula = float((5.7 * min(at_20, _FORMULA_UP_TO)) ** 1.03)
    if at_20 <= _FORMULA_UP_TO:
        return by_formula
    known = np.log([(_FORMULA_UP_TO, *_TABLE_S_M), (by_formula, *_TABLE_KG_M3)])
    return float(np.exp(np.interp(np.log(at_20), known[0], known[1])))


def esdd_mg_cm2(washings_kg_m3: float, water_cm3: float, area_cm2: float) -> float:
    """Return the equivalent salt deposit density from the salinity of the washing water.

    >>> esdd_mg_cm2(0.2, water_cm3=500, area_cm2=1000)
    0.1
    """
    if not (water_cm3 > 0 and area_cm2 > 0):
        raise UserError("The volume of water and the washed area must both be above 0.")
    return washings_kg_m3 * water_cm3 / area_cm2


class MeterReading(NamedTuple):
    """What a conductivity meter showed."""

    conductivity: float
    unit: str  # one of `SIEMENS_PER_M`
    water_c: float | None = None
    compensated: bool = False  # the meter has already corrected it to 25 °C

    @property
    def salinity_kg_m3(self) -> float:
        """The salinity that it stands for."""
        water_c = _COMPENSATED_C if self.compensated else self.water_c
        if water_c is None:
            raise UserError("Give the water's temperature, or say that the meter corrects for it.")
        return salinity_kg_m3(self.conductivity * SIEMENS_PER_M[self.unit], water_c)


def salinity_step(
    kg_m3: float | None,
    reading: MeterReading | None,
    pressure_bar: float | None = None,
    flow_ml_s: float | None = None,
) -> SalinityStep:
    """Return the entry for a step, from a meter's reading or from a salinity in kg/m³."""
    if (kg_m3 is None) == (reading is None):
        raise refusal("no salinity", both=reading is not None)
    if reading:
        values = {**reading._asdict(), "salinity_kg_m3": reading.salinity_kg_m3}
    elif kg_m3 and 0 < kg_m3 <= _TABLE_KG_M3[-1]:
        values = {"salinity_kg_m3": kg_m3}
    else:
        raise UserError(f"A salinity must be above 0 and at most {_TABLE_KG_M3[-1]} kg/m³.")
    return made(SalinityStep, **values, pressure_bar=pressure_bar, flow_ml_s=flow_ml_s)


def salt_deposit(washings: MeterReading, water_cm3: float, area_cm2: float) -> SaltDeposit:
    """Return the entry for the salt that was washed off a specimen."""
    return made(
        SaltDeposit,
        **washings._asdict(),
        salinity_kg_m3=washings.salinity_kg_m3,
        esdd_mg_cm2=esdd_mg_cm2(washings.salinity_kg_m3, water_cm3, area_cm2),
        water_cm3=water_cm3,
        area_cm2=area_cm2,
    )
