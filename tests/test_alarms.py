import numpy as np
import pytest

from labapp.alarms import Board
from labapp.records import Event, Kind, Records, State, fault_event, flashover_times
from support import (
    arcing,
    calm,
    first_time,
    monitored,
    new_monitor,
    rig_with,
    simulated_records,
    states,
)

DEAD = np.zeros(30)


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


def test_the_forecast_brings_a_warning_forward():
    current_ma = np.r_[calm(1500), arcing(300, 0.115, unrest=0.04)]
    with_it, without = monitored(current_ma), monitored(current_ma, forecasts=False)
    assert first_time(with_it) < first_time(without) - 15
    assert "forecast" in next(e.text for e in with_it.events if e.state is State.WARNING)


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


@pytest.mark.parametrize("scale", [0.001, 1, 1000])
@pytest.mark.parametrize(
    ("current_ma", "flashovers_s", "last"),
    [
        (np.r_[calm(300), 2.0, DEAD], [300], State.FLASHED_OVER),
        (np.r_[calm(300), 2.0, 0.09, DEAD + 0.0004], [301], State.FLASHED_OVER),
        (np.r_[calm(300), 2.0, np.nan, DEAD], [300], State.FLASHED_OVER),
        (np.r_[calm(900, 0.0004), calm(900), 2.0, DEAD + 0.0004], [1800], State.FLASHED_OVER),
        (np.r_[calm(300), 2.0, DEAD, calm(300), 2.0, DEAD], [300, 631], State.FLASHED_OVER),
        (np.r_[calm(300), 2.0, DEAD, 5.0, DEAD], [300], State.FLASHED_OVER),
        (np.r_[calm(300), DEAD], [], State.DISCONNECTED),
        (np.r_[calm(300), arcing(200), DEAD], [], State.DISCONNECTED),
        (np.r_[calm(300), 50.0, calm(10), DEAD], [], State.DISCONNECTED),
        (np.r_[calm(300), 50.0, 0, 0, calm(300)], [], None),
        (np.r_[calm(300), calm(100, 5.0), 50.0, calm(600)], [], State.NORMAL),
        (DEAD, [], State.DISCONNECTED),
    ],
    ids=[
        "surge", "over two records", "then a hole", "after a late switch-on", "twice",
        "then a blip", "switch-off", "off while arcing", "off after a surge", "drop-out",
        "survived", "never on",
    ],
)  # fmt: skip
def test_only_a_surge_followed_by_a_dead_channel_is_a_flashover(
    current_ma, flashovers_s, last, scale
):
    output = monitored(scale * current_ma, forecasts=False)
    assert flashover_times(output.events, 1) == flashovers_s
    assert [None, *states(output)][-1] is last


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
    assert event.state is state
    assert f"Limit: the {word}" in event.text
    assert 2600 < event.time_s < 3010


def waveform_rig(**programme):
    one = [{"name": "A", "shunt_ohm": 1000}]
    return rig_with(insulators=one, sample_rate_hz=2000, simulator=programme)


def test_switching_on_and_a_salinity_step_raise_no_warning():
    rig = waveform_rig(salinity_kg_m3=[0.5, 4], step_s=700, voltage_on_s=100)
    output = new_monitor().feed(simulated_records(rig, 1400, seed=0)[0])
    assert output.events[0].text == "The voltage is off."
    assert output.events[1].text == "Current flows again."
    assert State.WARNING not in states(output)


def test_arcing_during_a_salinity_step_warns_even_with_a_broken_divider_lead():
    records, source = simulated_records(
        waveform_rig(salinity_kg_m3=[2, 900], step_s=200), 1000, seed=1
    )
    blind = Records(
        {
            **records.columns,
            "flags": records["flags"] | 4,
            "phase_deg": records["phase_deg"] * np.nan,
        }
    )
    for output in (new_monitor().feed(records), new_monitor().feed(blind)):
        assert flashover_times(output.events, 1) == [source.chamber.flashovers_s[1]]
        assert states(output)[-2:] == [State.WARNING, State.FLASHED_OVER]


def change(time_s, state):
    return Event(time_s, Kind.STATE, "", 1, {"state": state.value})


def test_alarms_latch_until_acknowledged_and_only_those_on_screen_are():
    board = Board()
    board.feed([change(1, State.WATCH), change(2, State.NORMAL), fault_event(3, "no data", "")])
    assert [(a.name, a.active) for a in board.unacknowledged] == [
        ("watch", False),
        ("no data", True),
    ]
    board.feed([change(4, State.WARNING), Event(5, Kind.ACKNOWLEDGED, "", 0, {"events_seen": 3})])
    assert [alarm.name for alarm in board.unacknowledged] == ["warning"]
    assert board.feed([change(6, State.WATCH)]) == []
