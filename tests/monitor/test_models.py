"""GMDH, ANFIS and the wavelet filter, against answers known by other means."""

import numpy as np
import pytest
import pywt

from labapp.monitor.forecast.anfis import Rules, fit_anfis, premise_gradient, subtractive_centres
from labapp.monitor.forecast.gmdh import fit_gmdh
from labapp.monitor.forecast.wavelet import packet_filter, past_only_weights


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


@pytest.fixture
def x():
    return np.random.default_rng(0).uniform(-1, 1, (900, 5))


def test_gmdh_finds_an_exact_quadratic_pair_among_idle_inputs(x):
    y = 2 - x[:, 1] + 3 * x[:, 1] * x[:, 3] + 0.5 * x[:, 3] ** 2
    model = fit_gmdh(x[:600], y[:600])
    assert model.layers[0].pairs[:, 0].tolist() == [1, 3]
    assert rmse(model.predict(x[600:]), y[600:]) < 1e-6


def test_a_gmdh_neuron_is_the_weighted_least_squares_fit(x):
    random = np.random.default_rng(1)
    u, v, weights = x[:, 0], x[:, 1], random.uniform(0.1, 3, len(x))
    y = np.sin(2 * u) * v + random.normal(0, 0.1, len(x))
    design = np.column_stack([u**0, u, v, u * u, v * v, u * v])
    root = np.sqrt(weights)
    expected = design @ np.linalg.lstsq(design * root[:, None], y * root)[0]
    np.testing.assert_allclose(
        fit_gmdh(x[:, :2], y, weights).predict(x[:, :2]), expected, atol=1e-6
    )


def test_more_gmdh_layers_reach_what_one_pair_cannot(x):
    y = x[:, 0] * x[:, 1] + x[:, 2] * x[:, 3]
    one, three = (fit_gmdh(x[:600], y[:600], max_layers=n).predict(x[600:]) for n in (1, 3))
    assert rmse(three, y[600:]) < 0.2 * rmse(one, y[600:])


def test_gmdh_selects_on_the_checking_rows_not_the_learning_rows(x):
    y = np.where(np.arange(900) < 630, 1.0, 0.0) * x[:, 0] + 0.6 * x[:, 4]
    assert 0 not in fit_gmdh(x, y, max_layers=1).layers[0].pairs[:, 0]


def test_subtractive_clustering_finds_separate_clouds():
    true = np.array([[0.1, 0.1], [0.5, 0.9], [0.9, 0.2]])
    points = np.repeat(true, 70, axis=0) + np.random.default_rng(0).normal(0, 0.02, (210, 2))
    found = subtractive_centres(points, radius=0.3, max_rules=10)
    np.testing.assert_allclose(found[found[:, 0].argsort()], true, atol=0.02)


def test_anfis_gradient_matches_finite_differences():
    random = np.random.default_rng(2)
    inputs, outputs = random.normal(0, 0.3, (3, 40)), random.normal(size=(4, 40))
    y, weights = random.normal(size=40), random.uniform(0.5, 2, 40)
    point = np.array([random.normal(0, 0.3, (4, 3)), np.log(random.uniform(0.2, 0.5, (4, 3)))])

    def loss(at):
        strength = np.exp(-0.5 * (((inputs.T[:, None] - at[0]) / np.exp(at[1])) ** 2).sum(axis=2)).T
        return 0.5 * weights @ ((strength * outputs).sum(axis=0) / strength.sum(axis=0) - y) ** 2

    steps = 1e-6 * np.eye(24).reshape(24, 2, 4, 3)
    expected = [(loss(point + step) - loss(point - step)) / 2e-6 for step in steps]
    rules = Rules(point[0], np.exp(point[1]))
    firing = rules.firing(inputs)
    error = (firing * outputs).sum(axis=0) - y
    got = premise_gradient(rules, inputs, firing, outputs, weights * error)
    np.testing.assert_allclose(np.ravel(got), expected, rtol=1e-5, atol=1e-7)


def test_anfis_learns_mackey_glass_and_its_gradient_steps_help():
    series = np.full(14_000, 1.2)
    for t in range(170, len(series) - 1):  # Euler steps of 0.1, with a delay of 17
        late = series[t - 170]
        series[t + 1] = series[t] + 0.1 * (0.2 * late / (1 + late**10) - 0.1 * series[t])
    s = series[2000::10]
    x, y = np.column_stack([s[lag : lag + 1000] for lag in (0, 6, 12, 18)]), s[24:1024]
    first, trained = (
        rmse(fit_anfis(x[:500], y[:500], epochs=n).predict(x[500:]), y[500:]) for n in (1, 40)
    )
    assert trained < 0.03 * y.std()
    assert trained < 0.8 * first


@pytest.mark.parametrize("fit", [fit_gmdh, fit_anfis])
def test_constant_data_and_distant_inputs_give_finite_answers(fit, x):
    assert fit(np.ones((80, 3)), np.full(80, 2.0)).predict(np.ones((2, 3))) == pytest.approx(2)
    assert np.isfinite(fit(x, x[:, 0] ** 2).predict(1e3 * x)).all()


def test_the_packet_filter_keeps_the_wavelet_approximation():
    series = np.random.default_rng(0).normal(size=32)
    approximation, *details = pywt.wavedec(series, "db4", level=2)
    expected = pywt.waverec([approximation, *map(np.zeros_like, details)], "db4")
    np.testing.assert_allclose(packet_filter(series, "db4", 2), expected, atol=1e-12)
    np.testing.assert_allclose(series @ past_only_weights(32, "db4", 2), expected, atol=1e-12)
