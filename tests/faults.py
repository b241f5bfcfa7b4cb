"""Fault injection against the real processes: kills, damage, a full disk, a lost device.

    uv run python tests/faults.py --kills 200 --damages 200 --seed 1 [--small-disk FOLDER]

Linux only. Without `--small-disk`, an empty folder on a file system of some tens of MB, the full
disk is a limit on the size of the recorder's files. test_faults.py runs a short part of this.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from damages import damages
from labapp.backtest import backtest
from labapp.core import SHORT_COLUMNS
from labapp.recorder.locks import recorder_pid
from labapp.recorder.status import read_status
from labapp.rig import load_rig
from labapp.session import has_journal, journal_folder, open_session
from labapp.session.damage import find_damage
from labapp.testlog import Kind, State, commands
from rigged import control, ni_rig
from support import (
    SHORT_SEED,
    fault_of,
    kill_all,
    send,
    short_rig,
    simulated_records,
    state_of,
    wait_for,
)

RIGGED = Path(__file__).with_name("rigged.py")


class Run:
    """A recorder, and the count of records that it has reported as saved."""

    def __init__(self, path, *options, faults=None):
        program = [RIGGED, faults] if faults else ["-m", "labapp"]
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

    @property
    def pid(self):
        """The recorder's own process. `process` is its supervisor."""
        return wait_for(lambda: recorder_pid(self.path))

    def kill(self, with_checkpoint=True):
        kill_all(self.process, None if with_checkpoint else 2)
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


def assert_as_seeded(folder, records):
    truth = simulated_records(load_rig(short_rig(folder)), len(records), SHORT_SEED)[0]
    np.testing.assert_array_equal(records["rms_ma"], truth["rms_ma"])
    np.testing.assert_array_equal(records.time_s, truth.time_s)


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
                    run.kill(with_checkpoint=chance.random() < 0.7)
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
                resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (100_000, -1))
            held = (status := read_status(path)) and status.held
            events = held.events_from(held.first_event) if held else []
            return held if State.FLASHED_OVER in map(state_of, events) else None

        held = wait_for(fill, 60)
        assert "held in memory" in run.said
        assert "warning" in run.said
        whole(path, run.saved)
        if small_disk:
            (small_disk / "filler").unlink()
        else:
            resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (-1, -1))
        run.more(held.count + 100)
        records, events = run.end()
    assert_as_seeded(folder, records)
    assert {(Kind.FAULT, "disk full"), (Kind.CLEARED, "disk full")} <= set(faults_in(events))
    return f"{held.count} records held in memory and written afterwards"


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
    assert faults_in(events) == [(Kind.FAULT, "no data"), (Kind.CLEARED, "no data")], run.said
    assert any(event.kind is Kind.CLOCK and "-360" in event.text for event in events)
    return gap.text


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--damages", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--small-disk", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print("Full disk:", full_disk(Path(scratch), arguments.small_disk), flush=True)
        print("Lost device and clock step:", lost_device_and_clock_step(Path(scratch)), flush=True)
        print("Damages:", damages(Path(scratch), arguments.damages, arguments.seed), flush=True)
        print(
            "Kills by moment, and sessions:", *kills(Path(scratch), arguments.kills, arguments.seed)
        )
    print("No kill lost or changed a record, and no damage one that was still sound somewhere.")
