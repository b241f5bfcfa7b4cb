"""Whole tests through `labapp record` on the fake device: errors, faults, outputs, captures."""

import threading

import numpy as np
import pytest

from fake_daqmx import FakeDaqmx
from labapp.core import Capture
from labapp.recorder.acquisition import thread as acquisition
from labapp.session import CaptureFolder, journal_folder, open_session
from labapp.testlog import Kind, State, commands
from rigged import WIRING, ni_rig
from support import after, fault_of, flashover_times, send, state_of, wait_for

READ_ERRORS = [-200279, -200361, -200010, -200284, -88709, -88710, -88708, -88705, -200045]
READ_ERRORS += [-201003, -50405, -200088, -12345]
REBUILD_ERRORS = {
    "CreateTask": [-200089],
    "CreateAIVoltageChan": [-200220, -200170, -200077],
    "CfgSampClkTiming": [-200081],
    "StartTask": [-50103],
    "ClearTask": [-88709],
}
OUTPUTS = """
[outputs]
horn = { line = "Dev1/port0/line0", active = "high" }
trip = { line = "Dev1/port0/line1", active = "low" }
heartbeat = { line = "Dev1/port0/line2", active = "high" }
watchdog_device = "Dev1"
"""


@pytest.fixture
def record(tmp_path, cli):
    """Record while `operator` acts on a thread beside it, and return what was stored."""

    def call(*options, extra="", operator=None, **edits):
        path, failures = tmp_path / "s.h5", []

        def act():
            try:
                wait_for(lambda: (journal_folder(path) / "status").exists())
                operator(path)
            except Exception as error:
                failures.append(error)
            send(path, commands.End)

        thread = threading.Thread(target=act if operator else None)
        thread.start()
        result = cli("record", "--out", path, "--rig", ni_rig(tmp_path, extra, **edits), *options)
        thread.join()
        assert (result.status, failures) == (0, []), result.err
        with open_session(path) as session:
            captures = [session.capture(name) for name in session.capture_names()]
            return session.header, session.records(), session.events(), captures

    return call


def logged(path):
    with open_session(path) as session:
        return session.events()


def fault_names(events):
    return {(e.position, fault_of(e)) for e in events if e.kind is Kind.FAULT}


def test_a_whole_test_recovers_from_every_error(record, monkeypatch):
    monkeypatch.setattr(acquisition, "_FIRST_WAIT_S", 0.01)
    with FakeDaqmx(WIRING) as fake:
        due = dict(zip(range(20, 400, 20), READ_ERRORS, strict=False))

        def inject():
            if code := due.pop(fake.chamber.time_s, None):
                fake.errors = {"ReadAnalogF64": [code]}
                if not due:
                    fake.errors |= {name: list(codes) for name, codes in REBUILD_ERRORS.items()}

        fake.before_call = inject
        header, records, events, captures = record("--duration", 1250)
        assert not fake.tasks
        assert not any(fake.errors.values())

    gaps = [event for event in events if event.kind is Kind.GAP]
    assert (header.origin, len(records)) == ("measured", 1250)
    assert "USB-6210" in header.source["device"]
    assert [int(gap.text.split("NI error ")[1].split(":")[0]) for gap in gaps] == READ_ERRORS
    assert records.time_s[1:][np.diff(records.time_s) > 1].tolist() == [gap.time_s for gap in gaps]
    assert (0, "no data") in fault_names(events)
    assert [state_of(e) for e in events if state_of(e) and e.position == 1][-2:] == [
        "warning",
        "flashed over",
    ]

    (flashover_s,) = flashover_times(events, 1)
    (capture,) = [each for each in captures if each.reason == "flashover"]
    surge_s = capture.time_s + np.abs(capture.volts[0]).argmax() / capture.rate_hz
    assert surge_s == pytest.approx(flashover_s, abs=0.1)
    assert (
        capture.time_s
        <= flashover_s - 2
        < flashover_s + 2
        <= capture.time_s + capture.volts.shape[1] / capture.rate_hz + 0.01
    )
    assert {"periodic", "peak"} <= {each.reason for each in captures}


@pytest.mark.parametrize(
    ("broken", "level_v", "expected"),
    [
        ("0", None, {(1, "stuck input")}),
        ("1", 0.0, {(2, "open lead")}),
        ("1", 30.0, {(2, "clipping")}),
        ("016", 0.0, {(0, "no voltage")}),
        ("6", 0.0, {(0, "no voltage")}),
    ],
)
def test_each_fault_has_its_own_alarm(record, broken, level_v, expected):
    random = np.random.default_rng(0)

    def signal(name, time_s):
        peak_v = 6.12 if "6" in name else 0.1
        if name[-1] in broken and time_s[0] >= 70:
            if level_v is None:
                return np.full(len(time_s), 0.02)
            peak_v = level_v
        return peak_v * np.sin(2 * np.pi * 50 * time_s) + random.normal(0, 4e-4, len(time_s))

    with FakeDaqmx(WIRING, speed=100) as fake:
        fake.signal = signal
        _, _, events, _ = record(operator=lambda path: wait_for(lambda: fault_names(logged(path))))
    assert fault_names(events) == expected
    assert State.FLASHED_OVER not in [state_of(event) for event in events]


def test_a_flashover_that_trips_the_supply_is_one_alarm(record):
    with FakeDaqmx(WIRING, trip_s=40, speed=400):
        _, _, events, _ = record("--duration", 1260)
    late = [
        (e.position, state_of(e))
        for e in events
        if e.time_s > 1100 and e.kind not in (Kind.ENDED, Kind.VOLTAGE)
    ]
    assert late == [(1, "flashed over"), (2, "disconnected"), (2, "normal")]
    assert "the supply fell to" in next(e.text for e in events if state_of(e) is State.FLASHED_OVER)


def test_outputs_follow_the_alarms_and_come_back_after_an_unplugging(record):
    horn, trip, heartbeat = (f"Dev1/port0/line{n}" for n in range(3))
    with FakeDaqmx(WIRING, speed=200) as fake:

        def operator(path):
            wait_for(lambda: fake.levels[horn][-1] and not fake.levels[trip][-1])
            wait_for(lambda: flashover_times(logged(path), 1))
            fake.speed, fake.unplugged = 5, True
            wait_for(lambda: (0, "outputs") in fault_names(logged(path)))
            fake.unplugged = False
            wait_for(lambda: sum(e.kind is Kind.CLEARED for e in logged(path)) == 2)
            assert fake.levels[horn][-1]
            send(path, commands.Capture)
            send(path, commands.Acknowledge, alarms=[a.id for a in after(logged(path)).alarms.all])
            wait_for(lambda: not fake.levels[horn][-1] and fake.levels[trip][-1])

        *_, captures = record(extra=OUTPUTS, operator=operator)
        assert not fake.tasks
    assert (fake.levels[horn][0], fake.levels[trip][0]) == (False, True)
    assert fake.levels[heartbeat][:4] == [False, True, False, True]
    assert fake.watchdog["on_expiry"] == (horn, [10192])
    assert fake.watchdog["resets"] > 0
    assert "demand" in [capture.reason for capture in captures]


def test_the_capture_budget_never_drops_a_flashovers(tmp_path):
    journal_folder(tmp_path / "s.h5").mkdir()
    folder, volts = CaptureFolder(tmp_path / "s.h5"), np.random.default_rng(0).random((1, 13_000))
    for time_s, reason in enumerate(["flashover", "peak", "periodic", "periodic", "periodic"]):
        folder.add(Capture(time_s, reason, 1000, volts, np.ones(1)), budget_mb=0.35)
    assert folder.names() == ["000000000_flashover", "000000001_peak", "000000004_periodic"]
    folder.add(Capture(9, "flashover", 1000, volts, np.ones(1)), budget_mb=0)
    assert folder.names() == ["000000000_flashover", "000000009_flashover"]


def test_instruments_fill_their_columns_and_a_dead_one_has_an_alarm(record, meters):
    with FakeDaqmx(WIRING, speed=20):
        wanted = {(0, "humidity meter")}
        _, records, events, _ = record(
            extra=meters,
            operator=lambda path: wait_for(lambda: fault_names(logged(path)) >= wanted),
        )
    assert fault_names(events) == wanted
    assert (np.diff(records.time_s) == 1).all()
    assert records["conductivity_us_cm"][-1] == pytest.approx(12_880)
    assert records["water_c"][-1] == pytest.approx(20)
    assert np.isnan(records["humidity_percent"]).all()


@pytest.fixture
def meters(tmp_path):
    (tmp_path / "meters.yaml").write_text(
        r"""
spec: "1.1"
devices:
  probe:
    eom: {ASRL INSTR: {q: "\n", r: "\n"}}
    dialogues:
      - {q: "READ?", r: "COND 12,88 mS/cm T 68.0 F"}
      - {q: "RH?", r: "9.9E37"}
resources:
  ASRL3::INSTR: {device: probe}
"""
    )
    return "".join(
        f"[[instruments]]\nquantity = '{quantity}'\nunit = '{unit}'\nquery = '{query}'\n"
        f"pattern = '{pattern}'\naddress = 'ASRL3::INSTR'\nperiod_s = 0.2\ntimeout_s = 0.3\n"
        f"backend = '{tmp_path / 'meters.yaml'}@sim'\n"
        for quantity, unit, query, pattern in [
            ("conductivity", "mS/cm", "READ?", r"COND (\S+)"),
            ("water_temperature", "°F", "READ?", r"T (\S+)"),
            ("humidity", "%", "RH?", ""),
        ]
    )
