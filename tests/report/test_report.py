"""What the report says of specimens and clocks."""

import csv
from datetime import datetime, timedelta, timezone

import pytest
from pypdf import PdfReader

from labapp import api
from labapp.report.facts import gather
from labapp.rig import Sheet
from labapp.session import write_session
from labapp.testlog import Header
from labapp.testlog.entries import Removed, Replaced
from labapp.testlog.events import ClockMoved
from scenes import Scene
from support import calm, paused_session, records_of, report_text

HEADER = Header(origin="imported", names=("A",))


def test_each_specimen_has_its_own_outcome_charge_and_exposure(tmp_path, cli):
    scene, path = Scene(100), tmp_path / "s.h5"
    scene.leakage_ma[0] = 0.1
    scene.leakage_ma[0, scene.during(50)] = 0.4
    scene.off(30, 50)
    scene.off(scene.flash(0, 90))
    sheet = Sheet(specimens={"P1": {"serial": "OLD"}})
    paused_session(
        path, scene, [Replaced(time_s=40, position=1, specimen={"serial": "NEW"})], sheet=sheet
    )
    text = report_text(cli, path)
    assert "serial OLD Mounted from 0:00:00 until 0:00:40 0:00:30 No flashover in 0:00:30" in text
    assert "serial NEW Mounted from 0:00:40 0:00:41 Flashover at 0:01:31, after 0:00:41" in text
    (_, old), (_, new), *_ = gather(path, lambda *_: None).specimens
    assert old.charge_mc == pytest.approx(
        30 * 0.1 * 0.9, rel=0.1
    )  # a sine's mean is 0.9 of its RMS
    assert (old.clipped, old.peak_ma < 0.2, new.clipped) == (False, True, True)


def test_the_report_the_export_and_the_log_agree_on_the_clock_and_state_its_zone(tmp_path, cli):
    started = datetime(2027, 5, 1, 8, 0, tzinfo=timezone(timedelta(hours=-3)))
    moved, path = ClockMoved(time_s=10, clock=started + timedelta(hours=1)), tmp_path / "s.h5"
    paused_session(path, Scene(20), [moved], started=started)
    assert cli("export", path, "--out", tmp_path / "x.csv").status == 0
    rows = list(csv.reader((tmp_path / "x.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert (rows[0][1], rows[-1][1]) == ("Clock", "2027-05-01 09:00:09")
    assert "UTC-03:00" in rows[1][-1]
    for text in (report_text(cli, path), cli("log", path).out):
        assert "2027-05-01 09:00:09" in text
        assert "UTC-03:00" in text
    assert cli("import", tmp_path / "x.csv", "--out", tmp_path / "again.h5").status == 0
    assert api.load(tmp_path / "again.h5").records.time_s.tolist() == list(range(20))


def test_a_flashover_that_an_earlier_import_missed_is_not_passed_over(tmp_path, cli):
    write_session(tmp_path / "s.h5", HEADER, records_of([*calm(100), 5, 0, 0]), [])
    assert "a flashover at 0:01:40 that the log lacks" in report_text(cli, tmp_path / "s.h5")


@pytest.mark.parametrize("interval_s", [1, 60])
def test_the_report_of_an_imported_session(tmp_path, cli, interval_s):
    header = HEADER.model_copy(update={"interval_s": interval_s})
    write_session(
        tmp_path / "s.h5", header, records_of(calm(100), range(0, 100 * interval_s, interval_s)), []
    )
    assert cli("report", tmp_path / "s.h5", "--out", tmp_path / "r.pdf").status == 0
    text = " ".join(" ".join(p.extract_text().split()) for p in PdfReader(tmp_path / "r.pdf").pages)
    assert "need waveforms" in text
    assert "SIMULATED" not in text
    assert ("need one at least every 2 s" in text) == (interval_s == 60)
    assert cli("report", tmp_path / "s.h5", "--out", tmp_path / "s.h5").refused(".pdf")


@pytest.mark.parametrize(
    ("start_s", "end_s", "said"),
    [(10.28, 10.5, "for at least 2"), (9.8, 10.1, "for at least 3"), (9.8, 15, "kV, for 4")],
)
def test_an_arc_that_the_stream_broke_off_is_not_given_a_whole_length(
    tmp_path, cli, start_s, end_s, said
):
    scene = Scene(end_s)
    scene.short_ma[0, scene.during(start_s, start_s + 0.42)] = 5000
    paused_session(tmp_path / "s.h5", scene)
    assert said in report_text(cli, tmp_path / "s.h5")


def test_a_specimen_that_was_disconnected_on_purpose_is_no_fault(tmp_path, cli):
    scene, path = Scene(60), tmp_path / "s.h5"
    scene.open(0, 30)
    paused_session(path, scene, before=[Removed(time_s=25, position=1, by="Ana")])
    text = report_text(cli, path).split("deviations and faults")[1].split("Alarms")[0]
    assert ("Disconnected by Ana" in text, "Check this" in text) == (True, False)
