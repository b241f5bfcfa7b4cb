"""Precursors of a flashover, and the state of each insulator."""

from labapp.alarms.board import Alarm, Board
from labapp.alarms.signals import Outlook
from labapp.alarms.states import Alarms, Screened

__all__ = ["Alarm", "Alarms", "Board", "Outlook", "Screened"]
