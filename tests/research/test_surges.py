from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from PySide6.QtWidgets import QDialog
from sklearn import metrics

from labapp.core import UserError
from labapp.formats.readers.pieces import Options
from labapp.research import neural
from labapp.research.surges import evaluation
from labapp.research.surges.features import Scaling, whole_windows
from labapp.research.surges.hours import Hours, read_weather, session_hours
from labapp.research.surges.simulation import coastal_weather, with_surges
from labapp.session import write_session
from labapp.testlog import Header
from support import records_of

needs_extra = pytest.mark.skipif(not neural.is_installed(), reason="needs the neural extra")


@pytest.fixture(scope="module")
def site():
    return with_surges(coastal_weather(24 * 120, seed=1), seed=1)


def test_weather_by_the_hour_averages_angles_and_sums_rain(tmp_path):
    rows = ["10:20,10,350,0.2,NNW", "10:40,12,10,0.4,NNE", "11:00,14,0,0,N", "13:00,9,180,0,---"]
    text = "Time,Temp,Wind direction,Rain (mm),Gust\n" + "".join(
        f"2024-03-20 {row}\n" for row in rows
    )
    (tmp_path / "w.csv").write_text(text)
    hourly = read_weather(tmp_path / "w.csv", Options())
    assert hourly.index.hour.tolist() == [10, 12]
    first = hourly.iloc[0]
    assert (first["Temp"], first["Rain"]) == pytest.approx((12, 0.6))
    for name in ("Wind direction", "Gust dir"):
        assert np.arctan2(first[f"{name}_sin"], first[f"{name}_cos"]) == pytest.approx(0, abs=1e-9)


def test_real_station_exports(shared):
    folder = shared / "formats" / "weather"
    native = read_weather(folder / "downld08_30min_ampm.txt", Options())
    assert (str(native.index[0]), len(native)) == ("2024-05-28 00:00:00", 176)
    assert native["Temp Out"].iloc[0] == pytest.approx(-4.05)
    assert {"Out Hum", "Wind Dir_sin", "Rain"} <= set(native.columns)

    with pytest.raises(UserError, match="--dates"):
        read_weather(folder / "davis_tab_noheader.txt", Options())
    bare = read_weather(folder / "davis_tab_noheader.txt", Options(dates="day-first"))
    assert (str(bare.index[0]), bare["Temp Out"].iloc[0]) == (
        "2023-09-01 06:00:00",
        pytest.approx(26.0333, abs=1e-3),
    )

    resaved = folder / "davis_10min_100days_resaved.txt"
    with pytest.raises(UserError, match=r"line \d+: the time runs backwards.*--date-column"):
        read_weather(resaved, Options())
    sound = read_weather(resaved, Options(date_column="Dat"))
    assert (str(sound.index[-1]), len(sound)) == ("2024-04-09 09:00:00", 2387)
    assert with_surges(sound, 0).table["level"].nunique() > 1


def outdoor_session(path, hours, interval_s=60):
    """A session whose hours have the levels of a table."""
    per_hour = 3600 // interval_s
    current_ma = np.full((len(hours), per_hour), 0.05)
    current_ma[:, 7] = np.array([0.1, 0.3, 0.7, 1.5, 3, 7])[hours["level"]] / 2**0.5
    started = datetime.fromisoformat(str(hours.index[0]))
    header = Header(origin="imported", names=("A",), interval_s=interval_s, started=started)
    write_session(
        path, header, records_of(current_ma.ravel(), interval_s * np.arange(current_ma.size)), []
    )
    return path


def test_a_sessions_hours_have_its_counts_and_levels(tmp_path, site):
    hours = session_hours(outdoor_session(tmp_path / "s.h5", site.table[:500]), 1).table
    assert hours["level"].tolist() == site.table["level"][:500].tolist()
    assert (hours["surges_2"] == (hours["level"] == 2)).all()


def test_no_window_spans_a_gap_and_no_hour_is_in_both_training_and_test(site):
    table = site.table.drop(site.table.index[100]).copy()
    table.loc[table.index[300], "rain"] = np.nan
    ends = whole_windows(table, site.features, 24)
    assert np.setdiff1d(np.arange(len(table)), ends).tolist() == [
        *range(23),
        *range(100, 123),
        *range(300, 324),
    ]
    folds = evaluation.time_folds(ends, 4, 24)
    assert np.array_equal(np.concatenate([test for _, test in folds]), ends)
    for fold in folds:
        training, test = (set((rows[:, None] - np.arange(24)).ravel()) for rows in fold)
        assert training.isdisjoint(test)


def test_selection_and_scaling_use_the_training_hours_alone(site):
    table = site.table.assign(noise=np.tile([0.0, 1], len(site.table) // 2))
    features, training = [*site.features, "noise"], np.arange(23, 2000)
    spoilt = table.copy()
    spoilt.iloc[2000:] *= 3
    scaling = Scaling.fit(table, features, training, 24)
    assert scaling == Scaling.fit(spoilt, features, training, 24)
    assert ("humidity" in scaling.names, "noise" in scaling.names) == (True, False)


def test_scores_against_scikit_learn():
    random = np.random.default_rng(0)
    chances, level = random.dirichlet(np.ones(6), 300), random.integers(0, 4, 300)
    ours, truth = evaluation.scores(evaluation.sums_of(chances, level)), np.eye(6)[level]
    assert ours["macro_f1"] == pytest.approx(
        metrics.f1_score(level, chances.argmax(axis=1), average="macro")
    )
    assert ours["accuracy"] == pytest.approx(metrics.accuracy_score(level, chances.argmax(axis=1)))
    assert ours["cross_entropy"] == pytest.approx(metrics.log_loss(level, chances, labels=range(6)))
    assert ours["mse"] == pytest.approx(metrics.mean_squared_error(truth, chances))
    assert ours["mae"] == pytest.approx(metrics.mean_absolute_error(truth, chances))
    assert ours["cosine_proximity"] == pytest.approx(
        metrics.pairwise.cosine_similarity(truth, chances).diagonal().mean()
    )
    assert len(set(evaluation.published_grid())) == 162


def test_shuffled_labels_give_no_skill(tmp_path, cli, site):
    shuffled = site.table.assign(level=np.random.default_rng(0).permutation(site.table["level"]))
    Hours(shuffled).write(tmp_path / "t.csv")
    options = (
        "--models",
        "cnn-gru" if neural.is_installed() else "trees",
        "--folds",
        1,
        "--epochs",
        8,
    )
    found = {
        r["model"]: r
        for r in cli("surges", "train", tmp_path / "t.csv", *options, "--json").json["results"]
    }
    assert all(row["accuracy"] < found["majority"]["accuracy"] + 0.02 for row in found.values())


@pytest.mark.parametrize(
    ("spoil", "word"),
    [
        (lambda table: table[:60], "Too few hours"),
        (lambda table: table.assign(level=0), "single class"),
        (lambda table: table.drop(columns="level"), "no column named level"),
        (lambda table: table[["level"]], "no column of weather"),
        (lambda table: table.assign(level=7), "0 to 5"),
    ],
)
def test_a_table_that_cannot_be_learnt_from_is_explained(tmp_path, cli, site, spoil, word):
    Hours(spoil(site.table)).write(tmp_path / "t.csv")
    assert cli("surges", "train", tmp_path / "t.csv").refused(word)


@needs_extra
def test_saving_a_model_that_has_learnt_nothing_says_so(tmp_path, cli, site):
    table = site.table[:400].assign(level=0)
    table.iloc[::20, table.columns.get_loc("level")] = 1  # which no weather explains
    Hours(table).write(tmp_path / "t.csv")
    options = ("--models", "rnn", "--epochs", 1, "--folds", 2, "--save", tmp_path / "m.npz")
    result = cli("surges", "train", tmp_path / "t.csv", *options)
    assert "NO BETTER" in result.out + result.err


@needs_extra
@pytest.mark.parametrize("kind", ["rnn", "bi-gru"])
def test_other_networks_give_probabilities(kind):
    chances = neural.Network(neural.Shape(kind, 2, 4), 6, 3, 6, 0).predict(
        np.ones((5, 6, 3), np.float32)
    )
    assert chances.sum(axis=1) == pytest.approx(np.ones(5))


@needs_extra
def test_from_a_session_and_a_weather_file_to_classified_hours(qtbot, window, tmp_path, cli, site):
    observed = site.table.copy()
    odd = observed.index[2000:][observed["humidity"][2000:].rolling(8, 8).max().argmin()]
    observed.loc[odd, "level"] = 4
    session, weather = outdoor_session(tmp_path / "s.h5", observed), tmp_path / "weather.csv"
    site.table[site.features].shift(1, "h").to_csv(weather, index_label="time")
    table, model = tmp_path / "t.csv", tmp_path / "m.npz"
    assert cli("surges", "table", session, "--weather", weather, "--out", table).status == 0
    options = (
        "--folds",
        1,
        "--epochs",
        25,
        "--save",
        model,
        "--plot",
        tmp_path / "a.png",
        "--json",
    )
    f1 = {
        r["model"]: r["macro_f1"] for r in cli("surges", "train", table, *options).json["results"]
    }
    assert f1["cnn-gru"] > f1["majority"] + 0.1
    options = ("--model", model, "--out", tmp_path / "c.csv", "--plot", tmp_path / "b.png")
    assert cli("surges", "classify", table, *options).status == 0
    classified = pd.read_csv(tmp_path / "c.csv", index_col="time", parse_dates=True)
    assert classified.filter(regex=r"^p\d").sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-4)
    assert (classified.loc[odd, "unexplained"], classified["unexplained"].mean() < 0.08) == (
        1,
        True,
    )

    Hours(site.table.drop(columns="humidity")).write(table)
    assert cli("surges", "classify", table, *options).refused("humidity")
    assert cli("surges", "classify", table, *options[2:], "--model", table).refused(
        "not a surge model"
    )

    window.replay(session, 1.0)
    console = window.console
    console.tabs.setCurrentWidget(console.surges)
    console.surges.weather.setText(str(weather))
    console.surges.model.setText(str(model))
    console.tabs.setFocus()
    qtbot.waitUntil(lambda: "No hour has finished" in console.surges.verdict.text(), timeout=60_000)
    console.replay.seek((odd - observed.index[0]).total_seconds() + 3700)
    qtbot.waitUntil(lambda: f"{odd:%d %b %H:%M}." in console.surges.verdict.text(), timeout=60_000)


def test_training_in_the_window_marks_a_simulated_table(qtbot, window, tmp_path, cli):
    cli("surges", "simulate", "--days", 30, "--out", tmp_path / "t.csv")
    window.do["surges"].trigger()
    form = next(each for each in window.findChildren(QDialog) if each.isVisible())
    form.source.setText(str(tmp_path / "t.csv"))
    form.models.tick([])
    form.go.click()
    qtbot.waitUntil(lambda: form.lines.topLevelItemCount() == 3, timeout=60_000)
    assert "SIMULATED" in form.message.text()
