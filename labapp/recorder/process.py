"""A recorder's life: open the session, run, and leave the file up to date."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import takewhile
from logging.handlers import RotatingFileHandler
from pathlib import Path

from threadpoolctl import threadpool_limits

from labapp.core import UserError
from labapp.recorder.alerts.status_page import write_last_page
from labapp.recorder.children import DetachedProcess
from labapp.recorder.client import phase_of
from labapp.recorder.link import DETACHED, Link
from labapp.recorder.logkeeper import Report
from labapp.recorder.loop import Recorder
from labapp.recorder.opening import OpenHardware, Request, TakenSession, open_journal, open_new
from labapp.recorder.pulse import Pulse
from labapp.recorder.resuming import open_resumed
from labapp.recorder.sealing import remove_journal, write_last_checkpoint
from labapp.recorder.storage.checkpoints import Checkpoints
from labapp.recorder.terminal import StopRequests
from labapp.session import LOG_NAME, journal_folder
from labapp.testlog import Phase, TestState
from labapp.testlog.entries import Resumed
from labapp.testlog.events import Recovered

log = logging.getLogger(__name__)


def record(
    request: Request, report: Report, requests: StopRequests, link: Link | None = None
) -> Phase:
    """Record until the test has ended, is paused or is cut short by the system, and return which.

    `report` is given the number of records that are safe on disk, and the new events.
    """
    if request.path.is_symlink():
        request = replace(request, path=request.path.resolve())
    path, pulse = request.path, Pulse(request.path, link)
    pulse.start()
    with ExitStack() as last_words, ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))
        hardware, session = _open(request, stack, pulse)
        session.lock.show_presence()
        stack.enter_context(_logging_to(journal_folder(path) / LOG_NAME))
        test = session.journal.state()
        _report_recovery(test, report)
        rig = hardware.rig if hardware else test.rig
        checkpoints = Checkpoints(path, rig.storage.copy_to if rig else None)
        if hardware:
            if not hardware.stream.simulated:
                stack.enter_context(_awake())
            recorder = Recorder(session, hardware, checkpoints, report, requests, pulse)
            last_words.callback(recorder.annunciator.close, report.say)  # once it is free
            test = recorder.run()
        elif test.ended:
            write_last_page(path, test)
        session.journal.close()
        if not (link and link.orphaned) or test.ended:  # an orphan makes way for its successor
            write_last_checkpoint(path, checkpoints, seal=test.ended)
        if checkpoints.error:
            raise UserError(
                f"Every record is safe in the journal, but {path} could not be written: "
                f"{checkpoints.error}\nPut that right, then run `labapp record --resume` on it."
            )
        if checkpoints.copy_error:
            log.error("No second copy: %s", checkpoints.copy_error)
            report.say(f"The second copy is not up to date: {checkpoints.copy_error}")
        with pulse.in_the_driver():
            stack.close()
        if test.ended:
            remove_journal(path)
        elif link and link.orphaned and os.environ.get(DETACHED) and test.phase is Phase.RECORDING:
            DetachedProcess("labapp", "record", "--out", path, "--resume", "--by=labapp")
    return phase_of(test, has_recorder=False)


def _open(
    request: Request, stack: ExitStack, pulse: Pulse
) -> tuple[OpenHardware | None, TakenSession]:
    """With no hardware, only the last checkpoint is left to do."""
    try:
        if not request.resume:
            return open_new(request, stack)
        session = open_journal(request.path, stack)
        phase = session.journal.state().phase
        if phase is Phase.ENDED or (phase is Phase.PAUSED and request.restarted):
            return None, session
        return open_resumed(request, session.journal, stack, pulse), session
    except sqlite3.Error as error:
        raise UserError(
            f"Cannot write the journal of {request.path}: {error}. Is the disk full?"
        ) from error


def _report_recovery(test: TestState, report: Report) -> None:
    for event in takewhile(lambda event: not isinstance(event, Resumed), reversed(test.events)):
        if isinstance(event, Recovered):
            report.event(event)


class _LogFile(RotatingFileHandler):
    """Begins a new file if its own has been deleted."""

    def emit(self, record: logging.LogRecord) -> None:
        if self.stream and not Path(self.baseFilename).exists():
            with suppress(OSError):
                self.stream.close()
            self.stream = None
        super().emit(record)


@contextmanager
def _logging_to(file: Path) -> Iterator[None]:
    handler = _LogFile(file, maxBytes=10**6, backupCount=3, encoding="utf-8")
    handler.setFormatter(
        logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S%z")
    )
    logging.raiseExceptions = False  # a full disk has its own alarm
    logging.captureWarnings(True)  # NI's driver reports some conditions as warnings
    # Named, so that no other library's chatter, with any address in it, reaches the session.
    loggers = [logging.getLogger(name) for name in ("labapp", "labapp_drivers", "py.warnings")]
    for logger in loggers:
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
        logging.captureWarnings(False)
        with suppress(OSError):
            handler.close()


@contextmanager
def _awake() -> Iterator[None]:
    from wakepy import keep

    with keep.running(on_fail="pass") as mode:
        if not mode.active:
            log.warning("Could not keep the PC awake. Turn sleep off in its power settings.")
        yield
