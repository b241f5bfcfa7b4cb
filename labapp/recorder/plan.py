"""Ending a test at its planned length."""

import math

from labapp.testlog import TestState, Why


def records_wanted(test: TestState, records: int) -> float:
    """Return how many more records the planned duration takes."""
    return math.ceil(test.plan.duration_s) - records if test.plan.duration_s else math.inf


def energised_until_s(test: TestState, known_s: float) -> float:
    """Return the test time at which the planned energised time is full, if the voltage stays on.

    Only the monitor knows whether it was on, so this counts from as far as it has judged.
    """
    if not test.plan.energised_s:
        return math.inf
    return known_s + math.ceil(test.plan.energised_s - test.energised_clock.reading_s(known_s))


def why_ended(test: TestState) -> Why:
    """Return which planned length was reached."""
    full = test.plan.energised_s and test.energised_s >= test.plan.energised_s
    return Why.ENERGISED_REACHED if full else Why.DURATION_REACHED
