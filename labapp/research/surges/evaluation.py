"""Scoring classifiers on blocks of time that they have not seen."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labapp.core import Floats, Ints, UserError
from labapp.research import neural
from labapp.research.surges.features import Scaling, usable, whole_windows
from labapp.research.surges.hours import LEVELS, Hours
from labapp.research.sweeps import Progress, run_jobs

BASELINES = ("majority", "last-hour", "trees")
_ALIASES = {
    "last": "last-hour",
    "last-level": "last-hour",
    "persistence": "last-hour",
    "bilstm": "bi-lstm",
    "bigru": "bi-gru",
}
_LEAST_WINDOWS = 100


@dataclass(frozen=True)
class Candidate:
    """A classifier, and how many hours it sees."""

    model: str
    window: int = 24
    shape: neural.Shape | None = None


def listed(models: str, window: int) -> list[Candidate]:
    """Return the named classifiers, and the baselines."""
    names = [_ALIASES.get(name, name) for name in models.lower().replace(",", " ").split()]
    if unknown := [name for name in names if name not in (*neural.KINDS, *BASELINES)]:
        raise UserError(
            f"There is no model {unknown[0]!r}. Use {', '.join([*neural.KINDS, *BASELINES])}."
        )
    if not 2 <= window <= 168:
        raise UserError("The window must be from 2 to 168 hours.")
    return [
        Candidate(n, window, neural.Shape(n) if n in neural.KINDS else None)
        for n in dict.fromkeys([*names, *BASELINES])
    ]


def published_grid() -> list[Candidate]:
    """Return the 162 configurations of the published search, smallest first."""
    return [
        Candidate("cnn-gru", window, neural.Shape("cnn-gru", layers, units, convolutions, filters))
        for units, layers, convolutions, filters, window in product(
            (32, 64, 128), (2, 3, 4), (1, 2), (16, 32, 64), (24, 36, 48)
        )
    ]


def labelled_windows(hours: Hours, window: int) -> tuple[list[str], Ints]:
    """Return the usable features and the rows to learn from, or say why there are too few."""
    table = hours.table
    if "level" not in table:
        raise UserError("The table has no column named level. `labapp surges table` makes one.")
    if not (features := usable(table, hours.features)):
        raise UserError("The table has no column of weather beside time and level.")
    ends = whole_windows(table, features, window)
    level = table["level"].to_numpy()
    ends = ends[~np.isnan(level[ends] + level[ends - 1])]
    if len(ends) < _LEAST_WINDOWS + 2 * window:
        raise UserError(
            f"Too few hours: {len(ends)} have {window} unbroken hours of weather behind them, and "
            f"training needs {_LEAST_WINDOWS + 2 * window}."
        )
    if len(set(level[ends])) < 2:
        raise UserError(
            f"Every hour has level {level[ends[0]]:.0f}: a single class, so there is nothing to "
            "learn. Are the rig's surge edges right?"
        )
    return features, ends


def time_folds(ends: Ints, folds: int, window: int) -> list[tuple[Ints, Ints]]:
    """Return training and test rows. No hour lies in both a training and a test window.

    One fold tests on the last fifth.
    """
    blocks = np.array_split(ends, folds) if folds > 1 else [ends[-len(ends) // 5 :]]
    return [
        (ends[(ends <= block[0] - window) | (ends >= block[-1] + window)], block)
        for block in blocks
    ]


def evaluate(
    hours: Hours,
    candidates: Sequence[Candidate],
    folds: int,
    epochs: int,
    seed: int,
    folder: Path,
    progress: Progress,
) -> list[dict[str, Any]]:
    """Return each candidate's scores over all folds. All are scored on the same hours."""
    if not (1 <= folds <= 20 and 1 <= epochs <= 1000):
        raise UserError("Use 1 to 20 folds, and 1 to 1,000 epochs.")
    window = max(candidate.window for candidate in candidates)
    features, ends = labelled_windows(hours, window)
    splits = time_folds(ends, folds, window)
    tasks = [
        (candidate, fold, epochs, seed) for candidate in candidates for fold in range(len(splits))
    ]
    networks = sum(candidate.shape is not None for candidate, *_ in tasks)
    runs = iter(
        run_jobs(_run, (hours.table, features, splits), tasks, folder, progress, networks > 1)
    )
    results = []
    for candidate in candidates:
        own = [next(runs) for _ in splits]
        sums = {key: np.sum([run[key] for run in own], axis=0) for key in own[0]}
        settings = {
            "window": candidate.window,
            **(asdict(candidate.shape) if candidate.shape else {}),
        }
        results.append(
            {
                "model": candidate.model,
                "settings": settings,
                **scores(sums),
                "fit_s": float(sums["fit_s"]) / len(own),
            }
        )
    return results


def _run(
    shared: tuple[pd.DataFrame, list[str], list[tuple[Ints, Ints]]],
    task: tuple[Candidate, int, int, int],
) -> dict[str, Any]:
    (table, features, splits), (candidate, fold, epochs, seed) = shared, task
    training, test = splits[fold]
    level, started = np.nan_to_num(table["level"].to_numpy()).astype(int), time.perf_counter()
    shares = np.bincount(level[training], minlength=LEVELS) / len(training)
    if candidate.model == "majority" or (shares == 1).any():
        chances: Floats = np.tile(shares, (len(test), 1))
    elif candidate.model == "last-hour":
        chances = np.eye(LEVELS)[level[test - 1]]
    else:
        scaling = Scaling.fit(table, features, training, candidate.window)
        x, unseen = (scaling.windows(table, rows, candidate.window) for rows in (training, test))
        if candidate.shape:
            network = neural.Network(candidate.shape, candidate.window, x.shape[2], LEVELS, seed)
            network.fit(x, level[training], epochs)
            chances = network.predict(unseen)
        else:
            chances = _trees(x, level[training], unseen, seed)
    return sums_of(chances, level[test]) | {"fit_s": time.perf_counter() - started}


def _trees(x: Floats, level: Ints, unseen: Floats, seed: int) -> Floats:
    from sklearn.ensemble import HistGradientBoostingClassifier

    def summary(windows: Floats) -> Floats:
        return np.hstack(
            [
                windows[:, -1],
                windows[:, -2],
                *(windows[:, -n:].mean(axis=1) for n in (3, 6, 12, 168)),
            ]
        )

    trees = HistGradientBoostingClassifier(
        max_iter=60, max_depth=5, l2_regularization=1.0, early_stopping=False, random_state=seed
    )
    chances = np.zeros((len(unseen), LEVELS))
    chances[:, np.unique(level)] = trees.fit(summary(x), level).predict_proba(summary(unseen))
    return chances


def sums_of(chances: Floats, level: Ints) -> dict[str, Any]:
    """Return what `scores` needs, in a form that adds up over folds."""
    truth, given = np.eye(LEVELS)[level], chances[np.arange(len(level)), level]
    return {
        "confusion": (truth.T @ np.eye(LEVELS)[chances.argmax(axis=1)]).astype(int).tolist(),
        "cross_entropy": float(-np.log(given.clip(min=1e-7)).sum()),
        "cosine_proximity": float((given / np.linalg.norm(chances, axis=1)).sum()),
        "mae": float(np.abs(chances - truth).mean(axis=1).sum()),
        "mse": float(((chances - truth) ** 2).mean(axis=1).sum()),
    }


def scores(sums: dict[str, Any]) -> dict[str, Any]:
    """Return the scores. The F1 is averaged over the levels that occur or are predicted."""
    confusion = np.array(sums["confusion"])  # observed down, predicted across
    count, involved = int(confusion.sum()), confusion.sum(axis=0) + confusion.sum(axis=1)
    return {
        "accuracy": float(confusion.trace() / count),
        "macro_f1": float((2 * confusion.diagonal()[involved > 0] / involved[involved > 0]).mean()),
        **{
            key: float(sums[key]) / count
            for key in ("cross_entropy", "cosine_proximity", "mae", "mse")
        },
        "hours": count,
        "confusion": confusion.tolist(),
    }
