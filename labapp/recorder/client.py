"""Starting a recorder and talking to it. Commands are files, so there is no listening port."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from labapp.core import Kind
from labapp.core.files import write_whole
from labapp.recorder.children import DetachedProcess
from labapp.session import Session, has_journal, journal_folder

if TYPE_CHECKING:
    from filelock import BaseFileLock


def recorder_lock(path: Path) -> "BaseFileLock":
    """Return the lock that a session's recorder holds. The system frees it if the recorder dies."""
    from filelock import FileLock  # slow to import, and an ended test has no lock

    return FileLock(journal_folder(path) / "recorder.lock")


def is_recording(path: Path) -> bool:
    """Whether a recorder has the session now."""
    if not has_journal(path):
        return False
    try:
        with recorder_lock(path).acquire(blocking=False):
            return False
    except TimeoutError:
        return True
    except OSError:  # a read-only copy, or the test has just ended
        return False


def status_of(session: Session) -> str:
    """Return whether a test is recording, paused (or cut short), or has ended."""
    if session.sealed or any(event.kind is Kind.ENDED for event in session.events()):
        return "ended"
    return "recording" if is_recording(session.path) else "paused"


def start_recorder(path: Path, *options: object) -> DetachedProcess:
    """Start `labapp record`, detached, so that it does not depend on the caller."""
    return DetachedProcess("labapp", "record", "--out", path, *options)


def send(path: Path, command: str, **arguments: Any) -> None:
    """Leave a command for the session's recorder, which sees it whole or not at all."""
    _commands(path).mkdir(exist_ok=True)
    file = _commands(path) / f"{time.time_ns():020}-{uuid4().hex}.json"
    write_whole(file, json.dumps({"command": command, **arguments}))


def receive(path: Path) -> Iterator[str]:
    """Yield the waiting commands, oldest first. Each is removed once the next is asked for."""
    for file in sorted(_commands(path).glob("*.json")):
        with suppress(OSError):  # on Windows a virus scanner may hold it; it comes again
            yield file.read_text(encoding="utf-8", errors="replace")
            file.unlink()


def _commands(path: Path) -> Path:
    return journal_folder(path) / "commands"
