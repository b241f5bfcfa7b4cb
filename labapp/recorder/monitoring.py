"""The thread that runs the monitor. It may lag behind the records, but never skips one."""

import logging
import math
import threading
import time
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from queue import SimpleQueue

from labapp.core import Records
from labapp.core.queues import drain
from labapp.monitor.edits import Edit, edits_in, edits_of
from labapp.monitor.pipeline import COLUMNS, Monitor
from labapp.recorder.faults import disagreements
from labapp.recorder.storage.store import Batch, Store
from labapp.session import Journal, open_session
from labapp.session.damage import DAMAGE, describe
from labapp.testlog import Cause, Event, Why, cause

PATIENCE_S = 10.0
_RETRY_FORECASTS_S = 600
_REPLACE_EVERY_S = 60
_SAVE_EVERY_RECORDS = 1800
_BLOCK_RECORDS = 2**13
_REST_S = 0.2  # lets a fast simulation's records gather into cheaper blocks

log = logging.getLogger(__name__)


class _Finish:
    """Asks the thread to end."""


class Monitoring(threading.Thread):
    """Catches up with the records in the session, then follows those that it is given.

    A thread cannot be interrupted. So when one hangs or fails, the recorder abandons it and starts
    a `reduced` one, which warns from the measured signals alone and tries forecasts again later.
    """

    def __init__(
        self, path: Path, journal: Journal, deliver: Callable[[Batch], None], reduced: bool = False
    ) -> None:
        super().__init__(name="monitor", daemon=True)
        self._path, self._deliver = path, deliver
        self._inbox: SimpleQueue[Records | Edit | _Finish] = SimpleQueue()
        self._stored, self._test = journal.counts()["records"], journal.state()
        self._saved_state = journal.note("monitor_state")
        self._saved_rows = journal.records_until(float(journal.note("monitor_state_s") or "-inf"))
        self._reported_rows = journal.records_until(float(journal.note("monitored_s") or "-inf"))
        self._unsaved = 0
        self._busy_since = math.inf
        self.reduced, self._started_at = reduced, time.monotonic()
        self.abandoned = False
        self._error = ""

    @property
    def trouble(self) -> Cause | None:
        """Why it is of no more use, if it is not."""
        if self._error:
            return cause(Why.MONITOR_FAILED, error=self._error)
        hung = time.monotonic() - self._busy_since > PATIENCE_S
        return cause(Why.MONITOR_HUNG, patience_s=PATIENCE_S) if hung else None

    def give(self, item: Records | Edit) -> None:
        """Add the next records, or an edit."""
        self._inbox.put(item)

    def finish(self) -> None:
        """Ask the thread to end once it has caught up."""
        self._inbox.put(_Finish())

    def run(self) -> None:
        try:
            monitor = self._catch_up()
            while not self.abandoned:
                items = drain(self._inbox, wait_s=None)
                for kind, group in groupby(items, type):
                    same = list(group)
                    monitor.plan(item for item in same if isinstance(item, Edit))
                    if kind is Records:
                        self._feed(
                            monitor, Records.join([i for i in same if isinstance(i, Records)])
                        )
                if any(isinstance(item, _Finish) for item in items):
                    return
                if self.reduced and time.monotonic() - self._started_at > _RETRY_FORECASTS_S:
                    self.reduced = False
                    monitor.resume_forecasts()
                time.sleep(_REST_S)
        except Exception as error:  # the recorder raises an alarm, and records on
            log.exception("The monitor failed")
            self._error = str(error) or repr(error)

    def _catch_up(self) -> Monitor:
        try:
            monitor, done = Monitor.restore(self._saved_state or ""), self._saved_rows
            monitor.plan(edits_of(self._test))
        except ValueError:  # none yet, or another version's: the records can rebuild it
            monitor, done = Monitor.for_test(self._test), 0
        if self.reduced:
            monitor.suspend_forecasts()
        else:
            monitor.resume_forecasts()
        self._read(monitor, done, self._reported_rows, report=False)
        if (changes := disagreements(monitor, self._test)) and not self.abandoned:
            self._deliver(Batch(events=list(changes)))
        self._read(monitor, max(done, self._reported_rows), self._stored, report=True)
        return monitor

    def _read(self, monitor: Monitor, start: int, stop: int, report: bool) -> None:
        for first in range(start, stop, _BLOCK_RECORDS):
            if self.abandoned:
                return
            with open_session(self._path) as session:
                records = session.records(COLUMNS, first, min(first + _BLOCK_RECORDS, stop))
            self._feed(monitor, records, report)

    def _feed(self, monitor: Monitor, records: Records, report: bool = True) -> None:
        self._busy_since = time.monotonic()
        output = monitor.feed(records)
        self._busy_since = math.inf
        self._unsaved += len(records)
        if not report or self.abandoned:
            return
        notes = {"monitored_s": repr(monitor.last_s)}
        if self._unsaved >= _SAVE_EVERY_RECORDS:
            self._unsaved = 0
            notes |= {"monitor_state": monitor.save(), "monitor_state_s": repr(monitor.last_s)}
        self._deliver(Batch({"forecasts": output.forecasts}, output.events, notes))


class MonitorKeeper:
    """Keeps one monitoring thread going, and knows how far its findings have been logged."""

    def __init__(self, path: Path, store: Store, deliver: Callable[[Batch], None]) -> None:
        self._path, self._store, self._deliver = path, store, deliver
        self._thread = Monitoring(path, store.journal, deliver)
        self._replaced_at = -math.inf
        self.trouble: Cause | None = None  # it stands for as long as there are no forecasts
        self.judged_until_s = 0.0  # the end of the last record whose findings are in the log
        self._note_progress(store.journal.note("monitored_s"))

    def start(self) -> None:
        """Begin to catch up."""
        self._thread.start()

    def give(self, item: Records | Event) -> None:
        """Pass on the next records, or an event if it changes what the monitor does."""
        for each in [item] if isinstance(item, Records) else edits_in([item]):
            self._thread.give(each)

    def logged(self, batch: Batch) -> None:
        """Note that a batch is in the log."""
        self._note_progress(batch.notes.get("monitored_s"))

    def _note_progress(self, last_s: str | None) -> None:
        if last_s:
            self.judged_until_s = float(last_s) + 1

    def replace_if_failed(self) -> None:
        """A new thread catches up from the journal, so it must wait until that is whole."""
        if not (trouble := self._thread.trouble):
            self.trouble = self.trouble if self._thread.reduced else None
            return
        self.trouble = trouble
        if self._store.finished and time.monotonic() - self._replaced_at > _REPLACE_EVERY_S:
            self._thread.abandoned, self._replaced_at = True, time.monotonic()
            try:
                new = Monitoring(self._path, self._store.journal, self._deliver, reduced=True)
            except DAMAGE as error:
                self._store.repair(describe(error, "the journal"))
                return
            self._thread = new
            new.start()

    def finish(self, patience_s: float | None) -> None:
        """Wait until it has caught up, or has failed."""
        self._thread.finish()
        deadline = time.monotonic() + (patience_s or math.inf)
        while self._thread.is_alive() and not self._thread.trouble and time.monotonic() < deadline:
            self._thread.join(_REST_S)
        self._thread.abandoned = True
