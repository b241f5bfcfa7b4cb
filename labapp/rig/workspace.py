"""The folder that holds a lab's sessions and rig files."""

import glob
import os
import re
import shutil
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Self

from labapp.rig.calibration import SUFFIX
from labapp.rig.files import shipped_rigs


@dataclass(frozen=True)
class Workspace:
    """A folder with `sessions` and `calibration` in it."""

    root: Path

    @classmethod
    def find(cls, chosen: Path | None = None) -> Self:
        """Return `chosen`, LABAPP_WORKSPACE, the current folder if it is one, or ~/labapp-data."""
        if named := chosen or os.environ.get("LABAPP_WORKSPACE"):
            return cls(Path(named).expanduser().resolve())
        here = cls(Path.cwd())
        if here.sessions.is_dir() and here.calibration.is_dir():
            return here
        return cls(Path.home() / "labapp-data")

    @property
    def sessions(self) -> Path:
        """Where the window records."""
        return self.root / "sessions"

    @property
    def calibration(self) -> Path:
        """Where rig and calibration files are kept."""
        return self.root / "calibration"

    @property
    def last_sheet(self) -> Path:
        """The test sheet that the window used last."""
        return self.root / "last-test.toml"

    @property
    def window_log(self) -> Path:
        """Where the window writes unexpected errors."""
        return self.root / "window.log"

    @property
    def sweeps(self) -> Path:
        """Where an interrupted study or grid keeps what it has done."""
        return self.root / ".sweeps"

    def session_paths(self) -> list[Path]:
        """Return the sessions, also one whose first checkpoint never came, newest first."""
        found = [*self.sessions.glob("*.h5"), *self.sessions.glob("*.h5.journal")]
        paths = {path.with_suffix("") if path.is_dir() else path for path in found}
        return sorted((path for path in paths if not path.name.startswith(".")), reverse=True)

    def unsealed_paths(self) -> list[Path]:
        """Return the sessions that have a journal's folder."""
        return [folder.with_suffix("").resolve() for folder in self.sessions.glob("*.journal")]

    def prepare(self) -> None:
        """Make the folders, and put the example rig files into a new workspace."""
        self.sessions.mkdir(parents=True, exist_ok=True)
        self.calibration.mkdir(exist_ok=True)
        if not self.rigs():
            for rig in shipped_rigs().glob("*.toml"):
                shutil.copyfile(rig, self.calibration / rig.name)

    def rigs(self) -> list[Path]:
        """Return the rig files."""
        return sorted(p for p in self.calibration.glob("*.toml") if not p.name.endswith(SUFFIX))

    def new_session(self, label: str, now: datetime) -> Path:
        """Return a dated session path that is not in use."""
        label = re.sub(r"[^\w.-]+", "-", label)[:60].strip("-.") or "test"
        stem = f"{now:%Y-%m-%d_%H%M}_{label}"
        names = (f"{stem}.h5" if n == 1 else f"{stem}_{n}.h5" for n in count(1))
        return self.sessions / next(
            n for n in names if not any(self.sessions.glob(f"{glob.escape(n)}*"))
        )
