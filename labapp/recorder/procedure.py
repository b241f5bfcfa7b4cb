"""The recorder's part in a procedure: calling the operator, and measuring what the rules need."""

import numpy as np

from labapp.core import Flag
from labapp.recorder.logkeeper import LogKeeper
from labapp.recorder.rehearsal import Rehearsal
from labapp.recorder.storage.store import Store
from labapp.session.damage import DAMAGE
from labapp.testlog import Cause, Event
from labapp.testlog.events import HighestPulse
from labapp.testlog.procedure import Progress, progress_of
from labapp.testlog.procedure.levels import WITHSTOOD
from labapp.testlog.procedure.withstand import Run, WithstandMethod

_PEAKS = ("positive_peak_ma", "negative_peak_ma")


class ProcedureKeeper:
    """With no procedure it does nothing. On a real rig it only ever advises."""

    def __init__(self, keeper: LogKeeper, store: Store, rehearsal: Rehearsal | None) -> None:
        self._keeper, self._store, self._rehearsal = keeper, store, rehearsal
        self._seen: object = None
        self.call: Cause | None = None  # what the operator is to do now

    def react(self, event: Event) -> None:
        """Take an event that has been logged."""
        if self._rehearsal:
            self._rehearsal.react(event)

    def follow(self, judged_until_s: float) -> None:
        """Look at the test as far as the monitor has judged it."""
        test = self._keeper.test
        now_s = min(judged_until_s, test.end_s)
        if self._seen != (now_s, len(test.events)) and (progress := progress_of(test, now_s)):
            self._measure_runs(progress)
            self._seen = (now_s, len(test.events))
            self.call = progress.what_next if progress.is_due else None
        if self._rehearsal:
            self._rehearsal.follow(is_due=self.call is not None, caught_up=now_s >= test.end_s)
            self.call = self.call if self._rehearsal.training else None

    def _measure_runs(self, progress: Progress) -> None:
        runs = progress.method.runs if isinstance(progress.method, WithstandMethod) else []
        for run in runs if self._store.finished else []:
            if run.outcome == WITHSTOOD and run.taken.index not in progress.test.highest_pulses:
                self._keeper.log(self._highest_pulse(run))

    def _highest_pulse(self, run: Run) -> HighestPulse:
        unknown = HighestPulse(time_s=self._keeper.test.last_s, step_index=run.taken.index)
        journal = self._store.journal
        try:
            start, stop = (journal.records_until(s - 0.5) for s in (run.taken.from_s, run.end_s))
            records = journal.read("records", start, stop)
        except DAMAGE:  # the next checkpoint finds it too, and has it mended
            return unknown
        if not (len(records) and set(_PEAKS) <= set(records.columns)):
            return unknown
        by_position = np.fmax.reduce(np.abs(np.vstack([records[name] for name in _PEAKS])))
        if np.isnan(by_position).all():
            return unknown
        found = {
            "position": int(np.nanargmax(by_position)) + 1,
            "peak_ma": float(f"{np.nanmax(by_position):.5g}"),
            "clipped": bool((records["flags"] & Flag.CLIPPED.value).any()),
        }
        return unknown.model_copy(update=found)
