"""Opening the window, or saying why it cannot open."""

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from labapp.core import UserError

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

_ADVICE = """
If this computer has a screen, install Qt's system libraries. On Debian or Ubuntu:
  sudo apt install libegl1 libgl1 libdbus-1-3 libfontconfig1 libxkbcommon-x11-0 libxcb-cursor0 \\
      libxcb-icccm4 libxcb-keysyms1 libxcb-shape0
To record with no window:
  labapp record --out test.h5"""


def launch(workspace: Path | None, replay: Path | None = None, speed: float = 1.0) -> int:
    """Run the window until it is closed, and return the exit status."""
    application = _application()

    from PySide6.QtCore import QTimer

    from labapp.gui.mishaps import errors_reported
    from labapp.gui.window import MainWindow
    from labapp.rig import Workspace

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the recorder is detached, so this costs nothing
    window = MainWindow(Workspace.find(workspace))
    window.show()
    with errors_reported(window, window.workspace.window_log):
        QTimer.singleShot(0, lambda: window.replay(replay, speed) if replay else window.pick_up())
        return application.exec()


def _application() -> "QApplication":
    try:
        from PySide6.QtCore import QtMsgType, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise UserError(f"The window cannot open: {error}.{_ADVICE}") from error

    def explain(kind: QtMsgType, _context: object, message: str) -> None:
        if kind is not QtMsgType.QtFatalMsg:
            return
        # Qt would abort the process as soon as this returns.
        has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        cause = "Qt could not use the display" if has_display else "there is no display"
        print(f"labapp: The window cannot open: {cause}.{_ADVICE}", file=sys.stderr, flush=True)
        os._exit(2)

    qInstallMessageHandler(explain)
    application = QApplication(["labapp"])
    qInstallMessageHandler(None)
    return application
