"""What a command leads to: an event for the log, or a refusal that says why."""

from typing import Any

from labapp.core import UserError, hms
from labapp.rig import AlarmSettings
from labapp.testlog import commands, entries
from labapp.testlog.alarms import NEVER_SHELVED
from labapp.testlog.causes import Cause, Why, cause
from labapp.testlog.codes import AlarmName, Phase, State
from labapp.testlog.commands import LONGEST_SHELF_MIN, Command, Enter, Signed
from labapp.testlog.entries import Entry, LogbookEntry
from labapp.testlog.state import TestState

_NEED_A_RECORDER = (commands.Pause, commands.Capture, commands.Checkpoint)
# These tell the monitor what to expect, so after the end they would mean nothing.
_ONLY_BEFORE_THE_END = (entries.Removed, entries.Restored, entries.SwitchOff)
_OF_A_SPECIMEN = (
    entries.SaltDeposit,
    entries.Inspection,
    entries.Described,
    entries.Replaced,
    entries.Removed,
    entries.Restored,
)
_SAME_FLASHOVER_S = 1.0  # times are shown and typed in whole seconds
_LIKELY_SAME_S = 60.0  # a time from memory, or from a watch, is no better
_LONGEST_NAME = 100


def allows(phase: Phase, what: type[Command] | type[Entry]) -> bool:
    """Whether a test in this phase takes a kind of command or of logbook entry."""
    if what in _NEED_A_RECORDER:
        return phase is Phase.RECORDING
    if what is Enter or (issubclass(what, Entry) and what not in _ONLY_BEFORE_THE_END):
        return True
    return phase is not Phase.ENDED


def decide(command: Command, test: TestState, phase: Phase, now_s: float) -> Entry | None:
    """Return the event for a command, if it makes one, or raise UserError.

    `now_s` is the present in test time, which goes on while a recorder gets no records.
    """
    if test.has_obeyed(command.id):
        return None
    if not allows(phase, type(command.entry) if isinstance(command, Enter) else type(command)):
        why = "has ended" if phase is Phase.ENDED else "is not being recorded"
        raise UserError(f"This test {why}, so that cannot be done.")
    if not isinstance(command, Signed):
        return None
    if not 0 < len(command.by.strip()) <= _LONGEST_NAME:
        raise UserError(f"Give your name, in up to {_LONGEST_NAME} letters. It goes into the log.")
    signature = {
        "by": command.by.strip(),
        "reason": command.reason.strip(),
        "entered_at": command.given_at,
        "entered_s": test.last_s,
        "later": phase is Phase.ENDED,
        "command_id": command.id,
    }
    return _entry_for(command, test, now_s).model_copy(update=signature)


def _entry_for(command: Signed, test: TestState, now_s: float) -> Entry:
    match command:
        case commands.Pause():
            return entries.Paused(time_s=test.last_s)
        case commands.End():
            return entries.Ended(time_s=test.last_s)
        case commands.Acknowledge():
            waiting = {alarm.id for alarm in test.alarms.unacknowledged}
            if not (seen := tuple(alarm for alarm in command.alarms if alarm in waiting)):
                raise UserError("There is no such alarm to acknowledge. Somebody may just have.")
            return entries.Acknowledged(time_s=test.last_s, alarms=seen)
        case commands.Shelve():
            return _shelf(command, test, now_s)
        case commands.Unshelve(position=position, alarm=alarm):
            if (position, alarm) not in test.alarms.shelves:
                raise UserError(f"{alarm!r} is not shelved at that position.")
            return entries.Unshelved(time_s=test.last_s, position=position, alarm=alarm)
        case commands.ChangeLimits():
            return _limits(command.alarms, test)
        case Enter():
            return _logbook_entry(command, test)
    raise UserError("That is not a command that this version of labapp knows.")


def _check_position(position: int, test: TestState, least: int = 0) -> None:
    if not least <= position <= len(test.positions):
        raise UserError(f"Give a position from 1 to {len(test.positions)}.")


def _shelf(command: commands.Shelve, test: TestState, now_s: float) -> Entry:
    position, name = command.position, command.alarm
    _check_position(position, test)
    if name in NEVER_SHELVED:
        raise UserError("A flashover, or a possible one, cannot be shelved.")
    if not 0 < command.minutes <= LONGEST_SHELF_MIN:
        raise UserError(f"An alarm can be shelved for up to {LONGEST_SHELF_MIN // 60} h.")
    known = {alarm.name for alarm in test.alarms.all if alarm.position == position}
    if position:
        known |= {State.WATCH, State.WARNING, AlarmName.OPEN_LEAD, AlarmName.CLIPPING}
    if name not in known:
        listed = ", ".join(sorted(known - set(NEVER_SHELVED))) or "none"
        raise UserError(f"{test.name(position)} has no alarm {name!r}. It has: {listed}.")
    until_s = now_s + 60 * command.minutes
    return entries.Shelved(time_s=test.last_s, position=position, alarm=name, until_s=until_s)


def _limits(new: AlarmSettings, test: TestState) -> Entry:
    if not (test.rig and test.calibration):
        raise UserError("This test has no rig whose settings could be changed.")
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


def _logbook_entry(command: Enter, test: TestState) -> Entry:
    entry, at_s = command.entry, command.at_s
    _check_position(entry.position, test, least=1 if isinstance(entry, _OF_A_SPECIMEN) else 0)
    if at_s is not None and not 0 <= at_s <= test.end_s:
        raise UserError(f"The test time runs from 0:00:00 to {hms(test.last_s)}.")
    old = _corrected(entry, test)
    specimen_id = _specimen_id(command, old, test)
    if at_s is None:
        at_s = old.time_s if old else _present_s(entry, test)
        entry = entry.model_copy(update={"happened_at": old.happened_at if old else None})
    entry = entry.model_copy(update={"time_s": at_s, "specimen_id": specimen_id})
    # Only labapp itself gives causes and sentences.
    changes: dict[str, Any] = {"causes": (), "as_written": ""}
    match entry:
        case entries.Note(note=text) | entries.Inspection(findings=text) if not text.strip():
            raise UserError("The text is empty.")
        case entries.Result() if not entry.criterion.strip():
            raise UserError("A verdict needs the criterion that it was judged by.")
        case entries.Replaced() if old and old.position != entry.position:
            raise UserError("Withdraw that replacement, and enter one for the right position.")
        case entries.Replaced() if isinstance(old, entries.Replaced):
            # The specimen may have been described since, so take only what is changed now.
            was = dict(old.specimen)
            changed = {name: new for name, new in entry.specimen if new and new != was[name]}
            changes["specimen"] = test.mount_of(old).specimen.model_copy(update=changed)
        case entries.Described():
            mount, given = test.mount_of(entry), entry.specimen.model_dump(exclude_defaults=True)
            if not given:
                raise UserError("Give the specimen's serial, type, material or creepage.")
            # A replacement that is entered later, and dated earlier, must not take it over.
            changes["specimen_id"] = mount.id
            if not old:  # what is left empty stays as it was
                changes["specimen"] = mount.specimen.model_copy(update=given)
        case entries.Verdict():
            changes["time_s"] = changes["at_s"] = _flashover_time_s(
                entry, at_s, command.reason, test
            )
        case entries.Withdrawn() if old:
            changes |= {"time_s": test.last_s, "position": old.position, "was": old.kind}
        case entries.Restored() if not test.positions[entry.position].removed:
            raise UserError(f"{test.name(entry.position)} was not logged as disconnected.")
        case entries.SalinityStep() | entries.SwitchOff():
            changes["position"] = 0
    return entry.model_copy(update=changes)


def _specimen_id(command: Enter, old: Entry | None, test: TestState) -> str:
    """Return the specimen that an entry names, or that the entry which it corrects did."""
    entry = command.entry
    if isinstance(entry, entries.Replaced):
        return old.specimen_id if old else command.id
    if entry.specimen_id:
        if not entry.position or test.mount_of(entry).id != entry.specimen_id:
            raise UserError(f"{test.name(entry.position)} has had no such specimen.")
        return entry.specimen_id
    same = old and old.position == entry.position and command.at_s is None
    return old.specimen_id if old and same else ""


def _present_s(entry: LogbookEntry, test: TestState) -> float:
    """The last record is the old specimen's, and what is said after a replacement the new one's."""
    if isinstance(entry, entries.Replaced):
        return test.end_s
    if entry.position and not isinstance(entry, entries.Verdict):
        return max(test.last_s, test.mounts(entry.position)[-1].from_s)
    return test.last_s


def _corrected(entry: LogbookEntry, test: TestState) -> Entry | None:
    """Return the entry that this one corrects or withdraws."""
    number, withdrawing = entry.corrects, isinstance(entry, entries.Withdrawn)
    if number is None:
        if withdrawing:
            raise UserError("Say which entry to withdraw.")
        return None
    if number in test.corrected:
        raise UserError(f"Entry {number} has already been corrected or withdrawn.")
    if number in range(len(test.events)) and isinstance(test.events[number], entries.Verdict):
        raise UserError("To change your word on a flashover, confirm or reject it again.")
    if not (test.can_be_withdrawn if withdrawing else test.can_be_corrected)(number):
        raise UserError(f"There is no entry {number} that can be corrected or withdrawn.")
    old = test.events[number]
    assert isinstance(old, Entry)
    if not (withdrawing or type(old) is type(entry)):
        raise UserError(f"Entry {number} is of another kind: {old.kind}.")
    return old


def _flashover_time_s(
    verdict: entries.Verdict, typed_s: float, reason: str, test: TestState
) -> float:
    """Return the exact time of the flashover that a verdict is about."""
    position, at_s = verdict.position, typed_s if verdict.at_s is None else verdict.at_s
    if verdict.verdict != "rejected" and not position:
        raise UserError("Give the position of the insulator that flashed over.")
    cases = [case for case in test.flashovers.cases if case.position in (0, position)]
    nearest = min(cases, key=lambda case: abs(case.at_s - at_s), default=None)
    if nearest and abs(nearest.at_s - at_s) <= _SAME_FLASHOVER_S:
        return nearest.at_s
    if verdict.verdict == "marked" and 0 <= at_s <= test.end_s:
        logged = nearest and (nearest.stands or nearest.unsettled)
        if nearest and logged and abs(nearest.at_s - at_s) <= _LIKELY_SAME_S and not reason.strip():
            raise UserError(
                f"The log has a flashover, or a possible one, at {hms(nearest.at_s)} already. If "
                "this is another, give a reason."
            )
        return at_s
    listed = ", ".join(hms(case.at_s) for case in cases[-10:]) or "none"
    raise UserError(f"{test.name(position)} has no flashover at {hms(at_s)}. It has: {listed}.")
