"""Making long sessions from synthesised records: 1,000 h of waveforms would take hours."""

import time
from contextlib import closing
from datetime import datetime

import numpy as np

from common import rig_with, synthesised_currents
from labapp.core import Forecasts, Records
from labapp.measure import Measurer
from labapp.monitor.pipeline import Monitor
from labapp.recorder.acquisition.sources import make_source
from labapp.recorder.opening import with_conditions
from labapp.rig import Calibration
from labapp.session import Journal, checkpoint
from labapp.testlog import Header
from labapp.testlog.entries import Paused

_DAY = 97_200


def later_by(event, seconds):
    """Return an event as it would be on a later day."""
    times = ("time_s", "after_s", "since_s", "flashover_s", "at_s")
    moved = {name: at_s + seconds for name in times if (at_s := dict(event).get(name)) is not None}
    return event.model_copy(update=moved)


def make_session(path, seconds, channels=6):
    """Write a paused session as a recorder leaves it, and return one record to add more like it."""
    rig = rig_with(
        insulators=[{"name": f"Insulator {n + 1}", "shunt_ohm": 1000} for n in range(channels)]
    )
    source = make_source(rig, 1, np.inf)
    stream = source.open()
    (second,) = Measurer(rig, stream).feed(source.read())
    second = with_conditions(second, source.conditions())

    # One day, with every quantity following the current so that it compresses no better than life.
    current_ma = synthesised_currents(min(seconds, _DAY), channels)
    factor, random = (current_ma / second["rms_ma"]).astype(np.float32), np.random.default_rng(0)
    day = {}
    for name, column in second.columns.items():
        day[name] = np.repeat(column, len(factor), axis=0)
        if column.dtype == np.float32:
            wobble = random.normal(1, 0.002, day[name].shape).astype(np.float32)
            day[name] *= wobble * (factor if name.endswith(("_ma", "_mc")) else 1)
    day["time_s"] = np.arange(len(factor), dtype=float)
    monitor = Monitor.new(channels, rig.forecast, rig.alarms)
    forecasts, events = monitor.feed(Records(day))

    header = Header(
        origin="simulated", names=rig.names, started=datetime.now().astimezone(),
        source=dict(stream.identity), rig=rig, calibration=Calibration.nominal(rig),
    )  # fmt: skip
    examples = {"records": second, "forecasts": Forecasts.none(channels)}
    with closing(
        Journal.create(path, header, examples, {"calibration_folder": str(path.parent)})
    ) as journal:
        for start in range(0, seconds, _DAY):
            tables = {}
            for name, whole in (("records", Records(day)), ("forecasts", forecasts)):
                part = whole.rows(whole.time_s + start < seconds)
                tables[name] = type(part)({**part.columns, "time_s": part.time_s + start})
            moved = [later_by(event, start) for event in events]
            journal.commit(tables, [event for event in moved if event.time_s < seconds], {})
        # The worst case for a resume: the monitor's state was saved half an hour before the end.
        monitor.last_s = seconds - 1801.0
        notes = {"monitor_state": monitor.save(), "monitor_state_s": repr(monitor.last_s)}
        notes |= {"monitored_s": repr(seconds - 1.0), "saved_at": repr(time.time())}
        journal.commit({}, [Paused(time_s=seconds - 1.0)], notes)
    started = time.perf_counter()
    checkpoint(path, seal=False)
    return second, time.perf_counter() - started
