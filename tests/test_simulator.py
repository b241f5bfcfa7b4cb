import math

import numpy as np
import pytest

from labapp.records import Flag
from labapp_drivers.simulated import Chamber, Programme, SimulatedSource
from support import rig_with, simulated_currents, simulated_records

RATE_HZ, MAINS_HZ, DIVIDER_V = 2000, 50, 4.33


def new_chamber(seed, insulators=3, salinity_kg_m3=(5,), **keys):
    return Chamber(Programme(8.66, MAINS_HZ, salinity_kg_m3, 1200, **keys), insulators, seed)


class Scope:
    """Waveforms of a chamber from one time to another. Row 0 is the divider."""

    def __init__(self, chamber, from_s, to_s):
        self.from_s = max(int(from_s), 0)
        chamber.skip(self.from_s - chamber.time_s)
        shunts_ohm = [1000] * len(chamber.specimens)
        source = SimulatedSource(chamber, shunts_ohm, 2000, RATE_HZ, 0, np.inf)
        seconds = [source.read() for _ in range(self.from_s, int(to_s) + 1)]
        self.volts = np.roll(np.hstack(seconds), 1, axis=0)

    def between(self, start_s, end_s):
        first, last = (math.ceil((t - self.from_s) * RATE_HZ) for t in (start_s, end_s))
        return self.volts[:, first:last]

    def mains_v(self, start_s, cycles=10):
        """Each input's RMS at the mains frequency, as a complex number."""
        volts = self.between(start_s, start_s + cycles / MAINS_HZ)
        turns = np.exp(-2j * np.pi * MAINS_HZ * np.arange(volts.shape[1]) / RATE_HZ)
        return np.sqrt(2) * (volts * turns).mean(axis=1)

    def rms_v(self, start_s, cycles=10):
        return np.abs(self.mains_v(start_s, cycles))

    def supply(self, start_s, cycles=2):
        return self.rms_v(start_s, cycles)[0] / DIVIDER_V


def test_every_input_has_its_own_hum_noise_and_offset_with_the_voltage_off():
    scope = Scope(new_chamber(0, insulators=16, voltage_on_s=60), 0, 1)
    hum_v = scope.mains_v(0, cycles=100)
    noise_v = np.sqrt(scope.volts.var(axis=1) - np.abs(hum_v) ** 2)
    assert 0.4e-3 < np.abs(hum_v).min() < 2e-3 < np.abs(hum_v).max() < 4.2e-3
    assert np.ptp(np.angle(hum_v)) > np.pi
    assert 0.2e-3 < noise_v.min() < 1e-3 < 2e-3 < noise_v.max() < 5.2e-3
    assert 4e-3 < np.ptp(scope.volts.mean(axis=1)) < 11e-3


@pytest.fixture(scope="module")
def whole_tests():
    return [simulated_currents(15_000, seed) for seed in range(4)]


def test_some_specimens_fail_and_some_survive(whole_tests):
    for current_ma, chamber in whole_tests:
        assert 3 <= len(chamber.flashovers) <= 5
        for position, start_s, _ in chamber.flashovers:
            at_s = int(start_s)
            assert current_ma[at_s, position - 1] > 0
            assert not current_ma[at_s + 1 :, position - 1].any()


def level_and_roughness(current_ma):
    """Percentiles, over all minutes with current, of the level and of the change per second."""
    minutes = np.concatenate([c[c > 0][: (c > 0).sum() // 60 * 60] for c in current_ma.T]).reshape(
        -1, 60
    )
    level = np.median(minutes, axis=1)
    rough = np.abs(np.diff(minutes)).mean(axis=1) / level
    return np.percentile(level, [10, 50, 99]), np.percentile(rough, [50, 90, 99])


def test_records_resemble_the_real_recording(whole_tests, shared):
    real = np.loadtxt(shared / "chamber" / "insulators_1_2_5.csv", delimiter=",")
    simulated = np.hstack([current_ma for current_ma, _ in whole_tests])
    for ours, theirs in zip(level_and_roughness(simulated), level_and_roughness(real), strict=True):
        assert np.abs(np.log(ours / theirs)).max() < np.log(3)


def test_the_seed_decides_the_waveforms():
    rig = rig_with(sample_rate_hz=2000)
    first, again, other = (simulated_records(rig, 5, seed)[0]["rms_ma"] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(("count", "mains_hz"), [(1, 50), (32, 60)])
def test_the_rig_sets_channels_mains_and_shunts(count, mains_hz):
    insulators = [{"name": f"{n}", "shunt_ohm": 220 * (n + 1)} for n in range(count)]
    rig = rig_with(insulators=insulators, mains_hz=mains_hz, sample_rate_hz=3001.5)
    records, _ = simulated_records(rig, 3, seed=0)
    assert records["rms_ma"].shape == (3, count)
    assert ((records["rms_ma"] > 0.025) & (records["rms_ma"] < 0.12)).all()
    assert records["frequency_hz"] == pytest.approx(mains_hz, abs=0.05)
    assert records["voltage_kv"] == pytest.approx(8.66, rel=0.005)


def test_a_specimen_wets_arcs_clips_and_goes_dead():
    programme = {"salinity_kg_m3": [2, 900], "step_s": 60}
    rig = rig_with(
        insulators=[{"name": "A", "shunt_ohm": 1000}], sample_rate_hz=2000, simulator=programme
    )
    records, source = simulated_records(rig, 900, seed=1)
    ((_, start_s, length_s),) = source.chamber.flashovers
    own, at_s, last_s = records.insulator(0), int(start_s), int(start_s + length_s)
    assert own["phase_deg"][0] > 45 > own["phase_deg"][at_s - 5]
    assert own["thd_percent"][0] < 8
    assert own["third_ma"][at_s - 5] > 0.15 * own["fundamental_ma"][at_s - 5]
    assert set(np.flatnonzero(own["flags"] & Flag.CLIPPED)) == {at_s, last_s}
    assert 0 < own["rms_ma"][last_s + 1 :].max() < 0.015  # hum, noise and the divider's ghost
    assert abs(own["dc_ma"][-1]) > 0


def first_flashover(seed, **keys):
    """Return a flashover's position, start and end, and the waveforms around it."""
    ahead, chamber = (new_chamber(seed, salinity_kg_m3=[60], **keys) for _ in range(2))
    while not ahead.flashovers:
        ahead.step()
    position, start_s, length_s = ahead.flashovers[0]
    return position, start_s, start_s + length_s, Scope(chamber, start_s - 1, start_s + 6)


@pytest.mark.parametrize("seed", range(6))
def test_a_flashover_shorts_the_supply_for_every_position(seed):
    position, start_s, end_s, scope = first_flashover(seed)
    assert (np.abs(scope.between(start_s, end_s)[position]) == 10).mean() > 0.9
    assert np.abs(scope.between(start_s - 0.02, start_s)[position]).max() == 10  # the rush
    before, shorted, after = (scope.rms_v(t, 2) for t in (start_s - 0.2, start_s, end_s))
    assert 0.02 < shorted[0] / before[0] < 0.21
    assert after[0] == pytest.approx(before[0], rel=0.01)
    assert after[position] < 0.015
    ghosted, other = position % 3 + 1, (position + 1) % 3 + 1
    assert shorted[other] < 0.2 * before[other] + 0.005
    if position < 3:  # the next input shows 0.2 % of a square wave at the clamp's 12 V
        assert abs(shorted[ghosted] - 0.0216) < 0.2 * before[ghosted] + 0.005


@pytest.mark.parametrize("seed", range(3))
def test_the_rigs_own_trip_is_obeyed_exactly(seed):
    _, _, end_s, scope = first_flashover(seed, trip_s=3)
    assert np.abs(scope.between(end_s + 0.001, end_s + 2.999)).max() < 0.04
    assert scope.supply(end_s + 3) == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("seed", range(4))
def test_the_rigs_own_switch_on_is_obeyed_exactly(seed):
    scope = Scope(new_chamber(seed, insulators=2, voltage_on_s=2.5), 0, 2)
    assert np.abs(scope.between(0, 2.5)).max() < 0.04
    assert scope.supply(2.5) == pytest.approx(1, abs=0.01)
    assert (scope.rms_v(2.5) > 0.025).all()
