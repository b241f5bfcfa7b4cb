"""Which stops a long exposure allows, and how much time they add to it."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from labapp.rig.procedures import Tracking

StopKind = Literal["inspection", "flashover", "long", "not allowed"]


class Stop(NamedTuple):
    """A time for which the exposure stood."""

    from_s: float
    length_s: float
    energised_s: float  # before it
    after_flashover: bool


class JudgedStop(NamedTuple):
    """A stop, and what the procedure makes of it."""

    stop: Stop
    kind: StopKind
    added_s: float = 0.0


def judge_stops(figures: Tracking, stops: Iterable[Stop]) -> list[JudgedStop]:
    """Take the stops in order of time. A long one adds time even if it is not allowed."""
    judged: list[JudgedStop] = []
    weeks_used: set[float] = set()
    long_ones = 0
    for stop in stops:
        hours, week = stop.length_s / 3600, stop.energised_s // (3600 * figures.inspection_every_h)
        if stop.length_s < figures.shortest_stop_s:
            continue
        if stop.after_flashover and hours <= figures.restart_within_h:
            judged.append(JudgedStop(stop, "flashover"))
        elif hours <= figures.inspection_stop_h:
            judged.append(JudgedStop(stop, "not allowed" if week in weeks_used else "inspection"))
            weeks_used.add(week)
        else:
            long_ones += 1
            allowed = long_ones <= figures.long_stops and hours <= figures.long_stop_h
            kind: StopKind = "long" if allowed and not stop.after_flashover else "not allowed"
            judged.append(JudgedStop(stop, kind, figures.added_per_long_stop * stop.length_s))
    return judged
