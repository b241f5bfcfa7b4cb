"""An error that nobody foresaw is shown once, and goes into a log that can be sent."""

import logging
import platform
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from labapp import __version__
from labapp.gui import dialogs

log = logging.getLogger(__name__)


class _Reporter(QObject):
    happened = Signal(str)  # from any thread

    def __init__(self, window: QWidget, file: Path) -> None:
        super().__init__(window)
        self._window, self._file = window, file
        self._places: set[object] = set()
        self.happened.connect(self._show)

    def take(
        self, kind: type[BaseException], error: BaseException | None, trace: TracebackType | None
    ) -> None:
        """An error in the window's refresh comes ten times a second, so each place tells once."""
        place = (kind, *((frame.filename, frame.lineno) for frame in traceback.extract_tb(trace)))
        if place not in self._places:
            self._places.add(place)
            with suppress(OSError):
                self._file.parent.mkdir(parents=True, exist_ok=True)
            log.error("labapp %s on %s", __version__, platform.platform(), exc_info=error)
            self.happened.emit(repr(error)[:300])

    def _show(self, text: str) -> None:
        dialogs.tell(
            self._window,
            f"Something unexpected went wrong in the window: {text}\n\nA running test goes "
            f"on being "
            "recorded and watched, but what you see may be out of date. Close the window and open "
            f"it again.\n\nPlease send this log to whoever looks after labapp: {self._file}",
        )


@contextmanager
def errors_reported(window: QWidget, file: Path) -> Iterator[None]:
    """Report the errors of the window and of its threads."""
    handler = RotatingFileHandler(file, "a", 10**6, backupCount=1, encoding="utf-8", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s %(message)s"))
    reporter, logger = _Reporter(window, file), logging.getLogger("labapp.gui")
    before = sys.excepthook, threading.excepthook
    sys.excepthook = reporter.take
    threading.excepthook = lambda of: reporter.take(of.exc_type, of.exc_value, of.exc_traceback)
    logger.addHandler(handler)
    try:
        yield
    finally:
        sys.excepthook, threading.excepthook = before
        logger.removeHandler(handler)
        handler.close()
