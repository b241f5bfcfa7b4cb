"""The report's sections, in order."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from labapp import __version__
from labapp.backtest.figure import draw_insulator
from labapp.backtest.skill import Skill
from labapp.core import QUANTITIES, UserError, hms, local_now, mean_present
from labapp.report.facts import Facts, gather
from labapp.report.pages import Document
from labapp.report.procedure import procedure
from labapp.report.specimens import currents, outcomes
from labapp.testlog import AlarmName, Entry, State, TestState, entries
from labapp.testlog.entries import Removed, Restored
from labapp.testlog.events import Check, Cleared, Fault, PossibleFlashover, Refused, VoltageChanged
from labapp.testlog.sentences import heading

_GREYS = {State.WATCH: "#e4e4e4", State.WARNING: "#b0b0b0"}
_MOST_ALARMS = 200
# The logbook leaves out what only runs the test, and what the other sections already have.
_NOT_IN_THE_LOGBOOK = entries.Started | entries.Acknowledged


def write_report(path: Path, out: Path, progress: Callable[[int, int], object]) -> None:
    """Write a session's report. `progress` is given work done and its total, and may raise."""
    if out.suffix.lower() != ".pdf":
        raise UserError(
            f"The report is a PDF, so give it a name that ends in .pdf, not {out.name}."
        )
    facts = gather(path, progress)
    header = facts.test.header
    marks = ["SIMULATED DATA"] if header.origin == "simulated" else []
    if not facts.test.ended:
        marks.append("TEST NOT ENDED")
    footer = f"{path.name} · session {header.session_id[:8]} · report by labapp {__version__}"
    document = Document("Salt-fog test report", footer, " · ".join(marks))
    sections = (
        _overview,
        procedure,
        outcomes,
        currents,
        _conditions,
        _curves,
        _interruptions,
        _alarms,
        _rig,
        _logbook,
    )
    for done, section in enumerate(sections):
        progress(done, len(sections))
        section(document, facts)
    out.write_bytes(document.pdf())


def _overview(document: Document, facts: Facts) -> None:
    test, header, clock = facts.test, facts.test.header, facts.test.wall_clock
    records = len(facts.result.time_s)
    rows = {
        "Test": header.sheet.name,
        "Customer": header.sheet.customer,
        "Started": clock.text(clock.at(0)),
        "Last record": clock.text(clock.at(test.last_s)),
        "Time zone": clock.zone if clock.known else "",
        "Operator": header.sheet.operator,
        "Procedure": header.sheet.procedure,
        "Test voltage": _voltage(test),
        "Energised": f"{hms(test.energised_s)}, of {hms(test.end_s)} from first record to last",
        "Records": f"{records:,}, one every {header.interval_s:g} s; {header.origin}",
        "Software": f"Session made by labapp {header.software_version}",
    }
    for entry in test.logbook:
        if isinstance(entry, entries.Result) and not entry.position:
            rows["Verdict"] = entry.text
    document.table({"": 1, " ": 5}, [[name, value or "not stated"] for name, value in rows.items()])
    document.text(
        "Times are h:mm:ss from the first record. This report states what was recorded, and "
        "claims no conformity to any standard."
    )


def _voltage(test: TestState) -> str:
    if rig := test.header.rig:
        return f"{rig.voltage_kv:g} kV, {rig.mains_hz} Hz"
    test_kv = test.header.wiring.test_kv
    return f"{test_kv:g} kV" if test_kv else ""


def _conditions(document: Document, facts: Facts) -> None:
    document.heading("Conditions by step")
    chamber, steps = facts.chamber, facts.test.salinity_steps
    measured = [n for n, c in chamber.columns.items() if n != "time_s" and not np.isnan(c).all()]
    starts = [(step.time_s, step.text) for step in steps]
    if not steps or steps[0].time_s > 0:
        starts.insert(0, (0.0, "No salinity logged."))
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
        "Light grey is a watch, dark grey a warning, a dashed line a flashover, a dotted line a "
        "salinity step and a heavy line a new specimen. The flashover's own current is not drawn."
    )
    for position, insulator in enumerate(facts.result.insulators, 1):
        figure = Figure(figsize=(8.5, 1.85), layout="constrained")
        axes = figure.subplots()
        draw_insulator(axes, facts.result, insulator, _GREYS)
        for step in facts.test.salinity_steps:
            axes.axvline(step.time_s / 3600, color="black", linestyle=":", linewidth=0.7)
        for mount in facts.test.mounts(position)[1:]:
            axes.axvline(mount.from_s / 3600, color="black", linewidth=1.5)
        axes.set_title(insulator.name, loc="left", fontsize=10, parse_math=False)
        axes.set_xlabel("Test time (h)", labelpad=1)
        document.figure(figure)


def _interruptions(document: Document, facts: Facts) -> None:
    document.heading("Interruptions, deviations and faults")
    test = facts.test
    rows = [(gap.from_s, test.name(0), gap.text) for gap in test.energised_clock.gaps]
    # A specimen that was disconnected on purpose has no open lead.
    alarmed = {id(alarm.event) for alarm in test.alarms.all}
    rows += [
        (event.time_s, test.name(event.position), event.text)
        for event in test.events
        if isinstance(event, PossibleFlashover | VoltageChanged | Removed | Restored)
        or (isinstance(event, Fault) and id(event) in alarmed and event.fault != AlarmName.STEP_DUE)
        # Its end gives its length and its extremes.
        or (isinstance(event, Cleared) and event.fault == AlarmName.DEVIATION)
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
    header = facts.test.header
    document.heading("Rig and calibration")
    document.text(
        "; ".join(f"{key.replace('_', ' ')}: {value}" for key, value in header.source.items())
    )
    if not (header.rig and header.calibration):
        document.text("The imported file says nothing of its rig or its calibration.")
        return
    rig, started = header.rig, header.started or local_now()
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
    test, rows = facts.test, []
    for number, event in enumerate(test.events):
        if isinstance(event, Entry | Check | Refused) and not isinstance(
            event, _NOT_IN_THE_LOGBOOK
        ):
            text = event.text
            if number in test.corrected:
                text += " (Corrected or withdrawn below.)"
            if isinstance(event, Entry) and event.corrects is not None:
                text += f" (This replaces entry {event.corrects}.)"
            where, what = test.name(event.position), heading(event)
            rows.append([str(number), hms(event.time_s), where, what, text, test.signature(event)])
    widths = {"No.": 0.6, "Time": 1, "Position": 1.3, "Entry": 1.2, "Text": 3.6, "Entered by": 2}
    document.table(widths, rows, "No entries.")
