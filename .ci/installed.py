"""Installs labapp as a lab would, away from the checkout and without the neural extra, and uses it.

uv run python .ci/installed.py wheel pip git
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
WINDOW = """
import sys
from PySide6.QtWidgets import QApplication
from labapp.research import neural
from labapp.gui.window import MainWindow
from labapp.recorder.alerts.sound import tone
from labapp.rig import Workspace
from labapp.testlog.commands import End
from labapp.workflows import log
application = QApplication([])
window = MainWindow(Workspace.find())
window.show()
window.do["demo"].trigger()
while not (window.console and window.console.timeline.count):
    application.processEvents()
log.give(window.console.timeline.path, End(by="CI"))
window.control.launch.complaint()
assert [rig.name for rig in window.workspace.rigs()] == ["default.toml", "ni-daq.toml"]
assert not window.windowIcon().pixmap(32).isNull() and tone(True) and not neural.is_installed()
window.close_for_good()
"""


def check(way, folder):
    environment = {
        **os.environ,
        "QT_QPA_PLATFORM": "offscreen",
        "LABAPP_WORKSPACE": str(folder / "data"),
    }

    def run(*command):
        return subprocess.check_output(command, cwd=folder, env=environment, timeout=500)

    programs = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
    if way == "wheel":
        run("uv", "build", "--quiet", "--out-dir", folder, CHECKOUT)
        run("uv", "venv", "--quiet", "--python", sys.executable, "env")
        run("uv", "pip", "install", "--quiet", "--python", "env", next(folder.glob("*.whl")))
    else:
        run(sys.executable, "-m", "venv", "env")
        run(
            programs / "pip",
            "install",
            "--quiet",
            CHECKOUT if way == "pip" else f"git+{CHECKOUT.as_uri()}",
        )
    run(
        programs / "labapp",
        "record",
        "--out",
        "ensaio nº 1.h5",
        "--duration",
        "1m",
        "--speed",
        "max",
    )
    scores = json.loads(run(programs / "labapp", "backtest", "ensaio nº 1.h5", "--json"))
    assert len(scores["insulators"]) == 6
    run(programs / "python", "-c", WINDOW)
    print(f"Installed from {way}: the window, record and backtest work.")


if __name__ == "__main__":
    for way in sys.argv[1:]:
        with tempfile.TemporaryDirectory(prefix="laboratório de ") as scratch:
            check(way, Path(scratch))
