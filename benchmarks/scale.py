"""Does anything grow with the test? Resumes long sessions with the real recorder. Linux only."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from common import table
from labapp.recorder.client import give
from labapp.recorder.locks import recorder_pid
from labapp.session import journal_folder
from labapp.testlog.commands import Pause
from long_sessions import make_session

LABAPP = [sys.executable, "-m", "labapp"]
CASES = ((27, 6), (270, 6), (1000, 6), (27, 32), (270, 32))


def cpu_s(pid):
    return (
        sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13])) / 100
    )


def peak_memory_kb(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def row(hours, channels, folder):
    path = folder / "long.h5"
    _, checkpoint_s = make_session(path, hours * 3600, channels)
    sizes = [
        sum(f.stat().st_size for f in files) / 1e9
        for files in (journal_folder(path).iterdir(), [path])
    ]
    started = time.perf_counter()
    command = [*LABAPP, "record", "--out", path, "--resume", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        while json.loads(process.stdout.readline())["records"] <= hours * 3600:
            pass
        resume_s = time.perf_counter() - started
        # A checkpoint runs at every start, so these records arrive during one.
        arrivals_s = [process.stdout.readline() and time.perf_counter() for _ in range(5)]
        pid = recorder_pid(path)
        before_s = cpu_s(pid) + cpu_s(process.pid)
        arrivals_s += [process.stdout.readline() and time.perf_counter() for _ in range(30)]
        each_ms = 1000 * (cpu_s(pid) + cpu_s(process.pid) - before_s) / 30
        peak_kb = sum(map(peak_memory_kb, (pid, process.pid)))  # with its supervisor
        give(path, Pause(by="benchmark", with_voltage_on=True))
        process.communicate()
    shutil.rmtree(journal_folder(path))
    path.unlink()
    return [
        f"{hours:,} h, {channels}",
        f"{each_ms:.0f} ms",
        f"{peak_kb / 1000:.0f} MB",
        f"{np.diff(arrivals_s).max():.2f} s",
        f"{resume_s:.1f} s",
        f"{checkpoint_s:.0f} s",
        "{:.2f}, {:.2f} GB".format(*sizes),
    ]


if __name__ == "__main__":
    headings = ["Length, insulators", "CPU a record", "Peak memory", "Longest wait between records"]
    with tempfile.TemporaryDirectory() as scratch:
        table(
            "The recorder in real time, on the simulated chamber",
            [*headings, "Resume", "Checkpoint", "Journal, file"],
            (row(*case, Path(scratch)) for case in CASES),
        )
