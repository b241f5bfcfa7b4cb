"""What the report says, worked out from a session."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from labapp.backtest import Backtest, backtest, score
from labapp.core import CONDITIONS, Flag, Ints, Records, UserError
from labapp.session import Session, open_session
from labapp.testlog import TestState
from labapp.testlog.specimens import Outcome

_PEAKS = ("rms_ma", "positive_peak_ma", "negative_peak_ma")
_CHARGES = ("positive_charge_mc", "negative_charge_mc")


@dataclass
class Totals:
    """Of one specimen. Without waveforms the peak is the highest RMS, and there are no pulses."""

    peak_ma: float = math.nan
    clipped: bool = False
    charge_mc: float = 0.0
    pulses: Ints | None = None

    def add(self, own: Records) -> None:
        """Take some of its records."""
        for name in set(_PEAKS) & set(own.columns):
            self.peak_ma = float(np.fmax.reduce(np.abs(own[name]), initial=self.peak_ma))
        self.clipped |= bool((own["flags"] & Flag.CLIPPED.value).any())
        if "pulses" in own.columns:
            self.charge_mc += sum(float(np.nansum(own[n], dtype=np.float64)) for n in _CHARGES)
            pulses = own["pulses"].sum(axis=0, dtype=np.int64)
            self.pulses = pulses if self.pulses is None else self.pulses + pulses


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
    for block in session.record_blocks(["time_s", "flags", "pulses", *_PEAKS, *_CHARGES]):
        for outcome, totals in specimens:
            mount = outcome.mount
            mounted = slice(*np.searchsorted(block.time_s, [mount.from_s, mount.until_s]))
            totals.add(block.rows(mounted).insulator(mount.position - 1))
        progress(done := done + len(block), session.counts["records"])
    return specimens
