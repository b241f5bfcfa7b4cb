"""No pass is given that was not earned, and no departure from a procedure goes unlisted."""

import pytest
from test_procedures import HOUR, NO_PRECONDITIONING, Lab, shipped

from labapp.core import UserError
from labapp.rig import Specimen
from labapp.rig.procedures import Procedure, load_procedure
from labapp.testlog import AlarmName, Why, commands, entries, events
from labapp.testlog.steps import Stage

OWN = """format_version = 1
name = "own"
title = "Own"
{}
[schedule]
steps = [{{ minutes = 5, salinity_kg_m3 = 10 }}, {{ minutes = 5, {} }}]
"""


@pytest.fixture
def runs():
    return Lab(shipped("withstand-salinity", **NO_PRECONDITIONING))


@pytest.fixture
def long():
    return Lab(shipped("tracking-1000h"))


def own(tmp_path, second_step, top=""):
    (tmp_path / "own.toml").write_text(OWN.format(top, second_step), encoding="utf-8")
    return load_procedure(str(tmp_path / "own.toml"))


def enter(lab, entry, **values):
    lab.give(commands.Enter, entry=entry, **values)


def outcomes(lab):
    return [run["outcome"] for run in lab.result["runs"]]


def to_the_end(lab):
    while lab.now.next:
        lab.wait()
        lab.begin(collected_ml_h=1.7 if lab.now.next.stage is Stage.COLLECTION else None)
    lab.inspect(1)
    lab.inspect(2)


def sag(lab, length_s):
    """As the monitor logs it: 10 s after it began, and 5 s after it ended."""
    from_s = lab.test.end_s
    lab.test.feed([events.Fault(time_s=from_s + 10, fault=AlarmName.DEVIATION)])
    lab.test.feed([events.Cleared(time_s=from_s + length_s + 5, fault=AlarmName.DEVIATION)])
    lab.wait(length_s + 5)


def test_hours_at_a_wrong_voltage_are_a_deviation_and_are_made_up(long):
    long.begin()
    long.wait(60)
    sag(long, 6 * HOUR)
    to_the_end(long)
    assert (long.result["passed"], long.result["energised_h"]) == (True, 1006)
    assert (long.result["wrong_voltage_h"], long.deviations()) == (6, [Why.VOLTAGE_OUTSIDE])


def test_an_exposure_at_a_wrong_voltage_comes_no_nearer_to_its_end(long):
    long.begin()
    long.test.feed([events.Fault(time_s=10, fault=AlarmName.DEVIATION)])
    long.wait(1000 * HOUR)
    assert long.now.method.time_left_s() == 1000 * HOUR


def test_a_lower_voltage_stays_set_and_earns_no_pass(long):
    long.begin(voltage_kv=15, reason="The source gives no more")
    assert long.now.next.voltage_kv == 15
    to_the_end(long)
    assert "earns no pass" in long.now.method.summary()[0]
    assert (long.now.finished, long.result["passed"]) == (True, None)


@pytest.mark.parametrize(("length_s", "outcome"), [(29, "W"), (31, "void")])
def test_a_sag_counts_at_its_true_length(runs, length_s, outcome):
    runs.begin()
    runs.wait(60)
    sag(runs, length_s)
    runs.wait(HOUR)
    assert outcomes(runs) == [outcome]


@pytest.mark.parametrize(
    ("values", "logged", "if_held", "if_flashed"),
    [
        ({"voltage_kv": 6}, 28, "void", "F"),
        ({"voltage_kv": 12}, 28, "W", "void"),
        ({"length_s": 60}, 28, "void", "F"),
        ({}, 5, "void", "F"),
        ({}, 40, "W", "void"),
        ({}, 27, "W", "F"),
    ],
)
def test_a_mild_run_is_no_withstand_and_a_harsh_one_no_failure(values, logged, if_held, if_flashed):
    for flashes, expected in ((False, if_held), (True, if_flashed)):
        lab = Lab(shipped("withstand-salinity", **NO_PRECONDITIONING))
        lab.begin(reason="Trying", **values)
        lab.wait(5)
        enter(lab, entries.SalinityStep(salinity_kg_m3=logged))
        lab.wait(5 if flashes else None)
        if flashes:
            lab.flash()
        assert outcomes(lab) == [expected]
        assert (Why.RUN_NOT_COUNTED in lab.deviations()) == (expected == "void")


def test_a_run_with_nothing_connected_is_void(runs):
    runs.begin()
    runs.wait(10)
    for position in (1, 2):
        enter(runs, entries.Removed(position=position))
    runs.wait(HOUR)
    assert (outcomes(runs), runs.deviations().count(Why.SPECIMEN_CHANGED)) == (["void"], 2)


def test_a_new_specimen_inherits_no_withstands(runs):
    runs.run("W")
    runs.run("W")
    runs.begin()
    enter(runs, entries.Replaced(position=1, specimen=Specimen(serial="NEW")))
    runs.wait()
    runs.run("W")
    assert (outcomes(runs), runs.result["highest_withstood_kg_m3"]) == (["void", "void", "W"], None)
    assert Why.SPECIMEN_CHANGED in runs.deviations()


@pytest.mark.parametrize(("readings", "deviations"), [([10], 1), ([10, 27.5], 0)])
def test_the_last_salinity_of_a_wash_must_be_right(runs, readings, deviations):
    runs.run("W")
    runs.begin()
    for kg_m3 in readings:
        runs.wait(10)
        enter(runs, entries.SalinityStep(salinity_kg_m3=kg_m3))
    runs.wait()
    runs.run("W")
    assert runs.deviations() == [Why.SALINITY_OUTSIDE] * deviations
    assert runs.test.salinity_at(runs.test.end_s) == (28 if deviations else 27.5)


def test_an_inherited_salinity_has_its_tolerance_too(tmp_path):
    lab = Lab(own(tmp_path, "voltage_percent = 110"))
    lab.begin()
    lab.wait()
    lab.begin()
    enter(lab, entries.SalinityStep(salinity_kg_m3=40))
    lab.wait(1)
    assert lab.deviations() == [Why.SALINITY_OUTSIDE]


def test_ignored_reminders_are_deviations(long):
    long.begin()
    long.wait(120 * HOUR)
    assert long.deviations() == []
    long.wait(880 * HOUR)
    texts = [each["text"] for each in long.now.plain()["deviations"]]
    assert texts[0] == "There was no fog collection in 1,000.0 h. One is due every 100 h."
    assert len(texts) == 2


def test_a_step_held_overnight_and_a_wash_under_voltage_are_deviations(runs):
    lab = Lab(shipped("stepped-salinity"))
    lab.begin()
    lab.wait(16 * HOUR)
    assert lab.deviations() == [Why.HELD_TOO_LONG]
    runs.run("W")
    for _ in range(2):
        runs.give(commands.BeginStep)
        runs.wait(1)
    assert runs.deviations() == [Why.VOLTAGE_LEFT_ON]


def test_flashovers_outside_the_steps_and_late_verdicts_are_deviations():
    lab = Lab(shipped("withstand-salinity"))
    lab.wait(20)
    lab.flash()
    for _ in range(8):
        lab.begin()
        lab.wait(50)
        at_s = lab.flash()
    lab.run("W")
    lab.wait(20)
    lab.flash()
    enter(lab, entries.Verdict(position=1, verdict="rejected"), at_s=at_s, reason="A bird")
    assert lab.deviations() == [Why.FLASHOVER_OUTSIDE, Why.FEW_FLASHOVERS, Why.FLASHOVER_OUTSIDE]


def test_preconditioning_goes_by_the_measured_flashover_voltage():
    lab = Lab(shipped("withstand-salinity"), voltage_kv=10)
    lab.begin()
    lab.wait(50)
    lab.flash(before_kv=10.4)
    assert lab.now.next.voltage_kv == pytest.approx(9.36)
    assert lab.now.method.summary() == ["Preconditioning: 1 of 8 flashovers, at 10.4 kV."]


def test_an_early_final_inspection_finishes_with_no_pass(long):
    long.begin()
    while long.now.next.stage is not Stage.FINAL_INSPECTION:
        long.wait()
        long.begin(collected_ml_h=1.7 if long.now.next.stage is Stage.COLLECTION else None)
    long.wait(long.now.in_s - 600)
    long.begin(reason="It is Friday")
    long.inspect(1)
    long.inspect(2)
    assert (long.now.finished, long.result["passed"]) == (True, None)


def test_the_salinity_can_be_kept_after_a_second_flashover(long):
    for _ in range(2):
        long.begin()
        long.wait(HOUR)
        long.flash()
    long.begin()
    long.wait()
    long.begin(salinity_kg_m3=4, reason="The customer has asked")
    assert (long.now.is_due, long.now.next.stage) == (False, Stage.COLLECTION)


def test_a_skip_loses_one_step_and_no_more(long, runs):
    long.begin()
    long.wait(99 * HOUR)
    long.give(commands.SkipStep, reason="No vessels")
    assert (long.now.method.time_left_s(), long.now.next.stage) == (901 * HOUR, Stage.INSPECTION)
    long.flash()
    assert (len(long.result["flashovers_s"]), long.now.is_due) == (1, True)
    lab = Lab(shipped("withstand-salinity"), voltage_kv=10)
    lab.begin()
    lab.wait(100)
    lab.give(commands.SkipStep, reason="Held before")
    assert lab.now.next.voltage_kv == 11
    for each, then in ((long, Stage.FINAL_INSPECTION), (runs, Stage.FINISH), (lab, Stage.WASH)):
        with pytest.raises(UserError, match="cannot go on without"):
            each.give(commands.SkipStep, reason="By mistake")
        each.give(commands.SkipStep, reason="Enough", give_up=True)
        assert each.now.next.stage is then


def test_a_slip_of_the_decimal_point_and_a_step_in_a_pause_are_refused(runs):
    for kv in (866, 0.866):
        with pytest.raises(UserError, match=r"Give 2\.89 to 26 kV"):
            runs.begin(voltage_kv=kv, reason="Typed")
    runs.give(commands.Pause, with_voltage_on=True)
    with pytest.raises(UserError, match="Resume first"):
        runs.begin()


@pytest.mark.parametrize(
    ("second_step", "top", "said"),
    [
        ("voltage_percent = 1.1", "", "0 for off, or from 20 up"),
        ("wash = false", 'checked = { edition = "…", by = "" }', "fill this in"),
        ("wash = false", "checked = true", "needs keys and their values"),
    ],
)
def test_slips_in_a_file_are_explained(tmp_path, second_step, top, said):
    with pytest.raises(UserError, match=said):
        own(tmp_path, second_step, top)


def test_a_procedure_is_found_in_any_of_the_folders(tmp_path):
    (tmp_path / "procedures").mkdir()
    own(tmp_path / "procedures", "wash = false")
    assert isinstance(load_procedure("own", tmp_path, tmp_path / "elsewhere"), Procedure)
