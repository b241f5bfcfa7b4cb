"""Taking a session and the hardware for a recorder, and making a new session."""

import os
import secrets
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from labapp.core import CONDITIONS, Forecasts, Records, UserError, local_now
from labapp.measure import Measurer
from labapp.recorder.acquisition.checks import check_rig
from labapp.recorder.acquisition.clocks import clock_now
from labapp.recorder.acquisition.sources import Instruments, devices_held, make_source, open_outputs
from labapp.recorder.locks import WritersLock
from labapp.recorder.storage.disk import free_bytes
from labapp.recorder.storage.store import reserve_file
from labapp.rig import Calibration, Rig, Sheet, load_rig
from labapp.rig.procedures import Procedure
from labapp.session import Journal, has_journal, open_session, refuse_existing
from labapp.session.reader import DamagedSessionError
from labapp.session.recovery import open_sound_journal
from labapp.testlog import Event, Header
from labapp.testlog.entries import Planned, Started
from labapp.testlog.events import Check
from labapp.testlog.procedure.planning import expected_length_s, planned
from labapp_drivers import Source, SourceError, Stream

if TYPE_CHECKING:
    from labapp_drivers.ni import DigitalOutputs

HAD_ADDRESSES = "had_addresses"  # a note: this test has sent messages, so a lost file is an alarm
TRAINING = "training"
_LOCK_PATIENCE_S = 3.0  # an entry, or a recorder that is just stopping, keeps the lock for less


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
    energised_s: float | None = None  # in the whole session
    by: str = ""  # by default the test sheet's operator
    procedure: Procedure | None = None
    training: bool = False  # on the simulator, the user is the procedure's operator
    restarted: str = ""  # by the supervisor: what became of the recorder before


class TakenSession(NamedTuple):
    """A session that this process alone may write."""

    path: Path
    journal: Journal
    lock: WritersLock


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
    after_crash: bool = False  # the records before `first_s` were not ended by a pause
    absent: str = ""  # why the device is not open yet; `stream` is then only what is expected
    had_addresses: bool = False
    training: bool = False
    notes: Mapping[str, str] = field(default_factory=dict)  # to save with the first events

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


def open_new(request: Request, stack: ExitStack) -> tuple[OpenHardware, TakenSession]:
    """Open the hardware, and only then make the session, so that a failed start leaves nothing."""
    refuse_existing(request.path)
    rig, sheet = planned(request.rig or load_rig(), request.sheet or Sheet(), request.procedure)
    rig = rig.with_absolute_folders()
    if request.training and not (request.procedure and rig.source == "simulated"):
        raise UserError("Training needs a procedure, and the simulated chamber.")
    refuse_simulator_options(request, rig)
    calibration = Calibration.newest(rig, request.calibration_folder)
    # Only a device that will not run stops the start: a doubtful test is better than none.
    length_s = request.duration_s or request.energised_s or expected_length_s(request.procedure)
    findings = check_rig(rig, calibration, request.path, length_s)
    seed = secrets.randbelow(10**6) if request.seed is None else request.seed
    hardware = open_hardware(
        rig, calibration, request.calibration_folder, seed, request.speed or 1.0, stack
    )
    stream = hardware.stream
    header = Header(
        origin="simulated" if stream.simulated else "measured",
        names=rig.names,
        started=local_now(),
        source={**stream.identity, "sample_rate_hz": repr(stream.rate_hz)},
        rig=rig,
        calibration=calibration,
        sheet=sheet,
        procedure=request.procedure,
    )
    examples = {"records": hardware.example(), "forecasts": Forecasts.none(len(rig.names))}
    notes = {**folder_notes(request.path, request.calibration_folder), "speed": str(hardware.speed)}
    notes[TRAINING] = str(request.training)
    journal = stack.enter_context(closing(Journal.create(request.path, header, examples, notes)))
    lock = take_session(request.path, stack)
    by, now = request.by or sheet.default_name(), clock_now()
    events: list[Event] = [Started(clock=now, rig_name=rig.name, by=by, entered_at=now)]
    events += new_plan(request, Planned(), 0.0, by)
    events += [Check(subject=f.subject, causes=f.causes) for f in findings if f.verdict != "ok"]
    hardware = replace(hardware, events=tuple(events), training=request.training)
    return hardware, TakenSession(request.path, journal, lock)


def new_plan(request: Request, was: Planned, now_s: float, by: str) -> list[Event]:
    """A planned length that is given replaces the whole of the earlier plan."""
    lengths_s = (request.duration_s, request.energised_s)
    if not any(lengths_s) or lengths_s == (was.duration_s, was.energised_s):
        return []
    duration_s, energised_s = lengths_s
    signed = Planned(time_s=now_s, by=by, entered_at=clock_now())
    return [signed.model_copy(update={"duration_s": duration_s, "energised_s": energised_s})]


def take_session(path: Path, stack: ExitStack) -> WritersLock:
    """Become the one writer of a session. Its journal's folder is made if that has been lost."""
    try:
        lock = stack.enter_context(closing(WritersLock(path, _LOCK_PATIENCE_S)))
    except TimeoutError:
        raise UserError(f"Another recorder has {path}. Open it in the window to see it.") from None
    return lock


def open_journal(path: Path, stack: ExitStack) -> TakenSession:
    """Take a session that has not been sealed, and open its journal, rebuilt if it is damaged."""
    if not has_journal(path):
        with suppress(DamagedSessionError), open_session(path) as session:
            if session.sealed:
                raise UserError(f"{path} has ended and is sealed. Start a new session instead.")
    lock = take_session(path, stack)
    with suppress(OSError):
        if free_bytes(path) < 10**6:
            reserve_file(path).unlink()
    return TakenSession(path, stack.enter_context(closing(open_sound_journal(path))), lock)


def refuse_simulator_options(request: Request, rig: Rig) -> None:
    """Raise if a real rig was given a seed or a speed."""
    if rig.source != "simulated" and (request.seed is not None or request.speed not in (None, 1)):
        raise UserError(
            f"--seed and --speed are for the simulated chamber, and {rig.name} is real."
        )


def folder_notes(path: Path, folder: Path) -> dict[str, str]:
    """Return where the calibration folder is, also as seen from the session: both may move."""
    notes = {"calibration_folder": str(folder.resolve()), "calibration_from_session": ""}
    with suppress(ValueError):  # on another drive
        notes["calibration_from_session"] = os.path.relpath(folder.resolve(), path.resolve().parent)
    return notes


class SoFar(NamedTuple):
    """What a resumed test brings to its hardware."""

    records: int
    lines: Mapping[str, bool]  # as its alarms ask
    expected: Stream | None  # given if a device that is not there is to be waited for
    attended: bool = False  # it follows a procedure


def open_hardware(
    rig: Rig,
    calibration: Calibration,
    folder: Path,
    seed: int,
    speed: float,
    stack: ExitStack,
    so_far: SoFar | None = None,
) -> OpenHardware:
    """Open a rig's outputs, its source and its instruments."""
    records, lines, expected, attended = so_far or SoFar(0, {}, None)
    stack.enter_context(devices_held(rig))
    # First, because a cDAQ watchdog must be.
    outputs = open_outputs(rig, stack, lines, wait=expected is not None)
    source = stack.enter_context(closing(make_source(rig, seed, speed, records, attended)))
    instruments = stack.enter_context(closing(Instruments(rig, source)))
    try:
        stream, absent = source.open(), ""
    except SourceError as error:
        if not expected:
            raise
        stream, absent = expected, str(error)
    return OpenHardware(
        rig, calibration, folder, source, stream, instruments, outputs, speed, absent=absent
    )
