"""Taking up a test that was paused or cut short."""

import time
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path

from labapp.core import UserError, hms, local_now
from labapp.recorder.acquisition.clocks import clock_now
from labapp.recorder.alerts.annunciator import subject_of
from labapp.recorder.alerts.lines import active_lines
from labapp.recorder.opening import (
    HAD_ADDRESSES,
    TRAINING,
    OpenHardware,
    Request,
    SoFar,
    folder_notes,
    new_plan,
    open_hardware,
    refuse_simulator_options,
)
from labapp.recorder.pulse import Pulse
from labapp.rig import Calibration, Rig
from labapp.session import Journal
from labapp.testlog import AlarmName, Cause, Event, Phase, TestState, Why, cause
from labapp.testlog.entries import Resumed, SettingsChanged
from labapp.testlog.events import Fault, Gap
from labapp.testlog.procedure.planning import planned
from labapp_drivers import Stream


def open_resumed(
    request: Request, journal: Journal, stack: ExitStack, pulse: Pulse
) -> OpenHardware:
    """Carry on after the last record. The time that has passed since becomes a gap."""
    header, test, count = journal.header, journal.state(), journal.counts()["records"]
    _refuse_shorter_plan(request, test, count)
    rig, folder = _rig(request, test), _calibration_folder(request, journal)
    calibration = Calibration.newest(rig, folder, test.calibration)
    seed = int(header.source.get("seed", 0))
    speed = request.speed or float(journal.note("speed") or 1)
    lines = active_lines(test) | ({"horn": True, "lamp": True} if request.restarted else {})
    # With another rig file, a device that will not open is more likely a mistake in that.
    expected = _expected_stream(rig, test) if rig == test.rig else None
    so_far = SoFar(count, lines, expected, attended=header.procedure is not None)
    if not (request.rig or request.duration_s or request.energised_s):  # a restart has none
        real = header.origin != "simulated"
        pulse.report(subject=subject_of(request.path, rig, folder if real else None, speed))
    with pulse.in_the_driver() if rig.source != "simulated" else nullcontext():
        hardware = open_hardware(rig, calibration, folder, seed, speed, stack, so_far)
    if hardware.stream.simulated != (header.origin == "simulated"):
        raise UserError("A simulated and a real device cannot share a session. Check NI MAX.")

    journal.add_columns(hardware.example())
    events: list[Event] = []
    # An earlier resume may have got no record, and has logged its own gap.
    first_s = max([0.0, *(gap.time_s for gap in test.energised_clock.gaps)])
    if count:
        from_s = max(first_s, test.end_s)
        # A clock that was set back shortens the gap, but cannot turn time round.
        first_s = max(_present_s(journal, test), from_s + 1)
        events.append(Gap(from_s=from_s, time_s=first_s, causes=_why_stopped(test, request)))
    return replace(
        hardware,
        notes={"speed": str(speed)}
        | (folder_notes(request.path, folder) if folder.is_dir() else {}),
        first_s=first_s,
        events=(*events, *_opening_events(request, test, hardware, first_s)),
        training=request.training or journal.note(TRAINING) == "True",
        after_crash=bool(count) and test.phase is not Phase.PAUSED,
        # With its folder lost, nobody can tell whether a test of version 1 had addresses.
        had_addresses=journal.note(HAD_ADDRESSES) == "True" or not folder.is_dir(),
    )


def _refuse_shorter_plan(request: Request, test: TestState, count: int) -> None:
    for option, planned_s, done_s in (
        ("--duration", request.duration_s, count),
        ("--energised", request.energised_s, test.energised_s),
    ):
        if planned_s and planned_s < done_s:
            raise UserError(
                f"{request.path} already holds {hms(done_s)}. {option} is the length of the whole "
                "test, so give a longer one, or none."
            )


def _rig(request: Request, test: TestState) -> Rig:
    assert test.rig is not None
    header, rig = test.header, test.rig
    if request.procedure and request.procedure != header.procedure:
        raise UserError(
            f"{request.path} keeps the procedure that it began with. Resume it without giving one."
        )
    if request.rig:
        rig, _ = planned(request.rig, header.sheet, header.procedure)
        rig = rig.with_absolute_folders()
    refuse_simulator_options(request, rig)
    if _wiring(rig) != _wiring(test.rig):
        raise UserError(
            f"This rig's inputs, names or pulse bins differ from those of {request.path}. "
            "Resume without --rig, or start a new session."
        )
    return rig


def _wiring(rig: Rig) -> object:
    inputs = [each.input.lower() for each in rig.inputs]
    return rig.source, rig.signal, rig.names, inputs, rig.pulse_bins_ma


def _calibration_folder(request: Request, journal: Journal) -> Path:
    """Return the folder of the calibration and the addresses, also if the workspace has moved."""
    if request.rig:
        return request.calibration_folder
    beside = request.path.resolve().parent
    was = Path(journal.note("calibration_folder") or request.calibration_folder)
    moved = beside / (journal.note("calibration_from_session") or Path("..", was.name))
    return next((folder for folder in (was, moved) if folder.is_dir()), was)


def _expected_stream(rig: Rig, test: TestState) -> Stream:
    ranges_v, delays_s = tuple(i.range_v for i in rig.inputs), (0.0,) * len(rig.inputs)
    header = test.header
    return Stream(
        rig.sample_rate_hz, ranges_v, delays_s, header.source, header.origin == "simulated"
    )


def _present_s(journal: Journal, test: TestState) -> float:
    """Return the present in test time, by the PC's clock."""
    if saved_at := journal.note("saved_at"):
        return float(journal.note("saved_s") or test.end_s) + round(time.time() - float(saved_at))
    last_record = test.wall_clock.at(test.end_s) or local_now()
    return test.end_s + round((local_now() - last_record).total_seconds())


def _why_stopped(test: TestState, request: Request) -> tuple[Cause, ...]:
    if request.restarted:
        return (cause(Why.RESTARTED, how=request.restarted),)
    if (pause := test.last_pause) and test.phase is Phase.PAUSED:
        if pause.as_written:
            return (cause(Why.ERROR, error=pause.as_written),)
        return pause.causes or (cause(Why.PAUSE, by=pause.by, reason=pause.reason),)
    stopped = test.alarms.find(AlarmName.RECORDER_STOPPED)
    return stopped.event.causes if stopped else (cause(Why.CRASH),)


def _opening_events(
    request: Request, test: TestState, hardware: OpenHardware, first_s: float
) -> list[Event]:
    by = "" if request.restarted else request.by or test.header.sheet.default_name()
    now, device = clock_now(), hardware.stream.identity.get("device", "")
    events: list[Event] = [Resumed(time_s=first_s, clock=now, device=device, by=by, entered_at=now)]
    events += new_plan(request, test.plan, first_s, by)
    changed = [name for name, value in hardware.rig if value != getattr(test.rig, name)]
    if hardware.calibration != test.calibration:
        changed.append("calibration")
    if changed:
        change = SettingsChanged(
            time_s=first_s,
            causes=(cause(Why.PARTS_CHANGED, keys=", ".join(changed)),),
            rig=hardware.rig,
            calibration=hardware.calibration,
            by=by,
            entered_at=now,
        )
        events.append(change)
    waiting = [alarm.name for alarm in test.alarms.unacknowledged]
    if request.restarted and AlarmName.RECORDER_STOPPED not in waiting:
        why = _why_stopped(test, request)
        events.append(Fault(time_s=first_s, fault=AlarmName.RECORDER_STOPPED, causes=why))
    return events
