"""What the recorder shows the window besides the journal: a small file overwritten in place.

Overwriting needs no new space, so the window keeps its readings and alarms on a full disk.
"""

import io
import json
import math
import struct
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from labapp.core import Capture, Flag, Records
from labapp.session import journal_folder
from labapp.testlog import State, TestState
from labapp.testlog.headlines import Headline, headline

WAVEFORM_S = 0.1
_EVERY_S = 0.4
_SPARE_BYTES = 60_000
_PREFIX = struct.Struct("<II")  # length and checksum, so that a half-written status is ignored


@dataclass(frozen=True)
class Status:
    """The recorder's present."""

    held: int  # records that the disk has not taken
    current_ma: list[float]
    clipped: list[bool]
    headlines: list[Headline]
    faults: list[str]
    mute: bool  # the recorder could not make a sound, so the window should
    waveform: Capture | None


class StatusWriter:
    """Publishes the status a few times a second."""

    def __init__(self, path: Path) -> None:
        self._path, self._written_at = path, -math.inf
        self.newest: Records | None = None

    def publish(self, test: TestState, held: int, mute: bool, waveform: Capture | None) -> None:
        """Write the status, if it is time to."""
        if time.monotonic() - self._written_at < _EVERY_S:
            return
        self._written_at = time.monotonic()
        current_ma, clipped, headlines = [], [], []
        if held and self.newest:  # otherwise the window has all this from the journal
            current_ma = self.newest["rms_ma"][-1].tolist()
            clipped = (self.newest["flags"][-1] & Flag.CLIPPED.value > 0).tolist()
            headlines = [headline(test, position) for position in test.positions]
        faults = [alarm.event.text for alarm in test.alarms.active if not alarm.position]
        _write(self._path, Status(held, current_ma, clipped, headlines, faults, mute, waveform))


def _write(path: Path, status: Status) -> None:
    """Failing costs nothing but the window's view."""
    body = io.BytesIO()
    fields = {name: value for name, value in vars(status).items() if name != "waveform"}
    if wave := status.waveform:
        fields["waveform"] = [wave.time_s, wave.rate_hz, wave.scale.tolist()]
    body.write(json.dumps(fields).encode() + b"\n")
    if wave:
        np.save(body, wave.volts[:, -round(WAVEFORM_S * wave.rate_hz) :].astype(np.float32))
    content = body.getvalue()
    file = journal_folder(path) / "status"
    with suppress(OSError), file.open("r+b" if file.exists() else "wb") as opened:
        opened.write(_PREFIX.pack(len(content), zlib.crc32(content)) + content)
        if file.stat().st_size < opened.tell() + _SPARE_BYTES / 2:
            opened.write(bytes(_SPARE_BYTES))


def read_status(path: Path) -> Status | None:
    """Return the last status, or None if there is none just now."""
    try:
        raw = (journal_folder(path) / "status").read_bytes()
        length, checksum = _PREFIX.unpack_from(raw)
    except (OSError, struct.error):
        return None
    content = raw[_PREFIX.size : _PREFIX.size + length]
    if not length or zlib.crc32(content) != checksum:
        return None
    body = io.BytesIO(content)
    fields = json.loads(body.readline())
    waveform = None
    if found := fields.pop("waveform", None):
        waveform = Capture(found[0], "live", found[1], np.load(body), np.array(found[2]))
    try:
        fields["headlines"] = [
            Headline(State(state), *rest) for state, *rest in fields["headlines"]
        ]
        return Status(**fields, waveform=waveform)
    except (
        TypeError,
        KeyError,
        ValueError,
    ):  # a recorder of another version, still running after an update
        return None
