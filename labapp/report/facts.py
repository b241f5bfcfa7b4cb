"""What the report says, worked out from a session."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from labapp.backtest import Backtest, backtest, score
from labapp.core import (
    CONDITIONS,
    Event,
    Flag,
    Floats,
    Forecasts,
    Ints,
    Kind,
    Records,
    UserError,
    corrected,
)
from labapp.session import Header, Session, Summary, open_session


@dataclass(frozen=True)
class Totals:
    """Per insulator, over the whole test. Without waveforms the peak is the highest RMS."""

    peak_ma: Floats
    clipped: Floats
    charge_mc: Floats | None
    pulses: Ints | None


@dataclass(frozen=True)
class Facts:
    """A session, read and scored."""

    header: Header
    ended: bool
    events: list[Event]
    summary: Summary
    result: Backtest
    chamber: Records  # the voltage and the conditions that were measured
    totals: Totals
    remark: str  # on where the alarms and forecasts come from

    @property
    def salinity_steps(self) -> list[Event]:
        """The steps as last corrected, in order of time."""
        void = corrected(self.events)
        steps = [e for n, e in enumerate(self.events) if e.kind is Kind.SALINITY and n not in void]
        return sorted(steps, key=lambda step: step.time_s)

    def salinity_at(self, time_s: float) -> str:
        """Return the salinity in force at a time."""
        steps = [step for step in self.salinity_steps if step.time_s <= time_s]
        return f"{float(steps[-1].details['salinity_kg_m3']):.3g} kg/m³" if steps else "not logged"


def gather(path: Path, progress: Callable[[int, int], object]) -> Facts:
    """Read a session. Its alarms are those given live, or for an import those of a backtest."""
    with open_session(path) as session:
        header, events, summary = session.header, session.events(), session.summary()
        if not session.counts["records"]:
            raise UserError(f"{path} has no records yet.")
        records = session.records(["time_s", "rms_ma"])
        chamber = session.records(["time_s", "voltage_kv", *CONDITIONS])
        forecasts = session.forecasts()
        totals = _totals(session, progress)
    remark = "Alarms and forecasts are those given during the test."
    if header.rig:
        result = score(header, records, forecasts, events)
    else:
        try:
            result = backtest(path, progress=progress)
            remark = (
                "This session was imported. Alarms and forecasts are those labapp would have given."
            )
        except UserError as error:
            result, remark = (
                score(header, records, Forecasts.none(len(header.names)), events),
                str(error),
            )
    ended = session.sealed or any(event.kind is Kind.ENDED for event in events)
    return Facts(header, ended, events, summary, result, chamber, totals, remark)


def _totals(session: Session, progress: Callable[[int, int], object]) -> Totals:
    peaks = ("rms_ma", "positive_peak_ma", "negative_peak_ma")
    charges = ("positive_charge_mc", "negative_charge_mc")
    count, done = len(session.header.names), 0
    peak_ma, clipped, charge_mc, pulses = np.full(count, np.nan), np.zeros(count), [], []
    for block in session.record_blocks(["time_s", "flags", "pulses", *peaks, *charges]):
        for name in set(peaks) & set(block.columns):
            peak_ma = np.fmax(peak_ma, np.fmax.reduce(np.abs(block[name])))
        clipped += (block["flags"] & Flag.CLIPPED.value > 0).sum(axis=0)
        if "pulses" in block.columns:
            charge_mc.append(
                sum(np.nansum(block[name], axis=0, dtype=np.float64) for name in charges)
            )
            pulses.append(block["pulses"].sum(axis=0, dtype=np.int64))
        progress(done := done + len(block), session.counts["records"])
    if not pulses:
        return Totals(peak_ma, clipped, None, None)
    return Totals(peak_ma, clipped, np.array(charge_mc).sum(axis=0), np.array(pulses).sum(axis=0))
