"""The live forecaster: its gain on real currents, and its restraint on very calm ones."""

import numpy as np
import pytest
import pywt

from labapp.backtest.skill import score_forecasts
from labapp.core import FORECAST_EVERY_S, Forecasts
from labapp.monitor.forecast import Forecaster
from labapp.monitor.forecast.resolution import resolution_ma, settle
from labapp.monitor.forecast.wavelet import haar_approximations, haar_detail_rms
from labapp.rig import ForecastSettings
from support import arcing

MEDIAN = Forecasts.COLUMNS.index("median_ma")
HOUR_S = 3600


def issued(current_ma, **settings):
    whole = len(current_ma) // FORECAST_EVERY_S * FORECAST_EVERY_S
    steps_ma = current_ma[:whole].reshape(-1, FORECAST_EVERY_S)
    return Forecaster.new(ForecastSettings(**settings)).feed(steps_ma)


def skills(current_ma):
    time_s = np.arange(len(current_ma), dtype=float)
    ends_s = time_s[FORECAST_EVERY_S - 1 :: FORECAST_EVERY_S]
    return score_forecasts(time_s, current_ma, Forecasts.of(ends_s, issued(current_ma)[:, None]), 0)


def scores(currents_ma, *names):
    """Return each named score as (currents, horizons)."""
    found = [skills(current_ma) for current_ma in currents_ma]
    return [np.array([[getattr(s, name) for s in each] for each in found]) for name in names]


def very_calm(seconds, seed):
    """Return currents near 0.1 mA by name, each also rounded to 1 % of that."""
    random = np.random.default_rng(seed)
    noise, other = random.standard_normal((2, seconds))
    hours = np.arange(seconds) / HOUR_S
    shares = {
        "flicker": 0.01 * (random.random(seconds) < 0.002),
        "noise of 0.01 %": 1e-4 * noise,
        "noise of 0.3 %": 3e-3 * noise,
        "drift": 0.02 * hours,
        "noisy drift": 0.02 * hours + 1e-3 * noise,
        "walk": 2e-4 * noise.cumsum(),
        "noisy walk": 2e-4 * noise.cumsum() + 1e-3 * other,
    }
    fine = {name: 0.1 * (1 + share) for name, share in shares.items()}
    return fine | {f"{name}, rounded": current_ma.round(3) for name, current_ma in fine.items()}


@pytest.mark.parametrize(("hours", "seed"), [(0.75, 0), (1, 1), (1, 2), (2, 3), (8, 4)])
def test_a_very_calm_current_is_never_forecast_much_worse_than_by_persistence(hours, seed):
    for name, current_ma in very_calm(round(hours * HOUR_S), seed).items():
        for skill in skills(current_ma):
            # Forecasts are stored in single precision, which a flat line would show.
            assert skill.mae_ma <= 1.05 * skill.persistence_mae_ma + 1e-8, (name, skill)


@pytest.mark.parametrize("seed", [2, 10])
def test_the_first_jumps_of_a_calm_current_are_not_taken_for_noise(seed):
    random = np.random.default_rng(seed)
    noise, rare = random.standard_normal(HOUR_S), random.random(HOUR_S) < 0.001
    for skill in skills(0.1 * (1 + np.cumsum(0.01 * rare * noise) + 0.0001 * noise)):
        assert skill.mae_ratio <= 1.05


@pytest.mark.parametrize("seed", range(6))
def test_a_current_that_has_just_become_very_calm_is_not_forecast_by_its_old_roughness(seed):
    noise, other = np.random.default_rng(seed).standard_normal((2, 2 * HOUR_S))
    current_ma = 0.1 + 0.001 * noise * (np.arange(2 * HOUR_S) < 1700) + 2e-5 * other
    for skill in skills(current_ma.round(4)):
        assert skill.mae_ratio <= 1.05


def test_a_flat_line_is_forecast_as_itself():
    assert issued(np.full(HOUR_S, 0.05))[120:, :, MEDIAN] == pytest.approx(0.05, rel=1e-12)


def test_noise_is_averaged_away():
    (ratios,) = scores([very_calm(4 * HOUR_S, 0)["noise of 0.3 %"]], "mae_ratio")
    assert (ratios < 0.85).all()


def test_a_flicker_is_not_expected_to_last():
    current_ma = 0.05 + 0.001 * (np.random.default_rng(0).random(4 * HOUR_S) < 0.05)
    assert np.median(np.abs(issued(current_ma)[-360:, 0, MEDIAN] - 0.05)) < 1e-12
    assert skills(current_ma)[0].mae_ratio < 0.75


@pytest.mark.parametrize("scale", [1000, 0.1])
def test_forecasts_do_not_depend_on_the_unit(scale):
    current_ma = np.r_[very_calm(2 * HOUR_S, 0)["noisy walk, rounded"], arcing(600).round(3)]
    current_ma[3000:3200] = np.nan
    usual, scaled = issued(current_ma), issued(scale * current_ma)
    np.testing.assert_allclose(scaled[..., :-1] / scale, usual[..., :-1], rtol=1e-6)


@pytest.mark.parametrize("setting", [{"wavelet": "haar"}, {"wavelet_depth": 3}])
def test_the_wavelet_settings_have_an_effect(setting):
    current_ma = arcing(HOUR_S)
    assert not np.allclose(issued(current_ma, **setting)[120:], issued(current_ma)[120:])


@pytest.mark.parametrize("level", [1, 2, 3])
def test_the_haar_coefficients_match_pywavelets(level):
    window = np.random.default_rng(0).standard_normal((1, 64))
    approximation, detail = pywt.swt(window[0], "haar", level, norm=True)[0]
    # PyWavelets puts a coefficient at the start of its span, and wraps the last ones around.
    unwrapped = slice(64 - 2**level + 1)
    assert haar_approximations(window, (level,)) == pytest.approx(approximation[unwrapped][-1])
    assert haar_detail_rms(window, level) == pytest.approx(np.sqrt(np.mean(detail[unwrapped] ** 2)))


def test_the_resolution_is_the_smallest_recent_change():
    steps_ma = np.array([[5, 5, 6, 6, 6], [6, np.nan, 9, 9, 7], [7] * 5, [7] * 5], float)
    assert resolution_ma(steps_ma, past_steps=2, count=3).tolist() == [1, 2, np.inf]


def test_settling_keeps_the_order_and_moves_nothing_far():
    change_ma = np.linspace(-3, 3, 601)
    settled_ma = settle(change_ma, np.array(0.5))
    assert (np.diff(settled_ma) >= 0).all()
    assert np.abs(settled_ma - change_ma).max() == pytest.approx(0.05)
    assert not settle(change_ma, np.array(np.inf)).any()


@pytest.fixture(scope="module")
def real(shared):
    """The three insulators, each up to its flashover."""
    columns = np.loadtxt(shared / "chamber" / "insulators_1_2_5.csv", delimiter=",").T
    return [columns[0, :63_245], columns[1], columns[2, :58_176]]


def test_the_targets_on_the_real_recording(real):
    ratios, coverage, interval = scores(real, "mae_ratio", "coverage", "interval_score_ratio")
    assert (ratios.mean(axis=0) <= [0.885, 0.945, 0.985]).all()
    assert (ratios[1] <= [0.95, 0.97, 0.98]).all()  # the calmest
    assert ((coverage >= 0.87) & (coverage <= 0.93)).all()
    assert interval.mean() <= 0.80


def test_the_gain_survives_a_coarser_recorder(real):
    coarse = [0.003 * np.rint(current_ma / 0.003) for current_ma in real]
    ratios, coverage = scores(coarse, "mae_ratio", "coverage")
    assert (ratios.mean(axis=0) <= [0.90, 0.96, 0.99]).all()
    assert ((coverage >= 0.87) & (coverage <= 0.93)).all()
