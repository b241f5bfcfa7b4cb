"""What a command leads to: an event for the log, or a refusal that says why."""

from labapp.rig import AlarmSettings
from labapp.testlog import commands, entries
from labapp.testlog.alarms import NEVER_SHELVED
from labapp.testlog.causes import Cause, Why, cause
from labapp.testlog.codes import AlarmName, Phase, State
from labapp.testlog.commands import LONGEST_SHELF_MIN, Command, Enter, Signed
from labapp.testlog.entries import Entry
from labapp.testlog.logbook_rules import logbook_entry
from labapp.testlog.procedure.orders import step_entry
from labapp.testlog.sentences import refusal
from labapp.testlog.state import TestState

_NEED_A_RECORDER = (commands.Capture, commands.Checkpoint)
# These tell the monitor what to expect, so after the end they would mean nothing.
_ONLY_BEFORE_THE_END = (entries.Removed, entries.Restored, entries.SwitchOff)
_LONGEST_NAME = 100


def allows(phase: Phase, what: type[Command] | type[Entry]) -> bool:
    """Whether a test in this phase takes a kind of command or of logbook entry."""
    if what in _NEED_A_RECORDER:
        return phase is Phase.RECORDING
    if what is commands.Pause:  # one that was cut short too, so that it is not restarted
        return phase in (Phase.RECORDING, Phase.CUT_SHORT)
    if what is Enter or (issubclass(what, Entry) and what not in _ONLY_BEFORE_THE_END):
        return True
    return phase is not Phase.ENDED


def pause_needs_consent(test: TestState, phase: Phase) -> bool:
    """Whether a pause would leave specimens under voltage with nothing watching them."""
    return phase is Phase.RECORDING and test.energised_clock.voltage_on


def decide(command: Command, test: TestState, phase: Phase, now_s: float) -> Entry | None:
    """Return the event for a command, if it makes one, or raise UserError.

    `now_s` is the present in test time, which goes on while a recorder gets no records.
    """
    if test.has_obeyed(command.id):
        return None
    if not allows(phase, type(command.entry) if isinstance(command, Enter) else type(command)):
        raise refusal("has ended" if phase is Phase.ENDED else "not recording")
    if not isinstance(command, Signed):
        return None
    if not 0 < len(command.by.strip()) <= _LONGEST_NAME:
        raise refusal("no name", letters=_LONGEST_NAME)
    signature = {
        "by": command.by.strip(),
        "reason": command.reason.strip(),
        "entered_at": command.given_at,
        "entered_s": test.last_s,
        "later": phase is Phase.ENDED,
        "command_id": command.id,
    }
    return _entry_for(command, test, phase, now_s).model_copy(update=signature)


def _entry_for(command: Signed, test: TestState, phase: Phase, now_s: float) -> Entry:
    match command:
        case commands.Pause():
            if pause_needs_consent(test, phase) and not command.with_voltage_on:
                raise refusal("voltage is on")
            return entries.Paused(time_s=test.last_s)
        case commands.End():
            return entries.Ended(time_s=test.last_s)
        case commands.Acknowledge():
            waiting = {alarm.id for alarm in test.alarms.unacknowledged}
            if not (seen := tuple(alarm for alarm in command.alarms if alarm in waiting)):
                raise refusal("nothing to acknowledge")
            return entries.Acknowledged(time_s=test.last_s, alarms=seen)
        case commands.Shelve():
            return _shelf(command, test, now_s)
        case commands.Unshelve(position=position, alarm=alarm):
            if (position, alarm) not in test.alarms.shelves:
                raise refusal("not shelved", alarm=alarm)
            return entries.Unshelved(time_s=test.last_s, position=position, alarm=alarm)
        case commands.ChangeLimits():
            return _limits(command.alarms, test)
        case commands.BeginStep() | commands.SkipStep():
            return step_entry(command, test, phase)
        case Enter():
            return logbook_entry(command, test, phase)
    raise refusal("unknown command")


def _shelf(command: commands.Shelve, test: TestState, now_s: float) -> Entry:
    position, name = command.position, command.alarm
    test.check_position(position, chamber=True)
    if name in NEVER_SHELVED:
        raise refusal("never shelved")
    if not 0 < command.minutes <= LONGEST_SHELF_MIN:
        raise refusal("shelf too long", hours=LONGEST_SHELF_MIN // 60)
    known = {alarm.name for alarm in test.alarms.all if alarm.position == position}
    if position:
        known |= {State.WATCH, State.WARNING, AlarmName.OPEN_LEAD, AlarmName.CLIPPING}
    if name not in known:
        listed = ", ".join(sorted(known - set(NEVER_SHELVED)))
        raise refusal("no such alarm", name=test.name(position), alarm=name, listed=listed)
    until_s = now_s + 60 * command.minutes
    return entries.Shelved(time_s=test.last_s, position=position, alarm=name, until_s=until_s)


def _limits(new: AlarmSettings, test: TestState) -> Entry:
    if not (test.rig and test.calibration):
        raise refusal("no rig")
    old = dict(test.rig.alarms)
    changed = [(key, value) for key, value in new if value != old[key]]
    causes: list[Cause] = [
        cause(Why.SETTING_CHANGED, key=key, old=old[key], new=value, more=n < len(changed))
        for n, (key, value) in enumerate(changed, 1)
    ]
    return entries.SettingsChanged(
        time_s=test.last_s + 0.5,  # between two records, so that a backtest changes at the same one
        causes=tuple(causes),
        rig=test.rig.model_copy(update={"alarms": new}),
        calibration=test.calibration,
    )
