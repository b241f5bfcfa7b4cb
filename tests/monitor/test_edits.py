"""What the monitor makes of a new specimen, and of a switch-off that was announced."""

import numpy as np
import pytest

from labapp.core import Records
from labapp.monitor.edits import Edit, edits_in
from labapp.testlog import Kind, State, entries
from scenes import Scene
from support import after, arcing, calm, fault_of, new_monitor, records_of, state_of

both = pytest.mark.parametrize("divider", [True, False])


def followed(records, *edits, wiring=None, size=None):
    monitor = new_monitor(records["rms_ma"].shape[1], forecasts=False, wiring=wiring)
    monitor.plan(edits)
    starts = range(0, len(records), size or len(records))
    return [e for n in starts for e in monitor.feed(records.rows(slice(n, n + starts.step))).events]


def played(scene, *edits):
    events = followed(scene.records(), *edits, wiring=scene.rig().wiring)
    assert followed(scene.records(), *edits, wiring=scene.rig().wiring, size=7) == events
    return events


def faults(events):
    return [(e.position, fault_of(e)) for e in events if e.kind is Kind.FAULT]


def test_a_new_specimen_is_judged_by_its_own_level_and_does_not_inherit_a_warning():
    records = records_of(np.r_[calm(900), arcing(200, 0.12), np.zeros(60), calm(600, 0.5)])
    assert [state_of(e) for e in followed(records) if state_of(e)][-1] is not State.NORMAL
    events = followed(records, Edit(1130.5, new_specimen_at=1))
    later = [state_of(event) for event in events if event.time_s > 1130 and state_of(event)]
    assert later == [State.DISCONNECTED, State.NORMAL]


def test_a_new_specimen_that_arcs_is_warned_of_and_its_neighbour_is_left_alone():
    current_ma = np.column_stack([np.r_[calm(700), arcing(500, seed=n)] for n in (0, 1)])
    events = followed(records_of(current_ma), Edit(900.5, new_specimen_at=1))
    later = [(e.position, state_of(e)) for e in events if e.time_s > 900]
    assert (later[0], later[-1]) == ((1, State.NORMAL), (1, State.WARNING))
    assert {position for position, _ in later} == {1}


@both
def test_a_new_specimen_with_no_lead_alarms_though_the_old_one_flashed_over(divider):
    scene = Scene(90, divider=divider)
    scene.open(0, scene.flash(0, 20))
    scene.off(40, 70)
    events = played(scene, Edit(35.5, switch_off=True), Edit(60.5, new_specimen_at=1))
    assert faults(events) == [(1, "open lead")]


@both
@pytest.mark.parametrize("down_s", [0.01, 40])
def test_an_announced_switch_off_raises_no_alarm_and_stops_the_clock(divider, down_s):
    scene = Scene(220, divider=divider)
    down, up = (30 + down_s - scene.time_s) / down_s, (scene.time_s - 120) / 30
    scene.voltage = np.maximum(down, up).clip(0, 1)
    assert (0, "no voltage") in faults(played(scene))
    test = after(played(scene, Edit(20.5, switch_off=True)))
    test.reach(219)
    assert test.alarms.all == []
    assert test.energised_s == pytest.approx(30 + down_s + 100, abs=8)


@both
def test_an_announcement_excuses_one_outage_and_ends_the_alarm_of_one_that_has_begun(divider):
    scene = Scene(130, divider=divider)
    scene.off(20, 60)
    scene.off(90)
    first, second = after(played(scene, Edit(40.5, switch_off=True))).alarms.all
    assert (first.name, first.cleared_s, second.name) == ("no voltage", 45, "no voltage")
    assert second.active


def test_an_announcement_that_nothing_follows_lapses():
    records = records_of(np.column_stack([np.r_[calm(800), np.zeros(30)]] * 2))
    assert faults(followed(records, Edit(100.5, switch_off=True))) == [(0, "no voltage")]
    assert faults(followed(records, Edit(300.5, switch_off=True))) == []


def test_an_announcement_hides_neither_a_flashover_nor_too_high_a_voltage():
    scene = Scene(70)
    scene.voltage[scene.during(15)] = 1.1
    scene.off(scene.flash(1, 40))
    test = after(played(scene, Edit(10.5, switch_off=True)))
    assert [alarm.name for alarm in test.alarms.all] == ["voltage deviation", "flashed over"]


@pytest.mark.parametrize(("on_s", "expected"), [(200, [(0, "no voltage")]), (0, [])])
def test_an_announcement_lapses_in_a_pause_unless_the_voltage_went_off_in_it(on_s, expected):
    records = records_of(np.column_stack([np.r_[calm(100 + on_s), np.zeros(30)]] * 2))
    time_s = np.where(records.time_s < 100, records.time_s, records.time_s + 86_400)
    records = Records(records.columns | {"time_s": time_s})
    for size in (None, 7):
        assert faults(followed(records, Edit(90.5, switch_off=True), size=size)) == expected


def test_an_announcement_that_is_withdrawn_excuses_nothing():
    records = records_of(np.column_stack([np.r_[calm(200), np.zeros(30)]] * 2))
    edits = announced(100, withdrawn_s=100, at_s=110)
    assert faults(followed(records, *edits)) == [(0, "no voltage")]


@both
@pytest.mark.parametrize(("rejected", "expected"), [(0, []), (1, [(1, "open lead")])])
def test_a_position_that_is_dead_after_a_rejected_flashover_has_an_open_lead(
    divider, rejected, expected
):
    scene = Scene(80, divider=divider)
    scene.flash(0, 15)
    scene.open(0, scene.flash(0, 40))
    at_s = after(scene.events()).flashovers.times_s(1)[rejected]
    verdict = entries.Verdict(position=1, verdict="rejected", at_s=at_s, entered_s=60)
    assert faults(played(scene, *edits_in([verdict]))) == expected


def announced(*times_s, withdrawn_s, at_s):
    withdrawn = entries.Withdrawn(
        entered_s=at_s, corrects=0, was=Kind.SWITCH_OFF, was_entered_s=withdrawn_s
    )
    return edits_in([*(entries.SwitchOff(entered_s=time_s) for time_s in times_s), withdrawn])


@both
def test_withdrawing_the_announcement_that_excused_a_trip_brings_its_alarm_back(divider):
    scene = Scene(120, divider=divider)
    scene.off(20)
    alarms = after(played(scene, *announced(40, withdrawn_s=40, at_s=70))).alarms.all
    assert [(a.name, a.active) for a in alarms] == [("no voltage", False), ("no voltage", True)]


@pytest.mark.parametrize(("withdrawn_s", "alarms"), [(100, 0), (500, 1)])
def test_withdrawing_one_of_two_announcements_leaves_the_other(withdrawn_s, alarms):
    records = records_of(np.column_stack([np.r_[calm(800), np.zeros(30)]] * 2))
    edits = announced(100, 500, withdrawn_s=withdrawn_s, at_s=510)
    assert len(faults(followed(records, *edits))) == alarms


def test_confirming_a_rejected_flashover_again_ends_its_open_lead():
    scene = Scene(110)
    scene.open(0, scene.flash(0, 20))
    (at_s,) = after(scene.events()).flashovers.times_s(1)
    verdicts = [
        entries.Verdict(position=1, verdict=word, at_s=at_s, entered_s=entered_s)
        for word, entered_s in (("rejected", 40), ("confirmed", 70))
    ]
    test = after(played(scene, *edits_in(verdicts)))
    assert [a.active for a in test.alarms.all if a.name == "open lead"] == [False]
