"""Reading the session file. Whatever is read is first compared with its checksum."""

import json
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np

from labapp.core import Capture, Table, UserError
from labapp.session.careful import CarefulFile
from labapp.session.checksums import checked_rows, checked_values, is_whole
from labapp.session.frames import DamageError
from labapp.session.summary import Summary
from labapp.session.tables import TABLES
from labapp.session.versions import check_version, events_of_version_1, gaps_in_file
from labapp.testlog import Event, Header
from labapp.testlog.rows import Row, from_row

FORMAT_NAME = "labapp session"
LATER, NOTES, CONTENTS = "later_events", "notes/all", "contents"
JSON_FIELDS = ("source", "rig", "calibration", "sheet", "procedure")


def read_header(file: h5py.File) -> Header:
    """Return a session file's header."""
    fields = checked_values(file["header"])
    fields |= {name: json.loads(fields[name]) for name in JSON_FIELDS if name in fields}
    return Header.model_validate(fields)


def read_capture(file: h5py.File, name: str) -> Capture:
    """Return a waveform capture."""
    group = file[f"captures/{name}"]
    if not all(is_whole(group[key]) for key in group):
        raise DamageError(f"the capture {name} does not match its checksum")
    time_s, rate_hz, volts, scale = (group[k][()] for k in ("time_s", "rate_hz", "volts", "scale"))
    return Capture(float(time_s), group["reason"].asstr()[()], float(rate_hz), volts, scale)


def read_rows(file: h5py.File, group: str) -> list[Row]:
    """Return the events of a group as they are stored."""
    if group == LATER and group not in file:
        return []
    stored = checked_values(file[group])
    stored["details"] = map(json.loads, stored["details"])
    return list(map(Row, *(stored[name] for name in Row._fields)))


def read_own_events(file: h5py.File, header: Header) -> list[Event]:
    """Return the events from before the sealing."""
    rows = read_rows(file, "events")
    if file.attrs["format_version"] > 1:
        return list(map(from_row, rows))
    events = events_of_version_1(header, rows)
    if header.origin == "imported":
        events += gaps_in_file(file["records/time_s"][:], header.interval_s)
    return events


def read_notes(file: h5py.File) -> dict[str, str]:
    """Return the notes. Being compressed, they have a checksum that needs no text."""
    return dict(json.loads(file[NOTES][()].tobytes()))


class StoredFile:
    """An open session file. Close it promptly: Windows cannot replace a file that is open."""

    def __init__(self, path: Path) -> None:
        self._opened = CarefulFile(path)
        self.file = file = self._opened.file
        try:
            if "format_version" not in file.attrs or "sealed" not in file.attrs:
                raise UserError(f"{path} is an HDF5 file, but not a labapp session.")
            check_version(int(file.attrs["format_version"]), path)
            if LATER in file:
                check_version(int(file[LATER].attrs["format_version"]), path)
            self.sealed = bool(file.attrs["sealed"])
            self.header = read_header(file)
            self.record_columns = set(file["records"])
            self.counts: dict[str, int] = {table: len(file[f"{table}/time_s"]) for table in TABLES}
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Close the file."""
        self._opened.close()

    def read(self, table: str, start: int, stop: int, names: Sequence[str] | None) -> Table:
        """Return rows of the named columns that exist, or of all."""
        group = self.file[table]
        wanted = [name for name in names or group if name in group]
        return Table({name: checked_rows(group[name], start, stop) for name in wanted})

    def events(self) -> list[Event]:
        """Return all events, in the order they were logged."""
        later = read_rows(self.file, LATER)
        if len(later) < self.file.attrs.get(LATER, 0):
            raise DamageError("entries that were made after the end are missing")
        return [*read_own_events(self.file, self.header), *map(from_row, later)]

    def summary(self) -> Summary:
        """Return the summary of the records in this file."""
        stored = checked_values(self.file["summary"])
        return Summary(*(np.array(stored[name]) for name in ("samples", "first_ma", "last_ma")))

    def capture_names(self) -> list[str]:
        """Return the names of the waveform captures."""
        return list(self.file["captures"])

    def capture(self, name: str) -> Capture:
        """Return a waveform capture."""
        return read_capture(self.file, name)

    def damaged(self) -> list[str]:
        """Read everything, and return the datasets that are missing or not as written."""
        names: list[str] = []
        self.file.visit(names.append)
        items = ((name, self.file[name]) for name in names)
        found = [n for n, item in items if isinstance(item, h5py.Dataset) and not is_whole(item)]
        found += [name for name in self._expected() if name not in self.file]
        return found if self.file.attrs["format"] == FORMAT_NAME else [*found, "the format's name"]

    def _expected(self) -> list[str]:
        names = [f"records/{name}" for name in ("time_s", "rms_ma", "flags")]
        names += ["log", "summary/samples", *(f"events/{name}" for name in Row._fields)]
        if self.file.attrs.get(LATER):
            names += [f"{LATER}/{name}" for name in Row._fields]
        if self.file.attrs["format_version"] == 1:
            return names
        notes = read_notes(self.file)
        columns, contents = json.loads(notes["columns"]), json.loads(notes[CONTENTS])
        names += [f"{table}/{name}" for table, own in columns.items() for name, *_ in own]
        parts = ("time_s", "reason", "rate_hz", "volts", "scale")
        names += [f"captures/{name}/{part}" for name in contents["captures"] for part in parts]
        names += [
            f"header/{name}" for name, v in json.loads(notes["header"]).items() if v is not None
        ]
        return list(dict.fromkeys(names))
