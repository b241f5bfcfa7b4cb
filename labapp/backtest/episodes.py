"""Alarm episodes, and how they are scored against flashovers."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from labapp.core import Floats
from labapp.testlog import State
from labapp.testlog.events import StateChanged

NOTICE_S = 3 * 3600  # an alarm earlier than this before a flashover is false
LIMIT_HOLD_S = 600


@dataclass(frozen=True)
class Episode:
    """From when an alarm was raised until it cleared. A watch lasts through any warning in it."""

    level: State
    start_s: float
    end_s: float | None  # None if it was open when the data ended
    reason: str = ""


@dataclass(frozen=True)
class AlarmScore:
    """How one level of alarm did on one insulator."""

    leads_s: list[float | None]  # for each flashover; None is a miss
    false_s: float
    episodes: int

    @classmethod
    def total(cls, scores: Sequence[Self]) -> Self:
        """Return the score of several insulators together."""
        leads_s = [lead_s for score in scores for lead_s in score.leads_s]
        return cls(leads_s, sum(s.false_s for s in scores), sum(s.episodes for s in scores))

    def cells(self, shortest: bool = False) -> list[str]:
        """Return the leads (or only the shortest), the false time and the count, for a table."""
        leads_s = self.leads_s
        if shortest:
            leads_s = sorted(leads_s, key=lambda lead_s: -1 if lead_s is None else lead_s)[:1]
        leads = ", ".join("MISSED" if lead_s is None else f"{lead_s:,.0f} s" for lead_s in leads_s)
        return [leads, f"{self.false_s / 60:,.1f} min", str(self.episodes)]


def find_episodes(changes: Sequence[StateChanged]) -> list[Episode]:
    """Return one insulator's episodes of both levels, by start."""
    episodes = []
    for level, states in (
        (State.WATCH, (State.WATCH, State.WARNING)),
        (State.WARNING, (State.WARNING,)),
    ):
        raised: StateChanged | None = None
        for event in changes:
            if raised is None and event.state in states:
                raised = event
            elif raised and event.state not in states:
                episodes.append(Episode(level, raised.time_s, event.time_s, raised.text))
                raised = None
        if raised:
            episodes.append(Episode(level, raised.time_s, None, raised.text))
    return sorted(episodes, key=lambda episode: episode.start_s)


def score_alarms(spans_s: Floats, flashovers_s: Sequence[float], end_s: float) -> AlarmScore:
    """Score rows of start and end (infinite if open), in data that end at `end_s`."""
    start_s, stop_s = spans_s.reshape(-1, 2).T
    leads_s: list[float | None] = []
    false_s = float((np.minimum(stop_s, end_s) - start_s).sum())
    excused_to_s = -np.inf
    for flashover_s in flashovers_s:
        still_open = (start_s <= flashover_s) & (stop_s >= flashover_s)
        leads = flashover_s - start_s[still_open]
        leads_s.append(min(float(leads[0]), NOTICE_S) if len(leads) else None)
        # The records that it takes to confirm a flashover are not false time either.
        excused_from_s = max(flashover_s - NOTICE_S, excused_to_s)
        excused_to_s = min(stop_s[still_open].max(initial=flashover_s), end_s)
        overlap_s = np.minimum(stop_s, excused_to_s) - np.maximum(start_s, excused_from_s)
        false_s -= float(overlap_s.clip(min=0).sum())
    return AlarmScore(leads_s, false_s, len(start_s))


def spans_of(episodes: Sequence[Episode], level: State) -> Floats:
    """Return one level's episodes in the form that `score_alarms` takes."""
    chosen = [episode for episode in episodes if episode.level is level]
    return np.array([(e.start_s, np.inf if e.end_s is None else e.end_s) for e in chosen])


@dataclass(frozen=True)
class FixedLimit:
    """What labs use today, at its best: the limit is chosen with hindsight."""

    lead_s: float
    limit_ma: float
    false_s: float
    episodes: int


def best_fixed_limit(
    insulators: Sequence[tuple[Floats, Floats, Sequence[float]]], lead_s: float
) -> FixedLimit | None:
    """Return the highest limit that gives every flashover `lead_s`, if there is one.

    Each insulator is its times, its currents and its flashovers. The alarm is raised at the limit
    and clears after ten minutes below it, so a lower limit never has less lead or less false time.
    """
    present = [(t[~np.isnan(i)], i[~np.isnan(i)], f) for t, i, f in insulators]

    def scores(limit_ma: float, only_failed: bool = False) -> list[AlarmScore]:
        return [
            score_alarms(_limit_spans(t[i >= limit_ma]), f, t[-1] if len(t) else 0)
            for t, i, f in present
            if f or not only_failed
        ]

    def warns(limit_ma: float) -> bool:
        leads = AlarmScore.total(scores(limit_ma, only_failed=True)).leads_s
        return all(lead is not None and lead >= lead_s for lead in leads)

    before = [i[(t <= f) & (t > f - NOTICE_S)] for t, i, flashovers in present for f in flashovers]
    limits_ma = np.unique(np.concatenate([[], *before])).tolist()
    too_high = bisect_left(limits_ma, True, key=lambda limit_ma: not warns(limit_ma))
    if not too_high:
        return None
    limit_ma = limits_ma[too_high - 1]
    best = AlarmScore.total(scores(limit_ma))
    return FixedLimit(lead_s, limit_ma, best.false_s, best.episodes)


def _limit_spans(over_s: Floats) -> Floats:
    first = np.diff(over_s, prepend=-np.inf) > LIMIT_HOLD_S
    last = np.diff(over_s, append=np.inf) > LIMIT_HOLD_S
    return np.column_stack([over_s[first], over_s[last] + LIMIT_HOLD_S])
