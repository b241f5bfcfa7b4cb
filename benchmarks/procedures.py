"""The shipped 1,000 h procedure at its full length, on simulated records of RMS values.

Its waveforms would take hours. The chamber, its operator, the monitor and the engine are the real
ones; there is no recorder and no journal.
"""

import time

import numpy as np

from common import table
from labapp.core import Records, local_now
from labapp.monitor.edits import edits_in
from labapp.monitor.pipeline import Monitor
from labapp.recorder.acquisition.sources import make_source
from labapp.recorder.rehearsal import Rehearsal
from labapp.rig import ForecastSettings, Sheet, Specimen, load_rig, shipped_rigs
from labapp.rig.procedures import load_procedure
from labapp.testlog import Header, Phase, TestState
from labapp.testlog.decisions import decide
from labapp.testlog.procedure import progress_of
from labapp.testlog.procedure.planning import planned
from labapp_drivers.simulated import desk

desk._POLL_S = 0  # the operator is on this same thread


def run(name, seed):
    procedure, rig = load_procedure(name, shipped_rigs()), load_rig()
    rig, sheet = planned(rig, Sheet(specimens=dict.fromkeys(rig.names[:2], Specimen())), procedure)
    about = {"rig": rig, "sheet": sheet, "procedure": procedure, "started": local_now()}
    test = TestState(Header(origin="simulated", names=rig.names, **about))
    source = make_source(rig, seed, np.inf)
    monitor = Monitor.for_test(test, ForecastSettings(enabled=False))

    def obey(command):
        test.feed([entry := decide(command, test, Phase.RECORDING, test.last_s)])
        monitor.plan(edits_in([entry]))
        operator.react(entry)

    operator = Rehearsal(source, test, False, obey)
    while not test.ended:
        first_s, rows = source.chamber.time_s, []
        while source.desk.may_run():
            seconds = source.chamber.step()
            rows.append([rig.voltage_kv * seconds[0].voltage_share, *(s.rms_ma for s in seconds)])
        if rows:
            values, time_s = np.array(rows), first_s + np.arange(len(rows), dtype=float)
            columns = {"time_s": time_s, "voltage_kv": values[:, 0], "rms_ma": values[:, 1:]}
            flags = np.zeros(values[:, 1:].shape, np.uint8)
            test.reach(time_s[-1])
            test.feed(monitor.feed(Records(columns | {"flags": flags})).events)
        operator.follow(is_due=False, caught_up=True)
    return test


if __name__ == "__main__":
    test = run("tracking-1000h", seed=1)
    started = time.perf_counter()
    progress = progress_of(test)
    summary = progress.method.summary()
    took_ms = 1000 * (time.perf_counter() - started)
    table(
        "tracking-1000h on two simulated specimens",
        ["Status", "Steps", "Deviations", "Result", "One look by the engine"],
        [
            [
                progress.plain()["status"],
                str(len(test.steps)),
                str(len(progress.deviations())),
                " ".join(summary),
                f"{took_ms:.0f} ms",
            ]
        ],
    )
