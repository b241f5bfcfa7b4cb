"""PyMeasure's ManagedWindow with six peak-downsampled curves, for window.py."""

import json
import statistics
import sys
import time
from pathlib import Path

from pymeasure.display.Qt import QtWidgets
from pymeasure.display.windows import ManagedWindow
from pymeasure.experiment import Procedure, Results

NAMES = [f"I{n} (mA)" for n in range(6)]


class Leakage(Procedure):
    DATA_COLUMNS = ["Time (s)", *NAMES]  # noqa: RUF012 - PyMeasure's own convention


application = QtWidgets.QApplication([])
window = ManagedWindow(Leakage, x_axis="Time (s)", y_axis=NAMES[0])
window.resize(1366, 720)
window.show()
application.processEvents()
start_s = time.time() - float(sys.argv[2])

begun = time.perf_counter()
results = Results(Leakage(), sys.argv[1])
curves = [window.plot_widget.new_curve(results) for _ in NAMES]
for curve, name in zip(curves, NAMES, strict=True):
    window.plot_widget.load(curve)
    curve.y = name
    curve.setDownsampling(auto=True, method="peak")
    curve.update_data()
application.processEvents()
open_s, rows, times = time.perf_counter() - begun, len(results.data), []

for second in range(rows, rows + 15):
    with Path(sys.argv[1]).open("a") as file:
        file.write(f"{second},0.1,0.1,0.1,0.1,0.1,0.1\n")
    begun = time.perf_counter()
    window.plot_widget.plot_frame.update_curves()
    for curve in curves if len(curves[0].xData) <= second else ():  # it only updates running ones
        curve.update_data()
    application.processEvents()
    times.append(time.perf_counter() - begun)
peak_mb = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
print(
    json.dumps(
        {"start": start_s, "open": open_s, "refresh": statistics.median(times), "memory": peak_mb}
    )
)
