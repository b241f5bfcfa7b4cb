"""The recorder's main loop: the only writer of the journal."""

import json
import logging
import math
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from queue import SimpleQueue

from threadpoolctl import threadpool_limits

from labapp.alarms import Board
from labapp.recorder.acquisition import Acquisition
from labapp.recorder.checkpoints import Checkpoints
from labapp.recorder.client import receive
from labapp.recorder.monitoring import Monitored, Monitoring
from labapp.recorder.opening import Opened, Request, open_journal, open_new, open_resumed
from labapp.recorder.queues import drain
from labapp.records import Event, Forecasts, Kind, Records, State, Table, UserError, fault_event
from labapp.session import journal_folder

_POLL_S = 0.1

log = logging.getLogger(__name__)

Report = Callable[[int, list[Event]], object]


def record(request: Request, report: Report, interrupted: threading.Event) -> bool:
    """Record until the test ends (return True) or is paused. Setting `interrupted` pauses it.

    `report` is given the number of records that are safe on disk, and the new events.
    """
    checkpoints = Checkpoints(request.path)
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))
        if not request.resume:
            ended = Recorder(request, open_new(request, stack), checkpoints, report).run(
                interrupted
            )
        elif (journal := open_journal(request.path, stack)).note("ended"):
            ended = True  # only the sealing was cut short
        else:
            opened = open_resumed(request, journal, stack)
            ended = Recorder(request, opened, checkpoints, report).run(interrupted)
        checkpoints.finish(seal=ended)
    if checkpoints.complaint:
        raise UserError(
            f"Every record is safe in the journal, but {request.path} could not be written: "
            f"{checkpoints.complaint}\nPut that right, then run `labapp record --resume` on it."
        )
    if ended:
        shutil.rmtree(journal_folder(request.path), ignore_errors=True)
    return ended


class Recorder:
    """Saves what the other threads deliver, and obeys the window's commands."""

    def __init__(
        self, request: Request, opened: Opened, checkpoints: Checkpoints, report: Report
    ) -> None:
        self._path, self._journal = request.path, opened.journal
        self._checkpoints, self._report = checkpoints, report
        counts = self._journal.counts()
        self._saved, self._now_s = counts["records"], opened.event.time_s
        self._board = Board()
        self._board.feed(self._journal.events(0, counts["events"]))
        self._inbox: SimpleQueue[Records | Monitored | Event] = SimpleQueue()
        self._inbox.put(opened.event)
        wanted = math.ceil(request.duration_s) - self._saved if request.duration_s else math.inf
        self._acquisition = Acquisition(opened.source, opened.measurer, wanted, self._inbox.put)
        self._monitoring = Monitoring(self._path, self._journal, opened.rig, self._inbox.put)
        self._last_word: tuple[Kind, str] | None = None

    def run(self, interrupted: threading.Event) -> bool:
        """Record, and return whether the test has ended."""
        for _ in receive(self._path):
            pass  # meant for an earlier recorder
        self._monitoring.start()
        self._acquisition.start()
        while self._acquisition.is_alive():
            self._save(_POLL_S)
            if interrupted.is_set():
                self._stop(Kind.PAUSED, "Paused by Ctrl-C or a shutdown.")
            for command in receive(self._path):
                self._obey(command)
            if self._monitoring.error and not self._board.is_active("monitor"):
                text = f"No warnings can be given: {self._monitoring.error}. Recording goes on."
                self._inbox.put(fault_event(self._now_s, "monitor", text))
            self._checkpoints.poll()
            time.sleep(_POLL_S / 2)  # so that a fast simulation commits in batches

        if error := self._acquisition.error:
            self._stop(Kind.PAUSED, f"Paused by an error: {error}")
        kind, text = self._last_word or (Kind.ENDED, "Ended: the planned duration was reached.")
        self._save(0)
        self._monitoring.finish()
        self._monitoring.join()
        self._inbox.put(Event(self._now_s, kind, text))
        self._save(0)
        if error:
            raise error
        return kind is Kind.ENDED

    def _stop(self, kind: Kind, text: str) -> None:
        self._last_word = self._last_word or (kind, text)
        self._acquisition.stopping.set()

    def _obey(self, text: str) -> None:
        try:
            command = json.loads(text)
        except ValueError:
            command = None
        match command:
            case {"command": "end"}:
                self._stop(Kind.ENDED, "Ended by the operator.")
            case {"command": "pause"}:
                self._stop(Kind.PAUSED, "Paused by the operator.")
            case {"command": "checkpoint"}:
                self._checkpoints.request(at_once=True)
            case {"command": "acknowledge", "events_seen": int(seen)}:
                details = {"events_seen": seen}
                self._inbox.put(Event(self._now_s, Kind.ACKNOWLEDGED, "Acknowledged.", 0, details))
            case _:
                log.warning("Ignored a command that is not known: %.200s", text)

    def _save(self, wait_s: float) -> None:
        """Commit all that has been delivered, and pass the new records to the monitor."""
        items = drain(self._inbox, wait_s)
        if not items:
            return
        tables: dict[str, Table] = {}
        events: list[Event] = []
        notes: dict[str, str] = {}
        forecasts = []
        for item in items:
            if isinstance(item, Monitored):
                forecasts.append(item.output.forecasts)
                events += item.output.events
                notes |= item.notes
            elif isinstance(item, Event):
                events.append(item)
        if forecasts:
            tables["forecasts"] = Forecasts.join(forecasts)
        if parts := [item for item in items if isinstance(item, Records)]:
            records = tables["records"] = Records.join(parts)
            notes["saved_at"] = repr(time.time())
            self._now_s = float(records.time_s[-1])
        if any(event.kind is Kind.ENDED for event in events):
            notes["ended"] = "yes"

        self._journal.commit(tables, events, notes)
        if parts:
            self._saved += len(records)
            self._monitoring.give(records)
        self._report(self._saved, events)
        if any(alarm.event.state is State.FLASHED_OVER for alarm in self._board.feed(events)):
            self._checkpoints.request()
