from contextlib import closing

import h5py
import numpy as np
import pytest

from labapp.core import Forecasts
from labapp.session import Journal, checkpoint, open_session, write_session
from labapp.testlog import Header
from labapp.testlog.entries import Note
from support import calm, records_of

HEADER = Header(origin="simulated", names=("Ação",))
RECORDS = records_of(calm(20_000))
NOTE = Note(time_s=3.0, note="=1+1 <b>é</b>", by="Ana")


def test_readers_see_the_checkpoint_and_everything_committed_since(tmp_path):
    path = tmp_path / "s.h5"
    examples = {"records": RECORDS, "forecasts": Forecasts.none(1)}
    with closing(Journal.create(path, HEADER, examples, {})) as journal:
        for stop, start in ((0, 0), (9000, 0), (20_000, 9000)):
            journal.commit({"records": RECORDS.rows(slice(start, stop))}, [NOTE], {})
            for _ in ("before a checkpoint", "and after"):
                with open_session(path) as session:
                    assert session.header == HEADER
                    assert session.events()[-1] == NOTE
                    assert session.summary().samples.tolist() == [stop]
                    got = session.records(["time_s", "rms_ma"], 8990, 9010)
                    np.testing.assert_array_equal(
                        got["rms_ma"], RECORDS["rms_ma"][:stop][8990:9010]
                    )
                checkpoint(path, seal=False)
        path.write_bytes(b"ruined")
        with open_session(path) as session:
            np.testing.assert_array_equal(session.records()["rms_ma"], RECORDS["rms_ma"])


@pytest.fixture
def sealed(tmp_path):
    write_session(tmp_path / "s.h5", HEADER, RECORDS, [NOTE])
    return tmp_path / "s.h5"


def test_a_sealed_session_reads_back_and_is_never_altered(sealed, cli):
    before = sealed.read_bytes()
    with open_session(sealed) as session:
        assert (session.header, session.events()) == (HEADER, [NOTE])
        np.testing.assert_array_equal(session.records()["rms_ma"], RECORDS["rms_ma"])
    assert cli("info", sealed).status == cli("backtest", sealed).status == 0
    assert sealed.read_bytes() == before
    assert [path.name for path in sealed.parent.iterdir()] == ["s.h5"]


def newer(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 99


def flip_a_bit(path):
    with h5py.File(path) as file:
        at = file["records/rms_ma"].id.get_chunk_info(1).byte_offset + 100
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("spoil", "word"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "cut short"),
        (lambda path: path.write_text("1,2,3"), "not a labapp session"),
        (lambda path: h5py.File(path, "w").close(), "not a labapp session"),
        (newer, "Update labapp"),
        (flip_a_bit, "damaged"),
    ],
)
def test_a_spoilt_file_gets_a_message_and_is_left_alone(sealed, cli, spoil, word):
    spoil(sealed)
    before = sealed.read_bytes()
    assert cli("backtest", sealed).refused("s.h5", word)
    assert sealed.read_bytes() == before
