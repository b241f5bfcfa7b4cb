"""Somebody is always watching: the real processes, on the fake device."""

import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from labapp.recorder.alerts.addresses import save_addresses
from labapp.recorder.locks import is_recording, recorder_pid
from labapp.session import CaptureFolder, journal_folder, open_session
from labapp.testlog import AlarmName, Kind, Phase, commands
from labapp.workflows.review import read_test
from labapp.workflows.start import Launch
from rigged import control, lines, ni_rig
from support import SHORT_SEED, labapp, send, short_rig, wait_for

if sys.platform != "linux":
    pytest.skip("uses Linux's process controls", allow_module_level=True)

import pty

import faults

HORN, TRIP = "Dev1/port0/line0", "Dev1/port0/line1"
WARNED = f"""
alarms = {{ warning_limit_ma = 0.01 }}
[outputs]
horn = {{ line = "{HORN}", active = "high" }}
trip = {{ line = "{TRIP}", active = "high" }}
watchdog_device = "Dev1"
"""


@pytest.fixture
def bench(tmp_path, inbox):
    """Start `labapp record` on the fake device. `bench.faults` is its control file."""
    runs = []

    def start(*options, extra=""):
        options = options or ("--rig", ni_rig(tmp_path, extra))
        runs.append(faults.Run(tmp_path / "s.h5", *options, faults=start.faults))
        return runs[-1]

    save_addresses(tmp_path, [inbox.address])
    start.faults = tmp_path / "faults.json"
    control(start.faults)
    yield start
    for run in runs:
        run.kill()


def waiting(path):
    return [alarm.name for alarm in read_test(path)[0].alarms.unacknowledged]


@pytest.mark.parametrize(
    ("how", "words"),
    [
        (signal.SIGKILL, "it was killed"),
        (signal.SIGSTOP, "it hung"),
        ("hang_loop", "it hung"),
        ("hang_driver", "driver hung"),
    ],
)
def test_a_dead_or_hung_recorder_restarts_and_says_so(bench, inbox, cli, how, words):
    run = bench()
    run.more(2)
    pid = cli("info", run.path, "--json").json["recorder_pid"]
    if isinstance(how, str):
        control(bench.faults, **{how: True})
    else:
        os.kill(pid, how)
    wait_for(lambda: words in run.said)
    control(bench.faults)
    run.more(2)
    assert run.pid != pid
    assert AlarmName.RECORDER_STOPPED in waiting(run.path)
    wait_for(lambda: inbox.has("THE RECORDER HAS STOPPED") and inbox.has("was restarted"))
    _, events = run.end()
    (gap,) = [event for event in events if event.kind is Kind.GAP]
    assert words in gap.text
    assert cli("info", run.path, "--json").json["recorder_pid"] is None


def test_a_stalled_disk_is_an_alarm_and_costs_no_record(bench, inbox):
    run = bench()
    run.more(2)
    pid = run.pid
    control(bench.faults, stall_disk=True)
    wait_for(lambda: inbox.has("THE DISK DOES NOT ANSWER"))
    time.sleep(3)
    control(bench.faults)
    run.more(8)
    assert run.pid == pid
    records, _ = run.end()
    assert (np.diff(records.time_s) == 1).all()


def test_repeated_failure_backs_off_keeps_alarming_and_yields_to_a_pause(bench, inbox, cli):
    run = bench()
    run.more(1)
    control(bench.faults, crash=True)
    wait_for(lambda: inbox.has("5 times in a row"), 60)
    assert "restarting it in 2 s" in run.said
    assert cli("log", run.path, "pause", "--by", "Ana").status == 0
    assert run.wait() == 0
    assert read_test(run.path)[1] is Phase.PAUSED


def test_a_pause_is_not_lost_while_the_driver_hangs(bench, cli):
    run = bench()
    run.more(1)
    control(bench.faults, hang_driver=True)
    wait_for(lambda: "no data" in run.said)
    assert cli("log", run.path, "pause", "--with-voltage-on", "--by", "Ana").status == 0
    assert run.wait() == 0
    assert read_test(run.path)[1] is Phase.PAUSED


def test_a_resume_that_hangs_while_it_starts_calls_for_help(bench, inbox):
    first = bench()
    first.more(1)
    first.kill()
    control(bench.faults, hang_opening=True)
    run = bench("--resume")
    wait_for(lambda: inbox.has("driver hung"))
    control(bench.faults)
    run.more(first.saved + 1)


def test_a_resume_waits_for_its_device(bench, inbox):
    first = bench(extra=WARNED)
    first.more(2)
    first.kill()
    control(bench.faults, unplugged=True)
    run = bench("--resume")
    wait_for(lambda: inbox.has("NO DATA"))
    control(bench.faults)
    wait_for(lambda: run.saved > first.saved + 2)
    records, _ = run.end()
    test, _ = read_test(run.path)
    assert test.energised_s == len(records)
    assert "no NI device" in test.energised_clock.gaps[-1].text


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_stop_by_the_system_is_an_alarm_and_no_pause(bench, inbox, number):
    run = bench()
    run.more(1)
    run.process.send_signal(number)
    run.wait()
    test, phase = read_test(run.path)
    assert (phase, test.last_pause) == (Phase.CUT_SHORT, None)
    assert waiting(run.path) == [AlarmName.RECORDER_STOPPED]
    assert inbox.has("not by an operator")
    resumed = bench("--resume")
    resumed.more(run.saved + 1)
    assert "not by an operator" in read_test(run.path)[0].energised_clock.gaps[0].text


def test_a_test_of_the_window_outlives_its_supervisor(tmp_path):
    launch = Launch(path := tmp_path / "s.h5", "--rig", short_rig(tmp_path))
    try:
        pid = wait_for(lambda: recorder_pid(path))
        wait_for(lambda: read_test(path)[0].last_s)
        launch.child.process.kill()
        wait_for(lambda: recorder_pid(path) not in (None, pid))
    finally:
        labapp("log", path, "end", "--by", "Ana")
        launch.complaint()
    assert read_test(path)[1] is Phase.ENDED


def test_pausing_with_the_voltage_on_asks_first(tmp_path, cli):
    path, (terminal, its_end) = tmp_path / "s.h5", pty.openpty()
    command = [sys.executable, "-m", "labapp", "record", "--out", path]
    with (
        subprocess.Popen(command, stderr=its_end) as process,
        os.fdopen(terminal, "rb", 0) as screen,
    ):
        os.close(its_end)
        try:
            wait_for(lambda: is_recording(path) and read_test(path)[0].last_s)
            assert cli("log", path, "pause", "--by", "Ana").refused("voltage is on")
            process.send_signal(signal.SIGINT)
            wait_for(lambda: b"press Ctrl-C again" in screen.readline())
            time.sleep(1)
            assert read_test(path)[1] is Phase.RECORDING
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.terminate()
    assert read_test(path)[1] is Phase.PAUSED


def test_neither_a_crash_nor_a_pause_releases_the_lines(bench):
    run = bench(extra=WARNED)
    run.more(4)
    wait_for(lambda: lines(bench.faults)[TRIP][-1])
    os.kill(run.pid, signal.SIGKILL)
    run.more(2)
    send(run.path, commands.Pause)
    assert run.wait() == 0
    seen = lines(bench.faults)
    for line in (HORN, TRIP):
        assert all(seen[line][seen[line].index(True) :])
    assert seen["watchdog"] == ["started", "started"]

    acknowledge = [faults.RIGGED, bench.faults, "log", run.path, "acknowledge", "--by", "Ana"]
    subprocess.run([sys.executable, *acknowledge], check=True, capture_output=True)
    seen = lines(bench.faults)
    assert (seen[HORN][-1], seen[TRIP][-1], seen["watchdog"][-1]) == (False, False, "stopped")


@pytest.mark.parametrize("name", ["", "journal.sqlite", "journal.sqlite-wal", "../s.h5"])
def test_deleting_files_while_recording_loses_no_record(tmp_path, name):
    path = tmp_path / "s.h5"
    with faults.Run(
        path, "--rig", short_rig(tmp_path), "--seed", SHORT_SEED, "--speed", 100
    ) as run:
        run.more(200)
        wait_for(path.exists)
        captures = CaptureFolder(path).names()
        if name:
            (journal_folder(path) / name).unlink()
        else:
            shutil.rmtree(journal_folder(path), ignore_errors=True)
        run.more(300)
        assert labapp("record", "--out", path, "--resume").refused("Another recorder")
        records, events = run.end()
    faults.assert_as_seeded(tmp_path, records)
    recoveries = [event.text for event in events if event.kind is Kind.RECOVERED]
    assert ["Records lost" in text for text in recoveries] == ([] if "h5" in name else [False])
    assert (Kind.FAULT, "checkpoint" if "h5" in name else "damage") in faults.faults_in(events)
    with open_session(path) as session:
        lost = set(captures) - set(session.capture_names())
    assert all(f"Capture lost: {each}" in recoveries[0] for each in lost)


def test_a_flashovers_capture_outlives_the_deletion_of_everything(tmp_path):
    path = tmp_path / "sessions" / "s.h5"
    with faults.Run(
        path, "--rig", short_rig(tmp_path), "--seed", SHORT_SEED, "--speed", 300
    ) as run:
        wait_for(lambda: "flashover" in "".join(CaptureFolder(path).names()), 60)
        shutil.rmtree(path.parent, ignore_errors=True)
        wait_for(lambda: "recovered" in run.said)
        run.end()
    with open_session(path) as session:
        assert "flashover" in "".join(session.capture_names())


def test_a_write_ahead_log_that_is_spoilt_while_recording_is_mended(tmp_path):
    path = tmp_path / "s.h5"
    with faults.Run(
        path, "--rig", short_rig(tmp_path), "--seed", SHORT_SEED, "--speed", 100
    ) as run:
        run.more(200)
        file = journal_folder(path) / "journal.sqlite-wal"
        with file.open("r+b") as log:
            log.write(bytes(file.stat().st_size))
        run.more(700)
    faults.assert_as_seeded(tmp_path, faults.whole(path, run.saved)[0])


def test_damage_that_a_checkpoint_finds_is_mended_while_recording(tmp_path):
    path = tmp_path / "s.h5"
    with faults.Run(
        path, "--rig", short_rig(tmp_path), "--seed", SHORT_SEED, "--speed", 100
    ) as run:
        wait_for(path.exists)
        path.write_bytes(b"ruined")
        send(path, commands.Checkpoint)
        wait_for(lambda: "recovered" in run.said)
        assert AlarmName.DAMAGE in wait_for(lambda: waiting(path))
        run.more(50)
        records, _ = run.end()
    faults.assert_as_seeded(tmp_path, records)
    assert (tmp_path / "s.h5.damaged" / "1" / "s.h5").read_bytes() == b"ruined"


def test_deleting_the_locks_lets_no_second_recorder_in(tmp_path):
    with faults.Run(path := tmp_path / "s.h5", "--speed", 20) as run:
        run.more(1)
        for file in journal_folder(path).glob("recorder.*"):
            file.unlink()
        assert labapp("record", "--out", path, "--resume").refused("Another recorder")
        assert is_recording(path)
        run.end()


def test_viewers_take_nobody_for_a_recorder(tmp_path):
    with faults.Run(path := tmp_path / "s.h5", "--speed", 20) as run:
        run.more(1)
    looking = f"""
from pathlib import Path
from labapp.recorder.locks import is_recording
print(any(is_recording(Path({str(path)!r})) for _ in range(5000)))"""
    viewers = [
        subprocess.Popen([sys.executable, "-c", looking], stdout=subprocess.PIPE) for _ in range(2)
    ]
    assert [viewer.communicate()[0] for viewer in viewers] == [b"False\n"] * 2
