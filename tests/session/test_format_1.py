"""Sessions and journals that release 0.1.0 wrote."""

import json
import shutil
import sqlite3
from contextlib import closing

import h5py
import numpy as np
import pytest

from labapp import api
from labapp.session import journal_folder, open_session
from labapp.testlog import Kind, Phase
from support import DATA, flashover_times, report_text

FIXTURE = DATA / "format_1.h5"


def test_a_session_of_format_1_opens_whole(cli):
    assert cli("verify", FIXTURE, "--json").json == {"whole": True, "sealed": True, "records": 1200}
    with open_session(FIXTURE) as session, h5py.File(FIXTURE) as plain:
        np.testing.assert_array_equal(session.records()["rms_ma"], plain["records/rms_ma"])
        assert session.header.rig.names == ("A", "B")
        assert flashover_times(session.events(), 1) == [1175]
        assert np.isfinite(session.forecasts()["median_ma"]).any()
        (name,) = session.capture_names()
        assert session.capture(name).reason == "flashover"
    assert cli("backtest", FIXTURE, "--json").json["insulators"][0]["flashover_s"] == 1175


@pytest.mark.parametrize("name", ["records/rms_ma", "events/time_s", "summary/samples"])
def test_verify_notices_a_value_that_was_edited(tmp_path, cli, name):
    path = shutil.copyfile(FIXTURE, tmp_path / "s.h5")
    with h5py.File(path, "r+") as file:
        file[name][1] = 7
    assert cli("verify", path).refused(name)


def unfinished(folder, name):
    path = shutil.copyfile(DATA / f"format_1_{name}.h5", folder / "s.h5")
    journal_folder(path).mkdir()
    shutil.copyfile(DATA / f"format_1_{name}.sqlite", journal_folder(path) / "journal.sqlite")
    return path


def stored_lines(path):
    with closing(sqlite3.connect(journal_folder(path) / "journal.sqlite")) as db:
        rows = [json.loads(row) for (row,) in db.execute("SELECT row FROM events ORDER BY n")]
    return [(row["time_s"], row["kind"], row["position"], row["text"]) for row in rows]


@pytest.mark.parametrize(("name", "count"), [("paused", 72), ("killed", 136)])
def test_a_test_that_has_not_ended_opens_whole_reports_and_resumes(tmp_path, cli, name, count):
    path = unfinished(tmp_path, name)
    before = api.load(path)
    assert len(before.records) == count
    kept = [e for e in before.events if e.kind is not Kind.VOLTAGE]
    assert [(e.time_s, e.kind, e.position, e.text) for e in kept] == stored_lines(path)
    assert cli("verify", path).status == 0
    assert "TEST NOT ENDED" in report_text(cli, path)

    options = ("--resume", "--speed", "max", "--duration", 1500)
    assert cli("record", "--out", path, *options).status == 0
    after = api.load(path)
    for column, values in before.records.columns.items():
        np.testing.assert_array_equal(after.records[column][:count], values)
    assert after.events[: len(before.events)] == before.events
    assert np.isnan(after.records["short_length_s"][:count]).all()
    assert not np.isnan(after.records["short_length_s"][count:]).any()
    assert after.flashovers_s["A"]
    scored = [insulator.flashovers_s for insulator in api.backtest(path).insulators]
    assert scored == list(after.flashovers_s.values())


def change_row(path, table, number, change):
    with closing(sqlite3.connect(journal_folder(path) / "journal.sqlite")) as db, db:
        query = f"SELECT CAST(row AS BLOB) FROM {table} WHERE n = ?"
        (row,) = db.execute(query, (number,)).fetchone()
        db.execute(f"UPDATE {table} SET row = ? WHERE n = ?", (change(row), number))


@pytest.mark.parametrize("false_s", [1e7, 3.0])
def test_a_false_time_in_its_journal_costs_one_record_and_is_logged(tmp_path, cli, false_s):
    path = unfinished(tmp_path, "killed")
    times_s = api.load(path).records.time_s.tolist()
    true = np.float64(times_s[130]).tobytes()
    change_row(
        path, "records", 131, lambda row: row.replace(true, np.float64(false_s).tobytes(), 1)
    )
    assert cli("log", path, "end", "--by", "Ana").status == 0
    assert api.load(path).records.time_s.tolist() == times_s[:130] + times_s[131:]
    assert "Records lost: 1," in cli("verify", path).out


def test_a_spoilt_event_in_its_journal_costs_no_other(tmp_path, cli):
    path = unfinished(tmp_path, "killed")
    events = api.load(path).events
    change_row(path, "events", 1, lambda row: b"?" + row[1:])
    assert "Nothing was lost" in cli("recover", path).out
    assert api.load(path).events[: len(events)] == events


def test_the_entries_of_a_killed_recorder_keep_their_meaning(tmp_path, cli):
    path = unfinished(tmp_path, "killed")
    test = api.load(path).test
    assert test.energised_s == 116  # as 0.1.0 gave it
    assert [step.salinity_kg_m3 for step in test.salinity_steps] == [14]  # the 5 was corrected
    assert test.flashovers.times_s(2) == [30]
    assert test.rig.alarms.warning_limit_ma == 0.01
    assert [(a.position, a.name) for a in test.alarms.unacknowledged] == [
        (1, "warning"),
        (2, "warning"),
    ]
    assert list(test.alarms.shelves) == [(1, "watch")]

    # An entry upgrades the journal. The planned length that it kept elsewhere still holds.
    assert cli("log", path, "note", "Back again", "--by", "Ana").status == 0
    assert api.load(path).events[: len(test.events)] == test.events
    assert cli("record", "--out", path, "--resume", "--speed", "max").status == 0
    ended = api.load(path)
    assert (len(ended.records), ended.test.phase) == (1300, Phase.ENDED)
    assert "without warning" in ended.test.energised_clock.gaps[-1].text


@pytest.mark.parametrize(("name", "energised_s"), [("format_1", 1200), ("format_1_imported", 170)])
def test_a_sealed_test_keeps_its_energised_time_and_takes_entries(tmp_path, cli, name, energised_s):
    path = shutil.copyfile(DATA / f"{name}.h5", tmp_path / "s.h5")
    assert (
        cli("log", path, "specimen", "--position", 1, "--serial", "X-1", "--by", "Ana").status == 0
    )
    info = cli("info", path, "--json").json
    assert (info["energised_s"], info["specimens"][0]["serial"]) == (energised_s, "X-1")
    assert cli("verify", path).status == 0
    assert "serial X-1" in report_text(cli, path)
