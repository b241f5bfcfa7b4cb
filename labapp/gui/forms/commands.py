"""The forms that give a test a command, each with the name of who gives it."""

from PySide6.QtWidgets import QLineEdit, QWidget

from labapp.gui.dialogs import tell
from labapp.gui.forms.form import Form
from labapp.gui.operator_name import Operator
from labapp.gui.widgets import label
from labapp.testlog.commands import Signed, made
from labapp.workflows import log
from labapp.workflows.viewing.timeline import Timeline

PATIENCE_S = 4.0  # the window stands still while it waits for an answer


class SignedForm(Form):
    """A refusal is shown in the form, and loses nothing that was typed."""

    def __init__(
        self, parent: QWidget, timeline: Timeline, operator: Operator, title: str, action: str
    ) -> None:
        super().__init__(parent, title, action)
        self.timeline, self._operator = timeline, operator
        self.reason: QLineEdit | None = None
        self.by = self.field("Your name", operator.name or timeline.header.sheet.operator)

    def ask_reason(self, hint: str = "optional") -> None:
        """Add the field for why."""
        self.reason = self.field("Reason", hint=hint)

    def give(self, kind: type[Signed], **values: object) -> None:
        """Give the test a command, or raise UserError."""
        reason = self.reason.text() if self.reason else ""
        command = made(kind, by=self.by.text(), reason=reason, **values)
        remarks = log.give(self.timeline.path, command, PATIENCE_S)
        self._operator.remember(command.by)
        if remarks:
            tell(self.parentWidget() or self, " ".join(remarks))


class ReasonForm(SignedForm):
    """A command that needs only a name and a reason, such as a pause."""

    def __init__(
        self,
        parent: QWidget,
        timeline: Timeline,
        operator: Operator,
        action: str,
        explanation: str,
        kind: type[Signed],
        **values: object,
    ) -> None:
        super().__init__(parent, timeline, operator, action, action)
        self._kind, self._values = kind, values
        self.explanation = label(explanation, wrap=True)
        self.fields.insertRow(0, self.explanation)
        self.ask_reason()
        (self.reason if self.reason and self.by.text() else self.by).setFocus()

    def submit(self) -> None:
        self.give(self._kind, **self._values)
