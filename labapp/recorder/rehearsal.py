"""A procedure on the simulator: the chamber follows its steps, and somebody plays the operator."""

import math
from collections.abc import Callable

from labapp.testlog import Event, TestState, commands
from labapp.testlog.entries import Inspection, StepBegun, Verdict
from labapp.testlog.procedure import Progress, progress_of
from labapp.testlog.steps import Stage, Step
from labapp_drivers.simulated import Order, SimulatedSource

OPERATOR = "Simulated operator"
_ROUND_S = 3600  # it looks in at least so often
_SAME_S = 3.0  # a flashover that is logged so near a true one is that one


class Rehearsal:
    """In `training` the user is the operator. Otherwise this is, and sees what really happens."""

    def __init__(
        self,
        source: SimulatedSource,
        test: TestState,
        training: bool,
        obey: Callable[[commands.Command], None],
    ) -> None:
        self._chamber, self._desk, self._test = source.chamber, source.desk, test
        self.training, self._obey = training, obey
        self._flashovers_seen, self._was_waiting = 0, False
        self._desk.order(Order(None))
        for entry in test.steps:
            self.react(entry)
        if not training:
            self._desk.come_back_in(0)

    def react(self, event: Event) -> None:
        """Have the chamber follow a step."""
        if isinstance(event, StepBegun):
            step, washes = event.step, event.step.stage is Stage.WASH
            self._desk.order(
                Order(step.voltage_kv, step.salinity_kg_m3, washes, step.ends_at_a_flashover)
            )

    def follow(self, is_due: bool, caught_up: bool) -> None:
        """Call this once in each round of the main loop, after it has taken the records."""
        self._desk.real_time = self.training and is_due
        # If it was waiting a round ago, its last record has been taken since.
        if self._was_waiting and caught_up:
            self._visit()
        self._was_waiting = self._desk.waiting

    def _visit(self) -> None:
        self._settle_flashovers()
        if waiting := self._test.alarms.unacknowledged:
            self._obey(commands.Acknowledge(by=OPERATOR, alarms=tuple(a.id for a in waiting)))
        while (progress := self._progress()).next and not progress.in_s:
            self._begin(progress.next)
        if progress.next:
            self._desk.come_back_in(min(math.ceil(progress.in_s), _ROUND_S))
        else:
            self._obey(commands.End(by=OPERATOR, reason="The procedure is finished."))

    def _progress(self) -> Progress:
        progress = progress_of(self._test)
        assert progress is not None
        return progress

    def _begin(self, step: Step) -> None:
        collected = self._chamber.collected_ml_h if step.stage is Stage.COLLECTION else None
        self._obey(commands.BeginStep(by=OPERATOR, collected_ml_h=collected))
        if step.stage in (Stage.INSPECTION, Stage.FINAL_INSPECTION):
            for position, specimen in enumerate(self._chamber.specimens, 1):
                seen = Inspection(
                    position=position,
                    findings="Simulated findings.",
                    erosion_mm=round(specimen.erosion_mm, 1),
                    tracking=False,
                    puncture=False,
                    core_reached=False,
                )
                self._obey(commands.Enter(by=OPERATOR, entry=seen))

    def _settle_flashovers(self) -> None:
        """Mark those that the log lacks, and reject the possible ones that were none."""
        test, ahead_s = self._test, self._test.end_s - self._chamber.time_s
        for position, start_s, _ in self._chamber.flashovers[self._flashovers_seen :]:
            at_s = start_s + ahead_s
            cases = [c for c in test.flashovers.cases if c.position in (0, position)]
            case = next((c for c in cases if abs(c.at_s - at_s) <= _SAME_S), None)
            if not (case and case.stands):
                verdict = Verdict(position=position, verdict="confirmed" if case else "marked")
                self._enter(verdict, case.at_s if case else at_s)
        self._flashovers_seen = len(self._chamber.flashovers)
        for case in test.flashovers.unsettled:
            self._enter(Verdict(position=case.position, verdict="rejected"), case.at_s)

    def _enter(self, verdict: Verdict, at_s: float) -> None:
        reason = "As the simulated chamber has it."
        self._obey(commands.Enter(by=OPERATOR, reason=reason, entry=verdict, at_s=at_s))
