import math
from collections import Counter

import numpy as np
import pytest

from labapp.core import Flag
from labapp_drivers.simulated import Chamber, Kind, Programme, SimulatedSource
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
    return [simulated_currents(15_000, seed, simulator={"mishaps": False}) for seed in range(4)]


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
    rig = rig_with(
        insulators=insulators,
        mains_hz=mains_hz,
        sample_rate_hz=3001.5,
        simulator={"mishaps": False},
    )
    records, _ = simulated_records(rig, 3, seed=0)
    assert records["rms_ma"].shape == (3, count)
    assert ((records["rms_ma"] > 0.025) & (records["rms_ma"] < 0.12)).all()
    assert records["frequency_hz"] == pytest.approx(mains_hz, abs=0.05)
    assert records["voltage_kv"] == pytest.approx(8.66, rel=0.005)


def test_a_specimen_wets_arcs_clips_and_goes_dead():
    programme = {"salinity_kg_m3": [2, 900], "step_s": 60, "mishaps": False}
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
    position, start_s, end_s, scope = first_flashover(seed, mishaps=False)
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
@pytest.mark.parametrize("mishaps", [False, True])
def test_the_rigs_own_trip_is_obeyed_exactly(seed, mishaps):
    _, _, end_s, scope = first_flashover(seed, trip_s=3, mishaps=mishaps)
    assert np.abs(scope.between(end_s + 0.001, end_s + 2.999)).max() < 0.04
    assert scope.supply(end_s + 3) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_the_rigs_own_switch_on_is_obeyed_exactly(seed):
    scope = Scope(new_chamber(seed, insulators=2, voltage_on_s=2.5), 0, 2)
    assert np.abs(scope.between(0, 2.5)).max() < 0.04
    assert scope.supply(2.5) == pytest.approx(1, abs=0.01)
    assert (scope.rms_v(2.5) > 0.025).all()


def test_without_mishaps_a_seed_keeps_its_story(whole_tests):
    _, chamber = whole_tests[0]
    assert {f.position: int(f.start_s) for f in chamber.flashovers} == {
        3: 3794,
        4: 8111,
        5: 9299,
        1: 12493,
    }
    assert chamber.mishaps == []


def default_chamber(seed):
    return simulated_currents(0, seed, mains_hz=MAINS_HZ)[1]


@pytest.fixture(scope="module")
def unkind_tests():
    """Twenty default tests of 4 h, by seed."""
    chambers = [default_chamber(seed) for seed in range(20)]
    for chamber in chambers:
        chamber.skip(4 * 3600)
    return chambers


def lone_mishaps(chambers, kind, count=2):
    """Return seeds and mishaps of a kind, of which no other disturbs the start or the end."""

    def disturbs(other, mishap):
        if other.end_s == math.inf and other.position != mishap.position:
            return False
        return other.start_s < mishap.end_s + 3 and other.end_s > mishap.start_s - 3

    leads_to_a_ramp = (Kind.LATE_SWITCH_ON, Kind.TRIP, Kind.WASH) if kind is Kind.RAMP else ()
    found = [
        (seed, mishap)
        for seed, chamber in enumerate(chambers)
        for mishap in chamber.mishaps
        if mishap.kind is kind
        and not any(
            disturbs(other, mishap)
            for other in chamber.mishaps
            if other != mishap and other.kind not in leads_to_a_ramp
        )
    ]
    assert found
    return sorted(found, key=lambda each: each[1].start_s)[:count]


def edges(seed, mishap):
    """Return the waveforms around the start of a mishap, and around its end."""
    return [Scope(default_chamber(seed), t - 2, t + 2) for t in (mishap.start_s, mishap.end_s)]


def test_a_test_meets_a_handful_of_mishaps_and_twenty_meet_every_kind(unkind_tests):
    assert {m.kind for chamber in unkind_tests for m in chamber.mishaps} == set(Kind)
    endings = (Kind.FUSE, Kind.ARC_OUT, Kind.TRIP, Kind.RAMP)
    counts = [sum(m.kind not in endings for m in chamber.mishaps) for chamber in unkind_tests]
    assert 3 <= np.median(counts) <= 8
    assert max(counts) < 20
    for chamber in unkind_tests:
        assert len({m.position for m in chamber.mishaps if m.start_s < 600} - {0}) <= 1


def test_flashovers_start_at_any_moment_and_recur_a_few_times_at_most(unkind_tests):
    flashovers = [(seed, *f) for seed, c in enumerate(unkind_tests) for f in c.flashovers]
    assert set(Counter(f[:2] for f in flashovers).values()) == {1, 2, 3, 4}
    _, _, start_s, length_s = np.transpose(flashovers)
    assert np.histogram(start_s % 1, 5, (0, 1))[0].min() > 10
    assert (start_s % 1 + length_s > 1).any()
    assert 1.99 < MAINS_HZ * length_s.min() < 4 < 28 < MAINS_HZ * length_s.max() < 30.01


def test_no_flashover_is_listed_that_could_not_be_seen(unkind_tests):
    dead = (Kind.OPEN_LEAD, Kind.FUSE, Kind.WASH, Kind.TRIP, Kind.LATE_SWITCH_ON)
    for chamber in unkind_tests:
        for position, start_s, length_s in chamber.flashovers:
            for mishap in chamber.mishaps:
                if mishap.kind in dead and mishap.position in (0, position):
                    assert mishap.end_s <= start_s or mishap.start_s > start_s + length_s - 1e-6


@pytest.mark.parametrize(("kind", "carries_on"), [(Kind.FUSE, False), (Kind.ARC_OUT, True)])
def test_after_a_fuse_or_an_arc_that_goes_out_the_supply_is_back(unkind_tests, kind, carries_on):
    for seed, (_, position, at_s, _) in lone_mishaps(unkind_tests, kind):
        scope = Scope(default_chamber(seed), at_s - 1, at_s + 2)
        assert scope.supply(at_s - 0.04) < 0.21
        assert scope.supply(at_s) == pytest.approx(1, abs=0.01)
        assert (scope.rms_v(at_s + 1)[position] > 0.02) == carries_on


@pytest.mark.parametrize(
    ("kind", "lowest", "highest"),
    [
        (Kind.LATE_SWITCH_ON, 0, 0.002),
        (Kind.TRIP, 0, 0.002),
        (Kind.WASH, 0, 0.002),
        (Kind.DIP, 0.19, 0.91),
        (Kind.SAG, 0.69, 0.93),
        (Kind.VOLTAGE_STEP, 0.89, 1.11),
    ],
)
def test_a_mishap_of_the_supply_lasts_as_the_truth_says(unkind_tests, kind, lowest, highest):
    for seed, mishap in lone_mishaps(unkind_tests, kind):
        start, end = edges(seed, mishap)
        for share in start.supply(mishap.start_s, 1), end.supply(mishap.end_s - 0.02, 1):
            assert lowest < share < highest
            assert abs(share - 1) > 0.015
        assert end.supply(mishap.end_s) == pytest.approx(1, abs=0.01)


def test_currents_and_the_meter_follow_a_ramp(unkind_tests):
    for seed, (_, _, start_s, end_s) in lone_mishaps(unkind_tests, Kind.RAMP):
        chamber, middle_s = default_chamber(seed), round((start_s + end_s) / 2)
        share = (middle_s - start_s) / (end_s - start_s)
        chamber.skip(middle_s)
        assert chamber.conditions()["meter_kv"] == pytest.approx(8.66 * share)
        scope = Scope(chamber, middle_s, end_s + 1)
        ratios = scope.rms_v(middle_s, 2) / scope.rms_v(end_s)
        assert ratios[0] == pytest.approx(share, abs=0.015)
        assert np.median(ratios[1:]) == pytest.approx(share, abs=0.1)


def test_pulses_clip_near_the_crests_and_leave_the_supply_up(unkind_tests):
    for seed, (_, position, start_s, end_s) in lone_mishaps(unkind_tests, Kind.PULSES):
        scope = Scope(default_chamber(seed), start_s, end_s + 1)
        volts = np.abs(scope.between(start_s, end_s))
        clipped = volts[position] == 10
        assert 0.1 < clipped.mean() < 0.7
        assert volts[0, clipped].min() > 0.45 * volts[0].max()
        assert scope.supply(start_s) == pytest.approx(1, abs=0.01)


def test_a_wash_leaves_the_capacitive_floor_and_the_current_builds_up_again(unkind_tests):
    seed, wash = lone_mishaps(unkind_tests, Kind.WASH, count=3)[-1]
    current_ma, _ = simulated_currents(int(wash.end_s) + 1800, seed, mains_hz=MAINS_HZ)
    before, after = current_ma[int(wash.start_s) - 1], current_ma[int(wash.end_s) + 2]
    assert after.max() < 0.044  # what 16 pF draws
    assert before.max() > 3 * after[before.argmax()]
    assert current_ma[int(wash.end_s) :, before.argmax()].max() > 2 * after[before.argmax()]


def test_an_open_lead_leaves_hum_and_ghost_until_it_is_mended(unkind_tests):
    every = [m for chamber in unkind_tests for m in chamber.mishaps if m.kind is Kind.OPEN_LEAD]
    assert any(lead.start_s == 0 for lead in every)
    assert any(lead.end_s == math.inf for lead in every)
    leads = lone_mishaps(unkind_tests, Kind.OPEN_LEAD, count=None)
    seed, lead = next((s, m) for s, m in leads if m.start_s > 0 and m.end_s < math.inf)
    start, end = edges(seed, lead)
    assert start.rms_v(lead.start_s - 0.2)[lead.position] > 0.025
    assert start.rms_v(lead.start_s)[lead.position] < 0.013
    assert end.rms_v(lead.end_s - 0.2)[lead.position] < 0.013
    assert end.rms_v(lead.end_s)[lead.position] > 0.025


def test_a_lower_voltage_spares_a_specimen():
    def flashes_over(voltage_share):
        (specimen,) = new_chamber(0, insulators=1).specimens
        return any(specimen.step(500, voltage_share).flashover for _ in range(5000))

    assert flashes_over(1)
    assert not flashes_over(0.15)


def test_a_resumed_test_has_the_same_waveforms(unkind_tests):
    ((seed, trip),) = lone_mishaps(unkind_tests, Kind.TRIP, count=1)
    whole = Scope(default_chamber(seed), trip.start_s - 3, trip.end_s + 2)
    resumed = Scope(default_chamber(seed), trip.start_s + 1, trip.end_s + 2)
    assert np.array_equal(resumed.volts, whole.volts[:, 4 * RATE_HZ :])


@pytest.mark.timeout(20)
def test_a_thousand_hours_are_skipped_with_their_mishaps():
    chamber = new_chamber(0)
    chamber.skip(1000 * 3600)
    assert 250 < sum(mishap.kind is Kind.DIP for mishap in chamber.mishaps) < 420
    assert max(second.rms_ma for second in chamber.step()) > 0.025
