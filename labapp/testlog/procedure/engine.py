"""How far a test's procedure has come."""

from dataclasses import dataclass

from labapp.rig.procedures import Procedure
from labapp.testlog.causes import Cause, Why, cause
from labapp.testlog.entries import StepBegun
from labapp.testlog.flashovers import Case
from labapp.testlog.procedure import departures
from labapp.testlog.procedure.history import Deviation, Method, Taken, history
from labapp.testlog.procedure.schedule import ScheduleMethod
from labapp.testlog.procedure.tracking import TrackingMethod
from labapp.testlog.procedure.withstand import WithstandMethod
from labapp.testlog.sentences import explain, phrase
from labapp.testlog.state import TestState
from labapp.testlog.steps import Step


@dataclass(frozen=True)
class Progress:
    """The present step, the next one, and the result so far."""

    procedure: Procedure
    test: TestState
    method: Method
    taken: list[Taken]
    next: Step | None  # None once the operator has done the last
    in_s: float  # until the next is due
    may_begin_early: bool
    doubt: Case | None  # a possible flashover, which must be settled first

    @property
    def present(self) -> Step | None:
        """The step that was begun last."""
        return next((each.step for each in reversed(self.taken) if each.begun), None)

    @property
    def running(self) -> Step | None:
        """The present step, if it has a length and that is not over."""
        return self.taken[-1].step if self.in_s and self.taken and self.taken[-1].left_s else None

    @property
    def is_due(self) -> bool:
        """Whether the operator has to act now."""
        return not (self.in_s or self.finished or self.test.ended)

    @property
    def finished(self) -> bool:
        """Whether the result is final."""
        closed = self.next is None or (self.test.ended and self.next == self.method.closing)
        return closed and not (self.in_s or self.doubt) and self.method.is_judged()

    @property
    def what_next(self) -> Cause:
        """What the operator is to do, ready for words."""
        if self.doubt and not self.in_s:
            return cause(Why.DO_SETTLE, at_s=self.doubt.at_s)
        if self.next and not self.test.ended:
            return self.next.action
        if self.finished:
            return cause(Why.DO_END, ended=self.test.ended, goes_on=not self.test.ended)
        awaits_inspection = self.next in (None, self.method.closing) and not self.in_s
        return cause(Why.DO_JUDGE if awaits_inspection else Why.ENDED_EARLY)

    @property
    def check_text(self) -> str:
        """Who has checked the procedure's figures, or that nobody has."""
        return check_text(self.procedure)

    def deviations(self) -> list[Deviation]:
        """Return every departure from the procedure, in order of time."""
        found = [
            Deviation(entry.time_s, (cause(Why.ERROR, error=entry.text),), entry.by)
            for entry in self.test.steps
            if not isinstance(entry, StepBegun) or entry.advised or entry.early_s
        ]
        procedure, test, taken = self.procedure, self.test, self.taken
        found += departures.early_flashovers(test, taken)
        found += departures.voltages(test, taken)
        found += departures.held_too_long(procedure, test, taken)
        found += departures.salinities(procedure, test, taken, self.next)
        found += self.method.deviations()
        return sorted(found, key=lambda deviation: deviation.time_s)

    def plain(self) -> dict[str, object]:
        """Return it as plain values."""
        checked = self.procedure.checked
        return {
            "name": self.procedure.name,
            "title": self.procedure.title,
            "status": "finished" if self.finished else "running",
            "ended_early": self.what_next.code is Why.ENDED_EARLY,
            "checked": checked and checked.model_dump(mode="json"),
            "step": self.present and self.present.model_dump(mode="json"),
            "next": explain([self.what_next]),
            "next_in_s": None if self.finished or self.test.ended else self.in_s,
            "result": self.method.result(),
            "summary": self.method.summary(),
            "deviations": [
                {"time_s": each.time_s, "text": explain(each.causes), "by": each.by or None}
                for each in self.deviations()
            ],
        }


def check_text(procedure: Procedure) -> str:
    """Return who has checked a procedure's figures, or that nobody has."""
    return (
        phrase("checked", **dict(procedure.checked)) if procedure.checked else phrase("unchecked")
    )


def progress_of(test: TestState, now_s: float | None = None) -> Progress | None:
    """Return the progress at the end of the last record, or earlier. With no procedure, None."""
    procedure, rig = test.header.procedure, test.header.rig
    if not (procedure and rig):
        return None
    taken = history(test, test.end_s if now_s is None else now_s)
    method: Method
    if procedure.withstand:
        method = WithstandMethod(procedure.withstand, test, taken, rig.voltage_kv)
    elif procedure.tracking:
        method = TrackingMethod(procedure.tracking, test, taken, rig.voltage_kv)
    else:
        assert procedure.schedule is not None
        method = ScheduleMethod(procedure.schedule, test, taken, rig.voltage_kv)
    step, in_s, may_begin_early = method.advice()
    if step is None:
        closed = bool(taken) and taken[-1].step.stage is method.closing.stage
        step, in_s = (None, 0.0) if closed else (method.closing, in_s)
    since_s = taken[0].from_s if taken else test.end_s
    doubt = next((case for case in test.flashovers.unsettled if case.at_s >= since_s), None)
    return Progress(procedure, test, method, taken, step, in_s, may_begin_early, doubt)
