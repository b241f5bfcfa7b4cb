"""What the voltage does, and the faults of the inputs, from waveforms."""

import numpy as np
import pytest

from labapp.testlog import AlarmName, Kind, State
from labapp.testlog.entries import Removed, Restored
from labapp.testlog.headlines import headline
from scenes import Scene
from support import after, fault_of, state_of, unsettled

both = pytest.mark.parametrize("divider", [True, False])


def faults(events):
    return [(e.position, fault_of(e), e.time_s) for e in events if e.kind is Kind.FAULT]


def alarms(events):
    return [event for event in events if state_of(event) in (State.WATCH, State.WARNING)]


def switch_on(scene):
    scene.off(0, 70)


def ramp(scene):
    scene.voltage = ((scene.time_s - 20) / 100).clip(0, 1)


def steps_by_hand(scene):
    turns = np.r_[np.ones(40), 1 + np.cumsum(scene.random.normal(0.03, 0.06, 20))]
    scene.voltage = np.interp(scene.time_s, 1.7 * np.arange(60), turns)


def dips(scene):
    for start_s in np.arange(70, 130, 5.0):
        scene.voltage[scene.during(start_s, start_s + scene.random.uniform(0.2, 3))] = 0.8


def off_and_on_higher(scene):
    scene.off(60, 90)
    scene.voltage[scene.during(90)] = 1.5


@both
@pytest.mark.parametrize("play", [switch_on, ramp, steps_by_hand, dips, off_and_on_higher])
def test_what_the_voltage_does_raises_no_watch_no_warning_and_no_open_lead(play, divider):
    scene = Scene(200, divider=divider)
    play(scene)
    events = scene.events()
    assert not alarms(events)
    assert not [fault for fault in faults(events) if fault[0]]


@both
@pytest.mark.parametrize("play", [switch_on, ramp])
def test_coming_on_is_no_fault_at_all(play, divider):
    scene = Scene(200, positions=1, divider=divider)
    play(scene)
    events = scene.events()
    assert (faults(events), alarms(events)) == ([], [])


@both
def test_arcing_warns_on_a_rising_voltage(divider):
    scene = Scene(200, divider=divider)
    ramp(scene)
    scene.arc(1, 70)
    assert {(e.position, e.time_s < 110) for e in alarms(scene.events())} == {(2, True)}


@both
@pytest.mark.parametrize("on_s", [0, 20.4])
@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize("wiring", [{}, {"shunt_ohm": 330}], ids=str)
def test_a_lead_open_from_the_start_alarms_within_10_s_of_the_voltage(divider, on_s, index, wiring):
    scene = Scene(60, divider=divider, hum_v=0.001, **wiring)
    scene.voltage[scene.time_s < on_s] = 0
    scene.open(index, 0, 45)
    events = scene.events()
    ((position, name, at_s),) = faults(events)
    assert (position, name) == (index + 1, "open lead")
    assert on_s < at_s + 1 <= on_s + 10
    assert events[-1].time_s == 49
    assert Kind.CLEARED in [event.kind for event in events]


@both
def test_strong_hum_hides_neither_a_broken_lead_nor_a_switch_off(divider):
    scene = Scene(90, divider=divider, hum_v=0.015)
    scene.leakage_ma[:] = 0.2
    scene.open(1, 20.5, 40)
    scene.off(60.5)
    found = [fault[:2] for fault in faults(scene.events())]
    # With no divider, so much hum might as well be three washed specimens.
    off = [(0, "no voltage")] if divider else [(p, "possible open lead") for p in (1, 2, 3)]
    assert found == [(2, "possible open lead"), *off]


def small_shunts(seconds, seed=0, level_ma=3, hum_v=0.003, **more):
    """Return a rig with no divider, on which hum reads as much as a dry specimen."""
    scene = Scene(seconds, seed, divider=False, shunt_ohm=100, hum_v=hum_v, **more)
    scene.leakage_ma *= level_ma / 0.2
    return scene


def energised_s(scene, events):
    test = after(events)
    test.reach(int(scene.time_s[-1]))
    return test.energised_s


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("down_s", [0.007, 0.03, 6, 30])
@pytest.mark.parametrize("level_ma", [1, 3])
def test_behind_small_shunts_a_switch_off_is_no_voltage_and_stops_the_clock(seed, down_s, level_ma):
    scene = small_shunts(120, seed, level_ma, positions=4)
    scene.voltage = ((40 + down_s - scene.time_s) / down_s).clip(0, 1)
    events = scene.events()
    assert [fault[:2] for fault in faults(events)] == [(0, "no voltage")]
    assert energised_s(scene, events) == pytest.approx(40 + down_s, abs=4)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("up_s", [0.001, 20])
def test_behind_small_shunts_the_hum_before_the_voltage_is_no_exposure_and_no_alarm(seed, up_s):
    scene = small_shunts(120, seed, 10, positions=4)
    scene.voltage = ((scene.time_s - 50.4) / up_s).clip(0, 1)
    events = scene.events()
    assert (alarms(events), faults(events), unsettled(events)) == ([], [], [])
    assert energised_s(scene, events) == pytest.approx(70, abs=2)


@pytest.mark.parametrize("at_s", [50.5, 80.5])
@pytest.mark.parametrize("hum_v", [0.001, 0.006])
def test_a_lead_that_breaks_on_a_ramp_alarms_within_10_s(at_s, hum_v):
    scene = small_shunts(110, hum_v=hum_v)
    ramp(scene)
    scene.open(1, at_s)
    position, _, raised_s = faults(scene.events())[0]
    assert (position, at_s < raised_s <= at_s + 10) == (2, True)


@both
def test_a_lead_that_comes_off_while_the_voltage_is_off_alarms_alone(divider):
    scene = Scene(110, divider=divider, shunt_ohm=100, hum_v=0.001)
    scene.leakage_ma[:] = 4
    scene.off(30.4, 80.3)
    scene.open(1, 50)
    volts = scene.volts()
    loose = scene.during(50)
    volts[1, loose] += 0.006 * np.sqrt(2) * np.sin(2 * np.pi * 50.04 * scene.time_s[loose])
    events = scene.events(volts)
    ((position, _, raised_s),) = [fault for fault in faults(events) if fault[0]]
    assert (position, 80 < raised_s < 90) == (2, True)
    assert energised_s(scene, events) == pytest.approx(60, abs=2)


@pytest.mark.parametrize("seed", range(4))
def test_minutes_of_steps_by_hand_raise_no_warning(seed):
    scene = Scene(240, seed, divider=False)
    for at_s in range(40, 220, 4):
        scene.voltage[scene.during(at_s + 0.3)] = 1 + 0.05 * scene.random.integers(-2, 3)
    assert State.WARNING not in map(state_of, scene.events())


@both
def test_strong_hum_after_a_fuse_is_not_a_current_again(divider):
    scene = Scene(60, divider=divider, hum_v=0.015)
    scene.open(1, scene.flash(1, 20))
    assert [state_of(event) for event in scene.events() if state_of(event)] == [State.FLASHED_OVER]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("divider", "washed"), [(True, [1]), (False, [1]), (True, [0, 1, 2])])
def test_a_live_wash_down_to_what_may_be_hum_leaves_the_specimen_watched(divider, washed, seed):
    scene = Scene(200, seed, divider=divider, shunt_ohm=100, hum_v=0.002)
    scene.leakage_ma[:] = 2
    scene.leakage_ma[washed, scene.during(70)] = 0.08
    scene.arc(1, 130)
    events = scene.events()
    assert State.DISCONNECTED not in [state_of(event) for event in events]
    assert (alarms(events)[-1].position, state_of(alarms(events)[-1])) == (2, State.WARNING)
    expected = [(2, "possible open lead")] if washed == [1] else []
    assert [fault[:2] for fault in faults(events)] == expected


@pytest.mark.parametrize("seed", range(4))
def test_without_a_divider_an_open_lead_alarms_while_the_voltage_still_rises(seed):
    scene = Scene(120, seed, divider=False)
    scene.leakage_ma[:] = 0.2
    ramp(scene)
    scene.open(1, 0)
    ((position, name, at_s),) = faults(scene.events())
    assert (position, name) == (2, "open lead")
    assert at_s < 45  # at a quarter of the voltage


@pytest.mark.parametrize("seed", range(8))
def test_a_dry_specimen_among_wet_ones_is_no_open_lead_on_a_ramp(seed):
    scene = Scene(160, seed, divider=False)
    scene.leakage_ma[:] = 1.5
    scene.leakage_ma[1] = 0.06
    ramp(scene)
    assert faults(scene.events()) == []


@both
@pytest.mark.parametrize("off_s", [0, 30])
@pytest.mark.parametrize("others", ["dry", "stay wet", "washed too"])
def test_a_specimen_stays_watched_after_a_wash(divider, off_s, others):
    scene = Scene(200, divider=divider)
    scene.leakage_ma[0, scene.during(0, 60)] *= 25
    if others != "dry":
        scene.leakage_ma[1:, scene.during(0, 60 if others == "washed too" else None)] *= 20
    scene.voltage[(scene.time_s >= 60) & (scene.time_s < 60 + off_s)] = 0
    scene.arc(0, 150)
    events = scene.events()
    assert (alarms(events)[-1].position, state_of(alarms(events)[-1])) == (1, State.WARNING)
    assert not [fault for fault in faults(events) if fault[0]]


@both
def test_a_specimen_washed_to_a_few_millivolts_among_wet_ones_stays_watched(divider):
    scene = Scene(200, divider=divider, shunt_ohm=100, hum_v=0.002)
    scene.leakage_ma[:] = 2
    scene.leakage_ma[1, scene.during(70)] = 0.08
    scene.off(60, 90)
    scene.arc(1, 130)
    events = scene.events()
    assert (alarms(events)[-1].position, state_of(alarms(events)[-1])) == (2, State.WARNING)
    assert not [fault for fault in faults(events) if fault[0]]


@pytest.mark.parametrize(
    ("share", "length_s", "raised"),
    [(0.3, 40, True), (0.94, 11, True), (1.06, 11, True), (0.96, 40, False), (0.3, 9, False)],
)
def test_a_voltage_outside_its_tolerance_for_10_s_is_an_alarm_and_a_deviation(
    share, length_s, raised
):
    scene = Scene(90)
    scene.voltage[scene.during(20, 20 + length_s)] = share
    events = scene.events()
    if not raised:
        assert events == []
        return
    began, ended = events
    assert (began.time_s, fault_of(began)) == (29, "voltage deviation")
    over = ended.causes[0].values
    assert (over["from_s"], over["length_s"]) == (20, length_s)
    assert over["lowest_kv"] == pytest.approx(8.66 * share, rel=0.005)
    assert headline(after([began]), 1)[1:3] == ("voltage deviation", began.text)


def test_a_voltage_that_stops_short_on_its_way_up_is_a_deviation():
    scene = Scene(90)
    scene.voltage = (scene.time_s / 40).clip(max=0.8)
    ((_, name, at_s),) = faults(scene.events())
    assert name == "voltage deviation"
    assert 41 <= at_s <= 45


@pytest.mark.parametrize(("every_s", "of_s", "raised"), [(3, 2, True), (3, 1, False)])
def test_clipping_in_two_seconds_out_of_three_alarms(every_s, of_s, raised):
    scene = Scene(60)
    for second in range(10, 50):
        if second % every_s < of_s:
            scene.pulses_ma[1, scene.during(second + 0.4, second + 0.5)] = 50
    assert [fault[:2] for fault in faults(scene.events())] == ([(2, "clipping")] if raised else [])


def test_a_clipped_level_is_at_least_in_sentences():
    scene = Scene(90)
    scene.leakage_ma[0] = 6.5
    scene.arc(0, 30)
    assert "a level of at least" in alarms(scene.events())[-1].text


def test_a_specimen_that_the_operator_disconnected_has_no_open_lead():
    scene = Scene(30)
    scene.open(0, 10)
    test = after([Removed(time_s=5, position=1), *scene.events()])
    assert test.alarms.all == []
    assert [alarm.name for alarm in test.feed([Restored(time_s=40, position=1)])] == ["open lead"]


@pytest.mark.parametrize(("every_s", "alarmed"), [(10, True), (40, True), (80, False)])
def test_short_dips_add_up_unless_the_voltage_is_steady_for_a_minute_between(every_s, alarmed):
    scene = Scene(200, divider=True)
    for start_s in range(30, 190, every_s):
        scene.voltage[scene.during(start_s, start_s + 8)] = 0.7
    assert (AlarmName.DEVIATION in [name for _, name, _ in faults(scene.events())]) == alarmed
