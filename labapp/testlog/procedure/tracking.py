"""A long exposure at one voltage, with its stops, reminders and acceptance criteria."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from labapp.rig import Specimen
from labapp.rig.procedures import Dimensions, Tracking
from labapp.testlog.causes import Why, cause
from labapp.testlog.clocks import Span, Stops
from labapp.testlog.entries import Inspection
from labapp.testlog.procedure import departures
from labapp.testlog.procedure.history import Advice, Deviation, Taken, of_stage
from labapp.testlog.procedure.stops import JudgedStop, Stop, judge_stops
from labapp.testlog.sentences import phrase
from labapp.testlog.specimens import Outcome
from labapp.testlog.state import TestState
from labapp.testlog.steps import Stage, Step

_VERDICTS: dict[object, str] = {True: "criteria met", False: "criteria not met"}
_TRIP_S = 10.0  # a stop that begins so soon after a flashover is its trip
_LATE_ALARM_S = 15.0  # a sag in the last seconds is logged only after the exposure has been closed
_SHORT_EXPOSURE = 0.995  # of the chamber's: a specimen's own clock loses seconds at each switch-on


def dimensions(specimen: Specimen) -> Dimensions | None:
    """Return a specimen's dimensions, if all three are given."""
    given = {name: getattr(specimen, name) for name in Dimensions.model_fields}
    return Dimensions(**given) if all(given.values()) else None


def voltage_for_kv(figures: Tracking, size: Dimensions) -> float:
    """Return the voltage for a specimen."""
    return round(size.creepage_mm / figures.creepage_mm_per_kv, 2)


def first_salinity_kg_m3(figures: Tracking, size: Dimensions) -> float:
    """Return the salinity that a specimen begins with."""
    by_shank = figures.salinity_up_to_ratio_kg_m3
    if size.creepage_mm / size.arcing_mm > figures.creepage_ratio:
        by_shank = figures.salinity_above_ratio_kg_m3
    if size.shank_mm < figures.shank_mm[0]:
        return by_shank[0]
    return by_shank[1] if size.shank_mm <= figures.shank_mm[1] else by_shank[2]


class TrackingMethod:
    """The exposure is the energised time since the first step, whatever the steps between."""

    closing = Step(stage=Stage.FINAL_INSPECTION)

    def __init__(
        self, figures: Tracking, test: TestState, taken: Sequence[Taken], test_kv: float
    ) -> None:
        self._figures, self._test, self._test_kv = figures, test, test_kv
        self._taken = [each for each in taken if each.step.stage is not Stage.FINAL_INSPECTION]
        self._live = [each for each in self._taken if each.begun and each.step.voltage_kv]
        self._reading_s = test.energised_clock.reading_s
        self._now_s = self._taken[-1].until_s if self._taken else 0.0
        self._flashovers = [case for each in self._taken for case in each.flashovers]
        self._cut_off = len(self._taken) < len(taken) or any(each.gave_up for each in taken)
        # The first step at the present salinity, or since the last wash.
        self._level = self._live[0] if self._live else None
        washes = of_stage(taken, Stage.WASH)
        for before, each in pairwise(self._live):
            washed = any(before.index < wash.index < each.index for wash in washes)
            if washed or each.step.salinity_kg_m3 != before.step.salinity_kg_m3:
                self._level = each
        start = self._level if figures.lowering_resets_clock else next(iter(self._live), None)
        self._start_s = start.from_s if start else self._now_s
        self._done_s = self._reading_s(self._now_s) - self._reading_s(self._start_s)
        self._wrong_s = self._exposed_in_s(departures.wrong_voltage(test))  # to be made up
        self._set_low_s = self._exposed_in_s(self._set_low())
        self._stops, self._target_s = self._judged_stops()

    def advice(self) -> Advice:
        figures, last = self._figures, self._taken[-1] if self._taken else None
        left_s = self.time_left_s()
        if not left_s:
            return Advice(None)
        if not (last and self._level):
            return Advice(self._exposure(self._first_salinity_kg_m3()))
        salinity = self._level.step.salinity_kg_m3 or self._first_salinity_kg_m3()
        since = [case for case in self._flashovers if case.at_s >= self._level.from_s]
        if len({round(case.at_s) for case in since}) >= figures.flashovers_before_lowering:
            if last.step.stage is not Stage.WASH:
                return Advice(Step(stage=Stage.WASH, length_s=60 * figures.inspection_min))
            lowered = self._exposure(salinity * figures.lowered_to_percent / 100)
            return Advice(lowered, last.left_s, may_begin_early=True)
        switched_off = last.begun and not last.step.voltage_kv
        if switched_off or any(case.at_s >= self._live[-1].from_s for case in since):
            in_s = last.left_s if switched_off else 0.0
            return Advice(self._exposure(salinity), in_s, may_begin_early=True)
        collection = self._exposure(salinity).model_copy(update={"stage": Stage.COLLECTION})
        inspection = Step(stage=Stage.INSPECTION, length_s=60 * figures.inspection_min)
        reminders = (
            self._reminder(collection, figures.collection_every_h),
            self._reminder(inspection, figures.inspection_every_h),
        )
        soonest = min(reminders, key=lambda advice: advice.in_s)
        return soonest if soonest.in_s < left_s else Advice(None, left_s)

    def time_left_s(self) -> float:
        return 0.0 if self._cut_off else max(round(self._target_s - self._done_s, 3), 0.0)

    def is_judged(self) -> bool:
        return all(each["passed"] is not None or each["inspected"] for each in self._specimens())

    def result(self) -> dict[str, object]:
        specimens, verdicts = self._specimens(), None
        passes = [each["passed"] for each in specimens]
        if False in passes or None not in passes:
            verdicts = all(passes)
        end = self._test.wall_clock.at(self._test.end_s + self.time_left_s())
        return {
            "passed": verdicts,
            "voltage_kv": self._test_kv,
            "first_salinity_kg_m3": self._first_salinity_kg_m3(),
            "salinity_kg_m3": self._level and self._level.step.salinity_kg_m3,
            "energised_h": self._done_s / 3600,
            "wrong_voltage_h": self._wrong_s / 3600,
            "target_h": self._target_s / 3600,
            "added_h": self._target_s / 3600 - self._figures.energised_h,
            "projected_end": end.isoformat(timespec="seconds")
            if end and self.time_left_s()
            else None,
            "flashovers_s": [case.at_s for case in self._flashovers],
            "trips": sum(map(self._is_after_flashover, self._stop_starts_s())),
            "stops": [
                {"from_s": s.from_s, "length_s": s.length_s, "kind": kind, "added_s": added_s}
                for s, kind, added_s in self._stops
            ],
            "collected_ml_h": [each.collected_ml_h for each in self._collections()],
            "specimens": specimens,
        }

    def summary(self) -> list[str]:
        result = self.result()
        verdict = _VERDICTS.get(result["passed"])
        hours = {name: result[name] for name in ("energised_h", "target_h")}
        if self._set_low_s > (1 - _SHORT_EXPOSURE) * self._target_s:
            hours |= {"low_h": self._set_low_s / 3600, "kv": self._test_kv}
        lines = [
            phrase("exposed", **hours, added_h=result["added_h"] or None, verdict=verdict),
            phrase(
                "incidents",
                flashovers=len(self._flashovers),
                trips=result["trips"],
                stops=len(self._stops),
            ),
        ]
        for each in self._specimens():
            who = phrase("subject", name=self._test.name(each["position"]), serial=each["serial"])
            verdict = _VERDICTS.get(each["passed"])
            awaited = not (self.time_left_s() or each["inspected"])
            if verdict or awaited or each["erosion_mm"] is not None:
                lines.append(
                    phrase("specimen judged", who=who, verdict=verdict, awaited=awaited, **each)
                )
        return lines

    def deviations(self) -> list[Deviation]:
        figures, sizes = self._figures, self._sizes()
        found = [
            (stop.from_s, cause(Why.STOP_NOT_ALLOWED, length_s=stop.length_s))
            for stop, kind, _ in self._stops
            if kind == "not allowed"
        ]
        low, high = figures.collection_ml_h
        for each in self._collections():
            if not low <= (each.collected_ml_h or 0) <= high:
                why = cause(Why.COLLECTION_OUTSIDE, ml_h=each.collected_ml_h, low=low, high=high)
                found.append((each.from_s, why))
        low, high = figures.creepage_mm
        for creepage_mm in sorted({size.creepage_mm for size in sizes}):
            if not low <= creepage_mm <= high:
                found.append((0.0, cause(Why.CREEPAGE_OUTSIDE, mm=creepage_mm, low=low, high=high)))
        if len(self._test.positions) < figures.specimens:
            found.append((0.0, cause(Why.TOO_FEW_SPECIMENS, wanted=figures.specimens)))
        return [
            *(Deviation(time_s, (why,)) for time_s, why in found),
            *self._missed(Stage.COLLECTION, figures.collection_every_h),
            *self._missed(Stage.INSPECTION, figures.inspection_every_h),
            *departures.changed_specimens(self._test, self._taken),
        ]

    def _missed(self, stage: Stage, every_h: float) -> Iterator[Deviation]:
        """Yield each stretch in which a reminder was long overdue."""
        procedure = self._test.header.procedure
        assert procedure is not None
        times_s = [each.from_s for each in [*self._live[:1], *of_stage(self._taken, stage)]]
        for from_s, until_s in pairwise([*times_s, self._now_s]):
            took_s = self._reading_s(until_s) - self._reading_s(from_s)
            if departures.is_overdue(procedure, took_s, 3600 * every_h):
                why = cause(Why.REMINDER_MISSED, stage=stage, hours=took_s / 3600, every_h=every_h)
                yield Deviation(until_s, (why,))

    def _exposed_in_s(self, spans: Sequence[Span]) -> float:
        """Return how much of the exposure fell into these stretches of test time."""
        outside_s = Stops([*self._test.energised_clock.stopped, *spans]).reading_s
        return max(round(self._done_s - outside_s(self._now_s) + outside_s(self._start_s), 3), 0.0)

    def _set_low(self) -> list[Span]:
        """Return when the operator had overridden the voltage with too low a one."""
        least_kv = self._test_kv * (1 - self._test.alarm_settings.voltage_tolerance_percent / 100)
        untils_s = [*(each.from_s for each in self._live[1:]), self._now_s]
        return [
            (each.from_s, until_s)
            for each, until_s in zip(self._live, untils_s, strict=False)
            if (each.step.voltage_kv or 0.0) < least_kv
        ]

    def _sizes(self) -> list[Dimensions]:
        return list(filter(None, map(dimensions, self._test.header.sheet.specimens.values())))

    def _first_salinity_kg_m3(self) -> float:
        return first_salinity_kg_m3(self._figures, self._sizes()[0])

    def _exposure(self, salinity_kg_m3: float) -> Step:
        kv = self._live[-1].step.voltage_kv if self._live else self._test_kv  # an override stays
        return Step(stage=Stage.EXPOSURE, voltage_kv=kv, salinity_kg_m3=salinity_kg_m3)

    def _collections(self) -> list[Taken]:
        return [each for each in of_stage(self._taken, Stage.COLLECTION) if each.begun]

    def _reminder(self, step: Step, every_h: float) -> Advice:
        last_s = [self._live[0], *of_stage(self._taken, step.stage)][-1].from_s
        since_s = self._reading_s(self._now_s) - self._reading_s(last_s)
        return Advice(step, max(round(3600 * every_h - since_s, 3), 0.0), may_begin_early=True)

    def _is_after_flashover(self, from_s: float) -> bool:
        """That includes the wash which the flashover leads to, if the supply did not trip."""
        washes = of_stage(self._taken, Stage.WASH)
        washing = any(each.from_s - _TRIP_S <= from_s <= each.until_s for each in washes)
        return washing or any(abs(from_s - case.at_s) <= _TRIP_S for case in self._flashovers)

    def _stop_starts_s(self) -> list[float]:
        outages = self._test.energised_clock.outages
        first_s = self._live[0].from_s if self._live else self._now_s
        return [from_s for from_s, _ in outages if first_s < from_s < self._now_s]

    def _judged_stops(self) -> tuple[list[JudgedStop], float]:
        """Return the stops within the exposure, and the length that they give it."""
        target_s, stops = 3600 * self._figures.energised_h + self._wrong_s, []
        judged: list[JudgedStop] = []
        for from_s, until_s in Stops(self._test.energised_clock.stopped).spans:
            before_s = self._reading_s(from_s) - self._reading_s(self._start_s)
            if before_s <= 0 or from_s >= self._now_s:
                continue
            if before_s >= target_s + sum(each.added_s for each in judged):
                break
            length_s = min(until_s, self._now_s) - from_s
            stops.append(Stop(from_s, length_s, before_s, self._is_after_flashover(from_s)))
            if length_s >= self._figures.shortest_stop_s:
                judged = judge_stops(self._figures, stops)
        return judged, target_s + sum(each.added_s for each in judged)

    def _specimens(self) -> list[dict[str, Any]]:
        return [self._judged(outcome) for outcome in self._test.outcomes()]

    def _judged(self, outcome: Outcome) -> dict[str, Any]:
        """Any inspection can fail a specimen. Only one after its whole exposure can pass it."""
        seen = [entry for entry in outcome.entries if isinstance(entry, Inspection)]
        erosion_mm = max((e.erosion_mm for e in seen if e.erosion_mm is not None), default=None)
        faults = {
            name: any(getattr(entry, name) for entry in seen)
            for name in ("tracking", "puncture", "core_reached")
        }
        over_s = self._test.energised_clock.time_at(
            self._reading_s(self._start_s) + min(self._target_s, self._done_s)
        )
        over_s = min(over_s, outcome.end_s) - self._test.header.interval_s
        final = [e for e in seen if e.is_complete and e.time_s >= over_s]
        inspected = bool(final) and not self.time_left_s()
        exposed_s = outcome.energised_s - outcome.energised_until_s(self._start_s)
        whole = self._done_s + _LATE_ALARM_S >= self._target_s
        whole &= exposed_s - self._set_low_s >= _SHORT_EXPOSURE * self._target_s
        failed = any(faults.values()) or (erosion_mm or 0) >= self._figures.erosion_under_mm
        passed = True if inspected and whole else None
        return {
            "position": outcome.mount.position,
            "serial": outcome.mount.specimen.serial or None,
            "energised_h": exposed_s / 3600,
            "flashovers": len(outcome.flashovers),
            "erosion_mm": erosion_mm,
            **faults,
            "inspected": inspected,
            "passed": False if failed else passed,
        }
