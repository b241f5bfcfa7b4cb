"""The steps that have been taken, with what happened in each, and what every method must answer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from labapp.testlog.causes import Cause
from labapp.testlog.entries import StepBegun
from labapp.testlog.flashovers import Case
from labapp.testlog.state import TestState
from labapp.testlog.steps import Stage, Step


@dataclass(frozen=True)
class Taken:
    """A step that was begun or skipped. It lasts until the next one is."""

    index: int  # among all of them, from 0
    step: Step
    from_s: float
    until_s: float
    begun: bool
    skipped: bool  # before it began, or while it ran
    full_s: float  # when its length is over, if nothing interrupts it from now on
    left_s: float
    flashovers: Sequence[Case]
    collected_ml_h: float | None = None
    gave_up: bool = False  # what was to follow it


def history(test: TestState, now_s: float) -> list[Taken]:
    """Return the steps up to a test time."""
    taken: list[Taken] = []
    standing = sorted((c for c in test.flashovers.cases if c.stands), key=lambda case: case.at_s)
    ends_s = [*(entry.time_s for entry in test.steps[1:]), math.inf]
    for entry, next_s in zip(test.steps, ends_s, strict=False):
        if not isinstance(entry, StepBegun) and entry.was_running and taken:
            # The chamber stays as it is until the next step, so a flashover is still this one's.
            since = [case for case in standing if taken[-1].from_s <= case.at_s < next_s]
            taken[-1] = replace(
                taken[-1], skipped=True, left_s=0.0, flashovers=since, gave_up=entry.gives_up
            )
            continue
        step, from_s, until_s = entry.step, entry.time_s, min(next_s, max(now_s, entry.time_s))
        own = [case for case in standing if from_s <= case.at_s < next_s]
        if not isinstance(entry, StepBegun):
            left_out = Taken(len(taken), step, from_s, until_s, False, True, from_s, 0.0, own)
            taken.append(replace(left_out, gave_up=entry.gives_up))
            continue
        full_s, left_s = from_s + step.length_s, from_s + step.length_s - until_s
        if step.voltage_kv and step.length_s:
            clock = test.energised_clock
            full_reading_s = clock.reading_s(from_s) + step.length_s
            full_s, left_s = (
                clock.time_at(full_reading_s),
                full_reading_s - clock.reading_s(until_s),
            )
        left_s = max(round(left_s, 3), 0.0)
        taken.append(
            Taken(
                len(taken), step, from_s, until_s, True, False, full_s, left_s, own,
                entry.collected_ml_h,
            )
        )  # fmt: skip
    return taken


def of_stage(taken: Sequence[Taken], *stages: Stage) -> list[Taken]:
    """Return the steps of some kinds."""
    return [each for each in taken if each.step.stage in stages]


class Advice(NamedTuple):
    """What comes next, and when."""

    step: Step | None  # None if the method has no more
    in_s: float = 0.0
    may_begin_early: bool = False


class Deviation(NamedTuple):
    """Where the test has left its procedure."""

    time_s: float
    causes: tuple[Cause, ...]
    by: str = ""


class Method(Protocol):
    """The rules of one kind of procedure, applied to a test as it stands."""

    closing: Step  # what the operator does last

    def advice(self) -> Advice:
        """Return what comes next."""

    def time_left_s(self) -> float | None:
        """Return how long the whole procedure still takes, if that can be known."""

    def is_judged(self) -> bool:
        """Whether the result needs nothing more, once there are no more steps."""

    def result(self) -> dict[str, object]:
        """Return the result so far as plain values."""

    def summary(self) -> list[str]:
        """Return it in words, the main thing first."""

    def deviations(self) -> list[Deviation]:
        """Return those that only this method knows."""
