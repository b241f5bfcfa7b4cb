"""Running the live monitor over a stored session, and scoring what it says."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from labapp.backtest.episodes import (
    AlarmScore,
    Episode,
    FixedLimit,
    best_fixed_limit,
    find_episodes,
    score_alarms,
    spans_of,
)
from labapp.backtest.skill import Skill, score_forecasts
from labapp.core import Event, Floats, Forecasts, Kind, Records, State, UserError, flashover_times
from labapp.monitor.board import Board
from labapp.monitor.pipeline import COLUMNS, Monitor
from labapp.rig import AlarmSettings, ForecastSettings
from labapp.session import Header, open_session

_SCORING_THREADS = 2  # running quantiles take most of the time, and free the interpreter
_BLOCK_RECORDS = 2**14
_BASELINE_LEADS_S = (60, 300)


@dataclass(frozen=True)
class InsulatorResult:
    """What the monitor said of one insulator, and how well it did."""

    name: str
    flashovers_s: list[float]
    episodes: list[Episode]
    watch: AlarmScore
    warning: AlarmScore
    skills: list[Skill]
    current_ma: Floats  # NaN from a flashover, and while no current flows


@dataclass(frozen=True)
class Backtest:
    """One session's result."""

    header: Header
    time_s: Floats
    forecasts: Forecasts
    events: list[Event]
    insulators: list[InsulatorResult]


def backtest(
    path: Path,
    forecast: ForecastSettings | None = None,
    alarms: AlarmSettings | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Backtest:
    """Backtest a session with its own settings, or with others."""
    with open_session(path) as session:
        header, records, events = session.header, session.records(COLUMNS), session.events()
    if not len(records):
        raise UserError(f"{path} has no records yet.")
    settings = (forecast or header.settings[0], alarms or header.settings[1])
    kept = [e for e in events if e.kind is Kind.VERDICT or (e.kind is Kind.SETTINGS and not alarms)]
    return backtest_records(header, records, *settings, progress, kept)


def backtest_records(
    header: Header,
    records: Records,
    forecast: ForecastSettings,
    alarms: AlarmSettings,
    progress: Callable[[int, int], object] | None = None,
    operator: Sequence[Event] = (),
) -> Backtest:
    """Backtest records in memory, with the operator's changes of settings and verdicts.

    `progress` is given the records done and their total.
    """
    monitor = Monitor.new(len(header.names), forecast, alarms, header.interval_s, header.wiring)
    monitor.plan(operator)
    outputs = []
    with threadpool_limits(1):  # the matrices are too small to share out
        for start in range(0, len(records), _BLOCK_RECORDS):
            outputs.append(monitor.feed(records.rows(slice(start, start + _BLOCK_RECORDS))))
            if progress:
                progress(min(start + _BLOCK_RECORDS, len(records)), len(records))
    forecasts = Forecasts.join([output.forecasts for output in outputs])
    events = [event for output in outputs for event in output.events]
    return score(header, records, forecasts, events, operator)


def score(
    header: Header,
    records: Records,
    forecasts: Forecasts,
    events: list[Event],
    operator: Sequence[Event] = (),
) -> Backtest:
    """Score what a monitor said, whether live or in a backtest."""
    one = partial(_score, header.interval_s, records, forecasts, [*events, *operator])
    with ThreadPoolExecutor(_SCORING_THREADS) as pool:
        results = list(pool.map(one, header.names, range(len(header.names))))
    return Backtest(header, records.time_s, forecasts, events, results)


def fixed_limits(results: Sequence[Backtest]) -> list[FixedLimit]:
    """Return the best fixed limits over all the sessions' insulators; none if none flashed over."""
    insulators = [(r.time_s, i.current_ma, i.flashovers_s) for r in results for i in r.insulators]
    found = (best_fixed_limit(insulators, lead_s) for lead_s in _BASELINE_LEADS_S)
    return [limit for limit in found if limit]


def _score(
    interval_s: float,
    records: Records,
    forecasts: Forecasts,
    events: list[Event],
    name: str,
    index: int,
) -> InsulatorResult:
    time_s = records.time_s
    changes = [event for event in events if event.position == index + 1 and event.state]
    flashovers_s = flashover_times(events, index + 1)
    current_ma = records["rms_ma"][:, index].astype(np.float64)
    board = Board()
    board.feed(changes)
    for _, after_s, until_s in board.dead_spans:
        current_ma[slice(*np.searchsorted(time_s, [after_s, until_s], "right"))] = np.nan
    current_ma[(np.searchsorted(time_s, flashovers_s, "right") - 1).clip(min=0)] = np.nan

    episodes = find_episodes(changes)
    watch, warning = (
        score_alarms(spans_of(episodes, level), flashovers_s, float(time_s[-1]))
        for level in (State.WATCH, State.WARNING)
    )
    skills = score_forecasts(time_s, current_ma, forecasts, index, interval_s)
    return InsulatorResult(name, flashovers_s, episodes, watch, warning, skills, current_ma)
