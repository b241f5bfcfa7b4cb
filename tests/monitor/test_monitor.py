"""What must hold for any records: no looking ahead, no dependence on blocks, no wild forecast."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labapp.core import Forecasts
from labapp.monitor.forecast import Forecaster
from labapp.monitor.pipeline import Monitor
from labapp.testlog import Kind, State
from support import arcing, calm, fault_of, first_time, monitored, new_monitor, records_of, states


@pytest.fixture(scope="module")
def eventful():
    """Two insulators with coarse steps, holes, a night's gap, arcing, a flashover and a return."""
    failing = np.r_[calm(1200), calm(300, 0.15), arcing(400), 3.0, np.zeros(99), calm(400)]
    other = np.r_[np.zeros(100), calm(2300, 0.05, seed=1)]
    current_ma = np.column_stack([failing, other]).round(3)
    random = np.random.default_rng(0)
    current_ma[random.integers(0, 1800, 30), random.integers(0, 2, 30)] = np.nan
    time_s = np.arange(2400.0) + 50_003 * (np.arange(2400) > 1700) + 3 * (np.arange(2400) > 900)
    records = records_of(current_ma, time_s)
    whole = new_monitor(2).feed(records)
    assert set(states(whole)) == set(State)
    return records, whole


def assert_same(outputs, expected):
    assert [event for output in outputs for event in output.events] == expected.events
    forecasts = Forecasts.join([output.forecasts for output in outputs])
    for name, column in expected.forecasts.columns.items():
        np.testing.assert_allclose(forecasts[name], column, rtol=1e-6, err_msg=name)


@settings(max_examples=12)
@given(cuts=st.lists(st.integers(0, 2400), max_size=25))
def test_block_size_does_not_matter(eventful, cuts):
    records, whole = eventful
    monitor = new_monitor(2)
    assert_same(
        [monitor.feed(records.rows(rows)) for rows in np.split(np.arange(2400), sorted(cuts))],
        whole,
    )


def test_one_record_at_a_time_gives_the_same(eventful):
    records, whole = eventful
    monitor = new_monitor(2)
    assert_same([monitor.feed(records.rows(slice(n, n + 1))) for n in range(2400)], whole)


@settings(max_examples=15)
@given(cut=st.integers(1, 2399), factor=st.sampled_from([0, 0.3, 20, np.nan]))
def test_later_records_never_change_an_earlier_output(eventful, cut, factor):
    records, whole = eventful
    changed_ma = records["rms_ma"].copy()
    changed_ma[cut:] *= factor
    changed, last_s = monitored(changed_ma, records.time_s), records.time_s[cut - 1]
    before = [[e for e in output.events if e.time_s <= last_s] for output in (changed, whole)]
    assert before[0] == before[1]
    for name, column in whole.forecasts.columns.items():
        early = whole.forecasts.time_s <= last_s
        np.testing.assert_allclose(changed.forecasts[name][early], column[early], rtol=1e-6)


@settings(max_examples=8)
@given(cut=st.integers(0, 2400))
def test_a_restored_monitor_carries_on_as_if_nothing_happened(eventful, cut):
    records, whole = eventful
    monitor = new_monitor(2)
    first = monitor.feed(records.rows(slice(cut)))
    assert_same(
        [first, Monitor.restore(monitor.save()).feed(records.rows(slice(cut, None)))], whole
    )


def test_state_of_another_version_is_refused():
    with pytest.raises(ValueError, match="format_version"):
        Monitor.restore(new_monitor().save().replace('"format_version":2', '"format_version":1'))


@pytest.mark.parametrize(
    "current_ma",
    [
        np.full(3000, 0.05),
        np.r_[np.full(1500, 0.05), np.full(1500, 0.1)],
        np.r_[calm(1500), calm(40, 2.0), calm(1460)],
        np.r_[calm(700), calm(1300, 2.0), calm(1000)],
        np.r_[calm(1000), np.full(900, np.nan), calm(1100, 0.3)],
        np.geomspace(0.01, 100, 3000),
        arcing(3000, unrest=0.5),
    ],
    ids=["flat", "step", "surge", "long surge", "gap", "ramp", "wild"],
)
def test_forecasts_stay_ordered_positive_and_bounded(current_ma):
    forecasts = monitored(current_ma).forecasts
    due = (forecasts.time_s > 600) & ~np.isnan(current_ma[4::5])
    lower, median, upper = (forecasts[name][due, 0] for name in Forecasts.COLUMNS[:3])
    assert ((lower >= 0) & (lower <= median) & (median <= upper)).all()
    highest = np.fmax.accumulate(current_ma)[4::5][due, None]
    assert (median <= 1.5001 * highest).all()
    assert (upper <= 3.0001 * highest).all()
    assert np.isnan(forecasts["median_ma"][~due]).all()


def test_the_models_learn_a_pattern_that_persistence_cannot():
    current_ma = calm(9000) * (1 + 0.1 * np.sin(2 * np.pi * np.arange(9000) / 240))
    forecasts = monitored(current_ma).forecasts
    means = current_ma.reshape(-1, 5).mean(axis=1)
    for model in ("gmdh_ma", "anfis_ma", "median_ma"):
        error = np.abs(forecasts[model][600:-12, 0, 1] - means[612:]).mean()
        assert error < 0.7 * np.abs(means[600:-12] - means[612:]).mean()
    assert forecasts["error_ratio"][-1, 0, 1] < 0.7


def test_a_forecast_does_not_bridge_a_gap():
    time_s = np.r_[np.arange(2000), 50_000 + np.arange(100)]
    forecasts = monitored(np.r_[calm(2000, 0.3), calm(100, 0.05)], time_s).forecasts
    assert not ((forecasts.time_s > 2000) & (forecasts.time_s < 50_000)).any()
    assert forecasts["median_ma"][forecasts.time_s > 50_000] == pytest.approx(0.05, rel=0.03)


def test_a_failing_forecaster_raises_a_fault_and_the_warning_still_comes(monkeypatch):
    monkeypatch.setattr(Forecaster, "feed", lambda *_: 1 / 0)
    output = monitored(np.r_[calm(900), arcing(100)])
    assert [fault_of(e) for e in output.events if e.kind is Kind.FAULT] == ["forecaster"]
    assert 900 < first_time(output) < 930
