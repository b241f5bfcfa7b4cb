"""Flashovers through whole commands: recorded over the stand-in driver, imported and exported."""

import csv
import threading

import numpy as np
import pytest

from fake_daqmx import on_the_device, playing
from labapp import api
from labapp.core import Flag
from labapp.recorder.acquisition import thread as acquisition
from labapp.recorder.faults import disagreements
from labapp.rig import save_settings
from labapp.session import has_journal, open_session
from labapp.testlog import Kind, State, commands
from labapp.testlog.events import Fault
from scenes import Scene
from support import (
    after,
    arcing,
    calm,
    change,
    fault_of,
    flashover_times,
    new_monitor,
    records_of,
    report_text,
    send,
    state_of,
    unsettled,
    wait_for,
)


@pytest.fixture
def record(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(acquisition, "_FIRST_WAIT_S", 0.01)
    path, rig_path = tmp_path / "s.h5", tmp_path / "rig.toml"

    def call(scene, seconds=None, lost=None):
        """Record so many seconds in all or, with none given, pause at the scene's end."""
        save_settings(rig := on_the_device(scene.rig()), rig_path)
        resume = has_journal(path)
        before = len(api.load(path).records) if resume else 0

        def pause():
            wait_for(lambda: has_journal(path))
            wait_for(lambda: len(api.load(path).records) >= before + scene.time_s[-1])
            send(path, commands.Pause)

        pauser = threading.Thread(target=None if seconds else pause)
        with playing(scene.volts(), rig) as fake:
            fake.lost, fake.handles, fake.speed = lost, int(resume), 1e9 if seconds else 100
            options = ["--duration", seconds] if seconds else []
            pauser.start()
            result = cli(
                "record",
                "--out",
                path,
                *(["--resume"] if resume else ["--rig", rig_path]),
                *options,
            )
        pauser.join()
        assert result.status == 0, result.err
        return path

    return call


def captures(path):
    with open_session(path) as session:
        return [session.capture(n) for n in session.capture_names() if n.endswith("flashover")]


def holds_the_arc(capture, index, at_s):
    first = round((at_s - capture.time_s) * capture.rate_hz)
    return np.abs(capture.volts[index, first : first + 40]).max(initial=0) > 9.9 and first >= 0


def fault_names(events):
    return [(e.position, fault_of(e)) for e in events if e.kind is Kind.FAULT]


def busy_scene(divider=True):
    scene = Scene(80, divider=divider)
    scene.off(0, 10)
    scene.flash(0, 25)
    scene.flash(0, 27)
    scene.off(end_s := scene.flash(2, 40), end_s + 8)
    scene.open(0, scene.flash(0, 60))
    return scene


@pytest.mark.parametrize("divider", [True, False])
@pytest.mark.parametrize("how", ["recorded", "imported"])
def test_each_flashover_is_logged_captured_and_reported(record, cli, tmp_path, how, divider):
    scene = busy_scene(divider)
    path = record(scene, 80) if how == "recorded" else scene.imported(tmp_path, cli)
    channels = cli("info", path, "--json").json["channels"]
    scored = cli("backtest", path, "--json").json["insulators"]
    for index, true_s in enumerate(scene.flashovers_s):
        assert channels[index]["flashovers_s"] == pytest.approx(true_s, abs=0.02)
        assert scored[index]["flashovers_s"] == channels[index]["flashovers_s"]
        for at_s in true_s:
            assert any(holds_the_arc(capture, index, at_s) for capture in captures(path))
    assert fault_names(api.load(path).events) == []
    assert [alarm.name for alarm in api.load(path).test.alarms.unacknowledged] == [
        "flashed over"
    ] * 4
    text = report_text(cli, path)
    assert text.count("Flashover at") == 4
    assert ("8.66 kV, for" in text) is divider
    assert "at least 10" in text


@pytest.mark.parametrize("divider", [True, False])
@pytest.mark.parametrize(
    ("lost_after_s", "ending", "flashovers", "possible"),
    [
        (0.25, "fuse", 1, []),
        (0.004, "fuse", 0, [1]),
        (0.004, "nothing", 0, [1]),
        (-0.02, "fuse", 0, [1]),
        (-0.02, "trip", 0, [0]),
    ],
    ids=["after some cycles", "at once", "and it goes out", "unseen", "unseen, with a trip"],
)
def test_an_arc_that_breaks_the_usb_transfer_is_never_silent(
    record, divider, lost_after_s, ending, flashovers, possible
):
    scene = Scene(50, divider=divider)
    start_s = 20.5 - lost_after_s  # blocks are a tenth of a second
    scene.short_ma[0, scene.during(start_s, 21)] = 5000
    if ending != "nothing":
        scene.open(0, 21) if ending == "fuse" else scene.off(21)
    path = record(scene, 45, lost=(20.55, 23))
    events = api.load(path).events
    assert len(flashover_times(events, 1)) == flashovers
    assert [event.position for event in unsettled(events)] == possible
    assert set(fault_names(events)) <= {(0, "no data")}
    assert len(captures(path)) == 1
    again = [e for e in api.backtest(path).events if e.kind is Kind.POSSIBLE_FLASHOVER]
    assert again == unsettled(events)


def test_a_lost_stream_after_which_all_is_as_before_is_no_flashover(record):
    events = api.load(record(Scene(50), 45, lost=(20.55, 23))).events
    assert {event.kind for event in events}.isdisjoint({Kind.STATE, Kind.POSSIBLE_FLASHOVER})


def test_a_gap_in_a_file_after_which_a_position_is_dead_is_a_possible_flashover(tmp_path, cli):
    scene = Scene(50)
    scene.open(1, 21)
    path = scene.imported(tmp_path, cli, kept=(scene.time_s < 20.5) | (scene.time_s > 24))
    (possible,) = cli("info", path, "--json").json["possible_flashovers"]
    assert (possible["position"], possible["at_s"]) == (2, 19)
    assert "Possible flashover at 0:00:19, not settled" in report_text(cli, path)


@pytest.mark.parametrize("divider", [True, False])
@pytest.mark.parametrize("off_first", [True, False])
def test_a_pause_around_a_switch_off_raises_no_open_lead_and_no_flashover(
    record, divider, off_first
):
    before, then = Scene(30, divider=divider), Scene(30, divider=divider)
    before.off(10) if off_first else then.off(0, 8)
    record(before)
    events = api.load(record(then)).events
    assert set(fault_names(events)) <= {(0, "no voltage")}
    assert not unsettled(events)
    assert [state_of(event) for event in events if state_of(event)][-3:] == [State.NORMAL] * 3


def test_a_sag_is_in_the_report(tmp_path, cli):
    scene = Scene(60)
    scene.voltage[scene.during(20, 40)] = 0.3
    text = report_text(cli, scene.imported(tmp_path, cli))
    assert "outside 8.66 kV ±5 % from 0:00:20 for 0:00:20, between 2.6" in text


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".tdms", ".mat"])
def test_a_default_export_marks_clipped_values_and_keeps_every_flashover(tmp_path, cli, suffix):
    scene = busy_scene()
    scene.pulses_ma[1, scene.during(70.2, 70.4)] = 100
    first, out = scene.imported(tmp_path, cli), tmp_path / f"out{suffix}"
    assert cli("export", first, "--out", out).status == 0
    assert cli("import", out, "--out", tmp_path / "again.h5").status == 0
    was, now = api.load(first), api.load(tmp_path / "again.h5")
    for name, times_s in was.flashovers_s.items():
        assert now.flashovers_s[name] == pytest.approx(times_s, abs=0.001)
    clipped = [each.records["flags"] & Flag.CLIPPED.value for each in (was, now)]
    assert clipped[0][70, 1]
    np.testing.assert_array_equal(*clipped)
    if suffix == ".csv":
        rows = list(csv.reader(out.read_text(encoding="utf-8-sig").splitlines()))
        assert rows[71][-1] == "At least, as the input clipped: ai1"


def test_a_rebuilt_monitor_sounds_what_the_log_lacks_and_clears_what_is_over():
    monitor = new_monitor(2)
    monitor.feed(records_of(np.column_stack([arcing(200), calm(200)])))
    test = after([change(9, State.WATCH, 2), Fault(time_s=9, position=2, fault="clipping")], 2)
    test.feed(disagreements(monitor, test))
    assert [(alarm.position, alarm.name) for alarm in test.alarms.active] == [(1, "warning")]
