"""The live forecast's skill on the real recording, and what each part of it is worth.

A part is taken out by patching it here, so the product needs no switch for it.
"""

from collections import defaultdict
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np

from common import real_recording, records_of, table
from labapp.backtest import backtest_records
from labapp.core import Table, median_present, trailing
from labapp.monitor.forecast import features, horizon, live, trust
from labapp.rig import AlarmSettings, ForecastSettings
from labapp.testlog import Header

NAMES = ("1", "2", "5")
WAVELET_INPUTS = ("packet", "approximation", "detail")
PLAIN_INPUTS = 7  # the columns of `lags_and_medians`
RESOLUTION_MA = 0.001


def skills(current_ma, **settings):
    """Return each insulator's skill at each horizon, as `labapp backtest` scores it."""
    header = Header(origin="imported", names=NAMES)
    result = backtest_records(
        header, records_of(current_ma), ForecastSettings(**settings), AlarmSettings()
    )
    return [insulator.skills for insulator in result.insulators]


def each(scores, name):
    return np.array([[getattr(skill, name) for skill in insulator] for insulator in scores])


def cell(values, style=".3f"):
    return ", ".join(f"{value:{style}}" for value in values)


def lags_and_medians(steps_ma, count):
    """Return the four records before the newest, and medians over 15 s, 30 s and 2 min."""
    middle = median_present(steps_ma)
    medians = [median_present(trailing(middle, steps, count)) for steps in (3, 6, 24)]
    return np.column_stack([steps_ma[-count:, :-1], *medians])


def without(*groups, plain=False):
    """Drop the inputs whose names start with `groups`; `plain` adds lags and medians instead."""
    kept = [n for n, name in enumerate(features.INPUTS) if not name.startswith(groups)]

    def describe(steps_ma, count, settings):
        steps = features.describe(steps_ma, count, settings)
        inputs = steps["inputs"][:, kept]
        if plain:
            added = lags_and_medians(steps_ma, count) - steps["anchor_ma"][:, None]
            added = np.nan_to_num(added / steps["roughness_ma"][:, None])
            limit = features._SOFT_LIMIT
            inputs = np.column_stack([inputs, limit * np.tanh(added / limit)])
        return Table({**steps.columns, "inputs": inputs})

    return patch.multiple(live, describe=describe, INPUTS=range(len(kept) + PLAIN_INPUTS * plain))


def no_settling():
    return patch.object(horizon, "settle", lambda change_ma, _: change_ma)


def full_trust():
    return patch.object(trust.Trust, "feed", lambda _, modelled_ma, __: np.ones(len(modelled_ma)))


def skill_rows(scores):
    columns = [
        (1000 * each(scores, "persistence_mae_ma"), ".2f"),
        (each(scores, "mae_ratio"), ".3f"),
        (100 * each(scores, "coverage"), ".1f"),
        (each(scores, "interval_score_ratio"), ".2f"),
    ]
    for index, name in enumerate(NAMES):
        yield [name, *(cell(values[index], style) for values, style in columns)]
    yield ["Mean", *(cell(values.mean(axis=0), style) for values, style in columns)]


def ablation_rows(real_ma):
    for name, change, settings in [
        ("As shipped", nullcontext(), {}),
        ("Without the Haar approximations", without("approximation"), {}),
        ("Without the detail energies", without("detail"), {}),
        ("Without the packet filter", without("packet"), {}),
        ("Without any wavelet input", without(*WAVELET_INPUTS), {}),
        ("Lags and running medians in their place", without(*WAVELET_INPUTS, plain=True), {}),
        ("Without settling", no_settling(), {}),
        ("Always full trust", full_trust(), {}),
        ('`wavelet = "haar"`', nullcontext(), {"wavelet": "haar"}),
        ("`wavelet_depth = 4`", nullcontext(), {"wavelet_depth": 4}),
        ("`refit_s = 600`", nullcontext(), {"refit_s": 600}),
    ]:
        with change:
            ratios = each(skills(real_ma, **settings), "mae_ratio")
        yield [name, cell(ratios.mean(axis=0)), cell(ratios[NAMES.index("2")])]


def altered_rows(real_ma):
    def coarser(times):
        return np.floor(np.rint(real_ma / RESOLUTION_MA) / times + 0.5) * times * RESOLUTION_MA

    noise_ma = np.random.default_rng(0).normal(0, RESOLUTION_MA / 2, real_ma.shape)
    # A flashover's marker and the zeros after it stay as they are.
    flowing = (real_ma > 0) & (real_ma != 1)
    held_ma = np.repeat(real_ma[::2], 2, axis=0)
    for name, current_ma in [
        ("3 times coarser", np.where(flowing, coarser(3), real_ma)),
        ("5 times coarser", np.where(flowing, coarser(5), real_ma)),
        ("Noise of half the resolution added", np.where(flowing, real_ma + noise_ma, real_ma)),
        ("Every other record held for 2 s", np.where(flowing, held_ma, real_ma)),
        ("Only hours 4 to 14, which are calm", real_ma[4 * 3600 : 14 * 3600]),
        ("The first 14 h, backwards", real_ma[14 * 3600 :: -1]),
    ]:
        scores = skills(current_ma)
        ratios, inside = each(scores, "mae_ratio"), 100 * each(scores, "coverage")
        yield [
            name,
            cell(ratios.mean(axis=0)),
            f"{ratios.max():.3f}",
            f"{inside.min():.1f} to {inside.max():.1f}",
        ]


def calm_currents(seconds, seed):
    """Return made-up currents near 0.1 mA by name, as three columns: fine, coarse and coarser."""
    random = np.random.default_rng(seed)
    noise, rare = random.standard_normal(seconds), random.random(seconds) < 0.001
    for name, share in [
        ("Flat, with rare flicker of 1 %", 0.01 * rare),
        ("White noise of 0.3 %", 0.003 * noise),
        ("Drift of 2 % an hour, noise of 0.1 %", np.arange(seconds) / 180_000 + 0.001 * noise),
        ("Random walk of 0.02 % a second", np.cumsum(0.0002 * noise)),
        ("Rare jumps of 1 %, noise of 0.01 %", np.cumsum(0.01 * rare * noise) + 0.0001 * noise),
    ]:
        fine_ma = 0.1 * (1 + share)
        yield name, np.column_stack([fine_ma, fine_ma.round(4), fine_ma.round(3)])


def calm_rows():
    ratios = defaultdict(list)
    for seed, hours in enumerate([1] * 20 + [2] * 10 + [8] * 3):
        for name, current_ma in calm_currents(3600 * hours, seed):
            ratios[name].extend(each(skills(current_ma), "mae_ratio"))
    for name, found in ratios.items():
        worse = (np.array(found) > 1.05).any(axis=1).sum()
        mean, worst = np.nanmean(found, axis=0), np.nanmax(found, axis=0)
        yield [name, cell(mean, ".2f"), cell(worst, ".2f"), f"{worse} of {len(found)}"]


if __name__ == "__main__":
    real_ma = real_recording()
    scores = skills(real_ma)
    table(
        "Skill at 5, 60 and 300 s",
        ["Insulator", "Persistence MAE (µA)", "MAE ratio", "In the band (%)", "Interval ratio"],
        skill_rows(scores),
    )
    print(f"\nMean interval ratio: {each(scores, 'interval_score_ratio').mean():.3f}")
    for model in ("gmdh", "anfis"):
        print(f"{model.upper()} alone: {cell(each(scores, f'{model}_mae_ratio').mean(axis=0))}")
    table("Ablation", ["Forecaster", "Mean MAE ratio", "Insulator 2"], ablation_rows(real_ma))
    table(
        "The recording, altered",
        ["Recording", "Mean MAE ratio", "Worst ratio", "In the band (%)"],
        altered_rows(real_ma),
    )
    table(
        "Very calm currents, simulated",
        ["Current", "Mean MAE ratio", "Worst", "Runs above 1.05"],
        calm_rows(),
    )
