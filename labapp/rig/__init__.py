"""Validated settings, calibrations, and where they are kept."""

from labapp.rig.calibration import Calibration
from labapp.rig.files import checked, load_rig, load_settings, save_settings, shipped_rigs
from labapp.rig.settings import MAX_INSULATORS, AlarmSettings, ForecastSettings, Rig
from labapp.rig.sheet import Sheet, Specimen
from labapp.rig.workspace import Workspace

__all__ = [
    "MAX_INSULATORS",
    "AlarmSettings",
    "Calibration",
    "ForecastSettings",
    "Rig",
    "Sheet",
    "Specimen",
    "Workspace",
    "checked",
    "load_rig",
    "load_settings",
    "save_settings",
    "shipped_rigs",
]
