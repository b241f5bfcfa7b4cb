"""Makes the pictures in docs/images from a simulated test: `uv run python docs/screenshots.py`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from PySide6.QtWidgets import QApplication, QDialog, QLabel, QTableWidgetItem

from labapp.gui.window import MainWindow
from labapp.rig import Workspace
from labapp.workflows import start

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


def photograph_page(folder):
    """The status page, as a phone shows it."""
    (page,) = folder.glob("status-*.html")
    quiet = "gpu quic background-networking component-update sync"
    flags = ["--headless", "--no-first-run", *(f"--disable-{name}" for name in quiet.split())]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    flags += [
        f"--user-data-dir={folder / 'browser'}",
        "--window-size=500,1000",
        "--hide-scrollbars",
    ]
    picture = f"--screenshot={IMAGES.resolve() / 'status-page.png'}"
    subprocess.run(["chromium", *flags, picture, page.as_uri()], check=True, capture_output=True)


def main(folder):
    workspace = Workspace(folder)
    workspace.prepare()
    with (workspace.calibration / "default.toml").open("a", encoding="utf-8") as rig:
        rig.write(f"[attention]\nstatus_folder = '{folder}'\n")
    window = MainWindow(workspace)
    window.statusBar().findChild(QLabel).setText("Workspace: labapp-data")
    window.show()
    window.resize(1366, 720)

    form = open_form(window, "start")
    form.operator.setText("Day shift")
    form.name.setText("Pin insulators, batch 7")
    form.procedure.setCurrentText("stepped-salinity")
    form.training.setChecked(False)
    for line in range(6):
        for column, text in enumerate(("Pin, 15 kV", "Polymer", "300", f"S-{line + 1}"), 1):
            form.specimens.setItem(line, column, QTableWidgetItem(text))
    save(form, "new-test")
    record, start.DEMO_SPEED = window.control.record, 250
    window.control.record = lambda *options: record(*options, "--seed", 19)
    form.ok.click()
    wait(lambda: form.ok.text() == "Start anyway" or window.control.launch, 20)
    if not window.control.launch:
        form.ok.click()

    wait(lambda: window.console and window.console.timeline.log.flashovers.cases, 200)
    console = window.console
    save(window, "window")
    photograph_page(folder)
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
