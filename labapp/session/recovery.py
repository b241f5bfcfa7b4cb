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
from typing import NamedTuple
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
from labapp.testlog import AlarmName, Cause, Event, Header, Kind, TestState, Why, cause
from labapp.testlog.entries import Ended
from labapp.testlog.events import Fault, Recovered, StateChanged, VoltageChanged
from labapp.testlog.rows import from_row

TO_LOG = "to_log"  # a note with the events that tell of the recovery, until they are in the log
_READY, _ASIDE, _FOREIGN = "rebuilt", "aside", "foreign"


def open_sound_journal(path: Path, damage: Sequence[str] = (), thorough: bool = False) -> Journal:
    """Open a session's journal for writing, after recovering it or upgrading it if need be."""
    _finish_swap(path)
    damage = damage or find_damage(path, thorough or _is_old(path)) or _unreadable(path)
    if damage or _is_old(path):
        recover(path, damage)
    journal = Journal(path, write=True)
    if events := events_to_log(journal):
        journal.commit({}, events, {TO_LOG: ""})
    return journal


def events_to_log(journal: Journal) -> list[Event]:
    """Return what a recovery has to tell. A recorder first logs what it held meanwhile."""
    return [from_row(row_of(line.encode())) for line in (journal.note(TO_LOG) or "").splitlines()]


def is_cut_short(path: Path) -> bool:
    """Whether a recovery has stopped before it could say what was lost."""
    with suppress(*DAMAGE), closing(Journal(path)) as journal:
        if journal.note(TO_LOG):
            return True
    return (journal_folder(path) / _READY).is_dir()


class Live(NamedTuple):
    """What a recorder still has, whatever has happened on the disk."""

    journal: Journal  # it is closed
    events: Sequence[Event]
    captures: Sequence[str]


def recover(path: Path, damage: Sequence[str], live: Live | None = None) -> None:
    """Rebuild the journal. With no `damage` this only brings it up to the present format."""
    folder = journal_folder(path)
    folder.mkdir(parents=True, exist_ok=True)
    with checkpoint_lock(path):
        if not (folder / _READY).is_dir():
            with drafted(folder / _READY, folder / "rebuilding") as draft, ExitStack() as stack:
                shutil.rmtree(draft, ignore_errors=True)
                _build(path, draft, stack, damage, live)
        if live:
            live.journal.close()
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


def _second_copy(header: Header) -> Path | None:
    if not (header.rig and header.rig.storage.copy_to):
        return None
    with suppress(OSError):
        copies = Path(header.rig.storage.copy_to).glob(f"*_{header.session_id[:8]}*.h5")
        return max(copies, key=lambda each: each.stat().st_mtime, default=None)
    return None


def _is_another_history(file: FileRemains, old: JournalRemains, header: Header) -> bool:
    """Whether a copy of the test has been carried on elsewhere, and its file put here."""
    pairs = zip(file.events(header), old.events(header), strict=False)
    sound = ((a, b) for a, b in pairs if a and b and Kind.LOST not in (a.kind, b.kind))
    return not old.version_1 and any(a != b for a, b in sound)


def _build(
    path: Path, draft: Path, stack: ExitStack, damage: Sequence[str], live: Live | None
) -> None:
    file, old = FileRemains(path, stack), JournalRemains(path, live and live.journal, stack)
    header, layout = _header_and_layout(path, file, old)
    copy, losses = FileRemains(_second_copy(header) if damage else None, stack), []
    if _is_another_history(copy, old, header):
        copy = FileRemains(None, stack)
    if foreign := _is_another_history(file, old, header):
        file, losses = FileRemains(None, stack), [cause(Why.OTHER_HISTORY)]
    merger, aside = Merger(file, copy, old, header, layout), _new_aside(path)
    events = merger.events(live.events if live else ())
    make_journal(draft, header, layout, {})
    with closing(Journal(path, write=True, folder=draft)) as journal:
        for table in TABLES:
            for block in merger.rows(table):
                journal.commit({table: block}, [], {})
        last_s = max(merger.progress["records"].last_s, 0.0)
        notes = _recorders_notes(old.notes, file.notes, last_s, merger, events)
        losses += merger.losses()
        losses += _mend_captures(path, file, copy, live.captures if live else (), aside)
        if losses and not damage:
            damage = ["some of the journal's rows are not as they were written"]
        if damage and not _end_is_known(file, old):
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
    if foreign:
        (draft / _FOREIGN).touch()


def _end_is_known(file: FileRemains, old: JournalRemains) -> bool:
    """A journal that is older than its file cannot say what came after."""
    if file.sealed:
        return file.tells_what_it_held
    saved = old.last_saved["records"]
    return saved is not None and saved >= file.count("records", ["time_s"])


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


def _mend_captures(
    path: Path, file: FileRemains, copy: FileRemains, known: Sequence[str], aside: Path
) -> list[Cause]:
    captures, losses = CaptureFolder(path), []
    for name in captures.expected([*file.capture_names(), *known]):
        try:
            captures.read(name)
        except DamageError:
            if captures.file(name).exists():
                aside.mkdir(parents=True, exist_ok=True)
                shutil.copy(captures.file(name), aside)
            if capture := file.capture(name) or copy.capture(name):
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
            if path.exists() and ((ready / _FOREIGN).exists() or not _is_sound_checkpoint(path)):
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


def _is_sound_checkpoint(path: Path) -> bool:
    try:
        with closing(StoredFile(path)) as stored:
            return not (stored.sealed or stored.damaged())
    except DAMAGE as error:
        if not is_damage(error):
            raise
        return False
