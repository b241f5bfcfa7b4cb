"""The main window: which page and which test is shown."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QSettings, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QApplication, QMainWindow, QStackedWidget

from labapp.core import UserError
from labapp.gui.actions import Actions
from labapp.gui.alarm_bar import AlarmBar
from labapp.gui.console.page import Console
from labapp.gui.control import Control
from labapp.gui.dialogs import ask, tell
from labapp.gui.forms.form import Form
from labapp.gui.help import Manual, about
from labapp.gui.operator_name import Operator
from labapp.gui.review.compare import compare
from labapp.gui.review.home import Home
from labapp.gui.review.trying import edit_limits
from labapp.gui.tasks import Tasks
from labapp.gui.theme import DARK, LIGHT
from labapp.gui.widgets import clipped_label, column, fit_screen
from labapp.rig import AlarmSettings, Sheet, Workspace
from labapp.session.reader import DamagedSessionError
from labapp.testlog import Phase, entries
from labapp.workflows.review import opens_live, unfinished
from labapp.workflows.start import DEMO_SPEED, demo_options
from labapp.workflows.viewing.permissions import usable_actions
from labapp.workflows.viewing.timeline import Timeline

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
        self.operator = Operator(self.memory)
        self.control = Control(self, workspace, self.operator, self.memory)
        self.control.running.connect(self._attach)
        self.control.changed.connect(self._enable_actions)
        self.tasks = Tasks(self, workspace, self.memory)
        self.tasks.session_chosen.connect(self.open_session)
        self._may_close = False

        self.do = self._actions()
        self.home = Home(workspace, [self.do[name] for name in ("demo", "start", "setup", "open")])
        self.home.opened.connect(self.open_session)
        self.home.compared.connect(lambda paths: compare(self, paths, self.theme))
        self._pages = QStackedWidget()
        self._pages.addWidget(self.home)
        self.alarm_bar = AlarmBar(workspace, self.operator)
        self.alarm_bar.chosen.connect(self._show_live_test)
        if last := self.control.last_started:
            self.alarm_bar.tests.follow(last)
        self.setCentralWidget(column(self.alarm_bar, self._pages))
        where = clipped_label(f"Workspace: {workspace.root}")
        where.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.statusBar().addWidget(where, 1)
        self.statusBar().addPermanentWidget(self.operator)
        self.setAcceptDrops(True)
        self.setWindowIcon(QIcon(str(Path(__file__).with_name("icon.svg"))))
        self.resize(1340, 700)
        if geometry := self.memory.value("geometry"):
            self.restoreGeometry(geometry)
        fit_screen(self)
        self._go_home()
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._tick)
        self._timer.start()

    def pick_up(self) -> None:
        """Attach to a test that is being recorded, or offer to resume the last unfinished one."""
        if found := unfinished(self.workspace, self.control.last_started):
            path, phase = found
            self._show(path, live=True)
            if phase is not Phase.RECORDING:
                text = f"The test {path.name} has not ended, and is not being recorded."
                ask(self, text, "Resume it", lambda: self.control.resume(self._shown.timeline))

    def open_session(self, path: Path) -> None:
        """Show a session: as it stands if its test has not ended, and otherwise as a replay."""
        self._show(path, live=opens_live(path))

    def replay(
        self, path: Path, speed: float = _REPLAY_SPEED, alarms: AlarmSettings | None = None
    ) -> None:
        """Replay a session from its start."""
        self._show(path, False, speed, alarms)

    def close_for_good(self) -> None:
        """Close without asking. A recorder goes on."""
        self._may_close = True
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._recording and not self._may_close:
            event.ignore()
            text = (
                "Recording and alarms go on after the window closes. Open labapp again to "
                "see the test."
            )
            ask(self, text, "Close the window", lambda: QTimer.singleShot(0, self.close_for_good))
            return
        self._timer.stop()
        self.alarm_bar.tests.close()
        for other in self.findChildren(MainWindow):
            other.close_for_good()
        self._drop_console()
        self.memory.setValue("geometry", self.saveGeometry())
        self.memory.sync()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasUrls())

    def dropEvent(self, event: QDropEvent) -> None:
        self.tasks.open_files([Path(url.toLocalFile()) for url in event.mimeData().urls()])

    def _actions(self) -> Actions:
        control, tasks = self.control, self.tasks
        return Actions(
            self,
            home=self._go_home,
            open=tasks.choose_files,
            report=lambda: tasks.report(self._shown.timeline.path),
            export=lambda: tasks.export(self._shown.timeline),
            verify=lambda: tasks.verify(self._shown.timeline.path),
            picture=lambda: self._shown.save_picture(),
            quit=self.close,
            demo=lambda: control.record("demo", *demo_options(self._demo_speed)),
            start=lambda: tasks.new_test(self._start),
            switch_off=lambda: control.switch_off(self._shown.timeline),
            pause=lambda: control.pause(self._shown.timeline),
            resume=lambda: control.resume(self._shown.timeline),
            end=lambda: control.end(self._shown.timeline),
            note=lambda: self._shown.logbook.open_form(entries.Note),
            salinity=lambda: self._shown.logbook.open_form(entries.SalinityStep),
            limits=lambda: edit_limits(
                self._shown, self.operator, lambda path, alarms: self.replay(path, alarms=alarms)
            ),
            replay=lambda: self.replay(self._shown.timeline.path),
            setup=lambda: tasks.set_up_rig(self.theme),
            calibrate=tasks.calibrate,
            equipment=tasks.equipment,
            procedures=tasks.procedures,
            messages=tasks.messages,
            manual=lambda: Manual(self).show(),
            about=lambda: about(self, self.workspace.window_log),
            study=lambda: tasks.study(self._shown.timeline),
            surges=lambda: tasks.train_surges(self.console.timeline.path if self.console else None),
            dark=self._change_theme,
            full=lambda: self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen),
        )

    @property
    def _shown(self) -> Console:
        assert self.console is not None
        return self.console

    @property
    def _recording(self) -> bool:
        return bool(self.console and self.console.watch.recording)

    @property
    def _has_open_form(self) -> bool:
        return any(form.isVisible() and form.isModal() for form in self.findChildren(Form))

    @property
    def _shown_live(self) -> Path | None:
        live = self.console and self.console.timeline.live
        return self._shown.timeline.path.resolve() if live else None

    def _enable_actions(self) -> None:
        shown = (self.console.timeline, self.console.watch) if self.console else None
        self.do.enable(usable_actions(shown, self.control.starting))

    def _tick(self) -> None:
        self.control.poll()
        # A window beside another leaves the sound to that one.
        self.alarm_bar.tick(self._shown_live, self.theme, may_sound=self.parent() is None)
        (self.console or self.home).tick()
        shown = self.console.timeline if self.console else None
        if shown and shown.live and shown.outdated and not self._has_open_form:
            with suppress(UserError):  # the old view serves until it can be read again
                self._present(Timeline(shown.path, live=True), _REPLAY_SPEED)

    def _show_live_test(self, path: Path) -> None:
        main = self.parent()
        if isinstance(main, MainWindow) and main._shown_live == path:
            self.close()
        else:
            self._show(path, live=True)

    def _start(self, sheet: Sheet, options: list[object]) -> None:
        self.operator.remember(sheet.operator)
        self.control.record(sheet.name or "test", *options)

    def _attach(self, path: Path) -> None:
        if self._shown_live != path.resolve():
            self._show(path, live=True)

    def _show(
        self,
        path: Path,
        live: bool,
        speed: float = _REPLAY_SPEED,
        alarms: AlarmSettings | None = None,
    ) -> None:
        if not self._beside(lambda other: other._open_here(path, live, speed, alarms)):
            self._open_here(path, live, speed, alarms)

    def _open_here(
        self, path: Path, live: bool, speed: float, alarms: AlarmSettings | None
    ) -> None:
        try:
            self._present(Timeline(path, live, alarms), speed)
        except DamagedSessionError:
            self.tasks.offer_recovery(path)
        except UserError as error:
            tell(self, str(error))

    def _present(self, timeline: Timeline, speed: float) -> None:
        path = timeline.path
        self.alarm_bar.tests.follow(path)
        self._drop_console()
        console = Console(timeline, self.theme, self.memory, self.workspace, self.operator, speed)
        self.console = console
        console.phase_changed.connect(self._enable_actions)
        self._pages.setCurrentIndex(self._pages.addWidget(console))
        self.setWindowTitle(" — ".join(filter(None, [console.mark.text(), path.name, "labapp"])))
        self._enable_actions()

    def _beside(self, do: "Callable[[MainWindow], object]") -> bool:
        """A test being recorded stays on screen, so anything else gets a window of its own."""
        if not self._recording:
            return False
        self.other = MainWindow(self.workspace, self._demo_speed)
        self.other.setParent(self, Qt.WindowType.Window)
        self.other.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if live := self._shown_live:
            self.other.alarm_bar.tests.follow(live)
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

    def _change_theme(self) -> None:
        self.theme = LIGHT if self.theme is DARK else DARK
        self.theme.apply()
        self.memory.setValue("dark", self.theme is DARK)
        if self.console:
            self.console.restyle(self.theme)
