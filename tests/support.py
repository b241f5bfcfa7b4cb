"""What several test files need."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from labapp.core import Forecasts, Records
from labapp.measure import Measurer
from labapp.monitor.pipeline import Monitor
from labapp.recorder import mailbox
from labapp.recorder.acquisition.sources import make_source, simulated_chamber
from labapp.rig import AlarmSettings, Calibration, ForecastSettings, Rig, load_rig
from labapp.session import Journal
from labapp.testlog import Header, State, TestState
from labapp.testlog.codes import FAULTS_IN_RECORDS
from labapp.testlog.commands import Pause, Signed
from labapp.testlog.entries import Paused
from labapp.testlog.events import (
    ArcEnded,
    Cleared,
    Fault,
    PossibleFlashover,
    StateChanged,
    VoltageChanged,
)

DATA = Path(__file__).with_name("data")
# Two specimens of which one fails within half an hour, sampled slowly to keep tests quick.
SHORT_RIG = """
format_version = 1
name = "Short test"
source = "simulated"
mains_hz = 50
voltage_kv = 8.66
sample_rate_hz = 2000
insulators = [{ name = "A", shunt_ohm = 1000 }, { name = "B", shunt_ohm = 470 }]
divider = { ratio = 2000 }
simulator = { salinity_kg_m3 = [5, 14, 56], step_s = 400, mishaps = false }
"""
SHORT_SEED = 4


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def refused(self, *words):
        assert self.status == 2
        assert self.out == ""
        assert "Traceback" not in self.err
        return all(word in self.err for word in words)


def short_rig(folder, extra=""):
    path = folder / "short.toml"
    path.write_text(SHORT_RIG + extra, encoding="utf-8")
    return path


def rig_with(**changes):
    return Rig.model_validate(load_rig().model_dump() | changes)


def start(*arguments):
    command = [sys.executable, "-m", "labapp", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def family(pid):
    """Return a process and all that it has started, as far as Linux tells."""
    found = [pid]
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            found += [each for child in children.read_text().split() for each in family(int(child))]
    return found


def kill_all(process, generations=None):
    """Kill a supervisor and its recorder at one instant, as a power cut would."""
    pids = family(process.pid)[:generations] if process.poll() is None else []
    for number in (signal.SIGSTOP, signal.SIGKILL) if sys.platform == "linux" else ():
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)
    process.kill()


def labapp(*arguments):
    with start(*arguments) as process:
        out, err = process.communicate()
    return Result(process.returncode, out, err)


def wait_for(condition, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return found


def records_of(current_ma, time_s=None):
    current_ma = np.asarray(current_ma, float).reshape(len(current_ma), -1)
    time_s = (
        np.arange(len(current_ma), dtype=float) if time_s is None else np.asarray(time_s, float)
    )
    flags = np.isnan(current_ma).astype(np.uint8)
    return Records({"time_s": time_s, "rms_ma": current_ma, "flags": flags})


def simulated_currents(seconds, seed, **changes):
    chamber = simulated_chamber(rig_with(**changes), seed)
    return np.array([[s.rms_ma for s in chamber.step()] for _ in range(seconds)]), chamber


def simulated_records(rig, seconds, seed):
    source = make_source(rig, seed, np.inf)
    stream = source.open()
    measurer = Measurer(rig, stream)
    return Records.join([r for _ in range(seconds) for r in measurer.feed(source.read())]), source


def new_monitor(insulators=1, forecasts=True, interval_s=1.0, wiring=None, **alarms):
    settings = ForecastSettings(enabled=forecasts), AlarmSettings(**alarms)
    return Monitor.new(insulators, *settings, interval_s, wiring)


def monitored(current_ma, time_s=None, **settings):
    records = records_of(current_ma, time_s)
    return new_monitor(records["rms_ma"].shape[1], **settings).feed(records)


def state_of(event):
    return event.state if isinstance(event, StateChanged) else None


def fault_of(event):
    return event.fault if isinstance(event, Fault | Cleared) else None


def after(events, positions=6, **header):
    """Return the state of a test that has these events."""
    names = tuple(f"P{n + 1}" for n in range(positions))
    return TestState(Header(origin="imported", names=names, **header), events)


def flashover_times(events, position):
    return after(events).flashovers.times_s(position)


def unsettled(events):
    return [case.found for case in after(events).flashovers.unsettled]


def change(time_s, state, position=1):
    return StateChanged(time_s=time_s, position=position, state=state)


def of_the_monitor(events):
    """Return the events that a backtest gives too."""
    kinds = StateChanged | ArcEnded | PossibleFlashover | VoltageChanged
    return [
        event
        for event in events
        if isinstance(event, kinds) or fault_of(event) in FAULTS_IN_RECORDS
    ]


def send(path, kind, **values):
    """Leave a command for the recorder, and do not wait for its answer."""
    if kind is Pause:
        values["with_voltage_on"] = True
    mailbox.post(path, kind(by="Ana", **values) if issubclass(kind, Signed) else kind())


def states(output):
    return [state_of(event) for event in output.events if state_of(event)]


def first_time(output, state=State.WARNING):
    return next(event.time_s for event in output.events if state_of(event) is state)


def calm(seconds, level_ma=0.1, seed=0):
    return level_ma * (1 + 0.002 * np.random.default_rng(seed).standard_normal(seconds))


def arcing(seconds, level_ma=0.2, unrest=0.15, seed=0):
    noise = np.random.default_rng(seed).standard_normal(seconds + 2)
    return level_ma * np.exp(unrest * np.convolve(noise, np.ones(3) / np.sqrt(3), "valid"))


def answer(window, text):
    from PySide6.QtWidgets import QMessageBox

    (box,) = [box for box in window.findChildren(QMessageBox) if box.isVisible()]
    next(button for button in box.buttons() if text in button.text()).click()


def form_of(window):
    from labapp.gui.forms.form import Form

    return next((form for form in window.findChildren(Form) if form.isVisible()), None)


def fill(window, press=True, **texts):
    form = form_of(window)
    if hasattr(form, "by") and not form.by.text():
        form.by.setText("Ana")
    for name, text in texts.items():
        getattr(form, name).setText(text)
    if press:
        form.ok.click()
    return form


def tile_states(window):
    return [tile.state for tile in window.console.tiles.tiles] if window.console else []


def paused_session(path, scene, extra=(), before=(), **header):
    """Write a scene as a test that is paused at its end, and return its events."""
    rig, records = scene.rig(), scene.records()
    known = {"origin": "simulated", "rig": rig, "calibration": Calibration.nominal(rig)}
    examples = {"records": records, "forecasts": Forecasts.none(len(rig.names))}
    events = [*before, *scene.events(), *extra, Paused(time_s=records.time_s[-1])]
    with closing(
        Journal.create(path, Header(names=rig.names, **known | header), examples, {})
    ) as journal:
        journal.commit({"records": records}, events, {})
    return events


def report_text(cli, path):
    from pypdf import PdfReader

    assert cli("report", path, "--out", path.with_suffix(".pdf")).status == 0
    pages = PdfReader(path.with_suffix(".pdf")).pages
    return " ".join(" ".join(page.extract_text() for page in pages).split())
