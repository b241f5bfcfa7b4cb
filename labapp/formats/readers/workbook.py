"""Reading spreadsheets, through calamine and then the reader of text tables."""

import csv
import io
import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from python_calamine import CalamineWorkbook

from labapp.core import UserError
from labapp.formats.readers.pieces import Options, Piece
from labapp.formats.readers.text import read_table

MAX_UNPACKED_BYTES = 4 * 10**9


def read_workbook(path: Path, options: Options) -> Iterator[Piece]:
    """Read the sheet of readings, and any that continue it under the same headings."""
    with zipfile.ZipFile(path) as packed:
        if sum(member.file_size for member in packed.infolist()) > MAX_UNPACKED_BYTES:
            raise UserError(f"{path} unpacks to over 4 GB. Save it as CSV.")
    with CalamineWorkbook.from_path(path) as book:
        names = book.sheet_names
        if options.sheet and options.sheet not in names:
            raise UserError(f"{path} has no sheet {options.sheet!r}. It has: {', '.join(names)}.")
        first: Piece | None = None
        for name in [options.sheet] if options.sheet else names:
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            if (
                len(names) > 1
                and sum(any(isinstance(c, float) for c in row) for row in rows[:500]) < 1
            ):
                continue  # a cover or a sheet of notes
            text = io.StringIO()
            csv.writer(text, "excel-tab", lineterminator="\n").writerows(
                [_text(c) for c in row] for row in rows
            )
            text.seek(0)
            for piece in read_table(
                text, path if len(names) == 1 else Path(f"{path}, sheet {name}"), options
            ):
                first = first or piece
                if piece.columns != first.columns:
                    raise UserError(
                        f"{path} has several different tables. Choose one with --sheet: "
                        f"{', '.join(names)}."
                    )
                yield piece
        if first is None:
            raise UserError(f"{path} has no sheet with rows of numbers.")


def _text(cell: object) -> object:
    if isinstance(cell, str):
        return " ".join(cell.split())
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds(), 3), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return cell.isoformat(" ", "milliseconds") if isinstance(cell, datetime) else cell
