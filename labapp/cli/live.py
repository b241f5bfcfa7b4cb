"""Commands that record or show a test."""

import locale
import math
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from queue import Full, Queue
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
    by: str = "",
    json: bool = False,
    workspace: Path | None = None,
) -> None:
    """Record a test with no window. Ctrl-C pauses it.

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
    by
        Who starts or resumes it, for the log. At the start, by default the sheet's operator.
    json
        Print {"records": N} each time N records are safe on disk.
    workspace
        The folder that holds sessions and rig files.
    """
    from labapp.core import UserError
    from labapp.formats.units import parse_duration
    from labapp.recorder import process
    from labapp.recorder.opening import Request
    from labapp.rig import Sheet, Workspace, load_rig, load_settings

    if seed is not None and seed < 0:
        raise UserError(f"--seed {seed} is negative. Give a whole number from 0 up.")
    request = Request(
        out,
        rig.parent if rig else Workspace.find(workspace).calibration,
        load_rig(rig) if rig else None,
        parse_duration(duration, "--duration") if duration is not None else None,
        None if speed is None else _speed(speed),
        seed,
        resume,
        load_settings(sheet, Sheet) if sheet else None,
        parse_duration(energised, "--energised") if energised is not None else None,
        by.strip(),
    )
    with closing(_Progress(json)) as progress, _caught_signals() as interrupted:
        if process.record(request, progress, interrupted):
            progress.say(f"{out} is sealed.")
        else:
            progress.say(f'Paused. To carry on: labapp record --out "{out}" --resume')


@contextmanager
def _caught_signals() -> Iterator[threading.Event]:
    """Give an event that Ctrl-C, a shutdown or a closed terminal sets."""
    caught = threading.Event()
    numbers = [getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]
    before = {number: signal.getsignal(number) for number in numbers if number}
    for number, handler in before.items():
        if (number.name, handler) != ("SIGHUP", signal.SIG_IGN):  # nohup asks to carry on
            signal.signal(number, lambda *_: caught.set())
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class _Progress:
    """Prints what the recorder reports, on a thread of its own.

    A closed terminal, a pipe that nobody reads, or text selected in a Windows console would
    otherwise hold up the test.
    """

    def __init__(self, json: bool) -> None:
        self._json, self._saved = json, 0
        self._lines: Queue[tuple[int, str] | None] = Queue(maxsize=10_000)
        self._printer = threading.Thread(target=self._print, daemon=True)
        self._printer.start()

    def saved(self, records: int) -> None:
        if self._json and records > self._saved:
            self._put(1, f'{{"records": {records}}}')
        self._saved = records

    def event(self, event: "Event") -> None:
        from labapp.core import hms
        from labapp.testlog.events import Cleared, Fault
        from labapp.testlog.sentences import heading

        who = f"position {event.position}, " if event.position else ""
        what = event.fault if isinstance(event, Fault | Cleared) else heading(event)
        self.say(f"{hms(event.time_s)}  {who}{what}: {event.text}")

    def say(self, text: str) -> None:
        self._put(2, text)

    def close(self) -> None:
        with suppress(Full):
            self._lines.put(None, timeout=2)
        self._printer.join(timeout=5)

    def _put(self, descriptor: int, text: str) -> None:
        with suppress(Full):
            self._lines.put_nowait((descriptor, text))

    def _print(self) -> None:
        while line := self._lines.get():
            with suppress(OSError):  # unbuffered, so that nothing is left to flush at exit
                os.write(line[0], f"{line[1]}\n".encode(locale.getpreferredencoding(), "replace"))


def _speed(text: str) -> float:
    from labapp.core import UserError

    try:
        speed = math.inf if text.lower() == "max" else float(text.lower().removesuffix("x"))
    except ValueError:
        speed = math.nan
    if not speed >= 0.1:
        raise UserError(f"--speed {text!r} is not a speed. Give a number from 0.1 up, or max.")
    return speed
