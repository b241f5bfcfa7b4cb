"""Reading TDMS files, through npTDMS."""

import logging
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager

from labapp.core import Floats, UserError
from labapp.formats.readers.pieces import MAX_COLUMNS, PIECE_ROWS, Column, Piece
from labapp.formats.readers.times import LABVIEW_ZERO, Elapsed, is_time
from labapp.formats.units import known_unit, split_unit


def read_tdms(path: Path) -> Iterator[Piece]:
    """Read every numeric channel, scaled. Channels with the same timing come together."""
    log_manager.set_level(logging.ERROR)  # what it warns of, a file cut short, is a remark here
    # An open file, not a name: npTDMS would trust an index file that a crash has left behind.
    with path.open("rb") as raw, TdmsFile.open(raw) as file:
        channels = [
            channel for group in file.groups() for channel in group.channels() if len(channel)
        ]
        if len(channels) > MAX_COLUMNS:
            raise UserError(f"{path} has over {MAX_COLUMNS} channels.")
        cut = []
        if file.file_status.incomplete_final_segment:
            cut.append("The file was cut short. What is whole has been read.")
        clocks = {c.group_name: c for c in reversed(channels) if _is_clock(c)}
        timings: dict[tuple[object, ...], list[Any]] = {}
        for channel in channels:
            if channel.dtype.kind in "fiub" and not _is_clock(channel):
                clock = clocks.get(channel.group_name)
                timings.setdefault(
                    (clock.path if clock else _waveform_timing(channel), clock and len(clock)), []
                ).append(channel)
        if not timings:
            raise UserError(f"{path} has no channel of numbers.")
        notes = [
            note
            for channel in channels
            if channel.dtype.kind == "O" and channel.group_name in clocks
            for note in zip(
                _times(clocks[channel.group_name], 0, len(channel))[0].tolist(),
                channel[:],
                strict=False,
            )
        ]

        for members in timings.values():
            clock = clocks.get(members[0].group_name)
            rows = min(max(map(len, members)), len(clock) if clock else np.inf)
            for start in range(0, int(rows), PIECE_ROWS):
                count = min(PIECE_ROWS, int(rows) - start)
                values = np.full((count, len(members)), np.nan)
                for column, channel in zip(values.T, members, strict=True):
                    if start < len(channel):
                        data = channel.read_data(start, count)
                        column[: len(data)] = data
                time_s, zero = (
                    _times(clock, start, count) if clock else _implied(members[0], start, count)
                )
                yield Piece(
                    path,
                    tuple(map(_column, members)),
                    values,
                    time_s,
                    zero,
                    implied=not clock,
                    notes=notes,
                    remarks=cut,
                )
                notes, cut = [], []


def _column(channel: Any) -> Column:
    in_name = split_unit(channel.name)[1]
    stated = channel.properties.get("unit_string") or channel.properties.get("NI_UnitDescription")
    unit = str(stated) if stated else in_name if known_unit(in_name or "") else None
    return Column(f"{channel.group_name}/{channel.name}", unit)


def _is_clock(channel: Any) -> bool:
    numeric = channel.dtype.kind in "fiu"
    return bool(
        channel.dtype.kind == "M" or (numeric and is_time(channel.name, _column(channel).unit))
    )


def _times(clock: Any, start: int, count: int) -> tuple[Floats, datetime | None]:
    values = clock.read_data(start, count)
    if clock.dtype.kind == "M":
        first = clock.read_data(0, 1)[0]
        return (values - first) / np.timedelta64(1, "s"), _moment(first)
    elapsed = Elapsed(clock.read_data(0, 2).astype(float), clock.name, _column(clock).unit)
    return elapsed.seconds(values.astype(float)), elapsed.zero or _moment(
        clock.properties.get("zero")
    )


def _waveform_timing(channel: Any) -> tuple[float, float, datetime | None] | None:
    properties = channel.properties
    step_s = float(properties.get("wf_increment", 0))
    # Single values written in a loop get an interval of 1, whatever the loop's was.
    if not step_s > 0 or (step_s == 1 and properties.get("wf_samples") == 1):
        return None
    return (
        step_s,
        float(properties.get("wf_start_offset", 0)),
        _moment(properties.get("wf_start_time")),
    )


def _implied(channel: Any, start: int, count: int) -> tuple[Floats | None, datetime | None]:
    if timing := _waveform_timing(channel):
        step_s, offset_s, zero = timing
        return offset_s + step_s * np.arange(start, start + count), zero
    return None, None


def _moment(stamp: object) -> datetime | None:
    """Return a TDMS time, which is in UTC. LabVIEW writes its own zero for "none"."""
    if not isinstance(stamp, np.datetime64):
        return None
    moment: datetime = stamp.astype("datetime64[us]").item().replace(tzinfo=LABVIEW_ZERO.tzinfo)
    return moment if moment.year > LABVIEW_ZERO.year else None
