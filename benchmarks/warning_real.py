"""The warning on the real recording: worse data, each signal's part, and each parameter's.

    uv run python benchmarks/warning_real.py [Data.csv] [--quick]

The file may be the published one with all six insulators. `--quick` leaves out the sensitivity.
"""

import argparse
from pathlib import Path

import numpy as np

from common import real_recording, records_of, table
from labapp.backtest import backtest_records
from labapp.backtest.episodes import AlarmScore
from labapp.rig import AlarmSettings, ForecastSettings
from labapp.testlog import Header

OFF = 1e9
LATE_STARTS_MIN = (10, 20, 40)
WAVEFORM_ONLY = ("harmonic_percent", "crest_factor", "voltage_tolerance_percent")


def cases(real):
    random, time_s = np.random.default_rng(7), np.arange(len(real))
    kept = (random.random(len(real)) > 0.01) | (real == 1).any(axis=1)
    return {
        "As recorded": records_of(real),
        "Starting 5 h in": records_of(real[18_000:]),
        "0.0005 mA of noise": records_of(real + random.normal(0, 0.0005, real.shape)),
        "1 % of records missing": records_of(real[kept], time_s[kept]),
        "A 14 h gap at 15:50": records_of(real, time_s + 50_400 * (time_s > 57_000)),
    }


def flashovers(real):
    """Yield the row and column of each of the logger's markers."""
    return zip(*np.nonzero((real[:-1] == 1) & (real[1:] == 0)), strict=True)


def late_starts(real):
    """Yield each failing insulator alone, recorded only from shortly before its flashover."""
    for at, column in sorted(flashovers(real), key=lambda found: found[1]):
        leads = (
            cells(scores(records_of(real[at - 60 * minutes : at + 10, [column]]))[0])[0]
            for minutes in LATE_STARTS_MIN
        )
        yield [column + 1, *leads]


def other_intervals(real):
    """Yield the recording as a logger with another pace would have read it."""
    held = real.copy()
    for at, column in flashovers(real):  # so that no pace skips a marker
        held[at : at + 3, column] = 1
    for interval_s, jitter in ((0.1, 0), (0.5, 0.3), (1.05, 0), (1, 0.5), (2, 0), (2, 0.3)):
        time_s = np.arange(0.0, len(real) - 2, interval_s)
        time_s += jitter * interval_s * np.random.default_rng(7).random(len(time_s))
        name = f"Every {interval_s:g} s" + (f", up to {100 * jitter:.0f} % late" if jitter else "")
        yield row(name, records_of(held[time_s.astype(int)], time_s))


def scores(records, **changes):
    settings = [
        model(**{key: value for key, value in changes.items() if key in model.model_fields})
        for model in (ForecastSettings, AlarmSettings)
    ]
    names = tuple(map(str, range(records["rms_ma"].shape[1])))
    interval_s = float(np.median(np.diff(records.time_s)))
    header = Header(origin="imported", names=names, interval_s=interval_s)
    insulators = backtest_records(header, records, *settings).insulators
    return [
        AlarmScore.total([getattr(i, name) for i in insulators]) for name in ("warning", "watch")
    ]


def cells(score):
    leads = ", ".join("missed" if lead is None else f"{lead:,.0f}" for lead in score.leads_s)
    return [leads, f"{score.false_s / 60:.0f}", score.episodes]


def row(name, records, **changes):
    return [name, *(cell for score in scores(records, **changes) for cell in cells(score))]


def sensitivity(records):
    for name, value in (AlarmSettings().model_dump() | ForecastSettings().model_dump()).items():
        if type(value) not in (int, float) or name in WAVEFORM_ONLY:
            continue
        # A small whole number moves by one.
        moved = (
            [0.8 * value, 1.2 * value]
            if isinstance(value, float)
            else [value + way * max(round(0.2 * value), 1) for way in (-1, 1)]
        )
        worst = []
        for each in moved:
            warnings = [scores(case, **{name: each})[0] for case in records.values()]
            lead_s = min(lead or 0 for score in warnings for lead in score.leads_s)
            worst.append(f"{lead_s:.0f} s, {max(s.false_s for s in warnings) / 60:.0f} min")
        yield [f"`{name}`", f"{value:g}", *worst]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    real = real_recording(arguments.file) if arguments.file else real_recording()
    records = cases(real)
    columns = [
        "Warning leads (s)",
        "False (min)",
        "Episodes",
        "Watch leads (s)",
        "False (min)",
        "Episodes",
    ]
    table("Worse data", ["Data", *columns], (row(name, each) for name, each in records.items()))
    table("Other intervals", ["Log", *columns], other_intervals(real))
    begun = (f"Begun {minutes} min before" for minutes in LATE_STARTS_MIN)
    table("Warning lead (s) of a short recording", ["Column", *begun], late_starts(real))
    ablations = {
        "All": {},
        "No forecast": {"enabled": False},
        "No violent arcing": {"violent_percent": OFF},
        "No sustained arcing": {"arcing_percent": OFF},
        "No onset": {"onset_percent": OFF},
        "No rise": {"growth_percent": OFF},
        "No flicker floor": {"flicker_steps": 0},
    }
    plain = records["As recorded"]
    table("Ablation", ["Signals", *columns], (row(n, plain, **c) for n, c in ablations.items()))
    if not arguments.quick:
        table(
            "Sensitivity: shortest warning lead and longest false warning over all five cases",
            ["Parameter", "Default", "20 % lower", "20 % higher"],
            sensitivity(records),
        )
