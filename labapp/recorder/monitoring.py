"""The thread that runs the monitor. It may lag behind the records, but never skips one."""

import logging
import math
import threading
import time
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from queue import SimpleQueue

from labapp.core import Event, Records
from labapp.core.queues import drain
from labapp.monitor.pipeline import COLUMNS, Monitor
from labapp.recorder.faults import disagreements
from labapp.recorder.storage.store import Batch
from labapp.session import Journal, open_session

PATIENCE_S = 10.0
_RETRY_FORECASTS_S = 600
_SAVE_EVERY_RECORDS = 1800
_BLOCK_RECORDS = 2**13
_REST_S = 0.2  # lets a fast simulation's records gather into cheaper blocks

log = logging.getLogger(__name__)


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
        self._inbox: SimpleQueue[Records | Event | None] = SimpleQueue()
        counts = journal.counts()
        self._stored, self._events = counts["records"], journal.events(0, counts["events"])
        self._header = journal.header
        self._saved_state = journal.note("monitor_state")
        self._saved_rows = journal.records_until(float(journal.note("monitor_state_s") or "-inf"))
        self._reported_rows = journal.records_until(float(journal.note("monitored_s") or "-inf"))
        self._unsaved = 0
        self._busy_since = math.inf
        self.reduced_until = time.monotonic() + _RETRY_FORECASTS_S if reduced else 0.0
        self.abandoned = False
        self._error = ""

    @property
    def trouble(self) -> str:
        """Why it is of no more use, if it is not."""
        if time.monotonic() - self._busy_since > PATIENCE_S:
            return self._error or f"it took more than {PATIENCE_S:g} s over one step"
        return self._error

    def give(self, item: Records | Event) -> None:
        """Add the next records, or a change of settings."""
        self._inbox.put(item)

    def finish(self) -> None:
        """Ask the thread to end once it has caught up."""
        self._inbox.put(None)

    def run(self) -> None:
        try:
            monitor = self._catch_up()
            while not self.abandoned:
                items = drain(self._inbox, wait_s=None)
                for kind, group in groupby(items, type):
                    same = list(group)
                    monitor.plan(item for item in same if isinstance(item, Event))
                    if kind is Records:
                        self._feed(
                            monitor, Records.join([i for i in same if isinstance(i, Records)])
                        )
                if items[-1] is None:
                    return
                if 0 < self.reduced_until < time.monotonic():
                    self.reduced_until = 0.0
                    monitor.resume_forecasts()
                time.sleep(_REST_S)
        except Exception as error:  # the recorder raises an alarm, and records on
            log.exception("The monitor failed")
            self._error = str(error) or repr(error)

    def _catch_up(self) -> Monitor:
        try:
            monitor, done = Monitor.restore(self._saved_state or ""), self._saved_rows
        except ValueError:  # none yet, or another version's: the records can rebuild it
            header = self._header
            monitor = Monitor.new(len(header.names), *header.settings, wiring=header.wiring)
            done = 0
        monitor.plan(self._events)
        if self.reduced_until:
            monitor.suspend_forecasts()
        else:
            monitor.resume_forecasts()
        self._read(monitor, done, self._reported_rows, report=False)
        if (changes := disagreements(monitor, self._events)) and not self.abandoned:
            self._deliver(Batch(events=changes))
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
