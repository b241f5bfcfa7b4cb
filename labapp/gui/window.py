"""The main window: which test is shown, and starting and stopping the recorder."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QSettings, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QMainWindow, QStackedWidget

from labapp.core import UserError
from labapp.gui.actions import Actions
from labapp.gui.console.page import Console
from labapp.gui.dialogs import ask, tell
from labapp.gui.forms.calibration import CalibrationForm
from labapp.gui.forms.messages import MessagesForm
from labapp.gui.forms.new_test import NewTestForm
from labapp.gui.forms.rig_setup import RigSetupForm
from labapp.gui.review import trying as review
from labapp.gui.review.compare import compare
from labapp.gui.review.home import Home
from labapp.gui.review.surges import SurgeTrainingForm
from labapp.gui.starter import Starter
from labapp.gui.theme import DARK, LIGHT
from labapp.gui.timeline import Timeline
from labapp.gui.widgets import label
from labapp.recorder.client import is_recording, status_of
from labapp.rig import AlarmSettings, Workspace
from labapp.session import has_journal, is_session, open_session

# A seed whose first flashover comes early. The chamber and the warning are the ordinary ones.
DEMO_SEED, DEMO_SPEED = 19, 60
_REPLAY_SPEED = 100.0
_TICK_MS = 100


class MainWindow(QMainWindow):
    """Shows the first page, or one test."""

    def __init__(self, workspace: Workspace, demo_speed: float = DEMO_SPEED) -> None:
        super().__init__()
        self.workspace, self._demo_speed = workspace, demo_speed
        self.memory = QSettings(str(workspace.root / ".window.ini"), QSettings.Format.IniFormat)
        system_dark = QApplication.styleHints().colorScheme() is Qt.ColorScheme.Dark
        self.theme = DARK if self.memory.value("dark", system_dark, bool) else LIGHT
        self.theme.apply()
        self.console: Console | None = None
        self.starter = Starter()
        self.starter.running.connect(self._attach)
        self.starter.exited.connect(self._recorder_exited)
        self._may_close = False

        self.do = Actions(
            self,
            home=self._go_home,
            open=self._choose_file,
            report=lambda: review.make_report(self, self._shown.timeline.path),
            export=self._export,
            picture=lambda: self._shown.save_picture(),
            quit=self.close,
            demo=lambda: self.record(
                "demo", "--seed", DEMO_SEED, "--speed", demo_speed, "--duration", "4h"
            ),
            start=lambda: self._form(
                lambda: NewTestForm(self, workspace, self._last_rig, self._start)
            ),
            pause=lambda: ask(
                self,
                "Nothing is recorded, and no alarm is given, while the test is paused.",
                "Pause",
                lambda: self._shown.command("pause"),
            ),
            resume=lambda: self._launch(self._shown.timeline.path, "--resume"),
            end=self._ask_to_end,
            note=lambda: self._shown.logbook.note.click(),
            salinity=lambda: self._shown.logbook.salinity.click(),
            limits=lambda: review.edit_limits(
                self._shown, lambda path, alarms: self.replay(path, alarms=alarms)
            ),
            replay=lambda: self.replay(self._shown.timeline.path),
            setup=lambda: self._form(
                lambda: RigSetupForm(self, workspace, self._last_rig, self.theme, self._rig_saved)
            ),
            calibrate=lambda: self._form(lambda: CalibrationForm(self, workspace, self._last_rig)),
            messages=lambda: self._form(lambda: MessagesForm(self, workspace.calibration)),
            study=lambda: self._form(
                lambda: review.study_form(self, self._shown.timeline, workspace)
            ),
            surges=lambda: self._form(
                lambda: SurgeTrainingForm(
                    self, workspace, self.console.timeline.path if self.console else None
                )
            ),
            dark=self._change_theme,
            full=lambda: self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen),
        )
        self.home = Home(workspace, [self.do[name] for name in ("demo", "start", "setup", "open")])
        self.home.opened.connect(self.open_session)
        self.home.compared.connect(lambda paths: compare(self, paths, self.theme))
        self._pages = QStackedWidget()
        self._pages.addWidget(self.home)
        self.setCentralWidget(self._pages)
        self.statusBar().addPermanentWidget(label(f"Workspace: {workspace.root}"))
        self.setAcceptDrops(True)
        self.setWindowIcon(QIcon(str(Path(__file__).with_name("icon.svg"))))
        self.resize(1340, 700)
        if geometry := self.memory.value("geometry"):
            self.restoreGeometry(geometry)
        self._go_home()
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._tick)
        self._timer.start()

    def pick_up(self) -> None:
        """Attach to a test that is being recorded, or offer to resume the last unfinished one."""
        unfinished = [path for path in self.workspace.session_paths() if has_journal(path)]
        if last := self.memory.value("unfinished"):  # it may be outside the workspace
            unfinished.insert(0, Path(str(last)))
        for path in sorted(unfinished, key=lambda path: not is_recording(path)):
            with suppress(UserError), open_session(path) as session:
                if (status := status_of(session)) != "ended":
                    self._show(path, live=True)
                    if status == "paused":
                        ask(
                            self,
                            f"The test {path.name} has not ended, and is not being recorded.",
                            "Resume it",
                            self.do["resume"].trigger,
                        )
                    return

    def open_session(self, path: Path) -> None:
        """Show a session: as it stands if its test has not ended, and otherwise as a replay."""
        self._show(path, live=has_journal(path))

    def replay(
        self, path: Path, speed: float = _REPLAY_SPEED, alarms: AlarmSettings | None = None
    ) -> None:
        """Replay a session from its start."""
        self._show(path, False, speed, alarms)

    def record(self, label: str, *options: object) -> None:
        """Start a recorder on a new session, and show it once it runs."""
        try:
            self.workspace.prepare()
            path = self.workspace.new_session(label, datetime.now().astimezone())
            self._launch(path, "--workspace", self.workspace.root, *options)
        except OSError as error:
            tell(self, f"Cannot record in {self.workspace.sessions}: {error.strerror}.")

    def close_for_good(self) -> None:
        """Close without asking. A recorder goes on."""
        self._may_close = True
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.console and self.console.phase == "recording" and not self._may_close:
            event.ignore()
            text = (
                "Recording and alarms go on after the window closes. Open labapp again to "
                "see the test."
            )
            ask(self, text, "Close the window", lambda: QTimer.singleShot(0, self.close_for_good))
            return
        self._timer.stop()
        self._drop_console()
        self.memory.setValue("geometry", self.saveGeometry())
        self.memory.sync()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasUrls())

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_files([Path(url.toLocalFile()) for url in event.mimeData().urls()])

    @property
    def _shown(self) -> Console:
        assert self.console is not None
        return self.console

    @property
    def _last_rig(self) -> str:
        return str(self.memory.value("rig", ""))

    def _enable_actions(self) -> None:
        phase = self.console.phase if self.console else ""
        busy, idle = (
            phase == "recording" or bool(self.starter.starting),
            phase in ("paused", "lost"),
        )
        is_open = phase == "recording" or idle
        self.do.enable(
            home=bool(phase),
            **dict.fromkeys(("export", "report", "picture", "study"), bool(phase)),
            **dict.fromkeys(("demo", "start", "setup", "calibrate"), not busy),
            pause=phase == "recording",
            resume=idle and not busy,
            **dict.fromkeys(("end", "note", "salinity"), is_open),
            limits=bool(phase),
            replay=phase in ("paused", "ended"),
        )

    def _launch(self, path: Path, *options: object) -> None:
        self.starter.start(path, *options)
        self.memory.setValue("unfinished", str(path))
        self.statusBar().showMessage("Starting the recorder…")
        self._enable_actions()

    def _tick(self) -> None:
        self.starter.poll()
        (self.console or self.home).tick()

    def _attach(self, path: Path) -> None:
        self.statusBar().clearMessage()
        if not (self.console and self.console.timeline.live and self.console.timeline.path == path):
            self._show(path, live=True)

    def _recorder_exited(self, message: str) -> None:
        self._enable_actions()
        if message:
            self.statusBar().clearMessage()
            tell(self, message)

    def _show(
        self,
        path: Path,
        live: bool,
        speed: float = _REPLAY_SPEED,
        alarms: AlarmSettings | None = None,
    ) -> None:
        if self._beside(lambda other: other._show(path, live, speed, alarms)):
            return
        try:
            timeline = Timeline(path, live, alarms)
        except UserError as error:
            tell(self, str(error))
            return
        self._drop_console()
        self.console = Console(timeline, self.theme, self.memory, self.workspace, speed)
        self.console.phase_changed.connect(self._enable_actions)
        self._pages.setCurrentIndex(self._pages.addWidget(self.console))
        self.setWindowTitle(
            " — ".join(filter(None, [self.console.mark.text(), path.name, "labapp"]))
        )
        self._enable_actions()

    def _beside(self, do: "Callable[[MainWindow], object]") -> bool:
        """A test being recorded stays on screen, so anything else gets a window of its own."""
        if not (self.console and self.console.phase == "recording"):
            return False
        self.other = MainWindow(self.workspace, self._demo_speed)
        self.other.setParent(self, Qt.WindowType.Window)
        self.other.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.other.show()
        do(self.other)
        return True

    def _drop_console(self) -> None:
        if console := self.console:
            self.console = None
            console.leave()
            self._pages.removeWidget(console)
            console.deleteLater()

    def _go_home(self) -> None:
        if not self._beside(lambda _: None):
            self._drop_console()
            self.setWindowTitle("labapp")
            self.home.reload()
            self._enable_actions()

    def _form(self, make: Callable[[], QDialog]) -> None:
        try:
            self.workspace.prepare()
            make().open()
        except OSError as error:
            tell(self, f"Cannot use the workspace {self.workspace.root}: {error.strerror}.")

    def _start(self, rig: Path, options: list[object]) -> None:
        self.memory.setValue("rig", rig.name)
        self.record("test", *options)

    def _rig_saved(self, name: str) -> None:
        self.memory.setValue("rig", name)
        self.statusBar().showMessage(f"Saved {name}. Next: Rig > Calibrate, then New test.")

    def _ask_to_end(self) -> None:
        text = (
            "Ending seals the session: it cannot be resumed, and takes no more notes. To stop for "
            "a while, pause."
        )
        if self._shown.timeline.board.unsettled:
            text = f"A possible flashover is not settled. Do that first, in the logbook. {text}"
        ask(self, text, "End the test", self._end)

    def _end(self) -> None:
        self._shown.command("end")
        if not is_recording(path := self._shown.timeline.path):
            self.starter.start(path, "--resume")  # which now only seals it

    def _choose_file(self) -> None:
        names, _ = QFileDialog.getOpenFileNames(self, "Open", str(self.workspace.sessions))
        if names:
            self.open_files(list(map(Path, names)))

    def open_files(self, paths: list[Path]) -> None:
        """Open a session, or offer to import other files as one."""
        if is_session(paths[0]):
            self.open_session(paths[0])
            return
        from labapp.gui.forms.transfer import (
            ImportForm,  # it loads pandas, which would slow the start
        )

        self._form(lambda: ImportForm(self, paths, self.workspace, self._imported))

    def _imported(self, path: Path, remarks: list[str]) -> None:
        self.open_session(path)
        self.statusBar().showMessage(" ".join([f"Imported as {path.name}.", *remarks]))

    def _export(self) -> None:
        from labapp.gui.forms.transfer import ExportForm

        ExportForm(self, self._shown.timeline, self.statusBar().showMessage).open()

    def _change_theme(self) -> None:
        self.theme = LIGHT if self.theme is DARK else DARK
        self.theme.apply()
        self.memory.setValue("dark", self.theme is DARK)
        if self.console:
            self.console.restyle(self.theme)
