"""Reading a session in the background, so that a long one never freezes the window."""

import math
import threading
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue

from labapp.core import Event, Forecasts, Records, UserError
from labapp.monitor.pipeline import COLUMNS, Monitor
from labapp.recorder.commands import ENTRY_KINDS
from labapp.session import open_session

KEPT_FORECASTS = 4000
_BLOCK_RECORDS = 2**17
_MONITOR_BLOCK_RECORDS = 2**12
_POLL_S = 0.2


@dataclass(frozen=True)
class Update:
    """What is new."""

    records: Records
    stored: int  # records in the session, some perhaps still to be read
    events: list[Event] = field(default_factory=list)
    forecasts: Forecasts | None = None  # the newest; the window fetches older ones on demand
    forecast_times: Forecasts | None = None


class Feed(threading.Thread):
    """Delivers one quantity. With a monitor, forecasts and alarms are worked out anew."""

    def __init__(
        self, path: Path, quantity: str, follow: bool, monitor: Monitor | None = None
    ) -> None:
        super().__init__(name="feed", daemon=True)
        self._path, self._quantity, self._follow, self._monitor = path, quantity, follow, monitor
        self._records = self._forecasts = self._events = 0
        self._until_s = -math.inf
        self._closing = threading.Event()
        self.updates: SimpleQueue[Update] = SimpleQueue()
        self.error = ""
        self.start()

    def close(self) -> None:
        """Stop reading."""
        self._closing.set()
        self.join()

    def run(self) -> None:
        while not self._closing.is_set():
            try:
                caught_up, sealed = self._read()
                self.error = ""
            except UserError as error:  # a live session may be in the middle of being sealed
                self.error, caught_up, sealed = str(error), True, False
            if caught_up and (sealed or not self._follow):
                return
            self._closing.wait(_POLL_S if caught_up else 0)

    def _read(self) -> tuple[bool, bool]:
        with open_session(self._path) as session:
            stored, start = session.counts["records"], self._records
            if self._monitor:
                records = session.records(COLUMNS, start, start + _MONITOR_BLOCK_RECORDS)
                forecasts, events = self._monitor.feed(records)
                until_s = records.time_s[-1] if start + len(records) < stored else math.inf
                entries = [e for e in session.events() if e.kind in ENTRY_KINDS]
                events += [e for e in entries if self._until_s < e.time_s <= until_s]
                self._until_s = until_s
                events.sort(key=lambda event: event.time_s)
                update = Update(records, stored, events, forecasts, forecasts)
            else:
                names = ("time_s", self._quantity, "flags")
                update = Update(session.records(names, start, start + _BLOCK_RECORDS), stored)
                if self._quantity == "rms_ma":
                    newest = max(self._forecasts, session.counts["forecasts"] - KEPT_FORECASTS)
                    update = Update(
                        update.records,
                        stored,
                        session.events(self._events),
                        session.forecasts(None, newest),
                        session.forecasts(["time_s"], self._forecasts),
                    )
            self._forecasts, self._events = session.counts["forecasts"], session.counts["events"]
        self._records += len(update.records)
        self.updates.put(update)
        return self._records >= stored, session.sealed
