"""The main window: which test is shown, and starting and stopping the recorder."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction, QCloseEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QMainWindow, QStackedWidget

from labapp.gui.console import Console
from labapp.gui.dialogs import ask, tell
from labapp.gui.home import Home
from labapp.gui.theme import DARK, LIGHT
from labapp.gui.timeline import Timeline
from labapp.gui.widgets import label
from labapp.recorder.children import Child
from labapp.recorder.client import is_recording, start_recorder
from labapp.records import UserError
from labapp.rig import Workspace

# A seed whose first flashover comes early. The chamber and the warning are the ordinary ones.
DEMO_SEED, DEMO_SPEED = 0, 60
_TICK_MS = 100


class MainWindow(QMainWindow):
    """Shows the first page, or one test."""

    def __init__(self, workspace: Workspace, demo_speed: float = DEMO_SPEED) -> None:
        super().__init__()
        self.setWindowTitle("labapp")
        self.workspace, self._demo_speed = workspace, demo_speed
        dark = QApplication.styleHints().colorScheme() is Qt.ColorScheme.Dark
        self.theme = DARK if dark else LIGHT
        self.theme.apply()
        self.console: Console | None = None
        self.recorder: Child | None = None
        self._starting: Path | None = None
        self._may_close = False

        self._bar = self.addToolBar("Test")
        self._bar.setMovable(False)
        self.demo = self._action(
            "Run a demo", "A simulated test, sped up: a flashover within two minutes.", self._demo
        )
        self.start = self._action("New test…", "Record a test on one of your rigs.", self._new_test)
        self.open = self._action("Open…", "Replay a session.", self._choose_session)
        self.pause = self._action("Pause", "Stop recording for now.", self._ask_pause)
        self.resume = self._action("Resume", "Carry this test on.", self._resume)
        self.end = self._action("End test…", "Stop for good, and seal the session.", self._ask_end)
        self.replay_this = self._action("Replay", "Replay this test.", self._replay_this)

        self.home = Home([self.demo, self.start, self.open])
        self._pages = QStackedWidget()
        self._pages.addWidget(self.home)
        self.setCentralWidget(self._pages)
        self.statusBar().addPermanentWidget(label(f"Workspace: {workspace.root}"))
        self.resize(1340, 700)
        self._enable_actions()
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._tick)
        self._timer.start()

    def pick_up(self) -> None:
        """Attach to a test of this workspace that is being recorded."""
        for journal in sorted(self.workspace.sessions.glob("*.h5.journal"), reverse=True):
            if is_recording(path := journal.with_suffix("")):
                self.open_session(path)
                return

    def open_session(self, path: Path) -> None:
        """Show a session: live if it is being recorded, and otherwise as a replay."""
        self._show(path, is_recording(path), 100.0)

    def replay(self, path: Path, speed: float) -> None:
        """Replay a session from its start."""
        self._show(path, False, speed)

    def record(self, label: str, *options: object) -> None:
        """Start a recorder on a new session, and show it once it runs."""
        try:
            self.workspace.prepare()
            self._launch(self.workspace.new_session(label, datetime.now().astimezone()), *options)
        except OSError as error:
            tell(self, f"Cannot record in {self.workspace.sessions}: {error.strerror}.")

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.console and self.console.status == "recording" and not self._may_close:
            event.ignore()
            text = "Recording goes on after the window closes. Open labapp again to see the test."
            ask(self, text, "Close the window", lambda: QTimer.singleShot(0, self.close_for_good))
            return
        self._timer.stop()
        self._drop_console()

    def close_for_good(self) -> None:
        """Close without asking. A recorder goes on."""
        self._may_close = True
        self.close()

    def _action(self, text: str, tip: str, slot: Callable[[], object]) -> QAction:
        action = QAction(text, self, toolTip=tip)
        action.triggered.connect(lambda: slot())
        self._bar.addAction(action)
        return action

    def _enable_actions(self) -> None:
        status = self.console.status if self.console else ""
        for action in (self.demo, self.start, self.open):
            action.setEnabled(status != "recording" and not self._starting)
        self.pause.setVisible(status == "recording")
        self.end.setVisible(status == "recording")
        self.resume.setVisible(status in ("paused", "lost") and not self._starting)
        self.replay_this.setVisible(status in ("paused", "ended"))

    def _launch(self, path: Path, *options: object) -> None:
        self.recorder, self._starting = start_recorder(path, *options), path
        self.statusBar().showMessage("Starting the recorder…")
        self._enable_actions()

    def _tick(self) -> None:
        if self._starting and is_recording(self._starting):
            path, self._starting = self._starting, None
            self.statusBar().clearMessage()
            self._show(path, True, 1.0)
        if self.recorder and not self.recorder.running:
            complaint, self.recorder, self._starting = self.recorder.complaint(), None, None
            self.statusBar().clearMessage()
            self._enable_actions()
            if "labapp: " in complaint:
                tell(self, complaint.rpartition("labapp: ")[2])
            elif complaint:
                tell(self, "The recorder stopped: " + complaint.rpartition("\n")[2])
        if self.console:
            self.console.tick()

    def _show(self, path: Path, live: bool, speed: float) -> None:
        try:
            timeline = Timeline(path, live)
        except UserError as error:
            tell(self, str(error))
            return
        self._drop_console()
        self.console = Console(timeline, self.theme, speed)
        self.console.status_changed.connect(self._enable_actions)
        self._pages.setCurrentIndex(self._pages.addWidget(self.console))
        self.setWindowTitle(
            " — ".join(filter(None, [self.console.mark.text(), path.name, "labapp"]))
        )
        self._enable_actions()

    def _drop_console(self) -> None:
        if console := self.console:
            self.console = None
            console.timeline.close()
            self._pages.removeWidget(console)
            console.deleteLater()

    def _demo(self) -> None:
        self.record("demo", "--seed", DEMO_SEED, "--speed", self._demo_speed, "--duration", "4h")

    def _new_test(self) -> None:
        self.workspace.prepare()
        rig, _ = QFileDialog.getOpenFileName(
            self, "Rig file", str(self.workspace.calibration), "*.toml"
        )
        if rig:
            self.record("test", "--rig", rig)

    def _choose_session(self) -> None:
        name, _ = QFileDialog.getOpenFileName(self, "Open", str(self.workspace.sessions), "*.h5")
        if name:
            self.open_session(Path(name))

    def _ask_pause(self) -> None:
        if console := self.console:
            text = "Nothing is recorded, and no alarm is given, while the test is paused."
            ask(self, text, "Pause", lambda: console.command("pause"))

    def _ask_end(self) -> None:
        if console := self.console:
            text = "Ending seals the session, and it cannot be resumed. To stop for a while, pause."
            ask(self, text, "End the test", lambda: console.command("end"))

    def _resume(self) -> None:
        if self.console:
            self._launch(self.console.timeline.path, "--resume")

    def _replay_this(self) -> None:
        if self.console:
            self.replay(self.console.timeline.path, 100.0)
