"""The warning on 30 simulated tests, from waveforms. This shows that the code works, no more."""

import numpy as np

from common import rig_with, table
from labapp.backtest import backtest_records
from labapp.measure import Measurer
from labapp.recorder.sources import make_source
from labapp.records import Records
from labapp.session import Header

SEEDS = range(100, 130)
SECONDS = 4 * 3600
RIG = rig_with(sample_rate_hz=2000, simulator={"voltage_on_s": 120, "sudden_share": 0.1})


def run(seed):
    """Yield each specimen's truth, with the result from waveforms and from the RMS alone."""
    source = make_source(RIG, seed, np.inf)
    stream = source.open()
    measurer = Measurer(RIG, stream)
    records = Records.join([r for _ in range(SECONDS) for r in measurer.feed(source.read())])
    rms_only = Records({name: records[name] for name in ("time_s", "rms_ma", "flags")})
    header = Header(origin="simulated", names=RIG.names)
    results = [backtest_records(header, r, RIG.forecast, RIG.alarms) for r in (records, rms_only)]
    for index, specimen in enumerate(source.chamber.specimens):
        truth = specimen, source.chamber.flashovers_s.get(index + 1)
        yield truth, [result.insulators[index] for result in results]


def summary(specimens, which):
    pairs = [(*truth, results[which]) for truth, results in specimens]
    failed = [(specimen, at_s, result) for specimen, at_s, result in pairs if at_s]
    arced = [result for specimen, _, result in failed if not specimen.sudden]
    sudden = [result for specimen, _, result in failed if specimen.sudden]
    leads_s = np.array([(r.warning.leads_s or [None])[0] or 0 for r in arced])
    watch_s = np.array([(r.watch.leads_s or [None])[0] or 0 for r in arced])
    calm = [result for specimen, _, result in pairs if not specimen.has_arced]
    arcing = [result for specimen, at_s, result in pairs if specimen.has_arced and not at_s]
    exact = sum(r.flashovers_s == [t] for _, t, r in failed)
    lucky = sum(any(r.warning.leads_s) for r in sudden)
    false_s = sum(r.warning.false_s for r in arcing)
    return {
        "Flashovers found to the second": f"{exact} of {len(failed)}",
        "Flashovers reported wrongly": sum(len(r.flashovers_s) for _, t, r in pairs if not t),
        "After arcing: 60 s of warning or more": f"{(leads_s >= 60).sum()} of {len(arced)}",
        "After arcing: shortest warning": f"{leads_s.min():.0f} s",
        "After arcing: median warning": f"{np.median(leads_s):.0f} s",
        "After arcing: 300 s of watch or more": f"{(watch_s >= 300).sum()} of {len(arced)}",
        "With no precursor: warned": f"{lucky} of {len(sudden)}",
        "Never arced, but warned of": f"{sum(r.warning.episodes > 0 for r in calm)} of {len(calm)}",
        "Arced and survived: false warning": f"{false_s / 60:.0f} min on {len(arcing)}",
    }


if __name__ == "__main__":
    specimens = [each for seed in SEEDS for each in run(seed)]
    full, rms = summary(specimens, 0), summary(specimens, 1)
    rows = ([name, full[name], rms[name]] for name in full)
    table(f"{len(SEEDS)} simulated tests", ["Simulated", "From waveforms", "From RMS alone"], rows)
