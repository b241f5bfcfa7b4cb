"""Flashovers, outages and washes where there are only RMS values."""

import numpy as np
import pytest

from labapp.core import Records, Wiring
from labapp.monitor.detection.screen import Screen
from labapp.testlog import Kind, State
from support import (
    after,
    arcing,
    calm,
    first_time,
    flashover_times,
    monitored,
    new_monitor,
    records_of,
    state_of,
    states,
    unsettled,
)

DEAD = np.zeros(30)
FLASHED, OFF, NORMAL = State.FLASHED_OVER, State.DISCONNECTED, State.NORMAL


def hum(seconds, level_ma=0.001):
    return level_ma * np.random.default_rng(seconds).normal(1, 0.05, seconds)


def noise(seconds):
    return np.random.default_rng(seconds).normal(0, 0.0005, seconds)


CASES = {
    "surge": (np.r_[calm(300), 2.0, DEAD], [300], FLASHED),
    "over two records": (np.r_[calm(300), 2.0, 0.09, DEAD + 0.0004], [301], FLASHED),
    "burning for seconds": (np.r_[calm(300), np.full(6, 9.0), DEAD], [305], FLASHED),
    "after a runaway": (np.r_[calm(300), 0.2, 0.4, 0.8, 1.6, 3.2, DEAD], [304], FLASHED),
    "then a hole": (np.r_[calm(300), 2.0, np.nan, DEAD], [300], FLASHED),
    "slow transducer": (np.r_[calm(300), 5 * np.exp(-np.arange(40)) + 0.001], [300], FLASHED),
    "strong hum": (np.r_[calm(300), 5.0, hum(30, 0.025)], [300], FLASHED),
    "off after a usual spike": (np.r_[np.tile([*calm(9), 0.3], 30), DEAD], [], OFF),
    "wetted, then off": (np.r_[calm(300), np.linspace(0.1, 0.6, 10), calm(10, 0.6), DEAD], [], OFF),
    "then noise": (np.r_[calm(300), 2.0, noise(20_000)], [300], FLASHED),
    "late switch-on": (np.r_[hum(900), calm(900), 2.0, hum(30)], [1800], FLASHED),
    "soon after switch-on": (np.r_[hum(90), calm(20), 2.0, hum(30)], [110], FLASHED),
    "twice": (np.r_[calm(300), 2.0, DEAD, calm(300), 2.0, DEAD], [300, 631], FLASHED),
    "one-second outage": (np.r_[calm(300), 50.0, 0, calm(300)], [300], NORMAL),
    "two short outages": (
        np.r_[calm(300), 5.0, 0, 0, calm(12), 5.0, 0, calm(9)],
        [300, 315],
        NORMAL,
    ),
    "as the test ends": (np.r_[calm(300), 2.0, 0], [300], FLASHED),
    "switch-off": (np.r_[calm(300), DEAD], [], OFF),
    "switch-off to hum": (np.r_[calm(300), hum(300)], [], OFF),
    "switch-off to noise": (np.r_[calm(300), np.abs(noise(20_000))], [], OFF),
    "off while arcing": (np.r_[calm(300), arcing(200), DEAD], [], OFF),
    "off after a surge": (np.r_[calm(300), 50.0, calm(10), DEAD], [], OFF),
    "short higher run": (np.r_[calm(300), DEAD, calm(15, 0.25), DEAD], [], OFF),
    "short higher run in hum": (np.r_[calm(300), hum(30), calm(15, 0.25), hum(30)], [], OFF),
    "two seconds on": (np.r_[calm(300), DEAD, 0.25, 0.25, DEAD], [], OFF),
    "step, then off": (np.r_[calm(300), calm(15, 0.25), DEAD], [], OFF),
    "ramp, then off": (np.r_[DEAD, np.linspace(0.002, 0.1, 50), DEAD], [], OFF),
    "surge survived": (np.r_[calm(300), 50.0, calm(300)], [], None),
    "burst survived": (np.r_[calm(300), calm(100, 0.5), 5.0, calm(600)], [], NORMAL),
    "never on": (DEAD, [], OFF),
}


@pytest.mark.parametrize("scale", [0.001, 1, 1000])
@pytest.mark.parametrize("case", CASES)
def test_only_a_surge_followed_by_an_outage_is_a_flashover(case, scale):
    current_ma, flashovers_s, last = CASES[case]
    output = monitored(scale * current_ma, forecasts=False)
    assert flashover_times(output.events, 1) == flashovers_s
    assert [None, *states(output)][-1] is last
    # These two surges are then of 50 A, which is no leakage.
    doubtful = scale == 1000 and case in ("off after a surge", "surge survived")
    assert len(unsettled(output.events)) == int(doubtful)


@pytest.mark.parametrize(
    "current_ma",
    [
        np.r_[calm(300), DEAD, 5.0, DEAD],
        np.r_[calm(300), calm(100, 3.0), 50.0, calm(600)],
        np.r_[calm(300), 5.0, np.full(30, np.nan)],
    ],
    ids=["straight out of an outage", "back to a level that it had before", "blanks"],
)
def test_a_doubtful_surge_is_a_possible_flashover(current_ma):
    events = monitored(current_ma, forecasts=False).events
    assert not flashover_times(events, 1)
    assert len(unsettled(events)) == 1


def test_strong_hum_is_known_by_all_positions_rising_out_of_it_together():
    failing = np.r_[hum(90, 0.005), calm(300), 2.0, hum(30, 0.005)]
    other = np.r_[hum(90, 0.004), calm(331, seed=1)]
    events = monitored(np.column_stack([failing, other])).events
    assert [(e.position, state_of(e)) for e in events if e.position] == [(1, FLASHED)]


def test_a_supply_that_is_back_within_a_second_shows_as_a_dip_of_the_others(tmp_path, cli):
    dip = np.r_[np.ones(300), 0.6, 0.5, np.ones(20)]
    current_ma = np.column_stack([calm(322, seed=seed) * dip for seed in range(3)])
    current_ma[300, 1] = 8
    np.savetxt(tmp_path / "log.csv", current_ma, "%.4f", ",")
    described = cli("info", tmp_path / "log.csv", "--interval", "1s", "--json").json
    assert [len(channel["flashovers_s"]) for channel in described["channels"]] == [0, 1, 0]


def test_pulses_on_a_dry_specimen_beside_wetter_ones_are_nothing():
    pulsing = calm(300, 0.08)
    pulsing[100::7] = np.random.default_rng(0).uniform(0.3, 5, 29)
    events = monitored(np.column_stack([pulsing, calm(300, 0.3)])).events
    assert not unsettled(events)
    assert not flashover_times(events, 1)


def test_arcs_in_quick_succession_are_each_found_by_the_others_dip():
    current_ma = np.column_stack([calm(360, seed=seed) for seed in range(3)])
    current_ma[[300, 320]] = [6, 0.04, 0.04]
    assert flashover_times(monitored(current_ma).events, 1) == [300, 320]


def test_a_wet_specimens_clipped_surge_is_known_by_the_others_dip():
    wet, other = np.r_[calm(300, 4.2), 6.5, DEAD], np.r_[calm(300), 0.076, calm(30)]
    events = monitored(np.column_stack([wet, other])).events
    assert [(event.position, state_of(event)) for event in events] == [(1, FLASHED)]


def test_a_ramp_out_of_hum_raises_nothing():
    voltage = ((np.arange(400) - 90) / 30).clip(0, 1)
    hums = [hum(400, level_ma) for level_ma in (0.002, 0.004, 0.006)]
    current_ma = [np.hypot(calm(400, seed=n) * voltage, each) for n, each in enumerate(hums)]
    assert {event.kind for event in monitored(np.column_stack(current_ma)).events} == {Kind.VOLTAGE}


@pytest.mark.parametrize("rise", [2.3, 25])
def test_a_rise_on_all_positions_just_before_switching_off_is_no_flashover(rise):
    voltage = np.r_[np.ones(300), rise, rise, np.zeros(20)]
    output = monitored(np.column_stack([calm(322, seed=seed) * voltage for seed in range(3)]))
    assert set(states(output)) == {OFF}


def test_crosstalk_from_a_flashover_does_not_condemn_the_neighbours():
    failed, neighbour = (np.r_[calm(300), peak_ma, np.zeros(20)] for peak_ma in (5.0, 0.4))
    events = monitored(np.column_stack([neighbour, failed])).events
    assert [(event.position, state_of(event)) for event in events if event.position] == [
        (2, FLASHED),
        (1, OFF),
    ]


@pytest.mark.parametrize("between", [np.zeros(60), np.zeros(8), hum(60), np.empty(0)], ids=len)
@pytest.mark.parametrize("others", [0, 2])
def test_a_specimen_stays_watched_after_a_wash(between, others):
    washed = np.r_[calm(600, 2.5), between, calm(400), arcing(100, 0.1, 0.08)]
    rest = [np.r_[calm(600, 2.5), between, calm(500, seed=n)] for n in range(1, others + 1)]
    output = monitored(np.column_stack([washed, *rest]))
    assert 0 < first_time(output) - (len(washed) - 100) < 40


@pytest.mark.parametrize("off_s", [20, 400])
def test_a_warning_outlasts_a_neighbours_trip(off_s):
    off = np.zeros(off_s)
    warned = np.r_[calm(1000), arcing(100, 0.1), off, calm(30)]
    failing = np.r_[calm(1099, seed=1), 3.0, off, np.zeros(30)]
    events = monitored(np.column_stack([warned, failing])).events
    own = [state_of(event) for event in events if event.position == 1]
    assert own[-3:] == [State.WARNING, OFF, State.WARNING]
    assert not [event for event in events if event.kind is Kind.FAULT]


def with_voltage(current_ma, voltage_kv):
    return Records({**records_of(current_ma).columns, "voltage_kv": voltage_kv})


def test_a_current_is_judged_against_the_voltage_where_that_is_measured():
    random = np.random.default_rng(0)
    by_hand = np.r_[np.ones(1500), np.repeat(random.uniform(0.9, 1.1, 100), 2), np.full(500, 1.5)]
    current_ma = calm(2200) * by_hand
    assert State.WARNING in states(monitored(current_ma))
    assert not new_monitor().feed(with_voltage(current_ma, 8.66 * by_hand)).events


def test_a_coarse_voltmeter_does_not_make_a_calm_current_swing():
    voltage_kv = np.random.default_rng(0).normal(2.0, 0.06, 2000).round(1)
    assert not new_monitor().feed(with_voltage(calm(2000), voltage_kv)).events


def events_of(current_ma, interval_s=1, voltage_kv=None, blocks=1):
    columns = records_of(current_ma, interval_s * np.arange(len(current_ma))).columns
    if voltage_kv is not None:
        columns = {**columns, "voltage_kv": voltage_kv}
    screen = Screen.new(current_ma.shape[1], interval_s, Wiring(), 5)
    blocks = np.array_split(np.arange(len(current_ma)), blocks)
    return [event for rows in blocks for event in screen.feed(Records(columns).rows(rows)).events]


def counts(events, positions):
    """Return each position's flashovers, and the possible ones of all."""
    return [len(flashover_times(events, n + 1)) for n in range(positions)], len(unsettled(events))


RAMPS = [(10, 0), (10, 3), (10, 20), (30, 0), (30, 3), (30, 20)]


def ramp_and_hold(ramp_s, hold_s, interval_s):
    time_s = np.arange(0, 200, interval_s)
    return np.interp(time_s, [100, 100 + ramp_s], [0.03, 1]) * (time_s <= 100 + ramp_s + hold_s)


@pytest.mark.parametrize("interval_s", [1, 5, 10])
@pytest.mark.parametrize(("positions", "metered"), [(3, False), (3, True), (2, True), (1, True)])
def test_a_ramp_from_the_variacs_rest_and_a_switch_off_are_nothing(positions, metered, interval_s):
    for ramp_s, hold_s in RAMPS:
        voltage = ramp_and_hold(ramp_s, hold_s, interval_s)
        current_ma = np.outer(voltage, [0.2, 0.25, 0.3][:positions]).round(3)
        events = events_of(current_ma, interval_s, 10 * voltage if metered else None)
        assert counts(events, positions) == ([0] * positions, 0)


@pytest.mark.parametrize("levels_ma", [[0.2, 0.3], [0.2, 0.25, 0.3, 0]], ids=["two", "one empty"])
def test_a_ramp_shows_in_the_positions_that_have_a_specimen(levels_ma):
    for ramp_s, hold_s in RAMPS:
        current_ma = np.hypot(np.outer(ramp_and_hold(ramp_s, hold_s, 1), levels_ma), 0.001)
        assert counts(events_of(current_ma), len(levels_ma)) == ([0] * len(levels_ma), 0)


@pytest.mark.parametrize("interval_s", [1, 5])
@pytest.mark.parametrize(("positions", "metered"), [(3, False), (2, False), (1, True)])
def test_a_flashover_at_the_top_of_a_ramp_is_found(positions, metered, interval_s):
    for ramp_s, hold_s in RAMPS:
        voltage = ramp_and_hold(ramp_s, hold_s, interval_s)
        current_ma = np.outer(voltage, [0.2, 0.25, 0.3][:positions])
        current_ma[np.flatnonzero(voltage)[-1], 0] = 3
        events = events_of(current_ma, interval_s, 10 * voltage if metered else None)
        assert counts(events, positions) == ([1, 0, 0][:positions], 0)


@pytest.mark.parametrize("records", [1, 4])
def test_two_positions_can_flash_over_together(records):
    each_ma = np.r_[calm(300), np.full(records, 5.0), DEAD]
    assert counts(events_of(np.column_stack([each_ma, 1.2 * each_ma])), 2) == ([1, 1], 0)


def logged(fine, interval_s):
    """Return what a true-RMS logger makes of (hundredths of a second, columns)."""
    squares = (fine**2).reshape(-1, round(100 * interval_s), fine.shape[1]).mean(axis=1)
    return np.sqrt(squares) * np.random.default_rng(0).normal(1, 0.003, squares.shape)


def short_trip(positions, arc_ma, start_s, outage_s, interval_s, level_ma=0.2):
    """Return the log of an arc of 0.2 s, after which the breaker opens and recloses."""
    fine_ma = level_ma * np.ones((16_000, 1)) * [1, 1.25, 1.5][:positions]
    start, end = round(100 * start_s), round(100 * start_s) + 20
    fine_ma[start:end] *= 0.1
    fine_ma[start:end, 0] = arc_ma
    fine_ma[end : end + round(100 * outage_s)] = 0
    return logged(np.hypot(fine_ma, 0.002), interval_s)


@pytest.mark.parametrize(("interval_s", "outage_s"), [(1, 0.5), (1, 1), (1, 1.5), (2, 2), (2, 3)])
@pytest.mark.parametrize("arc_ma", [7, 3000])
@pytest.mark.parametrize("positions", [1, 2, 3])
def test_a_short_trip_is_found_wherever_it_falls(positions, arc_ma, interval_s, outage_s):
    for start_s in 100 + interval_s * np.arange(0.05, 1, 0.1):
        current_ma = short_trip(positions, arc_ma, start_s, outage_s, interval_s)
        events = events_of(current_ma, interval_s)
        if positions > 1 or current_ma[:, 0].min() < 0.8 * 0.2:
            assert counts(events, positions) == ([1, 0, 0][:positions], 0)
            assert flashover_times(events, 1) == pytest.approx([start_s], abs=1.2 * interval_s)
        elif arc_ma > 7:  # the arc's own record hides the whole outage
            assert len(flashover_times(events, 1) + unsettled(events)) == 1


def test_a_wet_specimens_clipped_surge_and_a_short_trip_are_a_possible_flashover():
    events = events_of(short_trip(3, 7, 100.1, 0.5, 1, level_ma=1))
    assert counts(events, 3) == ([0, 0, 0], 1)


def test_short_trips_do_not_depend_on_the_blocks():
    trips = [(7, 100.4, 1), (3000, 100.1, 0.5), (7, 100.7, 0.5)]
    current_ma = np.vstack([short_trip(1, *trip, interval_s=1)[70:110] for trip in trips])
    whole = events_of(current_ma)
    assert counts(whole, 1) == ([2], 1)
    assert events_of(current_ma, blocks=len(current_ma)) == whole


@pytest.mark.parametrize("unrest", [0.01, 0.05, 0.15])
@pytest.mark.parametrize("positions", [1, 2, 3])
def test_spikes_among_arcing_currents_are_no_short_trips(positions, unrest):
    current_ma = np.column_stack([arcing(3000, unrest=unrest, seed=n) for n in range(positions)])
    current_ma[30::15, 0] *= np.random.default_rng(0).uniform(2, 12, 198)
    assert counts(events_of(current_ma), positions) == ([0] * positions, 0)


def test_a_coarse_loggers_last_digit_is_no_dip():
    current_ma = np.random.default_rng(0).normal(0.006, 0.0004, (3000, 2)).round(3)
    current_ma[30::15, 0] = 0.06
    assert counts(events_of(current_ma), 2) == ([0, 0], 0)


def test_a_dip_that_a_steady_neighbour_does_not_share_is_no_short_trip():
    drying_ma = np.r_[calm(100), 1.5, 0.05, calm(30)]
    assert not events_of(np.column_stack([drying_ma, calm(132)]))


def test_a_neighbours_burst_that_ends_with_a_spike_is_no_short_trip():
    spiking_ma, bursting_ma = np.r_[calm(100), 1.5, calm(30)], np.r_[calm(100, 0.3), calm(31)]
    assert not events_of(np.column_stack([spiking_ma, bursting_ma]))


def test_a_surge_on_the_only_position_is_no_switch_on():
    test = after(events_of(np.r_[np.full(60, 0.2), 5, np.full(60, 0.2)][:, None]))
    assert test.energised_clock.outages == []
