"""Running a procedure from the console, and setting everything up without a text editor."""

import ast
import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QTimer, QUrl
from PySide6.QtWidgets import QMessageBox, QTableWidgetItem

import labapp
from fake_daqmx import FakeDaqmx
from labapp import api
from labapp.core import Records, hms
from labapp.gui.help import manual_folder
from labapp.gui.mishaps import errors_reported
from labapp.gui.window import MainWindow
from labapp.gui.wording import for_window
from labapp.rig import Sheet, load_rig
from labapp.rig.procedures import load_procedure
from labapp.session import write_session
from labapp.testlog import Header, Phase, entries
from labapp.workflows import start
from rigged import WIRING, ni_rig
from support import DATA, answer, calm, fill, form_of, kill_all, records_of, short_rig

LONG_MS = 90_000


def opened(window, action):
    window.do[action].trigger()
    return form_of(window)


def test_a_procedure_is_made_checked_and_run_in_the_window_across_a_restart(
    qtbot, window, monkeypatch
):
    monkeypatch.setattr(start, "DEMO_SPEED", 100)
    workspace = window.workspace
    workspace.prepare()
    short_rig(workspace.calibration)
    form = opened(window, "procedures")
    form.steps.setRowCount(3)
    for line in range(3):
        form.steps.setItem(line, 0, QTableWidgetItem("2,5"))
    fill(window, name="own", title="Our own", edition="WI 7", by="Bia")
    assert "It is checked" in form.message.text()
    form.reject()

    form = opened(window, "start")
    form.rigs.setCurrentText("short.toml")
    form.procedure.setCurrentText("own")
    assert "checked against WI 7 by Bia" in form.about_procedure.text()
    fill(window, name="Batch 7: pins", customer="A utility", operator="Ana", voltage="10")

    def due(window, words):
        band = window.console and window.console.band
        return bool(band and band.countdown.text() == "NOW" and words in band.what_next.text())

    qtbot.waitUntil(lambda: due(window, "Step 1 of 3: set 10 kV and 2.5"), timeout=LONG_MS)
    console, path = window.console, window.console.timeline.path
    assert path.name.endswith("_Batch-7-pins.h5")
    qtbot.waitUntil(
        lambda: (
            "STEP DUE" in console.alarms.lines.topLevelItem(0).text(2)
            if console.alarms.lines.topLevelItemCount()
            else False
        )
    )
    console.band.begin.click()
    qtbot.waitUntil(lambda: due(window, "Step 2"), timeout=LONG_MS)
    strip = console.strip
    assert (strip.badge.text(), strip.salinity.value.text()) == ("● RECORDING", "2.5 kg/m³")
    assert strip.voltage.caption.text() == "Voltage, set 10 kV"
    assert float(strip.voltage.value.text().split()[0]) == pytest.approx(10, rel=0.01)
    assert strip.left.value.text() == "0:05:00"
    qtbot.waitUntil(lambda: "Humidity" in strip.conditions.text())
    console.band.change.click()
    assert "give a reason" in fill(window, salinity="7").message.text()
    fill(window, reason="The tank is mixed so")

    kill_all(window.control.launch.child.process)  # the PC loses its power
    qtbot.waitUntil(lambda: window.control.launch is None)
    window.close_for_good()
    again = MainWindow(workspace)
    again.show()
    try:
        again.pick_up()
        answer(again, "Resume it")
        qtbot.waitUntil(lambda: due(again, "Step 3"), timeout=LONG_MS)
        again.console.band.skip.click()
        fill(again, reason="No more salt")
        qtbot.waitUntil(lambda: due(again, "switch the voltage off"), timeout=LONG_MS)
        again.console.band.begin.click()
        qtbot.waitUntil(lambda: "End the test" in again.console.band.what_next.text())
        again.do["end"].trigger()
        fill(again)
        qtbot.waitUntil(lambda: again.control.launch is None, timeout=LONG_MS)
        assert again.console.phase is Phase.ENDED
    finally:
        if again.control.launch:
            kill_all(again.control.launch.child.process)
        again.close_for_good()
    procedure = api.load(path).procedure
    assert (procedure["status"], procedure["checked"]["by"]) == ("finished", "Bia")
    assert [each["by"] for each in procedure["deviations"]] == ["Ana", "Ana"]
    assert [each["salinity_kg_m3"] for each in procedure["result"]["specimens"]] == [7, 7]


def test_a_check_does_not_carry_over_to_other_figures(window):
    form = opened(window, "procedures")
    form.which.setCurrentText("withstand-salinity")
    form.load()
    fill(window, edition="IEC 60507:2013", by="Bia")
    folder = window.workspace.calibration
    assert load_procedure("withstand-salinity", folder).checked.by == "Bia"
    form.figures["withstand", "preconditioning", "flashovers"].setText("6")
    form.ok.click()
    saved = load_procedure("withstand-salinity", folder)
    assert (saved.checked, saved.withstand.preconditioning.flashovers) == (None, 6)
    assert (
        "# of the latest flashover"
        in (folder / "procedures" / "withstand-salinity.toml").read_text()
    )


def test_old_serials_are_filled_in_only_when_asked(window):
    window.workspace.prepare()
    sheet = Sheet(specimens={"Insulator 1": {"type": "Pin", "serial": "OLD"}})
    start.new_test_options(window.workspace, Path(), sheet, None, True)
    form = opened(window, "start")
    assert [form.specimens.item(0, column).text() for column in (1, 4)] == ["Pin", ""]
    form.same.click()
    assert form.specimens.item(0, 4).text() == "OLD"


def test_outputs_meters_and_folders_are_set_and_tried_in_the_window(qtbot, window, tmp_path):
    window.workspace.prepare()
    file, horn = ni_rig(window.workspace.calibration), "Dev1/port0/line0"
    form = opened(window, "equipment")
    form.rigs.setCurrentText(file.name)

    def tried(name):
        form.tests[name].click()
        qtbot.waitUntil(lambda: bool(form.message.text()), timeout=LONG_MS)
        return form.message.text()

    form.lines["horn"].setText(horn)
    with FakeDaqmx(WIRING) as fake:
        assert "was active" in tried("horn")
    assert (fake.levels[horn][0], fake.levels[horn][-1], fake.tasks) == (True, False, {})
    form.add_meter(
        {"quantity": "air_temperature", "unit": "F", "address": "nowhere", "query": "T?"}
    )
    assert "gives no reading" in tried("meter")
    form.copy_to.setText(str(tmp_path / "nowhere"))
    assert "is not there" in tried("Second copy")
    form.status_folder.setText(f'"{tmp_path}"')
    assert "can write" in tried("Status page")
    fill(window, pulse_bins="0,5; 2 10", copy_to="", short_circuit="8")
    rig = load_rig(file)
    assert (rig.outputs.horn.line, rig.instruments[0].unit) == (horn, "F")
    assert (rig.pulse_bins_ma, rig.short_circuit_a) == ((0.5, 2, 10), 8)
    assert (rig.attention.status_folder, rig.storage.copy_to) == (str(tmp_path), None)


def test_a_replays_totals_and_plots_hold_nothing_from_after_the_cursor(qtbot, window):
    records = api.load(DATA / "format_1.h5").records
    window.replay(DATA / "format_1.h5")
    console = window.console
    console.replay.play.setChecked(False)
    for at_s in (1199, 600):
        console.replay.seek(at_s)
        qtbot.waitUntil(
            lambda at_s=at_s: (c := console.timeline.counted) is not None and c.records == at_s + 1
        )
        totals, own = console.timeline.counted.totals[1], records.rows(slice(at_s + 1))
        assert totals.pulses.tolist() == own["pulses"][:, 1].sum(axis=0).tolist()
        charge_mc = own["positive_charge_mc"][:, 1].sum() + own["negative_charge_mc"][:, 1].sum()
        assert totals.charge_mc == pytest.approx(charge_mc, rel=1e-5)
        qtbot.waitUntil(
            lambda at_s=at_s: console.strip.energised.caption.text().endswith(
                hms(at_s + (at_s == 1199))
            )
        )
        plots = console.trends.plots
        time_s, kv = plots.chamber_panels[0].curves[0].getData()
        assert (time_s.max() <= at_s, np.median(kv)) == (True, pytest.approx(8.66, rel=0.01))
        assert plots.panels[0].vb.viewRange()[1][1] < 1  # the flashover reached 10 mA
    qtbot.waitUntil(lambda: "Peak" in console.tiles.tiles[1].totals.text())
    console.trends.common.setChecked(True)
    assert plots.panels[0].vb.viewRange() == plots.panels[1].vb.viewRange()


@pytest.mark.parametrize("positions", [1, 6, 32])
def test_the_console_fits_a_small_screen_and_cuts_no_reason_off(qtbot, window, tmp_path, positions):
    current_ma = np.column_stack([calm(900, seed=n) for n in range(positions)])
    names = tuple(f"Long-rod insulator of the north row {n}" for n in range(positions))
    write_session(
        tmp_path / "s.h5", Header(origin="imported", names=names), records_of(current_ma), []
    )
    window.replay(tmp_path / "s.h5")
    window.resize(1272, 640)  # 1920 by 1080 at 150 %, less the task bar and the frame
    qtbot.waitUntil(lambda: window.console.timeline.count > 0)
    assert (window.width(), window.height()) == (1272, 640)
    tile = window.console.tiles.tiles[-1]
    assert type(tile.name).__mro__[1].text(tile.name).endswith(str(positions - 1))
    if tile.reason.isVisible():
        tile.reason.setText("A reason that goes on and on. " * 8)
        needed = tile.reason.fontMetrics().boundingRect(
            0, 0, tile.reason.width(), 0, 0x1000, tile.reason.text()
        )
        assert tile.reason.minimumHeight() >= needed.height()


def test_a_dozen_flashovers_fit_and_a_meters_voltage_is_plotted(qtbot, window, tmp_path):
    columns = records_of(np.column_stack([calm(900)] * 6)).columns | {"meter_kv": np.full(900, 9.5)}
    log = [
        entries.Verdict(time_s=s, at_s=s, position=1, verdict="marked") for s in range(60, 780, 60)
    ]
    header = Header(origin="imported", names=tuple("ABCDEF"))
    write_session(tmp_path / "s.h5", header, Records(columns), log)
    window.open_session(tmp_path / "s.h5")
    window.resize(1272, 640)
    console = window.console
    console.replay.seek(899)
    qtbot.waitUntil(lambda: "The logbook has 11 more" in console.tiles.tiles[0].reason.text())
    assert window.height() == 640
    assert set(console.trends.plots.chamber_panels[0].curves[0].getData()[1]) == {9.5}


def test_surges_shows_the_observed_counts_with_no_model(qtbot, window, tmp_path):
    header = Header(origin="imported", names=("A",))
    write_session(tmp_path / "s.h5", header, records_of(calm(7300, level_ma=0.4)), [])
    window.replay(tmp_path / "s.h5", speed=float("inf"))
    surges = window.console.surges
    window.console.tabs.setCurrentWidget(surges)
    qtbot.waitUntil(lambda: "as observed" in surges.verdict.text(), timeout=LONG_MS)
    assert not surges.figure.picture.isNull()
    surges.model.setFocus()
    qtbot.keyClicks(surges.model, '"nowhere.npz"')
    qtbot.waitUntil(lambda: f"{os.sep}nowhere.npz" in surges.verdict.text(), timeout=LONG_MS)


def test_no_message_that_a_dialog_can_show_names_a_flag():
    root, found = Path(labapp.__file__).parent, []
    for part in ("formats", "research", "session", "rig", "testlog"):
        for file in (root / part).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
                text = node.value if isinstance(node, ast.Constant) else None
                if isinstance(text, str) and ">>>" not in text:
                    found += re.findall(r"(?<![\w-])--[a-z][\w-]+", for_window(text))
    assert found == []


def test_the_manual_opens_offline_and_its_links_lead_somewhere(window):
    manual = opened(window, "manual")
    manual.follow(QUrl("procedures.md#a-procedure-of-your-own"))
    assert manual.pages.textCursor().block().text() == "A procedure of your own"
    manual.follow(QUrl("https://example.org/page.md"))
    assert "not a page of the manual" in manual.message.text()
    for page in (manual_folder() / "docs").glob("*.md"):
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), (page.name, link)
    manual.reject()
    window.do["about"].trigger()
    assert labapp.__version__ in window.findChild(QMessageBox).text()


@pytest.mark.qt_no_exception_capture
def test_an_unexpected_error_is_shown_once_and_logged(qtbot, window):
    before, file = sys.excepthook, window.workspace.window_log
    with errors_reported(window, file):
        timer = QTimer(window, interval=5)
        timer.timeout.connect(lambda: 1 / 0)
        timer.start()
        qtbot.wait(200)
        timer.stop()
    (box,) = window.findChildren(QMessageBox)
    assert (str(file) in box.text(), sys.excepthook) == (True, before)
    assert file.read_text(encoding="utf-8").count("ZeroDivisionError") == 1
