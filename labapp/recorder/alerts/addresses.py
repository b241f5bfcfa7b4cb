"""Where messages and pings go.

The addresses hold passwords and tokens. They live in files of their own beside the rig file, and
nothing puts one into an event, a log line, an error or the status page.
"""

import os
from pathlib import Path

from labapp.core.files import drafted

MESSAGES, PING = "messages.txt", "ping.txt"


def read_addresses(folder: Path, name: str = MESSAGES) -> list[str] | None:
    """Return the addresses in a calibration folder, one to a line, or None if it has no file."""
    try:
        lines = (folder / name).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except FileNotFoundError:
        return None
    return [line.strip() for line in lines if line.strip() and not line.strip().startswith("#")]


def save_addresses(folder: Path, addresses: list[str], name: str = MESSAGES) -> None:
    """Write the addresses, for this user's eyes only."""
    with (
        drafted(folder / name) as draft,
        open(draft, "w", encoding="utf-8", opener=lambda p, f: os.open(p, f, 0o600)) as file,
    ):
        file.writelines(f"{address}\n" for address in addresses)


class AddressFile:
    """Read each time, so that an edit counts at once. If it cannot be, the last addresses serve."""

    def __init__(self, folder: Path, name: str, expected: bool = False) -> None:
        """If addresses are `expected`, because this test has had some, a missing file is lost."""
        self._folder, self.name, self.expected = folder, name, expected
        self.addresses: list[str] = []
        self.lost = False

    def read(self) -> list[str]:
        """Return the addresses. To have none, a user empties the file."""
        try:
            found = read_addresses(self._folder, self.name)
            self.lost = found is None and self.expected
        except OSError:
            found, self.lost, self.expected = None, True, True
        if found is not None:
            self.addresses, self.expected = found, bool(found)
        return self.addresses
