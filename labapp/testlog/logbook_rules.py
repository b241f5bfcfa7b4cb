"""What the logbook takes: when an entry is dated, and which specimen or flashover it is about."""

from labapp.core import hms
from labapp.rig import Specimen
from labapp.testlog import entries
from labapp.testlog.codes import Phase
from labapp.testlog.commands import Enter
from labapp.testlog.entries import Entry, LogbookEntry
from labapp.testlog.sentences import refusal
from labapp.testlog.state import TestState

_FINDINGS = entries.SaltDeposit | entries.Inspection | entries.Described | entries.Result
_NEED_A_POSITION = (
    entries.SaltDeposit
    | entries.Inspection
    | entries.Described
    | entries.Replaced
    | entries.Removed
    | entries.Restored
)
_SAME_FLASHOVER_S = 1.0  # times are shown and typed in whole seconds
_LIKELY_SAME_S = 60.0  # a time from memory, or from a watch, is no better


def logbook_entry(command: Enter, test: TestState, phase: Phase) -> Entry:
    """Return the entry as it goes into the log, or raise UserError."""
    entry = command.entry
    test.check_position(entry.position, chamber=not isinstance(entry, _NEED_A_POSITION))
    old = _corrected(entry, test)
    entry = _dated(command, old, test)
    entry = entry.model_copy(update={"specimen_id": _specimen_id(command, old, test)})
    changes: dict[str, object] = {}
    match entry:
        case entries.Note(note=text) | entries.Inspection(findings=text) if not text.strip():
            raise refusal("empty text")
        case entries.Result() if not entry.criterion.strip():
            raise refusal("no criterion")
        case entries.Replaced() if isinstance(old, entries.Replaced):
            changes = _corrected_replacement(entry, old, command, test)
        case entries.Described():
            changes = _description(entry, old, command, test)
        case entries.Verdict():
            changes = _verdict(entry, command, test, phase)
        case entries.Withdrawn() if old:
            changes = _withdrawal(old, test)
        case entries.Restored() if not test.positions[entry.position].removed:
            raise refusal("not disconnected", name=test.name(entry.position))
        case entries.SalinityStep() | entries.SwitchOff():
            changes = {"position": 0}
    # Only labapp itself gives causes and sentences.
    return entry.model_copy(update={**changes, "causes": (), "as_written": ""})


def _corrected(entry: LogbookEntry, test: TestState) -> Entry | None:
    """Return the entry that this one corrects or withdraws."""
    number, withdrawing = entry.corrects, isinstance(entry, entries.Withdrawn)
    if number is None:
        if withdrawing:
            raise refusal("withdraw what")
        return None
    if number in test.corrected:
        raise refusal("already corrected", number=number)
    if number in range(len(test.events)) and isinstance(test.events[number], entries.Verdict):
        raise refusal("verdict again")
    if not (test.can_be_withdrawn if withdrawing else test.can_be_corrected)(number):
        raise refusal("no such entry", number=number)
    old = test.events[number]
    assert isinstance(old, Entry)
    if not (withdrawing or type(old) is type(entry)):
        raise refusal("other kind", number=number, kind=old.kind)
    return old


def _dated(command: Enter, old: Entry | None, test: TestState) -> LogbookEntry:
    entry = command.entry
    if command.at_s is not None:
        if not 0 <= command.at_s <= test.end_s:
            raise refusal("outside the test", last_s=test.last_s)
        return entry.model_copy(update={"time_s": command.at_s})
    if old:
        return entry.model_copy(update={"time_s": old.time_s, "happened_at": old.own_clock})
    return entry.model_copy(update={"time_s": _present_s(entry, test), "happened_at": None})


def _present_s(entry: LogbookEntry, test: TestState) -> float:
    """The last record is the old specimen's, and what is said after a replacement the new one's."""
    if isinstance(entry, entries.Replaced):
        return test.end_s
    if isinstance(entry, entries.SalinityStep) and test.steps:  # not before the step that it is of
        return max(test.last_s, test.steps[-1].time_s)
    if entry.position and not isinstance(entry, entries.Verdict):
        return max(test.last_s, test.mounts(entry.position)[-1].from_s)
    return test.last_s


def _specimen_id(command: Enter, old: Entry | None, test: TestState) -> str:
    """Return the specimen that an entry names, or that the entry which it corrects did."""
    entry = command.entry
    if isinstance(entry, entries.Replaced):
        return old.specimen_id if old else command.id
    if entry.specimen_id:
        if not entry.position or test.mount_of(entry).id != entry.specimen_id:
            raise refusal("no such specimen", name=test.name(entry.position))
        return entry.specimen_id
    return old.specimen_id if old and old.position == entry.position else ""


def _emptied(command: Enter) -> dict[str, object]:
    return {name: getattr(Specimen(), name) for name in command.emptied}


def _corrected_replacement(
    entry: entries.Replaced, old: entries.Replaced, command: Enter, test: TestState
) -> dict[str, object]:
    if old.position != entry.position:
        raise refusal("replacement moved")
    # The specimen may have been described since, so take only what is changed now.
    was, given = dict(old.specimen), entry.specimen.model_dump(exclude_defaults=True)
    changed = {name: new for name, new in (given | _emptied(command)).items() if new != was[name]}
    return {"specimen": test.mount_of(old).specimen.model_copy(update=changed)}


def _description(
    entry: entries.Described, old: Entry | None, command: Enter, test: TestState
) -> dict[str, object]:
    given = entry.specimen.model_dump(exclude_defaults=True) | _emptied(command)
    if not given:
        raise refusal("nothing described")
    mounts, mount = test.mounts_without(entry.position, old), test.mount_of(entry)
    holders = [each for each in mounts if each.has_serial(entry.specimen.serial)]
    if holders and mount.id not in [each.id for each in holders]:
        if entry.specimen_id or command.at_s is not None:
            raise refusal("serial taken", serial=entry.specimen.serial, from_s=holders[-1].from_s)
        mount = holders[-1]
    was = next(each.specimen for each in mounts if each.id == mount.id)
    # With its id, a replacement that is entered later, and dated earlier, cannot take it over.
    return {"specimen_id": mount.id, "specimen": was.model_copy(update=given)}


def _withdrawal(old: Entry, test: TestState) -> dict[str, object]:
    if isinstance(old, entries.Replaced):  # its findings would pass to another specimen
        own = test.outcome(test.mount_of(old)).entries
        if numbers := [str(test.events.index(e)) for e in own if isinstance(e, _FINDINGS)]:
            raise refusal("has findings", numbers=", ".join(numbers))
    was = {"was": old.kind, "was_entered_s": old.entered_s}
    return {"time_s": test.last_s, "position": old.position, "specimen_id": "", **was}


def _verdict(
    verdict: entries.Verdict, command: Enter, test: TestState, phase: Phase
) -> dict[str, object]:
    """Find the exact time of the flashover that a verdict is about."""
    position, at_s = verdict.position, verdict.time_s if verdict.at_s is None else verdict.at_s
    if verdict.verdict != "rejected" and not position:
        raise refusal("flashover of what")
    unrecorded = verdict.verdict == "marked" and _is_unrecorded(verdict, command, test, phase)
    if verdict.happened_at and position:  # test time stood, but a specimen may have been changed
        at_s = max(test.last_s, test.mount_of(verdict).from_s)
    elif unrecorded and command.at_s is None:
        at_s = max(at_s, test.mounts(position)[-1].from_s)
    cases = [case for case in test.flashovers.cases if case.position in (0, position)]
    nearest = min(cases, key=lambda case: abs(case.at_s - at_s), default=None)
    if nearest and abs(nearest.at_s - at_s) <= _SAME_FLASHOVER_S:
        return {"time_s": nearest.at_s, "at_s": nearest.at_s, "unrecorded": False}
    if verdict.verdict != "marked" or not 0 <= at_s <= test.end_s:
        listed = ", ".join(hms(case.at_s) for case in cases[-10:])
        raise refusal("no such flashover", name=test.name(position), at_s=at_s, listed=listed)
    if unrecorded and phase is Phase.ENDED and (command.at_s is None or verdict.happened_at):
        raise refusal("flashover after the end", last_s=test.last_s)
    if not command.reason.strip():
        if unrecorded:
            raise refusal("flashover unrecorded")
        logged = nearest and (nearest.stands or nearest.unsettled)
        if nearest and logged and abs(nearest.at_s - at_s) <= _LIKELY_SAME_S:
            raise refusal("flashover logged", at_s=nearest.at_s)
    return {"time_s": at_s, "at_s": at_s, "unrecorded": unrecorded}


def _is_unrecorded(verdict: entries.Verdict, command: Enter, test: TestState, phase: Phase) -> bool:
    if command.at_s is None:
        return phase is not Phase.RECORDING
    in_gap = any(gap.from_s <= command.at_s < gap.time_s for gap in test.energised_clock.gaps)
    return in_gap or verdict.happened_at is not None
