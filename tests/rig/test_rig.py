from datetime import UTC, datetime

import pytest

from labapp.core import UserError
from labapp.rig import Workspace, load_rig
from support import SHORT_RIG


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
