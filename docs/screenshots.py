"""Makes the pictures in docs/images from a simulated test: `uv run python docs/screenshots.py`."""

import os
import sys
import tempfile
import time
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from PySide6.QtWidgets import QApplication, QDialog, QLabel, QTableWidgetItem

from labapp.gui.window import MainWindow
from labapp.rig import Workspace

IMAGES = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("images")


def wait(until=lambda: False, seconds=0.8):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and not until():
        QApplication.processEvents()
        time.sleep(0.01)


def save(widget, name):
    wait()
    widget.grab().save(str(IMAGES / f"{name}.png"))


def open_form(window, action):
    window.do[action].trigger()
    return next(form for form in window.findChildren(QDialog) if form.isVisible())


def log_step(window, when, conductivity):
    form = open_form(window, "salinity")
    form.unit.setCurrentText("mS/cm")
    for edit, text in ((form.when, when), (form.conductivity, conductivity), (form.water, "20")):
        edit.setText(text)
    form.ok.click()


def main(folder):
    window = MainWindow(Workspace(folder))
    window.statusBar().findChild(QLabel).setText("Workspace: labapp-data")
    window.resize(1366, 720)
    window.show()

    form = open_form(window, "start")
    form.operator.setText("Day shift")
    form.procedure.setText("Stepped salinity, 20 min a step")
    for line in range(6):
        for column, text in enumerate(("Pin, 15 kV", "Polymer", "300", f"S-{line + 1}"), 1):
            form.specimens.setItem(line, column, QTableWidgetItem(text))
    save(form, "new-test")
    start = window.control.record
    window.control.record = lambda *options: start(*options, "--seed", 19, "--speed", 250)
    form.ok.click()

    wait(lambda: window.console and window.console.timeline.now_s > 6100, 120)
    console = window.console
    for step, conductivity in enumerate(("4,3", "8,3", "16", "22", "30", "41")):
        log_step(window, f"{step // 3}:{step % 3 * 20:02}", conductivity)
    console.alarms.acknowledge.click()
    wait(lambda: console.timeline.now_s > 6650, 60)
    save(window, "window")
    wait(lambda: console.timeline.now_s > 7200, 60)
    open_form(window, "end").ok.click()
    wait(lambda: window.control.launch is None, 60)

    window.do["dark"].trigger()
    console.tabs.setCurrentWidget(console.waveforms)
    wait()
    source = console.waveforms.source
    source.setCurrentIndex(
        next(n for n in range(source.count()) if "flashover" in source.itemText(n))
    )
    console.waveforms.wave.setXRange(1000, 1100, padding=0)
    save(window, "waveforms")
    window.do["dark"].trigger()
    return window


if __name__ == "__main__":
    application = QApplication([])
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as workspace:
        main(Path(workspace)).close_for_good()
