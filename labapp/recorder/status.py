"""What the recorder shows the window besides the journal: a small file overwritten in place.

Overwriting needs no new space, so on a full disk this is how the window gets records and alarms.
"""

import io
import json
import math
import struct
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from labapp.core import Capture, Records
from labapp.core.files import overwrite
from labapp.session import journal_folder
from labapp.session.journal import event_bytes, row_of
from labapp.testlog import Event
from labapp.testlog.rows import from_row

WAVEFORM_S = 0.1
HELD_COLUMNS = ("time_s", "rms_ma", "flags", "voltage_kv", "meter_kv")
MOST_HELD_SHOWN = 3600
_EVERY_S = 0.4
_FILE_BYTES = 10**6  # room for an hour of 32 positions, and thousands of events
_PREFIX = struct.Struct("<II")  # length and checksum, so that a half-written status is ignored


@dataclass(frozen=True)
class Held:
    """What the disk has not taken."""

    count: int  # of records
    newest: Records | None
    first_event: int  # the number of the first of `events`
    events: list[str]

    @classmethod
    def of(
        cls, count: int, newest: Records | None, first_event: int, events: list[Event]
    ) -> "Held":
        """Return it for events as they are logged."""
        return cls(count, newest, first_event, [event_bytes(event).decode() for event in events])

    def events_from(self, number: int) -> list[Event]:
        """Return the events from a number on, or none if that one is in the journal."""
        wanted = self.events[number - self.first_event :] if number >= self.first_event else []
        return [from_row(row_of(line.encode())) for line in wanted]


@dataclass(frozen=True)
class Status:
    """The recorder's present."""

    mute: bool  # the recorder could not make a sound, so the window should
    waveform: Capture | None
    held: Held | None
    written_at: float = 0.0  # it stands still if the recorder does


class StatusWriter:
    """Publishes the status a few times a second. Failing costs nothing but the window's view."""

    def __init__(self, path: Path) -> None:
        self._file, self._written_at = _file(path), -math.inf

    @property
    def is_due(self) -> bool:
        """Whether it is time for the next."""
        return time.monotonic() - self._written_at >= _EVERY_S

    def publish(self, status: Status) -> None:
        """Write the status."""
        self._written_at = time.monotonic()
        content = _packed(replace(status, written_at=self._written_at))
        with suppress(OSError):
            overwrite(self._file, _PREFIX.pack(len(content), zlib.crc32(content)) + content)
            if (lacking := _FILE_BYTES - self._file.stat().st_size) > 0:
                with self._file.open("ab") as file:
                    file.write(b"\xff" * lacking)


def _file(path: Path) -> Path:
    return journal_folder(path) / "status"


def _packed(status: Status) -> bytes:
    fields: dict[str, object] = {"mute": status.mute, "written_at": status.written_at}
    arrays = {}
    if wave := status.waveform:
        fields["waveform"] = [wave.time_s, wave.rate_hz, wave.scale.tolist()]
        arrays["volts"] = wave.volts[:, -round(WAVEFORM_S * wave.rate_hz) :].astype(np.float32)
    if held := status.held:
        fields["held"] = [held.count, held.first_event, held.events]
        arrays |= held.newest.columns if held.newest else {}
    body = io.BytesIO()
    body.write(json.dumps(fields | {"arrays": list(arrays)}).encode() + b"\n")
    for array in arrays.values():
        np.save(body, array)
    return zlib.compress(body.getvalue(), level=1 if held else 0)


def read_status(path: Path) -> Status | None:
    """Return the last status, or None if there is none just now. Its recorder may have gone."""
    try:
        with _file(path).open("rb") as file:
            length, checksum = _PREFIX.unpack(file.read(_PREFIX.size))
            content = file.read(min(length, 100 * _FILE_BYTES))
        if zlib.crc32(content) != checksum:
            return None
        body = io.BytesIO(zlib.decompress(content))
    except (OSError, struct.error, zlib.error):  # also from a recorder of an earlier version
        return None
    fields = json.loads(body.readline())
    arrays = {name: np.load(body) for name in fields["arrays"]}
    waveform = held = None
    if found := fields.get("waveform"):
        waveform = Capture(found[0], "live", found[1], arrays.pop("volts"), np.array(found[2]))
    if found := fields.get("held"):
        held = Held(found[0], Records(arrays) if arrays else None, *found[1:])
    return Status(fields["mute"], waveform, held, fields["written_at"])
