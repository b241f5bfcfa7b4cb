"""Commands and their answers are files beside the journal, so there is no listening port."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from labapp.core import UserError
from labapp.core.files import drafted, overwrite, rename, write_whole
from labapp.session import journal_folder
from labapp.testlog.commands import Command

_WAITING, _DONE, _REFUSED = ".json", ".done", ".refused"
# Files that are made ahead, so that a full disk still takes commands.
_SPARE, _SPARES, _SPARE_BYTES = ".spare", 16, 16_384


@dataclass(frozen=True)
class Letter:
    """One command. Its answer is a new name for its file, which even a full disk allows."""

    file: Path

    def read(self) -> str:
        """Return the command as it was written."""
        return self.file.read_text(encoding="utf-8", errors="replace").rstrip(" ")

    def accept(self) -> None:
        """Say that it has been carried out."""
        with suppress(OSError):  # on Windows a virus scanner may hold it; it comes again
            self.file.replace(self.file.with_suffix(_DONE))

    def refuse(self, why: str) -> None:
        """Say why it has not."""
        with suppress(OSError):
            self.file.write_text(why, encoding="utf-8")
        with suppress(OSError):
            self.file.replace(self.file.with_suffix(_REFUSED))

    def answered(self) -> bool:
        """Take the answer, if there is one. Raise UserError if it is a refusal."""
        done, refused = self.file.with_suffix(_DONE), self.file.with_suffix(_REFUSED)
        if done.exists():
            if done.stat().st_size == _SPARE_BYTES:
                rename(done, done.with_suffix(_SPARE))
            done.unlink(missing_ok=True)
            return True
        try:
            why = refused.read_text(encoding="utf-8")
        except FileNotFoundError:
            return False
        refused.unlink(missing_ok=True)
        raise UserError(why or "The recorder refused that, and had no room to say why.")


def post(path: Path, command: Command) -> Letter:
    """Leave a command for a session's recorder, which sees it whole or not at all."""
    _folder(path).mkdir(exist_ok=True)
    file = _folder(path) / f"{time.time_ns():020}-{uuid4().hex}{_WAITING}"
    try:
        write_whole(file, command.model_dump_json())
    except OSError:
        if not (spare := next(_folder(path).glob(f"*{_SPARE}"), None)):
            raise
        spare.rename(taken := file.with_suffix(".taken"))
        overwrite(taken, command.model_dump_json().encode().ljust(_SPARE_BYTES))
        rename(taken, file)
    return Letter(file)


def make_spares(path: Path) -> None:
    """Set aside room for commands, as far as the disk has any."""
    with suppress(OSError):
        _folder(path).mkdir(exist_ok=True)
        for _ in range(_SPARES - len(list(_folder(path).glob(f"*{_SPARE}")))):
            with drafted(_folder(path) / f"{uuid4().hex}{_SPARE}") as draft:
                draft.write_bytes(b" " * _SPARE_BYTES)


def waiting(path: Path) -> list[Letter]:
    """Return the commands that have no answer yet, oldest first."""
    return [Letter(file) for file in sorted(_folder(path).glob(f"*{_WAITING}"))]


def _folder(path: Path) -> Path:
    return journal_folder(path) / "commands"
