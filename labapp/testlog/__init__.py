"""The model of a test: its typed log, the commands that add to it, and the state that follows."""

from labapp.testlog.alarms import Alarm
from labapp.testlog.causes import Cause, Why, cause
from labapp.testlog.codes import AlarmName, Kind, Phase, State
from labapp.testlog.entries import Entry
from labapp.testlog.events import Event
from labapp.testlog.header import Header
from labapp.testlog.state import TestState

__all__ = [
    "Alarm",
    "AlarmName",
    "Cause",
    "Entry",
    "Event",
    "Header",
    "Kind",
    "Phase",
    "State",
    "TestState",
    "Why",
    "cause",
]
