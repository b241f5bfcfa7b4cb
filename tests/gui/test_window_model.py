"""What the window shows of a test that is paused or has ended, and the entries that it makes."""

import pytest

from labapp import api
from labapp.rig import Sheet
from labapp.testlog import entries
from labapp.workflows import study
from scenes import Scene
from support import DATA, fill, form_of, paused_session

LONG_MS = 60_000


@pytest.fixture
def paused(window, qtbot, tmp_path):
    """Position 1 is in a warning, 2 has flashed over, and the voltage is off."""
    scene = Scene(150)
    scene.arc(0, 20)
    scene.open(1, scene.flash(1, 100))
    scene.off(130)
    sheet = Sheet(operator="Ana", specimens={"P2": {"serial": "OLD", "type": "Pin"}})
    paused_session(path := tmp_path / "s.h5", scene, sheet=sheet)
    window.open_session(path)
    qtbot.waitUntil(lambda: window.console.timeline.at_end and signs(window)[0] != "")
    return path


def signs(window):
    return [tile.sign.text() for tile in window.console.tiles.tiles]


def texts(tile):
    return [each.text() for each in (tile.current, tile.trend, tile.forecast)]


def test_a_paused_test_shows_nothing_as_measured(window, paused):
    first, second, _ = window.console.tiles.tiles
    assert signs(window) == ["Not measured", "✖ FLASHED OVER", "Not measured"]
    assert texts(first) == ["—", "", ""]
    assert first.reason.text() == "NEW ALARM below. The test is paused."
    assert texts(second) == ["—", "", "Not measured now"]
    assert window.console.strip.energised.value.text() == "0:02:10"
    lines = window.console.alarms.lines
    now = {line.text(1): line.text(3) for line in map(lines.topLevelItem, range(3))}
    assert "not measured now" in now["Chamber"]


def test_rejecting_marking_and_replacing_change_the_tiles(window, paused, qtbot):
    logbook, tiles = window.console.logbook, window.console.tiles.tiles
    logbook.buttons[entries.Verdict].click()
    form_of(window).verdict.setCurrentIndex(1)
    fill(window, reason="A loose shunt")
    qtbot.waitUntil(lambda: (signs(window)[1], tiles[1].flashovers.text()) == ("Not measured", ""))
    logbook.buttons[entries.Verdict].click()
    form_of(window).verdict.setCurrentText("Mark one that was not detected")
    assert "runs from" in fill(window, when="1:00").message.text()
    fill(window, when="0:02:09")
    qtbot.waitUntil(
        lambda: (signs(window)[0], tiles[0].flashovers.text()) == ("✖ FLASHED OVER", "✖ 1")
    )

    logbook.specimen_actions[entries.Replaced].trigger()
    form_of(window).position.setCurrentIndex(1)
    assert (form_of(window).type.text(), form_of(window).serial.text()) == ("Pin", "")
    assert "name" in fill(window, serial="NEW", by=" ").message.text()
    fill(window, by="Bea", shank="30,5")
    qtbot.waitUntil(lambda: tiles[1].serial.text() == "NEW")
    assert window.console.timeline.test.mounts(2)[-1].specimen.shank_mm == 30.5
    assert window.operator.name == "Bea"


def test_a_form_shows_which_specimen_it_is_about(window, paused, qtbot, cli):
    cli("log", paused, "replace", "--position", 2, "--serial", "NEW", "--at", 135, "--by", "Ana")
    cli("log", paused, "end", "--by", "Ana")
    window.replay(paused, 1)
    qtbot.waitUntil(lambda: not window.console.timeline.loading)
    logbook = window.console.logbook
    logbook.buttons[entries.Result].click()
    form_of(window).position.setCurrentText("P2")
    assert form_of(window).specimen.currentText() == "NEW, from 0:02:15"
    fill(window, criterion="Withstood")
    logbook.specimen_actions[entries.Described].trigger()
    form_of(window).position.setCurrentText("P2")
    assert fill(window, press=False, when="0:01").serial.text() == "OLD"
    fill(window, material="Glass")
    old, new = api.load(paused).test.outcomes()[1:3]
    assert (old.mount.specimen.serial, old.mount.specimen.material) == ("OLD", "Glass")
    assert [entry.kind for entry in new.entries] == ["replaced", "result"]


def test_a_salinity_can_be_typed_as_it_is(window, paused):
    window.console.logbook.buttons[entries.SalinityStep].click()
    assert "or a meter" in fill(window).message.text()
    assert "not both" in fill(window, salinity="14", conductivity="2").message.text()
    fill(window, conductivity="")
    assert api.load(paused).test.salinity_at(999) == 14


def test_a_shelf_is_signed_and_can_be_lifted(window, paused, qtbot):
    panel = window.console.alarms
    for action, shelves in (("Shelve…", 1), ("Lift the shelf…", 0)):
        lines = map(panel.lines.topLevelItem, range(panel.lines.topLevelItemCount()))
        panel.lines.setCurrentItem(next(line for line in lines if "NO VOLTAGE" in line.text(2)))
        assert panel.shelve.text() == action
        panel.shelve.click()
        fill(window, reason="Washing")
        qtbot.waitUntil(lambda n=shelves: len(window.console.timeline.test.alarms.shelves) == n)
        window.console.tick()
    assert {(e.by, e.reason) for e in api.load(paused).events[-2:]} == {("Ana", "Washing")}


@pytest.mark.parametrize("replayed", [False, True])
def test_an_ended_test_shows_outcomes_and_takes_later_entries(window, paused, qtbot, replayed):
    window.do["end"].trigger()
    fill(window, reason="Done")
    qtbot.waitUntil(
        lambda: window.console.phase == "ended" and not window.control.launch, timeout=LONG_MS
    )
    if replayed:
        window.replay(paused, 1e6)
    qtbot.waitUntil(lambda: signs(window) == ["Ended", "✖ FLASHED OVER", "Ended"])
    console = window.console
    assert texts(console.tiles.tiles[0]) == ["—", "", ""]
    assert console.tiles.tiles[0].reason.text() == "No flashover in 0:02:10 energised."
    assert not any(window.do[name].isEnabled() for name in ("pause", "end", "switch_off"))
    lines = map(console.alarms.lines.topLevelItem, range(console.alarms.lines.topLevelItemCount()))
    assert not any("active" in line.text(3) or "NEW" in line.text(3) for line in lines)

    console.logbook.specimen_actions[entries.Inspection].trigger()
    fill(window, findings="<b>Tracks</b>")
    top = console.logbook.lines.topLevelItem
    qtbot.waitUntil(lambda: top(0).text(5) == "Inspected: <b>Tracks</b>")
    assert (top(0).text(3), top(0).text(4)) == ("inspection (later)", "Ana")
    console.logbook.lines.setCurrentItem(top(0))
    console.logbook.withdraw.click()
    fill(window)
    qtbot.waitUntil(lambda: top(1).text(3) == "corrected")


def test_a_switch_off_is_announced_and_a_new_test_counts_energised_time(
    window, paused, monkeypatch
):
    window.do["switch_off"].trigger()
    fill(window, reason="Wash")
    assert api.load(paused).events[-1].text == "Switch-off announced by Ana. Reason: Wash"
    started = []
    monkeypatch.setattr(window.control, "record", lambda *options: started.extend(options))
    window.do["start"].trigger()
    form = fill(window, press=False, duration="1000 h")
    form._checked([], form._sheet(), 3.6e6)
    assert started[-2:] == ["--energised", "3600000.000000"]


def test_the_study_has_the_same_defaults_in_the_window_as_on_the_command_line(
    window, qtbot, cli, monkeypatch
):
    planned = []

    def run_study(_series, *plan):
        planned.append(plan[:4])
        raise api.UserError("That is enough.")

    monkeypatch.setattr(study.run, "run_study", run_study)
    cli("study", DATA / "format_1.h5")
    window.replay(DATA / "format_1.h5")
    window.do["study"].trigger()
    form_of(window).go.click()
    qtbot.waitUntil(lambda: "enough" in form_of(window).message.text())
    assert planned[0] == planned[1]


def test_a_form_keeps_what_was_chosen_and_typed_when_its_time_changes(window, paused, qtbot, cli):
    cli("log", paused, "replace", "--position", 2, "--serial", "NEW", "--at", 135, "--by", "Ana")
    qtbot.waitUntil(lambda: len(window.console.timeline.log.mounts(2)) == 2)
    logbook = window.console.logbook
    logbook.specimen_actions[entries.Inspection].trigger()
    form_of(window).position.setCurrentText("P2")
    form_of(window).specimen.setCurrentIndex(0)
    fill(window, when="0:02:20", findings="Holed")
    logbook.specimen_actions[entries.Described].trigger()
    form_of(window).position.setCurrentText("P2")
    form = fill(window, press=False, material="Glass", when="0:01")
    assert (form.serial.text(), form.type.text(), form.material.text()) == ("OLD", "Pin", "Glass")
    fill(window, type="")
    old = api.load(paused).test.outcomes()[1]
    assert [entry.kind for entry in old.entries] == ["inspection", "specimen"]
    assert (old.mount.specimen.type, old.mount.specimen.material) == ("", "Glass")


def test_the_meter_is_remembered_past_a_step_in_kg_m3(window, paused, qtbot, cli):
    meter = ("--conductivity", 8, "--unit", "mS/cm", "--water", 20)
    for step in (meter, ("14",)):
        cli("log", paused, "salinity", *step, "--by", "Ana")
    qtbot.waitUntil(lambda: len(window.console.timeline.log.salinity_steps) == 2)
    window.console.logbook.buttons[entries.SalinityStep].click()
    assert form_of(window).unit.currentText() == "mS/cm"
    assert "not both" not in fill(window).message.text()


def test_the_alarm_list_grows_for_new_alarms_until_they_are_acknowledged(window, paused, qtbot):
    console = window.console
    window.resize(1000, 800)
    console._fit_alarms(0)
    console.splitter.setSizes([1000, 1])
    usual_px = console.alarms.height()
    window.resize(1001, 800)
    qtbot.waitUntil(lambda: console.alarms.height() > usual_px)
    lines, new = console.alarms.lines, len(console.timeline.test.alarms.unacknowledged)
    assert lines.visualItemRect(lines.topLevelItem(new - 1)).bottom() < lines.viewport().height()
    console.alarms.acknowledge.click()
    qtbot.waitUntil(lambda: console.alarms.height() == usual_px, timeout=LONG_MS)
