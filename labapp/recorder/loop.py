"""The recorder's main loop: the only writer of the journal."""

import logging
import math
import threading
import time
from pathlib import Path
from queue import SimpleQueue
from typing import Protocol

from labapp.core import Event, Flag, Kind, Records, UserError
from labapp.core.queues import drain
from labapp.monitor.board import Board
from labapp.recorder.acquisition.capturing import Capturer
from labapp.recorder.acquisition.thread import Acquisition
from labapp.recorder.alerts.annunciator import Annunciator
from labapp.recorder.client import receive
from labapp.recorder.commands import Control, interpret
from labapp.recorder.faults import Faults, fault_changes, worded
from labapp.recorder.monitoring import Monitoring
from labapp.recorder.opening import OpenHardware
from labapp.recorder.status import Status, write_status
from labapp.recorder.storage.checkpoints import Checkpoints
from labapp.recorder.storage.disk import DiskWatch
from labapp.recorder.storage.store import Batch, Store
from labapp.session import Journal

_POLL_S = 0.1
_SILENCE_S = 3.0
_STOPPING_S = 5.0
_STATUS_EVERY_S = 0.4

log = logging.getLogger(__name__)


class Report(Protocol):
    """Where the recorder's progress goes."""

    def saved(self, records: int) -> None:
        """So many records are safe on disk."""

    def event(self, event: Event) -> None:
        """Something has happened."""

    def say(self, text: str) -> None:
        """The user should know this."""


class Recorder:
    """Saves what the other threads deliver, raises faults, and obeys the window's commands."""

    def __init__(
        self,
        path: Path,
        opened: OpenHardware,
        journal: Journal,
        checkpoints: Checkpoints,
        report: Report,
    ) -> None:
        self._path, self._opened, self._journal = path, opened, journal
        self._checkpoints, self._report = checkpoints, report
        self._header = journal.header.model_copy(
            update={"rig": opened.rig, "calibration": opened.calibration}
        )
        self._now_s = opened.first_s
        self._annunciator = Annunciator(opened, path.name)
        self._inbox: SimpleQueue[Records | Batch | Event] = SimpleQueue()
        self._store = Store(path, journal)
        self._disk = DiskWatch(path, opened.rig)
        self._board = Board()
        self._board.feed(journal.events(0, journal.counts()["events"]))
        self._capturer = Capturer(path, opened.rig.storage)
        wanted = math.ceil(opened.duration_s) - self._store.saved if opened.duration_s else math.inf
        self._acquisition = Acquisition(opened, self._capturer, wanted, self._inbox.put)
        self._monitoring = Monitoring(path, journal, self._inbox.put)
        self._monitor_trouble, self._replaced_at = "", -math.inf
        self._current_ma: list[float] = []
        self._clipped: list[bool] = []
        self._status_at = 0.0
        self._last_word: tuple[Kind, str] | None = None
        self._stop_by = math.inf

    def run(self, interrupted: threading.Event) -> bool:
        """Record, and return whether the test has ended."""
        self._take(
            Batch(
                events=list(self._opened.events),
                notes={"duration_s": str(self._opened.duration_s or "")},
            )
        )
        for text in receive(self._path):  # left for an earlier recorder: keep what was entered
            if isinstance(entry := interpret(text, self._now_s, self._header), Event):
                self._take(Batch(events=[entry]))
        self._monitoring.start()
        self._acquisition.start()
        while self._acquisition.is_alive() and time.monotonic() < self._stop_by:
            self._step(interrupted)
            for command in receive(self._path):
                self._obey(command)
            self._take(Batch(events=fault_changes(self._board, self._faults(), self._now_s)))
            self._replace_monitor()
            self._checkpoints.poll()

        self._step(interrupted)
        self._monitoring.finish()
        while self._monitoring.is_alive() and not self._monitoring.trouble:
            self._monitoring.join(_POLL_S)
        kind, text = self._last_word or (Kind.ENDED, "The planned duration was reached.")
        self._inbox.put(
            Batch(
                events=[Event(self._now_s, kind, text)],
                notes={"ended": "yes"} if kind is Kind.ENDED else {},
            )
        )
        self._step(interrupted)
        self._annunciator.tell(f"Recording has stopped. {text}")
        self._capturer.close()
        self._wait_for_the_disk(interrupted)
        self._annunciator.close()
        return kind is Kind.ENDED

    def _step(self, interrupted: threading.Event) -> None:
        items = drain(self._inbox, _POLL_S)
        batch = Batch()
        for item in items:
            if not isinstance(item, Records):
                batch.add(item if isinstance(item, Batch) else Batch(events=[item]))
        if parts := [item for item in items if isinstance(item, Records)]:
            records = Records.join(parts)
            batch.add(Batch({"records": records}, notes={"saved_at": repr(time.time())}))
            self._now_s = float(records.time_s[-1])
            self._current_ma = records["rms_ma"][-1].tolist()
            self._clipped = (records["flags"][-1] & Flag.CLIPPED.value > 0).tolist()
        self._take(batch)
        if parts:
            self._monitoring.give(records)
        if interrupted.is_set():
            interrupted.clear()
            self._stop(Kind.PAUSED, "Paused by Ctrl-C or a shutdown.")
        self._show()
        time.sleep(_POLL_S / 2)  # so that a fast simulation commits in batches

    def _take(self, batch: Batch) -> None:
        """Log and commit a batch. Alarms do not wait for the disk."""
        for event in batch.events:
            log.info(
                "At %.0f s, position %d, %s: %s",
                event.time_s,
                event.position,
                event.state or event.kind,
                event.text,
            )
            self._report.event(event)
            self._annunciator.announce(self._board.feed([event]))
            if event.kind is Kind.SETTINGS:
                self._header = self._header.after([event])
                self._monitoring.give(event)
            if event.flashover_s is not None or event.kind is Kind.POSSIBLE_FLASHOVER:
                self._capturer.flashover(float(event.details.get("at_s", event.flashover_s or 0)))
                self._checkpoints.request()
        if batch != Batch():
            self._store.add(batch)
        for event in self._store.flush():
            self._inbox.put(event)
        self._report.saved(self._store.saved)

    def _stop(self, kind: Kind, text: str) -> None:
        self._last_word = self._last_word or (kind, text)
        self._acquisition.stopping.set()
        self._stop_by = min(self._stop_by, time.monotonic() + _STOPPING_S)  # a driver can hang

    def _obey(self, text: str) -> None:
        match interpret(text, self._now_s, self._header):
            case Control.END:
                self._stop(Kind.ENDED, "Ended by the operator.")
            case Control.PAUSE:
                self._stop(Kind.PAUSED, "Paused by the operator.")
            case Control.CHECKPOINT:
                self._checkpoints.request(at_once=True)
            case Control.CAPTURE:
                self._capturer.demand()
            case Event() as event:
                self._take(Batch(events=[event]))

    def _faults(self) -> Faults:
        """Return everything that is wrong now."""
        if self._disk.look():
            self._store.make_reserve()
        opened, acquisition, messenger = (
            self._opened,
            self._acquisition,
            self._annunciator.messenger,
        )
        silent = time.monotonic() - acquisition.delivered_at > _SILENCE_S / min(opened.speed, 1)
        if not (self._monitoring.reduced_until or self._monitoring.trouble):
            self._monitor_trouble = ""
        troubles = {
            "no data": acquisition.trouble or ("The device sends nothing." if silent else ""),
            "disk full": self._store.trouble,
            "disk space": self._disk.trouble,
            "checkpoint": self._checkpoints.trouble,
            "second copy": self._checkpoints.copy_trouble,
            "outputs": opened.outputs.trouble if opened.outputs else "",
            "monitor": self._monitor_trouble,
            "messages": messenger.trouble if messenger else "",
        }
        for quantity, meter in opened.instruments.meters.items():
            troubles[f"{quantity.replace('_', ' ')} meter"] = meter.trouble()
        return worded(troubles)

    def _replace_monitor(self) -> None:
        if not (trouble := self._monitoring.trouble):
            return
        self._monitor_trouble = trouble
        if self._store.finished and time.monotonic() - self._replaced_at > 60:
            self._monitoring.abandoned, self._replaced_at = True, time.monotonic()
            self._monitoring = Monitoring(self._path, self._journal, self._inbox.put, reduced=True)
            self._monitoring.start()

    def _show(self) -> None:
        """Sound the alarms, and tell the window."""
        board, sounder = self._board, self._annunciator.sounder
        self._annunciator.follow(board, self._now_s, self._store.saved)
        if time.monotonic() - self._status_at >= _STATUS_EVERY_S:
            self._status_at = time.monotonic()
            positions = range(1, len(self._header.names) + 1)
            status = Status(
                self._store.held,
                self._current_ma,
                self._clipped,
                [board.state(p).value for p in positions],
                [board.headline(p, live=True) for p in positions],
                [alarm.event.text for alarm in board.active if not alarm.event.position],
                bool(sounder and sounder.mute),
                self._acquisition.latest,
            )
            write_status(self._path, status)

    def _wait_for_the_disk(self, interrupted: threading.Event) -> None:
        if not self._store.finished:
            self._report.say(
                f"{self._store.held:,} records are only in memory. Make room on the disk; Ctrl-C "
                "gives them up."
            )
        while not self._store.finished:
            if interrupted.wait(_POLL_S):
                raise UserError(
                    f"{self._store.held:,} records could not be saved: {self._store.trouble}."
                )
            self._take(Batch())
            self._show()
