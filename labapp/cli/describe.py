"""What `labapp info` says."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labapp.cli.output import print_table, remark
from labapp.recorder.client import status_of
from labapp.records import Event, Kind, clock, flashover_times
from labapp.session import Summary, open_session

if TYPE_CHECKING:
    from labapp.formats.datafile import DataFile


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
        "channels": _channels(header.names, ["mA"] * len(header.names), summary, events),
    }


def data_file(data: "DataFile") -> dict[str, Any]:
    """Describe a file as it is read. Flashovers are found only if it states its times."""
    from labapp.formats.importing import to_records

    for text in data.remarks:
        remark(text)
    count = len(data.channels)
    summary = Summary.none(count).then(data.values)
    events = (
        to_records(data, data.channels, [1.0] * count, data.interval_s)[1]
        if data.interval_s
        else []
    )
    names, units = [c.name for c in data.channels], [c.unit for c in data.channels]
    return {
        "started": data.started and data.started.isoformat(),
        "records": data.rows,
        "interval_s": data.interval_s,
        "channels": _channels(names, units, summary, events),
    }


def _channels(
    names: Sequence[str], units: Sequence[str | None], summary: Summary, events: Sequence[Event]
) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "unit": unit,
            "samples": int(summary.samples[index]),
            "first": float(summary.first_ma[index]),
            "last": float(summary.last_ma[index]),
            "flashover_s": next(iter(flashover_times(events, index + 1)), None),
        }
        for index, (name, unit) in enumerate(zip(names, units, strict=True))
    ]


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
            "" if (at_s := channel["flashover_s"]) is None else f"{at_s:,.0f} s ({clock(at_s)})",
        ]
        for channel in description["channels"]
    ]
    headings = ["Channel", "Unit", "Samples", "First", "Last", "Flashover"]
    print_table(f"{path}: {', '.join(filter(None, facts))}", headings, rows)
    if "duration_s" in description:
        spans = (clock(description[name]) for name in ("duration_s", "energised_s"))
        print("From first record to last {}, of which energised {}.".format(*spans))
        for gap in description["gaps"]:
            print(f"From {clock(gap['from_s'])}: {gap['reason']}")
