"""The engine's rules, on logs that are made up. The worked examples test arithmetic only."""

from contextlib import suppress
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labapp.core import UserError, local_now
from labapp.rig import Sheet, shipped_rigs
from labapp.rig.procedures import Dimensions, Procedure, load_procedure
from labapp.testlog import Header, Phase, TestState, Why, commands, entries, events
from labapp.testlog.decisions import decide
from labapp.testlog.procedure import levels, progress_of, tracking
from labapp.testlog.procedure.planning import planned
from labapp.testlog.steps import Stage
from support import rig_with

HOUR = 3600


def shipped(name, **changes):
    content = load_procedure(name, shipped_rigs()).model_dump()
    method = next(key for key in ("schedule", "withstand", "tracking") if content[key])
    return Procedure.model_validate(content | {method: content[method] | changes})


WITHSTAND = shipped("withstand-salinity").withstand
TRACKING = shipped("tracking-1000h").tracking
NO_PRECONDITIONING = {"preconditioning": dict(WITHSTAND.preconditioning) | {"flashovers": 0}}


class Lab:
    """A test whose log is written by hand."""

    def __init__(self, procedure, positions=2, **rig):
        insulators = [{"name": f"P{n + 1}", "shunt_ohm": 10} for n in range(positions)]
        rig, sheet = planned(rig_with(insulators=insulators, **rig), Sheet(), procedure)
        about = {"rig": rig, "sheet": sheet, "procedure": procedure, "started": local_now()}
        self.test = TestState(Header(origin="simulated", names=rig.names, **about))

    @property
    def now(self):
        return progress_of(self.test)

    @property
    def result(self):
        return self.now.method.result()

    def give(self, kind, **values):
        command = kind(by="Ana", **values)
        self.test.feed([decide(command, self.test, self.test.phase, self.test.end_s)])

    def begin(self, **values):
        self.give(commands.BeginStep, **values)
        self.switch(self.now.present.voltage_kv is not None)
        return self.now.present

    def switch(self, on):
        if on != self.test.energised_clock.voltage_on:
            now_s = self.test.end_s
            self.test.feed([events.VoltageChanged(time_s=now_s, on=on, since_s=now_s)])

    def wait(self, seconds=None):
        self.test.reach(self.test.end_s + (self.now.in_s if seconds is None else seconds) - 1)

    def flash(self, position=1, trips=True, **measured):
        at_s = self.test.end_s
        flashover = events.Flashover(time_s=at_s, position=position, flashover_s=at_s, **measured)
        back = events.StateChanged(time_s=at_s, position=position, state="normal", after_s=at_s)
        self.test.feed([flashover, back])
        self.switch(not trips)
        self.wait(1)
        return at_s

    def stop(self, hours):
        self.switch(False)
        self.wait(hours * HOUR)
        self.switch(True)

    def run(self, outcome):
        if self.now.next.stage is Stage.WASH:
            self.begin()
            self.wait()
        step = self.begin()
        assert step.stage is Stage.RUN
        self.wait(600 if outcome == "F" else None)
        if outcome == "F":
            self.flash()
        return step.salinity_kg_m3

    def inspect(self, position, **found):
        sound = {"erosion_mm": 1.0, "tracking": False, "puncture": False, "core_reached": False}
        seen = entries.Inspection(position=position, findings="Seen", **sound | found)
        self.give(commands.Enter, entry=seen)

    def deviations(self):
        return [deviation.causes[0].code for deviation in self.now.deviations()]


def test_preconditioning_follows_the_worked_example():
    lab, voltages = Lab(shipped("withstand-salinity"), voltage_kv=10), []
    for flashes in (False, False, False, True, False, False, True):
        step = lab.begin()
        voltages.append((step.voltage_kv, step.length_s / 60))
        lab.wait(100 if flashes else None)
        if flashes:
            lab.flash()
    assert voltages == [(10, 20), (11, 5), (12, 5), (13, 5), (11.7, 5), (12.35, 5), (13, 5)]
    for _ in range(6):
        lab.begin()
        lab.wait(10)
        lab.flash()
    assert (lab.now.next.stage, len(lab.result["preconditioning_flashovers_kv"])) == ("wash", 8)


def test_the_verdict_on_every_sequence_of_runs():
    for runs in map("".join, product("WF", repeat=4)):
        assert levels.verdict(WITHSTAND, runs) == (runs.count("W") >= 3)
    for runs, expected in {"WWW": True, "FWW": None, "WFW": None, "WWF": None, "FF": False}.items():
        assert levels.verdict(WITHSTAND, runs) is expected


def test_the_search_follows_the_worked_example():
    lab = Lab(shipped("withstand-salinity", **NO_PRECONDITIONING))
    assert [lab.run(outcome) for outcome in "WWWFFWFWW"] == [28] * 3 + [56] * 2 + [40] * 4
    assert not lab.now.finished
    assert lab.begin().stage is Stage.FINISH
    assert (lab.now.finished, lab.result["maximum_withstand_salinity_kg_m3"]) == (True, 40)
    assert lab.deviations() == []


@given(st.integers(-1, 13), st.sampled_from(WITHSTAND.salinities_kg_m3), st.randoms())
def test_the_search_finds_the_level_of_any_specimen(strongest, first, chance):
    series = WITHSTAND.salinities_kg_m3
    lab = Lab(shipped("withstand-salinity", first_salinity_kg_m3=first, **NO_PRECONDITIONING))
    true_kg_m3, stories = series[strongest] if strongest >= 0 else None, {}
    while (step := lab.now.next).stage is not Stage.FINISH:
        if step.stage is Stage.WASH:
            lab.begin()
            lab.wait()
            continue
        holds = step.salinity_kg_m3 <= (true_kg_m3 or 0)
        choices = ["WWWW", "FWWW", "WWFW", "WWWF"] if holds else ["FF", "WFF", "WWFF", "FWWF"]
        story = stories.setdefault(step.salinity_kg_m3, chance.choice(choices))
        lab.run(story[step.number - 1])
    assert lab.result["maximum_withstand_salinity_kg_m3"] == true_kg_m3
    assert lab.result["at_least"] == (true_kg_m3 == 224 and stories[224] == "WWWW")


def test_an_interrupted_run_is_void_and_comes_again():
    lab = Lab(shipped("withstand-salinity", **NO_PRECONDITIONING))
    lab.give(commands.BeginStep)
    lab.stop(0.1)  # until the voltage first comes on
    lab.wait(600)
    lab.stop(20 / HOUR)
    assert lab.now.in_s == 3000
    lab.stop(20 / HOUR)
    assert ([run["outcome"] for run in lab.result["runs"]], lab.now.is_due) == (["void"], True)
    assert (lab.run("W"), lab.now.present.number, lab.deviations()) == (28, 1, [Why.RUN_VOID])


def test_a_run_in_which_a_specimen_had_no_current_is_not_withstood():
    lab = Lab(shipped("withstand-salinity", **NO_PRECONDITIONING))
    lab.begin()
    lab.test.feed([events.StateChanged(time_s=50, position=2, state="disconnected")])
    lab.wait(HOUR)
    assert lab.result["runs"][0]["outcome"] == "void"


def test_a_possible_flashover_holds_the_next_run_up_and_a_verdict_changes_the_outcome():
    lab = Lab(shipped("withstand-salinity", **NO_PRECONDITIONING))
    lab.run("W")
    lab.test.feed([events.PossibleFlashover(time_s=100, position=1, at_s=100)])
    assert lab.now.what_next.code is Why.DO_SETTLE
    lab.begin()
    with pytest.raises(UserError, match="Settle"):
        lab.begin()
    lab.give(commands.Enter, entry=entries.Verdict(position=1, verdict="confirmed"), at_s=100)
    assert [run["outcome"] for run in lab.result["runs"]] == ["F"]


@pytest.mark.parametrize(
    ("source_a", "pulse_ma", "clipped", "verdict"),
    [
        (10, None, False, "adequate"),
        (6, 545, False, "adequate by its pulses"),
        (6, 546, False, "too weak"),
        (6, 10, True, "not proven"),
        (5.9, 1, False, "too weak"),
        (None, 1, False, "not proven"),
    ],
)
def test_the_source_follows_the_worked_example(source_a, pulse_ma, clipped, verdict):
    needed_a = levels.needed_short_circuit_a(WITHSTAND.source, 300, 8.66)
    assert needed_a == pytest.approx(10, abs=0.001)
    assert levels.judge_source(WITHSTAND.source, source_a, needed_a, pulse_ma, clipped) == verdict


@pytest.mark.parametrize(
    ("arcing_mm", "shank_mm", "kg_m3"),
    [(180, 30, 4), (200, 30, 8), (200, 50, 4), (180, 150, 2), (200, 151, 2), (180, 151, 1)],
)
def test_the_voltage_and_the_salinity_follow_from_the_dimensions(arcing_mm, shank_mm, kg_m3):
    size = Dimensions(creepage_mm=600, arcing_mm=arcing_mm, shank_mm=shank_mm)
    assert tracking.voltage_for_kv(TRACKING, size) == 17.34
    assert tracking.first_salinity_kg_m3(TRACKING, size) == kg_m3


@pytest.mark.parametrize(
    ("stops_h", "target_h", "deviations"),
    [([20], 1060, 0), ([61], 1183, 1), ([1], 1000, 0), ([0.5, 0.5], 1000, 1), ([2, 2], 1012, 1)],
)
def test_stops_add_time_or_are_deviations(stops_h, target_h, deviations):
    lab = Lab(shipped("tracking-1000h"))
    lab.begin()
    for hours in stops_h:
        lab.wait(10 * HOUR)
        lab.stop(hours)
    assert lab.result["target_h"] == target_h
    assert lab.now.method.time_left_s() == (target_h - 10 * len(stops_h)) * HOUR
    assert lab.deviations() == [Why.STOP_NOT_ALLOWED] * deviations


@pytest.mark.parametrize("resets", [False, True])
def test_a_second_flashover_leads_to_a_wash_and_half_the_salinity(resets):
    lab = Lab(shipped("tracking-1000h", lowering_resets_clock=resets))
    for stages in (["exposure"], ["exposure"], ["wash", "exposure"]):
        assert [lab.begin().stage for _ in stages] == stages
        if "wash" not in stages:
            lab.wait(10 * HOUR)
            lab.flash()
            lab.wait(2 * HOUR)
    assert lab.now.present.salinity_kg_m3 == 2
    assert (lab.result["energised_h"], lab.result["trips"]) == (0 if resets else 20, 2)
    assert (lab.result["target_h"], lab.deviations()) == (1000, [])


def exposed():
    lab, stages = Lab(shipped("tracking-1000h")), []
    while lab.now.next:
        collected = 1.7 if lab.now.next.stage is Stage.COLLECTION else None
        stages.append(lab.begin(collected_ml_h=collected).stage)
        lab.wait()
    return lab, stages


@pytest.mark.parametrize(
    ("found", "passed"),
    [({"erosion_mm": 2.9}, True), ({"erosion_mm": 3}, False)]
    + [({name: True}, False) for name in ("tracking", "puncture", "core_reached")],
)
def test_a_thousand_hours_with_their_reminders_and_criteria(found, passed):
    lab, stages = exposed()
    assert (stages.count("fog collection"), stages.count("inspection")) == (9, 5)
    assert (lab.result["energised_h"], lab.deviations()) == (1000, [])
    lab.inspect(1)
    lab.inspect(2, puncture=None)
    assert (lab.now.finished, lab.result["passed"]) == (False, None)
    lab.give(commands.End)
    lab.inspect(2, **found)
    assert (lab.now.finished, lab.result["passed"]) == (True, passed)


def test_an_exposure_that_is_cut_short_or_an_earlier_inspection_passes_nothing():
    lab = Lab(shipped("tracking-1000h"))
    lab.begin()
    lab.wait(50 * HOUR)
    lab.inspect(1)
    lab.wait(HOUR)
    lab.give(commands.SkipStep, reason="The customer has asked", give_up=True)
    lab.begin()
    assert [each["inspected"] for each in lab.result["specimens"]] == [False, False]
    for position in (1, 2):
        lab.inspect(position)
    assert (lab.now.finished, lab.result["passed"]) == (True, None)


def test_a_schedule_gives_each_specimens_time_salinity_and_voltage():
    lab = Lab(shipped("stepped-salinity"), positions=3)
    lab.begin()
    lab.stop(0.5)
    lab.wait()
    lab.begin(voltage_kv=9, reason="Trying")
    lab.wait(100)
    lab.flash(1, trips=False)
    lab.wait()
    lab.begin()
    lab.give(commands.Enter, entry=entries.SalinityStep(salinity_kg_m3=11))
    lab.wait(50)
    lab.flash(2, trips=False, before_kv=8.6)
    keys = ("failed", "energised_s", "step", "salinity_kg_m3", "voltage_kv", "voltage_measured")
    assert [[each[key] for key in keys] for each in lab.result["specimens"]] == [
        [True, 1300, 2, 5, 9, False],
        [True, 2450, 3, 11, 8.6, True],
        [False, 2451, 3, 11, 8.66, False],
    ]
    assert lab.deviations() == [Why.ERROR, Why.SALINITY_OUTSIDE]
    lab.flash(3)
    assert (lab.now.next.stage, lab.now.is_due) == (Stage.FINISH, True)


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        (commands.SkipStep, {}),
        (commands.BeginStep, {}),
        (commands.BeginStep, {"length_s": 5}),
    ],
)
def test_a_departure_takes_a_reason_and_is_logged(kind, values):
    lab = Lab(shipped("stepped-salinity"))
    lab.begin()
    lab.wait(1200 if values else 60)
    with pytest.raises(UserError, match="give a reason"):
        lab.give(kind, **values)
    lab.give(kind, reason="The pump failed", **values)
    (deviation,) = lab.now.plain()["deviations"]
    assert ("The pump failed" in deviation["text"], deviation["by"]) == (True, "Ana")
    with pytest.raises(UserError, match="just taken"):
        lab.give(kind, reason="A second press", steps_seen=1)


ACTIONS = st.lists(
    st.sampled_from(
        ["begin", "wait"] * 4 + ["early", "skip", "flash", "stop", "other"] * 2 + ["give up"]
    ),
    max_size=60,
)


@pytest.mark.parametrize("name", ["stepped-salinity", "withstand-salinity", "tracking-1000h"])
@given(actions=ACTIONS)
def test_whatever_happens_a_restart_changes_nothing_and_the_procedure_can_finish(name, actions):
    lab = Lab(shipped(name, **({"energised_h": 300} if "tracking" in name else {})))

    def begin(**values):
        collecting = lab.now.next and lab.now.next.stage is Stage.COLLECTION
        lab.begin(collected_ml_h=1.7 if collecting else None, **values)

    do = {
        "begin": begin,
        "wait": lambda: lab.wait(min(lab.now.in_s, 40 * HOUR) or 7),
        "early": lambda: begin(reason="Early"),
        "other": lambda: begin(salinity_kg_m3=33, reason="Other"),
        "skip": lambda: lab.give(commands.SkipStep, reason="Skipped"),
        "give up": lambda: lab.give(commands.SkipStep, reason="Enough", give_up=True),
        "flash": lab.flash,
        "stop": lambda: lab.stop(0.3),
    }
    for action in actions:
        with suppress(UserError):
            do[action]()
    again = TestState(lab.test.header, lab.test.events)
    if lab.test.end_s:
        again.reach(lab.test.last_s)
    assert progress_of(again).plain() == lab.now.plain()
    assert all(step.reason for step in lab.test.steps if "DEVIATION" in step.text)

    for _ in range(200):
        if lab.now.next:
            lab.switch(bool(lab.now.present and lab.now.present.voltage_kv))
            lab.wait(lab.now.in_s or 1)
            with suppress(UserError):
                begin()
    assert (lab.now.next, lab.test.phase) == (None, Phase.RECORDING)
