import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from labapp.core import Flag
from labapp.session import open_session
from labapp.testlog import Kind

EXPECTED_MA = [[0.054, 0.1], [0.055, 0.125], [0.06, 1.5]]
GIVEN = ("--unit", "mA", "--interval", "1s")


@pytest.fixture
def load(tmp_path, cli):
    def call(content, *options):
        source = tmp_path / "in.csv"
        source.write_bytes(content if isinstance(content, bytes) else content.encode())
        return cli("import", source, "--out", tmp_path / "s.h5", *options)

    return call


def stored(tmp_path):
    with open_session(tmp_path / "s.h5") as session:
        return session.header, session.records(), session.events()


@pytest.mark.parametrize(
    "content",
    [
        "0.054,0.1\n0.055,0.125\n0.06,1.5\n",
        "5.4E-02,1.0E-01\n5.5E-02,1.25E-01\n6.0E-02,1.5E+00\n",
        "0.054, 0.1\r\n0.055, 0.125\r\n0.06, 1.5",
        "0.054\t0.1\t\r0.055\t0.125\t\r0.06\t1.5\t\r",
        "  0.054   0.1\n  0.055   0.125\n  0.06    1.5\n",
        "0,054;0,1\n0,055;0,125\n0,06;1,5\n",
        '"0,054","0,1"\n"0,055","0,125"\n"0,06","1,5"\n',
        "Salt fog, test 7 of 2022-04-18\n\nA,B\n0.054,0.1\n\n,\n0.055,0.125\n0.06,1.5\n,\n",
        "Ensaio de névoa;\nA;B\n5,4E-2;0,1\n0,055;0,125\n0,06;1,5\n".encode("cp1252"),
        "A\tB\n0.054\t0.1\n0.055\t0.125\n0.06\t1.5\n".encode("utf-16"),
        "0.054,0.1\n0.055,0.125\n0.06,1.5\n".encode("utf-8-sig"),
        ",A,B\n0,0.054,0.1\n1,0.055,0.125\n2,0.06,1.5\n",
        "0,0.054,0.1\n1,0.055,0.125\n2,0.06,1.5\n",
        "Pin (glass),Post (2)\n0.054,0.1\n0.055,0.125\n0.06,1.5\n",
        "A,B,Note\n0.054,0.1,ok\n0.055,0.125,\n0.06,1.5,fog on\n",
    ],
)
def test_tables_as_people_save_them(load, tmp_path, content):
    assert load(content, *GIVEN).status == 0
    _, records, _ = stored(tmp_path)
    np.testing.assert_allclose(records["rms_ma"], EXPECTED_MA, rtol=1e-12)
    assert records.time_s.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "content",
    [
        "Time (s),A (mA),B [uA]\n10,0.054,100\n11,0.055,125\n70,0.06,1500\n",
        "TIME_S,A_MA,B_MA\n0,0.054,0.1\n1,0.055,0.125\n60,0.06,1.5\n",
        "t;A;B\nms;mA;µA\n0;0,054;100\n1000;0,055;125\n60000;0,06;1500\n".encode("cp1252"),
        "When,A (mA),B (A)\n2022-04-18 23:59:30,0.054,1e-4\n2022-04-18 23:59:31,0.055,1.25e-4\n"
        "2022-04-19 00:00:30,0.06,0.0015\n",
        "Date;Time;A (mA);B (mA)\n18.04.2022;23:59:30;0,054;0,1\n18.04.2022;23:59:31;0,055;0,125\n"
        "19.04.2022;00:00:30;0,06;1,5\n",
        "Time,A (mA),B (mA)\n23:59:30,0.054,0.1\n23:59:31,0.055,0.125\n00:00:30,0.06,1.5\n",
    ],
)
def test_units_and_times_stated_in_the_file(load, tmp_path, content):
    assert load(content).status == 0
    header, records, _ = stored(tmp_path)
    np.testing.assert_allclose(records["rms_ma"], EXPECTED_MA, rtol=1e-12)
    assert (header.names, records.time_s.tolist()) == (("A", "B"), [0, 1, 60])


def test_missing_values_zeros_and_the_marker_are_flagged_not_numbers(load, tmp_path):
    rows = ["0.2,0.2", "NaN,NaN", ",0.2", "0.2,0.2", "1,0.2", *["0,0.2"] * 6]
    assert load("\n".join(rows), "--unit", "A", "--interval", "1").status == 0
    _, records, events = stored(tmp_path)
    flags = [0, Flag.MISSING, Flag.MISSING, 0, Flag.MARKER, Flag.DISCONNECTED]
    assert records["flags"][:6, 0].tolist() == flags
    assert np.nanmax(records["rms_ma"]) == 200
    assert [event.kind for event in events][:2] == [Kind.MARKER, Kind.STATE]
    assert events[1].flashover_s == 4


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("0.1,0.2\n0.1,0.2\n", [], ["--unit", "--interval"]),
        ("0.1,0.2\n0.1,0.2\n", ["--unit", "kg"], ["kg", "mA"]),
        ("A,B\n0.1,0.2\n\n0.1,oops\n0.1,0.2\n", GIVEN, ["line 4", "oops"]),
        ("A;B\n1,234;2,345\n1,235;2,346\n", GIVEN, ["1,234", "--decimal"]),
        ("1,25\n1,26\n", GIVEN, ["--decimal"]),
        ("0.1,0.2\n" * 600 + "0.1,0.2,0.3\n", GIVEN, ["line 601"]),
        ("time_s,A\n0,0.1\n5,0.1\n4,0.1\n", GIVEN, ["line 4", "--ignore-times"]),
        ("When,A\n01/02/2024 23:59:59,0.1\n02/02/2024 00:00:00,0.1\n", GIVEN, ["--dates"]),
        ("", GIVEN, ["empty"]),
        ("just words\n", GIVEN, ["no rows of numbers"]),
        (bytes(range(256)) * 4, GIVEN, ["not a text table"]),
        (",".join(["0.1"] * 33), GIVEN, ["33", "32"]),
    ],
)
def test_what_cannot_be_read_is_explained_and_leaves_no_session(
    load, tmp_path, content, options, words
):
    result = load(content, *options)
    assert result.refused(*words), result.err
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_two_rows_with_one_time_stamp_are_both_kept(load, tmp_path):
    assert load("time_s,A\n0,0.1\n1,0.2\n1,0.3\n2,0.4\n3,0.5\n", *GIVEN).status == 0
    assert stored(tmp_path)[1].time_s.tolist() == [0, 1, 1.5, 2, 3]


def test_info_gives_null_for_what_a_file_does_not_state(cli, tmp_path):
    (tmp_path / "in.csv").write_text("0.1,\n0.3,0.2\n")
    info = cli("info", tmp_path / "in.csv", "--json").json
    assert (info["records"], info["interval_s"]) == (2, None)
    assert info["channels"][1] == {
        "name": "column 2",
        "unit": None,
        "samples": 1,
        "first": 0.2,
        "last": 0.2,
        "flashover_s": None,
        "flashovers_s": None,
    }


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.sampled_from([*',;\t\n\n" :.-', "0.5", "12", "1e9", "time", "nan", "1/2/24"]),
        max_size=30,
    )
)
def test_any_text_ends_in_a_reading_or_a_message(cli, tmp_path, pieces):
    (tmp_path / "in.csv").write_text("".join(pieces))
    assert cli("info", tmp_path / "in.csv").status in (0, 2)
