"""`labapp log` on a test that is recording, paused or sealed, and planned lengths."""

import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import h5py
import numpy as np
import pytest

from labapp import api
from labapp.core import UserError, local_now
from labapp.recorder.client import give
from labapp.recorder.locks import recorder_pid
from labapp.session import Journal, has_journal, journal_folder
from labapp.testlog import Kind, entries
from labapp.testlog.commands import Enter
from scenes import Scene
from support import (
    SHORT_SEED,
    kill_all,
    labapp,
    of_the_monitor,
    paused_session,
    report_text,
    short_rig,
    start,
    wait_for,
)

ENTRIES = [
    ("note", "-5 °C outside, =1+1 <b>é</b>"),
    ("salinity", "14", "--pressure", "3,5"),
    ("salinity", "--conductivity", "8,3", "--unit", "mS/cm", "--water", "20", "--at", "0"),
    ("esdd", "--position", 2, "--conductivity", 400, "--unit", "uS/cm", "--water", 20,
     "--volume", 500, "--area", 1000),
    ("inspection", "Tracks on shed 2", "--position", 2, "--erosion", "0,4"),
    ("specimen", "--position", 2, "--serial", "B-1"),
    ("flashover", "mark", "--position", 2, "--at", "0:00:05"),
    ("replace", "--position", 1, "--serial", "A-2", "--reason", "Cracked"),
    ("verdict", "fail", "--position", 2, "--criterion", "No flashover"),
]  # fmt: skip


def records(path):
    return len(api.load(path).records) if has_journal(path) else 0


@pytest.fixture
def recording(tmp_path):
    path = tmp_path / "s.h5"
    options = ("--rig", short_rig(tmp_path), "--seed", SHORT_SEED, "--speed", 20)
    with start("record", "--out", path, *options) as process:
        wait_for(lambda: records(path) > 10)
        yield path, process
        kill_all(process)


def checksums(path):
    found = {}
    with h5py.File(path) as file:
        file.visititems(lambda name, item: found.update({name: item.attrs.get("sha256")}))
    return found


@pytest.mark.parametrize("phase", ["recording", "paused", "cut short", "sealed"])
def test_every_entry_is_taken_in_every_phase(recording, cli, phase):
    path, process = recording
    if phase == "cut short":
        kill_all(process)
    elif phase != "recording":
        stop = ["pause", "--with-voltage-on"] if phase == "paused" else ["end"]
        assert "Reason: Lunch" in cli("log", path, *stop, "--by", "Ana", "--reason", "Lunch").out
    if phase != "recording":
        process.communicate()
    sealed = checksums(path) if phase == "sealed" else None

    for entry in ENTRIES:
        result = cli("log", path, *entry, "--by", "Bea")
        assert (result.status, result.err) == (0, "")
    assert cli("log", path, "replace", "--position", 3, "--by", "Bea").refused("from 1 to 2")
    assert cli("log", path, "note", "Who?").refused("--by")

    test = api.load(path).test
    assert {(entry.by, entry.later) for entry in test.logbook} == {("Bea", phase == "sealed")}
    assert len(test.logbook) == len(ENTRIES)
    assert test.logbook[3].esdd_mg_cm2 == pytest.approx(0.109, abs=0.001)
    assert [step.salinity_kg_m3 for step in test.salinity_steps] == [pytest.approx(5, abs=0.01), 14]
    specimens = cli("info", path, "--json").json["specimens"]
    found = [(s["position"], s["serial"], s["flashovers_s"]) for s in specimens]
    assert found == [(1, None, []), (1, "A-2", []), (2, "B-1", [5])]
    assert "Tracks on shed 2" in cli("log", path).out
    text = report_text(cli, path)
    for words in ("=1+1 <b>é</b>", "Failed, as judged by Bea", "erosion 0.4 mm", "ESDD 0.109"):
        assert words in text
    assert ("after the end" in text) == (phase == "sealed")
    if sealed:
        assert sealed.items() < checksums(path).items()
        assert cli("verify", path, "--json").json["sealed"]
        assert sorted(file.name for file in path.parent.glob("*s.h5*")) == ["s.h5"]


def test_a_finding_goes_to_the_serial_given_and_a_correction_keeps_its_position(tmp_path, cli):
    paused_session(path := tmp_path / "s.h5", Scene(20))
    cli("log", path, "specimen", "--position", 2, "--serial", "OLD", "--by", "Ana")
    cli("log", path, "replace", "--position", 2, "--serial", "NEW", "--at", 10, "--by", "Ana")
    verdict = ("log", path, "verdict", "fail", "--by", "Ana", "--criterion")
    said = cli(*verdict, "Punktured", "--position", 2, "--serial", "OLD").out
    assert "P2, serial OLD: Failed" in said
    number = said.split(",")[0].removeprefix("Entry ")
    assert "P2, serial OLD: Failed" in cli(*verdict, "Punctured", "--corrects", number).out
    assert "P2, serial NEW: Failed" in cli(*verdict, "Eroded", "--position", 2).out
    assert cli(*verdict, "Eroded", "--serial", "OLD").refused("a position")


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("ago_s", [30, 110])
def test_so_long_ago_goes_by_the_clock_while_nothing_is_recorded(tmp_path, cli, killed, ago_s):
    path, started = tmp_path / "s.h5", local_now() - timedelta(seconds=120)
    paused_session(path, Scene(20), started=started)
    if killed:
        with closing(Journal(path, write=True)) as journal:
            journal.commit({}, [entries.Resumed(clock=started)], {})
    before = local_now()
    assert cli("log", path, "note", "Drip", "--at", f"{ago_s} s ago", "--by", "Ana").status == 0
    test = api.load(path).test
    then = test.wall_clock.of(test.logbook[0]) + timedelta(seconds=ago_s)
    assert before - timedelta(seconds=2) <= then <= local_now()


def test_a_replacement_and_a_switch_off_act_live_as_in_a_backtest(recording, cli):
    path, process = recording
    for entry in (("switch-off",), ("shelve", "warning", "--position", 1), ENTRIES[-2]):
        assert cli("log", path, *entry, "--by", "Ana").status == 0
    assert cli("log", path, "unshelve", "warning", "--position", 1, "--by", "Ana").refused("not")
    count = records(path)
    wait_for(lambda: records(path) > count + 3)
    assert cli("log", path, "end", "--by", "Ana").status == 0
    process.communicate()
    live = of_the_monitor(api.load(path).events)
    assert "A new specimen." in [event.text for event in live]
    assert live == api.backtest(path).events


def test_no_command_stops_the_recorder_now_or_when_it_is_resumed(recording, cli):
    path, process = recording
    folder = journal_folder(path) / "commands"
    folder.mkdir(exist_ok=True)
    shelve = {"command": "shelve", "by": "x", "alarm": "watch", "minutes": 1}
    garbled = [json.dumps(shelve | {"position": 1e999}), "[" * 50_000, "\0\xff", "null"]

    def leave():
        for n, text in enumerate(garbled):
            (folder / f"{n}.json").write_text(text, encoding="latin-1")

    def refused():
        return sum(event.kind is Kind.REFUSED for event in api.load(path).events)

    leave()
    wait_for(lambda: refused() >= len(garbled))
    assert cli("log", path, "pause", "--with-voltage-on", "--by", "Ana").status == 0
    process.communicate()
    assert process.returncode == 0
    leave()
    before, options = refused(), ("--speed", "max", "--duration", records(path) + 20)
    assert labapp("record", "--out", path, "--resume", *options).status == 0
    assert refused() == before + len(garbled)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
def test_a_recorder_that_does_not_answer_is_a_refusal(recording):
    path, _ = recording
    os.kill(pid := recorder_pid(path), signal.SIGSTOP)
    with pytest.raises(UserError, match="not answered"):
        give(path, Enter(by="Ana", entry=entries.Note(note="Lost?")), patience_s=0.3)
    os.kill(pid, signal.SIGCONT)
    give(path, Enter(by="Ana", entry=entries.Note(note="Again")))
    assert [entry.text for entry in api.load(path).test.logbook] == ["Again"]


def test_entries_made_while_a_test_ends_and_is_sealed_are_each_there_once(recording, cli):
    path, process = recording

    def write(name):
        for n in range(12):
            give(path, Enter(by=name, entry=entries.Note(note=f"{name} {n}")))

    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(write, name) for name in ("Ana", "Bea")]
        wait_for(lambda: api.load(path).test.logbook)
        assert cli("log", path, "end", "--by", "Ana").status == 0
        for writer in writers:
            writer.result()
    process.communicate()
    texts = [entry.text for entry in api.load(path).test.logbook]
    assert sorted(texts) == sorted(f"{name} {n}" for name in ("Ana", "Bea") for n in range(12))
    assert not has_journal(path)


def test_ending_a_paused_test_seals_it(recording, cli):
    path, process = recording
    assert cli("log", path, "pause", "--with-voltage-on", "--by", "Ana").status == 0
    process.communicate()
    assert cli("log", path, "end", "--by", "Ana").status == 0
    assert cli("verify", path, "--json").json["sealed"]


def test_a_possible_flashover_of_an_import_is_settled_afterwards(tmp_path, cli):
    scene = Scene(50)
    scene.open(1, 21)
    path = scene.imported(tmp_path, cli, kept=(scene.time_s < 20.5) | (scene.time_s > 24))
    verdict = ("flashover", "confirm", "--position", 2, "--by", "Ana")
    assert cli("log", path, *verdict).refused("It has: 0:00:19")
    assert cli("log", path, *verdict, "--at", "0:00:19").status == 0
    info = cli("info", path, "--json").json
    assert (info["possible_flashovers"], info["channels"][1]["flashovers_s"]) == ([], [19])


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() == 0, reason="needs file permissions")
def test_a_session_that_was_made_read_only_takes_no_entry(tmp_path, cli):
    path = Scene(10).imported(tmp_path, cli)
    path.chmod(0o444)
    assert cli("log", path, "note", "x", "--by", "Ana").refused("read-only")


def test_the_second_copy_gets_a_later_entry_too(tmp_path, cli):
    (folder := tmp_path / "other disk").mkdir()
    rig, path = short_rig(tmp_path, f"storage = {{ copy_to = '{folder}' }}"), tmp_path / "s.h5"
    assert cli("record", "--out", path, "--rig", rig, "--speed", "max", "--duration", 5).status == 0
    assert cli("log", path, "note", "Later", "--by", "Ana").status == 0
    assert [copy.read_bytes() for copy in folder.iterdir()] == [path.read_bytes()]


@pytest.mark.parametrize("divider", ["", "#"], ids=["divider", "no divider"])
def test_a_planned_length_counts_energised_time(tmp_path, cli, divider):
    rig, path = short_rig(tmp_path), tmp_path / "s.h5"
    text = rig.read_text().replace("mishaps", "voltage_on_s = 70, mishaps")
    rig.write_text(text.replace("divider =", f"{divider}divider ="))
    options = ("--rig", rig, "--speed", "max", "--seed", SHORT_SEED, "--energised", "2m")
    assert cli("record", "--out", path, *options).status == 0
    info = cli("info", path, "--json").json
    assert (info["records"], info["energised_s"], info["status"]) == (190, 120, "ended")
    assert [specimen["energised_s"] for specimen in info["specimens"]] == [120, 120]
    assert np.diff(api.load(path).records.time_s).max() == 1
    assert api.load(path).events[-1].text == "The planned energised time was reached."


def test_a_planned_energised_time_holds_across_a_pause(tmp_path, cli):
    path = tmp_path / "s.h5"
    options = ("--rig", short_rig(tmp_path), "--speed", 20, "--energised", 500)
    with start("record", "--out", path, *options) as process:
        wait_for(lambda: records(path) > 10)
        assert cli("log", path, "pause", "--with-voltage-on", "--by", "Ana").status == 0
        process.communicate()
    assert cli("record", "--out", path, "--resume", "--energised", 5).refused("whole test")
    assert cli("record", "--out", path, "--resume", "--speed", "max").status == 0
    info = cli("info", path, "--json").json
    assert (info["energised_s"], info["duration_s"] > 500) == (500, True)
