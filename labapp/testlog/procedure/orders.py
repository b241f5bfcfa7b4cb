"""What comes of a command to begin or skip a step: an entry, or a refusal."""

from labapp.testlog import commands
from labapp.testlog.commands import made
from labapp.testlog.entries import Entry, StepBegun, StepSkipped
from labapp.testlog.procedure.engine import Progress, progress_of
from labapp.testlog.sentences import refusal
from labapp.testlog.state import TestState
from labapp.testlog.steps import Stage, Step


def step_entry(command: commands.BeginStep | commands.SkipStep, test: TestState) -> Entry:
    """Return the entry, or raise UserError. Every departure from the advice needs a reason."""
    if not (progress := progress_of(test)):
        raise refusal("no procedure")
    if command.steps_seen not in (None, len(test.steps)):
        raise refusal("step already taken")
    if not progress.next:
        raise refusal("no more steps")
    entry: StepBegun | StepSkipped
    if isinstance(command, commands.SkipStep):
        running = progress.present if progress.in_s else None
        step, deviates = running or progress.next, True
        entry = StepSkipped(time_s=test.end_s, step=step, was_running=running is not None)
    else:
        entry = _begun(command, progress, progress.next)
        deviates = bool(entry.advised or entry.early_s)
    if deviates and not command.reason.strip():
        early_s = entry.early_s if isinstance(entry, StepBegun) else None
        raise refusal("deviation needs a reason", early_s=early_s)
    return entry


def _begun(command: commands.BeginStep, progress: Progress, advised: Step) -> StepBegun:
    # Switching off is never held up.
    if progress.doubt and advised.voltage_kv:
        raise refusal("settle first", at_s=progress.doubt.at_s)
    if command.advised not in (None, advised):
        raise refusal("advice has changed")
    changes = command.model_dump(
        include={"voltage_kv", "salinity_kg_m3", "length_s"}, exclude_none=True
    )
    if "voltage_kv" in changes and not advised.voltage_kv:
        raise refusal("step has no voltage")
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
