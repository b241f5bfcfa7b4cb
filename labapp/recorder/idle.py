"""Commands for a test that is paused or was cut short, and so has no recorder to take them."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from filelock import Timeout

from labapp.core import Event, Kind, UserError
from labapp.recorder.client import recorder_lock, send
from labapp.recorder.commands import Control, interpret
from labapp.session import Journal, has_journal


def command(path: Path, name: str, **arguments: Any) -> None:
    """Give a command to a session's recorder or, if it has none, straight to its journal."""
    if not has_journal(path):
        raise UserError("This test has ended, and a sealed session is never changed.")
    try:
        try:
            with (
                recorder_lock(path).acquire(timeout=0.06),
                closing(Journal(path, write=True)) as journal,
            ):
                _apply(journal, json.dumps({"command": name, **arguments}))
        except Timeout:
            send(path, name, **arguments)
    except (OSError, sqlite3.Error) as error:
        raise UserError(f"That could not be saved: {error}. Is the disk full?") from error


def _apply(journal: Journal, text: str) -> None:
    if journal.note("ended"):
        raise UserError("This test has ended.")
    counts = journal.counts()
    last_s = journal.read("records", counts["records"] - 1, counts["records"]).time_s
    now_s = float(last_s.max(initial=0))
    match interpret(text, now_s, journal.header.after(journal.events(0, counts["events"]))):
        case Event() as event:
            journal.commit({}, [event], {})
        case Control.END:  # resuming it now only seals it
            journal.commit(
                {}, [Event(now_s, Kind.ENDED, "Ended by the operator.")], {"ended": "yes"}
            )
