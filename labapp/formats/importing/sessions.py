"""From other programs' files to a session: markers, flashovers and notes."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from labapp.core import Flag, Records, UserError, Wiring
from labapp.formats import marks
from labapp.formats.importing.converting import convert
from labapp.formats.importing.joining import Converted
from labapp.formats.readers.pieces import Options
from labapp.monitor.detection.screen import Screen
from labapp.monitor.detection.surges import SURGE
from labapp.monitor.timers import records_in
from labapp.monitor.warning.seconds import too_slow
from labapp.rig import AlarmSettings, Rig, load_rig
from labapp.session import refuse_existing, write_session
from labapp.session.versions import MOST_GAPS, gaps_in_file
from labapp.testlog import Event, Header, Why, cause
from labapp.testlog.entries import Note, Verdict
from labapp.testlog.events import Marker, PossibleFlashover
from labapp.testlog.flashovers import Flashovers

_MARKER = 1.0  # some LabVIEW loggers write exactly this at a flashover, and zeros from then on
_MOST_NOTES = 20_000
_BLOCK_RECORDS = 2**13  # most such blocks hold no event, and those are quick
_STRETCH_S = 120  # longer than any rule looks back


def import_files(
    paths: Sequence[Path],
    out: Path,
    options: Options,
    rig: Rig | None = None,
    progress: Callable[[int, int], object] = lambda _done, _total: None,
) -> list[str]:
    """Write one session, whole or not at all, and return remarks for the user."""
    refuse_existing(out)
    data = convert(paths, options, rig, progress)
    measured = "pulses" in data.records.columns
    if (
        not measured
        and (data.records["rms_ma"][:10_000] < 0).mean(axis=0).max() > 0.25
        and np.nanmin(data.records["rms_ma"][:10_000])
        < -0.2 * np.nanmax(data.records["rms_ma"][:10_000])
    ):
        raise UserError(
            f"{paths[0]} has many negative currents, so they are not RMS values, and a row every "
            f"{data.interval_s:g} s is too slow for a waveform. Check --interval, or leave such "
            "columns out with --column."
        )
    events = find_events(data, rig)
    source = {"file": ", ".join(path.name for path in paths)}
    source |= {
        key: json.dumps(value) for key, value in _wiring(data, rig)._asdict().items() if value
    }
    if measured:
        source["pulse_bins_ma"] = json.dumps((rig or load_rig()).pulse_bins_ma)
    simulated = any(marks.SIMULATED in text for _, text in data.notes[:50])
    header = Header(
        origin="simulated" if simulated else "imported",
        names=tuple(data.names),
        interval_s=data.interval_s,
        started=data.started,
        source=source,
    )
    progress(1, 1)
    write_session(out, header, data.records, events, data.captures)
    if reason := too_slow(data.interval_s):
        data.remarks.append(
            f"{reason} This session can be replayed and reported, but not backtested."
        )
    return data.remarks


def flashovers_in(path: Path, options: Options) -> dict[str, list[float]]:
    """Return a file's flashovers by column, or nothing if it cannot be imported as it is."""
    try:
        # They do not depend on the unit, so any will do.
        data = convert([path], replace(options, unit=options.unit or "mA"), None, lambda *_: None)
    except UserError:
        return {}
    events = find_events(data)
    found = _flashovers(events)
    return {name: found.times_s(n) for n, name in enumerate(data.columns, 1)}


def _flashovers(events: list[Event]) -> Flashovers:
    found = Flashovers()
    for event in events:
        found.take(event)
    return found


def find_events(data: Converted, rig: Rig | None = None) -> list[Event]:
    """Flag zeros and markers in the records, and return flashovers, faults and notes."""
    records = data.records
    events, stated = _read_notes(data)
    for index, to_ma in enumerate(data.to_ma):
        own = records.insulator(index)
        events += _flag_markers(own, index + 1, _MARKER * to_ma, stated.get(index, []))
    gaps = gaps_in_file(records.time_s, data.interval_s)
    if len(gaps) == MOST_GAPS:
        data.remarks.append(f"Only the {MOST_GAPS:,} longest gaps stop the energised time.")
    events += gaps
    found = _screen(data, rig)

    # An export lists its flashovers, which may rest on waveforms or on the operator's word.
    if stated or any(marks.EXPORTED in text for _, text in data.notes[:50]):
        found = [event for event in found if not isinstance(event, PossibleFlashover)]
        screened, why = _flashovers(found), (cause(Why.AS_IN_FILE),)
        for index in range(len(data.names)):
            detected = set(screened.times_s(index + 1))
            for at_s in sorted(detected ^ set(stated.get(index, []))):
                found.append(
                    Verdict(
                        time_s=at_s,
                        position=index + 1,
                        verdict="rejected" if at_s in detected else "marked",
                        at_s=at_s,
                        causes=why,
                    )
                )
    return sorted(events + found, key=lambda event: (event.time_s, event.position))


def _read_notes(data: Converted) -> tuple[list[Event], dict[int, list[float]]]:
    """Return the comments, and each column's stated flashovers. Flag what is marked as clipped."""
    notes: list[Event] = []
    records = data.records
    stated: dict[int, list[float]] = {}
    for time_s, cell in data.notes:
        for text in filter(None, cell.split(marks.BETWEEN)):
            if (flashover := marks.flashed_over(text)) and flashover[0] in data.names:
                at_s = round(time_s + flashover[1], 6)
                stated.setdefault(data.names.index(flashover[0]), []).append(at_s)
            elif (name := marks.was_clipped(text)) in data.names:
                row = min(int(np.searchsorted(records.time_s, time_s)), len(records) - 1)
                records["flags"][row, data.names.index(name)] |= Flag.CLIPPED.value
            else:
                notes.append(Note(time_s=time_s, note=text))
    if len(notes) > _MOST_NOTES:
        data.remarks.append(f"Only the first {_MOST_NOTES:,} comments were kept.")
    return notes[:_MOST_NOTES], stated


def _flag_markers(
    own: Records, position: int, marker_ma: float, stated_s: list[float]
) -> list[Event]:
    current_ma, flags = own["rms_ma"], own["flags"]
    events: list[Event] = []
    zeros = current_ma == 0
    for row in np.flatnonzero(zeros[2:] & ~zeros[1:-1]) + 1:
        stays_dead = not np.nan_to_num(current_ma[row + 1 : row + 6]).any()
        # A healthy current of about 1.000 that is then switched off is no marker.
        if (
            current_ma[row] == marker_ma
            and stays_dead
            and not 0.8 < current_ma[row - 1] / marker_ma < 1.25
        ):
            current_ma[row], flags[row] = np.nan, Flag.MARKER.value
            events.append(Marker(time_s=float(own.time_s[row]), position=position, value=_MARKER))
    current_ma[zeros], flags[zeros] = np.nan, Flag.DISCONNECTED

    for row in (
        np.searchsorted(own.time_s, stated_s, "right") - 1
    ):  # an export leaves both of those empty
        if np.isnan(current_ma[row]):
            present = np.flatnonzero(~np.isnan(current_ma[row:]))
            flags[row : row + present[0] if len(present) else None] = Flag.DISCONNECTED
            flags[row] = Flag.MARKER
    return events


def _wiring(data: Converted, rig: Rig | None) -> Wiring:
    return Wiring(rig.voltage_kv if rig else None, data.range_ma)


def _screen(data: Converted, rig: Rig | None) -> list[Event]:
    """Run the live test's own detection over the records."""
    records, current_ma = data.records, data.records["rms_ma"]
    if records.columns.keys().isdisjoint(("voltage_kv", "pulses")) and not records["flags"].any():
        # Nothing can have died or flashed over unless some current changed steeply within minutes.
        starts = np.arange(0, len(records), records_in(_STRETCH_S, data.interval_s))
        low_ma, high_ma = (each.reduceat(current_ma, starts) for each in (np.minimum, np.maximum))
        # A fall, or a leap, can cross into the next stretch.
        low_ma[1:] = np.minimum(low_ma[1:], low_ma[:-1])
        high_ma[1:] = np.maximum(high_ma[1:], high_ma[:-1])
        if (high_ma < SURGE * low_ma).all():
            return []
    tolerance_percent = (rig.alarms if rig else AlarmSettings()).voltage_tolerance_percent
    screen, events = (
        Screen.new(len(data.names), data.interval_s, _wiring(data, rig), tolerance_percent),
        [],
    )
    for start in range(0, len(records), _BLOCK_RECORDS):
        events += screen.feed(records.rows(slice(start, start + _BLOCK_RECORDS))).events
    return events
