"""Preconditioning, and then runs until the maximum withstand salinity is found.

All positions in use are one test object, since they share a supply: any flashover ends a run.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from labapp.rig.procedures import Withstand
from labapp.testlog.causes import Why, cause
from labapp.testlog.clocks import Span, Stops
from labapp.testlog.procedure import departures, levels
from labapp.testlog.procedure.history import Advice, Deviation, Taken, of_stage
from labapp.testlog.procedure.levels import FLASHED, WITHSTOOD
from labapp.testlog.sentences import phrase
from labapp.testlog.state import TestState
from labapp.testlog.steps import Stage, Step

VOID, RUNNING = "void", "running"


class Run(NamedTuple):
    """One run, and what became of it."""

    taken: Taken
    outcome: str
    end_s: float
    interrupted: bool = False

    @property
    def salinity_kg_m3(self) -> float:
        """Its level."""
        return self.taken.step.salinity_kg_m3 or 0.0


def _measured_kv(taken: Taken) -> float | None:
    """Return the voltage of a step's flashover, if it had one and that was measured."""
    kv = taken.flashovers[0].before_kv if taken.flashovers else None
    return kv and float(f"{kv:.4g}")


class WithstandMethod:
    """A run that was not as the procedure asks is void, and counts neither way."""

    closing = Step(stage=Stage.FINISH)

    def __init__(
        self, figures: Withstand, test: TestState, taken: Sequence[Taken], test_kv: float
    ) -> None:
        self._figures, self._test, self._test_kv = figures, test, test_kv
        self._taken = of_stage(taken, Stage.PRECONDITIONING, Stage.WASH, Stage.RUN)
        self._conditioning = of_stage(taken, Stage.PRECONDITIONING)
        self._held = [
            (_measured_kv(each) or each.step.voltage_kv or 0.0, bool(each.flashovers))
            for each in self._conditioning
            if each.begun
        ]
        self._flashovers_kv = [kv for kv, flashed in self._held if flashed]
        self._next_kv = levels.next_voltage_kv(figures.preconditioning, test_kv, self._held)
        runs, faults = of_stage(taken, Stage.RUN), self._faults()
        as_run = [self._run(each, faults, each is taken[-1]) for each in runs if each.begun]
        self.runs = [run if self._counts(run) else run._replace(outcome=VOID) for run in as_run]
        self._given_up = any(each.gave_up for each in of_stage(taken, Stage.WASH, Stage.RUN))
        salinities = [each.step.salinity_kg_m3 for each in self._taken if each.begun]
        self._salinity = next(filter(None, reversed(salinities)), figures.first_salinity_kg_m3)
        self._search = levels.search(figures, self._by_level(), self._salinity)

    def advice(self) -> Advice:
        if self._given_up:
            return Advice(None)
        last = self._taken[-1] if self._taken else None
        if not self._is_conditioned() or (last and last.step.stage is Stage.PRECONDITIONING):
            in_s = last.left_s if last and not last.flashovers else 0.0
            if not self._is_conditioned():
                return Advice(self._conditioning_step(), in_s)
            return Advice(self._wash(), in_s)
        if self.runs and self.runs[-1].outcome == RUNNING:
            return Advice(self._wash(), self.runs[-1].taken.left_s)
        if not (level := self._search.next_kg_m3):
            return Advice(None)
        if last and last.step.stage is Stage.RUN:
            return Advice(self._wash())
        run = Step(
            stage=Stage.RUN,
            number=len(self._by_level().get(level, "")) + 1,
            voltage_kv=self._test_kv,
            salinity_kg_m3=level,
            length_s=60 * self._figures.run_min,
        )
        return Advice(run, last.left_s if last else 0.0, may_begin_early=True)

    def time_left_s(self) -> None:
        return None

    def is_judged(self) -> bool:
        return True

    def result(self) -> dict[str, object]:
        found, over = self._search, self._search.next_kg_m3 is None
        return {
            "maximum_withstand_salinity_kg_m3": found.withstood_kg_m3 if over else None,
            "at_least": found.at_least,
            "highest_withstood_kg_m3": found.withstood_kg_m3,
            "lowest_failed_kg_m3": found.failed_kg_m3,
            "voltage_kv": self._test_kv,
            "preconditioning_flashovers_kv": self._flashovers_kv,
            "runs": [
                {
                    "salinity_kg_m3": run.salinity_kg_m3,
                    "outcome": run.outcome,
                    "from_s": run.taken.from_s,
                    "until_s": run.end_s,
                    "flashed_positions": sorted(
                        {case.position for case in run.taken.flashovers if case.at_s <= run.end_s}
                    ),
                }
                for run in self.runs
            ],
            **self._source(),
        }

    def summary(self) -> list[str]:
        found, wanted = self._search, self._figures.preconditioning.flashovers
        values = {"passed": found.withstood_kg_m3, "failed": found.failed_kg_m3}
        voltages = ", ".join(f"{kv:.4g}" for kv in self._flashovers_kv)
        as_set = any(each.flashovers and not _measured_kv(each) for each in self._conditioning)
        done = len(self._flashovers_kv)
        conditioned = phrase("conditioned", done=done, of=wanted, kv=voltages, as_set=as_set)
        if not self.runs:
            return [conditioned]
        key = "withstand so far"
        if found.next_kg_m3 is None:
            key = "withstand found" if found.withstood_kg_m3 else "withstand below"
        runs = "; ".join(f"{level:g} {own}" for level, own in self._by_level().items())
        lines = [
            phrase(key, **values, at_least=found.at_least, kv=self._test_kv),
            phrase("runs", runs=runs, void=sum(run.outcome == VOID for run in self.runs) or None),
            conditioned,
        ]
        return [*lines, phrase("source", **self._source())] if found.withstood_kg_m3 else lines

    def deviations(self) -> list[Deviation]:
        test, limit_s = self._test, self._figures.longest_interruption_s
        found = list(departures.changed_specimens(test, self._taken))
        for run in self.runs:
            if run.outcome == VOID:
                code = Why.RUN_VOID if run.interrupted else Why.RUN_NOT_COUNTED
                why = cause(code, kg_m3=run.salinity_kg_m3, limit_s=limit_s)
                found.append(Deviation(run.end_s, (why,)))
        late = [c for run in self.runs for c in run.taken.flashovers if c.at_s >= run.taken.full_s]
        late += [case for each in of_stage(self._taken, Stage.WASH) for case in each.flashovers]
        for case in late:
            why = cause(Why.FLASHOVER_OUTSIDE, name=test.name(case.position))
            found.append(Deviation(case.at_s, (why,)))
        done, wanted = len(self._flashovers_kv), self._figures.preconditioning.flashovers
        if self._is_at_the_ceiling() and len(self._taken) > len(self._conditioning):
            why = cause(Why.VOLTAGE_CEILING, kv=self._held[-1][0], done=done)
            found.append(Deviation(self._conditioning[-1].until_s, (why,)))
        elif self.runs and done < wanted:
            why = cause(Why.FEW_FLASHOVERS, done=done, of=wanted)
            found.append(Deviation(self.runs[0].taken.from_s, (why,)))
        return found

    def _is_at_the_ceiling(self) -> bool:
        figures = self._figures.preconditioning
        lacking = len(self._flashovers_kv) < figures.flashovers
        return lacking and self._next_kv > self._test_kv * figures.most_voltage_percent / 100

    def _is_conditioned(self) -> bool:
        enough = len(self._flashovers_kv) >= self._figures.preconditioning.flashovers
        left_off = any(each.gave_up for each in self._conditioning)
        return enough or left_off or bool(self.runs) or self._is_at_the_ceiling()

    def _conditioning_step(self) -> Step:
        figures = self._figures.preconditioning
        return Step(
            stage=Stage.PRECONDITIONING,
            number=len(self._flashovers_kv) + 1,
            of=figures.flashovers,
            voltage_kv=self._next_kv,
            salinity_kg_m3=self._salinity,
            length_s=60 * (figures.hold_min if self._held else figures.first_hold_min),
        )

    def _wash(self) -> Step:
        return Step(stage=Stage.WASH, length_s=60 * self._figures.wash_min)

    def _by_level(self) -> dict[float, str]:
        by_level: dict[float, str] = {}
        for run in self.runs:
            if run.outcome in (WITHSTOOD, FLASHED):
                by_level[run.salinity_kg_m3] = by_level.get(run.salinity_kg_m3, "") + run.outcome
        return by_level

    def _faults(self) -> list[Span]:
        """Return when a specimen was not recorded under the right voltage."""
        test = self._test
        spans = [*test.energised_clock.stopped, *departures.wrong_voltage(test)]
        removed = [position.removed for position in test.positions.values() if position.removed]
        if len(removed) == len(test.positions):
            spans.append((max(entry.time_s for entry in removed), math.inf))
        for position in test.positions.values():
            for span in position.dead_spans:
                if not (position.removed and span.until_s > position.removed.time_s):
                    spans.append((span.after_s, span.until_s))
        return spans

    def _run(self, taken: Taken, faults: list[Span], is_last: bool) -> Run:
        clock = self._test.energised_clock
        # The time until the voltage first comes on is no interruption.
        on_s = clock.time_at(clock.reading_s(taken.from_s) + self._test.header.interval_s)
        stops = Stops((max(from_s, on_s), until_s) for from_s, until_s in faults)
        void_s = stops.time_when_stood(self._figures.longest_interruption_s)
        end_s = min(taken.full_s, void_s, taken.until_s if taken.skipped else math.inf)
        if taken.flashovers and taken.flashovers[0].at_s < end_s:
            return Run(taken, FLASHED, taken.flashovers[0].at_s)
        if void_s < min(taken.full_s, taken.until_s):
            return Run(taken, VOID, void_s, interrupted=True)
        if taken.full_s <= taken.until_s:
            return Run(taken, WITHSTOOD, taken.full_s)
        goes_on = is_last and not (taken.skipped or self._test.ended)
        return Run(taken, RUNNING if goes_on else VOID, taken.until_s)

    def _counts(self, run: Run) -> bool:
        """A withstand proves nothing if the run was too mild, nor a flashover if too harsh."""
        test, step, procedure = self._test, run.taken.step, self._test.header.procedure
        assert procedure is not None
        mounted_s = (m.from_s for position in test.positions for m in test.mounts(position))
        if any(run.taken.from_s < from_s <= self._taken[-1].until_s for from_s in mounted_s):
            return False
        # Each as a share of what it should have been.
        share = (step.voltage_kv or 0.0) / self._test_kv
        outside = abs(share - 1) > test.alarm_settings.voltage_tolerance_percent / 100
        shares = [share] if outside else []
        for entry in departures.readings_in(test, run.taken.from_s, run.end_s):
            if procedure.salinity_is_outside(entry.salinity_kg_m3, run.salinity_kg_m3):
                shares.append(entry.salinity_kg_m3 / run.salinity_kg_m3)
        if run.outcome == WITHSTOOD:
            return step.length_s >= 60 * self._figures.run_min and all(s > 1 for s in shares)
        return run.outcome != FLASHED or all(s < 1 for s in shares)

    def _source(self) -> dict[str, object]:
        """Judge the source by the highest pulse in the withstood runs of the highest level."""
        test, rule = self._test, self._figures.source
        own = [run for run in self.runs if run.salinity_kg_m3 == self._search.withstood_kg_m3]
        pulses = [test.highest_pulses.get(r.taken.index) for r in own if r.outcome == WITHSTOOD]
        peaks_ma = [pulse.peak_ma for pulse in pulses if pulse and pulse.peak_ma is not None]
        pulse_ma = max(peaks_ma) if peaks_ma and len(peaks_ma) == len(pulses) else None
        clipped = any(pulse.clipped for pulse in pulses if pulse)
        creepages_mm = [outcome.mount.specimen.creepage_mm for outcome in test.outcomes()]
        needed_a = None
        if all(creepages_mm):
            longest_mm = max(filter(None, creepages_mm))
            needed_a = levels.needed_short_circuit_a(rule, longest_mm, self._test_kv)
        source_a = test.rig.short_circuit_a if test.rig else None
        return {
            "highest_pulse_ma": pulse_ma,
            "highest_pulse_clipped": clipped,
            "short_circuit_a": source_a,
            "needed_short_circuit_a": needed_a and round(needed_a, 2),
            "source": levels.judge_source(rule, source_a, needed_a, pulse_ma, clipped),
        }
