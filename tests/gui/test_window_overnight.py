"""The window while things go wrong."""

import shutil
import signal
import sys

import numpy as np
import pytest
from PySide6.QtWidgets import QMessageBox

from labapp.session import open_session
from labapp.testlog import Phase, State
from labapp.workflows.review import read_test
from support import DATA, SHORT_SEED, answer, fill, form_of, short_rig, tile_states

if sys.platform != "linux":
    pytest.skip("uses Linux's process controls", allow_module_level=True)

import resource

import damages
import faults

LONG_MS = 60_000


def boxes(window):
    return [box for box in window.findChildren(QMessageBox) if box.isVisible()]


@pytest.fixture
def running(window, tmp_path):
    window.workspace.prepare()
    options = ("--rig", short_rig(tmp_path), "--seed", SHORT_SEED, "--speed", 150)
    with faults.Run(window.workspace.sessions / "live.h5", *options) as run:
        run.more(1)
        yield run


@pytest.fixture
def sounds(monkeypatch):
    from labapp.recorder.alerts import sound

    played = []
    monkeypatch.setattr(sound, "play", lambda urgent: not played.append(urgent))
    return played


def test_a_live_alarm_shows_over_a_replay_and_on_the_first_page(qtbot, window, running, sounds):
    window.replay(DATA / "format_1.h5")
    bar = window.alarm_bar
    qtbot.waitUntil(lambda: "FLASHED OVER" in bar.text.text(), timeout=LONG_MS)
    assert bar.isVisible()
    assert "live (SIMULATED) · A" in bar.text.text()
    window.do["home"].trigger()
    qtbot.wait(300)
    assert (window.console, bar.isVisible()) == (None, True)
    bar.acknowledge.click()
    waiting = read_test(running.path)[0].alarms.unacknowledged
    assert State.FLASHED_OVER not in [alarm.name for alarm in waiting]

    running.process.send_signal(signal.SIGTERM)
    running.wait()
    sounds.clear()
    qtbot.waitUntil(lambda: "recorder has stopped" in bar.text.text() and bool(sounds))
    bar.show_it.click()
    qtbot.waitUntil(lambda: not bar.isVisible())
    assert window.console.phase is Phase.CUT_SHORT
    assert window.console.watch.must_sound


def test_on_a_full_disk_it_plots_sounds_and_acknowledges(qtbot, window, running, monkeypatch):
    from labapp.recorder import mailbox

    def full(*_):
        raise OSError(28, "No space left on device")

    window.open_session(running.path)
    running.more(100)
    resource.prlimit(running.pid, resource.RLIMIT_FSIZE, (100_000, -1))
    monkeypatch.setattr(mailbox, "write_whole", full)
    qtbot.waitUntil(lambda: tile_states(window)[0] is State.FLASHED_OVER, timeout=LONG_MS)
    console = window.console
    assert console.timeline.stored < 1000 < len(console.timeline.series.time_s)
    assert "held in memory" in console.banner.text()
    assert console.watch.must_sound == console.watch.status.mute
    seen = list(console.timeline.log.alarms.unacknowledged)
    console.alarms.acknowledge.click()
    qtbot.waitUntil(lambda: all(alarm.acknowledged for alarm in seen))

    resource.prlimit(running.pid, resource.RLIMIT_FSIZE, (-1, -1))
    qtbot.waitUntil(lambda: window.console is not console, timeout=LONG_MS)
    records, events = running.end()
    timeline = window.console.timeline
    qtbot.waitUntil(lambda: timeline.log.events == events and not timeline.loading)
    np.testing.assert_array_equal(timeline.series.current.values, records["rms_ma"])


def test_a_test_that_is_paused_on_a_full_disk_says_what_is_only_in_memory(
    qtbot, window, running, cli
):
    window.open_session(running.path)
    running.more(600)
    resource.prlimit(pid := running.pid, resource.RLIMIT_FSIZE, (100_000, -1))
    qtbot.waitUntil(lambda: "held in memory" in window.console.banner.text(), timeout=LONG_MS)
    paused = cli("log", running.path, "pause", "--with-voltage-on", "--by", "Ana")
    assert "only in memory" in paused.err
    qtbot.waitUntil(lambda: "ONLY IN MEMORY" in window.console.banner.text(), timeout=LONG_MS)
    assert not window.do["resume"].isEnabled()
    assert cli("log", running.path, "note", "Making room", "--by", "Ana").status == 0
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (-1, -1))
    assert running.wait() == 0
    assert read_test(running.path)[0].logbook[-1].text == "Making room"
    qtbot.waitUntil(lambda: window.do["resume"].isEnabled(), timeout=LONG_MS)
    assert window.console.watch.must_sound  # since nobody has acknowledged the full disk


def test_a_test_that_has_lost_its_journal_says_so(qtbot, window, tmp_path):
    path = damages.original(tmp_path).path
    shutil.rmtree(path.with_name("s.h5.journal"))
    window.open_session(path)
    qtbot.waitUntil(lambda: "DAMAGED" in window.console.banner.text())
    window.do["verify"].trigger()
    qtbot.waitUntil(lambda: bool(boxes(window)))
    answer(window, "Recover it")
    qtbot.waitUntil(lambda: "DAMAGED" not in window.console.banner.text(), timeout=LONG_MS)


def test_a_pause_under_voltage_must_be_meant(qtbot, window, running):
    window.open_session(running.path)
    window.do["pause"].trigger()
    form = form_of(window)
    assert "THE VOLTAGE IS ON" in form.explanation.text()
    assert (form.ok.text(), form.ok.isDefault()) == ("Pause with the voltage on", False)
    fill(window)
    assert running.wait() == 0


def test_a_damaged_session_is_recovered_from_the_window(qtbot, window, tmp_path):
    truth = damages.original(tmp_path, sealed=True)
    truth.path.write_bytes(truth.path.read_bytes().replace(b"GCOL", b"....", 1))
    window.open_session(truth.path)
    answer(window, "Recover it")
    qtbot.waitUntil(lambda: window.console is not None, timeout=LONG_MS)
    with open_session(truth.path) as session:
        assert session.counts["records"] == damages.SAVED
    answer(window, "OK")
    window.do["verify"].trigger()
    qtbot.waitUntil(lambda: "240 records, sealed" in "".join(b.text() for b in boxes(window)))
