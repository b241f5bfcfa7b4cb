"""The bar above every page, for the alarms of a test that the page does not show live."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QApplication, QFrame, QWidget

from labapp.core import UserError
from labapp.gui.dialogs import tell
from labapp.gui.forms.commands import PATIENCE_S
from labapp.gui.operator_name import Operator
from labapp.gui.theme import Theme, sign
from labapp.gui.widgets import button, label, row
from labapp.recorder.alerts.sound import Sounder
from labapp.rig import Workspace
from labapp.workflows import log
from labapp.workflows.viewing.other_tests import Call, OtherTests


def sound_alarm(sounder: Sounder, widget: QWidget) -> None:
    """Call this for as long as the window must sound."""
    if sounder.keep_sounding(urgent=True) and sounder.mute:
        QApplication.beep()
    QApplication.alert(widget)


class AlarmBar(QFrame):
    """Shows the most urgent, and how many more there are."""

    chosen = Signal(Path)

    def __init__(self, workspace: Workspace, operator: Operator) -> None:
        super().__init__()
        self._operator, self._sounder = operator, Sounder()
        self.tests = OtherTests(workspace)
        self.call: Call | None = None
        self.text = label("", 1.3, bold=True, wrap=True)
        self.acknowledge = button(
            "Acknowledge", self._acknowledge, "I have seen this test's alarms"
        )
        self.show_it = button("Show the test", self._choose)
        self.setLayout(line := row(self.text, self.show_it, self.acknowledge, stretch=self.text))
        line.setContentsMargins(12, 6, 8, 6)
        self.hide()
        self.tests.start()

    def tick(self, shown_live: Path | None, theme: Theme, may_sound: bool) -> None:
        """A test that is `shown_live` has its own list of alarms on screen."""
        calls = [call for call in self.tests.calls if call.path != shown_live]
        if may_sound and any(map(self.tests.must_sound, calls)):
            sound_alarm(self._sounder, self)
        self.call = call = calls[0] if calls else None
        self.setVisible(call is not None)
        if not call:
            return
        self.acknowledge.setVisible(bool(call.waiting) or self.tests.must_sound(call))
        if (text := _describe(call, len(calls) - 1)) != self.text.text():
            back, colour = theme.colours(call.name)
            self.text.setText(text)
            self.setStyleSheet(f"AlarmBar {{background: {back}}} QLabel {{color: {colour}}}")

    def _choose(self) -> None:
        if self.call:
            self.chosen.emit(self.call.path)

    def _acknowledge(self) -> None:
        if not (call := self.call):
            return
        self.tests.silence(call)
        by = self._operator.name or call.default_operator
        try:
            for remark in (
                log.acknowledge(call.path, call.waiting, by, PATIENCE_S) if call.waiting else ()
            ):
                tell(self.window(), remark)
        except UserError as error:
            tell(self.window(), str(error))


def _describe(call: Call, other_tests: int) -> str:
    test = f"LIVE TEST {call.path.stem}" + (" (SIMULATED)" if call.simulated else "")
    parts = [" · ".join(filter(None, (sign(call.name), test, call.who))) + ":", call.text]
    if len(call.waiting) > 1:
        parts.append(f"It has {len(call.waiting)} new alarms.")
    if other_tests:
        parts.append(f"Other tests with alarms: {other_tests}.")
    return " ".join(parts)
