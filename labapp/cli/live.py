"""Commands that record or show a test."""

import math
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from labapp.testlog import Event


def window(*, workspace: Path | None = None) -> int:
    """Open the window.

    Parameters
    ----------
    workspace
        The folder that holds sessions and rig files.
    """
    from labapp.gui.launch import launch

    return launch(workspace)


def replay(session: Path, /, *, speed: str = "100", workspace: Path | None = None) -> int:
    """Replay a session in the window.

    Parameters
    ----------
    session
        The session's .h5 file.
    speed
        Times real time, or max.
    workspace
        The folder that holds sessions and rig files.
    """
    from labapp.gui.launch import launch
    from labapp.session import open_session

    with open_session(session):
        pass  # a wrong file is reported here, before any window opens
    return launch(workspace, session, _speed(speed))


def record(
    *,
    out: Path,
    rig: Path | None = None,
    duration: str | None = None,
    energised: str | None = None,
    speed: str | None = None,
    seed: int | None = None,
    resume: bool = False,
    sheet: Path | None = None,
    procedure: str | None = None,
    training: bool = False,
    by: str = "",
    json: bool = False,
    workspace: Path | None = None,
) -> None:
    """Record a test with no window. Ctrl-C pauses it. A recorder that fails is started again.

    Parameters
    ----------
    out
        The session's .h5 file.
    rig
        The rig file. Without one, the simulated chamber.
    duration
        End when the session holds this much, such as 90m or 1000h.
    energised
        End after so much time under voltage. The clock stands while the voltage is off.
    speed
        Simulated chamber only: times real time, or max.
    seed
        Simulated chamber only: the same seed gives the same test.
    resume
        Carry on a session that was paused or cut short.
    sheet
        A test sheet: operator, procedure, and the specimens at the positions in use.
    procedure
        A procedure's name or file. On the simulated chamber it runs by itself to its end.
    training
        Simulated chamber only: you take the operator's part in the procedure.
    by
        Who starts or resumes it, for the log. At the start, by default the sheet's operator.
    json
        Print {"records": N} each time N records are safe on disk.
    workspace
        The folder that holds sessions and rig files.
    """
    from labapp.recorder.link import Link
    from labapp.recorder.terminal import caught_signals

    # Before the slow imports, so that an early signal is taken like any other.
    with closing(_Progress(json)) as progress, caught_signals() as requests:
        if link := Link.find():
            link.listen(requests)

        from labapp.core import UserError
        from labapp.formats.units import parse_duration
        from labapp.recorder import process
        from labapp.recorder.opening import Request
        from labapp.rig import Sheet, Workspace, load_rig, load_settings
        from labapp.rig.procedures import load_procedure
        from labapp.testlog import Phase

        if seed is not None and seed < 0:
            raise UserError(f"--seed {seed} is negative. Give a whole number from 0 up.")
        calibration = Workspace.find(workspace).calibration
        folder = rig.parent if rig else calibration
        if link and link.restarted:  # the session has all the rest, and the files may have changed
            request = Request(out, folder, resume=True, restarted=link.restarted)
        else:
            request = Request(
                out,
                folder,
                load_rig(rig) if rig else None,
                parse_duration(duration, "--duration") if duration is not None else None,
                None if speed is None else _speed(speed),
                seed,
                resume,
                load_settings(sheet, Sheet) if sheet else None,
                parse_duration(energised, "--energised") if energised is not None else None,
                by.strip(),
                None if procedure is None else load_procedure(procedure, calibration, folder),
                training,
            )
        if (phase := process.record(request, progress, requests, link)) is Phase.ENDED:
            progress.say(f"{out} is sealed.")
        else:
            progress.say(f'{phase.capitalize()}. To carry on: labapp record --out "{out}" --resume')


class _Progress:
    """Prints what the recorder reports."""

    def __init__(self, json: bool) -> None:
        from labapp.recorder.terminal import Printer

        self._json, self._saved = json, 0
        self._out, self._err = Printer(1), Printer(2)

    def saved(self, records: int) -> None:
        if self._json and records > self._saved:
            self._out.say(f'{{"records": {records}}}')
        self._saved = records

    def event(self, event: "Event") -> None:
        from labapp.core import hms
        from labapp.testlog.events import Cleared, Fault
        from labapp.testlog.sentences import heading

        who = f"position {event.position}, " if event.position else ""
        what = event.fault if isinstance(event, Fault | Cleared) else heading(event)
        self.say(f"{hms(event.time_s)}  {who}{what}: {event.text}")

    def say(self, text: str) -> None:
        self._err.say(text)

    def close(self) -> None:
        self._out.close()
        self._err.close()


def _speed(text: str) -> float:
    from labapp.core import UserError

    try:
        speed = math.inf if text.lower() == "max" else float(text.lower().removesuffix("x"))
    except ValueError:
        speed = math.nan
    if not speed >= 0.1:
        raise UserError(f"--speed {text!r} is not a speed. Give a number from 0.1 up, or max.")
    return speed
