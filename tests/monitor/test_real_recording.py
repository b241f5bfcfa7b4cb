"""The targets on the published recording. Skipped where it is absent."""

import csv

import numpy as np
import pytest

from labapp.backtest import backtest_records
from labapp.backtest.episodes import AlarmScore
from labapp.rig import AlarmSettings, ForecastSettings
from labapp.testlog import Header
from support import labapp, records_of


@pytest.fixture(scope="module")
def real(shared):
    return np.loadtxt(shared / "chamber" / "insulators_1_2_5.csv", delimiter=",")


@pytest.fixture(scope="module")
def folder(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    source = shared / "chamber" / "insulators_1_2_5.csv"
    result = labapp(
        "import", source, "--unit", "mA", "--interval", "1s", "--out", folder / "real.h5"
    )
    assert result.status == 0
    return folder


@pytest.fixture(scope="module")
def scores(folder):
    return labapp("backtest", folder / "real.h5", "--json", "--forecasts", folder / "f.csv").json


def run(current_ma, time_s=None, forecasts=True, interval_s=1.0):
    header = Header(
        origin="imported", names=("1", "2", "5")[: current_ma.shape[1]], interval_s=interval_s
    )
    settings = ForecastSettings(enabled=forecasts), AlarmSettings()
    return backtest_records(header, records_of(current_ma, time_s), *settings).insulators


def test_import_finds_the_flashovers_and_keeps_the_marker_out_of_the_currents(cli, folder):
    info = cli("info", folder / "real.h5", "--json").json
    assert (info["records"], info["interval_s"]) == (96_816, 1)
    assert [c["flashover_s"] for c in info["channels"]] == [63_245, None, 58_176]
    assert [c["last"] for c in info["channels"]] == [0.203, 0.226, 0.414]


def test_alarm_targets(scores):
    warning, watch = scores["warning"], scores["watch"]
    assert min(warning["leads_s"]) >= 600
    assert warning["false_s"] <= 10 * 60
    assert warning["episodes"] <= 6
    assert min(watch["leads_s"]) >= 600
    assert watch["false_s"] <= 45 * 60


def test_the_fixed_limit_baselines_match_the_figures_worked_out_independently(scores):
    assert [round(limit["false_s"] / 60) for limit in scores["fixed_limits"]] == [18, 1605]


def test_forecast_targets(scores):
    def each(name):
        return np.array(
            [[s[name] for s in insulator["forecast"]] for insulator in scores["insulators"]]
        )

    assert (each("mae_ratio").mean(axis=0) <= [0.95, 0.97, 1.00]).all()
    assert each("mae_ratio").max() <= 1.05
    assert ((each("coverage") >= 0.87) & (each("coverage") <= 0.93)).all()
    assert each("interval_score_ratio").mean() <= 0.80


def test_the_forecast_file_scores_the_same_by_a_plain_loop(scores, folder, real):
    ours, persistence, inside = [], [], []
    with (folder / "f.csv").open() as file:
        for row in csv.DictReader(file):
            issued, end = int(row["issued_s"]), int(row["issued_s"]) + 60
            if (
                (row["insulator"], row["horizon_s"]) == ("3", "60")
                and issued >= 1800
                and end < 58_176
            ):
                target = real[end - 4 : end + 1, 2].mean()
                ours.append(abs(float(row["median"]) - target))
                persistence.append(abs(real[issued - 4 : issued + 1, 2].mean() - target))
                inside.append(float(row["lower"]) <= target <= float(row["upper"]))
    skill = scores["insulators"][2]["forecast"][1]
    assert skill["mae_ratio"] == pytest.approx(sum(ours) / sum(persistence), rel=1e-4)
    assert skill["coverage"] == pytest.approx(np.mean(inside), abs=1e-3)


@pytest.mark.parametrize("scale", [1000, 0.1])
def test_the_alarms_do_not_depend_on_the_unit(scores, real, scale):
    for ours, usual in zip(run(scale * real), scores["insulators"], strict=True):
        assert [(e.level, e.start_s, e.end_s) for e in ours.episodes] == [
            (a["level"], a["start_s"], a["end_s"]) for a in usual["alarms"]
        ]


@pytest.mark.parametrize("case", ["late start", "noise", "holes", "night", "no forecast"])
def test_the_warning_survives_worse_data(real, case):
    random, time_s = np.random.default_rng(1), np.arange(len(real))
    kept = (random.random(len(real)) > 0.01) | (real == 1).any(axis=1)
    insulators = run(
        *{
            "late start": (real[18_000:],),
            "noise": (real + random.normal(0, 0.0005, real.shape),),
            "holes": (real[kept], time_s[kept]),
            "night": (real, time_s + 50_000 * (time_s > 57_000)),
            "no forecast": (real, None, False),
        }[case]
    )
    warning = AlarmScore.total([insulator.warning for insulator in insulators])
    assert len(warning.leads_s) == 2
    assert min(warning.leads_s) >= 600
    assert warning.false_s <= 30 * 60


@pytest.mark.parametrize("minutes", [10, 20, 40])
def test_a_recording_that_begins_in_arcing_still_warns(real, minutes):
    (insulator,) = run(real[63_245 - 60 * minutes : 63_260, :1])
    assert insulator.warning.leads_s[0] >= 300


@pytest.mark.parametrize("interval_s", [0.25, 1.05, 2])
def test_the_warning_survives_another_pace(real, interval_s):
    part = real[52_000:64_000].copy()
    for at, column in np.argwhere(part == 1):  # so that no pace skips a marker
        part[at : at + 3, column] = 1
    time_s = np.arange(0.0, len(part) - 2, interval_s)
    time_s += np.random.default_rng(0).uniform(0, 0.3 * interval_s, len(time_s))
    insulators = run(part[time_s.astype(int)], time_s, interval_s=interval_s)
    leads_s = AlarmScore.total([insulator.warning for insulator in insulators]).leads_s
    assert len(leads_s) == 2
    assert min(leads_s) >= 60
