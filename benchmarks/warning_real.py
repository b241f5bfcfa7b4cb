"""The warning on the real recording: worse data, each signal's part, and each parameter's."""

import numpy as np

from common import real_recording, records_of, table
from labapp.backtest import backtest_records
from labapp.backtest.episodes import AlarmScore
from labapp.rig import AlarmSettings, ForecastSettings
from labapp.session import Header

OFF = 1e9
WAVEFORM_ONLY = ("harmonic_percent", "crest_factor")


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


def scores(records, **changes):
    settings = [
        model(**{key: value for key, value in changes.items() if key in model.model_fields})
        for model in (ForecastSettings, AlarmSettings)
    ]
    header = Header(origin="imported", names=("1", "2", "5"))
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
    records = cases(real_recording())
    columns = [
        "Warning leads (s)",
        "False (min)",
        "Episodes",
        "Watch leads (s)",
        "False (min)",
        "Episodes",
    ]
    table("Worse data", ["Data", *columns], (row(name, each) for name, each in records.items()))
    ablations = {
        "All": {},
        "No forecast": {"enabled": False},
        "No violent arcing": {"violent_percent": OFF},
        "No sustained arcing": {"arcing_percent": OFF},
        "No rise": {"growth_percent": OFF},
        "No rise and no forecast": {"growth_percent": OFF, "enabled": False},
        "No flicker floor": {"flicker_steps": 0},
    }
    plain = records["As recorded"]
    table("Ablation", ["Signals", *columns], (row(n, plain, **c) for n, c in ablations.items()))
    table(
        "Sensitivity: shortest warning lead and longest false warning over all five cases",
        ["Parameter", "Default", "20 % lower", "20 % higher"],
        sensitivity(records),
    )
