"""The report's sections, in order."""

import json
from collections.abc import Callable
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from labapp import __version__
from labapp.backtest.figure import draw_insulator
from labapp.backtest.skill import Skill
from labapp.core import (
    QUANTITIES,
    Event,
    Kind,
    State,
    UserError,
    arc_details,
    corrected,
    hms,
    mean_present,
    unsettled,
)
from labapp.core.gaps import find_gaps
from labapp.monitor.detection.faults import DEVIATION
from labapp.report.facts import Facts, gather
from labapp.report.pages import Document
from labapp.rig import Specimen

_GREYS = {State.WATCH: "#e4e4e4", State.WARNING: "#b0b0b0"}
_MOST_ALARMS = 200
_LOGBOOK = (
    Kind.NOTE,
    Kind.SALINITY,
    Kind.VERDICT,
    Kind.REMOVED,
    Kind.RESTORED,
    Kind.SETTINGS,
    Kind.SHELVED,
    Kind.CHECK,
    Kind.ENDED,
)


def write_report(path: Path, out: Path, progress: Callable[[int, int], object]) -> None:
    """Write a session's report. `progress` is given work done and its total, and may raise."""
    if out.suffix.lower() != ".pdf":
        raise UserError(
            f"The report is a PDF, so give it a name that ends in .pdf, not {out.name}."
        )
    facts = gather(path, progress)
    header = facts.header
    marks = ["SIMULATED DATA"] * (header.origin == "simulated") + ["TEST NOT ENDED"] * (
        not facts.ended
    )
    footer = f"{path.name} · session {header.session_id[:8]} · report by labapp {__version__}"
    document = Document("Salt-fog test report", footer, " · ".join(marks))
    sections = (_overview, _outcomes, _conditions, _curves, _interruptions, _alarms, _rig, _logbook)
    for done, section in enumerate(sections):
        progress(done, len(sections))
        section(document, facts)
    out.write_bytes(document.pdf())


def _who(facts: Facts, event: Event) -> str:
    return facts.header.names[event.position - 1] if event.position else "Chamber"


def _overview(document: Document, facts: Facts) -> None:
    header, time_s = facts.header, facts.result.time_s
    energised_s = facts.summary.energised_records * header.interval_s
    rows = {
        "Started": header.started and f"{header.started:%Y-%m-%d %H:%M:%S %z}",
        "Operator": header.sheet.operator,
        "Procedure": header.sheet.procedure,
        "Test voltage": header.rig and f"{header.rig.voltage_kv:g} kV, {header.rig.mains_hz} Hz",
        "Duration": (
            f"{hms(time_s[-1] + header.interval_s)}, of which energised {hms(energised_s)}"
        ),
        "Records": f"{len(time_s):,}, one every {header.interval_s:g} s; {header.origin}",
        "Software": f"Session made by labapp {header.software_version}",
    }
    document.table({"": 1, " ": 5}, [[name, value or "not stated"] for name, value in rows.items()])
    document.text(
        "Times are h:mm:ss from the first record. This report states what was recorded, and "
        "claims no conformity to any standard."
    )


def _flashover(facts: Facts, position: int, at_s: float) -> str:
    arc, parts = arc_details(facts.events, position, at_s), [f"Flashover at {hms(at_s)}"]
    if "before_kv" in arc:
        parts.append(f"{arc['before_kv']:.3g} kV")
    if "length_s" in arc:
        parts.append(f"for {1000 * arc['length_s']:,.0f} ms")
    return ", ".join([*parts, f"salinity {facts.salinity_at(at_s)}"])


def _outcomes(document: Document, facts: Facts) -> None:
    header, totals, time_s = facts.header, facts.totals, facts.result.time_s
    document.heading("Specimens and outcomes")
    rows = []
    for position, insulator in enumerate(facts.result.insulators, 1):
        specimen = header.sheet.specimens.get(insulator.name, Specimen())
        creepage = specimen.creepage_mm and f"creepage {specimen.creepage_mm:g} mm"
        serial = specimen.serial and f"serial {specimen.serial}"
        about = ", ".join(filter(None, [specimen.type, specimen.material, creepage or "", serial]))
        live_s = time_s[~np.isnan(insulator.current_ma)]
        until_s = float(live_s[-1]) if len(live_s) else 0.0
        outcomes = [_flashover(facts, position, at_s) for at_s in insulator.flashovers_s]
        outcomes += [
            f"Possible flashover at {hms(float(event.details['at_s']))}, not settled"
            for event in unsettled(facts.events)
            if event.position in (0, position)
        ]
        none = f"No flashover up to {hms(until_s)}, salinity {facts.salinity_at(until_s)}"
        rows.append([insulator.name, about or "not stated", "\n".join(outcomes) or none])
    document.table({"Position": 1, "Specimen": 2.5, "Outcome": 2.7}, rows)

    document.heading("Leakage current")
    bounds = ["at least " if clipped else "" for clipped in totals.clipped]
    peaks = [
        "none" if np.isnan(peak_ma) else f"{bound}{peak_ma:.3g}"
        for peak_ma, bound in zip(totals.peak_ma, bounds, strict=True)
    ]
    if totals.charge_mc is None or totals.pulses is None:
        document.table(
            {"Position": 1, "Highest RMS (mA)": 3}, list(zip(header.names, peaks, strict=True))
        )
        document.text("Peaks, charge and pulse counts need waveforms, which this session lacks.")
        return
    edges = header.rig.pulse_bins_ma if header.rig else json.loads(header.source["pulse_bins_ma"])
    bins = [*(f"{low:g} to {high:g}" for low, high in pairwise(edges)), f"{edges[-1]:g} up"]
    rows = [
        [
            name,
            peaks[n],
            f"{bounds[n]}{totals.charge_mc[n] / 1000:.3g}",
            *(f"{c:,}" for c in totals.pulses[n]),
        ]
        for n, name in enumerate(header.names)
    ]
    document.table(
        {"Position": 1.3, "Highest peak (mA)": 1.3, "Charge (C)": 1} | dict.fromkeys(bins, 1), rows
    )
    document.text(
        "The last columns count half-cycles by their peak in mA. “At least” means that the "
        "input clipped."
    )


def _conditions(document: Document, facts: Facts) -> None:
    document.heading("Conditions by step")
    chamber, steps = facts.chamber, facts.salinity_steps
    measured = [n for n, c in chamber.columns.items() if n != "time_s" and not np.isnan(c).all()]
    starts = [(0.0, "No salinity logged.")] * (not steps or steps[0].time_s > 0)
    starts += [(step.time_s, step.text) for step in steps]
    rows = []
    for (from_s, text), (to_s, _) in pairwise([*starts, (chamber.time_s[-1] + 1, "")]):
        during = chamber.rows(slice(*np.searchsorted(chamber.time_s, [from_s, to_s])))
        means = [float(mean_present(during[name].astype(np.float64))) for name in measured]
        cells = ["" if np.isnan(m) else f"{m:,.0f}" if m >= 1000 else f"{m:.3g}" for m in means]
        rows.append([hms(from_s), text, *cells])
    document.table({"From": 1, "As logged": 8}, [row[:2] for row in rows])
    if measured:
        document.text("Means as measured during each step:")
        titles = (QUANTITIES[name].title.replace("temperature", "temp.") for name in measured)
        headings = {
            f"{t} ({QUANTITIES[n].unit})": 1 + len(t.split()[0]) / 8
            for t, n in zip(titles, measured, strict=True)
        }
        document.table({"From": 1.6} | headings, [[row[0], *row[2:]] for row in rows])


def _curves(document: Document, facts: Facts) -> None:
    document.heading("RMS leakage current")
    document.text(
        "Light grey is a watch, dark grey a warning, a dashed line a flashover and a dotted line a "
        "salinity step. The flashover's own current is not drawn."
    )
    for insulator in facts.result.insulators:
        figure = Figure(figsize=(8.5, 1.85), layout="constrained")
        axes = figure.subplots()
        draw_insulator(axes, facts.result, insulator, _GREYS)
        for step in facts.salinity_steps:
            axes.axvline(step.time_s / 3600, color="black", linestyle=":", linewidth=0.7)
        axes.set_title(insulator.name, loc="left", fontsize=10, parse_math=False)
        axes.set_xlabel("Test time (h)", labelpad=1)
        document.figure(figure)


def _interruptions(document: Document, facts: Facts) -> None:
    document.heading("Interruptions, deviations and faults")
    time_s, events = facts.result.time_s, facts.events
    explained = {float(e.details["from_s"]): e.text for e in events if e.kind is Kind.GAP}
    rows = [(at_s, "Chamber", text) for at_s, text in explained.items()]
    for before_s, after_s in find_gaps(time_s, facts.header.interval_s):
        if (from_s := before_s + facts.header.interval_s) not in explained:
            rows.append((from_s, "Chamber", f"No records for {hms(after_s - from_s)}."))
    rows += [
        (event.time_s, _who(facts, event), event.text)
        for event in events
        if event.kind in (Kind.FAULT, Kind.POSSIBLE_FLASHOVER)
        or event.details.get("fault") == DEVIATION  # its end gives its length and its extremes
    ]
    shown = [[hms(at_s), who, text] for at_s, who, text in sorted(rows)[:_MOST_ALARMS]]
    document.table({"Time": 1, "Position": 1.4, "What": 6.6}, shown)
    if len(rows) > _MOST_ALARMS:
        document.text(f"There are {len(rows) - _MOST_ALARMS:,} more in the session.")


def _alarms(document: Document, facts: Facts) -> None:
    insulators = facts.result.insulators
    document.heading("Alarms")
    document.text(
        f"{facts.remark} Lead is the time from an alarm to the flashover. False time is time in "
        "alarm with no flashover within three hours."
    )
    columns = [
        f"{level} {what}" for level in ("Warning", "Watch") for what in ("lead", "false", "count")
    ]
    rows = [[i.name, *i.warning.cells(), *i.watch.cells()] for i in insulators]
    document.table({"Position": 1.3} | dict.fromkeys(columns, 1), rows)
    episodes = sorted(
        ((e, i.name) for i in insulators for e in i.episodes), key=lambda pair: pair[0].start_s
    )
    rows = [
        [
            hms(e.start_s),
            "the end" if e.end_s is None else hms(e.end_s),
            name,
            e.level.value,
            e.reason,
        ]
        for e, name in episodes[:_MOST_ALARMS]
    ]
    document.text("")
    document.table(
        {"From": 1, "To": 1, "Position": 1.3, "Level": 0.9, "Evidence": 5},
        rows,
        "No alarm was raised.",
    )
    if len(episodes) > _MOST_ALARMS:
        document.text(f"There are {len(episodes) - _MOST_ALARMS:,} more in the session.")

    document.heading("Forecast skill")
    document.text(
        "Persistence is the forecast of no change. A ratio under 1 is better than persistence."
    )
    rows = [[i.name, *skill.cells()] for i in insulators for skill in i.skills]
    empty = "No forecasts were scored. Scoring begins 30 min into a test."
    document.table({"Position": 1.3} | dict.fromkeys(Skill.HEADINGS, 1), rows, empty)


def _rig(document: Document, facts: Facts) -> None:
    header = facts.header
    document.heading("Rig and calibration")
    document.text(
        "; ".join(f"{key.replace('_', ' ')}: {value}" for key, value in header.source.items())
    )
    if not (header.rig and header.calibration):
        document.text("The imported file says nothing of its rig or its calibration.")
        return
    rig, started = header.rig, header.started or datetime.now().astimezone()
    wiring = [f"{i.input} {i.shunt_ohm:g} Ω" for i in rig.insulators]
    wiring += [f"{rig.divider.input} {rig.divider.ratio:g} to 1"] if rig.divider else []
    rows = [
        [row[0], wired, *row[1:]]
        for row, wired in zip(header.calibration.table(rig, started), wiring, strict=True)
    ]
    document.text(f"{rig.name}, as at the start. The logbook lists any later change.")
    document.table(
        {"Input": 1.1, "Wiring": 1.5, "Zero": 2, "Gain": 1.5, "Clips at (peak)": 1, "State": 1.4},
        rows,
    )


def _logbook(document: Document, facts: Facts) -> None:
    document.heading("Logbook")
    void, rows = corrected(facts.events), []
    for number, event in enumerate(facts.events):
        if event.kind in _LOGBOOK:
            remark = " (Corrected below.)" * (number in void) + " (A correction.)" * (
                "corrects" in event.details
            )
            rows.append(
                [hms(event.time_s), _who(facts, event), event.kind.value, event.text + remark]
            )
    document.table({"Time": 1, "Position": 1.4, "Entry": 1, "Text": 5.6}, rows, "No entries.")
