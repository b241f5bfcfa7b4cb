"""What the window shows of flashovers, deviations and clipping, and settling a possible one."""

import pytest

from labapp.session import open_session
from labapp.testlog.entries import Verdict
from labapp.testlog.events import PossibleFlashover
from scenes import Scene
from support import fill, flashover_times, paused_session, unsettled


@pytest.fixture
def show(window, qtbot, tmp_path):
    def call(scene, extra=(), live=True):
        """Open a paused test of the scene, or replay it to its end."""
        paused_session(path := tmp_path / "s.h5", scene, extra)
        window.open_session(path) if live else window.replay(path, 1000)
        qtbot.waitUntil(lambda: window.console.timeline.at_end)
        window.console.tick()
        return window.console

    return call


def signs(console):
    return [tile.sign.text() for tile in console.tiles.tiles]


def test_a_sag_and_clipping_show_on_the_tiles(show):
    scene = Scene(60)
    scene.voltage[scene.during(20)] = 0.3
    scene.pulses_ma[1, scene.during(55)] = 200
    console = show(scene, live=False)
    assert signs(console) == ["■ VOLTAGE DEVIATION"] * 3
    readings = [t.unit.text() for t in console.tiles.tiles]
    assert readings == ["mA", "mA at least", "mA"]


def test_a_flashover_whose_arc_went_out_stays_on_its_tile_until_acknowledged(show, qtbot):
    scene = Scene(60)
    scene.flash(0, 10)
    scene.flash(0, 30)
    console = show(scene)
    assert signs(console)[0] == "✖ FLASHED OVER"
    console.alarms.acknowledge.click()
    qtbot.waitUntil(lambda: signs(console)[0] != "✖ FLASHED OVER")
    assert [tile.flashovers.text() for tile in console.tiles.tiles] == ["✖ 2", "", ""]


@pytest.mark.parametrize("verdict", ["Confirm", "Reject"])
@pytest.mark.parametrize("position", [2, 0], ids=["one position", "the chamber"])
def test_the_operator_settles_a_possible_flashover(show, qtbot, verdict, position):
    scene = Scene(40)
    scene.off(20)
    possible = PossibleFlashover(time_s=39, position=position, at_s=19.25)
    console = show(scene, [possible])
    assert signs(console)[1] == "◇ POSSIBLE FLASHOVER"
    console.alarms.acknowledge.click()

    console.logbook.buttons[Verdict].click()
    form = fill(console, press=False)
    form.verdict.setCurrentIndex(["Confirm", "Reject"].index(verdict))
    assert form.verdict.currentText().startswith(verdict)
    if form.position.isEnabled():
        form.ok.click()
        assert "Give the position" in form.message.text()
        form.position.setCurrentIndex(2)
    form.ok.click()
    qtbot.waitUntil(lambda: not console.timeline.test.flashovers.unsettled)
    assert not console.timeline.test.alarms.find("possible flashover", position)
    with open_session(console.timeline.path) as session:
        assert not unsettled(session.events())
        assert flashover_times(session.events(), 2) == ([19.25] if verdict == "Confirm" else [])
