"""Importing other programs' files, exporting for them, and the report."""

from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from labapp.rig import load_rig

if TYPE_CHECKING:  # each of these loads libraries that would slow the start
    from labapp.formats.readers.pieces import Options, Piece
    from labapp.formats.writers.exporting import Selection

Progress = Callable[[int, int], object]
_PREVIEW_PIECES = 5


def preview(path: Path, options: "Options") -> "list[Piece]":
    """Return the beginning of a file as it is read."""
    from labapp.formats.readers.reading import read_file

    return list(islice(read_file(path, options), _PREVIEW_PIECES))


def import_files(
    paths: Sequence[Path], out: Path, options: "Options", rig: Path | None, progress: Progress
) -> list[str]:
    """Make one session from the files of a test, and return remarks for the user."""
    from labapp.formats.importing import sessions

    return sessions.import_files(paths, out, options, load_rig(rig) if rig else None, progress)


def export(path: Path, out: Path, selection: "Selection", progress: Progress) -> None:
    """Write a session's records and events in the format that `out` is named for."""
    from labapp.formats.writers import exporting

    exporting.export(path, out, selection, progress)


def report(path: Path, out: Path, progress: Progress) -> None:
    """Write a session's report."""
    from labapp.report import write_report

    write_report(path, out, progress)
