"""Making a new session for a recorder, or taking up one that was paused or cut short."""

import secrets
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from labapp.core import CONDITIONS, Forecasts, Records, UserError, hms, local_now
from labapp.measure import Measurer
from labapp.recorder.acquisition.checks import check_rig
from labapp.recorder.acquisition.clocks import clock_now
from labapp.recorder.acquisition.sources import Instruments, devices_held, make_source, open_outputs
from labapp.recorder.locks import WritersLock
from labapp.recorder.storage.disk import free_bytes
from labapp.recorder.storage.store import reserve_file
from labapp.rig import Calibration, Rig, Sheet, load_rig
from labapp.session import Journal, has_journal, open_session, refuse_existing
from labapp.session.reader import DamagedSessionError
from labapp.session.recovery import open_sound_journal
from labapp.testlog import Cause, Event, Header, Phase, TestState, Why, cause
from labapp.testlog.entries import Planned, Resumed, SettingsChanged, Started
from labapp.testlog.events import Check, Gap
from labapp_drivers import Source, Stream

if TYPE_CHECKING:
    from labapp_drivers.ni import DigitalOutputs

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


def open_new(request: Request, stack: ExitStack) -> tuple[OpenHardware, Journal, WritersLock]:
    """Open the hardware, and only then make the session, so that a failed start leaves nothing."""
    refuse_existing(request.path)
    sheet = request.sheet or Sheet()
    rig = sheet.narrow(request.rig or load_rig())
    _refuse_simulator_options(request, rig)
    calibration = Calibration.newest(rig, request.calibration_folder)
    # Only a device that will not run stops the start: a doubtful test is better than none.
    findings = check_rig(rig, calibration, request.path, request.duration_s or request.energised_s)
    seed = secrets.randbelow(10**6) if request.seed is None else request.seed
    hardware = _open_hardware(
        rig, calibration, request.calibration_folder, seed, request.speed or 1.0, 0, stack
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
    )
    examples = {"records": hardware.example(), "forecasts": Forecasts.none(len(rig.names))}
    notes = {
        "calibration_folder": str(request.calibration_folder.resolve()),
        "speed": str(hardware.speed),
    }
    journal = stack.enter_context(closing(Journal.create(request.path, header, examples, notes)))
    lock = take_session(request.path, stack)
    by, now = request.by or sheet.default_name(), clock_now()
    events: list[Event] = [Started(clock=now, rig_name=rig.name, by=by, entered_at=now)]
    events += _new_plan(request, Planned(), 0.0, by)
    events += [Check(subject=f.subject, causes=f.causes) for f in findings if f.verdict != "ok"]
    return replace(hardware, events=tuple(events)), journal, lock


def _new_plan(request: Request, was: Planned, now_s: float, by: str) -> list[Event]:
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


def open_journal(path: Path, stack: ExitStack) -> tuple[Journal, WritersLock]:
    """Take a session that has not been sealed, and open its journal, rebuilt if it is damaged."""
    if not has_journal(path):
        with suppress(DamagedSessionError), open_session(path) as session:
            if session.sealed:
                raise UserError(f"{path} has ended and is sealed. Start a new session instead.")
    lock = take_session(path, stack)
    with suppress(OSError):
        if free_bytes(path) < 10**6:
            reserve_file(path).unlink()
    return stack.enter_context(closing(open_sound_journal(path))), lock


def open_resumed(request: Request, journal: Journal, stack: ExitStack) -> OpenHardware:
    """Carry on after the last record. The time that has passed since becomes a gap."""
    header, test, count = journal.header, journal.state(), journal.counts()["records"]
    assert test.rig is not None
    for option, planned_s, done_s in (
        ("--duration", request.duration_s, count),
        ("--energised", request.energised_s, test.energised_s),
    ):
        if planned_s and planned_s < done_s:
            raise UserError(
                f"{request.path} already holds {hms(done_s)}. {option} is the length of the whole "
                "test, so give a longer one, or none."
            )
    rig = header.sheet.narrow(request.rig) if request.rig else test.rig
    _refuse_simulator_options(request, rig)
    if _wiring(rig) != _wiring(test.rig):
        raise UserError(
            f"This rig's inputs, names or pulse bins differ from those of {request.path}. "
            "Resume without --rig, or start a new session."
        )
    folder = (
        request.calibration_folder
        if request.rig
        else Path(journal.note("calibration_folder") or "")
    )
    calibration = Calibration.newest(rig, folder, test.calibration)
    seed, speed = (
        int(header.source.get("seed", 0)),
        request.speed or float(journal.note("speed") or 1),
    )
    hardware = _open_hardware(rig, calibration, folder, seed, speed, count, stack)
    if hardware.stream.simulated != (header.origin == "simulated"):
        raise UserError("A simulated and a real device cannot share a session. Check NI MAX.")

    journal.add_columns(hardware.example())
    first_s, by, now = 0.0, request.by or header.sheet.default_name(), clock_now()
    events: list[Event] = []
    if count:
        # An earlier resume may have got no record, and has logged its own gap.
        from_s = max([test.end_s, *(gap.time_s for gap in test.energised_clock.gaps)])
        # A clock that was set back shortens the gap, but cannot turn time round.
        first_s = max(_present_s(journal, test), from_s + 1)
        events.append(Gap(from_s=from_s, time_s=first_s, causes=_why_stopped(test)))
    device = hardware.stream.identity["device"]
    events.append(Resumed(time_s=first_s, clock=now, device=device, by=by, entered_at=now))
    events += _new_plan(request, test.plan, first_s, by)
    if (rig, calibration) != (test.rig, test.calibration):
        changed = [name for name, value in rig if value != getattr(test.rig, name)]
        if calibration != test.calibration:
            changed.append("calibration")
        change = SettingsChanged(
            time_s=first_s,
            causes=(cause(Why.PARTS_CHANGED, keys=", ".join(changed)),),
            rig=rig,
            calibration=calibration,
            by=by,
            entered_at=now,
        )
        events.append(change)
    crashed = bool(count) and test.phase is not Phase.PAUSED
    return replace(hardware, first_s=first_s, events=tuple(events), after_crash=crashed)


def _present_s(journal: Journal, test: TestState) -> float:
    """Return the present in test time, by the PC's clock."""
    if saved_at := journal.note("saved_at"):
        return float(journal.note("saved_s") or test.end_s) + round(time.time() - float(saved_at))
    last_record = test.wall_clock.at(test.end_s) or local_now()
    return test.end_s + round((local_now() - last_record).total_seconds())


def _why_stopped(test: TestState) -> tuple[Cause, ...]:
    pause = test.last_pause
    if not (pause and test.phase is Phase.PAUSED):
        return (cause(Why.CRASH),)
    if pause.as_written:
        return (cause(Why.ERROR, error=pause.as_written),)
    return pause.causes or (cause(Why.PAUSE, by=pause.by, reason=pause.reason),)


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
