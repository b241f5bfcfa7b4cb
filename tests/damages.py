"""Damaging a session's files, and checking what labapp makes of them. faults.py runs many."""

import random
import shutil
from collections import Counter
from contextlib import closing, suppress
from typing import NamedTuple

import numpy as np

from labapp.core import Capture, Forecasts, UserError
from labapp.rig import Calibration, load_rig
from labapp.session import CaptureFolder, Journal, checkpoint, journal_folder, open_session
from labapp.testlog import Header, Why
from labapp.testlog.entries import Ended, Note
from labapp.testlog.events import Lost
from labapp.workflows import integrity
from support import SHORT_SEED, short_rig, simulated_records

IN_FILE, SAVED = 150, 240  # records at the last checkpoint, and when the recorder was killed
WAYS = ("flip a bit", "zero a page", "scribble", "cut short", "delete")


class Original(NamedTuple):
    """A session as a killed recorder leaves it, with what it holds."""

    path: object
    records: object
    events: list
    captures: dict
    rows: list  # each record's bytes in the journal

    def copy(self, folder):
        shutil.rmtree(folder, ignore_errors=True)
        return shutil.copytree(self.path.parent, folder) / self.path.name


def original(folder, sealed=False):
    rig, path = load_rig(short_rig(folder)), folder / "writing" / "s.h5"
    records = simulated_records(rig, SAVED, SHORT_SEED)[0]
    header = Header(
        origin="simulated", names=rig.names, rig=rig, calibration=Calibration.nominal(rig)
    )
    examples = {"records": records, "forecasts": Forecasts.none(len(rig.names))}
    events, captures, volts = [], {}, np.random.default_rng(1).normal(size=(3, 400))
    path.parent.mkdir()
    with closing(Journal.create(path, header, examples, {})) as journal:
        for second in range(0, SAVED, 10):
            events.append(Note(time_s=second, note=f"Note at {second} s", by="Ana"))
            journal.commit({"records": records.rows(slice(second, second + 10))}, events[-1:], {})
            if second in (50, 200):
                capture = Capture(second, "flashover", 2000.0, volts + second, np.ones(3))
                CaptureFolder(path).put(capture)
                captures[capture.name] = capture
            if second == 90:
                journal.free_up()  # so that some rows are in the database, and some in its log
            if second + 10 == IN_FILE:
                checkpoint(path, seal=False)
        if sealed:
            events.append(Ended(time_s=SAVED - 1))
            journal.commit({}, events[-1:], {})
            checkpoint(path, seal=True)
        kept = shutil.copytree(path.parent, folder / "original") / path.name
        rows = [row for (row,) in journal.db.execute("SELECT row FROM records ORDER BY n")]
    shutil.rmtree(path.parent)
    if sealed:
        shutil.rmtree(journal_folder(kept))
    return Original(kept, records, events, captures, rows)


def spoil(file, way, chance):
    content = bytearray(file.read_bytes())
    # Mostly where something is written, since much of these files is empty.
    at = chance.choice(np.flatnonzero(np.frombuffer(content, "u1")).tolist() or [0])
    if way == "delete" or not content:
        file.unlink()
        return
    if way == "flip a bit":
        content[at] ^= 1 << chance.randrange(8)
    elif way == "zero a page":
        page = slice(at - at % 4096, at - at % 4096 + 4096)
        content[page] = bytes(len(content[page]))
    elif way == "scribble":
        stretch = slice(at, at + chance.choice([3, 40, 700]))
        content[stretch] = chance.randbytes(len(content[stretch]))
    else:
        del content[at:]
    file.write_bytes(content)


def assert_unchanged(truth, records, may_lack=False):
    rows = np.searchsorted(truth.records.time_s, records.time_s)
    for name in truth.records.columns:
        column, true = records[name], truth.records[name][rows]
        known = ~np.isnan(column) if may_lack else slice(None)
        if not (may_lack and column.dtype.kind != "f"):
            np.testing.assert_array_equal(column[known], true[known], name)


def read_all(truth, path):
    """Return how many records open, after checking that whatever opens is what was written."""
    with open_session(path) as session:
        assert_unchanged(truth, records := session.records())
        events = session.events()
        assert events == truth.events[: len(events)]
        for name in session.capture_names():
            np.testing.assert_array_equal(session.capture(name).volts, truth.captures[name].volts)
        whole = events == truth.events and session.capture_names() == list(truth.captures)
    return whole and len(records) == SAVED


def check(truth, path, file_is_sound):
    """Return what became of a damaged session."""
    all_there = False
    with suppress(UserError):
        all_there = read_all(truth, path)
    with suppress(UserError):
        assert integrity.verify(path).whole
        assert all_there, "verify says whole"
        return "harmless"
    raw = b"".join(f.read_bytes() for f in journal_folder(path).glob("journal.sqlite*"))
    sound = {n for n, row in enumerate(truth.rows) if row in raw}
    sound |= set(range(IN_FILE * file_is_sound))
    try:
        recovery = integrity.recover(path)
    except UserError:
        assert not journal_folder(truth.path).exists(), "one of two copies was sound"
        return "refused, with nothing left that can be read"

    losses = {cause.code: cause.values for cause in recovery.causes}
    with open_session(path) as session:
        records, events, names = session.records(), session.events(), session.capture_names()
        for name in names:
            np.testing.assert_array_equal(session.capture(name).volts, truth.captures[name].volts)
    assert_unchanged(truth, records, may_lack=Why.LOST_VALUES in losses)
    assert sound <= set(records.time_s.tolist())
    if Why.LOST_UNKNOWN not in losses:
        counted = sum(c.values["count"] for c in recovery.causes if c.code is Why.LOST_RECORDS)
        assert counted == SAVED - len(records)
        for event, true in zip(events, truth.events, strict=False):
            assert event == true or (isinstance(event, Lost) and Why.LOST_EVENTS in losses)
        named = {c.values["name"] for c in recovery.causes if c.code is Why.LOST_CAPTURE}
        assert {*names, *named} == set(truth.captures)
    assert integrity.verify(path).whole == (not losses)
    return "recovered with losses that are logged" if losses else "recovered whole"


def damage_once(truth, folder, seed):
    chance, path = random.Random(seed), truth.copy(folder)
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    main = [file for file in files if file.suffix in (".h5", ".sqlite", ".sqlite-wal")]
    chosen = {chance.choice(main if chance.random() < 0.75 else files) for _ in range(2)}
    chosen = sorted(chosen)[: chance.choice([1, 1, 2])] if seed % 2 else [chance.choice(main)]
    for file in chosen:
        spoil(file, chance.choice(WAYS), chance)
    return check(truth, path, file_is_sound=path not in chosen)


def damages(folder, count, seed):
    """Damage a killed recorder's session, or one time in four a sealed one, `count` times."""
    truths = []
    for sealed in (False, True):
        (folder / f"sealed {sealed}").mkdir()
        truths.append(original(folder / f"sealed {sealed}", sealed))
    outcomes = Counter()
    for number in range(count):
        outcomes[
            damage_once(truths[number % 4 == 3], folder / "damaged", 1000 * seed + number)
        ] += 1
    return dict(outcomes)
