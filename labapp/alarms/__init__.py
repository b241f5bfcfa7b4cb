"""Flashovers, their precursors, faults of the rig, and the state of each insulator."""

from labapp.alarms.board import Alarm, Board
from labapp.alarms.outages import LEAST_FALL
from labapp.alarms.screen import Screen
from labapp.alarms.seconds import Seconds, too_slow
from labapp.alarms.signals import Outlook
from labapp.alarms.states import Alarms

__all__ = ["LEAST_FALL", "Alarm", "Alarms", "Board", "Outlook", "Screen", "Seconds", "too_slow"]
