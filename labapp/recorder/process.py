"""A recorder's life: open the session, run, and leave the file up to date."""

import logging
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from threadpoolctl import threadpool_limits

from labapp.core import UserError
from labapp.recorder.logkeeper import Report
from labapp.recorder.loop import Recorder
from labapp.recorder.opening import Request, open_journal, open_new, open_resumed
from labapp.recorder.sealing import remove_journal, write_last_checkpoint
from labapp.recorder.storage.checkpoints import Checkpoints
from labapp.session import LOG_NAME, journal_folder

log = logging.getLogger(__name__)


def record(request: Request, report: Report, interrupted: threading.Event) -> bool:
    """Record until the test ends (return True) or is paused. Setting `interrupted` pauses it.

    `report` is given the number of records that are safe on disk, and the new events.
    """
    path = request.path
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))
        try:
            if request.resume:
                journal, lock = open_journal(path, stack)
                # If it has ended, only the sealing was cut short.
                hardware = None if journal.state().ended else open_resumed(request, journal, stack)
            else:
                hardware, journal, lock = open_new(request, stack)
        except sqlite3.Error as error:
            raise UserError(
                f"Cannot write the journal of {path}: {error}. Is the disk full?"
            ) from error
        lock.show_presence()
        stack.enter_context(_logging_to(journal_folder(path) / LOG_NAME))
        rig = hardware.rig if hardware else journal.header.rig
        checkpoints = Checkpoints(path, rig.storage.copy_to if rig else None)
        ended = True
        if hardware:
            if not hardware.stream.simulated:
                stack.enter_context(_awake())
            ended = Recorder(path, hardware, journal, lock, checkpoints, report).run(interrupted)
        journal.close()
        write_last_checkpoint(path, checkpoints, seal=ended)
        if checkpoints.copy_error:
            log.error("No second copy: %s", checkpoints.copy_error)
    if checkpoints.error:
        raise UserError(
            f"Every record is safe in the journal, but {path} could not be written: "
            f"{checkpoints.error}\nPut that right, then run `labapp record --resume` on it."
        )
    if ended:
        remove_journal(path)
    if checkpoints.copy_error:
        report.say(f"The second copy is not up to date: {checkpoints.copy_error}")
    return ended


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
