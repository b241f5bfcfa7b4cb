"""Making a damaged session sound again. Whoever does holds the session's lock.

A new journal is built beside the old one, and only then does it take the old one's place. What
was damaged is moved aside, and never deleted.
"""

import json
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import count
from pathlib import Path
from uuid import uuid4

from labapp.core import UserError
from labapp.core.files import drafted, rename, write_whole
from labapp.session.captures import CaptureFolder
from labapp.session.damage import DAMAGE, describe, find_damage, is_damage
from labapp.session.folder import (
    ABOUT,
    DATABASE,
    DATABASE_FILES,
    LOG_NAME,
    SAVED,
    has_journal,
    journal_folder,
)
from labapp.session.frames import DamageError
from labapp.session.journal import REBUILT, Journal, event_bytes, make_journal, row_of
from labapp.session.merging import Merger
from labapp.session.remains import FileRemains, JournalRemains
from labapp.session.stored import StoredFile
from labapp.session.tables import TABLES, Layout
from labapp.session.writer import checkpoint_lock
from labapp.testlog import AlarmName, Cause, Event, Header, TestState, Why, cause
from labapp.testlog.entries import Ended
from labapp.testlog.events import Fault, Recovered, StateChanged, VoltageChanged
from labapp.testlog.rows import from_row

TO_LOG = "to_log"  # a note with the events that tell of the recovery, until they are in the log
_READY, _ASIDE = "rebuilt", "aside"


def open_sound_journal(path: Path, damage: Sequence[str] = ()) -> Journal:
    """Open a session's journal for writing, after recovering it or upgrading it if need be."""
    _finish_swap(path)
    damage = damage or find_damage(path, thorough=_is_old(path)) or _unreadable(path)
    if damage or _is_old(path):
        recover(path, damage)
    journal = Journal(path, write=True)
    if events := events_to_log(journal):
        journal.commit({}, events, {TO_LOG: ""})
    return journal


def events_to_log(journal: Journal) -> list[Event]:
    """Return what a recovery has to tell. A recorder first logs what it held meanwhile."""
    return [from_row(row_of(line.encode())) for line in (journal.note(TO_LOG) or "").splitlines()]


def recover(
    path: Path, damage: Sequence[str], live: Journal | None = None, known: Sequence[Event] = ()
) -> None:
    """Rebuild the journal. A recorder gives its `live` one, which is closed, and its log.

    With no `damage` this only brings a journal up to the present format.
    """
    folder = journal_folder(path)
    folder.mkdir(parents=True, exist_ok=True)
    with checkpoint_lock(path):
        if not (folder / _READY).is_dir():
            with drafted(folder / _READY, folder / "rebuilding") as draft, ExitStack() as stack:
                shutil.rmtree(draft, ignore_errors=True)
                file, old = FileRemains(path, stack), JournalRemains(path, live, stack)
                header = _header_and_layout(path, file, old)[0]
                events = file.events(header)
                if copy := _better_copy(path, file, header):
                    file, damage = FileRemains(copy, stack), [*damage, f"{copy} was used"]
                _build(path, draft, file, old, damage, known or events)
        if live:
            live.close()
        _finish_swap(path)


def _unreadable(path: Path) -> list[str]:
    """Beside a sealed file, nothing else looks into the journal."""
    try:
        with closing(Journal(path)) as journal:
            journal.state()
    except DAMAGE as error:
        if not is_damage(error):
            raise
        return [describe(error, "the journal")]
    return []


def _is_old(path: Path) -> bool:
    with suppress(*DAMAGE), closing(Journal(path)) as journal:
        return journal.version == 1
    return False


def _better_copy(path: Path, file: FileRemains, header: Header) -> Path | None:
    """Return the second copy, if that is sound and holds as much as the damaged file did."""
    if not (header.rig and header.rig.storage.copy_to) or _is_sound(path):
        return None
    name = f"*_{header.session_id[:8]}*.h5"
    with suppress(OSError):
        # Rows are numbered anew after each loss, so only the newest copy fits the journal.
        copies = Path(header.rig.storage.copy_to).glob(name)
        copy = max(copies, key=lambda each: each.stat().st_mtime, default=None)
        if copy and _is_sound(copy):
            with closing(StoredFile(copy)) as stored:
                enough = stored.counts["records"] >= file.count("records", ["time_s"])
                return copy if enough and (stored.sealed or not file.sealed) else None
    return None


def _build(
    path: Path,
    draft: Path,
    file: FileRemains,
    old: JournalRemains,
    damage: Sequence[str],
    known: Sequence[Event | None],
) -> None:
    header, layout = _header_and_layout(path, file, old)
    merger, aside = Merger(file, old, header, layout), _new_aside(path)
    make_journal(draft, header, layout, {})
    with closing(Journal(path, write=True, folder=draft)) as journal:
        for table in TABLES:
            for block in merger.rows(table):
                journal.commit({table: block}, [], {})
        events = merger.events(known)
        last_s = max(merger.progress["records"].last_s, 0.0)
        notes = _recorders_notes(old.notes, file.notes, last_s, merger, events)
        losses = [*merger.losses(), *_mend_captures(path, file, aside)]
        if not (old.saved_counts or old.version_1 or (file.sealed and file.tells_what_it_held)):
            losses.append(cause(Why.LOST_UNKNOWN, from_s=last_s))
        told = merger.gaps(events) if damage else []
        if damage:
            found, why = "; ".join(damage), tuple(losses)
            kept_in = f"{aside.parent.name}/{aside.name}"
            told.append(Recovered(time_s=last_s, found=found, kept_in=kept_in, causes=why))
            told += _closing_words(TestState(header, events), file.sealed, last_s, losses)
        lines = [*old.notes.get(TO_LOG, "").splitlines(), *(event_bytes(e).decode() for e in told)]
        journal.commit({}, events, notes | {REBUILT: uuid4().hex, TO_LOG: "\n".join(lines)})
    if file.log and not (journal_folder(path) / LOG_NAME).exists():
        write_whole(journal_folder(path) / f"{LOG_NAME}.1", file.log)
    if damage:
        write_whole(draft / _ASIDE, aside.name)


def _header_and_layout(path: Path, file: FileRemains, old: JournalRemains) -> tuple[Header, Layout]:
    for first, second in ((file, old), (old, file)):
        with suppress(*DAMAGE):
            header = Header.model_validate_json(first.notes["header"])
            with suppress(*DAMAGE):
                return header, Layout(json.loads(old.notes["columns"]))
            return header, Layout(json.loads((second.notes | file.notes)["columns"]))
    raise UserError(
        f"{path} cannot be recovered: neither it nor a journal beside it still says what it "
        "holds. Nothing has been changed. Use the second copy, or a backup."
    )


def _closing_words(test: TestState, sealed: bool, at_s: float, losses: list[Cause]) -> list[Event]:
    """A sealed test stays ended. In one that goes on, somebody must hear of the damage."""
    if sealed and not test.ended:
        return [Ended(time_s=at_s, causes=(cause(Why.WAS_SEALED),))]
    why = cause(Why.RECOVERED, lost=bool(losses))
    return [] if test.ended else [Fault(time_s=at_s, fault=AlarmName.DAMAGE, causes=(why,))]


def _recorders_notes(
    in_journal: Mapping[str, str],
    in_file: Mapping[str, str],
    last_s: float,
    merger: Merger,
    events: Sequence[Event],
) -> dict[str, str]:
    """Return what a resume needs. Notes that belong together come from the same source."""
    notes = {**in_file, **in_journal}
    for key in ("version", "header", "columns", "monitor_state", "monitor_state_s"):
        notes.pop(key, None)
    for source in (in_file, in_journal):
        if "monitor_state" in source and float(source.get("monitor_state_s", "inf")) <= last_s:
            notes |= {key: source[key] for key in ("monitor_state", "monitor_state_s")}
    # The monitor must not report again what is already in the log.
    judged = (e.time_s for e in events if isinstance(e, StateChanged | VoltageChanged))
    noted_s, forecast_s = (
        float(notes.get("monitored_s", "-inf")),
        merger.progress["forecasts"].last_s,
    )
    if (monitored_s := min(max(noted_s, forecast_s, *judged), last_s)) >= 0:
        notes["monitored_s"] = repr(monitored_s)
    return notes


def _mend_captures(path: Path, file: FileRemains, aside: Path) -> list[Cause]:
    captures, losses = CaptureFolder(path), []
    for name in captures.expected(file.capture_names()):
        try:
            captures.read(name)
        except DamageError:
            if captures.file(name).exists():
                aside.mkdir(parents=True, exist_ok=True)
                shutil.copy(captures.file(name), aside)
            if capture := file.capture(name):
                captures.put(capture)
            else:
                captures.drop(name)
                losses.append(cause(Why.LOST_CAPTURE, name=name))
    return losses


def _asides(path: Path) -> Path:
    return path.with_name(f"{path.name}.damaged")


def _new_aside(path: Path) -> Path:
    return next(aside for n in count(1) if not (aside := _asides(path) / str(n)).exists())


def _finish_swap(path: Path) -> None:
    """Put a rebuilt journal in place. If that is cut short, it can be done again."""
    folder = journal_folder(path)
    if not (ready := folder / _READY).is_dir():
        return
    if (ready / DATABASE).exists():
        aside = None
        if (ready / _ASIDE).exists():
            aside = _asides(path) / (ready / _ASIDE).read_text(encoding="utf-8")
            aside.mkdir(parents=True, exist_ok=True)
            if path.exists() and not _is_sound(path, may_be_sealed=False):
                rename(path, aside / path.name)
        for old in (folder / name for name in (*DATABASE_FILES, *SAVED)):
            if aside and old.exists():
                rename(old, aside / old.name)
            old.unlink(missing_ok=True)
        rename(ready / DATABASE, folder / DATABASE)
    assert has_journal(path)
    for name in (ABOUT, *SAVED):
        if (ready / name).exists():
            rename(ready / name, folder / name)
    shutil.rmtree(ready)


def _is_sound(path: Path, may_be_sealed: bool = True) -> bool:
    try:
        with closing(StoredFile(path)) as stored:
            return (may_be_sealed or not stored.sealed) and not stored.damaged()
    except DAMAGE as error:
        if not is_damage(error):
            raise
        return False
