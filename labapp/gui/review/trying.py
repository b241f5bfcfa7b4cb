"""Other alarm settings: applied to a running test, or tried on a stored one."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QTreeWidgetItem, QWidget

from labapp.gui.console.page import Console
from labapp.gui.forms.commands import PATIENCE_S
from labapp.gui.forms.form import Form
from labapp.gui.forms.limits import LimitsForm
from labapp.gui.jobs import Job
from labapp.gui.operator_name import Operator
from labapp.gui.widgets import table
from labapp.rig import AlarmSettings
from labapp.testlog.commands import ChangeLimits, made
from labapp.workflows import log
from labapp.workflows.review import score_settings
from labapp.workflows.viewing.permissions import takes


def edit_limits(
    console: Console, operator: Operator, replay: Callable[[Path, AlarmSettings], object]
) -> None:
    """Change a running test's alarm settings, or try others on a finished one."""
    timeline, window = console.timeline, console.window()

    def apply(alarms: AlarmSettings) -> None:
        by = operator.name or timeline.header.sheet.default_name()
        log.give(timeline.path, made(ChangeLimits, by=by, alarms=alarms), PATIENCE_S)

    def attempt(alarms: AlarmSettings) -> None:
        Job(
            window,
            "Running the warning over the test…",
            lambda progress: score_settings(timeline.path, alarms, progress),
            lambda rows: ScoresForm(window, rows, lambda: replay(timeline.path, alarms)).open(),
        )

    if takes(timeline, console.watch, ChangeLimits):
        LimitsForm(window, timeline.alarm_settings, "Apply and log", apply).open()
    else:
        LimitsForm(window, timeline.alarm_settings, "Try them", attempt).open()


class ScoresForm(Form):
    """Lead and false time, before and after."""

    def __init__(
        self, parent: QWidget, rows: list[list[str]], replay: Callable[[], object]
    ) -> None:
        super().__init__(parent, "The session's own settings → yours", "Replay with yours")
        self._replay = replay
        widths = {"lead": 20, "false": 24, "count": 14}
        columns = {
            f"{level} {what}": w for level in ("Warning", "Watch") for what, w in widths.items()
        }
        self.lines = table({"Insulator": 14} | columns)
        self.lines.addTopLevelItems(list(map(QTreeWidgetItem, rows)))
        self.body.addWidget(self.lines)
        self.resize(1060, 300)

    def submit(self) -> None:
        self._replay()
