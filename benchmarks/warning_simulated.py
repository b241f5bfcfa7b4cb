"""Flashovers and the warning in simulated tests. This shows that the code works, no more."""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from common import records_of, rig_with, table
from labapp.backtest import backtest_records
from labapp.core import Records
from labapp.measure import Measurer
from labapp.monitor.pipeline import Monitor
from labapp.recorder.acquisition.sources import make_source
from labapp.rig import AlarmSettings, ForecastSettings
from labapp.testlog import Header, State

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from onsets import ONSET_S, SHAPES, onset
from support import state_of, unsettled

SEEDS = range(100, 120)
SECONDS = 2 * 3600
PROGRAMME = {"step_s": 600, "sudden_share": 0.1}
SAME_S = 2  # a flashover found within this of a true one is that one
SWINGS, ONSET_SEEDS = (0.02, 0.03, 0.05, 0.1), range(100, 150)


def run(seed):
    """Return a test's truth, with the results from its waveforms and from its RMS values alone."""
    wiring = {"divider": None} if seed % 2 else {}
    rig = rig_with(sample_rate_hz=2000, simulator=PROGRAMME, **wiring)
    source = make_source(rig, seed, np.inf)
    measurer = Measurer(rig, source.open())
    records = Records.join([r for _ in range(SECONDS) for r in measurer.feed(source.read())])
    chamber, results = source.chamber, []
    for each, known in ((records, rig), (records_of(records["rms_ma"]), None)):
        header = Header(origin="simulated", names=rig.names, rig=known)
        result = backtest_records(header, each, rig.forecast, rig.alarms)
        results.append((result.insulators, len(unsettled(result.events))))
    true_s = [
        [f.start_s for f in chamber.flashovers if f.position == n and f.start_s < SECONDS - 1]
        for n in range(1, len(rig.names) + 1)
    ]
    return [(s.sudden, s.has_arced) for s in chamber.specimens], true_s, results


def near(at_s, times_s):
    return any(abs(at_s - other_s) <= SAME_S for other_s in times_s)


def lead_s(result, at_s):
    """Return the warning's lead on a true flashover, whether or not that was found."""
    spans = [(e.start_s, e.end_s or np.inf) for e in result.episodes if e.level is State.WARNING]
    return max((at_s - start for start, end in spans if start <= at_s <= end + SAME_S), default=0)


def summary(tests, which):
    specimens = [
        (*kind, true_s, result)
        for kinds, truths, results in tests
        for kind, true_s, result in zip(kinds, truths, results[which][0], strict=True)
    ]
    found = [near(t, r.flashovers_s) for _, _, true_s, r in specimens for t in true_s]
    wrong = [not near(t, true_s) for _, _, true_s, r in specimens for t in r.flashovers_s]
    first = [(sudden, lead_s(r, true_s[0])) for sudden, _, true_s, r in specimens if true_s]
    leads_s = np.array([lead for sudden, lead in first if not sudden])
    lucky = [lead > 0 for sudden, lead in first if sudden]
    calm = [r.warning.episodes > 0 for _, arced, true_s, r in specimens if not (arced or true_s)]
    arcing = [r.warning.false_s for _, arced, true_s, r in specimens if arced and not true_s]
    warned = {ahead_s: f"{(leads_s >= ahead_s).sum()} of {len(leads_s)}" for ahead_s in (60, 300)}
    return {
        "Flashovers found": f"{sum(found)} of {len(found)}",
        "Flashovers reported wrongly": sum(wrong),
        "Possible flashovers": sum(results[which][1] for _, _, results in tests),
        "First flashover after arcing, warned 60 s ahead": warned[60],
        "The same, 300 s ahead": warned[300],
        "With no precursor: warned": f"{sum(lucky)} of {len(lucky)}",
        "Never arced, but warned of": f"{sum(calm)} of {len(calm)}",
        "Arced and survived: false warning": f"{sum(arcing) / 60:.0f} min on {len(arcing)}",
    }


def onset_delay_s(shape, swing, seed):
    monitor = Monitor.new(1, ForecastSettings(), AlarmSettings())
    events = monitor.feed(records_of(onset(shape, swing, seed)[:, None])).events
    return next((e.time_s - ONSET_S for e in events if state_of(e) is State.WARNING), np.inf)


def onsets(swing):
    delays_s = np.array([onset_delay_s(s, swing, seed) for s in SHAPES for seed in ONSET_SEEDS])
    within = (f"{100 * (delays_s <= limit_s).mean():.0f} %" for limit_s in (30, 60))
    return [f"{100 * swing:g} %", *within, f"{np.median(delays_s):.0f} s"]


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        headings = ["Swing", "Warned within 30 s", "Within 60 s", "Median"]
        table("A calm specimen begins to arc", headings, pool.map(onsets, SWINGS))
        tests = list(pool.map(run, SEEDS))
    full, rms = summary(tests, 0), summary(tests, 1)
    rows = ([name, full[name], rms[name]] for name in full)
    table(f"{len(SEEDS)} simulated tests", ["Simulated", "From waveforms", "From RMS alone"], rows)
