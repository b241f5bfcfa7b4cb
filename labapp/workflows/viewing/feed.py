"""Reading a session in the background, so that a long one never freezes the window."""

import math
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from queue import SimpleQueue

from labapp.core import Forecasts, Records, UserError
from labapp.monitor.pipeline import COLUMNS, Monitor
from labapp.recorder.locks import is_recording
from labapp.recorder.status import HELD_COLUMNS, read_status
from labapp.session import Session, open_session
from labapp.session.journal import REBUILT
from labapp.testlog import Event

KEPT_FORECASTS = 4000
_BLOCK_RECORDS = 2**17
_MONITOR_BLOCK_RECORDS = 2**12
_POLL_S = 0.2


@dataclass(frozen=True)
class Update:
    """What is new."""

    records: Records
    stored: int  # records in the session, some perhaps still to be read
    logged: list[Event] = field(default_factory=list)
    computed: list[Event] = field(default_factory=list)  # by the feed's own monitor
    forecasts: Forecasts | None = None  # the newest; older ones are fetched on demand
    forecast_times: Forecasts | None = None
    lack: str = ""  # why the session may hold less than was recorded
    outdated: bool = False  # what has been delivered may no longer be what the session holds


class QuantityFeed(threading.Thread):
    """Delivers one quantity's records, and with `follow` those that are added later too."""

    def __init__(self, path: Path, quantity: str, follow: bool) -> None:
        super().__init__(name="feed", daemon=True)
        self._path, self._quantity, self._follow = path, quantity, follow
        self._records = 0
        self._sealed_as: int | None = None  # when the sealed file that has been read was written
        self._closing = threading.Event()
        self.updates: SimpleQueue[Update] = SimpleQueue()
        self.error = ""

    def close(self) -> None:
        """Stop reading."""
        self._closing.set()
        self.join()

    def run(self) -> None:
        while not self._closing.is_set():
            try:
                caught_up = self._poll()
                self.error = ""
            except UserError as error:  # a live session may be in the middle of being sealed
                self.error, caught_up = str(error), True
            if caught_up and not self._follow:
                return
            self._closing.wait(_POLL_S if caught_up else 0)

    def _poll(self) -> bool:
        written_ns = None
        with suppress(OSError):
            written_ns = self._path.stat().st_mtime_ns
        if written_ns and written_ns == self._sealed_as:  # only a later entry changes it
            return True
        with open_session(self._path) as session:
            update = self._read(session)
        self._records += len(update.records)
        self._deliver(update)
        caught_up = self._records >= update.stored
        self._sealed_as = written_ns if caught_up and session.sealed else None
        return caught_up

    def _deliver(self, update: Update) -> None:
        self.updates.put(update)

    def _read(self, session: Session) -> Update:
        names, start = ("time_s", self._quantity, "flags"), self._records
        records = session.records(names, start, start + _BLOCK_RECORDS)
        return Update(records, session.counts["records"])


class SessionFeed(QuantityFeed):
    """Delivers the currents, the log and the forecasts. A monitor works the last two out anew."""

    def __init__(self, path: Path, follow: bool, events_read: int, monitor: Monitor | None) -> None:
        super().__init__(path, "rms_ma", follow)
        self._monitor, self._events, self._forecasts = monitor, events_read, 0
        self._last_s = -math.inf  # of the records delivered
        self._rebuilds: set[str | None] = set()
        self._showed_held = False

    def _deliver(self, update: Update) -> None:
        """Add what the recorder holds for want of a disk, and leave that out when it is stored."""
        records, logged, held = update.records, update.logged, None
        if self._follow and not self._monitor and self._records >= update.stored:
            status = read_status(self._path)
            held = status.held if status and is_recording(self._path) else None
            if self._showed_held and not held and (status or not is_recording(self._path)):
                update = replace(update, outdated=True)
        if held:
            self._showed_held = True
            logged = [*logged, *(more := held.events_from(self._events))]
            self._events += len(more)
            if held.newest:
                later = held.newest.time_s > records.time_s[-1:].max(initial=-math.inf)
                records = Records.join([records, held.newest.rows(later)])
        if self._showed_held:
            records = records.rows(records.time_s > self._last_s)
        self._last_s = records.time_s[-1:].max(initial=self._last_s)
        self.updates.put(replace(update, records=records, logged=logged))

    def _read(self, session: Session) -> Update:
        stored, start = session.counts["records"], self._records
        # A sealed file's log can only be read whole, so that waits for the last records.
        more_to_come = session.sealed and start + _MONITOR_BLOCK_RECORDS < stored
        logged = [] if self._monitor and more_to_come else session.events(self._events)
        if self._monitor:
            records = session.records((*COLUMNS, "meter_kv"), start, start + _MONITOR_BLOCK_RECORDS)
            forecasts, computed = self._monitor.feed(records)
            update = Update(records, stored, logged, computed, forecasts, forecasts)
        else:
            newest = max(self._forecasts, session.counts["forecasts"] - KEPT_FORECASTS)
            forecasts = session.forecasts(None, newest)
            times = session.forecasts(["time_s"], self._forecasts)
            records = session.records(HELD_COLUMNS, start, start + _BLOCK_RECORDS)
            update = Update(records, stored, logged, [], forecasts, times)
        self._forecasts = max(self._forecasts, session.counts["forecasts"])
        self._events += len(logged)
        if not (session.sealed or session.lack):
            self._rebuilds.add(session.note(REBUILT))
        return replace(update, lack=session.lack, outdated=len(self._rebuilds) > 1)
