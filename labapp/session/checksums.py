"""The checksums in a session file. HDF5's own do not cover its index of chunks, or any text."""

import hashlib
import json
import zlib
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from labapp.core import Quantity
from labapp.session.frames import DamageError
from labapp.testlog.rows import Row

BLOCK_ROWS = 8192


def digest(dataset: h5py.Dataset) -> str:
    """Return a dataset's SHA-256, as its attribute of that name gives it."""
    sha256 = hashlib.sha256()
    if h5py.check_string_dtype(dataset.dtype):
        sha256.update(b"\0".join(np.array(dataset[()], object, ndmin=1)))
    elif not dataset.shape:
        sha256.update(dataset[()].tobytes())
    else:
        for start in range(0, len(dataset), BLOCK_ROWS):
            sha256.update(dataset[start : start + BLOCK_ROWS])
    return sha256.hexdigest()


def labels_checksum(dataset: h5py.Dataset) -> int:
    """Return the checksum of a column's title, unit and meaning."""
    return zlib.crc32(ascii([dataset.attrs[name] for name in Quantity._fields]).encode())


def row_checksum(row: Row) -> int:
    """Return an event's checksum. Its sentence is left out, since that can be made again."""
    return zlib.crc32(json.dumps([row.time_s, row.kind, row.position, row.details]).encode())


def is_whole(dataset: h5py.Dataset) -> bool:
    """Read all of a dataset, and return whether it is as it was written."""
    attributes = dataset.attrs
    try:
        labelled = "labels_crc32" in attributes
        if labelled and attributes["labels_crc32"] != labels_checksum(dataset):
            return False
        return bool(digest(dataset) == attributes.get("sha256"))
    except OSError:
        return False


def checked_values(group: h5py.Group) -> dict[str, Any]:
    """Return a group of small datasets as Python values, or raise DamageError."""
    values = {}
    for key in group:
        if not is_whole(dataset := group[key]):
            raise DamageError(f"{dataset.name} does not match its checksum")
        readable = dataset.asstr() if h5py.check_string_dtype(dataset.dtype) else dataset
        values[key] = np.asarray(readable[()]).tolist()
    return values


def checked_rows(dataset: h5py.Dataset, start: int, stop: int) -> NDArray[Any]:
    """Return rows of a column, or raise DamageError. Version 1 has no checksums on its blocks."""
    checksums = dataset.attrs.get("block_crc32")
    if checksums is None or start >= stop:
        return np.asarray(dataset[start:stop])
    first, last = start // BLOCK_ROWS, -(-stop // BLOCK_ROWS)
    values = dataset[first * BLOCK_ROWS : last * BLOCK_ROWS]
    found = [zlib.crc32(values[at : at + BLOCK_ROWS]) for at in range(0, len(values), BLOCK_ROWS)]
    if found != checksums[first:last].tolist():
        raise DamageError(f"{dataset.name} does not match its checksum")
    return np.asarray(values[start - first * BLOCK_ROWS : stop - first * BLOCK_ROWS])
