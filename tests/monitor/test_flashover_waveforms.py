"""Flashovers by their physics: each kind of situation, with and without a divider."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labapp.monitor.pipeline import Monitor
from labapp.testlog import Kind, State
from scenes import TEST_KV, Scene
from support import after, fault_of, flashover_times, new_monitor, state_of, unsettled


def fuse(scene):
    scene.open(0, scene.flash(0, 15))


def trip(scene):
    scene.off(scene.flash(2, 15))


def late_switch_on(scene):
    scene.off(0, 12)
    scene.open(0, scene.flash(0, 20))


def on_a_ramp(scene):
    scene.voltage = scene.time_s / 40
    scene.off(scene.flash(1, 20))


def going_out_twice(scene):
    scene.flash(0, 10)
    scene.flash(0, 13)


def trips_and_reclosings(scene):
    for near_s in (5, 12, 19):
        end_s = scene.flash(1, near_s)
        scene.off(end_s, end_s + scene.random.uniform(0.5, 4))


def closed_onto_the_fault(scene):
    end_s = scene.flash(1, 8)
    scene.off(scene.flash(1, 18))
    scene.off(end_s, scene.flashovers_s[1][1])


def just_after_reclosing(scene):
    scene.off(scene.flash(1, 18))
    scene.off(8, scene.flashovers_s[1][0] - scene.random.uniform(0.05, 0.6))


def one_cycle(scene):
    scene.open(0, scene.flash(0, 15, cycles=1))


def burning_for_seconds(scene):
    scene.flash(0, 15, cycles=250)


def on_a_wet_specimen(scene):
    scene.leakage_ma[2] = 6
    scene.off(scene.flash(2, 15, cycles=3))


def after_clipping_pulses(scene):
    end_s = scene.flash(0, 15)
    scene.pulses_ma[0, scene.during(10, end_s)] = 150
    scene.open(0, end_s)


def two_together(scene):
    end_s = scene.flash(0, 15)
    scene.short_ma[1], scene.flashovers_s[1] = scene.short_ma[0], scene.flashovers_s[0]
    scene.off(end_s)


def one_after_another(scene):
    end_s = scene.flash(0, 15)
    scene.open(0, end_s)
    scene.open(1, scene.flash(1, end_s + 0.05, cycles=2))


def one_after_another_beside_a_faint_witness(scene):
    scene.leakage_ma[2] = 0.08
    one_after_another(scene)


def in_the_last_broken_second(scene):
    scene.flash(0, 29.5, cycles=10)
    scene.short_ma[0] = 0
    scene.short_ma[0, scene.during(30.2)], scene.flashovers_s[0] = 5000, [30.2]


def in_the_first_second(scene):
    scene.short_ma[0, scene.during(0.4, 0.6)], scene.flashovers_s[0] = 5000, [0.4]


def beside_an_arcing_neighbour(scene):
    scene.arc(1, 0)
    scene.pulses_ma[2] = scene.random.lognormal(-2, 0.5, len(scene.time_s) // 20 + 1).repeat(20)[
        : len(scene.time_s)
    ]
    scene.flash(0, 15)


def a_stiffer_supply(scene):
    scene.collapse_to = 0.4
    scene.flash(2, 15)


def pulses_up_to_a_switch_off(scene):
    end_s = 15 + scene.random.uniform(0, 1)
    scene.pulses_ma[0, scene.during(14.7, end_s)] = 200
    scene.off(end_s)


def pulses_through_a_neighbours_flashover(scene):
    scene.pulses_ma[1, scene.during(14.9, 17)] = 150
    scene.off(scene.flash(2, 15))


def a_pulse_before_a_neighbours_trip(scene):
    scene.pulses_ma[1, scene.during(14.5, 14.9)] = 6
    scene.short_ma[2, scene.during(15.8, 16.1)], scene.flashovers_s[2] = 5000, [15.8]
    scene.off(16.1)


def a_wet_burst(scene):
    scene.leakage_ma[0, scene.during(15.2, 15.7)] *= 12


def dips(scene):
    for start_s, left in ((8.3, 0.1), (14.6, 0.4), (20.1, 0.0)):
        scene.voltage[scene.during(start_s, start_s + scene.random.uniform(0.02, 0.8))] = left


def on_again_wetter_at_a_low_voltage(scene):
    scene.off(8, 15.5)
    scene.voltage[scene.during(15.5)] = 0.3
    scene.leakage_ma[0, scene.during(10)] *= 25


def switched_on_against_the_clamp(scene):
    scene.leakage_ma[0] = 20
    scene.off(0, 10.4)
    scene.flash(0, 20)


def reclosed_against_the_clamp(scene):
    scene.leakage_ma[0] = 20
    scene.off(scene.flash(2, 5), 12.4)
    scene.flash(0, 25)


def beside_a_specimen_against_its_clamp(scene):
    scene.leakage_ma[2] = 20
    scene.open(0, scene.flash(0, 15))


def a_quick_ramp_on_a_wet_specimen(scene):
    scene.leakage_ma[0] *= 100
    scene.voltage = ((scene.time_s - 5) / scene.random.uniform(2, 10)).clip(0, 1)


def a_dip_on_a_clipping_specimen(scene):
    scene.leakage_ma[0] = 20
    scene.voltage[scene.during(15.3, 15.5)] = 0.35


def bursts_on_every_position(scene):
    for row in scene.leakage_ma:
        for start_s in np.arange(1, 29, 2.5) + scene.random.uniform(0, 1, 12):
            burst = scene.during(start_s, start_s + scene.random.uniform(0.2, 1.4))
            row[burst] *= scene.random.uniform(3, 12)


def at_the_very_start(scene):
    scene.short_ma[0, scene.during(0.01, 0.2)], scene.flashovers_s[0] = 5000, [0.01]
    scene.open(0, 0.2)


def lead_breaks(scene):
    scene.open(1, 15.3)


SCENES = [
    fuse, trip, late_switch_on, on_a_ramp, going_out_twice, trips_and_reclosings,
    closed_onto_the_fault, just_after_reclosing, one_cycle, burning_for_seconds, on_a_wet_specimen,
    after_clipping_pulses, two_together, one_after_another, in_the_last_broken_second,
    in_the_first_second, beside_an_arcing_neighbour, a_stiffer_supply, pulses_up_to_a_switch_off,
    pulses_through_a_neighbours_flashover, a_wet_burst, dips, on_again_wetter_at_a_low_voltage,
    lead_breaks, a_pulse_before_a_neighbours_trip, switched_on_against_the_clamp,
    reclosed_against_the_clamp, a_quick_ramp_on_a_wet_specimen, a_dip_on_a_clipping_specimen,
    bursts_on_every_position, at_the_very_start, one_after_another_beside_a_faint_witness,
    beside_a_specimen_against_its_clamp,
]  # fmt: skip


def assert_right(scene, events):
    for position, true_s in enumerate(scene.flashovers_s, 1):
        assert flashover_times(events, position) == pytest.approx(true_s, abs=0.02)
    assert not unsettled(events)
    if any(scene.flashovers_s):
        assert "open lead" not in [fault_of(event) for event in events]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("divider", [True, False])
@pytest.mark.parametrize("play", SCENES)
def test_every_flashover_is_found_and_no_other(play, divider, seed):
    scene = Scene(30.5, seed + 2 * divider, divider=divider)
    play(scene)
    assert_right(scene, scene.events())


@pytest.mark.parametrize(
    "wiring",
    [
        {"clamp_v": 3.3},
        {"shunt_ohm": 1},
        {"shunt_ohm": 47},
        {"shunt_ohm": 10_000},
        {"rate_hz": 1000},
        {"rate_hz": 12_004.8},
        {"hum_v": 0.02},
        {"positions": 1},
    ],
    ids=str,
)
@pytest.mark.parametrize("play", [fuse, going_out_twice, pulses_up_to_a_switch_off, dips])
def test_it_depends_neither_on_clipping_nor_on_the_wiring(play, wiring):
    scene = Scene(30, **wiring)
    scene.leakage_ma *= max(100 / scene.shunt_ohm, 1)  # a small shunt is for large currents
    play(scene)
    assert_right(scene, scene.events())


@pytest.mark.parametrize("divider", [True, False])
def test_a_short_circuit_only_five_times_the_leakage_is_found(divider):
    scene = Scene(30, divider=divider, shunt_ohm=10)
    scene.leakage_ma[:] = 100
    scene.flash(0, 15, short_ma=500)
    assert_right(scene, scene.events())


@pytest.mark.parametrize("cycles", [3, 40, 200])
def test_a_flashover_is_logged_at_once_with_its_length_and_the_voltage_before(cycles):
    scene = Scene(30)
    scene.voltage[:] = 1.04
    scene.flash(1, 15, cycles)
    events = scene.events()
    (event,) = [event for event in events if state_of(event) is State.FLASHED_OVER]
    assert event.time_s < event.flashover_s + 0.05
    (case,) = after(events).flashovers.standing(2)
    assert case.length_s == pytest.approx(cycles / scene.mains_hz, abs=0.01)
    assert case.before_kv == pytest.approx(1.04 * TEST_KV, rel=0.005)
    assert [state_of(e) for e in events if state_of(e)][-1] is State.NORMAL


def switching_transient(scene):
    scene.off(15.3)
    volts = scene.volts()
    tail = scene.during(15.3, 15.4)
    volts[:-1, tail] += 2 * np.exp(-(scene.time_s[tail] - 15.3) / 0.01)
    return volts


@pytest.mark.parametrize("positions", [1, 3])
def test_a_switching_transient_is_no_flashover(positions):
    scene = Scene(30, positions=positions)
    assert_right(scene, scene.events(switching_transient(scene)))


def going_out(scene):
    scene.flash(0, 15)


def weak_supply(scene):
    scene.flash(0, 15, short_ma=100)


def wet_on_a_small_shunt(scene):
    scene.leakage_ma[0] = 20
    scene.flash(0, 15, short_ma=700)


def fast_fuse(scene):
    scene.open(0, scene.flash(0, 15, cycles=0.2))


def only_a_sag(scene):
    scene.collapse_to = 0.75
    scene.flash(0, 15, cycles=25)


def no_sag_but_a_trip(scene):
    scene.collapse_to = 1
    scene.off(scene.flash(0, 15))


ALONE = {"positions": 1, "divider": False}


@pytest.mark.parametrize(
    ("play", "wiring"),
    [
        (fuse, ALONE),
        (going_out, ALONE),
        (weak_supply, {**ALONE, "shunt_ohm": 47, "hum_v": 0.0005}),
        (fuse, {"divider": False, "shunt_ohm": 1}),
        (wet_on_a_small_shunt, {**ALONE, "shunt_ohm": 10}),
        (fast_fuse, {}),
        (only_a_sag, {"positions": 1}),
        (no_sag_but_a_trip, {}),
    ],
)
def test_ambiguous_evidence_is_a_possible_flashover_and_never_an_open_lead(play, wiring):
    scene = Scene(30, **wiring)
    play(scene)
    events = scene.events()
    (possible,) = unsettled(events)
    assert possible.position == 1
    assert possible.at_s == pytest.approx(scene.flashovers_s[0][0], abs=1)
    assert not flashover_times(events, 1)
    assert (1, "open lead") not in [(e.position, fault_of(e)) for e in events]


def test_switching_on_one_position_with_no_divider_is_not_even_a_possible_flashover():
    scene = Scene(30, positions=1, divider=False)
    scene.leakage_ma[:] = 4
    scene.off(0, 10.4)
    assert_right(scene, scene.events())


@pytest.fixture(scope="module")
def eventful():
    scene = Scene(150)
    scene.off(0, 8)
    scene.voltage[scene.during(8, 20)] = np.linspace(0, 1, 12 * scene.rate_hz)
    scene.open(2, 0, 45)
    scene.flash(0, 50, cycles=120)
    scene.off(end_s := scene.flash(0, 60), end_s + 7)
    scene.voltage[scene.during(80, 95)] = 0.3
    scene.pulses_ma[1, scene.during(100, 104)] = 100
    scene.open(1, scene.flash(1, 110, cycles=0.2))
    scene.off(130)
    records = scene.records()
    events = new_monitor(3, wiring=Scene(0).rig().wiring).feed(records).events
    assert {event.kind for event in events} == {
        Kind.STATE, Kind.ARC_ENDED, Kind.POSSIBLE_FLASHOVER, Kind.FAULT, Kind.CLEARED,
        Kind.VOLTAGE,
    }  # fmt: skip
    assert len({fault_of(event) for event in events}) == 5
    return records, events


@settings(max_examples=20)
@given(cuts=st.lists(st.integers(0, 150), max_size=12) | st.just(range(150)))
def test_neither_blocks_nor_a_restart_change_the_decision(eventful, cuts):
    records, whole = eventful
    monitor, events = new_monitor(3, wiring=Scene(0).rig().wiring), []
    for rows in np.split(np.arange(150), sorted(cuts)):
        events += monitor.feed(records.rows(rows)).events
        monitor = Monitor.restore(monitor.save()) if len(cuts) < 4 else monitor
    assert events == whole


def arcs_of(scene, *starts_s, length_s=0.06):
    for start_s in starts_s:
        scene.short_ma[0, scene.during(start_s, start_s + length_s)] = 5000
        scene.flashovers_s[0].append(start_s)


@pytest.mark.parametrize("divider", [True, False])
@pytest.mark.parametrize(
    "starts_s",
    [
        (10.05, 10.85),
        (10.55, 11.35),
        (9.95, 10.5),
        (10.05, 10.45, 10.85, 11.25, 11.95),
        (19.05, 19.85),
    ],
    ids=str,
)
def test_arcs_that_share_a_record_each_have_their_own_time_and_length(starts_s, divider):
    scene = Scene(20, divider=divider)
    arcs_of(scene, *starts_s)
    events = scene.events()
    assert_right(scene, events)
    lengths_s = [case.length_s for case in after(events).flashovers.standing(1)]
    assert lengths_s == pytest.approx([0.06] * len(starts_s), abs=0.012)


def test_a_second_arc_that_burns_on_is_one_flashover():
    scene = Scene(20)
    arcs_of(scene, 10.05)
    arcs_of(scene, 10.7, length_s=2.5)
    lengths_s = [case.length_s for case in after(scene.events()).flashovers.standing(1)]
    assert lengths_s == pytest.approx([0.06, 2.5], abs=0.012)


@pytest.mark.parametrize("start_s", [10.2, 10.8])
def test_a_restrike_is_the_same_flashover(start_s):
    scene = Scene(20)
    arcs_of(scene, start_s, start_s + 0.28)
    assert flashover_times(scene.events(), 1) == pytest.approx([start_s], abs=0.02)


def test_two_unwitnessed_arcs_in_a_record_are_two_possible_flashovers():
    scene = Scene(20, **ALONE)
    arcs_of(scene, 10.05, 10.85)
    assert [e.at_s for e in unsettled(scene.events())] == pytest.approx([10.05, 10.85], abs=0.02)


def test_a_new_arc_in_the_last_broken_second_is_not_taken_for_the_end_of_the_one_before():
    scene = Scene(20.7)
    arcs_of(scene, 19.95, 20.5)
    assert_right(scene, scene.events())


def test_a_storm_of_arcs_is_not_told_of_long_after_it():
    scene = Scene(45)
    arcs_of(scene, *np.arange(10.05, 30, 0.4))
    cases = after(scene.events()).flashovers.standing(1)
    assert max(case.found.time_s - case.at_s for case in cases) < 8
    assert cases[-1].at_s + cases[-1].length_s == pytest.approx(29.71, abs=0.02)


@pytest.mark.parametrize("wiring", [{}, {"divider": False}, ALONE], ids=str)
@pytest.mark.parametrize(("start_s", "break_s"), [(10.28, 10.31), (10.28, 10.5), (9.8, 10.1)])
def test_an_arc_that_the_stream_breaks_off_lasted_at_least_so_long(start_s, break_s, wiring):
    scene = Scene(break_s, **wiring)
    arcs_of(scene, start_s, length_s=0.4)
    events = scene.events()
    (case,) = after(events).flashovers.cases
    assert "for at least" in case.found.text
    assert case.length_s == pytest.approx(break_s - start_s, abs=0.012)
    assert all("longer" in event.text for event in events if event.kind is Kind.ARC_ENDED)


def test_an_arc_that_went_out_before_the_last_second_has_its_whole_length():
    scene = Scene(11.5)
    arcs_of(scene, 10.05, 10.6)
    cases = after(scene.events()).flashovers.standing(1)
    assert ["at least" in case.found.text for case in cases] == [False, False]
