"""Starting processes that outlive their parent and do not share its Ctrl-C."""

import os
import subprocess
import sys
import tempfile
from contextlib import suppress

from labapp.recorder.link import DETACHED


class DetachedProcess:
    """`python -m module ...`, detached."""

    def __init__(self, module: str, *arguments: object) -> None:
        # A file, not a pipe: writing to a dead parent's pipe would kill the child.
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `complaint`
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-X", "utf8", "-m", module, *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=self._errors,
            start_new_session=True,
            creationflags=flags,
            env=os.environ | {DETACHED: "1"},
        )

    @property
    def running(self) -> bool:
        """Whether it has yet to exit."""
        return self.process.poll() is None

    def abandon(self) -> None:
        """Kill it. One that waits for a dead disk does not go at once, so do not wait long."""
        self.process.kill()
        self._errors.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(1)

    def complaint(self) -> str:
        """Wait for it to exit. Return what it said if it failed, and otherwise nothing."""
        status = self.process.wait()
        with self._errors as errors:
            errors.seek(0)
            said = errors.read().decode(errors="replace").strip()
        return (said or f"It stopped with status {status}.") if status else ""
