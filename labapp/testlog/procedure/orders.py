"""What comes of a command to begin or skip a step: an entry, or a refusal."""

from labapp.testlog import commands
from labapp.testlog.codes import Phase
from labapp.testlog.commands import made
from labapp.testlog.entries import Entry, StepBegun, StepSkipped
from labapp.testlog.procedure.engine import Progress, progress_of
from labapp.testlog.sentences import refusal
from labapp.testlog.state import TestState
from labapp.testlog.steps import Stage, Step

_NEEDED = (Stage.PRECONDITIONING, Stage.RUN, Stage.EXPOSURE)  # skipped, they would only come again
_MOST_CHANGE = 3.0  # of a step's voltage, either way: more is a slip of the decimal point


def step_entry(
    command: commands.BeginStep | commands.SkipStep, test: TestState, phase: Phase
) -> Entry:
    """Return the entry, or raise UserError. Every departure from the advice needs a reason."""
    if not (progress := progress_of(test)):
        raise refusal("no procedure")
    if command.steps_seen not in (None, len(test.steps)):
        raise refusal("step already taken")
    if not progress.next:
        raise refusal("no more steps")
    entry: StepBegun | StepSkipped
    if isinstance(command, commands.SkipStep):
        entry, deviates = _skipped(command, progress, progress.next), True
    else:
        entry = _begun(command, progress, progress.next, phase)
        deviates = bool(entry.advised or entry.early_s)
    if deviates and not command.reason.strip():
        early_s = entry.early_s if isinstance(entry, StepBegun) else None
        raise refusal("deviation needs a reason", early_s=early_s)
    return entry


def _skipped(command: commands.SkipStep, progress: Progress, advised: Step) -> StepSkipped:
    """Nothing but the one step is lost, unless the operator gives up in so many words."""
    running = progress.running
    ends_it = advised == progress.method.closing and progress.in_s
    if not (running or command.give_up) and (advised.stage in _NEEDED or ends_it):
        raise refusal("cannot be skipped")
    if command.give_up and progress.in_s:
        running = progress.present
    return StepSkipped(
        time_s=progress.test.end_s,
        step=running or advised,
        was_running=running is not None,
        gives_up=command.give_up,
    )


def _begun(
    command: commands.BeginStep, progress: Progress, advised: Step, phase: Phase
) -> StepBegun:
    # Switching off is never held up.
    if progress.doubt and advised.voltage_kv:
        raise refusal("settle first", at_s=progress.doubt.at_s)
    if advised.voltage_kv and phase is not Phase.RECORDING:
        raise refusal("resume first")
    if command.advised not in (None, advised):
        raise refusal("advice has changed")
    changes = command.model_dump(
        include={"voltage_kv", "salinity_kg_m3", "length_s"}, exclude_none=True
    )
    if "voltage_kv" in changes and not advised.voltage_kv:
        raise refusal("step has no voltage")
    if advised.voltage_kv and (kv := command.voltage_kv) is not None:
        low_kv, high_kv = advised.voltage_kv / _MOST_CHANGE, advised.voltage_kv * _MOST_CHANGE
        if not low_kv <= kv <= high_kv:
            raise refusal("unlikely voltage", kv=kv, low_kv=low_kv, high_kv=high_kv)
    if "length_s" in changes and advised.stage in (Stage.EXPOSURE, Stage.COLLECTION):
        raise refusal("step has no length")
    if (advised.stage is Stage.COLLECTION) != (command.collected_ml_h is not None):
        raise refusal("collection", wanted=advised.stage is Stage.COLLECTION)
    step = made(Step, **dict(advised) | changes)
    return StepBegun(
        time_s=progress.test.end_s,
        step=step,
        advised=None if step == advised else advised,
        early_s=None if progress.may_begin_early else progress.in_s or None,
        collected_ml_h=command.collected_ml_h,
    )
