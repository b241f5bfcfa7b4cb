import numpy as np
import pytest

from labapp.backtest.episodes import best_fixed_limit, find_episodes, score_alarms
from labapp.backtest.skill import score_forecasts
from labapp.core import Forecasts
from labapp.session import write_session
from labapp.testlog import Header, State
from support import arcing, calm, change, records_of

H = 3600


@pytest.mark.parametrize(
    ("spans", "flashovers", "leads", "false_s"),
    [
        ([(100, 400), (9 * H, np.inf)], [], [], 300 + H),
        ([(100, 400), (8 * H - 90, 8 * H + 5)], [8 * H], [90], 300),
        ([(4 * H, 8 * H + 5)], [8 * H], [3 * H], H),
        ([(7 * H, 8 * H - 1)], [8 * H], [None], 0),
        ([], [8 * H], [None], 0),
    ],
)
def test_lead_and_false_time(spans, flashovers, leads, false_s):
    score = score_alarms(np.array(spans, float), flashovers, 10 * H)
    assert (score.leads_s, score.false_s, score.episodes) == (leads, false_s, len(spans))


def test_a_watch_episode_lasts_through_a_warning():
    states = [State.WATCH, State.WARNING, State.WATCH, State.NORMAL, State.WARNING]
    events = [change(t, s) for t, s in enumerate(states)]
    assert [(e.level, e.start_s, e.end_s) for e in find_episodes(events)] == [
        ("watch", 0, 3), ("warning", 1, 2), ("watch", 4, None), ("warning", 4, None),
    ]  # fmt: skip


def test_the_best_fixed_limit_is_the_highest_that_gives_the_lead():
    time_s = np.arange(2000.0)
    survivor = np.where((time_s >= 100) & (time_s <= 150), 5000.0, 1.0)
    limit = best_fixed_limit([(time_s, time_s, [1999]), (time_s, survivor, [])], lead_s=60)
    assert (limit.limit_ma, limit.false_s) == (1939, 50 + 600)


def test_forecast_scores_against_a_plain_loop():
    current_ma, issued_s = arcing(2600), np.arange(4.0, 2600, 5)
    values = np.broadcast_to([0.17, 0.2, 0.24, 0.2, 0.2, 1], (len(issued_s), 1, 3, 6))
    skill = score_forecasts(np.arange(2600.0), current_ma, Forecasts.of(issued_s, values), 0)[1]

    def interval_score(low, high, y):
        return high - low + 20 * (max(low - y, 0) + max(y - high, 0))

    means = current_ma.reshape(-1, 5).mean(axis=1)
    errors = means[12:] - means[:-12]
    steps = range(360, len(errors))
    ours = sum(interval_score(0.17, 0.24, means[k + 12]) for k in steps)
    theirs = sum(
        interval_score(*(means[k] + np.quantile(errors[: k - 11], [0.05, 0.95])), means[k + 12])
        for k in steps
    )
    assert skill.forecasts == len(steps)
    assert skill.mae_ratio == pytest.approx(
        np.abs(means[372:] - 0.2).sum() / np.abs(errors[360:]).sum()
    )
    assert skill.interval_score_ratio == pytest.approx(ours / theirs, rel=1e-5)


@pytest.fixture
def session(tmp_path):
    current_ma = np.r_[calm(2200), arcing(200), 3.0, np.zeros(9)]
    header = Header(origin="simulated", names=("[bold]$x^$",))
    write_session(tmp_path / "s.h5", header, records_of(current_ma), [])
    return tmp_path / "s.h5"


def test_backtest_prints_a_table_and_draws_several_sessions(cli, session, tmp_path):
    other = tmp_path / "t.h5"
    other.write_bytes(session.read_bytes())
    result = cli("backtest", session, other, "--plot", tmp_path / "p.png")
    assert "t.h5: [bold]$x^$" in result.out
    assert "SIMULATED" in result.out
    assert "Persistence" in result.out
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert [
        i["flashover_s"] for i in cli("backtest", session, other, "--json").json["insulators"]
    ] == [2400] * 2


def test_backtest_takes_the_settings_of_another_rig(cli, session, tmp_path):
    from support import short_rig

    rig = short_rig(tmp_path, "alarms = { warning_limit_ma = 0.05 }")
    (insulator,) = cli("backtest", session, "--rig", rig, "--json").json["insulators"]
    assert insulator["warning"]["leads_s"] == [2398]


def test_the_forecast_file_is_replaced_but_a_session_never_is(cli, session, tmp_path):
    out = tmp_path / "f.csv"
    out.write_text("old")
    assert cli("backtest", session, "--forecasts", out).status == 0
    lines = out.read_text().splitlines()
    assert lines[0] == "insulator,issued_s,horizon_s,lower,median,upper"
    assert lines[-1].startswith("1,2399,300,")
    assert cli("backtest", session, "--forecasts", session).refused("never overwrites")
