"""Everything in a journal is stored in a frame that has its own checksum.

SQLite has no checksums on its rows. A frame also begins with a mark, so that it can still be
found in a database that SQLite can no longer read.
"""

import struct
import zlib
from collections.abc import Iterator
from mmap import mmap

MARK = b"\xa7\x1c\xf5"
_HEAD = struct.Struct("<4sIII")  # the mark with a letter for the table, checksum, number, length


class DamageError(ValueError):
    """Something is not as it was written."""


class Frames:
    """The frames of one table. Those of another table or another session do not pass."""

    def __init__(self, table: str, session_id: str = "") -> None:
        self._mark = MARK + table[0].encode()
        self._seed = zlib.crc32(f"{table} {session_id}".encode())

    def wrap(self, content: bytes, number: int = 0) -> bytes:
        """Return the frame of a row."""
        checksum = zlib.crc32(content, self._seed ^ number)
        return _HEAD.pack(self._mark, checksum, number, len(content)) + content

    def unwrap(self, frame: object, number: int = 0) -> bytes | None:
        """Return a row's content, or None if this is not its sound frame.

        >>> frames = Frames("records")
        >>> frames.unwrap(frames.wrap(b"one", 7), 7), frames.unwrap(frames.wrap(b"one", 7), 8)
        (b'one', None)
        """
        if not isinstance(frame, bytes) or len(frame) < _HEAD.size:
            return None
        content = frame[_HEAD.size :]
        head = (self._mark, zlib.crc32(content, self._seed ^ number), number, len(content))
        return content if _HEAD.unpack_from(frame) == head else None

    def find(self, raw: bytes | mmap) -> Iterator[tuple[int, int, int]]:
        """Yield the number of each sound frame in some bytes, and where its content lies."""
        at = raw.find(self._mark, 0)
        while 0 <= at <= len(raw) - _HEAD.size:
            _, checksum, number, length = _HEAD.unpack_from(raw, at)
            start, stop = at + _HEAD.size, at + _HEAD.size + length
            if stop <= len(raw) and zlib.crc32(raw[start:stop], self._seed ^ number) == checksum:
                yield number, start, stop
            at = raw.find(self._mark, at + 1)

    def contents(self, raw: bytes) -> list[bytes]:
        """Return the content of each sound frame in some bytes."""
        return [raw[start:stop] for _, start, stop in self.find(raw)]
