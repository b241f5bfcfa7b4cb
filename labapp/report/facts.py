"""What the report says, worked out from a session."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from labapp.backtest import Backtest, backtest, score
from labapp.core import CONDITIONS, Records, UserError
from labapp.core.totals import COLUMNS, Totals
from labapp.session import Session, open_session
from labapp.testlog import TestState
from labapp.testlog.specimens import Outcome


@dataclass(frozen=True)
class Facts:
    """A session, read and scored."""

    test: TestState
    result: Backtest
    chamber: Records  # the voltage and the conditions that were measured
    specimens: list[tuple[Outcome, Totals]]
    remark: str  # on where the alarms and forecasts come from


def gather(path: Path, progress: Callable[[int, int], object]) -> Facts:
    """Read a session. Its alarms are those given live, or for an import those of a backtest."""
    with open_session(path) as session:
        test = session.state()
        if not session.counts["records"]:
            raise UserError(f"{path} has no records yet.")
        records = session.records(["time_s", "rms_ma"])
        chamber = session.records(["time_s", "voltage_kv", *CONDITIONS])
        forecasts = session.forecasts()
        specimens = _totals(session, test.outcomes(), progress)
    remark = "Alarms and forecasts are those given during the test."
    if test.rig:
        return Facts(test, score(test, records, forecasts), chamber, specimens, remark)
    try:
        result = backtest(path, progress=progress)
        remark = (
            "This session was imported. Alarms and forecasts are those labapp would have given."
        )
    except UserError as error:
        result, remark = score(test, records, forecasts), str(error)
    return Facts(test, result, chamber, specimens, remark)


def _totals(
    session: Session, outcomes: list[Outcome], progress: Callable[[int, int], object]
) -> list[tuple[Outcome, Totals]]:
    specimens, done = [(outcome, Totals()) for outcome in outcomes], 0
    for block in session.record_blocks(COLUMNS):
        for outcome, totals in specimens:
            mount = outcome.mount
            totals.add(block, mount.position, mount.from_s, mount.until_s)
        progress(done := done + len(block), session.counts["records"])
    return specimens
