"""Every feature through the command line, the Python API and the window, at three lengths.

Each figure is a whole process, start-up included, with its peak memory. The window's figures are
from the click to the result. Linux only; with the 1,000 h it takes about twelve minutes.
Give lengths in seconds to run only those.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import table
from labapp.session import checkpoint, journal_folder
from long_sessions import make_session

LENGTHS = {600: "10 min", 97_200: "27 h", 3_600_000: "1,000 h"}
PEAK = 'print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])'
API = "from labapp import api\n"
READ = "import h5py\nfile = h5py.File('s.h5')\ncurrent = file['records/rms_ma'][:]\n"
WINDOW = """
import time
from pathlib import Path
from PySide6.QtWidgets import QApplication, QDialog
from labapp.gui import dialogs
from labapp.gui.forms.form import Form
from labapp.gui.window import MainWindow
from labapp.rig import Workspace
application = QApplication([])
window = MainWindow(Workspace(Path("workspace")))
window.show()
dialogs.save_as = lambda _, name, __: Path("window" + name.suffix)
def until(condition):
    while not condition():
        application.processEvents()
        time.sleep(0.005)
def form():
    return next(each for each in window.findChildren(Form) if each.isVisible())
def written():
    until(lambda: "Wrote" in window.statusBar().currentMessage())
begun = time.perf_counter()
window.open_session(Path("s.h5"))
until(lambda: not window.console.timeline.loading)
window.console.replay.play.setChecked(False)
{}
print(time.perf_counter() - begun)
window.close()
"""


def command(line):
    return f"from labapp.cli import run\nassert run({line.split()!r}) == 0"


def click(then):
    return WINDOW.format(f"begun = time.perf_counter()\n{then}")


TASKS = {
    "`--help`": command("--help"),
    "`info`": command("info s.h5"),
    "`verify`": command("verify s.h5"),
    "Load: baseline, h5py": READ,
    "Load: Python": API + "api.load('s.h5', ['rms_ma']).dataframe()",
    "Load: window": WINDOW.format(""),
    "Backtest: command": command("backtest s.h5 --json"),
    "Backtest: Python": API + "api.backtest('s.h5')",
    "Report: command": command("report s.h5 --out r.pdf"),
    "Report: window": click("window.do['report'].trigger()\nwritten()"),
    "Export CSV: baseline, pandas": READ
    + "import pandas\npandas.DataFrame(current).to_csv('p.csv')",
    "Export CSV: command": command("export s.h5 --out x.csv"),
    "Export CSV: window": click("window.do['export'].trigger()\nform().ok.click()\nwritten()"),
    "Export TDMS: command": command("export s.h5 --out x.tdms"),
    "Export MAT: command": command("export s.h5 --out x.mat"),
    "Import that CSV: command": command("import x.csv --out csv.h5"),
    "Import that TDMS: command": command("import x.tdms --out tdms.h5"),
    "Study, GMDH and ANFIS: command": command("study s.h5 --models gmdh,anfis --json"),
    "Surge table: command": command("surges table s.h5 --out hours.csv"),
    "`log`: list": command("log s.h5"),
    "`log`: an entry after the end": command("log s.h5 note Washed --by Ana"),
}


def measure(code, folder):
    environment = {
        **os.environ,
        "QT_QPA_PLATFORM": "offscreen",
        "OPENBLAS_NUM_THREADS": "1",
        "LABAPP_WORKSPACE": str(folder),
    }
    begun = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", f"{code}\n{PEAK}"],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    took_s = time.perf_counter() - begun
    if done.returncode:
        assert "too short" in done.stderr or "30 minutes" in done.stderr, done.stderr
        return "too short"
    *_, before, peak_kb = ["", *done.stdout.split()]
    return (
        f"{float(before) if 'MainWindow' in code else took_s:.2f} s, {int(peak_kb) / 1000:,.0f} MB"
    )


def column(seconds):
    with tempfile.TemporaryDirectory() as scratch:
        make_session(path := Path(scratch) / "s.h5", seconds)
        checkpoint(path, seal=True)
        shutil.rmtree(journal_folder(path))
        return [measure(code, Path(scratch)) for code in TASKS.values()]


if __name__ == "__main__":
    lengths = list(map(int, sys.argv[1:])) or list(LENGTHS)
    headings = ["Six insulators", *(LENGTHS.get(n, f"{n} s") for n in lengths)]
    table("Time and peak memory", headings, zip(TASKS, *map(column, lengths), strict=True))
