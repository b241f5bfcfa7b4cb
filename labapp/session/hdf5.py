"""The session file. docs/session-format.md describes it for readers who use plain HDF5."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from labapp.core import HORIZONS_S, QUANTITIES, Capture, Table, UserError
from labapp.session.summary import Summary
from labapp.session.versions import FORMAT_VERSION, check_version, events_of_version_1, gaps_in_file
from labapp.testlog import Event, Header, TestState
from labapp.testlog.rows import Row, from_row, to_row

FORMAT_NAME = "labapp session"
BLOCK_ROWS = 8192
_COMPRESSED = {"compression": "gzip", "compression_opts": 1, "shuffle": True, "fletcher32": True}
_LATER = "later_events"
_JSON_FIELDS = ("source", "rig", "calibration", "sheet")


@dataclass(frozen=True)
class Content:
    """What goes into a session file. Each table needs a block, even an empty one."""

    header: Header
    tables: Mapping[str, Iterable[Table]]
    events: Sequence[Event]
    sealed: bool
    captures: Iterable[tuple[str, Capture]] = ()
    log: str = ""


def write_file(path: Path, content: Content) -> None:
    """Write a whole session, a block at a time."""
    header, tables, events, sealed = content.header, content.tables, content.events, content.sealed
    # The 1.8 format has checksums on its own structure, and MATLAB reads it.
    with h5py.File(path, "w", libver=("v108", "v108"), locking=False) as file:
        file.attrs.update(format=FORMAT_NAME, format_version=FORMAT_VERSION, sealed=int(sealed))
        for name, value in header.model_dump(mode="json").items():
            if value is not None:
                text = json.dumps(value, indent=1, ensure_ascii=False)
                _write_values(file, f"header/{name}", text if name in _JSON_FIELDS else value)

        summary, test = Summary.none(len(header.names)), TestState(header, events)
        for table, blocks in tables.items():
            columns: dict[str, _Column] = {}
            for block in blocks:
                for name, values in block.columns.items():
                    if name not in columns:
                        columns[name] = _Column(file, f"{table}/{name}", values)
                    columns[name].append(values)
                if table == "records" and len(block):
                    summary = summary.after(block["rms_ma"])
                    test.reach(float(block.time_s[-1]))
            for column in columns.values():
                column.finish()
        file["forecasts"].attrs["horizons_s"] = HORIZONS_S
        for name, values in asdict(summary).items():
            _write_values(file, f"summary/{name}", values)
        energised_records = round(test.energised_s / header.interval_s)
        _write_values(file, "summary/energised_records", energised_records)
        _write_rows(file, "events", [to_row(event) for event in events])
        _write_values(file, "log", content.log)

        file.create_group("captures")
        for name, capture in content.captures:
            group = file.create_group(f"captures/{name}")
            for key in ("time_s", "reason", "rate_hz", "scale"):
                _write_values(group, key, getattr(capture, key))
            volts = group.create_dataset("volts", data=capture.volts, **_COMPRESSED)
            volts.attrs["sha256"] = hashlib.sha256(
                np.ascontiguousarray(capture.volts).data
            ).hexdigest()


def add_later_event(path: Path, event: Event) -> None:
    """Add an entry to a copy of a sealed session. No other group is touched."""
    with closing(StoredFile(path)) as stored:
        rows = stored.rows(_LATER)
    with h5py.File(path, "r+", libver=("v108", "v108"), locking=False) as file:
        if _LATER in file:
            del file[_LATER]
        _write_rows(file, _LATER, [*rows, to_row(event)])
        file[_LATER].attrs["format_version"] = FORMAT_VERSION  # the rest may be of version 1


def _write_rows(file: h5py.File, group: str, rows: Sequence[Row]) -> None:
    _write_values(file, f"{group}/time_s", np.array([row.time_s for row in rows], np.float64))
    _write_values(file, f"{group}/position", np.array([row.position for row in rows], np.int32))
    _write_values(file, f"{group}/kind", [row.kind for row in rows])
    _write_values(file, f"{group}/text", [row.text for row in rows])
    _write_values(file, f"{group}/details", [json.dumps(row.details) for row in rows])


class _Column:
    """A compressed dataset that grows a block at a time."""

    def __init__(self, file: h5py.File, name: str, first: NDArray[Any]) -> None:
        row_shape = first.shape[1:]
        # An imported file's few distinct values pack far better as whole numbers than byte by byte.
        shuffle = first.dtype != np.float64 or not row_shape
        self._dataset = file.create_dataset(
            name, (0, *row_shape), first.dtype,
            maxshape=(None, *row_shape), chunks=(BLOCK_ROWS, *row_shape),
            **_COMPRESSED | {"shuffle": shuffle},
        )  # fmt: skip
        self._dataset.attrs.update(QUANTITIES[name.rpartition("/")[2]]._asdict())
        self._digest = hashlib.sha256()

    def append(self, values: NDArray[Any]) -> None:
        values = np.ascontiguousarray(values)
        start = len(self._dataset)
        self._dataset.resize(start + len(values), axis=0)
        self._dataset[start:] = values
        self._digest.update(values.data)

    def finish(self) -> None:
        self._dataset.attrs["sha256"] = self._digest.hexdigest()


def _write_values(file: h5py.Group, name: str, values: Any) -> None:
    """Write a number, a text, an array or a list of texts."""
    is_text = isinstance(values, str | list)
    dataset = file.create_dataset(
        name, data=np.array(values, h5py.string_dtype() if is_text else None)
    )
    dataset.attrs["sha256"] = _digest(dataset)


def _digest(dataset: h5py.Dataset) -> str:
    digest = hashlib.sha256()
    if h5py.check_string_dtype(dataset.dtype):
        digest.update(b"\0".join(np.array(dataset[()], object, ndmin=1)))
    elif not dataset.shape:
        digest.update(dataset[()].tobytes())
    else:
        for start in range(0, len(dataset), BLOCK_ROWS):
            digest.update(dataset[start : start + BLOCK_ROWS])
    return digest.hexdigest()


class StoredFile:
    """An open session file. Close it promptly: Windows cannot replace a file that is open."""

    def __init__(self, path: Path) -> None:
        self._file = h5py.File(path, "r")
        try:
            if str(self._file.attrs.get("format")) != FORMAT_NAME:
                raise UserError(f"{path} is an HDF5 file, but not a labapp session.")
            self._version = int(self._file.attrs["format_version"])
            check_version(self._version, path)
            if _LATER in self._file:
                check_version(int(self._file[_LATER].attrs["format_version"]), path)
            self.sealed = bool(self._file.attrs["sealed"])
            fields = self._group("header")
            fields |= {name: json.loads(fields[name]) for name in _JSON_FIELDS if name in fields}
            self.header = Header.model_validate(fields)
            self.record_columns = set(self._file["records"])
            tables = ("records", "forecasts")
            self.counts = {table: len(self._file[f"{table}/time_s"]) for table in tables}
        except BaseException:
            self._file.close()
            raise

    def close(self) -> None:
        """Close the file."""
        self._file.close()

    def read(self, table: str, start: int, stop: int, names: Sequence[str] | None) -> Table:
        """Return rows of the named columns that exist, or of all."""
        group = self._file[table]
        return Table({n: group[n][start:stop] for n in names or group if n in group})

    def events(self) -> list[Event]:
        """Return all events, in the order they were logged."""
        rows = self.rows("events")
        if self._version > 1:
            events = list(map(from_row, rows))
        else:
            events = events_of_version_1(self.header, rows)
            if self.header.origin == "imported":
                events += gaps_in_file(self._file["records/time_s"][:], self.header.interval_s)
        return [*events, *map(from_row, self.rows(_LATER))]

    def rows(self, group: str) -> list[Row]:
        """Return the events of a group as they are stored."""
        if group == _LATER and group not in self._file:
            return []
        stored = self._group(group)
        stored["details"] = map(json.loads, stored["details"])
        return list(map(Row, *(stored[name] for name in Row._fields)))

    def summary(self) -> Summary:
        """Return the summary of the records in this file."""
        stored = self._group("summary")
        return Summary(*(np.array(stored[name]) for name in ("samples", "first_ma", "last_ma")))

    def capture_names(self) -> list[str]:
        """Return the names of the waveform captures."""
        return list(self._file["captures"])

    def capture(self, name: str) -> Capture:
        """Return a waveform capture."""
        group = self._file[f"captures/{name}"]
        time_s, rate_hz, volts, scale = (
            group[k][()] for k in ("time_s", "rate_hz", "volts", "scale")
        )
        return Capture(float(time_s), group["reason"].asstr()[()], float(rate_hz), volts, scale)

    def damaged(self) -> list[str]:
        """Read everything, and return the datasets that no longer match their checksums."""
        names: list[str] = []
        self._file.visit(names.append)
        return [n for n in names if isinstance(self._file[n], h5py.Dataset) and not self._whole(n)]

    def _whole(self, name: str) -> bool:
        try:
            return bool(_digest(self._file[name]) == self._file[name].attrs.get("sha256"))
        except OSError:
            return False

    def _group(self, name: str) -> dict[str, Any]:
        """Return a group of small datasets as Python values, checked against their checksums."""
        values = {}
        for key, dataset in self._file[name].items():
            if not self._whole(dataset.name):
                raise OSError(f"{dataset.name} does not match its checksum")
            readable = dataset.asstr() if h5py.check_string_dtype(dataset.dtype) else dataset
            values[key] = np.asarray(readable[()]).tolist()
        return values
