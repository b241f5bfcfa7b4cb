"""Making a new session for a recorder, or taking up one that was paused or cut short."""

import secrets
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import Timeout

from labapp.measure import Measurer
from labapp.recorder.client import recorder_lock
from labapp.recorder.sources import make_source
from labapp.records import Event, Forecasts, Kind, UserError
from labapp.rig import Rig, load_rig
from labapp.session import Header, Journal, has_journal, open_session, refuse_existing
from labapp_drivers import Source, SourceError, Stream


@dataclass(frozen=True)
class Request:
    """What `labapp record` was asked to do."""

    path: Path
    rig: Rig | None = None  # by default the simulated chamber, or a resumed session's own rig
    duration_s: float | None = None  # of records, in the whole session
    speed: float = 1.0
    seed: int | None = None
    resume: bool = False


@dataclass(frozen=True)
class Opened:
    """A locked session and its open source."""

    rig: Rig
    journal: Journal
    source: Source
    measurer: Measurer
    event: Event


def open_new(request: Request, stack: ExitStack) -> Opened:
    """Open the source, and only then make the session, so that a failed start leaves nothing."""
    refuse_existing(request.path)
    rig = request.rig or load_rig()
    seed = secrets.randbelow(10**6) if request.seed is None else request.seed
    source, stream = _open_source(rig, seed, request.speed, 0, stack)
    measurer = Measurer(rig, stream.rate_hz, stream.range_v, stream.delay_s)
    header = Header(
        origin="simulated" if stream.simulated else "measured",
        names=rig.names,
        started=datetime.now().astimezone(),
        source={**stream.identity, "sample_rate_hz": repr(stream.rate_hz)},
        rig=rig,
    )
    examples = {"records": measurer.example(), "forecasts": Forecasts.none(len(rig.names))}
    journal = Journal.create(request.path, header, examples)
    _lock(request.path, stack)
    stack.enter_context(closing(journal))
    return Opened(
        rig, journal, source, measurer, Event(0.0, Kind.STARTED, f"Started on {rig.name}.")
    )


def open_journal(path: Path, stack: ExitStack) -> Journal:
    """Lock a session that has not been sealed, and open its journal for writing."""
    with open_session(path) as session:
        if not has_journal(path) or (session.sealed and session.header.origin == "imported"):
            raise UserError(f"{path} has ended and is sealed. Start a new session instead.")
    _lock(path, stack)
    return stack.enter_context(closing(Journal(path, write=True)))


def open_resumed(request: Request, journal: Journal, stack: ExitStack) -> Opened:
    """Carry on after the last record. The time that has passed since becomes a gap."""
    header, count = journal.header, journal.counts()["records"]
    assert header.rig is not None
    rig = header.rig
    seed = int(header.source.get("seed", 0))
    source, stream = _open_source(rig, seed, request.speed, count, stack)
    first_s = 0.0
    if count:
        away_s = max(round(time.time() - float(journal.note("saved_at") or 0)), 0)
        first_s = float(journal.read("records", count - 1, count).time_s[0]) + 1 + away_s
    measurer = Measurer(rig, stream.rate_hz, stream.range_v, stream.delay_s, first_s)
    return Opened(rig, journal, source, measurer, Event(first_s, Kind.RESUMED, "Resumed."))


def _open_source(
    rig: Rig, seed: int, speed: float, seconds_done: int, stack: ExitStack
) -> tuple[Source, Stream]:
    source = stack.enter_context(closing(make_source(rig, seed, speed, seconds_done)))
    try:
        return source, source.open()
    except SourceError as error:
        raise UserError(str(error)) from error


def _lock(path: Path, stack: ExitStack) -> None:
    try:
        # A window that looks whether anyone is recording holds the lock for an instant.
        stack.enter_context(recorder_lock(path).acquire(timeout=2))
    except Timeout:
        raise UserError(f"Another recorder has {path}. Open it in the window to see it.") from None
