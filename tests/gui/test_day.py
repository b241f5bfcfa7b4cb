"""A technician's day in the real window, with the real recorder."""

import os
import signal

import numpy as np
import pytest
from pypdf import PdfReader
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QImage
from PySide6.QtWidgets import QTableWidgetItem

from fake_daqmx import FakeDaqmx
from labapp.backtest import backtest
from labapp.gui import dialogs
from labapp.gui.jobs import Job
from labapp.gui.window import MainWindow
from labapp.recorder.alerts import sound
from labapp.recorder.locks import recorder_pid
from labapp.rig import Calibration, load_rig
from labapp.session import open_session, write_session
from labapp.testlog import Header, Kind, State, entries
from support import (
    SHORT_RIG,
    SHORT_SEED,
    answer,
    calm,
    fill,
    flashover_times,
    form_of,
    of_the_monitor,
    records_of,
    tile_states,
)

LONG_MS = 90_000


def test_the_whole_day(qtbot, window, tmp_path, monkeypatch):
    def until(condition):
        qtbot.waitUntil(lambda: bool(condition()), timeout=LONG_MS)

    def logged(kind):
        return [event for event in window.console.timeline.log.events if event.kind is kind]

    workspace = window.workspace
    workspace.prepare()
    third = SHORT_RIG.replace("470 }]", '470 }, { name = "C", shunt_ohm = 100 }]')
    (workspace.calibration / "short.toml").write_text(third)
    start = window.control.record
    monkeypatch.setattr(
        window.control, "record", lambda *o: start(*o, "--seed", SHORT_SEED, "--speed", 70)
    )
    monkeypatch.setattr(dialogs, "save_as", lambda _, suggested, __: tmp_path / suggested.name)

    # Set up two of three positions.
    window.do["start"].trigger()
    form = form_of(window)
    form.rigs.setCurrentText("short.toml")
    form.specimens.item(2, 0).setCheckState(Qt.CheckState.Unchecked)
    for column, text in enumerate(["Pin <i>15</i> kV", "Vidro", "about 300", "S-77"], 1):
        form.specimens.setItem(0, column, QTableWidgetItem(text))
    assert "Creepage of A" in fill(window, operator="Turno de manhã").message.text()
    form.specimens.item(0, 3).setText("300,5")
    form.ok.click()
    until(lambda: window.console and window.console.timeline.now_s > 70)
    path = window.console.timeline.path
    assert window.console.timeline.header.names == ("A", "B")

    # A back-dated salinity step, its correction, a note, and a limit.
    window.do["salinity"].trigger()
    form_of(window).unit.setCurrentText("mS/cm")
    assert (
        fill(window, False, when="0:01", conductivity="8,3", water="20").answer.text() == "5 kg/m³"
    )
    fill(window, pressure="3,5")
    until(
        lambda: (
            logged(Kind.SALINITY)
            and window.console.logbook.lines.findItems("salinity", Qt.MatchFlag.MatchExactly, 3)
        )
    )
    logbook = window.console.logbook
    logbook.lines.setCurrentItem(
        logbook.lines.findItems("salinity", Qt.MatchFlag.MatchExactly, 3)[0]
    )
    logbook.correct.click()
    fill(window, conductivity="56")
    window.do["note"].trigger()
    fill(window, text="=Nozzle 2 <b>drips</b>")
    window.do["limits"].trigger()
    form_of(window).edits["watch_limit_ma"].setText("0,01")
    fill(window)
    until(lambda: tile_states(window) == [State.WATCH] * 2)
    assert logged(Kind.SETTINGS)[0].text == "Changed watch_limit_ma from off to 0.01."

    # Shelve one alarm, and look at the live waveform.
    alarms = window.console.alarms
    alarms.lines.topLevelItem(0).setSelected(True)
    alarms.shelve.click()
    fill(window, reason="Only a trial")
    until(lambda: "shelved until" in alarms.lines.topLevelItem(1).text(3))
    window.console.tabs.setCurrentWidget(window.console.waveforms)
    until(lambda: "THD" in window.console.waveforms.read_out.text())

    # Pause for the night, write a note, and close the window.
    window.do["pause"].trigger()
    fill(window, reason="End of shift")
    until(lambda: window.console.phase == "paused" and window.control.launch is None)
    window.do["note"].trigger()
    fill(window, text="Specimens not washed")
    window.do["dark"].trigger()
    dark = window.theme
    on_the_bar = window.menuBar().cornerWidget().widgetForAction(window.do["report"])
    until(lambda: on_the_bar.palette().buttonText().color().lightness() > 128)
    window.close()

    # The morning: the window offers to resume, and lists what is new.
    window = MainWindow(workspace)
    window.show()
    window.pick_up()
    assert window.theme is dark
    answer(window, "Resume it")
    assert window.console.logbook.which.currentText() == "Since you left"
    until(lambda: window.console.phase == "recording")
    assert window.console.timeline.test.alarms.unacknowledged
    until(lambda: tile_states(window)[0] is State.FLASHED_OVER)
    logbook = window.console.logbook
    logbook.buttons[entries.Verdict].click()
    fill(window)
    logbook.specimen_actions[entries.Removed].trigger()
    fill(window)
    logbook.specimen_actions[entries.SaltDeposit].trigger()
    form_of(window).unit.setCurrentText("µS/cm")
    fill(window, conductivity="400", water="20", volume="500", area="1000")
    until(lambda: logged(Kind.ESDD))
    window.do["end"].trigger()
    fill(window)
    until(lambda: window.console.phase == "ended" and window.control.launch is None)

    with open_session(path) as session:
        events = session.events()
    assert of_the_monitor(events) == backtest(path).events
    assert [(e.time_s, round(e.salinity_kg_m3)) for e in logged(Kind.SALINITY)] == [
        (60, 5),
        (60, 40),
    ]
    assert len(flashover_times(events, 1)) == 1

    # The report and a picture.
    window.do["report"].trigger()
    until(lambda: "Wrote" in window.statusBar().currentMessage())
    pages = [
        " ".join(p.extract_text().split()) for p in PdfReader(tmp_path / f"{path.stem}.pdf").pages
    ]
    assert all("SIMULATED" in page for page in pages)
    for words in (
        "Turno de manhã", "Pin <i>15</i> kV", "creepage 300.5 mm", "salinity 40 kg/m³",
        "No flashover in", "=Nozzle 2 <b>drips</b>", "Corrected or withdrawn below",
        "Paused by Turno de manhã. Reason: End of shift", "confirmed by Turno de manhã",
        "ESDD 0.109 mg/cm²", "claims no conformity",
    ):  # fmt: skip
        assert words in " ".join(pages)
    window.do["picture"].trigger()
    assert QImage(str(tmp_path / f"{path.stem}.png")).width() > 500

    # Review: other settings, the search, a comparison, and the next test's sheet.
    window.do["limits"].trigger()
    form_of(window).edits["warning_limit_ma"].setText("0.01")
    fill(window)
    until(lambda: hasattr(form_of(window), "lines"))
    assert "→" in form_of(window).lines.topLevelItem(0).text(1)
    fill(window)
    until(lambda: tile_states(window) == [State.WARNING] * 2)
    window.do["home"].trigger()
    home = window.home
    until(lambda: home.sessions.topLevelItemCount() == 1)
    for words, hidden in (("porcelain", True), ("vidro s-77", False)):
        home.search.setText(words)
        assert home.sessions.topLevelItem(0).isHidden() == hidden
    home.sessions.selectAll()
    home.compare.click()
    until(lambda: form_of(window))
    comparison = form_of(window)
    comparison.axis.setCurrentText("Time to flashover")
    assert [line.isVisible() for line in comparison.lines] == [True, False]
    assert -0.01 < comparison.lines[0].getData()[0].max() <= 0
    comparison.close()
    window.do["start"].trigger()
    assert form_of(window).operator.text() == "Turno de manhã"
    assert form_of(window).specimens.item(2, 0).checkState() is Qt.CheckState.Unchecked
    window.close()


def test_setting_up_and_calibrating_a_rig(qtbot, window):
    with FakeDaqmx(["Dev3/ai0"], divider=False, speed=20) as fake:
        fake.devices = {"Dev3": fake.devices["Dev1"]}
        level = {"v": 0.0}
        noise = np.random.default_rng(0)
        fake.signal = lambda _, t: (
            level["v"] * np.sin(120 * np.pi * t) + noise.normal(0, 1e-4, len(t))
        )
        window.do["setup"].trigger()
        form = form_of(window)
        qtbot.waitUntil(lambda: "Dev3: USB-6210" in form.devices.text())
        form.count.setValue(2)
        form.inputs.item(1, 2).setText("99,5")
        form.look.click()
        qtbot.waitUntil(lambda: "Peak" in form.scope.read_out.text())
        fill(window, name="Bay 2")
        path = window.workspace.calibration / "bay-2.toml"
        rig = load_rig(path)
        assert [each.input for each in rig.inputs] == ["Dev3/ai0", "Dev3/ai1", "Dev3/ai6"]
        assert rig.insulators[1].shunt_ohm == 99.5
        assert "# A conductivity meter" in path.read_text()

        window.do["calibrate"].trigger()
        form = form_of(window)
        form.zero.click()
        qtbot.waitUntil(lambda: "Saved" in form.message.text())
        for count, true_ma in enumerate((1, 3), 1):
            level["v"] = 0.95 * true_ma * 2**0.5
            form.reading.setText(str(true_ma))
            form.add.click()
            qtbot.waitUntil(lambda count=count: len(form.run.points) == count)
        form.save.click()
        form.close()
    channel = Calibration.newest(rig, path.parent).channels[0]
    assert (channel.gain.factor, bool(channel.zero)) == (pytest.approx(1 / 0.95, rel=1e-3), True)


def test_a_frozen_recorder_sounds_the_windows_own_alarm(qtbot, window, monkeypatch):
    if not hasattr(signal, "SIGSTOP"):
        pytest.skip("needs SIGSTOP")
    played = []
    monkeypatch.setattr(sound, "play", lambda urgent: not played.append(urgent))
    window.control.record("test", "--speed", 10)
    qtbot.waitUntil(lambda: bool(window.console and window.console.timeline.count), timeout=LONG_MS)
    os.kill(recorder_pid(window.console.timeline.path), signal.SIGSTOP)
    qtbot.waitUntil(lambda: bool(played), timeout=LONG_MS)
    assert "No new record" in window.console.banner.text()
    assert window.console.tiles.tiles[0].sign.text() == "Not measured"
    qtbot.waitUntil(lambda: not window.console.banner.isVisible(), timeout=LONG_MS)


def test_a_dropped_session_opens_and_every_view_draws(qtbot, window, tmp_path):
    time_s = np.r_[np.arange(900), 50_000 + np.arange(900)]
    current_ma = np.column_stack([calm(1800, seed=n) for n in range(32)])
    header = Header(origin="imported", names=tuple(map(str, range(32))))
    write_session(tmp_path / "s.h5", header, records_of(current_ma, time_s), [])
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(tmp_path / "s.h5")])
    buttons = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, *buttons))
    trends = window.console.trends
    window.console.replay.speed.setCurrentText("Max")
    qtbot.waitUntil(lambda: window.console.timeline.count == 1800, timeout=LONG_MS)
    trends.plots.span_s = np.inf
    for which in (1, 0, 2):
        trends.which.setCurrentIndex(which)
        trends.logarithmic.toggle()
        assert trends.plots.panels[0].backdrop.marks.gaps == [(899, 50_000)]
        window.grab()
    trends.plots.cursor_s = 10.2
    trends.refresh()
    assert f"0:00:10    1: {current_ma[10, 0]:.4g}" in trends.read_out.text()
    assert window.minimumSizeHint().width() <= 1366
    assert window.minimumSizeHint().height() <= 700


def test_long_work_can_be_cancelled(qtbot, window):
    results = []

    def work(progress):
        while True:
            progress(1, 2)

    job = Job(window, "Working", work, results.append)
    job._dialog.canceled.emit()
    qtbot.waitUntil(lambda: not job._thread.is_alive())
    qtbot.wait(120)
    assert results == []
