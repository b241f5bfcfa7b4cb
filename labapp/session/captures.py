"""Waveform captures beside the journal, a file each, until a checkpoint copies them in."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from labapp.core import Capture
from labapp.core.files import drafted
from labapp.session.folder import journal_folder
from labapp.session.frames import DamageError, Frames

_DROP_FIRST = ("periodic", "peak", "demand")  # a flashover's is never dropped
_ADDED, _DROPPED = Frames("added"), Frames("dropped")


class CaptureFolder:
    """The captures of a test that has not ended. A name is the time and the reason."""

    def __init__(self, path: Path) -> None:
        self._folder = journal_folder(path) / "captures"
        self._list = self._folder / "list"  # so that one that is lost differs from one dropped

    def file(self, name: str) -> Path:
        """Return where a capture is."""
        return self._folder / f"{name}.npz"

    def names(self) -> list[str]:
        """Return the captures' names in order of time."""
        return sorted(file.stem for file in self._folder.glob("*.npz"))

    def expected(self, in_file: Iterable[str]) -> list[str]:
        """Return the names that should be here, given those that the session file has."""
        present = self.names()  # first, since a capture is listed as dropped before it goes
        listed = self._list.read_bytes() if self._list.is_file() else b""
        added, dropped = ({n.decode() for n in of.contents(listed)} for of in (_ADDED, _DROPPED))
        return sorted({*present, *in_file, *added} - dropped)

    def read(self, name: str) -> Capture:
        """Return a capture, or raise DamageError."""
        try:
            with ZipFile(self.file(name)) as stored:  # reading a part whole tests its checksum
                rate_hz, volts, scale = (
                    np.load(BytesIO(stored.read(f"{part}.npy")))
                    for part in ("rate_hz", "volts", "scale")
                )
            time_s, reason = name.split("_")
            return Capture(float(time_s), reason, float(rate_hz), volts, scale)
        except PermissionError:
            raise
        except Exception as error:  # zipfile and zlib have many words for it
            raise DamageError(f"the capture {name} is missing or damaged") from error

    def each(self, in_file: Iterable[str]) -> Iterator[tuple[str, Capture]]:
        """Yield all that should be here, or raise DamageError."""
        for name in self.expected(in_file):
            try:
                yield name, self.read(name)
            except DamageError:
                if name in self.expected([name]):  # it has not just been dropped
                    raise

    def put(self, capture: Capture) -> None:
        """Store a capture."""
        self._folder.mkdir(exist_ok=True)
        with drafted(self.file(capture.name)) as draft, draft.open("wb") as file:
            np.savez_compressed(
                file, rate_hz=capture.rate_hz, volts=capture.volts, scale=capture.scale
            )
        with suppress(OSError):
            self._note(_ADDED, capture.name)

    def drop(self, name: str) -> None:
        """Give a capture up."""
        self._folder.mkdir(exist_ok=True)
        self._note(_DROPPED, name)
        self.file(name).unlink(missing_ok=True)

    def add(self, capture: Capture, budget_mb: float) -> None:
        """Store a capture, and drop the oldest of the least valuable until all fit the budget."""
        self.put(capture)
        excess = sum(file.stat().st_size for file in self._folder.glob("*.npz")) - 1e6 * budget_mb
        for reason in _DROP_FIRST:
            for old in sorted(self._folder.glob(f"*_{reason}.npz")):
                if excess <= 0:
                    return
                excess -= old.stat().st_size
                self.drop(old.stem)

    def _note(self, what: Frames, name: str) -> None:
        with self._list.open("ab") as file:
            file.write(what.wrap(name.encode()))
