"""Flashovers, their precursors, faults of the rig, and the state of each insulator."""

from labapp.alarms.board import Alarm, Board
from labapp.alarms.detection.screen import Screen
from labapp.alarms.warning.evidence import Outlook
from labapp.alarms.warning.seconds import Seconds, too_slow
from labapp.alarms.warning.states import Alarms

__all__ = ["Alarm", "Alarms", "Board", "Outlook", "Screen", "Seconds", "too_slow"]
