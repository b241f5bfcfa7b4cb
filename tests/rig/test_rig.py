from datetime import UTC, datetime

import pytest

from labapp.core import UserError
from labapp.rig import Workspace, load_rig
from support import SHORT_RIG, short_rig


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (
            "shunt_ohm = 470",
            "shunt_ohms = 470",
            ["insulators[2].shunt_ohms", "Did you mean shunt_ohm"],
        ),
        ("shunt_ohm = 470", "shunt_ohm = -1", ["insulators[2].shunt_ohm = -1", "greater than 0"]),
        ("mains_hz = 50", "mains_hz = 55", ["mains_hz = 55", "50 or 60"]),
        ("voltage_kv = 8.66", "voltage_kv = 8,66", ["line 6", "decimals a point"]),
        ("voltage_kv = 8.66", "", ["voltage_kv is missing"]),
        ("mains_hz = 50", "mains_hz = 50\nhold_s = 60", ["hold_s is under the wrong"]),
        ('"B"', '"A"', ["two insulators are named 'A'"]),
        ("format_version = 1", "format_version = 2", ["Update labapp"]),
    ],
)
def test_a_wrong_rig_file_names_the_file_the_key_and_the_fix(tmp_path, old, new, words):
    (tmp_path / "r.toml").write_text(SHORT_RIG.replace(old, new))
    with pytest.raises(UserError) as error:
        load_rig(tmp_path / "r.toml")
    assert all(word in str(error.value) for word in ["r.toml", *words]), error.value


def test_a_rig_file_saved_by_notepad(tmp_path):
    (tmp_path / "r.toml").write_text(
        SHORT_RIG.replace("Short", "Câmara"), "utf-8-sig", newline="\r\n"
    )
    assert load_rig(tmp_path / "r.toml").name == "Câmara test"


def test_the_workspace_is_found_in_the_stated_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Workspace.find(tmp_path / "chosen").root.name == "chosen"
    assert Workspace.find().root.name == "workspace"
    monkeypatch.delenv("LABAPP_WORKSPACE")
    assert Workspace.find().root.name == "labapp-data"
    Workspace(tmp_path).prepare()
    assert Workspace.find().root == tmp_path
    assert load_rig(tmp_path / "calibration" / "default.toml") == load_rig()


def test_a_new_session_name_is_never_one_in_use(tmp_path):
    workspace, now = Workspace(tmp_path), datetime(2024, 3, 1, 9, 5, tzinfo=UTC)
    workspace.prepare()
    (workspace.sessions / "2024-03-01_0905_test.h5.journal").mkdir()
    assert workspace.new_session("test", now).name == "2024-03-01_0905_test_2.h5"


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        ("x = " + "[" * 3000 + "]" * 3000, "brackets within brackets"),
        ("x = " + "{a = " * 40 + "1" + "}" * 40, "brackets within brackets"),
        ("x" + ".x" * 200_000 + " = 1", "too many keys"),
        ("calibration_days = " + "9" * 5000, "thousands of digits"),
        ("calibration_days = 0x" + "f" * 5000, "calibration_days is a number with far too many"),
        ("".join(f"k{n}=1\n" for n in range(80_000)), "too many keys"),
        ("".join(f"k{n}=1\n" for n in range(9000)), "There are 8,980 more"),
        ('storage = { copy_to = "a\\u0000b" }', "storage.copy_to has a NUL"),
        ('"a\\u0000b" = 1', "A key has a NUL"),
        ("signal = '" + "x" * 900_000 + "'", "signal = 'xxx"),
    ],
    ids=range(10),
)
def test_an_absurd_file_gets_a_short_refusal(tmp_path, cli, extra, words):
    result = cli("record", "--out", tmp_path / "s.h5", "--rig", short_rig(tmp_path, extra))
    assert result.refused("short.toml", words)
    assert len(result.err) < 3000


def test_a_nul_in_a_name_is_refused_before_any_session_is_made(tmp_path, cli):
    rig, sheet = short_rig(tmp_path), tmp_path / "sheet.toml"
    sheet.write_text('operator = "A\\u0000na"')
    assert cli("record", "--out", tmp_path / "s.h5", "--sheet", sheet).refused("operator", "NUL")
    rig.write_text(rig.read_text().replace('"B"', '"B\\u0000"'))
    assert cli("record", "--out", tmp_path / "s.h5", "--rig", rig).refused("insulators[2].name")
    assert not list(tmp_path.glob("*s.h5*"))
