"""The procedure on the console: a band with the next step, and a page with the whole result."""

from PySide6.QtWidgets import QFrame, QPlainTextEdit, QSizePolicy

from labapp.core import UserError, hms
from labapp.gui.dialogs import tell
from labapp.gui.fitting import FittedLabel
from labapp.gui.forms.commands import PATIENCE_S
from labapp.gui.forms.steps import SkipForm, StepForm
from labapp.gui.operator_name import Operator
from labapp.gui.theme import Theme
from labapp.gui.widgets import button, column, label, row
from labapp.testlog.commands import BeginStep, made
from labapp.testlog.procedure import Progress
from labapp.testlog.sentences import explain
from labapp.workflows import log
from labapp.workflows.viewing.chamber import Guidance
from labapp.workflows.viewing.timeline import Timeline


class ProcedureBand(QFrame):
    """The present step, the countdown, and what to do next."""

    def __init__(self, timeline: Timeline, operator: Operator) -> None:
        super().__init__()
        self._timeline, self._operator = timeline, operator
        self._shown: Guidance | None = None
        self.title, self.result = FittedLabel(0.9), FittedLabel(1.0, bold=True)
        self.countdown = label("", 2.0, bold=True)
        self.present, self.what_next = FittedLabel(0.95), FittedLabel(1.25, bold=True)
        self.begin = button("Begin step", self._begin, "I am doing this now", "F8")
        self.change = button("Change…", self._change, "Begin it with other values")
        self.skip = button("Skip…", self._skip, "Leave a step out")
        line = row()
        line.addWidget(column(self.title, self.result), 2)
        line.addWidget(self.countdown)
        line.addWidget(column(self.present, self.what_next), 3)
        for each in (self.begin, self.change, self.skip):
            line.addWidget(each)
        line.setContentsMargins(8, 2, 6, 2)
        line.setSpacing(10)
        self.setLayout(line)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def display(self, shown: Guidance, theme: Theme) -> None:
        """Show the latest of everything."""
        self._shown = shown
        self.title.setText(shown.title)
        self.result.setText(shown.result)
        self.countdown.setText(shown.countdown)
        self.present.setText(shown.present and f"Present step: {shown.present}")
        self.what_next.setText(f"Next: {shown.what_next}" if shown.step else shown.what_next)
        for each in (self.begin, self.change, self.skip):
            each.setVisible(shown.can_act)
        back, text = ("#1f6fb5", "white") if shown.is_due else (theme.panel, theme.text)
        style = (
            f"ProcedureBand {{background: {back}; border: 1px solid {theme.line}; "
            f"border-radius: 6px}} ProcedureBand QLabel {{color: {text}}}"
        )
        if style != self.styleSheet():
            self.setStyleSheet(style)

    def _begin(self) -> None:
        if not (shown := self._shown):
            return
        if shown.needs_form or not self._operator.name:
            self._change()
            return
        seen = {"steps_seen": shown.steps_seen, "advised": shown.step}
        try:
            log.give(
                self._timeline.path, made(BeginStep, by=self._operator.name, **seen), PATIENCE_S
            )
        except UserError as error:
            tell(self.window(), str(error))

    def _change(self) -> None:
        if self._shown:
            StepForm(self.window(), self._timeline, self._operator, self._shown).open()

    def _skip(self) -> None:
        if self._shown:
            SkipForm(self.window(), self._timeline, self._operator, self._shown).open()


class ProcedurePage(QPlainTextEdit):
    """The result so far, the deviations, and the steps that have been taken."""

    def __init__(self) -> None:
        super().__init__(readOnly=True)

    def display(self, progress: Progress) -> None:
        """Show them, and stay scrolled as it was."""
        deviations = [f"{hms(d.time_s)}  {explain(d.causes)}" for d in progress.deviations()]
        steps = [f"{hms(step.time_s)}  {step.text} ({step.by})" for step in progress.test.steps]
        parts = {
            f"{progress.procedure.title}, {progress.check_text}": progress.method.summary(),
            "Deviations": deviations or ["None."],
            "Steps, newest first": steps[::-1] or ["None yet."],
        }
        text = "\n\n".join("\n    ".join([heading, *lines]) for heading, lines in parts.items())
        if text != self.toPlainText() and not self.textCursor().hasSelection():
            place = self.verticalScrollBar().value()
            self.setPlainText(text)
            self.verticalScrollBar().setValue(place)
