import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labapp.core import Flag, Records
from labapp.measure import Measurer
from labapp_drivers import Stream
from support import rig_with

ONE = [{"name": "A", "shunt_ohm": 500}]


def waves(rate_hz, mains_hz, seconds=3, lead_deg=35.0, offset_v=0.0, delay_s=0.0):
    """A current of 0.2 mA with 0.05 mA of 3rd and 0.02 mA of 5th harmonic, and 8.66 kV."""
    angle = 2 * np.pi * mains_hz * np.arange(round(seconds * rate_hz)) / rate_hz + 0.7
    own = angle + 2 * np.pi * mains_hz * delay_s
    current_ma = 0.2 * np.sin(own + np.radians(lead_deg)) + 0.05 * np.sin(3 * own + 1)
    current_ma += 0.02 * np.sin(5 * own + 2)
    return np.sqrt(2) * np.array([0.5 * current_ma, 4.33 * np.sin(angle)]) + offset_v


def measure(volts, rate_hz, cuts=(), delay_s=0.0, **rig):
    inputs = len(volts)
    stream = Stream(rate_hz, (10,) * inputs, (delay_s, 0)[:inputs], {}, True)
    measurer = Measurer(rig_with(insulators=ONE, **rig), stream)
    return Records.join(
        [r for block in np.split(volts, cuts, axis=1) for r in measurer.feed(block)]
    )


@pytest.mark.parametrize("rate_hz", [7680, 2857.14, 10_000, 12_004.8, 50_000])
@pytest.mark.parametrize("mains_hz", [60, 59.7, 50, 50.45])
@pytest.mark.parametrize("offset_v", [0, 0.8])
def test_quantities_agree_with_the_analytic_waveform(rate_hz, mains_hz, offset_v):
    got = measure(waves(rate_hz, mains_hz, offset_v=offset_v), rate_hz)
    assert got.time_s.tolist() == [0, 1, 2]
    for name, expected in {
        "rms_ma": np.sqrt(0.2**2 + 0.05**2 + 0.02**2),
        "fundamental_ma": 0.2,
        "third_ma": 0.05,
        "fifth_ma": 0.02,
        "thd_percent": 100 * np.hypot(0.05, 0.02) / 0.2,
        "resistive_ma": 0.2 * np.cos(np.radians(35)),
        "voltage_kv": 8.66,
        "frequency_hz": mains_hz,
    }.items():
        np.testing.assert_allclose(got[name], expected, rtol=1e-4, err_msg=name)
    np.testing.assert_allclose(got["phase_deg"], 35, atol=0.01)
    np.testing.assert_allclose(got["dc_ma"], 2 * offset_v, atol=1e-5)
    assert not got["flags"].any()


def test_peaks_and_charge_of_a_sine():
    angle = 2 * np.pi * 60 * np.arange(12_000) / 12_000
    got = measure(np.array([0.5 * np.sin(angle) + 0.3, 6 * np.sin(angle)]), 12_000)
    assert got["positive_peak_ma"].item() == pytest.approx(1, rel=1e-3)
    assert got["negative_peak_ma"].item() == pytest.approx(-1, rel=1e-3)
    assert got["positive_charge_mc"].item() == pytest.approx(1 / np.pi, rel=1e-3)
    assert got["negative_charge_mc"].item() == pytest.approx(1 / np.pi, rel=1e-3)


def test_the_delay_of_a_multiplexed_input_is_taken_out_of_the_phase():
    got = measure(waves(7680, 60, delay_s=84e-6), 7680, delay_s=84e-6)
    np.testing.assert_allclose(got["phase_deg"], 35, atol=0.01)


def test_each_pulse_counts_once_even_across_two_records():
    angle = 2 * np.pi * 60 * np.arange(3 * 7680) / 7680 + np.pi / 2  # a crest at each second
    current_ma = 0.05 * np.sin(angle)
    for sample, peak_ma in ((640, 0.6), (1280 + 64, -3.0), (7680, 1.5)):
        current_ma[sample - 5 : sample + 5] = peak_ma
    got = measure(np.array([0.5 * current_ma, 6 * np.sin(angle)]), 7680)
    assert got["pulses"][:, 0].sum(axis=0).tolist() == [0, 1, 1, 1, 0]
    assert got["rms_ma"][0, 0] == pytest.approx(current_ma[:7680].std(), rel=1e-4)


@given(st.lists(st.integers(0, 6000), max_size=12))
def test_block_size_does_not_matter(cuts):
    volts = waves(2000.4, 59.7)
    whole, cut = measure(volts, 2000.4), measure(volts, 2000.4, sorted(cuts))
    for name, column in whole.columns.items():
        np.testing.assert_allclose(cut[name], column, rtol=1e-6, atol=1e-9)


def test_without_a_voltage_channel_only_the_phase_is_missing():
    got = measure(waves(7680, 59.7)[:1], 7680, divider=None)
    np.testing.assert_allclose(got["third_ma"], 0.05, rtol=1e-4)
    assert np.isnan(got["phase_deg"]).all()
    assert "voltage_kv" not in got.columns


def test_flags_for_clipping_no_voltage_and_unreadable_samples():
    volts = waves(2000, 60, seconds=4)
    volts[0, 2100] = 10
    volts[1, 4000:6000] = 0
    volts[0, 6500] = np.nan
    got = measure(volts, 2000)
    assert got["flags"][:, 0].tolist() == [0, Flag.CLIPPED, Flag.NO_VOLTAGE, Flag.MISSING]
    assert np.isnan(got["rms_ma"][:, 0]).tolist() == [False, False, False, True]
