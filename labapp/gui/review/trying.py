"""What can be done with a stored test: its report, other alarm settings, the study."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QMainWindow, QTreeWidgetItem, QWidget

from labapp.gui import dialogs
from labapp.gui.console.page import Console
from labapp.gui.forms.form import Form
from labapp.gui.forms.limits import LimitsForm
from labapp.gui.jobs import Job, Progress
from labapp.gui.timeline import Timeline
from labapp.gui.widgets import table
from labapp.rig import AlarmSettings, Workspace


def make_report(window: QMainWindow, path: Path) -> None:
    """Ask where to, and write the report."""

    def write(progress: Progress) -> None:
        from labapp.report import write_report

        assert out is not None
        write_report(path, out, progress)

    if out := dialogs.save_as(window, path.with_suffix(".pdf"), "PDF (*.pdf)"):
        Job(
            window,
            "Writing the report…",
            write,
            lambda _: window.statusBar().showMessage(f"Wrote {out}"),
        )


def edit_limits(console: Console, replay: Callable[[Path, AlarmSettings], object]) -> None:
    """Change a running test's alarm settings, or try others on a finished one."""
    path, window = console.timeline.path, console.window()

    def apply(alarms: AlarmSettings) -> None:
        console.command("limits", alarms=alarms.model_dump())

    def attempt(alarms: AlarmSettings) -> None:
        _try_settings(window, path, alarms, lambda: replay(path, alarms))

    action = (
        ("Try them", attempt) if console.phase in ("ended", "replay") else ("Apply and log", apply)
    )
    LimitsForm(window, console.timeline.alarm_settings, *action).open()


def _try_settings(
    parent: QWidget, path: Path, alarms: AlarmSettings, replay: Callable[[], object]
) -> None:
    """Score a session with its own settings and with others, and offer to replay the others."""

    def score(progress: Progress) -> list[list[str]]:
        from labapp.backtest import backtest

        own = backtest(path, progress=lambda done, total: progress(done, 2 * total))
        other = backtest(path, None, alarms, lambda done, total: progress(total + done, 2 * total))
        rows = []
        for a, b in zip(own.insulators, other.insulators, strict=True):
            pairs = zip(
                a.warning.cells() + a.watch.cells(),
                b.warning.cells() + b.watch.cells(),
                strict=True,
            )
            rows.append([a.name, *(was if was == now else f"{was} → {now}" for was, now in pairs)])
        return rows

    Job(
        parent,
        "Running the warning over the test…",
        score,
        lambda rows: ScoresForm(parent, rows, replay).open(),
    )


def study_form(parent: QWidget, timeline: Timeline, workspace: Workspace) -> Form:
    """Return the model study's form, whose libraries would slow the window's start."""
    from labapp.gui.review.study import StudyForm

    return StudyForm(parent, timeline, workspace)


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
