"""Opening an HDF5 file that may be damaged.

HDF5 keeps texts in heaps that have no checksum, and its library loops for ever on some damaged
ones. So it reads through this file object, which spoils such a heap's signature on the way.
"""

import atexit
import io
import struct
import traceback
from pathlib import Path
from typing import Any

import h5py

_HEAP = b"GCOL\x01"
_HEAD = struct.Struct("<H6xQ")  # of an object in a heap: its number, and its size
_FAR_END = 2**38  # bytes; far beyond any session, and within what every file system can seek to
_OPEN: set["CarefulFile"] = set()


class _Source(io.FileIO):
    endless = False

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        if self.endless and whence == io.SEEK_END:
            return super().seek(_FAR_END)
        return super().seek(offset, whence)

    def readinto(self, buffer: Any, /) -> int:
        view, start = memoryview(buffer).cast("B"), self.tell()
        count = super().readinto(view) or 0
        view[count:] = bytes(len(view) - count)
        is_heap = len(view) >= _HEAD.size and view[: len(_HEAP)] == _HEAP
        if is_heap and not self._heap_is_sound(start, view):
            view[0] = 0
        return len(view)

    def _heap_is_sound(self, start: int, head: memoryview) -> bool:
        """Whether its objects follow one another to its end. The first head is the heap's own."""
        end, at = start + _HEAD.unpack_from(head)[1], start + _HEAD.size
        while at + _HEAD.size <= end:
            self.seek(at)
            number, size = _HEAD.unpack(self.read(_HEAD.size).ljust(_HEAD.size, b"\0"))
            if not number:  # the free space, which takes all the rest
                return bool(at + size == end)
            at += _HEAD.size + -(-size // 8) * 8
        return bool(at <= end)


class CarefulFile:
    """`file` is open for reading. If `endless`, one that is cut short goes on with zeros."""

    def __init__(self, path: Path, endless: bool = False) -> None:
        self._source = _Source(path)
        self._source.endless = endless
        try:
            self.file = h5py.File(self._source, "r")
        except BaseException as error:
            # They hold the library's reference to the source, which would crash Python's exit.
            traceback.clear_frames(error.__traceback__)
            self._source.close()
            raise
        _OPEN.add(self)

    def close(self) -> None:
        """Close the file."""
        _OPEN.discard(self)
        self.file.close()
        self._source.close()


@atexit.register
def _close_all() -> None:
    """The library would close what a thread has left open only after Python has gone, and crash."""
    for file in list(_OPEN):
        file.close()
