"""One contract for every source, and what is particular to NI's."""

import re
from contextlib import ExitStack, closing

import numpy as np
import pytest

from fake_daqmx import CDAQ, USB, Device, FakeDaqmx
from labapp.core import Flag, UserError
from labapp.measure import Measurer
from labapp.recorder.acquisition.checks import read_seconds
from labapp.recorder.acquisition.sources import devices_held, make_source, sampling
from labapp.rig import load_rig, shipped_rigs
from rigged import WIRING, ni_rig
from support import labapp, short_rig

MODULES = ["cDAQ1Mod1/ai0", "cDAQ1Mod1/ai1", "cDAQ1Mod2/ai0"]
ON_CDAQ = {str(n): pair for n, pair in enumerate(zip(WIRING, MODULES, strict=True))}


@pytest.fixture(params=["simulated", "usb", "usb with no divider", "cdaq"])
def rig(request, tmp_path):
    with ExitStack() as stack:
        if request.param == "simulated":
            path = short_rig(tmp_path)
        elif request.param == "cdaq":
            stack.enter_context(FakeDaqmx(MODULES, CDAQ))
            path = ni_rig(tmp_path, **ON_CDAQ)
        elif request.param == "usb":
            stack.enter_context(FakeDaqmx(WIRING))
            path = ni_rig(tmp_path)
        else:
            stack.enter_context(FakeDaqmx(WIRING[:2], divider=False))
            path = ni_rig(tmp_path, a=("divider =", "#"))
        yield load_rig(path)


def test_a_source_describes_its_stream_and_keeps_to_it(rig):
    with sampling(rig) as (source, stream):
        blocks = [source.read() for _ in range(3)]
        kept = blocks[0].copy()
        source.read()
    assert stream.rate_hz >= rig.sample_rate_hz
    assert len(stream.range_v) == len(stream.delay_s) == len(rig.inputs)
    assert stream.identity["device"]
    assert stream.simulated == (rig.source == "simulated")
    assert np.array_equal(blocks[0], kept)
    for block in blocks:
        assert (block.dtype, len(block)) == (np.float64, len(rig.inputs))
        assert 0 < block.shape[1] <= stream.rate_hz + 1
        assert (np.abs(block).max(axis=1) <= stream.range_v).all()


def test_a_source_skips_no_sample_and_can_be_opened_again(rig):
    with closing(make_source(rig, 0, np.inf)) as source:
        source.close()
        for _ in range(2):
            records, _ = read_seconds(source, Measurer(rig, source.open()), 2)
            source.close()
            # A lost or repeated sample would break the sine, and show as a residue.
            assert records["fundamental_ma"] == pytest.approx(records["rms_ma"], rel=0.01)
            assert records["frequency_hz"] == pytest.approx(50, abs=0.03)


def sines(name, time_s):
    angle = 2 * np.pi * 50 * time_s
    return {"0": 0.1 * np.cos(angle), "1": 0.3 * np.sin(angle), "6": 6.12 * np.sin(angle)}[name[-1]]


def test_the_task_is_set_up_explicitly_and_skew_is_taken_out_in_any_scan_order(tmp_path):
    order = ('"rse"', '"rse", scan_order = ["Dev1/ai1", "Dev1/ai6", "Dev1/ai0"]')
    narrow = ('ai1", shunt', 'ai1", range_v = 0.15, shunt')
    rig = load_rig(ni_rig(tmp_path, a=order, b=narrow, c=("2100", "12000")))
    with FakeDaqmx(WIRING, {"Dev1": Device("USB-6009", 8, 40_000)}) as fake:
        fake.signal = sines
        with sampling(rig) as (source, stream):
            (task,) = fake.tasks.values()
            record, _ = read_seconds(source, Measurer(rig, stream), 1)
        assert not fake.tasks
    assert (task.terminals, task.auto_start, task.buffer) == ({10083}, False, 720_000)
    assert stream.rate_hz == pytest.approx(12_004.8, abs=0.01)
    assert stream.range_v == (10, 0.2, 10)
    assert stream.identity["device"] == "Dev1: USB-6009, serial 1A2B3C"
    assert record["phase_deg"][0] == pytest.approx([90, 0], abs=0.02)
    assert record["flags"][0].tolist() == [0, Flag.CLIPPED]


def test_transducers_that_give_a_level(tmp_path):
    rig = load_rig(ni_rig(tmp_path, 'signal = "rms-level"'))
    with FakeDaqmx(WIRING) as fake, sampling(rig) as (source, stream):
        fake.signal = lambda name, time_s: np.full(len(time_s), 4.33 if "6" in name else 0.12)
        record, _ = read_seconds(source, Measurer(rig, stream), 1)
    assert record["rms_ma"][0] == pytest.approx([0.12, 0.12])
    assert (record["voltage_kv"][0], record["flags"].any()) == (pytest.approx(8.66), False)


@pytest.mark.parametrize(
    ("edit", "errors", "words"),
    [
        (("Dev1", "Dev7"), {}, ["no NI device named Dev7", "Found: Dev1"]),
        (("ai6", "ai60"), {}, ["no channel of that name"]),
        (("2100", "100000"), {}, ["rate is too high"]),
        (("ratio", "range_v = 50, ratio"), {}, ["does not support", "driver's own words"]),
        (("", ""), {"StartTask": [-50103] * 2}, ["LabVIEW", "NI MAX"]),
    ],
)
def test_a_start_that_fails_says_why_and_leaves_nothing(tmp_path, cli, edit, errors, words):
    with FakeDaqmx(WIRING) as fake:
        fake.errors = errors
        result = cli("record", "--out", tmp_path / "s.h5", "--rig", ni_rig(tmp_path, a=edit))
        assert not fake.tasks
    assert result.refused(*words), result.err
    assert not list(tmp_path.glob("s.h5*"))


def test_without_the_driver_nothing_falls_back_to_the_simulator(tmp_path):
    rig = shipped_rigs() / "ni-daq.toml"
    check = labapp("check", "--rig", rig)
    if "driver is not installed" not in check.err:
        pytest.skip("this computer has NI's driver")
    assert check.status == 2
    assert labapp("record", "--out", tmp_path / "s.h5", "--rig", rig).refused(
        "driver is not installed"
    )
    assert not list(tmp_path.glob("s.h5*"))


def test_the_example_rigs_commented_parts_are_valid_too(tmp_path):
    text = (shipped_rigs() / "ni-daq.toml").read_text()
    (tmp_path / "r.toml").write_text(re.sub(r"^# (\[|\w+ = )", r"\1", text, flags=re.MULTILINE))
    rig = load_rig(tmp_path / "r.toml")
    assert (len(rig.instruments), len(rig.outputs.lines), bool(rig.reference)) == (2, 3, True)


def test_two_programs_cannot_share_a_device(tmp_path):
    rig = load_rig(ni_rig(tmp_path))
    with (
        devices_held(rig),
        pytest.raises(UserError, match="Another labapp is using Dev1"),
        sampling(rig),
    ):
        pass


def test_a_device_simulated_in_ni_max_is_not_ready_and_is_marked(tmp_path, cli):
    with FakeDaqmx(WIRING, {"Dev1": Device("USB-6210", 16, USB["Dev1"].convert_hz, True)}):
        assert "simulated in NI MAX" in cli("check", "--rig", ni_rig(tmp_path)).err
        cli("record", "--out", tmp_path / "s.h5", "--rig", ni_rig(tmp_path), "--duration", 3)
    assert cli("info", tmp_path / "s.h5", "--json").json["origin"] == "simulated"
