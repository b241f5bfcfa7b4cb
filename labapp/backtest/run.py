"""Running the live monitor over a stored session, and scoring what it says."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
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
from labapp.core import Floats, Forecasts, Records, UserError
from labapp.monitor.pipeline import COLUMNS, Monitor
from labapp.rig import AlarmSettings, ForecastSettings
from labapp.session import open_session
from labapp.testlog import Event, Header, State, TestState
from labapp.testlog.entries import Verdict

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
        test, records = session.state(), session.records(COLUMNS)
    if not len(records):
        raise UserError(f"{path} has no records yet.")
    return _run(test, records, Monitor.for_test(test, forecast, alarms), progress)


def backtest_records(
    header: Header, records: Records, forecast: ForecastSettings, alarms: AlarmSettings
) -> Backtest:
    """Backtest records in memory, which have no log."""
    test = TestState(header)
    return _run(test, records, Monitor.for_test(test, forecast, alarms), None)


def _run(
    test: TestState,
    records: Records,
    monitor: Monitor,
    progress: Callable[[int, int], object] | None,
) -> Backtest:
    outputs = []
    with threadpool_limits(1):  # the matrices are too small to share out
        for start in range(0, len(records), _BLOCK_RECORDS):
            outputs.append(monitor.feed(records.rows(slice(start, start + _BLOCK_RECORDS))))
            if progress:
                progress(min(start + _BLOCK_RECORDS, len(records)), len(records))
    forecasts = Forecasts.join([output.forecasts for output in outputs])
    events = [event for output in outputs for event in output.events]
    verdicts = [entry for entry in test.logbook if isinstance(entry, Verdict)]
    result = score(TestState(test.header, [*events, *verdicts]), records, forecasts)
    return replace(result, events=events)


def score(test: TestState, records: Records, forecasts: Forecasts) -> Backtest:
    """Score what a monitor said, whether live or in a backtest."""
    with ThreadPoolExecutor(_SCORING_THREADS) as pool:
        results = list(pool.map(partial(_score, test, records, forecasts), test.positions))
    return Backtest(test.header, records.time_s, forecasts, test.events, results)


def fixed_limits(results: Sequence[Backtest]) -> list[FixedLimit]:
    """Return the best fixed limits over all the sessions' insulators; none if none flashed over."""
    insulators = [(r.time_s, i.current_ma, i.flashovers_s) for r in results for i in r.insulators]
    found = (best_fixed_limit(insulators, lead_s) for lead_s in _BASELINE_LEADS_S)
    return [limit for limit in found if limit]


def _score(
    test: TestState, records: Records, forecasts: Forecasts, position: int
) -> InsulatorResult:
    time_s, index = records.time_s, position - 1
    flashovers_s = test.flashovers.times_s(position)
    current_ma = records["rms_ma"][:, index].astype(np.float64)
    for after_s, until_s, _ in test.positions[position].dead_spans:
        current_ma[slice(*np.searchsorted(time_s, [after_s, until_s], "right"))] = np.nan
    current_ma[(np.searchsorted(time_s, flashovers_s, "right") - 1).clip(min=0)] = np.nan

    episodes = find_episodes(test.positions[position].changes)
    watch, warning = (
        score_alarms(spans_of(episodes, level), flashovers_s, float(time_s[-1]))
        for level in (State.WATCH, State.WARNING)
    )
    skills = score_forecasts(time_s, current_ma, forecasts, index, test.header.interval_s)
    return InsulatorResult(
        test.name(position), flashovers_s, episodes, watch, warning, skills, current_ma
    )
