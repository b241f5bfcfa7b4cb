"""Events as they are stored, and as they are worded."""

import ast
import json
import re
from pathlib import Path

import pytest

import labapp
from labapp.core import local_now
from labapp.rig import Calibration, load_rig
from labapp.testlog import Kind, Why, cause, english, entries, events
from labapp.testlog.rows import TYPES, Row, from_row, to_row
from labapp.testlog.sentences import Language, explain, sentence

NOW, RIG = local_now(), load_rig()
WHY = (cause(Why.BACK),)
EXAMPLES = [
    events.StateChanged(state="normal", causes=WHY),
    events.Flashover(flashover_s=1.5, length_s=0.1, causes=WHY),
    events.PossibleFlashover(at_s=1, causes=WHY),
    events.ArcEnded(at_s=1, length_s=0.2),
    events.VoltageChanged(on=False, since_s=0, causes=WHY),
    events.Fault(fault="clipping", causes=WHY),
    events.Cleared(fault="clipping"),
    events.Marker(value=1),
    events.Gap(time_s=9, from_s=2, causes=WHY),
    events.ClockMoved(clock=NOW, moved_s=3),
    events.Check(subject="7", causes=WHY),
    events.Refused(command="{", answer="7"),
    events.Recovered(found="7", kept_in="7", causes=WHY),
    events.Lost(),
    events.HighestPulse(step_index=3, peak_ma=2, clipped=True),
    entries.StepBegun(step={"stage": "run", "voltage_kv": 9}, advised={"stage": "wash"}),
    entries.StepSkipped(step={"stage": "wash"}),
    entries.Started(clock=NOW, rig_name="7", by="7"),
    entries.Planned(energised_s=60, duration_s=90),
    entries.Paused(by="7", reason="7"),
    entries.Resumed(clock=NOW),
    entries.Ended(causes=WHY),
    entries.SettingsChanged(rig=RIG, calibration=Calibration.nominal(RIG)),
    entries.Acknowledged(alarms=[entries.AlarmId(number=1, position=2, name="watch")]),
    entries.Shelved(alarm="watch", until_s=900),
    entries.Unshelved(alarm="watch", by="7"),
    entries.Note(note="7"),
    entries.SalinityStep(salinity_kg_m3=5, pressure_bar=0),
    entries.SaltDeposit(salinity_kg_m3=0.2, esdd_mg_cm2=0.1, water_cm3=500, area_cm2=1000),
    entries.Inspection(findings="7", erosion_mm=0),
    entries.Verdict(verdict="marked", at_s=3),
    entries.Result(passed=False, criterion="7"),
    entries.Described(specimen={"serial": "7"}),
    entries.Replaced(specimen={"creepage_mm": 300}),
    entries.Removed(),
    entries.Restored(),
    entries.SwitchOff(),
    entries.Withdrawn(corrects=0),
]


def test_there_is_an_example_a_type_and_a_sentence_for_everything():
    assert {event.kind for event in EXAMPLES} == set(TYPES) == set(Kind)
    assert set(english.CAUSES) == set(Why)


@pytest.mark.parametrize("event", EXAMPLES, ids=lambda event: type(event).__name__)
def test_an_event_comes_back_from_its_row_without_its_sentence(event):
    row = Row(*json.loads(json.dumps(to_row(event))))
    assert row.text == event.text != ""
    assert from_row(row._replace(text="anything else")) == event


@pytest.mark.parametrize("event", EXAMPLES, ids=lambda event: type(event).__name__)
def test_every_word_comes_from_the_language(event):
    def translated(table):
        return dict.fromkeys(table, "§ {why}")

    codes = {"watch": "§", "clipping": "§", "marked": "§"}
    other = Language(translated(english.EVENTS), translated(english.CAUSES), codes, {})
    assert set(sentence(event, other)) <= set("§ ")


def test_each_cause_and_refusal_is_given_the_values_that_its_sentence_shows():
    checked = 0
    for file in Path(labapp.__file__).parent.rglob("*.py"):
        for call in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            match call:
                case ast.Call(ast.Name("cause"), [ast.Attribute(ast.Name("Why"), code)], keywords):
                    given = {keyword.arg for keyword in keywords}
                    shown = set(re.findall(r"{(\w+)", english.CAUSES[Why[code]]))
                    assert None in given or shown <= given, (file, code)
                    checked += 1
                case ast.Call(ast.Name("refusal"), [ast.Constant(key)], keywords):
                    shown = set(re.findall(r"{(\w+)", english.REFUSALS[key]))
                    assert shown == {keyword.arg for keyword in keywords}, (file, key)
                    checked += 1
    assert checked > 70


def test_users_text_is_never_taken_for_a_field():
    text = "{by} {0} {note.__class__} %s }{ |?"
    assert entries.Note(note=text).text == text
    assert entries.Paused(by=text, reason=text).text == f"Paused by {text}. Reason: {text}"
    assert entries.Replaced(specimen={"type": text}).text.endswith(f"not given, {text}.")
    assert explain([cause(Why.ERROR, error=text)]) == text


def test_a_value_of_zero_is_shown_and_a_missing_one_is_not():
    assert entries.Inspection(findings="Clean", erosion_mm=0).text.endswith("(erosion 0 mm)")
    assert entries.Inspection(findings="Clean").text == "Inspected: Clean"


def test_text_that_a_file_could_not_hold_is_cleaned():
    assert entries.Note(note="a\0b\udc80").note == "ab?"
    assert entries.Replaced(specimen={"serial": "a\0b"}).specimen.serial == "ab"


def test_arcing_just_after_an_outage_gives_no_level():
    swings = {"percent": 1.2, "swung_s": 50, "window_s": 90}
    said = [explain([cause(Why.UNSTEADY, **swings, level_ma=ma)]) for ma in (float("nan"), 0.25)]
    assert [text.split("last 90 s")[1] for text in said] == [".", ", at a level of 0.25 mA."]
