"""Who may write a session's journal, and whether a recorder is there.

These are two files, so that looking never gets in a writer's way, nor one viewer in another's.
The system frees both when their holder dies.
"""

import hashlib
import os
import sqlite3
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from labapp.core.files import identity, overwrite
from labapp.session import journal_folder

_LOOKING_S = 5.0  # far longer than any viewer looks


def _presence_file(path: Path) -> Path:
    return journal_folder(path) / "recorder.present"


def is_recording(path: Path) -> bool:
    """Whether a recorder has the session now. SQLite lends its shared lock on every system."""
    uri = f"{_presence_file(path).resolve().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=0)) as db:
            db.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorname == "SQLITE_BUSY"
    return False


def recorder_pid(path: Path) -> int | None:
    """Return the process that records a session, if one does."""
    with suppress(OSError, ValueError):
        return int(_pid_file(path).read_bytes()) if is_recording(path) else None
    return None


def _pid_file(path: Path) -> Path:
    return journal_folder(path) / "recorder.pid"


class WritersLock:
    """The right to write a session's journal. Raises TimeoutError if somebody else keeps it."""

    def __init__(self, path: Path, patience_s: float) -> None:
        from filelock import FileLock  # slow to import, and a viewer has no use for it

        self._path, self._present = path, False
        self._file = journal_folder(path) / "recorder.lock"
        # A second one, out of the way of whoever tidies the session's folder.
        name = hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]
        self._afar = FileLock(Path(tempfile.gettempdir()) / f"labapp-{name}.lock", mode=0o666)
        self._near = ExitStack()
        self._taken: list[object] = []
        with suppress(PermissionError):  # another user has left it there
            self._afar.acquire(patience_s)
        try:
            self._take(patience_s)
        except BaseException:
            self.close()
            raise

    def show_presence(self) -> None:
        """Let viewers see that a recorder is there."""
        self._present = True
        with suppress(OSError):
            overwrite(_pid_file(self._path), b"%-20d" % os.getpid())
        # It holds nothing, so emptying it mends any damage.
        _presence_file(self._path).write_bytes(b"")
        db = sqlite3.connect(_presence_file(self._path), _LOOKING_S, isolation_level=None)
        self._near.callback(db.close)
        db.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        self._taken = self._identities()

    def keep(self) -> None:
        """Take it again if its files have been deleted, which Linux allows."""
        if self._identities() != self._taken and self._file.parent.is_dir():
            self._near.close()
            with suppress(OSError, sqlite3.Error):
                self._take(0)
                if self._present:
                    self.show_presence()

    def close(self) -> None:
        """Give it up."""
        self._near.close()
        self._afar.release()

    def _take(self, patience_s: float) -> None:
        from filelock import FileLock

        self._near.enter_context(FileLock(self._file).acquire(patience_s))

    def _identities(self) -> list[object]:
        files = (self._file, _presence_file(self._path), _pid_file(self._path))
        return [identity(file) for file in files]
