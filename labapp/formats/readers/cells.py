"""From text to rows of cells, and from cells to numbers. CSV and LabVIEW files share this."""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import charset_normalizer
import numpy as np
import pandas as pd

from labapp.core import Floats, UserError
from labapp.formats.readers.layout import MISSING

HEAD_CHARACTERS = 2**16
_BLOCK_CHARACTERS = 2**21
_SOMETHING = re.compile(r"[\w-]")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a text file, whatever its encoding and line ends."""
    with path.open("rb") as raw:
        head = raw.read(HEAD_CHARACTERS)
    encodings = ["utf_8", "utf_16", "cp1252"]
    match = charset_normalizer.from_bytes(head, cp_isolation=encodings, threshold=1).best()
    if match is None or "\0" in str(match):
        raise UserError(f"{path} is not a text table. Save it as CSV.")
    with path.open(encoding=match.encoding.replace("utf_8", "utf_8_sig"), errors="replace") as file:
        yield file


def blocks(file: TextIO, path: Path) -> Iterator[str]:
    """Yield the rest of a file in blocks of whole lines, so that any size needs little memory."""
    while block := file.read(_BLOCK_CHARACTERS):
        rest = file.readline(HEAD_CHARACTERS)
        if len(rest) == HEAD_CHARACTERS:
            raise UserError(f"{path} has a line of over {HEAD_CHARACTERS:,} characters.")
        # A PC that loses power can leave zeros where the end of the file should be.
        yield (block + rest).rstrip("\0")


def parse_rows(
    block: str, path: Path, first_line: int, width: int, text_columns: list[int], **dialect: object
) -> pd.DataFrame:
    """Return the rows that hold something, indexed by line number."""
    # A first row of full width and one spare cell, which catches any row that is too long.
    separator = str(dialect["sep"]).replace(r"\s+", " ")
    content = (separator.join(["nan"] * (width + 1)) + "\n" + block).encode()
    options: Mapping[str, Any] = {
        "header": None,
        "dtype": dict.fromkeys(text_columns, object),
        "na_values": [*MISSING, *map(str.upper, MISSING)],
        "skip_blank_lines": False,
        "low_memory": False,
        **dialect,
    }
    try:
        frame: pd.DataFrame = pd.read_csv(io.BytesIO(content), **options).iloc[1:]
    except pd.errors.ParserError as error:
        found = re.search(r"(line|row) (\d+)", str(error))
        line = first_line + (int(found[2]) - 1 - (found[1] == "line") if found else 0)
        raise _too_long(path, line) from error
    frame.index += first_line - 1
    if (spare := frame[width].dropna()).size:
        raise _too_long(path, spare.index[0])

    # A row of "NaN" is a missing record. A row with nothing in it is no record at all.
    blank = frame.index[frame[width - 1].isna() & frame[0].isna()]
    if len(blank := blank[frame.loc[blank].isna().all(axis=1)]):
        lines = block.split("\n")
        empty = [not _SOMETHING.search(lines[n]) for n in (blank - first_line).tolist()]
        frame = frame.drop(index=blank[empty])
    return frame


def _too_long(path: Path, line: object) -> UserError:
    return UserError(
        f"{path}, line {line}: more cells than the rows above, or an open quote. Correct that line."
    )


def numbers(
    column: "pd.Series[float]", path: Path, decimal: str, thousands: str | None = None
) -> Floats:
    """Return a column as numbers, or name the first cell that is not one."""
    read = column
    if column.dtype.kind not in "fiu":
        text = column.astype("string").str.strip().str.replace("\N{MINUS SIGN}", "-")
        text = text.mask(text.str.lower().isin(MISSING))
        plain = text.str.replace(thousands, "") if thousands else text
        read = pd.to_numeric(plain.str.replace(decimal, "."), errors="coerce")
        if (wrong := read.isna() & text.notna()).any():
            line = int(wrong.index[wrong][0])
            raise UserError(
                f"{path}, line {line}: {str(text[line])[:40]!r} is not a number. "
                "Correct it, or leave the cell empty."
            )
    return read.to_numpy(np.float64, na_value=np.nan)


def comments(column: "pd.Series[str]", at: Floats) -> list[tuple[float, str]]:
    """Return a column's texts with their times or rows. One repeated on every row counts once."""
    new = column.notna().to_numpy()
    if new.any():
        new = new & (column != column.shift()).to_numpy()
    return [(float(when), text.strip()) for when, text in zip(at[new], column[new], strict=True)]
