"""What `labapp info` says."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labapp.cli.output import print_table, remark
from labapp.core import Kind, flashover_times, hms, unsettled
from labapp.recorder.client import status_of
from labapp.session import Summary, open_session

if TYPE_CHECKING:
    from labapp.formats.readers.pieces import Options


def session(path: Path) -> dict[str, Any]:
    """Describe a session without reading its records."""
    with open_session(path) as opened:
        header, count, events = opened.header, opened.counts["records"], opened.events()
        last_s = opened.records(["time_s"], max(count - 1, 0)).time_s
        status = status_of(opened)
        summary = opened.summary()
    return {
        "origin": header.origin,
        "status": status,
        "started": header.started and header.started.isoformat(timespec="seconds"),
        "source": header.source,
        "records": count,
        "interval_s": header.interval_s,
        "duration_s": float(last_s[0]) + header.interval_s if count else 0.0,
        "energised_s": summary.energised_records * header.interval_s,
        "gaps": [
            {"from_s": event.details["from_s"], "to_s": event.time_s, "reason": event.text}
            for event in events
            if event.kind is Kind.GAP
        ],
        "channels": [
            _channel(name, "mA", summary, n, flashover_times(events, n + 1))
            for n, name in enumerate(header.names)
        ],
        "possible_flashovers": [
            {
                "position": event.position or None,
                "at_s": event.details["at_s"],
                "reason": event.text,
            }
            for event in unsettled(events)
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
            *(
                "" if math.isnan(channel[end]) else f"{channel[end]:.6g}"
                for end in ("first", "last")
            ),
            _flashovers_cell(channel["flashovers_s"]),
        ]
        for channel in description["channels"]
    ]
    headings = ["Channel", "Unit", "Samples", "First", "Last", "Flashovers"]
    print_table(f"{path}: {', '.join(filter(None, facts))}", headings, rows)
    if "duration_s" in description:
        spans = (hms(description[name]) for name in ("duration_s", "energised_s"))
        print("From first record to last {}, of which energised {}.".format(*spans))
        for gap in description["gaps"]:
            print(f"From {hms(gap['from_s'])}: {gap['reason']}")
        for possible in description["possible_flashovers"]:
            position = possible["position"]
            who = description["channels"][position - 1]["name"] if position else "Chamber"
            print(f"{who}: {possible['reason']}")
