"""A schedule of steps, and the time, salinity and voltage at which each specimen failed."""

import math
from collections.abc import Sequence
from typing import Any

from labapp.rig.procedures import Schedule
from labapp.testlog.procedure.history import Advice, Deviation, Taken, of_stage
from labapp.testlog.sentences import phrase
from labapp.testlog.specimens import Outcome
from labapp.testlog.state import TestState
from labapp.testlog.steps import Stage, Step


class ScheduleMethod:
    """A specimen has failed at its first flashover."""

    closing = Step(stage=Stage.FINISH)

    def __init__(
        self, figures: Schedule, test: TestState, taken: Sequence[Taken], test_kv: float
    ) -> None:
        self._figures, self._test, self._test_kv = figures, test, test_kv
        self._taken = of_stage(taken, Stage.HOLD, Stage.OFF, Stage.WASH)
        self._lines = figures.steps * figures.times
        self._given_up = any(each.gave_up for each in taken)
        # One that was replaced before it had any exposure was never in the test.
        self._outcomes = [
            outcome
            for outcome in test.outcomes()
            if outcome.energised_s or outcome.flashovers or math.isinf(outcome.mount.until_s)
        ]

    def advice(self) -> Advice:
        if self._is_over_early():
            return Advice(None)
        in_s, done = self._taken[-1].left_s if self._taken else 0.0, len(self._taken)
        if done >= len(self._lines):
            return Advice(None, in_s)
        line = self._lines[done]
        stage = Stage.WASH if line.wash else Stage.OFF
        step = Step(
            stage=Stage.HOLD if line.voltage_percent else stage,
            number=done + 1,
            of=len(self._lines),
            voltage_kv=round(self._test_kv * line.voltage_percent / 100, 4) or None,
            salinity_kg_m3=line.salinity_kg_m3,
            length_s=60 * line.minutes,
            instruction=line.instruction,
        )
        return Advice(step, in_s)

    def time_left_s(self) -> float:
        to_come = [] if self._is_over_early() else self._lines[len(self._taken) :]
        return self.advice().in_s + 60 * sum(line.minutes for line in to_come)

    def is_judged(self) -> bool:
        return True

    def result(self) -> dict[str, object]:
        return {"specimens": [self._fate(outcome) for outcome in self._outcomes]}

    def summary(self) -> list[str]:
        fates = [self._fate(outcome) for outcome in self._outcomes]
        failed = sum(fate["failed"] for fate in fates)
        lines = [phrase("failed so far", failed=failed, count=len(fates))]
        for fate in sorted(fates, key=lambda fate: (not fate["failed"], fate["at_s"] or 0)):
            who = phrase("subject", name=self._test.name(fate["position"]), serial=fate["serial"])
            key = "specimen failed" if fate["failed"] else "specimen holds"
            lines.append(phrase(key, who=who, as_set=not fate["voltage_measured"], **fate))
        return lines

    def deviations(self) -> list[Deviation]:
        return []

    def _is_over_early(self) -> bool:
        mounted = {outcome.mount.position: outcome for outcome in self._outcomes}.values()
        all_have_failed = all(each.flashovers for each in mounted)
        return self._given_up or (self._figures.end_when_all_have_failed and all_have_failed)

    def _fate(self, outcome: Outcome) -> dict[str, Any]:
        """For a survivor, the salinity and the voltage are the last that it was exposed to."""
        case = outcome.flashovers[0] if outcome.flashovers else None
        time_s = case.at_s if case else outcome.end_s
        live = [each for each in self._taken if each.begun and each.step.voltage_kv]
        before = [
            each
            for each in live
            if outcome.energised_until_s(each.from_s) < outcome.energised_until_s(time_s)
        ]
        step = before[-1].step if before else None
        if before and not case:
            time_s = min(time_s, before[-1].until_s) - self._test.header.interval_s
        measured_kv = case.before_kv if case else None
        return {
            "position": outcome.mount.position,
            "serial": outcome.mount.specimen.serial or None,
            "failed": case is not None,
            "at_s": case and case.at_s,
            "energised_s": outcome.energised_until_s(case.at_s) if case else outcome.energised_s,
            "step": step and step.number,
            "salinity_kg_m3": self._test.salinity_at(time_s),
            "voltage_kv": measured_kv or (step and step.voltage_kv),
            "voltage_measured": measured_kv is not None,
        }
