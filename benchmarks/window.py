"""The window beside PyMeasure 0.16's, off screen at 1366 x 720. Needs uv; Linux only.

With --day, also 86,400 updates, to see whether memory grows. That takes ten minutes.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from common import table
from labapp.session import open_session
from long_sessions import make_session

HERE = Path(__file__).parent
PEER = "pymeasure==0.16.0,pyside6-essentials==6.12.1,pyqtgraph==0.14.0"
os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def run(python, script, path, *more):
    """Twice, so that neither pays for compiling its modules."""
    for extra in ((), more):
        command = [python, HERE / script, path, str(time.time()), *extra]
        found = json.loads(
            subprocess.check_output(command, stderr=subprocess.DEVNULL).splitlines()[-1]
        )
    return found


def rows(seconds, folder, peer_python):
    path = folder / f"{seconds}.h5"
    make_session(path, seconds)
    day = ["day"] * ("--day" in sys.argv and seconds == 96_816)
    results = {"labapp": run(sys.executable, "window_ours.py", path, *day)}
    if seconds in (96_816, 968_160):
        with open_session(path) as session:
            records = session.records(["time_s", "rms_ma"])
        frame = pd.DataFrame(records["rms_ma"], records.time_s, [f"I{n} (mA)" for n in range(6)])
        csv = path.with_suffix(".csv")
        csv.write_text("#Procedure: <__main__.Leakage>\n#Parameters:\n#Data:\n")
        frame.to_csv(csv, mode="a", index_label="Time (s)", float_format="%.7g")
        results["PyMeasure"] = run(peer_python, "window_peer.py", csv)
    for name, found in results.items():
        times = [
            f"{1000 * found[key]:.1f} ms" if key in found else ""
            for key in ("refresh", "six plots", "pan")
        ]
        grown = f" (+{found['day']:.0f} MB after a day)" if "day" in found else ""
        yield [
            f"{seconds:,}",
            name,
            *times,
            f"{found['open']:.2f} s",
            f"{found['start']:.2f} s",
            f"{found['memory']:.0f} MB{grown}",
        ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        environment = Path(scratch) / "peer"
        subprocess.run(["uv", "venv", "-q", "-p", sys.executable, environment], check=True)
        subprocess.run(
            ["uv", "pip", "install", "-q", "-p", environment, *PEER.split(",")], check=True
        )
        python = environment / "bin" / "python"
        table(
            "Six insulators, the whole test in view",
            [
                "Records",
                "Window",
                "Refresh",
                "Refresh, six plots of 1 h",
                "Pan or zoom",
                "Open",
                "Start",
                "Peak memory",
            ],
            (
                row
                for n in (3600, 96_816, 968_160, 3_600_000)
                for row in rows(n, Path(scratch), python)
            ),
        )
