"""Making a new session for a recorder, or taking up one that was paused or cut short."""

import secrets
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import Timeout

from labapp.core import CONDITIONS, Event, Forecasts, Kind, Records, UserError, gap_event, hms
from labapp.measure import Measurer
from labapp.recorder.acquisition.checks import check_rig
from labapp.recorder.acquisition.clocks import moment
from labapp.recorder.acquisition.sources import Instruments, devices_held, make_source, open_outputs
from labapp.recorder.client import recorder_lock
from labapp.recorder.commands import settings_event
from labapp.recorder.storage.disk import free_bytes
from labapp.recorder.storage.store import reserve_file
from labapp.rig import Calibration, Rig, Sheet, load_rig
from labapp.session import Header, Journal, has_journal, open_session, refuse_existing
from labapp_drivers import Source, Stream

if TYPE_CHECKING:
    from labapp_drivers.ni import DigitalOutputs


@dataclass(frozen=True)
class Request:
    """What `labapp record` was asked to do."""

    path: Path
    calibration_folder: Path
    rig: Rig | None = None  # by default the simulated chamber, or a resumed session's own rig
    duration_s: float | None = None  # of records, in the whole session
    speed: float | None = None
    seed: int | None = None
    resume: bool = False
    sheet: Sheet | None = None


@dataclass(frozen=True)
class OpenHardware:
    """The running hardware, and where in its session the recorder begins."""

    rig: Rig
    calibration: Calibration
    calibration_folder: Path
    source: Source
    stream: Stream
    instruments: Instruments
    outputs: "DigitalOutputs | None"
    speed: float
    first_s: float = 0.0
    events: tuple[Event, ...] = ()
    duration_s: float | None = None
    after_crash: bool = False  # the records before `first_s` were not ended by a pause

    @property
    def real_time(self) -> bool:
        """Whether test time should keep up with the clock."""
        return self.speed == 1

    def example(self) -> Records:
        """Return a table with no rows, and the columns of this rig's records."""
        example = Measurer(self.rig, self.stream).example()
        return with_conditions(example, dict.fromkeys(CONDITIONS, 0.0))


def with_conditions(records: Records, conditions: Mapping[str, float]) -> Records:
    """Return records with the instruments' readings beside them."""
    columns = {name: np.full(len(records), conditions[name], np.float32) for name in CONDITIONS}
    return Records({**records.columns, **columns})


def open_new(request: Request, stack: ExitStack) -> tuple[OpenHardware, Journal]:
    """Open the hardware, and only then make the session, so that a failed start leaves nothing."""
    refuse_existing(request.path)
    sheet = request.sheet or Sheet()
    rig = sheet.narrow(request.rig or load_rig())
    _refuse_simulator_options(request, rig)
    calibration = Calibration.newest(rig, request.calibration_folder)
    # Only a device that will not run stops the start: a doubtful test is better than none.
    findings = check_rig(rig, calibration, request.path, request.duration_s)
    seed = secrets.randbelow(10**6) if request.seed is None else request.seed
    opened = _open_hardware(
        rig, calibration, request.calibration_folder, seed, request.speed or 1.0, 0, stack
    )
    stream = opened.stream
    header = Header(
        origin="simulated" if stream.simulated else "measured",
        names=rig.names,
        started=datetime.now().astimezone(),
        source={**stream.identity, "sample_rate_hz": repr(stream.rate_hz)},
        rig=rig,
        calibration=calibration,
        sheet=sheet,
    )
    examples = {"records": opened.example(), "forecasts": Forecasts.none(len(rig.names))}
    notes = {
        "calibration_folder": str(request.calibration_folder.resolve()),
        "duration_s": str(request.duration_s or ""),
        "speed": str(opened.speed),
    }
    journal = stack.enter_context(closing(Journal.create(request.path, header, examples, notes)))
    _lock(request.path, stack)
    events = [
        Event(0.0, Kind.STARTED, f"Started on {rig.name}.", 0, {"clock": moment(time.time())})
    ]
    events += [
        Event(0.0, Kind.CHECK, f"{f.subject}: {f.text}") for f in findings if f.verdict != "ok"
    ]
    return replace(opened, events=tuple(events), duration_s=request.duration_s), journal


def open_journal(path: Path, stack: ExitStack) -> Journal:
    """Lock a session that has not been sealed, and open its journal for writing."""
    if has_journal(path):
        _lock(path, stack)
        with suppress(OSError):
            if free_bytes(path) < 10**6:
                reserve_file(path).unlink()
    with open_session(path) as session:
        if not has_journal(path):
            raise UserError(f"{path} has ended and is sealed. Start a new session instead.")
        session_id = session.header.session_id
    journal = stack.enter_context(closing(Journal(path, write=True)))
    if journal.header.session_id != session_id:
        raise UserError(
            f"{path} is another session than the journal beside it. Move it away first."
        )
    return journal


def open_resumed(request: Request, journal: Journal, stack: ExitStack) -> OpenHardware:
    """Carry on after the last record. The time that has passed since becomes a gap."""
    counts = journal.counts()
    logged = journal.events(0, counts["events"])
    was = journal.header.after(logged)
    assert was.rig is not None
    if request.duration_s and request.duration_s < counts["records"]:
        raise UserError(
            f"{request.path} already holds {hms(counts['records'])}. --duration is the "
            "length of the "
            "whole test, so give a longer one, or none."
        )
    rig = was.sheet.narrow(request.rig) if request.rig else was.rig
    _refuse_simulator_options(request, rig)
    if _wiring(rig) != _wiring(was.rig):
        raise UserError(
            f"This rig's inputs, names or pulse bins differ from those of {request.path}. "
            "Resume without --rig, or start a new session."
        )
    folder = (
        request.calibration_folder
        if request.rig
        else Path(journal.note("calibration_folder") or "")
    )
    calibration = Calibration.newest(rig, folder, was.calibration)
    seed, speed = int(was.source.get("seed", 0)), request.speed or float(journal.note("speed") or 1)
    opened = _open_hardware(rig, calibration, folder, seed, speed, counts["records"], stack)
    if opened.stream.simulated != (was.origin == "simulated"):
        raise UserError("A simulated and a real device cannot share a session. Check NI MAX.")

    journal.upgrade(opened.example())
    first_s, events, paused = 0.0, [], True
    if count := counts["records"]:
        next_s = float(journal.read("records", count - 1, count).time_s[0]) + 1
        # A clock that was set back shortens the gap, but cannot turn time round.
        first_s = next_s + max(round(time.time() - float(journal.note("saved_at") or 0)), 1)
        last = next((e for e in reversed(logged) if e.kind in (Kind.PAUSED, Kind.RESUMED)), None)
        crash = "The recorder stopped without warning: a crash, a restart or a power cut."
        paused = last is not None and last.kind is Kind.PAUSED
        events.append(gap_event(next_s, first_s, last.text if last and paused else crash))
    details = {"clock": moment(time.time()), "device": opened.stream.identity["device"]}
    events.append(Event(first_s, Kind.RESUMED, "Resumed.", 0, details))
    if (rig, calibration) != (was.rig, was.calibration):
        changed = [name for name, value in rig if value != getattr(was.rig, name)]
        changed += ["calibration"] * (calibration != was.calibration)
        events.append(settings_event(first_s, f"Changed: {', '.join(changed)}.", rig, calibration))
    duration_s = request.duration_s or float(journal.note("duration_s") or 0)
    return replace(
        opened, first_s=first_s, events=tuple(events), duration_s=duration_s, after_crash=not paused
    )


def _wiring(rig: Rig) -> object:
    return (
        rig.source,
        rig.signal,
        rig.names,
        [i.input.lower() for i in rig.inputs],
        rig.pulse_bins_ma,
    )


def _refuse_simulator_options(request: Request, rig: Rig) -> None:
    if rig.source != "simulated" and (request.seed is not None or request.speed not in (None, 1)):
        raise UserError(
            f"--seed and --speed are for the simulated chamber, and {rig.name} is real."
        )


def _open_hardware(
    rig: Rig,
    calibration: Calibration,
    folder: Path,
    seed: int,
    speed: float,
    seconds_done: int,
    stack: ExitStack,
) -> OpenHardware:
    stack.enter_context(devices_held(rig))
    outputs = open_outputs(rig, stack)  # first, because a cDAQ watchdog must be
    source = stack.enter_context(closing(make_source(rig, seed, speed, seconds_done)))
    instruments = stack.enter_context(closing(Instruments(rig, source)))
    return OpenHardware(
        rig, calibration, folder, source, source.open(), instruments, outputs, speed
    )


def _lock(path: Path, stack: ExitStack) -> None:
    try:
        # A window that looks whether anyone is recording holds the lock for an instant.
        stack.enter_context(recorder_lock(path).acquire(timeout=2))
    except Timeout:
        raise UserError(f"Another recorder has {path}. Open it in the window to see it.") from None
