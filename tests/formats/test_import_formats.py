"""LabVIEW, MATLAB and spreadsheet files; waveforms; several files as one test."""

import csv
import re
from datetime import datetime, timedelta

import h5py
import numpy as np
import pytest
import xlsxwriter
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from labapp import api
from labapp.formats.readers import cells
from support import short_rig

START = datetime.fromisoformat("2022-04-18 08:00")


@pytest.fixture
def load(tmp_path, cli):
    def call(*arguments):
        (tmp_path / "s.h5").unlink(missing_ok=True)
        result = cli("import", *arguments, "--out", tmp_path / "s.h5")
        assert result.status == 0, result.err
        return api.load(tmp_path / "s.h5")

    return call


def test_every_public_file_reads_as_expected(shared, cli):
    with (shared / "formats" / "expected.tsv").open(encoding="utf-8") as file:
        rows = [r for r in csv.DictReader(file, delimiter="\t") if "weather" not in r["file"]]
    assert len(rows) >= 20
    for row in rows:
        result = cli("info", shared / "formats" / row["file"], "--json")
        if "header_only" in row["file"] or "extended" in row["file"]:
            assert result.refused("no rows" if "header" in row["file"] else "extended precision")
            continue
        info, first = result.json, result.json["channels"][0]
        appended = "then" in row["rows"]  # its second run carries the first channel on
        assert len(info["channels"]) == int(row["expected_channels"].split()[0]), row["file"]
        assert info["records"] == sum(map(int, row["rows"].split(" then "))), row["file"]
        assert first["name"] == row["first_channel"].removesuffix(" (segment 1)"), row["file"]
        assert first["unit"] == (row["units"] or None), row["file"]
        assert first["first"] == pytest.approx(float(row["first_value"])), row["file"]
        assert first["last"] == pytest.approx(8 if appended else float(row["last_value"])), row[
            "file"
        ]
        if step := re.match(r"(?:about )?([\d.e-]+)", row["dt_s"]):
            assert info["interval_s"] == pytest.approx(float(step[1]), rel=2e-3), row["file"]
        elif "irregular" not in row["dt_s"]:
            assert info["interval_s"] is None, row["file"]


def test_the_real_recording_is_the_same_from_every_form(shared, tmp_path, load):
    source = shared / "chamber" / "insulators_1_2_5.csv"
    typed = tmp_path / "typed.csv"
    typed.write_text(
        "Ensaio de névoa salina\n" + source.read_text().replace(",", ";").replace(".", ","),
        "cp1252",
    )
    first, *others = (
        load(p, "--unit", "mA", "--interval", "1s")
        for p in (source, source.with_suffix(".mat"), typed)
    )
    for other in others:
        assert other.events == first.events
        for name, column in first.records.columns.items():
            np.testing.assert_array_equal(other.records[name], column)


def lvm(segments, delta_s=1.0, samples=2, unit="mA", x_columns="One"):
    """Each segment is its start in seconds and its rows."""
    text = f"LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\t{x_columns}\n***End_of_Header***\t\n"
    for start_s, rows in segments:
        began = START + timedelta(seconds=start_s)
        text += (
            f"\t\nChannels\t1\t\nSamples\t{samples}\t\nDate\t{began:%Y/%m/%d}\t\nTime\t{began:%H:%M:%S,%f}\t\n"
            f"Y_Unit_Label\t{unit}\t\nDelta_X\t{delta_s}\t\n***End_of_Header***\t\t\n"
            "X_Value\tIsolador nº 1\tComment\n"
        )
        text += "".join(f"{row}\n" for row in rows)
    return text.replace("\n", "\r\n").encode("cp1252")


@pytest.mark.parametrize("block", [2**23, 150])
@pytest.mark.parametrize(
    ("content", "times"),
    [
        (lvm([(0, ["0\t0,1", "2\t0,2\tnévoa\\09on"]), (60, ["0\t0,3", "2\t0,4"])]), [0, 2, 60, 62]),
        (lvm([(0, ["0\t0,1", "2\t0,2\tnévoa\\09on"]), (0, ["4\t0,3", "6\t0,4"])]), [0, 2, 4, 6]),
        (
            lvm([(0, ["\t0,1", "\t0,2\tnévoa\\09on"]), (9, ["\t0,3", "\t0,4"])], 2, x_columns="No"),
            [0, 2, 9, 11],
        ),
        (
            lvm(
                [
                    (t, [f"0\t0,{n}" + "\tnévoa\\09on" * (n == 2)])
                    for n, t in enumerate([0, 2, 3.5, 5], 1)
                ],
                samples=1,
            ),
            [0, 2, 3.5, 5],
        ),
    ],
    ids=["appended", "continued", "no x column", "a header for each value"],
)
def test_lvm_segments_keep_their_true_times(tmp_path, load, monkeypatch, content, times, block):
    monkeypatch.setattr(cells, "_BLOCK_CHARACTERS", block)
    (tmp_path / "a.lvm").write_bytes(content)
    test = load(tmp_path / "a.lvm")
    assert test.records.time_s.tolist() == times
    assert test.records["rms_ma"][:, 0].tolist() == [0.1, 0.2, 0.3, 0.4]
    assert (test.header.names, test.header.started) == (("Isolador nº 1",), START)
    assert [(entry.time_s, entry.text) for entry in test.test.logbook] == [(2, "névoa\ton")]


def test_lvm_with_no_true_times_asks_for_the_interval_and_a_bad_row_is_named(tmp_path, load, cli):
    path, out = tmp_path / "a.lvm", ("--out", tmp_path / "x.h5")
    path.write_bytes(lvm([(0, ["0\t0,1", "0\t0,2", "0\t0,3"])], samples=1))
    assert cli("import", path, *out).refused("--interval")
    assert load(path, "--interval", "5s").records.time_s.tolist() == [0, 5, 10]
    for row in ("1\t0,2x", "oops"):
        path.write_bytes(lvm([(0, ["0\t0,1", row, "2\t0,3"])]))
        assert cli("import", path, *out).refused("line 15")


def write_tdms(path, *segments):
    with TdmsWriter(path) as writer:
        for channels in segments:
            writer.write_segment([ChannelObject("Log", *channel) for channel in channels])


def timing(start_s=0, step_s=1.0, unit="mA"):
    began = np.datetime64(START + timedelta(seconds=start_s))
    return {"wf_increment": step_s, "wf_start_time": began, "wf_samples": 4, "unit_string": unit}


def test_tdms_channels_that_start_apart_are_lined_up(tmp_path, load):
    values = np.array([0.1, 0.2, 0.3, 0.4])
    write_tdms(
        tmp_path / "a.tdms",
        [("A", values, timing()), ("B", 1000 * values, timing(2.0003, unit="uA"))],
    )
    table = load(tmp_path / "a.tdms").dataframe()
    assert table.index.tolist() == [0, 1, 2, 3, 4, 5]
    np.testing.assert_allclose(table["A"], [*values, np.nan, np.nan])
    np.testing.assert_allclose(table["B"], [np.nan, np.nan, *values])


def test_tdms_cut_short_by_a_crash_keeps_what_is_whole(tmp_path, cli):
    path = tmp_path / "a.tdms"
    write_tdms(path, *[[("A", np.full(100, 0.1), timing())]] * 3)
    path.write_bytes(path.read_bytes()[:-404])
    result = cli("import", path, "--out", tmp_path / "s.h5", "--json")
    assert (result.json["records"], "cut short" in result.err) == (249, True)


@pytest.mark.parametrize("kind", ["tdms", "csv"])
def test_waveforms_in_volts_go_through_the_measurement(tmp_path, load, cli, monkeypatch, kind):
    monkeypatch.setattr(cells, "_BLOCK_CHARACTERS", 30_000)
    time_s = np.r_[np.arange(5000), 20_000 + np.arange(2000)] / 2000
    angle = 2 * np.pi * 50 * time_s
    volts = 2**0.5 * np.array([0.1 * np.cos(angle), 0.094 * np.sin(angle), 4.33 * np.sin(angle)])
    path = tmp_path / f"a.{kind}"
    if kind == "csv":
        np.savetxt(
            path, np.c_[time_s, volts.T], "%.6f", ",", header="t (s),A (V),B (V),U (V)", comments=""
        )
    else:
        write_tdms(
            path,
            [
                ("Time", time_s),
                *((n, v, {"unit_string": "Volts"}) for n, v in zip("ABU", volts, strict=True)),
            ],
        )
    assert cli("import", path, "--out", tmp_path / "x.h5").refused("--rig")
    records = load(path, "--rig", short_rig(tmp_path)).records
    assert records.time_s.tolist() == [0, 1, 10]
    np.testing.assert_allclose(records["rms_ma"], [[0.1, 0.2]] * 3, rtol=1e-4)
    np.testing.assert_allclose(records["phase_deg"], [[90, 0]] * 3, atol=0.02)
    np.testing.assert_allclose(records["voltage_kv"], 8.66, rtol=1e-4)
    assert cli("report", tmp_path / "s.h5", "--out", tmp_path / "r.pdf").status == 0


def test_a_waveform_sampled_too_slowly_is_not_taken_for_rms(tmp_path, cli):
    np.savetxt(tmp_path / "a.csv", np.sin(np.arange(500.0)), "%.4f")
    options = ("--unit", "mA", "--interval", "10ms", "--out", tmp_path / "s.h5")
    assert cli("import", tmp_path / "a.csv", *options).refused("negative")


@pytest.mark.parametrize("version", ["5", "7.3"])
def test_matlab(tmp_path, load, version):
    variables = {
        "t": np.array([[5.0], [6], [9]]),
        "leak_uA": np.array([[100.0, 1], [200, 2], [300, 3]]),
    }
    path = tmp_path / "a.mat"
    if version == "5":
        savemat(path, {"log": variables, "gain": 2.0})
    else:
        with h5py.File(path, "w", userblock_size=512) as file:
            for name, values in variables.items():
                file.create_dataset(name, data=values.T).attrs["MATLAB_class"] = np.bytes_("double")
        with path.open("r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    table = load(path).dataframe()
    assert (table.index.tolist(), table.columns.tolist()) == ([0, 1, 4], ["leak 1", "leak 2"])
    np.testing.assert_allclose(table, variables["leak_uA"] / 1000)


def test_a_spreadsheet_with_a_cover_a_title_and_conditions(tmp_path, load):
    with xlsxwriter.Workbook(
        tmp_path / "a.xlsx", {"default_date_format": "dd/mm/yy hh:mm:ss"}
    ) as book:
        book.add_worksheet("Cover").write(0, 0, "Test 7")
        sheet = book.add_worksheet("Data")
        sheet.write(0, 1, "Salt fog")
        sheet.write_row(
            2,
            1,
            ["When", "I (mA)", "Applied (kV)", "Conductivity (mS/cm)", "Water (°C)", "Wind (m/s)"],
        )
        for n in range(3):
            sheet.write_row(
                3 + n, 1, [START + timedelta(seconds=10 * n), 0.1 + n, 8.66, 12.5, 21, 3]
            )
    test = load(tmp_path / "a.xlsx")
    assert (test.header.started, test.header.interval_s, test.header.names) == (START, 10, ("I",))
    last = {name: column[-1].item() for name, column in test.records.columns.items()}
    assert last == {
        "time_s": 20,
        "rms_ma": 2.1,
        "flags": 0,
        "voltage_kv": 8.66,
        "conductivity_us_cm": 12_500,
        "water_c": 21,
    }


def test_daily_files_join_with_their_gaps_in_any_order(tmp_path, load, cli):
    def day(name, *times):
        (tmp_path / name).write_text("Time,I (mA)\n" + "".join(f"{time},0.1\n" for time in times))
        return tmp_path / name

    labview = (START - datetime.fromisoformat("1904-01-01")).total_seconds()
    first, second = (
        day("a.csv", labview, labview + 1),
        day("b.csv", labview + 86_400, labview + 86_401),
    )
    test = load(second, first)
    assert (test.records.time_s.tolist(), test.header.started.replace(tzinfo=None)) == (
        [0, 1, 86_400, 86_401],
        START,
    )
    assert cli("import", first, first, "--out", tmp_path / "x.h5").refused("overlap")

    first, second = day("a.csv", 0, 1), day("b.csv", 0, 1)
    assert cli("import", first, second, "--out", tmp_path / "x.h5").refused("--start")
    joined = load(first, second, "--start", "2022-04-18 08:00", "--start", "2022-04-18 09:00")
    assert joined.records.time_s.tolist() == [0, 1, 3600, 3601]


def test_columns_can_be_mapped_by_name_or_number(tmp_path, load, cli):
    (path := tmp_path / "a.csv").write_text("when,one,two,three\n0.5,100,7,8.6\n1.5,200,7,8.7\n")
    roles = ["when=min", "2=uA", "Two=skip", "three=kV"]
    records = load(path, *(word for role in roles for word in ("--column", role))).records
    assert (records.time_s.tolist(), records["rms_ma"].tolist()) == ([0, 60], [[0.1], [0.2]])
    options = ("--unit", "mA", "--interval", 1, "--out", tmp_path / "x.h5")
    assert cli("import", path, *options, "--column", "four=skip").refused("no column 'four'")
    assert cli("import", path, *options, "--column", "one=kg").refused("kg", "skip")


def test_a_slow_log_keeps_its_times_and_says_why_it_has_no_alarms(tmp_path, load, cli):
    (tmp_path / "a.csv").write_text("Time (min),I (mA)\n0,0.1\n1,0.1\n2.5,0.1\n3.5,0.1\n")
    assert load(tmp_path / "a.csv").records.time_s.tolist() == [0, 60, 150, 210]
    assert cli("backtest", tmp_path / "s.h5").refused("every 60 s", "at least every 2 s")


def test_a_file_past_the_limit_is_refused_unread(tmp_path, cli, monkeypatch):
    monkeypatch.setattr("labapp.formats.readers.reading.MAX_BYTES", 10)
    (tmp_path / "a.csv").write_text("0.1\n" * 10)
    assert cli("info", tmp_path / "a.csv").refused("Split it")
