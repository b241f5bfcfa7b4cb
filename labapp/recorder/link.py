"""The recorder's end of the two pipes to its supervisor. There is no port.

Reports go up standard output as lines with a prefix. Requests to stop come down standard input,
whose end means that the supervisor has died.
"""

import json
import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from labapp.recorder.terminal import StopRequests

# Set for a supervised recorder: to what became of the one before it, or to FIRST.
SUPERVISED, FIRST = "LABAPP_SUPERVISED", "first"
# Set for a supervisor that no terminal owns. Nobody kills that one in order to stop the test.
DETACHED = "LABAPP_DETACHED"
PREFIX = b"\x01"
ORPHANED = "the death of its supervisor"
# What a pulse can say besides that all is well.
HUNG, DRIVER_HUNG, DISK_STALLED = "hung", "driver hung", "disk stalled"


class Subject(NamedTuple):
    """What a supervisor must know in order to call for help when the recorder cannot."""

    path: str
    title: str
    messages_folder: str | None  # None if this test sends no messages
    sound: bool
    repeat_s: float


class Link:
    """Exists only in a recorder that a supervisor has started."""

    def __init__(self, predecessor: str) -> None:
        self.restarted = "" if predecessor == FIRST else predecessor
        self.orphaned = False

    @classmethod
    def find(cls) -> Self | None:
        """Return this process's link, if it has one. Its own children have none."""
        predecessor = os.environ.pop(SUPERVISED, None)
        return cls(predecessor) if predecessor else None

    def listen(self, requests: StopRequests) -> None:
        """Pass on the supervisor's requests from now on."""
        # On Windows, loading a library hangs while a thread waits on standard input itself.
        pipe = os.fdopen(os.dup(0), "rb", buffering=0)
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), 0)

        def read() -> None:
            with pipe:
                for line in pipe:
                    requests.put(line.decode().strip())
            self.orphaned = True
            requests.put(ORPHANED)

        threading.Thread(target=read, name="supervisor", daemon=True).start()

    def report(self, **values: object) -> None:
        """Tell the supervisor its `subject`, a `pulse`, or that it is `recording` or `over`."""
        with suppress(OSError):
            os.write(1, PREFIX + json.dumps(values).encode() + b"\n")
