"""What a message says. The most important words come first, since a service may cut it short."""

from datetime import datetime

from labapp.core import hms
from labapp.testlog import Alarm, AlarmName, TestState
from labapp.testlog.headlines import headline
from labapp.testlog.sentences import phrase


def clock_text(test: TestState, moment: datetime | None) -> str:
    """Return a moment by the lab's clock, with its zone."""
    return f"{test.wall_clock.text(moment)} {test.wall_clock.zone}"


def subject(test: TestState, position: int, time_s: float) -> str:
    """Return a position's name, with the serial of the specimen that was on it at a time."""
    serial = test.mount_at(position, time_s).specimen.serial
    return phrase("subject", name=test.name(position), serial=serial)


def voltage(test: TestState, measured_kv: float | None) -> str:
    """Return the voltage as far as it is known."""
    if test.alarms.find(AlarmName.NO_DATA):
        return phrase("voltage unknown")
    if not test.energised_clock.voltage_on:
        return phrase("voltage is off", kv=measured_kv)
    if measured_kv is None:
        return phrase("voltage as set", kv=test.set_kv)
    return phrase("voltage measured", kv=measured_kv)


def situation(test: TestState, measured_kv: float | None, but_position: int = 0) -> str:
    """Return the voltage, the energised time and the positions' states."""
    states = ", ".join(
        f"{test.name(p)} {headline(test, p).name}" for p in test.positions if p != but_position
    )
    return phrase(
        "situation",
        voltage=voltage(test, measured_kv),
        energised_s=test.energised_s,
        states=None if test.alarms.find(AlarmName.NO_DATA) else states,
    )


def of_alarm(test: TestState, alarm: Alarm, measured_kv: float | None) -> str:
    """Return an alarm's message."""
    who = subject(test, alarm.position, alarm.raised_s) if alarm.position else ""
    text = phrase(
        "alarm message",
        who=who,
        name=alarm.name.upper(),
        time=hms(alarm.raised_s),
        clock=clock_text(test, test.wall_clock.at(alarm.raised_s)),
        text=alarm.event.text,
    )
    return f"{text}\n{situation(test, measured_kv, alarm.position)}"
