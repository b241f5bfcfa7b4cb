"""Procedures on the simulator, and their files."""

import re
from pathlib import Path

import numpy as np
import pytest

from fake_daqmx import FakeDaqmx
from labapp import api
from labapp.backtest import backtest
from labapp.rig import shipped_rigs
from labapp.testlog import Kind
from rigged import WIRING, ni_rig
from support import of_the_monitor, report_text, short_rig


def shortened(folder, name, **figures):
    text = (shipped_rigs() / "procedures" / f"{name}.toml").read_text(encoding="utf-8")
    for key, value in figures.items():
        text = re.sub(rf"(?m)(^|, ){key} = [\d.]+", rf"\g<1>{key} = {value}", text)
    (folder / "own.toml").write_text(text, encoding="utf-8")
    return folder / "own.toml"


def record(cli, folder, procedure, *more):
    options = ("--rig", short_rig(folder), "--speed", "max", "--seed", 4, *more)
    result = cli("record", "--out", folder / "s.h5", "--procedure", procedure, *options)
    assert result.status == 0, result.err
    return cli("info", folder / "s.h5", "--json").json


def test_a_schedule_runs_by_itself_and_the_chamber_follows_it(tmp_path, cli):
    page = (Path(__file__).parents[2] / "docs" / "procedures.md").read_text(encoding="utf-8")
    (tmp_path / "procedures").mkdir()
    example = re.search(r"```toml\n(.*?)```", page, re.S)[1]
    (tmp_path / "procedures" / "wet-and-dry.toml").write_text(example, encoding="utf-8")
    procedure = record(cli, tmp_path, "Wet-And-Dry")["procedure"]
    assert (procedure["status"], procedure["checked"]) == ("finished", None)
    test = api.load(tmp_path / "s.h5")
    first, _, second, _ = [step for step in test.test.steps if step.step.voltage_kv][:4]
    washed = next(step for step in test.test.steps if step.step.stage == "wash")
    for entry in (first, second, washed):
        at = slice(round(entry.time_s) + 100, round(entry.time_s) + 110)
        kv = test.records["voltage_kv"][at]
        np.testing.assert_allclose(kv, entry.step.voltage_kv or 0, atol=0.1)
    conductivity = test.records["conductivity_us_cm"]
    assert conductivity.max() / conductivity[0] == pytest.approx(2**0.9, rel=0.02)
    assert not [event for event in test.events if event.kind is Kind.FAULT]
    assert of_the_monitor(test.events) == backtest(tmp_path / "s.h5").events
    assert "unchecked" in report_text(cli, tmp_path / "s.h5")


def test_the_withstand_test_runs_to_its_result(tmp_path, cli):
    figures = {"flashovers": 2, "first_hold_min": 5, "run_min": 15, "wash_min": 1}
    info = record(cli, tmp_path, shortened(tmp_path, "withstand-salinity", **figures))
    result, test = info["procedure"]["result"], api.load(tmp_path / "s.h5")
    assert info["procedure"]["status"] == "finished"
    flashovers_s = [at_s for channel in info["channels"] for at_s in channel["flashovers_s"]]
    best = result["maximum_withstand_salinity_kg_m3"]
    highest_ma = 0
    for run in result["runs"]:
        flashed = any(run["from_s"] <= at_s <= run["until_s"] for at_s in flashovers_s)
        assert run["outcome"] == ("F" if flashed else "W")
        if run["salinity_kg_m3"] == best and not flashed:
            own = test.records.rows(slice(round(run["from_s"]), round(run["until_s"])))
            highest_ma = max(
                highest_ma, own["positive_peak_ma"].max(), -own["negative_peak_ma"].min()
            )
    assert result["highest_pulse_ma"] == pytest.approx(highest_ma, rel=1e-4)
    assert f"is {best:g} kg/m³" in report_text(cli, tmp_path / "s.h5")


def test_the_tracking_test_runs_to_its_result_across_a_stop(tmp_path, cli):
    figures = {"collection_every_h": 0.2, "inspection_every_h": 0.3, "inspection_min": 2}
    file = shortened(tmp_path, "tracking-1000h", energised_h=0.5, **figures)
    procedure = record(cli, tmp_path, file)["procedure"]
    result = procedure["result"]
    assert (procedure["status"], result["passed"], result["voltage_kv"]) == (
        "finished",
        True,
        17.34,
    )
    assert ([stop["kind"] for stop in result["stops"]], result["energised_h"]) == (
        ["inspection"],
        0.5,
    )
    assert len(result["collected_ml_h"]) == 2
    kv = api.load(tmp_path / "s.h5").records["voltage_kv"]
    assert np.median(kv) == pytest.approx(17.34, rel=0.01)


def test_a_test_that_ends_first_has_no_finished_procedure(tmp_path, cli):
    procedure = record(cli, tmp_path, "withstand-salinity", "--duration", 50)["procedure"]
    assert (procedure["status"], procedure["ended_early"]) == ("running", True)
    assert procedure["result"]["maximum_withstand_salinity_kg_m3"] is None
    assert "before its procedure was finished" in report_text(cli, tmp_path / "s.h5")


def test_on_a_real_rig_it_only_calls_the_operator(tmp_path, cli):
    path, options = tmp_path / "s.h5", ("--rig", ni_rig(tmp_path), "--duration", 30)
    with FakeDaqmx(WIRING, speed=20):
        assert cli("record", "--out", path, "--procedure", "stepped-salinity", *options).status == 0
        assert cli(
            "record", "--out", tmp_path / "t.h5", "--procedure", "tracking-1000h", *options
        ).refused("creepage")
    test = api.load(path).test
    assert (test.steps, [alarm.name for alarm in test.alarms.all]) == ([], ["step due"])


@pytest.mark.parametrize(
    ("name", "figures", "words"),
    [
        ("withstand-salinity", {"most_runs": 2}, "most_runs"),
        ("withstand-salinity", {"first_salinity_kg_m3": 29}, "must be one of"),
        ("tracking-1000h", {"energised_h": -1}, "tracking.energised_h"),
        ("stepped-salinity", {"minutes": '"long"'}, "schedule.steps[1].minutes"),
    ],
)
def test_a_wrong_figure_is_refused_by_its_name(tmp_path, cli, name, figures, words):
    file = shortened(tmp_path, name, **figures)
    assert cli("record", "--out", tmp_path / "s.h5", "--procedure", file).refused(words)
    assert cli("record", "--out", tmp_path / "s.h5", "--procedure", "nonsense").refused(name)
