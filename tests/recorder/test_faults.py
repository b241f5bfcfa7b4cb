"""A short, seeded part of the fault injection, and the parts behind it."""

import shutil
import sqlite3
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from labapp.backtest import backtest
from labapp.core import Forecasts
from labapp.recorder.acquisition.capturing import Capturer
from labapp.recorder.acquisition.clocks import Clocks
from labapp.recorder.children import DetachedProcess
from labapp.recorder.storage import checkpoints, store
from labapp.recorder.storage.disk import DiskWatch, bytes_per_hour
from labapp.rig import load_rig
from labapp.session import Journal, open_session
from labapp.testlog import Header, Kind, State
from labapp.testlog.entries import Note
from labapp.testlog.sentences import explain
from rigged import control, ni_rig
from support import calm, labapp, records_of, short_rig, state_of, wait_for

if sys.platform == "linux":
    import faults
linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process controls")


@linux
def test_kills(tmp_path):
    moments, _ = faults.kills(tmp_path, count=6, seed=3)
    assert sum(moments.values()) == 6


@linux
def test_a_full_disk(tmp_path):
    assert "held in memory" in faults.full_disk(tmp_path)


@linux
def test_a_lost_device_and_a_clock_step(tmp_path):
    assert "No records for" in faults.lost_device_and_clock_step(tmp_path)


@linux
def test_a_hung_forecaster_costs_no_record_and_no_warning(tmp_path):
    control(file := tmp_path / "faults.json", speed=300, hang_forecaster=True)
    with faults.Run(tmp_path / "s.h5", "--rig", ni_rig(tmp_path), faults=file) as run:
        wait_for(lambda: "flashed over" in run.said, 90)
        records, events = run.end()
    assert records.time_s.tolist() == list(range(len(records)))
    assert (Kind.FAULT, "monitor") in faults.faults_in(events)
    assert State.WARNING in [state_of(event) for event in events]


def test_resuming_with_other_settings_is_recorded_and_other_channels_are_refused(tmp_path, cli):
    path, rig = tmp_path / "s.h5", short_rig(tmp_path)
    with faults.Run(path, "--rig", rig, "--seed", 4, "--speed", 100) as run:
        run.more(50)
    rig.write_text(rig.read_text().replace('"B"', '"C"'))
    assert labapp("record", "--out", path, "--resume", "--rig", rig).refused("differ")
    rig = short_rig(tmp_path, "alarms = { watch_limit_ma = 0.01 }")
    options = ("--rig", rig, "--speed", "max", "--duration", 400)
    assert labapp("record", "--out", path, "--resume", *options).status == 0

    with open_session(path) as session:
        events = session.events()
    (changed,) = [event for event in events if event.kind is Kind.SETTINGS]
    live = [event for event in events if state_of(event)]
    assert changed.text == "Changed these on resuming: alarms."
    assert [event.time_s for event in live] == [changed.time_s + 2] * 2
    assert backtest(path).events == live
    info = cli("info", path, "--json").json
    assert (info["energised_s"], info["duration_s"] > 400) == (400, True)
    assert "without warning" in info["gaps"][0]["reason"]


@pytest.mark.parametrize("there", [True, False])
def test_the_second_copy_is_verified_and_its_loss_disturbs_nothing(tmp_path, cli, there):
    folder = tmp_path / "other disk"
    folder.mkdir() if there else None
    rig = short_rig(tmp_path, f"storage = {{ copy_to = '{folder}' }}")
    result = labapp(
        "record", "--out", tmp_path / "s.h5", "--rig", rig, "--speed", "max", "--duration", 30
    )
    assert (result.status, "second copy is not up to date" in result.err) == (0, not there)
    copies = [copy.read_bytes() for copy in folder.glob("*")]
    assert copies == [(tmp_path / "s.h5").read_bytes()] * there


def test_held_records_are_bounded_and_what_is_dropped_becomes_a_gap(tmp_path, monkeypatch):
    records, path = records_of(calm(3000)), tmp_path / "s.h5"
    header, examples = Header(origin="simulated", names=("A",)), {"records": records}
    monkeypatch.setattr(store, "MOST_HELD_RECORDS", 1500)
    monkeypatch.setattr(store, "_RETRY_S", 0)
    with closing(
        Journal.create(path, header, examples | {"forecasts": Forecasts.none(1)}, {})
    ) as journal:
        keeper = store.Store(path, journal, [], Capturer(path, load_rig().storage))
        with monkeypatch.context() as full:
            full.setattr(journal, "commit", lambda *_: sqlite3.connect("/").execute("x"))
            for start in range(0, 3000, 100):
                events = [Note(time_s=start, note="kept")]
                keeper.add(
                    store.Batch({"records": records.rows(slice(start, start + 100))}, events)
                )
                assert (keeper.flush().events, keeper.held <= 1500) == ([], True)
        (gap,) = keeper.flush().events
        assert (gap.from_s, gap.time_s) == (0, 1800)
        assert journal.counts() == {"records": 1200, "forecasts": 0, "events": 30}


def test_the_disk_alarm_comes_hours_ahead_also_when_another_program_fills_it(tmp_path, monkeypatch):
    rig, now = load_rig(), SimpleNamespace(s=0, free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: now)

    def trouble(free):
        watch = DiskWatch(tmp_path / "s.h5", rig, lambda: now.s)
        for now.s in range(0, 1200, 10):
            now.free = free(now.s)
            watch.look()
        return explain([watch.trouble]) if watch.trouble else ""

    assert "about 8 h" in trouble(lambda _: 50e6 + 8.5 * bytes_per_hour(rig))
    assert "about 5 h" in trouble(lambda s: 20e9 - 1e6 * s)
    assert trouble(lambda s: 20e9 - 9e9 * (s > 700)) == ""


def test_a_checkpoint_that_hangs_is_stopped_and_is_an_alarm(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "DetachedProcess", lambda *_: DetachedProcess("code"))
    monkeypatch.setattr(DetachedProcess, "running", True)
    now = SimpleNamespace(s=0.0)
    keeper = checkpoints.Checkpoints(tmp_path / "s.h5", now=lambda: now.s)
    for now.s in (0.0, 59.0, 61.0):
        assert keeper.error == ""
        keeper.poll()
    assert "hung" in keeper.error


def test_drift_is_logged_and_a_late_record_is_not_taken_for_it():
    now = SimpleNamespace(s=0.0)
    clocks = Clocks(0, lambda: 1.7e9 + now.s, lambda: now.s)
    events = []
    for second in range(1, 50_000):
        now.s = second * (1 + 100e-6) + 5 * (second % 1000 == 0)
        events += clocks.tick(second)
    assert [round(event.time_s, -3) for event in events] == [20_000, 40_000]
    now.s += 100
    assert clocks.now_s() == pytest.approx(50_099, abs=0.1)
