"""The arithmetic of the withstand test: voltages, verdicts, the next salinity, and the source."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from labapp.rig.procedures import Preconditioning, SourceRule, Withstand

WITHSTOOD, FLASHED = "W", "F"
SourceVerdict = Literal["adequate", "adequate by its pulses", "too weak", "not proven"]


def next_voltage_kv(
    figures: Preconditioning, test_kv: float, held: Sequence[tuple[float, bool]]
) -> float:
    """Return the next voltage, after these were held, each with or without a flashover."""
    if not held:
        return test_kv
    last_kv, flashed = held[-1]
    first_kv = next((kv for kv, each_flashed in held if each_flashed), None)
    if flashed:
        return round(last_kv * figures.restart_percent / 100, 4)
    if first_kv is None:
        return round(last_kv + test_kv * figures.first_rise_percent / 100, 4)
    return round(last_kv + first_kv * figures.rise_percent / 100, 4)


def verdict(figures: Withstand, runs: str) -> bool | None:
    """Return whether a level is withstood after runs such as "WFW", or None if that is open."""
    runs = runs[: figures.most_runs]
    if runs.count(WITHSTOOD) >= figures.withstands_needed:
        return True
    return False if runs.count(FLASHED) > figures.most_runs - figures.withstands_needed else None


class Search(NamedTuple):
    """How far the search for the maximum withstand salinity has come."""

    withstood_kg_m3: float | None  # the highest level that is, under every one that is not
    failed_kg_m3: float | None  # the lowest
    next_kg_m3: float | None  # None once it is over
    at_least: bool = False  # every run at the top of the series was withstood


def search(figures: Withstand, runs: Mapping[float, str], last_kg_m3: float) -> Search:
    """Take the runs by salinity, and the salinity that was last in the chamber."""
    verdicts = {level: verdict(figures, own) for level, own in runs.items()}
    failed = min((level for level, passed in verdicts.items() if passed is False), default=None)
    ceiling = failed or math.inf
    passed = max(
        (level for level, good in verdicts.items() if good and level < ceiling), default=None
    )
    left = [level for level in figures.salinities_kg_m3 if (passed or 0) < level < ceiling]
    if (passed or 0) < last_kg_m3 < ceiling:
        return Search(passed, failed, last_kg_m3)
    if not left:
        if not passed or failed or FLASHED in runs[passed]:
            return Search(passed, failed, None)
        complete = len(runs[passed]) >= figures.most_runs
        return Search(passed, None, None if complete else passed, at_least=complete)
    jump = min(figures.levels_per_jump, len(left))
    if passed and failed:
        return Search(passed, failed, left[(len(left) - 1) // 2])
    return Search(passed, failed, left[jump - 1] if passed else left[-jump])


def needed_short_circuit_a(rule: SourceRule, creepage_mm: float, test_kv: float) -> float:
    """Return the least short-circuit current that needs no proof from the pulses."""
    (low_mm_kv, high_mm_kv), (low_a, high_a) = rule.specific_creepage_mm_kv, rule.short_circuit_a
    share = (creepage_mm / (math.sqrt(3) * test_kv) - low_mm_kv) / (high_mm_kv - low_mm_kv)
    return low_a + min(max(share, 0), 1) * (high_a - low_a)


def judge_source(
    rule: SourceRule,
    source_a: float | None,
    needed_a: float | None,
    pulse_ma: float | None,
    clipped: bool,
) -> SourceVerdict:
    """What is not known is None. A clipped pulse can condemn a source, but cannot prove it."""
    if source_a is None:
        return "not proven"
    if source_a < rule.short_circuit_a[0]:
        return "too weak"
    if source_a >= round(needed_a or rule.short_circuit_a[1], 2):
        return "adequate"
    if pulse_ma is None:
        return "not proven"
    if 1000 * source_a >= rule.least_ratio_to_pulse * pulse_ma:
        return "not proven" if clipped else "adequate by its pulses"
    return "too weak" if needed_a else "not proven"
