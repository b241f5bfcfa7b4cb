import numpy as np
import pytest

from labapp.core import Records, Wiring
from labapp.testlog import State
from onsets import ONSET_S, SHAPES, onset
from support import (
    arcing,
    calm,
    first_time,
    flashover_times,
    monitored,
    new_monitor,
    rig_with,
    simulated_records,
    state_of,
    states,
)


def spiky(seconds, share):
    random = np.random.default_rng(0)
    return calm(seconds) * np.where(
        random.random(seconds) < share, random.uniform(1.2, 3, seconds), 1
    )


@pytest.mark.parametrize(
    "current_ma",
    [
        np.r_[calm(1000), calm(1000, 0.25)],
        np.r_[calm(1000), calm(1000) * (1.2 + 0.5 * np.exp(-np.arange(1000) / 60))],
        np.r_[np.zeros(1000), calm(1000)],
        np.r_[calm(1000, 0.0005), np.linspace(0.0005, 0.1, 40), calm(1000)],
        np.r_[calm(1000), np.linspace(0.1, 0.001, 40), calm(1000, 0.001)],
        spiky(6000, 0.15),
        0.035 + 0.001 * np.random.default_rng(0).integers(-1, 2, 6000),
        0.035 + np.random.default_rng(0).normal(0, 0.0005, 6000),
    ],
    ids=["step", "overshoot", "switch-on", "ramp up", "ramp down", "spikes", "flicker", "noise"],
)
def test_what_is_not_arcing_raises_no_warning(current_ma):
    assert {State.WARNING, State.FLASHED_OVER}.isdisjoint(states(monitored(current_ma)))


def test_a_step_raises_a_watch_that_says_why_and_then_clears():
    output = monitored(np.r_[calm(2000), calm(2000, 0.15)])
    assert states(output) == [State.WATCH, State.NORMAL]
    assert 2000 < output.events[0].time_s < 2015
    assert "above its recent level of 0.1 mA" in output.events[0].text


@pytest.mark.parametrize("forecasts", [True, False])
@pytest.mark.parametrize(("unrest", "within_s"), [(0.15, 30), (0.03, 100)])
@pytest.mark.parametrize("rise", [1, 3])
def test_arcing_warns_with_or_without_a_rise_or_a_forecast(forecasts, unrest, within_s, rise):
    rising = np.minimum(np.linspace(1, 5, 300), rise)
    output = monitored(np.r_[calm(1000), rising * arcing(300, 0.1, unrest)], forecasts=forecasts)
    assert 1000 < first_time(output) < 1000 + within_s
    assert states(output)[-1] is State.WARNING


def test_the_forecast_brings_a_warning_forward_on_a_current_that_was_never_calm():
    current_ma = np.r_[arcing(1500, 0.1, unrest=0.008), arcing(300, 0.115, unrest=0.04)]
    with_it, without = monitored(current_ma), monitored(current_ma, forecasts=False)
    assert first_time(with_it) < first_time(without) - 15
    assert "forecast" in next(e.text for e in with_it.events if state_of(e) is State.WARNING)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("swing", [0.03, 0.05, 0.1])
def test_a_calm_specimen_that_begins_to_arc_is_warned_of_within_30_s(shape, swing):
    delays_s = [
        first_time(monitored(onset(shape, swing, seed), forecasts=False)) - ONSET_S
        for seed in range(8)
    ]
    assert min(delays_s) > 0
    assert sum(delay_s <= 30 for delay_s in delays_s) >= 6
    assert np.median(delays_s) <= 25


@pytest.mark.parametrize("forecasts", [True, False])
def test_a_warning_stays_while_the_current_is_high_and_climbing(forecasts):
    climbing = calm(700, 1.0) * np.linspace(0.1, 0.115, 700)
    current_ma = np.r_[calm(2000, 0.068), arcing(50, 0.086, 0.04), climbing]
    output = monitored(current_ma.round(3), forecasts=forecasts)
    assert first_time(output) < 2030
    assert states(output)[-1] is State.WARNING
    assert states(output).count(State.WARNING) == 1


def test_a_warning_stays_through_a_slow_climb_that_the_baseline_follows():
    climbing = calm(2000, 0.28) * np.linspace(1, 1.3, 2000)
    output = monitored(np.r_[calm(900, 0.2), arcing(100, 0.28), climbing])
    assert states(output)[-1] is State.WARNING


def test_white_arcing_from_the_start_is_known_by_the_quiet_neighbour():
    white = np.random.default_rng(0).normal(0.2, 0.016, 300)
    assert first_time(monitored(np.column_stack([white, calm(300)]))) < 130


def test_a_warning_clears_once_a_high_current_has_long_been_steady():
    output = monitored(np.r_[calm(2000, 0.068), arcing(50, 0.086, 0.04), calm(1500, 0.1)])
    assert State.WARNING in states(output)
    assert states(output)[-1] is State.NORMAL


@pytest.mark.parametrize("unrest", [0.03, 0.15])
def test_arcing_from_the_first_record_is_not_taken_for_the_recorders_noise(unrest):
    assert first_time(monitored(arcing(400, unrest=unrest).round(3))) < 130


def test_a_rise_on_all_positions_at_once_is_the_chambers_doing():
    rise = np.r_[np.ones(2000), np.full(1000, 1.6)]
    calms = np.column_stack([calm(3000, 0.05 * n, seed=n) for n in (1, 2, 3)])
    assert not monitored(calms * rise[:, None]).events
    alone = monitored(calms * np.column_stack([rise, rise, rise**2]))
    assert {(event.position, state_of(event)) for event in alone.events} == {
        (3, State.WATCH),
        (3, State.NORMAL),
    }


def test_the_same_arcing_on_every_position_is_not_excused_for_long():
    one = np.r_[calm(1000), arcing(300, 0.1)]
    output = monitored(np.column_stack([one, 2 * one, 3 * one]))
    assert first_time(output) < 1100


@pytest.mark.parametrize("interval_s", [0.1, 0.5, 1.05, 1.5, 2])
@pytest.mark.parametrize("jitter", [0, 0.3])
def test_logs_at_other_intervals_warn_and_find_the_flashover(interval_s, jitter):
    each_second = np.r_[calm(1000), arcing(120, 0.12), 3.0, 3.0, 3.0, np.zeros(60)]
    time_s = np.arange(0.0, 1170, interval_s)
    time_s += jitter * interval_s * np.random.default_rng(0).uniform(0, 1, len(time_s))
    output = monitored(each_second[time_s.astype(int)], time_s, interval_s=interval_s)
    assert 1000 < first_time(output) < 1040
    assert flashover_times(output.events, 1) == [pytest.approx(1122, abs=2)]
    assert np.diff(output.forecasts.time_s) == pytest.approx(5, abs=1.3)


def test_a_warning_outlasts_a_lull_and_clears_when_all_is_calm():
    current_ma = np.r_[calm(1000), arcing(200, 0.1), calm(100), arcing(200, 0.1), calm(900)]
    assert states(monitored(current_ma)).count(State.WARNING) == 1
    assert states(monitored(current_ma))[-1] is State.NORMAL


def test_a_warning_does_not_last_through_the_night_and_comes_back_after_it():
    time_s = np.r_[np.arange(1200), 50_000 + np.arange(100)]
    events = monitored(np.r_[calm(1000), arcing(300)], time_s).events
    night = [event for event in events if 1200 < event.time_s < 50_000]
    assert night[-1].state is State.NORMAL
    assert "nothing is being measured" in night[-1].text
    assert events[-1].state is State.WARNING
    assert events[-1].time_s < 50_030


@pytest.mark.parametrize(
    ("limit", "state", "word"),
    [
        ("watch_limit_ma", State.WATCH, "current"),
        ("warning_limit_ma", State.WARNING, "current"),
        ("forecast_limit_ma", State.WARNING, "forecast"),
    ],
)
def test_fixed_limits(limit, state, word):
    slow_rise = np.linspace(0.1, 0.12, 4000)
    assert not monitored(slow_rise).events
    (event,) = monitored(slow_rise, **{limit: 0.115}).events
    assert state_of(event) is state
    assert f"Limit: the {word}" in event.text
    assert 2600 < event.time_s < 3010


def waveform_rig(**programme):
    one = [{"name": "A", "shunt_ohm": 1000}]
    return rig_with(insulators=one, sample_rate_hz=2000, simulator={"mishaps": False, **programme})


def test_switching_on_and_a_salinity_step_raise_no_warning():
    rig = waveform_rig(salinity_kg_m3=[0.5, 4], step_s=700, voltage_on_s=100)
    output = new_monitor().feed(simulated_records(rig, 1400, seed=0)[0])
    texts = [event.text for event in output.events if state_of(event)]
    assert texts[:2] == ["The voltage is off.", "Current flows again."]
    assert State.WARNING not in states(output)


def test_arcing_during_a_salinity_step_warns_even_with_a_broken_divider_lead():
    records, source = simulated_records(
        waveform_rig(salinity_kg_m3=[2, 900], step_s=200), 1000, seed=1
    )
    broken = {"flags": records["flags"] | 4, "phase_deg": records["phase_deg"] * np.nan}
    blind = Records({**records.columns, **broken, "voltage_kv": 0.0005 * records["voltage_kv"]})
    (flashover,) = source.chamber.flashovers
    for each in (records, blind):
        output = new_monitor(wiring=Wiring(8.66)).feed(each)
        assert flashover_times(output.events, 1) == [pytest.approx(flashover.start_s, abs=0.02)]
        assert states(output)[-2:] == [State.WARNING, State.FLASHED_OVER]
