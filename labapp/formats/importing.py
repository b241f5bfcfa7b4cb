"""From a data file to a session."""

from pathlib import Path

import numpy as np

from labapp.alarms import Alarms
from labapp.formats.datafile import Channel, DataFile
from labapp.formats.units import MILLIAMPERES, known_unit
from labapp.records import Bools, Event, Flag, Floats, Kind, Records, UserError
from labapp.rig import MAX_INSULATORS, AlarmSettings
from labapp.session import Header, write_session

# Some LabVIEW loggers write exactly this at a flashover, and zeros from then on.
_MARKER = 1.0
_BLOCK_RECORDS = 2**16


def import_file(data: DataFile, out: Path, unit: str | None, interval_s: float | None) -> list[str]:
    """Write a session, and return remarks for the user. The options fill in what the file omits."""
    if unit is not None and known_unit(unit) not in MILLIAMPERES:
        raise UserError(f"--unit {unit!r} is not a unit of current. Use A, mA or uA.")
    currents = [c for c in data.channels if c.unit is None or c.unit in MILLIAMPERES]
    left_out = [
        f"{c.name} ({c.unit})" for c in data.channels if c.unit and c.unit not in MILLIAMPERES
    ]
    if not 1 <= len(currents) <= MAX_INSULATORS:
        raise UserError(
            f"{data.path} has {len(currents)} columns of current in A, mA or µA. "
            f"A session takes 1 to {MAX_INSULATORS}."
        )

    lacking = []
    if unit is None and (bare := [c.name for c in currents if c.unit is None]):
        lacking.append(f"the unit of {bare[0]!r}: give it, as in --unit mA")
    interval_s = data.interval_s or interval_s
    if interval_s is None:
        lacking.append("the time between rows: give it, as in --interval 1s")
    if lacking or interval_s is None:
        raise UserError(f"{data.path} does not state " + "; nor ".join(lacking) + ".")

    to_ma = [MILLIAMPERES[c.unit or known_unit(unit or "") or ""] for c in currents]
    records, events = to_records(data, currents, to_ma, interval_s)
    header = Header(
        origin="imported",
        names=tuple(c.name if c.named else f"Insulator {n}" for n, c in enumerate(currents, 1)),
        interval_s=interval_s,
        started=data.started,
        source={"file": data.path.name},
    )
    write_session(out, header, records, events)
    return data.remarks + (
        [f"Not currents, so left out: {', '.join(left_out)}."] if left_out else []
    )


def to_records(
    data: DataFile, channels: list[Channel], to_ma: list[float], interval_s: float
) -> tuple[Records, list[Event]]:
    """Return the channels as RMS records, with their markers, flashovers and disconnections."""
    time_s = np.arange(data.rows) * interval_s if data.time_s is None else data.time_s
    values = np.column_stack([channel.values for channel in channels])
    markers = _markers(values)
    flags = Flag.MISSING.value * np.isnan(values).astype(np.uint8)
    flags[values == 0] = Flag.DISCONNECTED
    flags[markers] = Flag.MARKER
    values *= to_ma
    values[flags > 0] = np.nan
    records = Records({"time_s": time_s, "rms_ma": values, "flags": flags})

    text = f"The file has its logger's flashover marker, {_MARKER:.3f}, which is not a current."
    events = [
        Event(float(time_s[row]), Kind.MARKER, text, int(column) + 1, {"value": _MARKER})
        for row, column in np.argwhere(markers)
    ]
    for index in range(len(channels)):
        alarms, own = Alarms.new(index + 1, AlarmSettings()), records.insulator(index)
        for start in range(0, len(own), _BLOCK_RECORDS):
            block = alarms.screen(own.rows(slice(start, start + _BLOCK_RECORDS)))
            events += [alarms.connection_event(change, block) for change in block.changes]
    return records, sorted(events, key=lambda event: (event.time_s, event.position))


def _markers(values: Floats) -> Bools:
    """Find each 1.000 that is followed by zeros and that the current was nowhere near."""
    found = np.zeros(values.shape, bool)
    for row, column in np.argwhere((values[1:-1] == _MARKER) & (values[2:] == 0)) + np.array(
        [1, 0]
    ):
        stays_dead = not np.nan_to_num(values[row + 1 : row + 6, column]).any()
        found[row, column] = stays_dead and not 0.8 < values[row - 1, column] / _MARKER < 1.25
    return found
