"""Writing a file so that a crash leaves the old one or the new one, and never a part of either."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

# On Windows a reader or a virus scanner can hold a file for some seconds.
_RENAME_TRIES, _RENAME_WAIT_S = 50, 0.1


@contextmanager
def drafted(path: Path, draft: Path | None = None) -> Iterator[Path]:
    """Give a name to write a file or a folder under, and then put that in the place of `path`.

    Name the `draft` if it can be large, so that the next try replaces one that a crash left.
    """
    draft = draft or path.with_name(f".{uuid4().hex}.draft")
    try:
        yield draft
        _sync(draft)
        rename(draft, path)
        _sync(path.parent)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        else:
            draft.unlink(missing_ok=True)


def write_whole(path: Path, text: str) -> None:
    """Replace a file's text."""
    with drafted(path) as draft:
        draft.write_text(text, encoding="utf-8")


def overwrite(path: Path, content: bytes) -> None:
    """Write over the start of a file. Within its old size, that works on a full disk too."""
    with path.open("r+b" if path.exists() else "wb") as file:
        file.write(content)


def identity(path: Path) -> tuple[int, int] | None:
    """Return what tells a file from another that has taken its name, or None if it has gone."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def rename(old: Path, new: Path) -> None:
    """Rename a file or a folder, and wait a while for whatever has it open."""
    for _ in range(_RENAME_TRIES):
        try:
            old.replace(new)
        except PermissionError:
            time.sleep(_RENAME_WAIT_S)
        else:
            return
    old.replace(new)


def _sync(path: Path) -> None:
    """Force a file's content, or the names in a folder, to disk."""
    if path.is_dir() and os.name == "nt":
        return  # Windows cannot open a folder, and NTFS journals its renames
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
