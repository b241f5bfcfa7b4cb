"""Fitting a rig and a test sheet to a procedure, before anything is recorded."""

import math

from labapp.core import UserError
from labapp.rig import Rig, Sheet, Specimen
from labapp.rig.procedures import Procedure, Tracking
from labapp.testlog.procedure.tracking import dimensions, first_salinity_kg_m3, voltage_for_kv

_HEADROOM = 1.1  # for a voltage that is a little high, and its harmonics


def planned(rig: Rig, sheet: Sheet, procedure: Procedure | None) -> tuple[Rig, Sheet]:
    """Return the rig as this test uses it, and its sheet, or say why they do not fit."""
    if procedure:
        sheet = sheet.model_copy(update={"procedure": sheet.procedure or procedure.title})
        if procedure.tracking:
            sheet = _for_tracking(procedure.tracking, sheet.narrow(rig), sheet)
    rig = sheet.narrow(rig)
    if procedure or sheet.voltage_kv:
        rig = _measuring_up_to(rig, procedure)
    return rig, sheet


def expected_length_s(procedure: Procedure | None) -> float | None:
    """Return how long a procedure takes, if that is known ahead."""
    if procedure and procedure.schedule:
        return 60 * procedure.schedule.times * sum(s.minutes for s in procedure.schedule.steps)
    return 3600 * procedure.tracking.energised_h if procedure and procedure.tracking else None


def _for_tracking(figures: Tracking, rig: Rig, sheet: Sheet) -> Sheet:
    specimens = {name: sheet.specimens.get(name, Specimen()) for name in rig.names}
    if rig.source == "simulated":
        example = dict(figures.simulated_specimen)
        for name, specimen in specimens.items():
            lacking = {key: mm for key, mm in example.items() if not getattr(specimen, key)}
            specimens[name] = specimen.model_copy(update=lacking)
    sizes = list(filter(None, map(dimensions, specimens.values())))
    if len(sizes) < len(specimens):
        name = next(name for name, specimen in specimens.items() if not dimensions(specimen))
        raise UserError(
            f"This procedure needs the creepage, the arcing distance and the shank of {name}. "
            "Give them in the test sheet."
        )
    voltages_kv = [voltage_for_kv(figures, size) for size in sizes]
    salinities = {first_salinity_kg_m3(figures, size) for size in sizes}
    tolerance = 1 + rig.alarms.voltage_tolerance_percent / 100
    if len(salinities) > 1 or max(voltages_kv) > tolerance * min(voltages_kv):
        raise UserError(
            f"These specimens need {min(voltages_kv):g} to {max(voltages_kv):g} kV and "
            f"{min(salinities):g} to {max(salinities):g} kg/m³, so they cannot share one test."
        )
    if sheet.voltage_kv and not math.isclose(sheet.voltage_kv, max(voltages_kv), abs_tol=0.05):
        raise UserError(
            f"This procedure works out {max(voltages_kv):g} kV from the creepage. Leave the test's "
            "own voltage empty. To use another, override it at the first step."
        )
    return sheet.model_copy(update={"specimens": specimens, "voltage_kv": max(voltages_kv)})


def _measuring_up_to(rig: Rig, procedure: Procedure | None) -> Rig:
    """The simulated chamber is given a divider that fits. A real one must have it."""
    if not (divider := rig.divider):
        return rig
    surely_percent = perhaps_percent = 100.0
    if procedure and procedure.schedule:
        surely_percent = max(100.0, *(step.voltage_percent for step in procedure.schedule.steps))
    elif procedure and procedure.withstand:
        perhaps_percent = procedure.withstand.preconditioning.most_voltage_percent
    crest = 1.0 if rig.signal == "rms-level" else math.sqrt(2)
    most_kv = divider.range_v * divider.nominal_scale / crest
    if rig.source == "simulated":
        needed_kv = _HEADROOM * rig.voltage_kv * max(surely_percent, perhaps_percent) / 100
        ratio = divider.ratio * math.ceil(needed_kv / most_kv)
        return rig.model_copy(update={"divider": divider.model_copy(update={"ratio": ratio})})
    if (needed_kv := rig.voltage_kv * surely_percent / 100) > most_kv:
        raise UserError(
            f"This test needs {needed_kv:.4g} kV, but the divider of {rig.name} measures only up "
            f"to {most_kv:.3g} kV. Give it a higher ratio or range."
        )
    return rig
