"""What is exported imports again; damaged files end in a message."""

import itertools
from datetime import datetime

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PySide6.QtWidgets import QDialog
from python_calamine import CalamineWorkbook
from test_import_formats import lvm

from labapp import api
from labapp.formats.writers import files as writers
from labapp.gui import dialogs
from labapp.session import write_session
from labapp.testlog import Header
from labapp.testlog.entries import Note, Verdict
from support import DATA, calm, records_of, state_of

FIXTURE = DATA / "format_1.h5"
FORMS = [(".csv",), (".csv", "--decimal", "comma"), (".xlsx",), (".tdms",), (".mat",)]
NUMBERS = itertools.count()
with_fixtures = settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=12
)


@pytest.fixture
def round_trip(tmp_path, cli):
    def call(session, suffix, *options):
        out = tmp_path / f"{next(NUMBERS)}{suffix}"
        for command in (
            ("export", session, *options, "--out", out),
            ("import", out, "--out", f"{out}.h5"),
        ):
            result = cli(*command)
            assert result.status == 0, result.err
        return api.load(f"{out}.h5")

    return call


@pytest.mark.parametrize("form", FORMS, ids=" ".join)
def test_a_recorded_session_with_every_quantity(round_trip, form):
    before, after = api.load(FIXTURE), round_trip(FIXTURE, *form, "--quantities", "all")
    assert after.flashovers_s == before.flashovers_s == {"A": [1175], "B": []}
    assert after.header.origin == "simulated"
    for name in ("time_s", "rms_ma", "voltage_kv", "water_c", "conductivity_us_cm"):
        np.testing.assert_array_equal(after.records[name].astype(np.float32), before.records[name])


@pytest.mark.parametrize("form", FORMS, ids=" ".join)
@with_fixtures
@given(
    seed=st.integers(0, 99),
    names=st.lists(
        st.sampled_from(["A", "=SUM(1)", "Pin, 15 kV", "Nº 3 (old)", "Time", "7"]),
        min_size=1,
        max_size=3,
        unique=True,
    ),
    interval_s=st.sampled_from([1, 0.5, 60]),
    dated=st.booleans(),
)
def test_currents_times_and_flashovers_come_back(
    round_trip, tmp_path, form, seed, names, interval_s, dated
):
    random = np.random.default_rng(seed)
    current_ma = 10.0 ** random.integers(-3, 4) * random.uniform(1, 2, (40, len(names)))
    current_ma[random.random(current_ma.shape) < 0.2] = np.nan
    time_s = interval_s * (np.arange(40.0) + 9000 * (np.arange(40) > 25))
    started = datetime.fromisoformat("2024-02-01 23:59:50+01:00") if dated else None
    header = Header(origin="imported", names=names, interval_s=interval_s, started=started)
    events = [
        Note(time_s=time_s[3], note='=1+1; "quoted", 1,5\nnext'),
        Verdict(time_s=time_s[30], position=1, verdict="marked", at_s=time_s[30]),
    ]
    write_session(
        path := tmp_path / f"{next(NUMBERS)}.h5", header, records_of(current_ma, time_s), events
    )
    after = round_trip(path, *form)
    np.testing.assert_allclose(after.records["rms_ma"], current_ma, rtol=1e-14)
    np.testing.assert_array_equal(after.records.time_s, time_s)
    assert after.flashovers_s == api.load(path).flashovers_s
    assert any("=1+1" in event.text for event in after.events)


def test_a_marker_comes_back_as_a_flashover_that_a_backtest_finds(round_trip, tmp_path, cli):
    np.savetxt(tmp_path / "a.csv", np.r_[calm(100), 1, np.zeros(20)], "%.3f")
    cli("import", tmp_path / "a.csv", "--unit", "mA", "--interval", 1, "--out", tmp_path / "a.h5")
    after = round_trip(tmp_path / "a.h5", ".csv")
    assert [event.flashover_s for event in after.events if state_of(event)] == [100]


def test_a_stretch_of_some_insulators(round_trip, cli, tmp_path):
    after = round_trip(FIXTURE, ".csv", "--from", "0:10", "--to", "11m", "--positions", 2)
    assert (after.header.names, len(after.records)) == (("B",), 61)
    assert after.records["rms_ma"][0, 0] == pytest.approx(
        api.load(FIXTURE).records["rms_ma"][600, 1]
    )
    for options, word in (
        (("--positions", 3), "1 to 2"),
        (("--quantities", "colour"), "rms_ma"),
        (("--from", "9h"), "no record"),
    ):
        assert cli("export", FIXTURE, "--out", tmp_path / "x.csv", *options).refused(word)
    assert cli("export", FIXTURE, "--out", tmp_path / "x.h5").refused(".csv")


def test_a_long_test_is_split_over_sheets_and_text_stays_text(
    round_trip, tmp_path, cli, monkeypatch
):
    monkeypatch.setattr(writers, "SHEET_ROWS", 40)
    header, note = Header(origin="imported", names=("=A1",)), Note(time_s=1, note="=1+1")
    write_session(path := tmp_path / "s.h5", header, records_of(calm(100)), [note])
    assert len(round_trip(path, ".xlsx").records) == 100
    for suffix in (".xlsx", ".csv"):
        cli("export", path, "--out", path.with_suffix(suffix))
    with CalamineWorkbook.from_path(path.with_suffix(".xlsx")) as book:
        rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
        assert (len(book.sheet_names), rows[0][1], rows[2][2]) == (3, "=A1 (mA)", "note: =1+1")
    assert ",=" not in path.with_suffix(".csv").read_text()


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".tdms", ".mat", ".lvm"])
def test_damaged_files_end_in_a_reading_or_a_message(tmp_path, cli, suffix):
    path, random = tmp_path / f"a{suffix}", np.random.default_rng(0)
    if suffix == ".lvm":
        path.write_bytes(lvm([(60 * n, [f"{t}\t0,1\tok" for t in range(4)]) for n in range(3)]))
    else:
        cli("export", FIXTURE, "--to", 20, "--out", path)
    whole = path.read_bytes()
    for trial in range(60):
        content = bytearray(whole[: random.integers(len(whole))] if trial % 3 == 0 else whole)
        for _ in range(trial % 3 * 2):
            content[random.integers(len(content))] = random.integers(256)
        path.write_bytes(content)
        status = cli("import", path, "--out", tmp_path / f"{trial}.h5").status
        assert (status, (tmp_path / f"{trial}.h5").exists()) in ((0, True), (2, False))
        assert cli("info", path).status in (0, 2)


def test_the_window_imports_with_a_preview_and_exports(qtbot, window, tmp_path, monkeypatch):
    def shown():
        return next(form for form in window.findChildren(QDialog) if form.isVisible())

    (tmp_path / "old [1].csv").write_text("100;7\n120,5;7\n130;7\n")
    window.tasks.open_files([tmp_path / "old [1].csv"])
    form = shown()
    qtbot.waitUntil(lambda: len(form.roles) == 2)
    assert form.preview.item(2, 0).text() == "120.5"
    form.ok.click()
    qtbot.waitUntil(lambda: "the unit of 'column 1'" in form.message.text())
    form.roles["column 1"].setCurrentText("Current in µA")
    form.roles["column 2"].setCurrentText("Leave out")
    form.interval.setText("1 s")
    form.ok.click()
    qtbot.waitUntil(lambda: window.console is not None)

    monkeypatch.setattr(dialogs, "save_as", lambda *_: tmp_path / "out.csv")
    window.do["export"].trigger()
    shown().comma.setChecked(True)
    shown().ok.click()
    qtbot.waitUntil(lambda: "Wrote" in window.statusBar().currentMessage())
    assert (tmp_path / "out.csv").read_text().splitlines()[2] == "1;0,1205;"


def test_the_python_api_gives_what_the_commands_give(cli, tmp_path):
    test = api.load(FIXTURE, ["rms_ma", "voltage_kv"])
    assert test.dataframe().shape == (1200, 2)
    assert test.dataframe("voltage_kv").mean().item() == pytest.approx(8.66, rel=0.01)
    issued = api.forecast(test.records["rms_ma"][:, 1])
    np.testing.assert_allclose(
        issued["median_ma"][-3:], api.backtest(FIXTURE).forecasts["median_ma"][-1, 1], rtol=1e-6
    )
    assert api.backtest(FIXTURE, warning_limit_ma=0.001).insulators[1].warning.episodes == 1
    with pytest.raises(api.UserError, match="Did you mean hold_s"):
        api.backtest(FIXTURE, holds=3)
