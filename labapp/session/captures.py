"""Waveform captures beside the journal, a file each, until a checkpoint copies them in."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from labapp.core import Capture
from labapp.core.files import drafted
from labapp.session.journal import journal_folder

_DROP_FIRST = ("periodic", "peak", "demand")  # a flashover's is never dropped


class CaptureFolder:
    """The captures of a test that has not ended. A name is the time and the reason."""

    def __init__(self, path: Path) -> None:
        self._folder = journal_folder(path) / "captures"

    def names(self) -> list[str]:
        """Return the captures' names in order of time."""
        return sorted(file.stem for file in self._folder.glob("*.npz"))

    def read(self, name: str) -> Capture:
        """Return a capture."""
        with (self._folder / f"{name}.npz").open("rb") as file, np.load(file) as stored:
            time_s, reason = name.split("_")
            return Capture(
                float(time_s), reason, float(stored["rate_hz"]), stored["volts"], stored["scale"]
            )

    def each(self) -> Iterator[tuple[str, Capture]]:
        """Yield the captures. One that has just been dropped, or is spoilt, stops no checkpoint."""
        for name in self.names():
            with suppress(FileNotFoundError, BadZipFile, EOFError):
                yield name, self.read(name)

    def add(self, capture: Capture, budget_mb: float) -> None:
        """Store a capture, and drop the oldest of the least valuable until all fit the budget."""
        self._folder.mkdir(exist_ok=True)
        path = self._folder / f"{capture.name}.npz"
        with drafted(path, self._folder / "draft") as draft, draft.open("wb") as file:
            np.savez_compressed(
                file, rate_hz=capture.rate_hz, volts=capture.volts, scale=capture.scale
            )

        excess = sum(file.stat().st_size for file in self._folder.glob("*.npz")) - 1e6 * budget_mb
        for reason in _DROP_FIRST:
            for old in sorted(self._folder.glob(f"*_{reason}.npz")):
                if excess <= 0:
                    return
                excess -= old.stat().st_size
                old.unlink()
