"""Comparing forecasters on one insulator of a test."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from labapp.core import UserError
from labapp.research.study import plans, run
from labapp.research.study.series import Protocol, load_series
from labapp.research.sweeps import Progress
from labapp.rig import Workspace

TABLES = range(1, 9)
_MOST_REPEATS = 1000
_PUBLISHED_REPEATS = 5  # in the tables whose models are seeded


@dataclass(frozen=True)
class StudyRequest:
    """What is left out has the same default in the window and on the command line."""

    position: int = 1
    protocol: Protocol = "causal"
    models: str | None = None
    sweep: Sequence[str] = ()  # each like layers=1,2,3
    tables: Sequence[int] = ()  # the published ones, instead of `models`
    horizon_s: float | None = None
    repeats: int | None = None
    seed: int = 0


def study(path: Path, asked: StudyRequest, workspace: Workspace, progress: Progress) -> run.Study:
    """Run a study. One that was interrupted carries on."""
    if asked.seed < 0 or not (asked.repeats is None or 1 <= asked.repeats <= _MOST_REPEATS):
        raise UserError(f"Use 1 to {_MOST_REPEATS:,} repeats, and a seed from 0 up.")
    if asked.tables:
        repeats = asked.repeats or _PUBLISHED_REPEATS
        entries = plans.published_tables(list(asked.tables), asked.protocol, repeats)
    else:
        swept = (text.partition("=") for text in asked.sweep)
        sweep = {key: values.split(",") for key, _, values in swept}
        models = asked.models or plans.DEFAULT_MODELS
        entries = plans.listed(models, sweep, asked.protocol, asked.repeats or 1)
    series = load_series(path, asked.position)
    return run.run_study(
        series, entries, asked.protocol, asked.horizon_s, asked.seed, workspace.sweeps, progress
    )
