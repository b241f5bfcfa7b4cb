"""The state that follows from a log, and what each command adds to it."""

import json
import time
from datetime import UTC, datetime, timedelta, timezone
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labapp.core import UserError
from labapp.recorder.faults import shelves_run_out
from labapp.rig import Sheet, Specimen
from labapp.testlog import Header, Phase, State, TestState, commands, entries
from labapp.testlog.commands import Enter, read_command
from labapp.testlog.decisions import decide
from labapp.testlog.events import (
    ClockMoved,
    Fault,
    Flashover,
    Gap,
    PossibleFlashover,
    StateChanged,
    VoltageChanged,
)
from labapp.testlog.headlines import headline
from labapp.testlog.salinity import MeterReading, salinity_kg_m3, salinity_step, salt_deposit
from support import after, change

SHEET = Sheet(specimens={"P1": {"serial": "old", "type": "Pin"}})
STARTED = datetime(2027, 3, 27, 22, 0, tzinfo=timezone(timedelta(hours=1)))


def at(last_s, events=(), **header):
    test = after(events, 2, sheet=SHEET, **header)
    test.reach(last_s)
    return test


def give(test, kind, **values):
    """Obey a command as a recorder does, by way of its file."""
    command = read_command(kind(by="Ana", **values).model_dump_json())
    event = decide(command, test, test.phase, test.last_s)
    test.feed([event])
    return event


def enter(test, entry, at_s=None):
    return give(test, Enter, entry=entry, at_s=at_s)


def flashover(at_s, position=1):
    return Flashover(time_s=at_s, position=position, flashover_s=at_s)


def back(time_s, position=1):
    return StateChanged(time_s=time_s + 4, position=position, state="normal", after_s=time_s - 1)


def test_alarms_latch_until_acknowledged_and_only_those_that_are_named_are():
    test = at(9, [change(1, State.WATCH), change(2, State.NORMAL), Fault(fault="no data")])
    on_screen = list(test.alarms.unacknowledged)
    assert [(a.name, a.active) for a in on_screen] == [("watch", False), ("no data", True)]
    test.feed([change(4, State.WARNING)])
    event = give(test, commands.Acknowledge, alarms=[alarm.id for alarm in on_screen])
    assert (event.by, event.text) == ("Ana", "Acknowledged: watch at position 1, no data.")
    assert [alarm.name for alarm in test.alarms.unacknowledged] == ["warning"]
    assert test.feed([change(6, State.WATCH)]) == []


def test_a_shelf_quiets_one_alarm_and_runs_out_by_test_time_alone(monkeypatch):
    test = at(100, [change(1, State.WATCH)])
    give(test, commands.Shelve, position=1, alarm="watch", minutes=15, reason="Known")
    test.feed([change(102, State.NORMAL), change(103, State.WATCH)])
    assert test.alarms.unacknowledged == []
    assert [alarm.name for alarm in test.feed([change(105, State.WARNING)])] == ["warning"]
    for moved_s in (-86_400, 86_400):
        monkeypatch.setattr(time, "time", lambda moved_s=moved_s: 1.8e9 + moved_s)
        assert shelves_run_out(test, 999) == []
    test.feed(shelves_run_out(test, 1000))
    assert [alarm.name for alarm in test.alarms.unacknowledged] == ["warning", "watch"]


def test_a_shelf_can_be_lifted():
    test = at(100, [change(1, State.WARNING)])
    give(test, commands.Shelve, position=1, alarm="warning", minutes=60)
    assert "lifted by Ana" in give(test, commands.Unshelve, position=1, alarm="warning").text
    assert [alarm.name for alarm in test.alarms.unacknowledged] == ["warning"]


def test_a_new_specimen_has_its_own_outcome_and_exposure_and_inherits_no_shelf():
    test = at(99, [change(30, State.WARNING)])
    give(test, commands.Shelve, position=1, alarm="warning", minutes=480)
    test.feed([flashover(40.5)])
    enter(test, entries.Replaced(position=1, specimen={"serial": "new"}))
    assert headline(test, 1)[:2] == (State.DISCONNECTED, "disconnected")
    assert headline(test, 1).flashovers == 0
    test.feed([back(120)])
    (warning,) = test.feed([change(150, State.WARNING)])
    assert not warning.acknowledged
    test.feed([flashover(170)])
    test.reach(199)
    found = [(o.mount.specimen.serial, o.flashovers_s, o.energised_s) for o in test.outcomes()]
    assert found == [("old", [40.5], 40.5), ("new", [170], 50), ("", [], 200)]


def test_a_replacement_can_be_back_dated_corrected_and_withdrawn():
    def serials():
        return [(m.specimen.serial, m.from_s) for m in test.mounts(1)]

    test = at(99, [flashover(60)])
    enter(test, entries.Replaced(position=1, specimen={"serial": "nwe"}), at_s=50)
    assert [outcome.flashovers_s for outcome in test.outcomes()] == [[], [60], []]
    enter(test, entries.Replaced(position=1, specimen={"serial": "new"}, corrects=1))
    assert serials() == [("old", 0), ("new", 50)]
    assert "cannot be undone" in enter(test, entries.Withdrawn(corrects=2)).text
    enter(test, entries.Described(position=1, specimen={"serial": "older"}))
    assert serials() == [("older", 0)]
    assert test.mounts(1)[0].specimen.type == "Pin"


def test_a_description_stays_with_its_specimen_however_the_replacements_change():
    def serials():
        return [mount.specimen.serial for mount in test.mounts(2)]

    test = at(99)
    enter(test, entries.Described(position=2, specimen={"serial": "first"}))
    enter(test, entries.Replaced(position=2, specimen={"serial": "?"}), at_s=50)
    assert serials() == ["first", "?"]
    enter(test, entries.Described(position=2, specimen={"serial": "second"}), at_s=55)
    enter(test, entries.Replaced(position=2, specimen={}, corrects=1), at_s=60)
    assert serials() == ["first", "second"]
    enter(test, entries.Withdrawn(corrects=2))
    enter(test, entries.Withdrawn(corrects=3))
    assert serials() == ["first"]


def test_correcting_a_replacement_changes_only_what_the_correction_changes():
    test = at(99)
    enter(test, entries.Replaced(position=2, specimen={"serial": "nwe", "type": "Pin"}), at_s=50)
    enter(test, entries.Described(position=2, specimen={"type": "Post"}))
    mended = {"serial": "new", "type": "Pin"}
    enter(test, entries.Replaced(position=2, specimen=mended, corrects=0))
    enter(test, entries.Replaced(position=2, specimen={}, corrects=2), at_s=60)
    mount = test.mounts(2)[1]
    assert (mount.specimen.serial, mount.specimen.type, mount.from_s) == ("new", "Post", 60)


def test_a_finding_can_name_a_specimen_that_has_been_taken_out():
    test = at(99)
    enter(test, entries.Replaced(position=1, specimen={"serial": "new"}), at_s=50)
    old = test.mount_of_serial(1, " OLD")
    found = enter(test, entries.Inspection(position=1, findings="Punktured", specimen_id=old.id))
    assert (found.time_s, test.subject(found)) == (99, "P1, serial old")
    mended = enter(test, entries.Inspection(position=1, findings="Punctured", corrects=1))
    assert test.outcomes()[0].entries == [mended]
    with pytest.raises(UserError, match="It has: old, new"):
        test.mount_of_serial(1, "other")
    with pytest.raises(UserError, match="no such specimen"):
        enter(test, entries.Inspection(position=2, findings="A", specimen_id=test.mounts(1)[1].id))


def test_marking_a_flashover_beside_one_that_is_logged_takes_a_reason():
    test, mark = at(99, [flashover(50)]), entries.Verdict(position=1, verdict="marked")
    with pytest.raises(UserError, match="at 0:00:50 already"):
        enter(test, mark, at_s=53)
    give(test, Enter, entry=mark, at_s=53, reason="Two bangs")
    assert test.flashovers.times_s(1) == [50, 53]


def test_what_is_said_just_after_a_replacement_is_about_the_new_specimen():
    test = at(99)
    enter(test, entries.Replaced(position=1, specimen={}))
    enter(test, entries.Inspection(position=1, findings="Clean"))
    assert [len(outcome.entries) for outcome in test.outcomes()] == [0, 2, 0]


def test_an_announcement_can_be_withdrawn_and_a_word_on_a_flashover_given_again():
    test = at(99)
    enter(test, entries.SwitchOff())
    assert enter(test, entries.Withdrawn(corrects=0)).was == "switch-off"
    enter(test, entries.Verdict(position=1, verdict="marked"))
    with pytest.raises(UserError, match="reject it again"):
        enter(test, entries.Withdrawn(corrects=2))


def test_thirty_seconds_around_a_pause_are_thirty_seconds():
    test = at(63, [Gap(from_s=15, time_s=49)])
    assert test.outcomes()[0].sentences() == ["No flashover in 0:00:30 energised"]


spans = st.lists(st.tuples(st.integers(0, 99), st.integers(1, 30)), max_size=5)


@given(
    gaps=spans,
    switches=st.lists(st.integers(0, 99), unique=True, max_size=6),
    cut=st.integers(1, 99),
)
def test_energised_time_against_counting_every_second(gaps, switches, cut):
    energised, events = np.ones(100, bool), []
    for n, since_s in enumerate(sorted(switches)):
        energised[since_s:] = on = n % 2 == 1
        events.append(VoltageChanged(time_s=since_s + 2, on=on, since_s=since_s))
    for from_s, length_s in gaps:
        energised[from_s : from_s + length_s] = False
        events.append(Gap(from_s=from_s, time_s=from_s + length_s))
    test = at(99, events)
    enter(test, entries.Replaced(position=2, specimen={}), at_s=cut)
    assert test.energised_s == energised.sum()
    exposures_s = [outcome.energised_s for outcome in test.outcomes()]
    assert exposures_s == [energised.sum(), energised[:cut].sum(), energised[cut:].sum()]


def test_the_operators_word_on_a_flashover_changes_the_headline_and_the_outcome():
    test = at(100, [flashover(50.3)])
    enter(test, entries.Verdict(position=1, verdict="rejected"), at_s=50)  # as it is shown
    assert (headline(test, 1).name, test.flashovers.times_s(1)) == ("disconnected", [])
    assert test.alarms.unacknowledged == test.alarms.active == []
    enter(test, entries.Verdict(position=1, verdict="confirmed"), at_s=50)
    assert (headline(test, 1).name, test.flashovers.times_s(1)) == ("flashed over", [50.3])

    enter(test, entries.Verdict(position=2, verdict="marked"), at_s=80)
    said = headline(test, 2)
    assert (said.name, said.flashovers, said.flowing) == ("flashed over", 1, True)
    test.feed([change(101, State.WARNING, 2)])
    assert headline(test, 2).name == "warning"


def test_a_possible_flashover_of_the_chamber_is_settled_by_naming_the_specimen():
    test = at(100, [PossibleFlashover(time_s=60, at_s=55)])
    assert all(outcome.unsettled for outcome in test.outcomes())
    enter(test, entries.Verdict(position=2, verdict="confirmed"), at_s=55)
    assert [outcome.flashovers_s for outcome in test.outcomes()] == [[], [55]]
    assert test.flashovers.unsettled == test.alarms.active == []


def test_a_specimen_said_to_be_disconnected_still_warns_if_it_arcs():
    test = at(100)
    give(test, Enter, entry=entries.Removed(position=1), reason="Cracked")
    assert headline(test, 1)[1:3] == ("disconnected", "Disconnected by Ana. Reason: Cracked")
    assert test.feed([change(101, State.WARNING)])
    assert headline(test, 1).state is State.WARNING


def test_an_entry_in_a_pause_has_its_true_clock_time_in_the_zone_of_the_test():
    test = at(100, [entries.Paused(time_s=100)], started=STARTED)
    next_noon = datetime(2027, 3, 28, 12, 0, tzinfo=timezone(timedelta(hours=2)))  # summer time
    note = give(test, Enter, entry=entries.Note(note="Rinsed"), given_at=next_noon)
    clock = test.wall_clock
    assert (note.time_s, clock.text(clock.of(note))) == (100, "2027-03-28 11:00:00")
    assert (clock.zone, test.signature(note)) == ("UTC+01:00", "Ana, 2027-03-28 11:00:00")
    earlier = give(test, Enter, entry=entries.Note(note="Drip"), given_at=next_noon, at_s=60)
    assert clock.text(clock.of(earlier)) == "2027-03-27 22:01:00"


def test_the_clock_follows_its_readings_for_one_time_as_for_many():
    moved = ClockMoved(time_s=50, clock=datetime(2027, 3, 27, 21, 30, tzinfo=UTC))
    clock, times_s = at(99, [moved], started=STARTED).wall_clock, np.array([0, 49, 50, 99.0])
    texts = [clock.text(clock.at(time_s))[11:] for time_s in times_s]
    assert texts == ["22:00:00", "22:00:49", "22:30:00", "22:30:49"]
    assert [str(each)[11:19] for each in clock.at_each(times_s)] == texts


def test_a_command_that_comes_twice_is_obeyed_once():
    test, command = at(9), Enter(by="Ana", entry=entries.Note(note="Once"))
    test.feed([decide(command, test, Phase.RECORDING, 9)])
    assert decide(command, test, Phase.RECORDING, 9) is None


@pytest.mark.parametrize(
    ("kind", "values", "words"),
    [
        (commands.Shelve, {"position": 1, "alarm": "flashed over", "minutes": 5}, "cannot be"),
        (commands.Shelve, {"position": 1, "alarm": "watch", "minutes": 10_000}, "up to 8 h"),
        (commands.Shelve, {"position": 1, "alarm": "wach", "minutes": 5}, "It has: clipping"),
        (commands.Unshelve, {"position": 1, "alarm": "watch"}, "not shelved"),
        (commands.Acknowledge, {"alarms": []}, "no such alarm"),
        (Enter, {"entry": entries.Note(note=" ")}, "empty"),
        (Enter, {"entry": entries.Note(note="a", position=9)}, "from 1 to 2"),
        (Enter, {"entry": entries.Note(note="a"), "at_s": 500}, "runs from"),
        (Enter, {"entry": entries.Note(note="a", corrects=0)}, "no entry 0"),
        (Enter, {"entry": entries.Note(note="a", corrects=99)}, "no entry 99"),
        (Enter, {"entry": entries.Replaced(specimen={})}, "from 1 to 2"),
        (Enter, {"entry": entries.Restored(position=1)}, "not logged as disconnected"),
        (Enter, {"entry": entries.Result(passed=True, criterion="")}, "criterion"),
        (Enter, {"entry": entries.Verdict(position=1, verdict="rejected")}, "It has: 0:00:50"),
        (Enter, {"entry": entries.Verdict(verdict="marked")}, "position"),
    ],
)
def test_a_refusal_says_why(kind, values, words):
    with pytest.raises(UserError, match=words):
        give(at(100, [flashover(50)]), kind, **values)


def test_what_each_phase_allows():
    test = at(100, [entries.Paused()])
    with pytest.raises(UserError, match="not being recorded"):
        give(test, commands.Pause)
    with pytest.raises(UserError, match="name"):
        decide(commands.End(by=" "), test, test.phase, 100)
    assert give(test, commands.End, reason="Done").text == "Ended by Ana. Reason: Done"
    for kind, values in ((commands.End, {}), (Enter, {"entry": entries.SwitchOff()})):
        with pytest.raises(UserError, match="has ended"):
            give(test, kind, **values)
    assert enter(test, entries.Note(note="Afterwards")).later


anything = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=3,
)
COMMANDS = [
    commands.Shelve(by="A", position=1, alarm="watch", minutes=1),
    commands.Acknowledge(by="A", alarms=[entries.AlarmId(number=0, position=1, name="watch")]),
    Enter(by="A", at_s=5, entry=entries.Replaced(position=1, specimen={"serial": "1"})),
    Enter(by="A", at_s=5, entry=entries.Verdict(position=1, verdict="marked", at_s=5)),
]


def places(content):
    for key, value in content.items():
        yield content, key
        if isinstance(value, dict):
            yield from places(value)


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.command)
@given(value=st.sampled_from([1e999, -1, 10**400]) | anything)
def test_any_value_in_any_place_of_a_command_is_obeyed_or_refused(command, value):
    for n in range(len(list(places(command.model_dump(mode="json"))))):
        content, test = command.model_dump(mode="json"), at(100, [change(1, State.WATCH)])
        holder, key = list(places(content))[n]
        holder[key] = value
        try:
            test.feed([decide(read_command(json.dumps(content)), test, Phase.RECORDING, 100)])
        except UserError:
            assert len(test.events) == 1
        else:
            assert test.events[-1].text
            assert all(outcome.energised_s >= 0 for outcome in test.outcomes())


def test_a_meter_that_corrects_to_25_degrees_needs_no_temperature():
    step = salinity_step(None, MeterReading(1, "mS/cm", None, True))
    assert step.salinity_kg_m3 == pytest.approx((5.7 * 0.1 * (1 - 5 * 0.02091)) ** 1.03)
    deposit = salt_deposit(MeterReading(1, "mS/cm", 20), water_cm3=500, area_cm2=1000)
    assert deposit.esdd_mg_cm2 == pytest.approx(0.57**1.03 / 2)


def test_salinity_against_values_worked_by_hand():
    assert salinity_kg_m3(0.1, 20) == pytest.approx(0.57**1.03)
    assert salinity_kg_m3(13 / (1 + 10 * 0.02817), 10) == pytest.approx(112)
    with pytest.raises(UserError, match="Check the unit"):
        salinity_kg_m3(133, 20)


def test_a_replacement_is_not_withdrawn_from_under_its_specimens_findings():
    test = at(99)
    enter(test, entries.Replaced(position=1, specimen={"serial": "new"}), at_s=50)
    enter(test, entries.Result(position=1, passed=False, criterion="Puncture"))
    with pytest.raises(UserError, match="entry 1 is about"):
        enter(test, entries.Withdrawn(corrects=0))
    mended = entries.Result(position=1, passed=False, criterion="Puncture", specimen_id="first")
    enter(test, mended.model_copy(update={"corrects": 1}))
    enter(test, entries.Withdrawn(corrects=0))
    assert [len(outcome.entries) for outcome in test.outcomes()] == [2, 0]


def test_correcting_the_time_of_a_finding_leaves_it_with_the_specimen_that_it_names():
    test = at(99)
    enter(test, entries.Replaced(position=1, specimen={"serial": "new"}), at_s=50)
    enter(test, entries.Inspection(position=1, findings="Holed", specimen_id="first"))
    moved = enter(test, entries.Inspection(position=1, findings="Holed", corrects=1), at_s=70)
    assert test.subject(moved) == "P1, serial old"


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_in_a_pause_the_clock_says_which_side_of_a_replacement_a_finding_is(order):
    test = at(99, [entries.Paused(time_s=99)], started=STARTED)
    happened = [
        entries.Inspection(position=1, findings="Before"),
        entries.Replaced(position=1, specimen={"serial": "new"}),
        entries.Inspection(position=1, findings="After"),
    ]
    for n in order:
        clock = STARTED + timedelta(hours=1 + n)
        entry = happened[n].model_copy(update={"happened_at": clock})
        give(test, Enter, entry=entry, at_s=100, given_at=STARTED + timedelta(hours=5))
    enter(test, entries.Replaced(position=1, specimen={"type": "A"}, corrects=1 + order.index(1)))
    found = [[getattr(e, "findings", "") for e in o.entries] for o in test.outcomes()[:2]]
    assert (found[0], sorted(found[1])) == (["Before"], ["", "After"])


def test_describing_a_serial_that_was_taken_out_renames_no_other_specimen():
    test = at(99)
    enter(test, entries.Replaced(position=1, specimen={"serial": "new"}), at_s=50)
    enter(test, entries.Described(position=1, specimen={"serial": "OLD", "material": "Glass"}))
    old, new = (mount.specimen for mount in test.mounts(1))
    assert (old.material, new.serial, new.material) == ("Glass", "new", "")
    named = {"position": 1, "specimen": {"serial": "old"}, "specimen_id": test.mounts(1)[1].id}
    for corrects in (None, 1):
        with pytest.raises(UserError, match="another specimen"):
            enter(test, entries.Described(**named, corrects=corrects))


def test_a_description_can_empty_a_field():
    test = at(99)
    give(test, Enter, entry=entries.Described(position=1, specimen={}), emptied=["type"])
    assert dict(test.mounts(1)[0].specimen) == dict(Specimen(serial="old"))


def test_marking_a_flashover_where_there_are_no_records():
    mark = entries.Verdict(position=1, verdict="marked")
    test = at(99, [Gap(from_s=20, time_s=60), entries.Paused(time_s=99)])
    for at_s in (None, 40):
        with pytest.raises(UserError, match="Nothing was recorded"):
            enter(test, mark, at_s)
    assert "not recorded" in give(test, Enter, entry=mark, reason="Seen and heard").text
    give(test, commands.End)
    with pytest.raises(UserError, match="when it was"):
        give(test, Enter, entry=mark.model_copy(update={"position": 2}), reason="Seen")


def test_a_position_is_given_by_number_or_name_and_never_guessed():
    names = ("Insulator 1", "Insulator 3", "Insulator 5")
    sheet = Sheet(specimens=dict.fromkeys(names, Specimen()))
    test = TestState(Header(origin="simulated", names=names, sheet=sheet))
    assert [test.position_of(text) for text in ("1", "2", "5", " insulator 3")] == [1, 2, 3, 2]
    with pytest.raises(UserError, match=r"Insulator 3.*Insulator 5"):
        test.position_of("3")
    with pytest.raises(UserError, match="from 1 to 3"):
        test.position_of("4")
