"""Fault injection against the real processes: kills, a full disk, a lost device, a clock step.

    uv run python tests/faults.py --kills 200 --seed 1 [--small-disk FOLDER]

Linux only. Without `--small-disk`, an empty folder on a file system of some tens of MB, the full
disk is a limit on the size of the recorder's files. test_faults.py runs a short part of this.
"""

import argparse
import json
import os
import random
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from labapp.backtest import backtest
from labapp.core import SHORT_COLUMNS
from labapp.recorder.status import read_status
from labapp.rig import load_rig
from labapp.session import has_journal, journal_folder, open_session
from labapp.session.damage import find_damage
from labapp.testlog import Kind, State, commands
from rigged import control, ni_rig
from support import SHORT_SEED, fault_of, send, short_rig, simulated_records, state_of, wait_for


class Run:
    """A recorder, and the count of records that it has reported as saved."""

    def __init__(self, path, *options, faults=None):
        program = [Path(__file__).with_name("rigged.py"), faults] if faults else ["-m", "labapp"]
        command = [sys.executable, *program, "record", "--json", "--out", path, *options]
        self.process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self.path, self.saved, self.said = path, 0, ""
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                if line.startswith("{"):
                    self.saved = json.loads(line)["records"]
                else:
                    self.said += line

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def children(self):
        with suppress(OSError):
            pid = self.process.pid
            return [
                int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
            ]
        return []

    def kill(self, with_children=True):
        children = self.children() if with_children and self.process.poll() is None else []
        self.process.kill()
        for child in children:
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
        self.wait()

    def wait(self):
        self.process.wait(timeout=120)
        self._reader.join()
        return self.process.returncode

    def more(self, records):
        wanted = self.saved + records
        wait_for(lambda: self.saved >= wanted)

    def end(self):
        send(self.path, commands.End)
        assert self.wait() == 0, self.said
        return whole(self.path, self.saved)


def whole(path, acknowledged):
    """Check that a session opens, matches its checksums and holds what was acknowledged."""
    assert find_damage(path, thorough=True) == []
    with open_session(path) as session:
        records, events = session.records(), session.events()
    assert len(records) >= acknowledged
    assert (np.diff(records.time_s) >= 1).all()
    return records, events


def faults_in(events):
    return [(e.kind, fault_of(e)) for e in events if fault_of(e)]


def kills(folder, count, seed, records=1300):
    """Kill the recorder `count` times, and compare with what the seed must give."""
    chance, rig = random.Random(seed), short_rig(folder)
    truth = simulated_records(load_rig(rig), records, SHORT_SEED)[0]
    options = ("--rig", rig, "--seed", SHORT_SEED, "--speed", 400, "--duration", records)
    moments, sessions = Counter(), 0
    while moments.total() < count:
        sessions += 1
        path, acknowledged, earlier = folder / f"kills{sessions}.h5", 0, {}
        while has_journal(path) or not path.exists():
            with Run(path, *options, *["--resume"] * has_journal(path)) as run:
                moment = (
                    _wait_for_a_moment(run, chance, records) if moments.total() < count else None
                )
                if moment and run.process.poll() is None:
                    run.kill(with_children=chance.random() < 0.7)
                    moments[moment] += 1
                else:
                    assert run.wait() == 0, run.said
            acknowledged = max(acknowledged, run.saved)
            if acknowledged or has_journal(path):
                stored, _ = whole(path, acknowledged)
                # After a gap, the half-cycle that began in the record before is not counted, and
                # the first record is flagged.
                unbroken = np.diff(stored.time_s, prepend=-1) == 1
                for name in set(truth.columns) - {"time_s", *SHORT_COLUMNS}:
                    rows = unbroken if name in ("pulses", "flags") else slice(None)
                    np.testing.assert_array_equal(
                        stored[name][rows], truth[name][: len(stored)][rows]
                    )
                for name, column in earlier.items():
                    np.testing.assert_array_equal(stored[name][: len(column)], column)
                earlier = stored.columns
        stored, events = whole(path, records)
        assert [event for event in events if state_of(event)] == backtest(path).events
    return dict(moments), sessions


def _wait_for_a_moment(run, chance, records):
    draft = journal_folder(run.path) / "checkpoint.draft"
    moment = chance.choice(["any time", "any time", "start or recovery", "checkpoint", "seal"])
    deadline = time.monotonic() + (
        chance.uniform(0.3, 1.0) if "start" in moment else chance.uniform(0.8, 2.5)
    )
    began = time.time()

    def writing():
        with suppress(OSError):
            return draft.stat().st_mtime > began
        return False

    while run.process.poll() is None:
        if moment in ("checkpoint", "seal"):
            if writing() and (moment == "checkpoint" or run.saved == records):
                time.sleep(chance.uniform(0, 0.06))
                return moment
        elif time.monotonic() > deadline:
            return moment
        time.sleep(0.002)
    return None


def full_disk(folder, small_disk=None):
    """Monitoring goes on through a warning, and the held records are written afterwards."""
    path, rig = (small_disk or folder) / "full.h5", short_rig(folder)
    with Run(path, "--rig", rig, "--seed", SHORT_SEED, "--speed", 200) as run:
        run.more(100)

        def fill():
            if small_disk:
                with suppress(OSError), (small_disk / "filler").open("ab", buffering=0) as file:
                    while file.write(bytes(4096)):
                        pass
            else:
                resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, (40_000, -1))
            status = read_status(path)
            return (
                status
                if status and status.held and status.headlines[0].state == State.FLASHED_OVER
                else None
            )

        status = wait_for(fill, 60)
        assert "held in memory" in " ".join(status.faults)
        assert "warning" in run.said
        whole(path, run.saved)
        if small_disk:
            (small_disk / "filler").unlink()
        else:
            resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, (-1, -1))
        run.more(status.held + 100)
        records, events = run.end()
    truth = simulated_records(load_rig(rig), len(records), SHORT_SEED)[0]
    np.testing.assert_array_equal(records["rms_ma"], truth["rms_ma"])
    np.testing.assert_array_equal(records.time_s, truth.time_s)
    assert {(Kind.FAULT, "disk full"), (Kind.CLEARED, "disk full")} <= set(faults_in(events))
    return f"{status.held} records held in memory and written afterwards"


def lost_device_and_clock_step(folder):
    faults, path = folder / "faults.json", folder / "device.h5"
    control(faults)
    with Run(path, "--rig", ni_rig(folder), faults=faults) as run:
        run.more(2)
        control(faults, unplugged=True)
        wait_for(lambda: "no data" in run.said)
        time.sleep(2)
        control(faults, clock_s=-3600)
        run.more(2)
        records, events = run.end()
    (gap,) = [event for event in events if event.kind is Kind.GAP]
    assert "unplugged" in gap.text
    assert 2 <= gap.time_s - gap.from_s < 30
    assert np.diff(records.time_s).max() == gap.time_s - gap.from_s + 1
    assert faults_in(events) == [(Kind.FAULT, "no data"), (Kind.CLEARED, "no data")]
    assert any(event.kind is Kind.CLOCK and "-360" in event.text for event in events)
    return gap.text


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--small-disk", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print("Full disk:", full_disk(Path(scratch), arguments.small_disk), flush=True)
        print("Lost device and clock step:", lost_device_and_clock_step(Path(scratch)), flush=True)
        print(
            "Kills by moment, and sessions:", *kills(Path(scratch), arguments.kills, arguments.seed)
        )
    print("No acknowledged record was lost or changed, and every session opened.")
