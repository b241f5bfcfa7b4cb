import json

import numpy as np
import pytest
from PySide6.QtWidgets import QDialog

from labapp.monitor.forecast.anfis import fit_anfis, fuzzy_c_means
from labapp.research import neural
from labapp.research import sweeps as jobs
from labapp.research.study import models, plans
from labapp.research.study.run import diebold_mariano
from labapp.research.study.series import make_rows
from labapp.rig import load_rig
from labapp.session import write_session
from labapp.testlog import Header
from support import DATA, calm, records_of, short_rig

FIXTURE = DATA / "format_1.h5"
FORECASTERS = [
    *((family, {}) for family in models.CHOICES if family != "persistence"),
    ("anfis", {"partition": "grid"}),
    ("anfis", {"partition": "fcm"}),
    ("anfis", {"training": "backpropagation"}),
    ("bagging", {"kernel": "rbf"}),
    ("bagging", {"kernel": "polynomial"}),
]


def swinging(steps, seed=0):
    return 0.1 + 0.01 * np.sin(np.arange(steps) / 3) + calm(steps, seed=seed) - 0.1


@pytest.fixture
def session(tmp_path):
    header = Header(origin="simulated", names=("A",))
    write_session(tmp_path / "s.h5", header, records_of(np.repeat(swinging(700), 5)), [])
    return tmp_path / "s.h5"


@pytest.mark.parametrize(("family", "changes"), FORECASTERS, ids=str)
def test_every_forecaster_learns_repeats_itself_and_stays_finite(family, changes):
    if family == "lstm" and not neural.is_installed():
        pytest.skip("needs the neural extra")
    settings = {key: values[0] for key, values in models.CHOICES[family].items()} | changes
    x, _, y, _ = make_rows(swinging(900), "published", 0, 1)
    predict, again = (
        models.fit(family, settings, scale * x[:600], scale * y[:600], 1) for scale in (1, 1024)
    )
    assert np.std(predict(x[600:]) - y[600:]) < 0.5 * y.std()
    np.testing.assert_allclose(again(1024 * x[600:]) / 1024, predict(x[600:]), atol=1e-7)
    np.testing.assert_allclose(predict(x[600:650]), predict(x[600:])[:50], atol=1e-7)
    assert np.isfinite(predict(1e6 * x[:50])).all()


def test_fuzzy_c_means_finds_separate_clouds():
    true = np.array([[0.1, 0.1], [0.5, 0.9], [0.9, 0.2]])
    points = np.repeat(true, 70, axis=0) + np.random.default_rng(0).normal(0, 0.02, (210, 2))
    found = fuzzy_c_means(points, 3, seed=0).centres
    np.testing.assert_allclose(found[found[:, 0].argsort()], true, atol=0.01)


def test_backpropagation_fits_a_bend_that_a_line_cannot():
    x = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    model = fit_anfis(x, np.abs(x[:, 0]), partition="grid", training="backpropagation", epochs=600)
    assert np.std(model.predict(x) - np.abs(x[:, 0])) < 0.2 * np.abs(x[:, 0]).std()


def test_only_the_published_wavelet_sees_the_future():
    series = swinging(300)
    changed = np.r_[series[:200], 2 * series[200:]]
    for protocol, leaks in (("causal", False), ("published", True)):
        a, b = (make_rows(each, protocol, 2, 1) for each in (series, changed))
        assert np.allclose(a.x[a.target <= 200], b.x[b.target <= 200]) != leaks
    rows = make_rows(series, "causal", 2, 12)
    np.testing.assert_allclose(rows.base_ma + rows.change_ma, series[rows.target])
    series[100] = np.nan
    assert not np.isin(range(100, 133), make_rows(series, "causal", 2, 1).target).any()


def test_the_significance_test_raises_few_false_claims_and_finds_a_real_difference():
    noise = np.random.default_rng(0).standard_normal((400, 501))
    alike = noise[:, 1:] + noise[:, :-1]  # neighbours are correlated, as losses are
    assert 0.02 < np.mean([diebold_mariano(each, 1) < 0.05 for each in alike]) < 0.09
    assert diebold_mariano(alike[0] + 0.5, 1) < 1e-3


def test_the_causal_choice_does_not_depend_on_the_test_part(cli, session, tmp_path):
    spoilt = np.r_[swinging(700)[:490], np.random.default_rng(1).uniform(0.1, 0.2, 210)]
    write_session(
        tmp_path / "t.h5",
        Header(origin="imported", names=("A",)),
        records_of(np.repeat(spoilt, 5)),
        [],
    )
    a, b = (
        cli("study", p, "--models", "gmdh", "--horizon", "15s", "--json").json["results"]
        for p in (session, tmp_path / "t.h5")
    )
    assert [row["model"] for row in a] == ["persistence", "linear", "gmdh"]
    assert (a[2]["settings"], a[2]["validation_rmse"]) == (
        b[2]["settings"],
        b[2]["validation_rmse"],
    )
    assert (a[2]["against_persistence"], a[2]["looks_ahead"]) == ("better", False)


def test_a_sweep_with_repeats_its_files_and_saving_the_winners(cli, session, tmp_path):
    options = (
        "--models",
        "bagging,wavelet-gmdh",
        "--set",
        "layers=1,3",
        "--set",
        "depth=1",
        "--repeats",
        3,
    )
    files = ("--out", tmp_path / "r.csv", "--plot", tmp_path / "r.png")
    result = cli("study", session, "--protocol", "published", *options, *files)
    assert all(
        words in result.out
        for words in ("SIMULATED", "LOOKS AHEAD", "3 runs", "wavelet-persistence")
    )
    assert len((tmp_path / "r.csv").read_text().splitlines()) == 1 + 4 + 1 + 2
    assert (tmp_path / "r.png").read_bytes().startswith(b"\x89PNG")

    rig = short_rig(tmp_path, "# keep me\n")
    chosen = cli("study", session, *options, "--save-to", rig, "--json").json["results"][-1][
        "settings"
    ]
    forecast = load_rig(rig).forecast
    assert (forecast.gmdh_layers, forecast.wavelet_depth) == (chosen["layers"], 1)
    assert "# keep me" in rig.read_text()


def test_without_the_extra_the_rest_runs(cli, session, monkeypatch):
    monkeypatch.setattr(neural, "is_installed", lambda: False)
    result = cli("study", session, "--models", "lstm,gmdh", "--json")
    assert (result.json["results"][-1]["model"], "--extra neural" in result.err) == ("gmdh", True)


@pytest.mark.parametrize(
    ("options", "word"),
    [
        (["--models", "magic"], "magic"),
        (["--insulator", 9], "1 to 2"),
        (["--set", "layers=99"], "1 to 8"),
        (["--set", "colour=1"], "colour"),
        (["--horizon", "7s"], "whole steps"),
        (["--horizon", "600s"], "too short"),
        (["--protocol", "published", "--horizon", "60s"], "causal"),
        (["--tables", "9"], "1 to 8"),
    ],
)
def test_what_cannot_be_studied_is_explained(cli, options, word):
    assert cli("study", FIXTURE, *options).refused(word)


def test_the_published_tables_have_their_published_sizes():
    entries = plans.published_tables(range(1, 9), "published", 5)
    fitted = [e for e in entries if e.family not in ("persistence", "linear")]
    assert [sum(e.table == n for e in fitted) for n in range(1, 9)] == [15, 15, 10, 10, 3, 4, 16, 4]


def test_an_interrupted_sweep_does_only_what_is_left(tmp_path):
    done = []

    def square(_shared, task):
        done.append(task)
        return task**2

    def interrupt(count, _total):
        if count == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jobs.run_jobs(square, None, range(5), tmp_path / "kept", interrupt, parallel=False)
    assert jobs.run_jobs(
        square, None, range(5), tmp_path / "kept", lambda *_: None, parallel=False
    ) == [0, 1, 4, 9, 16]
    assert (done, (tmp_path / "kept").exists()) == ([0, 1, 2, 3, 4], False)


def test_the_published_figures_on_the_real_recording(shared, cli, tmp_path):
    source = shared / "chamber" / "insulators_1_2_5.csv"
    cli("import", source, "--unit", "mA", "--interval", "1s", "--out", tmp_path / "r.h5")
    options = (
        "--protocol",
        "published",
        "--models",
        "gmdh,anfis,bagging,wavelet-anfis,lstm",
        "--json",
    )
    rmse = {
        r["model"]: r["rmse"]
        for r in json.loads(cli("study", tmp_path / "r.h5", *options).out)["results"]
    }
    assert rmse["persistence"] == pytest.approx(4.30e-3, abs=5e-6)
    for model, published in {"gmdh": 4.09e-3, "anfis": 4.15e-3, "bagging": 4.17e-3}.items():
        assert rmse[model] <= 1.05 * published
    assert rmse["wavelet-anfis"] <= 1.58e-3
    assert not neural.is_installed() or rmse["lstm"] < 1.78e-2


def test_the_study_in_the_window(qtbot, window, session):
    window.open_session(session)
    window.do["study"].trigger()
    form = next(each for each in window.findChildren(QDialog) if each.isVisible())
    form.models.tick(["gmdh", "wavelet-anfis"])
    form.go.click()
    qtbot.waitUntil(lambda: form.lines.topLevelItemCount() == 4, timeout=60_000)
    assert not form.figure.picture.isNull()
    form.keep.click()
    assert "gmdh_layers" in form.message.text()
