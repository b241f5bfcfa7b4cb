"""Writing the session file. docs/session-format.md describes it for readers of plain HDF5."""

import hashlib
import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from labapp.core import HORIZONS_S, QUANTITIES, Capture, Table
from labapp.rig.section import storable
from labapp.session.checksums import BLOCK_ROWS, digest, labels_checksum, row_checksum
from labapp.session.stored import CONTENTS, FORMAT_NAME, JSON_FIELDS, LATER, NOTES, read_rows
from labapp.session.summary import Summary
from labapp.session.tables import Layout
from labapp.session.versions import FORMAT_VERSION
from labapp.testlog import Event, Header, TestState
from labapp.testlog.rows import Row, to_row

_COMPRESSED = {"compression": "gzip", "compression_opts": 1, "shuffle": True, "fletcher32": True}


@dataclass(frozen=True)
class Content:
    """What goes into a session file. Each table needs a block, even an empty one."""

    header: Header
    tables: Mapping[str, Iterable[Table]]
    events: Sequence[Event]
    sealed: bool
    captures: Iterable[tuple[str, Capture]] = ()
    log: str = ""
    notes: Mapping[str, str] = field(default_factory=dict)  # to resume from this file alone


def write_file(path: Path, content: Content) -> None:
    """Write a whole session, a block at a time."""
    header, tables, events, sealed = content.header, content.tables, content.events, content.sealed
    # The 1.8 format has checksums on its own structure, and MATLAB reads it.
    with h5py.File(path, "w", libver=("v108", "v108"), locking=False) as file:
        file.attrs.update(format=FORMAT_NAME, format_version=FORMAT_VERSION, sealed=int(sealed))
        # The index first, so that a file which is cut short still opens.
        for name in ("header", *tables, "summary", "events", "captures", "notes"):
            file.create_group(name)
        _write_values(file, "log", content.log)
        for name, value in header.model_dump(mode="json").items():
            if value is not None:
                text = json.dumps(value, indent=1, ensure_ascii=False)
                _write_values(file, f"header/{name}", text if name in JSON_FIELDS else value)

        summary, test = Summary.none(len(header.names)), TestState(header, events)
        examples = {}
        for table, blocks in tables.items():
            columns: dict[str, _Column] = {}
            for block in blocks:
                examples[table] = block
                for name, values in block.columns.items():
                    if name not in columns:
                        columns[name] = _Column(file, f"{table}/{name}", values)
                    columns[name].append(values)
                if table == "records" and len(block):
                    summary = summary.after(block["rms_ma"])
                    test.reach(float(block.time_s[-1]))
            for column in columns.values():
                column.finish()
            file.flush()  # or HDF5 would put the index of these columns at the file's very end
        file["forecasts"].attrs["horizons_s"] = HORIZONS_S
        for name, values in asdict(summary).items():
            _write_values(file, f"summary/{name}", values)
        energised_records = round(test.energised_s / header.interval_s)
        _write_values(file, "summary/energised_records", energised_records)
        _write_rows(file, "events", [to_row(event) for event in events])

        file.flush()
        for name, capture in content.captures:
            group = file.create_group(f"captures/{name}")
            for key in ("time_s", "reason", "rate_hz", "scale"):
                _write_values(group, key, getattr(capture, key))
            _write_packed(group, "volts", capture.volts)
        _write_notes(file, content, Layout.of(examples))


def _write_notes(file: h5py.File, content: Content, layout: Layout) -> None:
    """With them goes what the file holds, so that damage elsewhere cannot hide a loss."""
    counts = {group: len(file[f"{group}/time_s"]) for group in (*content.tables, "events")}
    about = {
        "header": content.header.model_dump_json(),
        "columns": layout.text,
        CONTENTS: json.dumps({**counts, "captures": list(file["captures"])}),
    }
    packed = json.dumps({**content.notes, **about}).encode()
    _write_packed(file, NOTES, np.frombuffer(packed, np.uint8))


def add_later_event(path: Path, event: Event) -> None:
    """Add an entry to a copy of a sealed session. No other group is touched."""
    with h5py.File(path, "r+", libver=("v108", "v108"), locking=False) as file:
        rows = read_rows(file, LATER)
        if LATER in file:
            del file[LATER]
        _write_rows(file, LATER, [*rows, to_row(event)])
        file[LATER].attrs["format_version"] = FORMAT_VERSION  # the rest may be of version 1
        file.attrs[LATER] = len(rows) + 1  # so that losing the group does not go unnoticed


def _write_rows(file: h5py.File, group: str, rows: Sequence[Row]) -> None:
    _write_values(file, f"{group}/time_s", np.array([row.time_s for row in rows], np.float64))
    _write_values(file, f"{group}/position", np.array([row.position for row in rows], np.int32))
    _write_values(file, f"{group}/kind", [row.kind for row in rows])
    _write_values(file, f"{group}/text", [row.text for row in rows])
    _write_values(file, f"{group}/details", [json.dumps(row.details) for row in rows])
    _write_values(file, f"{group}/crc32", np.array(list(map(row_checksum, rows)), np.uint32))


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
        self._dataset.attrs["labels_crc32"] = np.uint32(labels_checksum(self._dataset))
        self._digest = hashlib.sha256()
        self._block_checksums: list[int] = []

    def append(self, values: NDArray[Any]) -> None:
        values = np.ascontiguousarray(values)
        start = len(self._dataset)
        self._dataset.resize(start + len(values), axis=0)
        self._dataset[start:] = values
        self._digest.update(values.data)
        if room := -start % BLOCK_ROWS:  # in the last block
            self._block_checksums[-1] = zlib.crc32(values[:room].data, self._block_checksums[-1])
        starts = range(room, len(values), BLOCK_ROWS)
        self._block_checksums += [zlib.crc32(values[at : at + BLOCK_ROWS].data) for at in starts]

    def finish(self) -> None:
        self._dataset.attrs["sha256"] = self._digest.hexdigest()
        self._dataset.attrs["block_crc32"] = np.array(self._block_checksums, np.uint32)


def _write_packed(group: h5py.Group, name: str, values: NDArray[Any]) -> None:
    dataset = group.create_dataset(name, data=values, **_COMPRESSED)
    dataset.attrs["sha256"] = hashlib.sha256(np.ascontiguousarray(values).data).hexdigest()


def _write_values(file: h5py.Group, name: str, values: Any) -> None:
    """Write a number, a text, an array or a list of texts."""
    is_text = isinstance(values, str | list)
    if is_text:  # version 1 let a NUL into a name
        values = storable(values) if isinstance(values, str) else list(map(storable, values))
    dataset = file.create_dataset(
        name, data=np.array(values, h5py.string_dtype() if is_text else None)
    )
    dataset.attrs["sha256"] = digest(dataset)
