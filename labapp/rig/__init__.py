"""Validated settings, and where they are kept."""

from labapp.rig.files import load_rig, shipped_rigs
from labapp.rig.settings import MAX_INSULATORS, AlarmSettings, ForecastSettings, Rig
from labapp.rig.workspace import Workspace

__all__ = [
    "MAX_INSULATORS",
    "AlarmSettings",
    "ForecastSettings",
    "Rig",
    "Workspace",
    "load_rig",
    "shipped_rigs",
]
