"""Where alarm messages go."""

from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from labapp.core import UserError
from labapp.gui.forms.form import Form
from labapp.gui.jobs import Job
from labapp.gui.widgets import button, label
from labapp.recorder.alerts.addresses import PING, read_addresses, save_addresses
from labapp.recorder.alerts.ping import is_web_address, ping
from labapp.recorder.alerts.services import send_test

_HELP = (
    "One Apprise address to a line: e-mail, Teams, Telegram and many more. Tests on a real rig "
    "send each alarm, repeat it while nobody acknowledges, and say now and then that they are "
    "still recording. The addresses never go into a session, a log or a report."
)
_PING_HELP = (
    "An outside monitor's address. It is fetched every minute while all is well, so that the "
    "monitor can call you when this PC is dead."
)


class MessagesForm(Form):
    """The addresses, and a test button."""

    def __init__(self, parent: QWidget, folder: Path) -> None:
        super().__init__(parent, "Messages", "Save")
        self._folder = folder
        self.addresses = QPlainTextEdit("\n".join(read_addresses(folder) or []))
        self.addresses.setPlaceholderText(
            "tgram://bot-token/chat-id\nmailtos://user:password@example.org"
        )
        self.test = button("Send a test", self._test)
        self.body.addWidget(label(_HELP, wrap=True))
        self.body.addWidget(self.addresses)
        self.ping = QLineEdit(" ".join(read_addresses(folder, PING) or []))
        self.ping.setPlaceholderText("optional: https://…")
        self.ping.setAccessibleName("Ping address")
        self.body.addWidget(label(_PING_HELP, wrap=True))
        self.body.addWidget(self.ping)
        self.buttons.insertWidget(0, self.test)

    def _listed(self) -> list[str]:
        return [line.strip() for line in self.addresses.toPlainText().splitlines() if line.strip()]

    def _test(self) -> None:
        addresses, pings = self._listed(), self.ping.text().split()

        def attempt(_progress: object) -> list[str]:
            lines = [
                f"Address {n}: {'sent' if send_test(address) else 'FAILED'}."
                for n, address in enumerate(addresses, 1)
            ]
            return lines + [f"Ping: {'answered' if ping(each) else 'FAILED'}." for each in pings]

        Job(self, "Sending…", attempt, self._sent)

    def _sent(self, lines: list[str]) -> None:
        self.message.setText(" ".join(lines) or "There is no address to send to.")

    def submit(self) -> None:
        pings = self.ping.text().split()
        if not all(map(is_web_address, pings)):
            raise UserError("The monitor's address must begin with https:// or http://.")
        save_addresses(self._folder, self._listed())
        save_addresses(self._folder, pings, PING)
