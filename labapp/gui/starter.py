"""Starting a recorder from the window, and hearing back from it."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from labapp.recorder.children import DetachedProcess
from labapp.recorder.client import is_recording, start_recorder


class Starter(QObject):
    """Follows the recorder that this window started last. The recorder does not depend on it."""

    running = Signal(Path)
    exited = Signal(str)  # with its message, if it refused or failed

    def __init__(self) -> None:
        super().__init__()
        self.child: DetachedProcess | None = None
        self.starting: Path | None = None

    def start(self, path: Path, *options: object) -> None:
        """Start `labapp record` on a session."""
        self.child, self.starting = start_recorder(path, *options), path

    def poll(self) -> None:
        """Look whether it has taken its session, or has gone."""
        if (path := self.starting) and is_recording(path):
            self.starting = None
            self.running.emit(path)
        if self.child and not self.child.running:
            complaint, never_ran = self.child.complaint(), bool(self.starting)
            self.child = self.starting = None
            if "labapp: " in complaint:
                self.exited.emit(complaint.rpartition("labapp: ")[2])
            else:  # a death during a test has an alarm of its own
                self.exited.emit(complaint.rpartition("\n")[2] if never_ran else "")
