"""`labapp calibrate` and `labapp check`."""

import io
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from fake_daqmx import FakeDaqmx
from labapp.core import UserError
from labapp.recorder.acquisition.calibrating import fit_gain
from labapp.rig import Calibration, load_rig
from labapp.session import open_session
from rigged import WIRING, ni_rig

NOW = datetime(2024, 5, 1, tzinfo=UTC)


@pytest.fixture
def bench():
    """The first input reads 2 % low with 7 mV of offset; `true_ma` is what flows through it."""
    random = np.random.default_rng(0)
    with FakeDaqmx(WIRING) as fake:
        fake.true_ma = 0.0
        fake.signal = lambda name, time_s: (
            (name == "Dev1/ai0")
            * (0.007 + 0.98 * fake.true_ma * 2**0.5 * np.sin(100 * np.pi * time_s))
            + random.normal(0, 3e-4, len(time_s))
        )
        yield fake


def test_zero_then_gain_make_dated_files_that_a_session_uses_and_keeps(
    bench, tmp_path, cli, monkeypatch
):
    rig = ni_rig(tmp_path)
    assert "uncalibrated" in cli("calibrate", "--rig", rig).out
    zero = cli("calibrate", "zero", "--rig", rig, "--json").json["channels"][0]["zero"]
    assert (zero["offset_v"], zero["noise_v"]) == pytest.approx((0.007, 3e-4), rel=0.05)

    class Technician(io.StringIO):
        def readline(self):
            line = super().readline()
            bench.true_ma = {"0,5\n": 0.5, "1\n": 1, "9\n": 9, "4.0\n": 4}.get(line, 0)
            return line

    monkeypatch.setattr("sys.stdin", Technician("0,5\noops\n1\n9\n4.0\ndone\n"))
    result = cli("calibrate", "gain", "--rig", rig, "--position", 1, "--json")
    channel = result.json["channels"][0]
    assert "clips" in result.err
    assert channel["gain"]["factor"] == pytest.approx(1 / 0.98, rel=1e-4)
    assert (channel["gain"]["reference"], channel["zero"]) == ([0.5, 1, 4], zero)
    assert len(list(tmp_path.glob("2*.cal.toml"))) == 2

    bench.true_ma = 2.0
    assert cli("record", "--out", tmp_path / "s.h5", "--rig", rig, "--duration", 2).status == 0
    with open_session(tmp_path / "s.h5") as session:
        assert session.records()["rms_ma"][:, 0] == pytest.approx(2.0, rel=1e-4)
        assert session.header.calibration == Calibration.newest(load_rig(rig), tmp_path)

    first = session.header.calibration.channels[0]
    assert first.doubt(first.gain.made + timedelta(days=366), 365) == "calibration overdue"
    other_shunt = load_rig(ni_rig(tmp_path, a=("= 1000", "= 470")))
    assert Calibration.newest(other_shunt, tmp_path).channels[0].gain is None


def test_zero_is_refused_under_voltage(bench, tmp_path, cli):
    bench.true_ma = 0.035
    assert cli("calibrate", "zero", "--rig", ni_rig(tmp_path)).refused("A is live")
    assert cli("calibrate", "zero").refused("high voltage off")
    assert not list(tmp_path.rglob("*.cal.toml"))


def test_a_gain_worked_by_hand():
    gain = fit_gain([(1, 1.01), (2, 2.04), (4, 4.12)], 0.5, "", NOW)
    assert gain.factor == pytest.approx(1.02)
    assert gain.residuals_percent == pytest.approx([0.990, 0, -0.971], abs=1e-3)
    assert gain.uncertainty_percent == pytest.approx(np.hypot(4.30 * 1 / 3**0.5 / 1.02, 0.5))
    with pytest.raises(UserError, match="Check the unit"):
        fit_gain([(1, 0.001), (2, 0.002)], 0.5, "", NOW)


def test_check_passes_a_sound_rig_and_names_what_is_wrong_with_another(bench, tmp_path, cli):
    assert cli("check", "--json").json["ready"]
    rig = ni_rig(tmp_path)
    findings = {f["subject"]: f for f in cli("check", "--rig", rig, "--json").json["checks"]}
    assert "clips at 10 mA peak" in findings["A"]["text"]
    assert [findings[name]["verdict"] for name in ("A", "Voltage", "Calibration")] == [
        "ok",
        "note",
        "note",
    ]
    bench.true_ma = 9
    result = cli("check", "--rig", rig, "--duration", "999999999h")
    assert result.status == 2
    assert all(words in result.err for words in ("It clips now", "Disk:"))
