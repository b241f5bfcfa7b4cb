"""The scenes of ../shared/tools/rig_scenes.py through `labapp record`, over the stand-in NI driver.

    uv run python benchmarks/scenes_recorded.py [--seeds 20]

That script judges the same scenes through `labapp import`. All of it is simulated.
The recorders' own messages go to standard error.
"""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from common import SHARED, rig_with, table
from labapp import api, cli
from labapp.backtest.episodes import find_episodes
from labapp.rig import save_settings
from labapp.testlog import Kind, State

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
sys.path.insert(0, str(SHARED.parent / "tools"))
from fake_daqmx import on_the_device, playing
from support import fault_of, state_of

try:
    import rig_scenes
except ModuleNotFoundError:
    print("Skipped: the scenes are not in ../shared/tools.")
    sys.exit(0)

LEAD_S = 60


def record(bench, folder):
    tempfile.tempdir = str(folder)  # a device lock of its own
    positions = [{"name": f"P{n}", "shunt_ohm": bench.shunt_ohm} for n in (1, 2, 3)]
    wiring = {"insulators": positions, "mains_hz": bench.mains_hz, "attention": {"sound": False}}
    wiring |= {} if bench.divider else {"divider": None}
    rig = on_the_device(rig_with(sample_rate_hz=rig_scenes.RATE_HZ, **wiring))
    save_settings(rig, folder / "rig.toml")
    seconds = len(bench.time_s) // rig_scenes.RATE_HZ
    options = ["--rig", folder / "rig.toml", "--duration", seconds, "--workspace", folder]
    with playing(bench.volts().astype(float), rig):
        status = cli.run(list(map(str, ["record", "--out", folder / "s.h5", *options])))
    tempfile.tempdir = None
    assert status == 0
    return folder / "s.h5"


def is_right(scene, seed):
    """Judge the events that were logged live, and compare them with a backtest."""
    bench = scene(seed)
    with tempfile.TemporaryDirectory() as scratch:
        path = record(bench, Path(scratch))
        live, again = api.load(path), api.backtest(path).events
    right = [e for e in live.events if state_of(e)] == [e for e in again if state_of(e)]
    right &= not live.test.flashovers.unsettled
    for index, found_s in enumerate(live.flashovers_s.values()):
        true_s = bench.flashovers_s[index]
        right &= len(found_s) == len(true_s) and np.allclose(found_s, true_s, rtol=0, atol=0.1)
        own = [event for event in live.events if event.position == index + 1]
        warnings = [
            e
            for e in find_episodes(live.test.positions[index + 1].changes)
            if e.level is State.WARNING
        ]
        if index in bench.quiet:
            right &= not warnings
        if index in bench.warned:
            at_s = true_s[-1]
            right &= any(e.start_s <= at_s - LEAD_S <= at_s - 1 <= e.end_s for e in warnings)
        if true_s:
            right &= not any(e.kind is Kind.FAULT and "lead" in fault_of(e) for e in own)
    return bool(right)


def scores(pool, seeds):
    for scene in rig_scenes.SCENES:
        verdicts = list(pool.map(is_right, [scene] * seeds, range(seeds)))
        wrong = [str(seed) for seed, right in enumerate(verdicts) if not right]
        yield [scene.__name__, f"{sum(verdicts)} of {seeds}", ", ".join(wrong)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    with ProcessPoolExecutor(2) as pool:
        rows = scores(pool, parser.parse_args().seeds)
        table("Simulated scenes, recorded", ["Scene", "Right", "Wrong seeds"], rows)
