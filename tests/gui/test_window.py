"""The real window, with the real recorder in its own process."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from labapp.core import hms
from labapp.core.envelope import Envelope
from labapp.gui.window import MainWindow
from labapp.recorder.locks import is_recording
from labapp.session import open_session, write_session
from labapp.testlog import Header, State
from support import (
    SHORT_SEED,
    answer,
    arcing,
    calm,
    fill,
    kill_all,
    records_of,
    short_rig,
    tile_states,
)

LONG_MS = 90_000


def test_one_button_leads_through_warning_and_flashover_to_stop_and_replay(qtbot, window):
    qtbot.mouseClick(window.home.buttons[0], Qt.MouseButton.LeftButton)
    qtbot.waitUntil(lambda: State.WARNING in tile_states(window), timeout=LONG_MS)
    console = window.console
    failing = tile_states(window).index(State.WARNING)
    assert console.mark.text() == "SIMULATED"
    assert "arcing" in console.tiles.tiles[failing].reason.text().lower()
    qtbot.waitUntil(lambda: tile_states(window)[failing] is State.FLASHED_OVER, timeout=LONG_MS)
    own = [a for a in console.timeline.test.alarms.all if a.position == failing + 1]
    assert [alarm.name for alarm in own] == ["watch", "warning", "flashed over"]
    assert own[-1].event.time_s / 60 < 90  # seconds, at the demo's real speed
    assert console.alarms.lines.topLevelItemCount() >= 3
    console.alarms.acknowledge.click()
    qtbot.waitUntil(lambda: own[-1].acknowledged, timeout=LONG_MS)

    window.do["end"].trigger()
    fill(window)
    qtbot.waitUntil(
        lambda: window.control.launch is None and console.phase == "ended", timeout=LONG_MS
    )
    with open_session(console.timeline.path) as session:
        assert session.sealed

    window.do["replay"].trigger()
    assert window.console.mark.text() == "REPLAY · SIMULATED"
    window.console.replay.play.click()
    for at_s, state in ((own[1].event.time_s, State.WARNING), (700, State.NORMAL)):
        window.console.replay.slider.setValue(int(at_s))
        qtbot.waitUntil(
            lambda at_s=at_s: window.console.strip.energised.caption.text().endswith(hms(at_s))
        )
        assert tile_states(window)[failing] is state
        assert window.console.trends.plots.panels[failing].backdrop.marks.bands


def test_recording_outlives_the_window_and_a_dead_recorder_is_noticed(qtbot, window, tmp_path):
    window.control.record("test", "--rig", short_rig(tmp_path), "--seed", SHORT_SEED, "--speed", 10)
    qtbot.waitUntil(lambda: bool(window.console and window.console.timeline.count), timeout=LONG_MS)
    path = window.console.timeline.path
    window.close()
    answer(window, "Close the window")
    qtbot.waitUntil(lambda: not window.isVisible())
    assert is_recording(path)

    again = MainWindow(window.workspace)
    again.show()
    again.pick_up()
    assert again.console.phase == "recording"
    kill_all(window.control.launch.child.process)
    qtbot.waitUntil(lambda: "recorder has stopped" in again.console.banner.text(), timeout=LONG_MS)
    assert again.console.timeline.stale  # so no forecast is drawn ahead
    count = again.console.timeline.count
    again.do["resume"].trigger()
    qtbot.waitUntil(lambda: again.console.timeline.count > count, timeout=LONG_MS)
    again.do["end"].trigger()
    fill(again)
    qtbot.waitUntil(lambda: again.control.launch is None, timeout=LONG_MS)
    again.close_for_good()


def test_a_recorder_that_cannot_start_says_why(qtbot, window):
    window.control.record("test", "--rig", "nowhere.toml")
    qtbot.waitUntil(lambda: bool(window.findChildren(QMessageBox)), timeout=LONG_MS)
    assert "nowhere.toml" in window.findChild(QMessageBox).text()
    assert window.do["demo"].isEnabled()


def test_a_replay_works_out_its_alarms_and_shows_nothing_past_the_cursor(qtbot, window, tmp_path):
    current_ma = np.r_[calm(2000), arcing(200), 9.0, np.zeros(50)]
    header = Header(origin="imported", names=("<b>A</b>",))
    write_session(tmp_path / "s.h5", header, records_of(current_ma), [])
    window.replay(tmp_path / "s.h5", 1.0)
    console = window.console
    console.replay.play.click()
    qtbot.waitUntil(lambda: not console.timeline.loading)
    console.replay.slider.setValue(2150)
    qtbot.waitUntil(lambda: tile_states(window) == [State.WARNING])
    (panel,) = console.trends.plots.panels
    time_s, drawn_ma = panel.curves[0].getData()
    assert (time_s.max() <= 2150, drawn_ma.max()) == (True, pytest.approx(current_ma[:2151].max()))
    assert panel.forecast.getData()[0].tolist() == [2154, 2209, 2449]
    assert console.tiles.tiles[0].name.textFormat() is Qt.TextFormat.PlainText

    console.replay.speed.setCurrentText("Max")
    console.replay.play.click()
    qtbot.waitUntil(lambda: console.tiles.tiles[0].sign.text() == "✖ FLASHED OVER")
    assert panel.vb.viewRange()[1][1] < 2  # the surge does not flatten the view
    assert panel.backdrop.marks.off_scale_s  # nor is it hidden
    assert not window.grab().isNull()


@given(st.data())
def test_the_envelope_holds_each_bins_extremes(data):
    values = np.random.default_rng(0).normal(size=(5000, 2)).astype(np.float32)
    values[::7] = np.nan
    envelope = Envelope(2)
    for part in np.split(values, sorted(data.draw(st.lists(st.integers(0, 5000), max_size=5)))):
        envelope.add(part)
    stop = data.draw(st.integers(1, 5000))
    start, bins = data.draw(st.integers(0, stop - 1)), data.draw(st.integers(5, 300))
    rows, lows, highs = envelope.reduce(start, stop, bins)
    assert rows[0] <= start
    assert len(rows) <= bins + 2
    np.testing.assert_array_equal(lows, np.fmin.reduceat(values[:stop], rows))
    np.testing.assert_array_equal(highs, np.fmax.reduceat(values[:stop], rows))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can lack a display")
def test_with_no_display_the_program_says_what_to_do():
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    command = [sys.executable, "-m", "labapp"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert "labapp record" in result.stderr


def test_a_missing_qt_library_is_explained(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "PySide6.QtWidgets", None)
    assert cli().refused("apt install", "labapp record")
