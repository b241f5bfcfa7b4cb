"""`labapp record`, as a real process."""

import json
import signal
import sys

import h5py
import numpy as np
import pytest

from labapp.backtest import backtest
from labapp.recorder.locks import is_recording
from labapp.session import journal_folder, open_session
from labapp.testlog import Kind, State, commands
from support import (
    SHORT_SEED,
    kill_all,
    labapp,
    of_the_monitor,
    send,
    short_rig,
    start,
    state_of,
    wait_for,
)


def saved_at_least(process, count):
    while (saved := json.loads(process.stdout.readline())["records"]) < count:
        pass
    return saved


def assert_backtest_equals_live(path):
    result = backtest(path)
    with open_session(path) as session:
        logged = of_the_monitor(session.events())
        assert logged == result.events
        for name, column in session.forecasts().columns.items():
            np.testing.assert_allclose(column, result.forecasts[name], rtol=1e-6)
    return result


def test_ten_minutes_give_600_records_and_the_seed_decides_them(tmp_path):
    options = ("--duration", "10m", "--speed", "max", "--seed", 1, "--json")
    for name in ("a.h5", "b.h5"):
        result = labapp("record", "--out", tmp_path / name, *options)
        counts = [json.loads(line)["records"] for line in result.out.splitlines()]
        assert (result.status, counts[-1], counts) == (0, 600, sorted(set(counts)))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.h5", "b.h5"]

    with h5py.File(tmp_path / "a.h5") as a, h5py.File(tmp_path / "b.h5") as b:
        assert (a.attrs["format_version"], a.attrs["sealed"]) == (2, 1)
        assert a["header/origin"][()] == b"simulated"
        assert json.loads(a["header/rig"][()])["insulators"][0]["shunt_ohm"] == 1000
        assert a["records/rms_ma"].shape == (600, 6)
        assert a["records/rms_ma"].attrs["unit"] == "mA"
        assert a["records/time_s"][:].tolist() == list(range(600))
        for name in a["records"]:
            np.testing.assert_array_equal(a["records"][name], b["records"][name])


def test_a_backtest_reproduces_the_live_alarms_and_forecasts(tmp_path):
    path = tmp_path / "s.h5"
    options = ("--rig", short_rig(tmp_path), "--seed", SHORT_SEED, "--speed", "max")
    assert labapp("record", "--out", path, "--duration", "30m", *options).status == 0
    result = assert_backtest_equals_live(path)
    assert {State.WATCH, State.WARNING, State.FLASHED_OVER} <= {state_of(e) for e in result.events}
    assert np.isfinite(result.forecasts["median_ma"]).any()


@pytest.mark.parametrize("how", ["kill", "ctrl-c", "pause"])
def test_a_stopped_test_opens_whole_and_resumes(tmp_path, cli, how):
    if how == "ctrl-c" and sys.platform == "win32":
        pytest.skip("sends a POSIX signal")
    path = tmp_path / "my test é.h5"
    options = ("--rig", short_rig(tmp_path), "--seed", SHORT_SEED, "--speed", 500, "--json")
    with start("record", "--out", path, *options) as process:
        saved = saved_at_least(process, 800)
        assert cli("info", path, "--json").json["status"] == "recording"
        assert cli("info", path, "--json").json["records"] >= saved
        if how == "pause":
            send(path, commands.Pause)
        else:
            process.send_signal(signal.SIGINT) if how == "ctrl-c" else kill_all(process)
        process.communicate()
    assert (process.returncode == 0) == (how != "kill")
    assert cli("info", path, "--json").json["status"] == (
        "cut short" if how == "kill" else "paused"
    )
    with open_session(path) as session:
        before = session.records()
    assert len(before) >= saved
    if how != "kill":
        with h5py.File(path) as file:
            assert len(file["records/time_s"]) == len(before)

    assert cli("record", "--out", path).refused("--resume")
    assert cli("record", "--out", path, "--resume", "--duration", "1m").refused("whole test")
    resumed = labapp(
        "record", "--out", path, "--resume", "--speed", "max", "--duration", len(before) + 500
    )
    assert resumed.status == 0
    with open_session(path) as session:
        after = session.records()
        assert session.sealed
        assert Kind.RESUMED in [event.kind for event in session.events()]
    assert len(after) == len(before) + 500
    assert (np.diff(after.time_s) >= 1).all()
    np.testing.assert_array_equal(after["rms_ma"][: len(before)], before["rms_ma"])
    assert_backtest_equals_live(path)


def test_a_second_recorder_is_refused_and_a_closed_pipe_stops_nothing(tmp_path, cli):
    path = tmp_path / "s.h5"
    with start("record", "--out", path, "--speed", 20, "--json") as process:
        saved = saved_at_least(process, 1)
        process.stdout.close()
        process.stderr.close()
        assert labapp("record", "--out", path, "--resume").refused("Another recorder")
        wait_for(lambda: cli("info", path, "--json").json["records"] > saved + 20)
        (journal_folder(path) / "commands").mkdir(exist_ok=True)
        (journal_folder(path) / "commands" / "0.json").write_text("nonsense")
        send(path, commands.End)
    assert process.returncode == 0
    assert not is_recording(path)
    assert cli("info", path, "--json").json["status"] == "ended"
    assert labapp("record", "--out", path, "--resume").refused("has ended")
    assert labapp("record", "--out", path).refused("never overwrites")


@pytest.mark.parametrize(
    ("options", "word"),
    [
        (["--duration", "ten"], "--duration"),
        (["--duration", "0"], "--duration"),
        (["--speed", "fast"], "--speed"),
        (["--seed", "-1"], "--seed"),
        (["--seed", "x"], "--seed"),
        (["--rig", "nowhere.toml"], "nowhere.toml"),
        (["--resume"], "no session"),
        (["--nonsense"], "--nonsense"),
    ],
)
def test_bad_options_are_explained_and_leave_nothing(tmp_path, cli, options, word):
    assert cli("record", "--out", tmp_path / "s.h5", *options).refused(word)
    assert not list(tmp_path.glob("*s.h5*"))
