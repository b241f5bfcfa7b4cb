"""Starting, pausing, resuming and ending a test from the window."""

from pathlib import Path

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtWidgets import QMainWindow

from labapp.core import UserError
from labapp.gui.dialogs import tell
from labapp.gui.forms.commands import ReasonForm
from labapp.gui.operator_name import Operator
from labapp.rig import Workspace
from labapp.testlog.commands import End, Enter, Pause
from labapp.testlog.entries import SwitchOff
from labapp.workflows import log
from labapp.workflows.start import Launch
from labapp.workflows.viewing.timeline import Timeline

_PAUSE = (
    "Nothing is recorded, and no alarm is given, while the test is paused. To switch the voltage "
    "off you need no pause: use Switch off."
)
_SWITCH_OFF = (
    "This only announces it: switch the voltage off within 10 min, and that raises no alarm. "
    "Recording goes on, and the energised time stands until the voltage is back."
)
_END = (
    "Ending seals the session, and it cannot be resumed. It still takes notes, inspections and "
    "verdicts. To stop for a while, pause."
)
_UNSETTLED = "A possible flashover is not settled. You can still do that afterwards."


class Control(QObject):
    """Follows the recorder that this window started last. The recorder does not depend on it."""

    running = Signal(Path)
    changed = Signal()  # a recorder is being started, or has gone

    def __init__(
        self, window: QMainWindow, workspace: Workspace, operator: Operator, memory: QSettings
    ) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace
        self._operator, self._memory = operator, memory
        self.launch: Launch | None = None

    @property
    def starting(self) -> bool:
        """Whether a recorder has been started and has not taken its session yet."""
        return bool(self.launch and self.launch.starting)

    @property
    def last_started(self) -> Path | None:
        """The test that this workspace's window started or resumed last."""
        return Path(str(name)) if (name := self._memory.value("unfinished")) else None

    def record(self, label: str, *options: object) -> None:
        """Start a recorder on a new session."""
        try:
            self._follow(Launch.new_test(self._workspace, label, *options))
        except UserError as error:
            tell(self._window, str(error))

    def resume(self, timeline: Timeline) -> None:
        """Carry a test on."""
        self._follow(Launch.resume(timeline.path, self._operator.name))

    def pause(self, timeline: Timeline) -> None:
        """Ask who and why, and pause. With the voltage on, Enter alone does not do it."""
        under_voltage = log.pause_needs_consent(timeline.path, timeline.log)
        action, text = "Pause", _PAUSE
        if under_voltage:
            action, text = "Pause with the voltage on", f"THE VOLTAGE IS ON. {_PAUSE}"
        about = (self._window, timeline, self._operator)
        form = ReasonForm(*about, action, text, Pause, with_voltage_on=under_voltage)
        form.ok.setDefault(not under_voltage)
        form.open()

    def switch_off(self, timeline: Timeline) -> None:
        """Ask who and why, and announce a switch-off."""
        form = (self._window, timeline, self._operator)
        ReasonForm(*form, "Announce a switch-off", _SWITCH_OFF, Enter, entry=SwitchOff()).open()

    def end(self, timeline: Timeline) -> None:
        """Ask who and why, and end."""
        text = f"{_END} {_UNSETTLED}" if timeline.log.flashovers.unsettled else _END
        form = ReasonForm(self._window, timeline, self._operator, "End the test", text, End)
        form.ok.setDefault(False)  # Enter alone must not end a test
        form.accepted.connect(lambda: self._seal(timeline.path))
        form.open()

    def poll(self) -> None:
        """Look whether the recorder has taken its session, or has gone."""
        if not (launch := self.launch):
            return
        if launch.has_just_started():
            self._window.statusBar().clearMessage()
            self.running.emit(launch.path)
            self.changed.emit()
        if not launch.child.running:
            self.launch = None
            self.changed.emit()
            if message := launch.complaint():
                self._window.statusBar().clearMessage()
                tell(self._window, message)

    def _seal(self, path: Path) -> None:
        self.launch = log.seal_if_ended(path, self._operator.name) or self.launch

    def _follow(self, launch: Launch) -> None:
        self.launch = launch
        self._memory.setValue("unfinished", str(launch.path))
        self._window.statusBar().showMessage("Starting the recorder…")
        self.changed.emit()
