"""What the benchmarks share. Each prints Markdown tables for docs/."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from labapp.core import Records
from labapp.formats.importing.converting import convert
from labapp.formats.readers.pieces import Options
from labapp.recorder.acquisition.sources import simulated_chamber
from labapp.rig import Rig, load_rig

threadpool_limits(1)  # as in labapp itself

SHARED = Path(__file__).parents[2] / "shared" / "data"


def real_recording(path=SHARED / "chamber" / "insulators_1_2_5.csv"):
    """Return the real insulators, three unless another file is given, as (seconds, n) in mA."""
    if not path.exists():
        print(f"Skipped: the real recording is not at {path}.")
        sys.exit(0)
    options = Options(unit="mA", interval_s=1.0)
    return convert([path], options, None, lambda *_: None).records["rms_ma"]


def rig_with(**changes):
    return Rig.model_validate(load_rig().model_dump() | changes)


def records_of(current_ma, time_s=None):
    time_s = np.arange(len(current_ma)) if time_s is None else time_s
    flags = np.isnan(current_ma).astype(np.uint8)
    return Records({"time_s": time_s.astype(float), "rms_ma": current_ma, "flags": flags})


def synthesised_currents(seconds, channels=6, seed=2024):
    """Return 1 Hz currents of simulated survivors, mishaps included, repeating every 27 h."""
    insulators = [{"name": f"{n + 1}", "shunt_ohm": 1000} for n in range(channels)]
    programme = {"salinity_kg_m3": [1, 2.5, 5, 7, 8.5], "step_s": 18_000}
    chamber = simulated_chamber(rig_with(insulators=insulators, simulator=programme), seed)
    day = np.array([[s.rms_ma for s in chamber.step()] for _ in range(min(seconds, 97_200))])
    return np.resize(day, (seconds, channels))


def best_time(function, repeats=3):
    """Return the shortest of some runs in seconds, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def run_peer(packages, *arguments):
    """Run Python with these packages in an environment of its own, and return what it printed."""
    isolated = ["uv", "run", "-q", "--isolated", "--no-project", "--with", packages]
    return subprocess.check_output([*isolated, "python", *arguments])


def table(title, headings, rows):
    print(f"\n{title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
