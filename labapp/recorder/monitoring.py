"""The thread that runs the monitor. It may lag behind the records, but never skips one."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from labapp.monitor import COLUMNS, Monitor, Output
from labapp.recorder.queues import drain
from labapp.records import Records
from labapp.rig import Rig
from labapp.session import Journal, open_session

_SAVE_EVERY_RECORDS = 3600
_REST_S = 0.25  # lets a fast simulation's records gather into cheaper blocks

log = logging.getLogger(__name__)


class Monitored(NamedTuple):
    """The monitor's output, and the notes that let it carry on after a restart."""

    output: Output
    notes: dict[str, str]


class Monitoring(threading.Thread):
    """Catches up with the records in the session, then follows those that it is given."""

    def __init__(
        self, path: Path, journal: Journal, rig: Rig, deliver: Callable[[Monitored], None]
    ) -> None:
        super().__init__(name="monitor", daemon=True)
        self._path, self._rig, self._deliver = path, rig, deliver
        self._inbox: SimpleQueue[Records | None] = SimpleQueue()
        self._stored = journal.counts()["records"]
        self._reported = int(journal.note("monitored") or 0)
        self._saved_state = journal.note("monitor")
        self._saved_at = self.done = int(journal.note("monitor_saved_at") or 0)
        self.error: Exception | None = None

    def give(self, records: Records) -> None:
        """Add the next records."""
        self._inbox.put(records)

    def finish(self) -> None:
        """Ask the thread to end once it has caught up."""
        self._inbox.put(None)

    def run(self) -> None:
        try:
            monitor = self._catch_up()
            finished = False
            while not finished:
                items = drain(self._inbox, wait_s=None)
                finished = items[-1] is None
                if parts := [item for item in items if item is not None]:
                    self._report(monitor, Records.join(parts))
                time.sleep(0 if finished else _REST_S)
        except Exception as error:  # the recorder raises an alarm, and records on
            log.exception("The monitor failed")
            self.error = error

    def _catch_up(self) -> Monitor:
        try:
            monitor = Monitor.restore(self._saved_state or "")
        except ValueError:  # none yet, or another version's: the records can rebuild it
            monitor = Monitor.new(len(self._rig.insulators), self._rig.forecast, self._rig.alarms)
            self.done = 0
        while self.done < self._stored:
            already_logged = self.done < self._reported
            stop = min(self.done + 2**16, self._reported if already_logged else self._stored)
            with open_session(self._path) as session:
                records = session.records(COLUMNS, self.done, stop)
            if already_logged:
                monitor.feed(records)
                self.done = stop
            else:
                self._report(monitor, records)
        return monitor

    def _report(self, monitor: Monitor, records: Records) -> None:
        output = monitor.feed(records)
        done = self.done + len(records)
        notes = {"monitored": str(done)}
        if done - self._saved_at >= _SAVE_EVERY_RECORDS:
            notes |= {"monitor": monitor.save(), "monitor_saved_at": str(done)}
            self._saved_at = done
        self._deliver(Monitored(output, notes))
        self.done = done
