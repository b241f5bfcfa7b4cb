"""labapp's window on a session, for window.py. Each step is the whole update, and its painting."""

import json
import statistics
import sys
import time
from pathlib import Path

from PySide6.QtWidgets import QApplication

from labapp.gui.window import MainWindow
from labapp.rig import Workspace

path = Path(sys.argv[1])
application = QApplication([])
window = MainWindow(Workspace(path.parent / "workspace"))
window.resize(1366, 720)
window.show()
application.processEvents()
found = {"start": time.time() - float(sys.argv[2])}

begun = time.perf_counter()
window.replay(path, 1.0)
console = window.console
trends, replay, end_s = console.trends, console.replay, console.timeline.duration_s
replay.play.setChecked(False)
trends.which.setCurrentText("All overlaid")
trends.plots.span_s = float("inf")
while console.timeline.loading:
    time.sleep(0.002)
    console.timeline.poll()


def step(time_s):
    begun = time.perf_counter()
    replay.seek(time_s)
    console.tick()
    application.processEvents()
    return time.perf_counter() - begun


def memory_mb(which="VmRSS:"):
    return int(Path("/proc/self/status").read_text().split(which)[1].split()[0]) / 1000


step(end_s - 200)
found["open"] = time.perf_counter() - begun
found["refresh"] = statistics.median(step(end_s - n) for n in range(100, 0, -1))
found["memory"] = memory_mb("VmHWM:")
trends.which.setCurrentText("Each insulator")
trends.plots.span_s = 3600
found["six plots"] = statistics.median(step(end_s - n) for n in range(100, 0, -1))
trends.which.setCurrentText("All overlaid")
trends.follow.setChecked(False)
times = []
for n in range(1, 101):
    trends.plots.view_s = (end_s * n / 300, end_s * (n / 300 + 0.6 * 0.97**n))
    times.append(step(end_s - n % 2))
found["pan"] = statistics.median(times)
if len(sys.argv) > 3:
    trends.follow.setChecked(True)
    for n in range(86_400 + 2000):
        step(n)
        if n == 2000:
            settled_mb = memory_mb()
    found["day"] = memory_mb() - settled_mb
print(json.dumps(found))
window.close()
