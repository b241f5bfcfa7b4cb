"""Good data is never traded for bad."""

import shutil
import sqlite3
from contextlib import closing

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import damages
from damages import IN_FILE, SAVED
from labapp.core import UserError
from labapp.session import (
    CaptureFolder,
    Journal,
    checkpoint,
    journal_folder,
    open_session,
    recovery,
    write_session,
)
from labapp.session.frames import DamageError
from labapp.testlog import AlarmName, Header, Kind
from support import calm, labapp, records_of, short_rig


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    return damages.original(tmp_path_factory.mktemp("killed"))


@pytest.fixture(scope="module")
def sealed(tmp_path_factory):
    return damages.original(tmp_path_factory.mktemp("sealed"), sealed=True)


@given(seed=st.integers(0, 10**6), is_sealed=st.booleans())
def test_no_random_damage_changes_a_value_unnoticed(
    killed, sealed, tmp_path_factory, seed, is_sealed
):
    folder = tmp_path_factory.getbasetemp() / "damaged"
    assert damages.damage_once(sealed if is_sealed else killed, folder, seed)


def in_journal(path, name):
    return journal_folder(path) / name


def lose_the_write_ahead_log(path):
    in_journal(path, "journal.sqlite-wal").unlink()


def lose_the_journal(path):
    shutil.rmtree(journal_folder(path))


def change_record(number):
    def change(path):
        with closing(sqlite3.connect(in_journal(path, "journal.sqlite"))) as db, db:
            (row,) = db.execute("SELECT row FROM records WHERE n = ?", (number + 1,)).fetchone()
            flipped = row[:27] + bytes([row[27] ^ 1]) + row[28:]
            db.execute("UPDATE records SET row = ? WHERE n = ?", (flipped, number + 1))

    return change


def zero_a_page(path):
    with closing(sqlite3.connect(in_journal(path, "journal.sqlite"))) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name='records'").fetchone()
    with in_journal(path, "journal.sqlite").open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(bytes(4096))


def zero_capture(index):
    def zero(path):
        file = CaptureFolder(path).file(CaptureFolder(path).names()[index])
        file.write_bytes(bytes(file.stat().st_size))

    return zero


@pytest.mark.parametrize(
    ("spoil", "lost_s", "words"),
    [
        (lose_the_write_ahead_log, range(IN_FILE, SAVED), "Records lost: 90, from 0:02:30"),
        (lose_the_journal, range(IN_FILE, SAVED), "after 0:02:29 is lost"),
        (change_record(20), [], "Nothing was lost"),
        (change_record(200), [200], "Records lost: 1, from 0:03:20 until 0:03:21"),
        (zero_a_page, [], "Nothing was lost"),
        (zero_capture(0), [], "Nothing was lost"),
        (zero_capture(1), [], "Capture lost: 000000200_flashover"),
        (lambda path: path.write_bytes(b"ruined"), [], "Nothing was lost"),
    ],
)
def test_a_damaged_test_resumes_and_seals_with_all_that_was_sound(
    killed, tmp_path, cli, spoil, lost_s, words
):
    path = killed.copy(tmp_path / "here")
    spoil(path)
    assert cli("verify", path).refused("damaged", "labapp recover")
    assert cli("record", "--out", path, "--resume", "--speed", "max", "--duration", 260).status == 0

    with open_session(path) as session:
        assert session.sealed
        records, test = session.records(), session.state()
    old = records.rows(slice(SAVED - len(lost_s)))
    assert old.time_s.tolist() == [second for second in range(SAVED) if second not in lost_s]
    damages.assert_unchanged(killed, old)
    (recovery,) = [event for event in test.events if event.kind is Kind.RECOVERED]
    assert words in recovery.text
    assert test.energised_s == 260
    found_while_running = test.events.index(recovery) < len(test.events) - 1
    assert (AlarmName.DAMAGE in [a.name for a in test.alarms.all]) == found_while_running
    assert cli("verify", path, "--json").json["whole"] == (words == "Nothing was lost")
    if spoil is not lose_the_journal:
        assert any((path.parent / recovery.kept_in).iterdir())


@pytest.mark.parametrize("spoil", [lose_the_write_ahead_log, change_record(20)])
def test_a_checkpoint_never_replaces_a_file_by_a_worse_one(killed, tmp_path, spoil):
    path = killed.copy(tmp_path / "here")
    before = path.read_bytes()
    spoil(path)
    with pytest.raises(DamageError):
        checkpoint(path, seal=True)
    assert path.read_bytes() == before


def test_a_file_without_its_journal_says_that_it_may_lack_records(killed, tmp_path, cli):
    path = killed.copy(tmp_path / "here")
    lose_the_journal(path)
    result = cli("info", path, "--json")
    assert (result.json["records"], result.json["status"]) == (IN_FILE, "cut short")
    assert "journal is missing" in result.err
    assert cli("log", path, "note", "x", "--by", "Ana").refused("labapp recover")
    assert "is lost" in cli("recover", path).out
    assert cli("log", path, "end", "--by", "Ana").status == 0
    assert cli("verify", path, "--json").json["sealed"]


def test_a_sealed_file_keeps_every_block_and_column_that_is_sound(tmp_path, cli):
    path, records = tmp_path / "s.h5", records_of(calm(20_000))
    write_session(path, Header(origin="imported", names=("A",)), records, [])
    assert "not damaged" in cli("recover", path).out
    with h5py.File(path) as file:
        at = file["records/rms_ma"].id.get_chunk_info(1).byte_offset + 100
    with path.open("r+b") as file:
        file.seek(at)
        file.write(b"spoilt")
    spoilt = path.read_bytes()
    assert "Values lost: records/rms_ma, from 2:16:32 to 4:33:03" in cli("recover", path).out
    with open_session(path) as session:
        got = session.records()["rms_ma"]
    expected = records["rms_ma"].copy()
    expected[8192:16384] = np.nan
    np.testing.assert_array_equal(got, expected)
    assert (tmp_path / "s.h5.damaged" / "1" / "s.h5").read_bytes() == spoilt
    assert "has lost data" in cli("verify", path).out


@pytest.mark.parametrize("at", [16, 24, 300])
def test_a_damaged_heap_of_texts_does_not_hang_the_reader(sealed, tmp_path, cli, at):
    path = sealed.copy(tmp_path / "here")
    content = bytearray(path.read_bytes())
    start = content.index(b"GCOL") + at
    content[start : start + 2000] = bytes(2000)
    path.write_bytes(content)
    assert cli("info", path).refused("damaged")
    assert cli("recover", path).status == 0
    assert cli("info", path, "--json").json["records"] == SAVED


def test_the_second_copy_gives_what_a_sealed_file_has_lost(tmp_path, cli):
    (other := tmp_path / "other disk").mkdir()
    path, rig = tmp_path / "s.h5", short_rig(tmp_path, f"storage = {{ copy_to = '{other}' }}")
    cli("record", "--out", path, "--rig", rig, "--speed", "max", "--duration", 50)
    with h5py.File(path, "r+") as file:
        true_ma = file["records/rms_ma"][:]
        file["records/rms_ma"][7] = 1.0
    assert "Nothing was lost" in cli("recover", path).out
    with open_session(path) as session:
        np.testing.assert_array_equal(session.records()["rms_ma"], true_ma)


@pytest.mark.parametrize(
    "name", ["records/rms_ma", "records/dc_ma", "captures/000000050_flashover", "later_events"]
)
def test_verify_notices_a_part_that_is_missing(sealed, tmp_path, cli, name):
    path = sealed.copy(tmp_path / "here")
    cli("log", path, "note", "Afterwards", "--by", "Ana")
    with h5py.File(path, "r+") as file:
        del file[name]
    assert cli("verify", path).refused("damaged")
    assert "lost" in cli("recover", path).out.replace("Nothing was lost", "")


def test_a_file_that_is_cut_short_keeps_its_records(sealed, tmp_path, cli):
    path = sealed.copy(tmp_path / "here")
    with h5py.File(path) as file:
        end = file["captures/000000050_flashover/volts"].id.get_chunk_info(0).byte_offset
    path.write_bytes(path.read_bytes()[:end])
    assert cli("recover", path).status == 0
    with open_session(path) as session:
        damages.assert_unchanged(sealed, session.records())
        assert session.counts["records"] == SAVED


@pytest.mark.parametrize("command", ["verify", "info", "recover"])
def test_a_file_that_does_not_open_gets_a_message_and_no_crash(tmp_path, command):
    (tmp_path / "s.h5").write_text("hello")
    assert labapp(command, tmp_path / "s.h5").refused("s.h5")
    assert [file.name for file in tmp_path.glob("s.*")] == ["s.h5"]


def test_a_recovery_that_is_cut_short_is_not_whole(killed, tmp_path, cli):
    path = killed.copy(tmp_path / "here")
    lose_the_write_ahead_log(path)
    recovery.recover(path, ["its log is lost"])
    assert cli("verify", path).refused("cut short")
    assert "Records lost: 90" in cli("recover", path).out
    assert len(cli("verify", path, "--json").json["recoveries"]) == 1


def test_two_histories_of_a_test_are_never_spliced(killed, tmp_path, cli):
    one, other = killed.copy(tmp_path / "one"), killed.copy(tmp_path / "other")
    for path in (one, other):
        cli("log", path, "note", path.parent.name, "--by", "Ana")
    checkpoint(other, seal=False)
    shutil.copyfile(other, one)
    assert "carried on separately" in cli("recover", one).out
    assert (one.parent / "s.h5.damaged" / "1" / "s.h5").read_bytes() == other.read_bytes()
    assert not cli("verify", one, "--json").json["whole"]


def test_a_journal_that_is_older_than_its_file_vouches_for_nothing(tmp_path, cli):
    path = damages.original(tmp_path).path
    backup = shutil.copytree(journal_folder(path), tmp_path / "backup")
    with closing(Journal(path, write=True)) as journal:
        last = journal.read("records", SAVED - 1, SAVED)
        last.time_s[:] = SAVED
        journal.commit({"records": last}, [], {})
    checkpoint(path, seal=False)
    lose_the_journal(path)
    backup.rename(journal_folder(path))
    assert "after 0:04:00 is lost" in cli("recover", path).out


def test_another_session_in_its_place_costs_a_journal_nothing(killed, sealed, tmp_path, cli):
    path = killed.copy(tmp_path / "here")
    shutil.copyfile(sealed.path, path)
    assert cli("record", "--out", path, "--resume").refused("another session")
    with pytest.raises((UserError, OSError), match="another session"):
        checkpoint(path, seal=True)
    path.unlink()
    assert cli("info", path, "--json").json["records"] == SAVED
