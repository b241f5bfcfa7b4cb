"""The menu's other tasks. Each opens its form, and imports what is slow to load only then."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtWidgets import QDialog, QFileDialog, QMainWindow

from labapp.gui import dialogs
from labapp.gui.forms.calibration import CalibrationForm
from labapp.gui.forms.equipment import EquipmentForm
from labapp.gui.forms.messages import MessagesForm
from labapp.gui.forms.new_test import NewTestForm
from labapp.gui.forms.procedures import ProceduresForm
from labapp.gui.forms.rig_setup import RigSetupForm
from labapp.gui.jobs import Job
from labapp.gui.review.surges import SurgeTrainingForm
from labapp.gui.theme import Theme
from labapp.gui.wording import for_window
from labapp.rig import Sheet, Workspace
from labapp.session import is_session
from labapp.session.reader import DamagedSessionError
from labapp.testlog import Event
from labapp.workflows import files, integrity
from labapp.workflows.viewing.timeline import Timeline


class Tasks(QObject):
    """Rigs, files and research."""

    session_chosen = Signal(Path)

    def __init__(self, window: QMainWindow, workspace: Workspace, memory: QSettings) -> None:
        super().__init__(window)
        self._window, self._workspace, self._memory = window, workspace, memory
        self._say = window.statusBar().showMessage

    def new_test(self, start: Callable[[Sheet, list[object]], object]) -> None:
        """`start` is given the test sheet and the recorder's options."""

        def checked(rig: Path, sheet: Sheet, options: list[object]) -> None:
            self._memory.setValue("rig", rig.name)
            start(sheet, options)

        self._open(lambda: NewTestForm(self._window, self._workspace, self._last_rig, checked))

    def set_up_rig(self, theme: Theme) -> None:
        """Describe a real rig."""

        def saved(name: str) -> None:
            self._memory.setValue("rig", name)
            self._say(f"Saved {name}. Next: Rig > Calibrate, then New test.")

        form = (self._window, self._workspace)
        self._open(lambda: RigSetupForm(*form, self._last_rig, theme, saved))

    def calibrate(self) -> None:
        """Zero a rig's inputs and measure their gain."""
        self._open(lambda: CalibrationForm(self._window, self._workspace, self._last_rig))

    def equipment(self) -> None:
        """Set up a rig's outputs, meters and folders."""

        def make() -> EquipmentForm:
            form = EquipmentForm(self._window, self._workspace, self._last_rig)
            form.accepted.connect(lambda: self._memory.setValue("rig", form.rig_path.name))
            return form

        self._open(make)

    def procedures(self) -> None:
        """Edit the procedures."""
        self._open(lambda: ProceduresForm(self._window, self._workspace))

    def messages(self) -> None:
        """Say where alarms are sent."""
        self._open(lambda: MessagesForm(self._window, self._workspace.calibration))

    def choose_files(self) -> None:
        """Ask for a session to open, or for files to import."""
        names, _ = QFileDialog.getOpenFileNames(self._window, "Open", str(self._workspace.sessions))
        self.open_files(list(map(Path, names)))

    def open_files(self, paths: list[Path]) -> None:
        """Open a session, or offer to import other files as one."""
        if paths and is_session(paths[0]):
            self.session_chosen.emit(paths[0])
        elif paths:
            from labapp.gui.forms.importing import ImportForm

            self._open(lambda: ImportForm(self._window, paths, self._workspace, self._imported))

    def export(self, timeline: Timeline) -> None:
        """Write a test's records for other programs."""
        from labapp.gui.forms.exporting import ExportForm

        ExportForm(self._window, timeline, self._say).open()

    def report(self, path: Path) -> None:
        """Ask where to, and write the report."""
        if out := dialogs.save_as(self._window, path.with_suffix(".pdf"), "PDF (*.pdf)"):
            Job(
                self._window,
                "Writing the report…",
                lambda progress: files.report(path, out, progress),
                lambda _: self._say(f"Wrote {out}"),
            )

    def verify(self, path: Path) -> None:
        """Read a whole session, and say whether it is whole."""

        def read(_progress: object) -> str | None:
            try:
                return integrity.verify(path).text(path.name)
            except DamagedSessionError:
                return None

        def show(text: str | None) -> None:
            if text:
                dialogs.inform(self._window, text)
            else:
                self.offer_recovery(path)

        Job(self._window, "Reading the whole session…", read, show)

    def offer_recovery(self, path: Path) -> None:
        """Ask whether to rebuild a damaged session, and then open it."""

        def show(recovery: Event | None) -> None:
            self.session_chosen.emit(path)
            if recovery:
                dialogs.inform(self._window, recovery.text)

        dialogs.ask(
            self._window,
            f"{path.name} is damaged. labapp can save all of it that is sound, and log what is "
            "lost. The damaged files are kept beside it.",
            "Recover it",
            lambda: Job(self._window, "Recovering…", lambda _: integrity.recover(path), show),
        )

    def study(self, timeline: Timeline) -> None:
        """Compare forecasters on a test."""
        from labapp.gui.review.study import StudyForm

        self._open(lambda: StudyForm(self._window, timeline, self._workspace))

    def train_surges(self, path: Path | None) -> None:
        """Train a classifier of surge levels."""
        self._open(lambda: SurgeTrainingForm(self._window, self._workspace, path))

    @property
    def _last_rig(self) -> str:
        return str(self._memory.value("rig", ""))

    def _imported(self, path: Path, remarks: list[str]) -> None:
        self.session_chosen.emit(path)
        self._say(for_window(" ".join([f"Imported as {path.name}.", *remarks])))

    def _open(self, make: Callable[[], QDialog]) -> None:
        try:
            self._workspace.prepare()
            make().open()
        except OSError as error:
            text = f"Cannot use the workspace {self._workspace.root}: {error.strerror}."
            dialogs.tell(self._window, text)
