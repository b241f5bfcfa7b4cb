"""Choosing the reader for a file, and describing a file as it is read."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from labapp.core import UserError
from labapp.formats.readers.cells import open_text
from labapp.formats.readers.lvm import SIGNATURE, read_lvm
from labapp.formats.readers.pieces import Column, Options, Piece
from labapp.formats.readers.text import read_table
from labapp.session import Summary

MAX_BYTES = 200 * 10**9
MAX_UNSTREAMED_BYTES = 2 * 10**9  # MATLAB files and spreadsheets are read whole


def read_file(path: Path, options: Options) -> Iterator[Piece]:
    """Yield a file's rows, whatever its format."""
    size = path.stat().st_size
    with path.open("rb") as raw:
        magic = raw.read(6)
    whole = magic.startswith((b"PK\3\4", b"MATLAB")) or path.suffix.lower() == ".mat"
    if size > (limit := MAX_UNSTREAMED_BYTES if whole else MAX_BYTES):
        raise UserError(f"{path} is over {limit // 10**9} GB. Split it into shorter files.")
    if whole or magic.startswith(b"TDSm"):
        pieces = _read_binary(path, magic, options)
    elif path.suffix.lower() in (".tdms", ".xlsx") and size:
        raise UserError(f"{path} is damaged, or is not a {path.suffix} file.")
    else:
        pieces = _read_text(path, options)
    for piece in pieces:
        piece.values[np.isinf(piece.values)] = np.nan
        yield piece


def _read_text(path: Path, options: Options) -> Iterator[Piece]:
    with open_text(path) as file:
        is_lvm = file.read(len(SIGNATURE)) == SIGNATURE
        file.seek(0)
        yield from read_lvm(file, path) if is_lvm else read_table(file, path, options)


def _read_binary(path: Path, magic: bytes, options: Options) -> Iterator[Piece]:
    try:
        if magic.startswith(b"TDSm"):
            from labapp.formats.readers.tdms import read_tdms

            yield from read_tdms(path)
        elif magic.startswith(b"PK"):
            from labapp.formats.readers.workbook import read_workbook

            yield from read_workbook(path, options)
        else:
            from labapp.formats.readers.matlab import read_matlab

            yield from read_matlab(path)
    except UserError:
        raise
    except Exception as error:  # on damaged input these libraries raise all kinds
        if "ExtendedFloat" in str(error):
            raise UserError(
                f"{path} has a channel of extended precision, which cannot be read. Save it from "
                "LabVIEW again as DBL."
            ) from error
        raise UserError(
            f"{path} is damaged or cannot be read ({str(error)[:200] or repr(error)})."
        ) from error


@dataclass
class Survey:
    """What a file holds, before any conversion."""

    columns: dict[str, Column] = field(default_factory=dict)
    rows: dict[str, int] = field(default_factory=dict)
    summaries: dict[str, Summary] = field(default_factory=dict)
    interval_s: float | None = None
    started: datetime | None = None
    remarks: list[str] = field(default_factory=list)

    def add(self, piece: Piece) -> None:
        """Take the next piece."""
        if (
            not self.columns
            and piece.zero
            and piece.time_s is not None
            and 0 <= piece.time_s[0] < 1e10
        ):
            self.started = piece.zero + timedelta(seconds=piece.time_s[0])
        self.interval_s = self.interval_s or piece.interval_s
        self.remarks += piece.remarks
        for column, values in zip(piece.columns, piece.values.T, strict=True):
            name = column.name
            self.columns.setdefault(name, column)
            self.rows[name] = self.rows.get(name, 0) + len(values)
            self.summaries[name] = self.summaries.get(name, Summary.none(1)).after(values[:, None])
