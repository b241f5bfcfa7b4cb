"""Long work on a thread, with progress and a Cancel button."""

import logging
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QProgressDialog, QWidget

from labapp.core import UserError
from labapp.gui.dialogs import tell
from labapp.gui.widgets import label

Result = TypeVar("Result")
Progress = Callable[[int, int], object]

log = logging.getLogger(__name__)


class _CancelledError(Exception):
    pass


class Job(Generic[Result]):
    """Runs `work`, then gives its result to `then` on the window's thread. Plots keep moving."""

    def __init__(
        self,
        parent: QWidget,
        text: str,
        work: Callable[[Progress], Result],
        then: Callable[[Result], object],
        failed: Callable[[str], object] | None = None,
    ) -> None:
        self._then, self._failed = then, failed or (lambda text: tell(parent, text))
        self._results: list[Result] = []
        self._error, self._percent = "", 0
        self._cancelled = threading.Event()
        self._dialog = QProgressDialog(
            "", "Cancel", 0, 0, parent, minimumDuration=400, autoReset=False
        )
        self._dialog.setLabel(label(text))
        self._dialog.setWindowTitle("labapp")
        self._dialog.setWindowModality(Qt.WindowModality.NonModal)
        self._dialog.canceled.connect(self._cancelled.set)
        if text:
            self._dialog.setValue(0)
        else:  # work in the background, which nobody is waiting for
            self._dialog.reset()
        self._thread = threading.Thread(target=self._run, args=(work,), name="job", daemon=True)
        self._timer = QTimer(self._dialog, interval=50)
        self._timer.timeout.connect(lambda: self._poll())  # the lambda keeps this object alive
        self._thread.start()
        self._timer.start()

    def _run(self, work: Callable[[Progress], Result]) -> None:
        try:
            self._results.append(work(self._progress))
        except _CancelledError:
            pass
        except (UserError, OSError) as error:
            self._error = str(error)
        except Exception as error:
            log.exception("A job failed")
            self._error = (
                f"That failed unexpectedly: {error!r}. Help > About names the log to send."
            )

    def _progress(self, done: int, total: int) -> None:
        if self._cancelled.is_set():
            raise _CancelledError
        self._percent = 100 * done // max(total, 1)

    def _poll(self) -> None:
        if self._thread.is_alive():
            if self._percent and self._dialog.isVisible():
                self._dialog.setMaximum(100)
                self._dialog.setValue(self._percent)
            return
        self._timer.stop()
        self._dialog.hide()
        self._dialog.deleteLater()
        if self._error:
            self._failed(self._error)
        elif self._results and not self._cancelled.is_set():
            self._then(self._results[0])
