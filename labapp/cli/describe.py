"""What `labapp info` says."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labapp.cli.output import print_table, remark
from labapp.core import Flag, hms
from labapp.recorder.client import phase_of
from labapp.recorder.locks import is_recording, recorder_pid
from labapp.recorder.status import read_status
from labapp.session import Summary, open_session
from labapp.session.reader import how_to_recover
from labapp.testlog import Phase
from labapp.testlog.procedure import progress_of

if TYPE_CHECKING:
    from labapp.formats.readers.pieces import Options

_MOST_GAPS = 20


def session(path: Path) -> dict[str, Any]:
    """Describe a session without reading its records."""
    with open_session(path) as opened:
        header, count = opened.header, opened.counts["records"]
        test, summary = opened.state(), opened.summary()
        clipped = (
            opened.records(["time_s", "flags"], max(count - 1, 0))["flags"] & Flag.CLIPPED.value
        )
        if opened.lack:
            remark(f"{path} may hold less than was recorded: {opened.lack}. {how_to_recover(path)}")
    phase = phase_of(test, not test.ended and is_recording(path))
    status = read_status(path) if is_recording(path) else None
    if held := status.held.count if status and status.held else 0:
        remark(
            f"The recorder holds {held:,} more records in memory. This lacks them and their alarms."
        )
    channels = [
        _channel(name, "mA", summary, n, test.flashovers.times_s(n + 1))
        | {"last_clipped": bool(clipped[:, n].any())}
        for n, name in enumerate(header.names)
    ]
    return {
        "origin": header.origin,
        "status": phase,
        "recorder_pid": recorder_pid(path) if phase is Phase.RECORDING else None,
        "started": header.started and header.started.isoformat(timespec="seconds"),
        "source": header.source,
        "records": count,
        "records_in_memory": held,
        "interval_s": header.interval_s,
        "duration_s": test.end_s,
        "energised_s": test.energised_s,
        "gaps": [
            {"from_s": gap.from_s, "to_s": gap.time_s, "reason": gap.text}
            for gap in test.energised_clock.gaps
        ],
        "channels": channels,
        "specimens": [outcome.plain() for outcome in test.outcomes()],
        "name": header.sheet.name or None,
        "customer": header.sheet.customer or None,
        "procedure": progress.plain() if (progress := progress_of(test)) else None,
        "possible_flashovers": [
            {"position": case.position or None, "at_s": case.at_s, "reason": case.found.text}
            for case in test.flashovers.unsettled
        ],
    }


def data_file(path: Path, options: "Options") -> dict[str, Any]:
    """Describe a file as it is read. Flashovers are found only if its times are known."""
    from labapp.formats.importing.sessions import flashovers_in
    from labapp.formats.readers.reading import Survey, read_file

    survey = Survey()
    for piece in read_file(path, options):
        survey.add(piece)
    for text in survey.remarks:
        remark(text)
    interval_s = survey.interval_s or options.interval_s
    flashovers_s = flashovers_in(path, options) if interval_s and interval_s > 0.01 else {}
    return {
        "started": survey.started and survey.started.isoformat(),
        "records": max(survey.rows.values()),
        "interval_s": interval_s,
        "channels": [
            _channel(name, column.unit, survey.summaries[name], 0, flashovers_s.get(name))
            for name, column in survey.columns.items()
        ],
    }


def _channel(
    name: str, unit: str | None, summary: Summary, index: int, flashovers_s: Sequence[float] | None
) -> dict[str, Any]:
    return {
        "name": name,
        "unit": unit,
        "samples": int(summary.samples[index]),
        "first": float(summary.first_ma[index]),
        "last": float(summary.last_ma[index]),
        "flashover_s": next(iter(flashovers_s or ()), None),
        "flashovers_s": flashovers_s,  # None if they could not be looked for
    }


def _value_cell(value: float, clipped: bool = False) -> str:
    if math.isnan(value):
        return ""
    return f"at least {value:.6g}" if clipped else f"{value:.6g}"


def _show_specimens(description: dict[str, Any]) -> None:
    rows = [
        [
            description["channels"][each["position"] - 1]["name"],
            each["serial"] or "not given",
            hms(each["from_s"]),
            hms(each["energised_s"]),
            _flashovers_cell(each["flashovers_s"]),
        ]
        for each in description["specimens"]
    ]
    print_table("Specimens", ["Position", "Serial", "Mounted at", "Energised", "Flashovers"], rows)


def _flashovers_cell(flashovers_s: Sequence[float] | None) -> str:
    if flashovers_s is None:
        return "not checked"
    return "\n".join(f"{at_s:,.0f} s ({hms(at_s)})" for at_s in flashovers_s)


def show(path: Path, description: dict[str, Any]) -> None:
    """Print a description for people."""
    interval_s = description["interval_s"]
    facts = [
        "SIMULATED" if description.get("origin") == "simulated" else description.get("origin"),
        description.get("status"),
        f"{description['records']:,} records",
        f"one every {interval_s:g} s" if interval_s else "interval not stated",
        description["started"] and f"started {description['started']}",
    ]
    rows = [
        [
            channel["name"],
            channel["unit"] or "not stated",
            f"{channel['samples']:,}",
            _value_cell(channel["first"]),
            _value_cell(channel["last"], channel.get("last_clipped", False)),
            _flashovers_cell(channel["flashovers_s"]),
        ]
        for channel in description["channels"]
    ]
    headings = ["Channel", "Unit", "Samples", "First", "Last", "Flashovers"]
    print_table(f"{path}: {', '.join(filter(None, facts))}", headings, rows)
    if "duration_s" in description:
        _show_specimens(description)
        spans = (hms(description[name]) for name in ("duration_s", "energised_s"))
        print("From first record to last {}, of which energised {}.".format(*spans))
        for gap in description["gaps"][:_MOST_GAPS]:
            print(f"From {hms(gap['from_s'])}: {gap['reason']}")
        if (more := len(description["gaps"]) - _MOST_GAPS) > 0:
            print(f"There are {more:,} more gaps, which --json lists.")
        for possible in description["possible_flashovers"]:
            position = possible["position"]
            who = description["channels"][position - 1]["name"] if position else "Chamber"
            print(f"{who}: {possible['reason']}")
        if description["procedure"]:
            show_procedure(description["procedure"])


def show_procedure(procedure: dict[str, Any]) -> None:
    """Print a procedure's result so far, and what comes next."""
    checked = procedure["checked"]
    check = f"checked against {checked['edition']} by {checked['by']}" if checked else "unchecked"
    print(f"\n{procedure['title']} ({check}):", *procedure["summary"], sep="\n  ")
    for deviation in procedure["deviations"]:
        print(f"  Deviation at {hms(deviation['time_s'])}: {deviation['text']}")
    if (in_s := procedure["next_in_s"]) is None:
        print(procedure["next"])
    else:
        print(f"In {hms(in_s)}:" if in_s else "Due now:", procedure["next"])
