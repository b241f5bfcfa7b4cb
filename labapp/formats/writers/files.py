"""Writing an export in each format."""

import csv
from collections.abc import Callable, Iterator
from datetime import UTC
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from labapp.core import UserError
from labapp.formats.marks import never_a_formula
from labapp.formats.readers.pieces import Column, unique
from labapp.formats.writers.exporting import Export, Progress

SHEET_ROWS = 1_048_575  # under the heading
_BLOCK_ROWS = 20_000
_MATLAB_BYTES = 2 * 10**9


def _headings(chosen: Export) -> list[str]:
    named = [f"{each.name} ({each.unit})" if each.unit else each.name for each in chosen.series]
    times = ["Time (s)", "Clock"] if chosen.started else ["Time (s)"]
    return [*times, *named, "Events"]


def _blocks(chosen: Export, progress: Progress) -> Iterator[slice]:
    for start in range(0, len(chosen.time_s), _BLOCK_ROWS):
        progress(start, len(chosen.time_s))
        yield slice(start, min(start + _BLOCK_ROWS, len(chosen.time_s)))


def _texts(values: Any, decimal_comma: bool) -> list[str]:
    """Return the shortest text that gives each number back, and nothing for a missing one.

    orjson writes numbers ten times as fast as NumPy does.
    """
    listed = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
    text = (listed[1:-1].decode() + ",").replace(".0,", ",").replace("null", "")[:-1]
    return text.replace(",", ";").replace(".", ",").split(";") if decimal_comma else text.split(",")


def write_csv(chosen: Export, path: Path, progress: Progress) -> None:
    """With a decimal comma the separator is a semicolon, as spreadsheets then expect."""
    separator = ";" if chosen.decimal_comma else ","
    # Only these cells need quoting, and the csv module would look for that in every number.
    events = {
        row: '"' + text.replace('"', '""') + '"' for row, text in chosen.event_cells().items()
    }
    unit = "s" if (chosen.time_s % 1 == 0).all() else "us"
    # The byte-order mark makes Excel read accents rightly.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=separator).writerow(map(never_a_formula, _headings(chosen)))
        for rows in _blocks(chosen, progress):
            columns = [
                _texts(values[rows], chosen.decimal_comma)
                for values in (chosen.time_s, *(s.values for s in chosen.series))
            ]
            if chosen.started:
                clock = np.datetime_as_string(
                    chosen.wall_clock.at_each(chosen.time_s[rows]).astype(f"datetime64[{unit}]")
                )
                columns.insert(1, [text.replace("T", " ") for text in clock.tolist()])
            columns.append([events.get(row, "") for row in range(rows.start, rows.stop)])
            file.write("\r\n".join(map(separator.join, zip(*columns, strict=True))) + "\r\n")


def write_xlsx(chosen: Export, path: Path, progress: Progress) -> None:
    """A test too long for one sheet goes on in the next."""
    import xlsxwriter

    headings, events = _headings(chosen), chosen.event_cells()
    try:
        with xlsxwriter.Workbook(path, {"constant_memory": True, "use_zip64": True}) as book:
            bold, stamp = (
                book.add_format({"bold": True}),
                book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
            )
            for rows in _blocks(chosen, progress):
                # Through text, so that a float32 0.054 does not become 0.05400000140070915.
                columns = [s.values[rows].astype(str).astype(float) for s in chosen.series]
                if chosen.started:
                    columns.insert(
                        0,
                        (
                            chosen.wall_clock.at_each(chosen.time_s[rows])
                            - np.datetime64("1899-12-30")
                        )
                        / np.timedelta64(1, "D"),
                    )
                for row, values in enumerate(
                    np.column_stack([chosen.time_s[rows], *columns]).tolist(), rows.start
                ):
                    if row % SHEET_ROWS == 0:
                        sheet = book.add_worksheet(f"Records {row // SHEET_ROWS + 1}")
                        sheet.freeze_panes(1, 1)
                        for column, heading in enumerate(headings):
                            sheet.set_column(column, column, max(len(heading) + 2, 19))
                            sheet.write_string(0, column, heading, bold)
                    line = row % SHEET_ROWS + 1
                    for column, value in enumerate(values):
                        if value == value:  # not NaN
                            sheet.write_number(
                                line,
                                column,
                                value,
                                stamp if column == 1 and chosen.started else None,
                            )
                    if row in events:
                        sheet.write_string(line, len(values), events[row])
    except xlsxwriter.exceptions.FileCreateError as error:
        raise OSError(str(error)) from error


def write_tdms(chosen: Export, path: Path, progress: Progress) -> None:
    """The groups Records and Events each have a channel Time."""
    from nptdms import ChannelObject, TdmsWriter

    clock: dict[str, object] = {"unit_string": "s"}
    if chosen.started:
        clock["zero"] = np.datetime64(chosen.started.astimezone(UTC).replace(tzinfo=None), "us")
    *names, time = (
        c.name
        for c in unique([Column(n, None) for n in (*(s.name for s in chosen.series), "Time")])
    )
    with TdmsWriter(path) as writer:
        for rows in _blocks(chosen, progress):
            channels = [
                ChannelObject(
                    "Records", name, np.ascontiguousarray(s.values[rows]), {"unit_string": s.unit}
                )
                for name, s in zip(names, chosen.series, strict=True)
            ]
            writer.write_segment(
                [ChannelObject("Records", time, chosen.time_s[rows], clock), *channels]
            )
        time_s, texts = zip(*chosen.events, strict=True)
        writer.write_segment(
            [
                ChannelObject("Events", "Time", np.array(time_s), clock),
                ChannelObject("Events", "Text", list(texts)),
            ]
        )


def write_mat(chosen: Export, path: Path, progress: Progress) -> None:
    """Each quantity is a variable named as in the session, with a column per insulator."""
    from scipy.io import savemat

    if any(values.nbytes > _MATLAB_BYTES for values in chosen.quantities.values()):
        raise UserError("A MAT file holds 2 GB a variable. Export a shorter stretch, or use TDMS.")
    progress(0, 1)
    time_s, texts = zip(*chosen.events, strict=True)
    variables = {
        "time_s": chosen.time_s,
        **chosen.quantities,
        "names": np.array(chosen.names, object),
        "event_time_s": np.array(time_s),
        "event_text": np.array(texts, object),
        **({"started": chosen.started.isoformat()} if chosen.started else {}),
    }
    savemat(path, variables, appendmat=False, oned_as="column", do_compression=True)


BY_SUFFIX: dict[str, Callable[[Export, Path, Progress], None]] = {
    ".csv": write_csv,
    ".xlsx": write_xlsx,
    ".tdms": write_tdms,
    ".mat": write_mat,
}
