"""Fitting and scoring a study's entries."""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from labapp.core import Floats, UserError
from labapp.research import neural
from labapp.research.study import models
from labapp.research.study.plans import Entry
from labapp.research.study.series import EVERY, TRAINING_SHARE, Protocol, Series, make_rows
from labapp.research.sweeps import Progress, run_jobs
from labapp.rig import ForecastSettings, load_rig, save_settings

_VALIDATION_SHARE = 0.25  # of the training part
_LEAST_TEST_ROWS = 10
_MOST_KEPT_POINTS = 20_000


class _Setting(NamedTuple):
    current_ma: Floats
    protocol: Protocol
    ahead: int


@dataclass(frozen=True)
class Study:
    """The results, as rows for JSON, and each one's first run for drawing."""

    series: Series
    protocol: Protocol
    horizon_s: float
    results: list[dict[str, Any]]
    curves: list[dict[str, list[Any]]]
    remarks: list[str]


def run_study(
    series: Series,
    entries: list[Entry],
    protocol: Protocol,
    horizon_s: float | None,
    seed: int,
    folder: Path,
    progress: Progress,
) -> Study:
    """Run every entry. `folder` keeps what an interrupted study has done."""
    ahead = round((horizon_s or series.step_s) / series.step_s)
    if horizon_s and (abs(ahead * series.step_s - horizon_s) > 1e-6 or not 1 <= ahead <= 720):
        raise UserError(f"The horizon must be 1 to 720 whole steps of {series.step_s:g} s.")
    if protocol == "published" and ahead != 1:
        raise UserError(
            "The published protocol looks one step ahead. Use the causal one for longer horizons."
        )
    remarks = []
    if not neural.is_installed() and any(entry.family == "lstm" for entry in entries):
        entries = [entry for entry in entries if entry.family != "lstm"]
        remarks.append(f"LSTM was left out. {neural.HOW_TO_INSTALL}")
    setting = _Setting(series.current_ma, protocol, ahead)
    _refuse_too_short(series, setting, entries)

    tasks = [(e.family, e.candidates, seed + run) for e in entries for run in range(e.repeats)]
    slow = sum(family in ("lstm", *models.ENSEMBLES) for family, *_ in tasks)
    runs = iter(run_jobs(_run, setting, tasks, folder, progress, parallel=slow > 3))
    grouped = [[next(runs) for _ in range(entry.repeats)] for entry in entries]
    results = [_summary(entry, own, protocol) for entry, own in zip(entries, grouped, strict=True)]
    return Study(
        series,
        protocol,
        ahead * series.step_s,
        results,
        [own[0]["curve"] for own in grouped],
        remarks,
    )


def _split(setting: _Setting, target: Any, share: float, end: float = math.inf) -> tuple[Any, Any]:
    """Return the rows with targets before a share of the series, and those issued from then on."""
    border = round(share * len(setting.current_ma))
    return target < border, (target - setting.ahead >= border - 1) & (target < end)


def _refuse_too_short(series: Series, setting: _Setting, entries: list[Entry]) -> None:
    training, testing = _split(
        setting,
        make_rows(series.current_ma, setting.protocol, 0, setting.ahead).target,
        TRAINING_SHARE,
    )
    family = max((entry.family for entry in entries), key=models.least_rows)
    if training.sum() < (needed := models.least_rows(family)) or testing.sum() < _LEAST_TEST_ROWS:
        raise UserError(
            f"{series.name} is too short for {family}: it gives {training.sum()} rows to "
            "train on and "
            f"{testing.sum()} to test. That needs {needed} and {_LEAST_TEST_ROWS}, or about "
            f"{round((needed + 32 + setting.ahead) * EVERY / TRAINING_SHARE, -1):.0f} "
            "unbroken records."
        )


def _run(setting: _Setting, task: tuple[str, list[models.Settings], int]) -> dict[str, Any]:
    family, candidates, seed = task

    def forecast(
        settings: models.Settings, share: float, end: float = math.inf
    ) -> tuple[Any, Any, Floats]:
        rows = make_rows(
            setting.current_ma, setting.protocol, settings.get("depth", 0), setting.ahead
        )
        training, testing = _split(setting, rows.target, share, end)
        if not (training.any() and testing.any()):
            raise UserError(
                "A gap leaves no rows on one side of the split. Choose fewer settings, or "
                "another insulator."
            )
        predict = models.fit(family, settings, rows.x[training], rows.change_ma[training], seed)
        return rows, testing, predict(rows.x[testing])

    def validation_rmse(settings: models.Settings) -> float:
        end = round(TRAINING_SHARE * len(setting.current_ma))
        rows, held, change_ma = forecast(settings, TRAINING_SHARE * (1 - _VALIDATION_SHARE), end)
        return float(np.sqrt(np.mean((change_ma - rows.change_ma[held]) ** 2)))

    with threadpool_limits(1):
        choosing = len(candidates) > 1 or (
            setting.protocol == "causal" and family in ("gmdh", "anfis")
        )
        errors = list(map(validation_rmse, candidates)) if choosing else [math.nan]
        settings, started = candidates[int(np.argmin(errors))], time.perf_counter()
        rows, testing, change_ma = forecast(settings, TRAINING_SHARE)
        fit_s = time.perf_counter() - started
    true_ma = (rows.base_ma + rows.change_ma)[testing]
    error_ma, spread = change_ma - rows.change_ma[testing], true_ma.var()
    kept = slice(None, None, -(-len(true_ma) // _MOST_KEPT_POINTS))
    return {
        "settings": dict(settings),
        "rmse": float(np.sqrt(np.mean(error_ma**2))),
        "mae": float(np.abs(error_ma).mean()),
        "mape": float(np.abs(error_ma / true_ma).mean()) if true_ma.all() else math.nan,
        "r2": float(1 - np.mean(error_ma**2) / spread) if spread else math.nan,
        "fit_s": fit_s,
        "validation_rmse": min(errors),
        "p_value": diebold_mariano(error_ma**2 - rows.change_ma[testing] ** 2, setting.ahead),
        "gain": float(np.mean(rows.change_ma[testing] ** 2 - error_ma**2)),
        "curve": {
            "target": rows.target[testing][kept].tolist(),
            "observed": true_ma[kept].tolist(),
            "predicted": (true_ma + error_ma)[kept].tolist(),
        },
    }


def diebold_mariano(difference: Floats, ahead: int) -> float:
    """Return the two-sided p-value that two forecasters' losses differ by chance alone.

    Neighbouring losses are alike, so the variance is Newey and West's.
    """
    count, centred = len(difference), difference - difference.mean()
    lags = min(max(2 * ahead, round(count ** (1 / 3))), count - 1)
    variance = centred @ centred + 2 * sum(
        (1 - k / (lags + 1)) * centred[k:] @ centred[:-k] for k in range(1, lags + 1)
    )
    return math.erfc(abs(difference.sum()) / math.sqrt(2 * variance)) if variance > 0 else math.nan


def _summary(entry: Entry, runs: list[dict[str, Any]], protocol: Protocol) -> dict[str, Any]:
    rmse = np.array([run["rmse"] for run in runs])
    typical = runs[int(np.argsort(rmse)[len(runs) // 2])]
    verdict = None
    if protocol == "causal" and entry.family != "persistence":
        significant = typical["p_value"] < 0.05
        verdict = (
            "no clear difference"
            if not significant
            else "better"
            if typical["gain"] > 0
            else "worse"
        )
    return {
        "table": entry.table,
        "model": entry.model,
        "settings": typical["settings"],
        **{
            key: float(np.mean([run[key] for run in runs]))
            for key in ("rmse", "mae", "mape", "r2", "fit_s")
        },
        "looks_ahead": protocol == "published" and entry.filtered,
        "runs": len(runs),
        "rmse_median": float(np.median(rmse)),
        "rmse_deviation": float(rmse.std(ddof=1)) if len(runs) > 1 else None,
        "rmse_variance": float(rmse.var(ddof=1)) if len(runs) > 1 else None,
        "validation_rmse": typical["validation_rmse"],
        "p_value": typical["p_value"] if verdict else None,
        "against_persistence": verdict,
    }


def save_winners(study: Study, rig_path: Path) -> str:
    """Put the best GMDH and ANFIS settings, judged without the test part, into a rig file."""
    if study.protocol != "causal":
        raise UserError(
            "Only the causal protocol says what holds live, so only its settings can be saved."
        )
    keys = {
        "gmdh": {"layers": "gmdh_layers", "neurons": "gmdh_neurons"},
        "anfis": {"radius": "anfis_radius"},
    }
    changes: dict[str, Any] = {}
    for row in sorted(
        (r for r in study.results if r["validation_rmse"] > 0), key=lambda r: -r["validation_rmse"]
    ):
        family, settings = row["model"].removeprefix("wavelet-"), row["settings"]
        live_form = (
            settings.get("partition", "subtractive") == "subtractive"
            and settings.get("training", "hybrid") == "hybrid"
        )
        if family in keys and live_form:  # the best comes last, and so stays
            changes |= {
                name: settings[key]
                for key, name in (keys[family] | {"depth": "wavelet_depth"}).items()
                if key in settings
            }
    if not changes:
        raise UserError("This study has no GMDH, and no ANFIS of the live kind, to save.")
    rig = load_rig(rig_path)
    forecast = ForecastSettings.model_validate(rig.forecast.model_dump() | changes)
    save_settings(rig.model_copy(update={"forecast": forecast}), rig_path, like=rig_path)
    listed = ", ".join(f"{key} = {value}" for key, value in changes.items())
    return f"Saved in {rig_path.name}: {listed}. Check them with `labapp backtest --rig`."
