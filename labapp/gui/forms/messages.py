"""Where alarm messages go."""

from pathlib import Path

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from labapp.gui.forms.form import Form
from labapp.gui.jobs import Job
from labapp.gui.widgets import button, label
from labapp.recorder.alerts.messages import read_addresses, save_addresses, send_message

_HELP = (
    "One Apprise address to a line: e-mail, Teams, Telegram and many more. Tests on a real rig "
    "send each alarm, repeat it while nobody acknowledges, and say now and then that they are "
    "still recording. The addresses never go into a session, a log or a report."
)


class MessagesForm(Form):
    """The addresses, and a test button."""

    def __init__(self, parent: QWidget, folder: Path) -> None:
        super().__init__(parent, "Messages", "Save")
        self._folder = folder
        self.addresses = QPlainTextEdit("\n".join(read_addresses(folder)))
        self.addresses.setPlaceholderText(
            "tgram://bot-token/chat-id\nmailtos://user:password@example.org"
        )
        self.test = button("Send a test", self._test)
        self.body.addWidget(label(_HELP, wrap=True))
        self.body.addWidget(self.addresses)
        self.buttons.insertWidget(0, self.test)

    def _listed(self) -> list[str]:
        return [line.strip() for line in self.addresses.toPlainText().splitlines() if line.strip()]

    def _test(self) -> None:
        addresses = self._listed()
        Job(
            self,
            "Sending…",
            lambda _: [send_message(a, "labapp", "This is a test.") for a in addresses],
            self._sent,
        )

    def _sent(self, results: list[bool]) -> None:
        lines = (
            f"Address {n}: {'sent' if sent else 'FAILED'}." for n, sent in enumerate(results, 1)
        )
        self.message.setText(" ".join(lines) or "There is no address to send to.")

    def submit(self) -> None:
        save_addresses(self._folder, self._listed())
