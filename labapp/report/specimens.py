"""The report's tables of specimens. Each has a row of its own, even if it shared a position."""

import math

from labapp.core import hms
from labapp.report.facts import Facts
from labapp.report.pages import Document
from labapp.testlog import TestState, entries
from labapp.testlog.codes import CONFIRM_S
from labapp.testlog.flashovers import Case
from labapp.testlog.specimens import Mount, Outcome

_FINDINGS = entries.SaltDeposit | entries.Inspection | entries.Result


def outcomes(document: Document, facts: Facts) -> None:
    """Add what each specimen was, and what became of it."""
    test, rows = facts.test, []
    document.heading("Specimens and outcomes")
    for outcome, _ in facts.specimens:
        mount = outcome.mount
        lines = [_flashover(test, outcome, case) for case in outcome.flashovers] + outcome.doubts()
        if not lines:
            last_s = max(outcome.end_s - test.header.interval_s, mount.from_s)
            lines = [f"{outcome.sentences()[0]}, salinity {_salinity(test, last_s)}"]
        lines += [
            f"Judged anew, the records show a flashover at {hms(at_s)} that the log lacks."
            for at_s in facts.result.insulators[mount.position - 1].flashovers_s
            if mount.holds(at_s) and not _is_logged(test, mount.position, at_s)
        ]
        lines += [entry.text for entry in outcome.entries if isinstance(entry, _FINDINGS)]
        about = "\n".join(filter(None, [_described(mount) or "not stated", _mounted(mount)]))
        rows.append([test.name(mount.position), about, hms(outcome.energised_s), "\n".join(lines)])
    document.table({"Position": 1, "Specimen": 2.2, "Energised": 0.9, "Outcome": 3}, rows)


def currents(document: Document, facts: Facts) -> None:
    """Add each specimen's highest current, its charge and its pulses."""
    test, header = facts.test, facts.test.header
    document.heading("Leakage current")
    rows = []
    for outcome, totals in facts.specimens:
        bound = "at least " if totals.clipped else ""
        peak = "none" if math.isnan(totals.peak_ma) else f"{bound}{totals.peak_ma:.3g}"
        rows.append([_label(test, outcome.mount), peak])
        if totals.pulses is not None:
            rows[-1] += [
                f"{bound}{totals.charge_mc / 1000:.3g}",
                *(f"{n:,}" for n in totals.pulses),
            ]
    if all(totals.pulses is None for _, totals in facts.specimens):
        document.table({"Position": 1, "Highest RMS (mA)": 3}, rows)
        document.text("Peaks, charge and pulse counts need waveforms, which this session lacks.")
        return
    bins = header.pulse_bin_names
    document.table(
        {"Position": 1.6, "Highest peak (mA)": 1.3, "Charge (C)": 1} | dict.fromkeys(bins, 1), rows
    )
    document.text(
        "The last columns count half-cycles by their peak in mA. “At least” means that the "
        "input clipped."
    )


def _is_logged(test: TestState, position: int, at_s: float) -> bool:
    """An earlier labapp may have imported the file, with a rule that missed or mistimed it."""
    own = (case for case in test.flashovers.cases if case.position == position)
    return any(abs(case.at_s - at_s) <= CONFIRM_S for case in own)


def _label(test: TestState, mount: Mount) -> str:
    if len(test.mounts(mount.position)) == 1:
        return test.name(mount.position)
    return f"{test.name(mount.position)}, {mount.specimen.serial or f'from {hms(mount.from_s)}'}"


def _described(mount: Mount) -> str:
    specimen = mount.specimen
    creepage = f"creepage {specimen.creepage_mm:g} mm" if specimen.creepage_mm else ""
    serial = f"serial {specimen.serial}" if specimen.serial else ""
    return ", ".join(filter(None, [specimen.type, specimen.material, creepage, serial]))


def _mounted(mount: Mount) -> str:
    if math.isfinite(mount.until_s):
        return f"Mounted from {hms(mount.from_s)} until {hms(mount.until_s)}"
    return f"Mounted from {hms(mount.from_s)}" if mount.from_s else ""


def _flashover(test: TestState, outcome: Outcome, case: Case) -> str:
    parts = [outcome.flashover_sentence(case)]
    if case.before_kv is not None:
        parts.append(f"{case.before_kv:.3g} kV")
    if case.length_s is not None:
        bound = "at least " if case.unfinished else ""
        parts.append(f"for {bound}{1000 * case.length_s:,.0f} ms")
    return ", ".join([*parts, f"salinity {_salinity(test, case.at_s)}"])


def _salinity(test: TestState, time_s: float) -> str:
    salinity_kg_m3 = test.salinity_at(time_s)
    return "not logged" if salinity_kg_m3 is None else f"{salinity_kg_m3:.3g} kg/m³"
