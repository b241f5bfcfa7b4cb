"""Salinity and salt deposit from conductivity.

The constants are those commonly quoted for IEC 60507, and have not been checked against the
standard itself. A lab that reports to it should compare them with its own copy.
"""

import numpy as np

from labapp.core import UserError

SIEMENS_PER_M = {"µS/cm": 1e-4, "mS/cm": 0.1, "S/m": 1.0}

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
