"""The recorder's main loop: the only writer of the journal."""

import math
import threading
import time
from pathlib import Path
from queue import SimpleQueue

from labapp.core import Records, UserError
from labapp.core.queues import drain
from labapp.recorder import plan
from labapp.recorder.acquisition.capturing import Capturer
from labapp.recorder.acquisition.thread import Acquisition
from labapp.recorder.alerts.annunciator import Annunciator
from labapp.recorder.desk import CommandDesk
from labapp.recorder.faults import fault_changes, shelves_run_out
from labapp.recorder.locks import WritersLock
from labapp.recorder.logkeeper import LogKeeper, Report
from labapp.recorder.monitoring import MonitorKeeper
from labapp.recorder.opening import OpenHardware
from labapp.recorder.status import StatusWriter
from labapp.recorder.storage.checkpoints import Checkpoints
from labapp.recorder.storage.disk import DiskWatch
from labapp.recorder.storage.store import Batch, Store
from labapp.session import Journal
from labapp.testlog import AlarmName, Cause, Entry, Event, Why, cause, commands
from labapp.testlog.entries import Ended, Paused
from labapp.testlog.events import Recovered
from labapp.testlog.flashovers import flashover_time_s

_POLL_S = 0.1
_STOPPING_S = 5.0  # a driver can hang


class Recorder:
    """Saves what the other threads deliver, raises faults, and obeys commands."""

    def __init__(
        self,
        path: Path,
        hardware: OpenHardware,
        journal: Journal,
        lock: WritersLock,
        checkpoints: Checkpoints,
        report: Report,
    ) -> None:
        self._hardware, self._checkpoints, self._report = hardware, checkpoints, report
        self._lock = lock
        self._inbox: SimpleQueue[Records | Batch | Event] = SimpleQueue()
        self._test = journal.state()
        self._store = Store(path, journal, self._test.events)
        self._disk = DiskWatch(path, hardware.rig)
        self._annunciator = Annunciator(hardware, path.name)
        self._keeper = LogKeeper(self._test, self._store, self._annunciator, report, self._react)
        self._desk = CommandDesk(path, self._keeper, self._act)
        self._capturer = Capturer(path, hardware.rig.storage)
        self._acquisition = Acquisition(hardware, self._capturer, self._inbox.put)
        self._monitor = MonitorKeeper(path, self._store, self._inbox.put)
        self._status = StatusWriter(path)
        self._last_word: Entry | None = None
        self._stop_by = math.inf

    def run(self, interrupted: threading.Event) -> bool:
        """Record, and return whether the test has ended."""
        self._keeper.log(*self._hardware.events)
        self._desk.answer(self._hardware.first_s)  # what was left for an earlier recorder
        self._acquisition.wanted = plan.records_wanted(self._test, self._store.saved)
        self._follow_plan()
        self._monitor.start()
        self._acquisition.start()
        while self._acquisition.is_alive() and time.monotonic() < self._stop_by:
            self._step(interrupted)
            now_s = max(self._acquisition.now_s(), self._test.last_s)
            if not self._last_word:  # from then on, whoever sent a command finds the test stopped
                self._desk.answer(now_s)
            self._keeper.log(*fault_changes(self._test, self._troubles()))
            self._keeper.log(*shelves_run_out(self._test, now_s))
            self._follow_plan()
            self._monitor.replace_if_failed()
            self._keep_the_file_up_to_date()

        self._step(interrupted)
        self._monitor.finish()
        self._step(interrupted)
        last_word = self._last_word or Ended(causes=(cause(plan.why_ended(self._test)),))
        last_s = self._test.last_s
        entered_s = last_s if last_word.by else None
        self._keeper.log(last_word.model_copy(update={"time_s": last_s, "entered_s": entered_s}))
        self._annunciator.tell(f"Recording has stopped. {last_word.text}")
        self._capturer.close()
        self._wait_for_the_disk(interrupted)
        self._store.close()
        self._annunciator.close()
        return self._test.ended

    def _step(self, interrupted: threading.Event) -> None:
        items = drain(self._inbox, _POLL_S)
        batch = Batch()
        for item in items:
            if not isinstance(item, Records):
                batch.add(item if isinstance(item, Batch) else Batch(events=[item]))
        if parts := [item for item in items if isinstance(item, Records)]:
            records = self._status.newest = Records.join(parts)
            saved = {"saved_at": repr(time.time()), "saved_s": str(records.time_s[-1] + 1)}
            batch.add(Batch({"records": records}, notes=saved))
        self._keeper.take(batch)
        self._monitor.logged(batch)
        if parts:
            self._monitor.give(records)
        if interrupted.is_set():
            interrupted.clear()
            self._stop(Paused(causes=(cause(Why.SIGNAL),)))
        self._show()
        time.sleep(_POLL_S / 2)  # so that a fast simulation commits in batches

    def _react(self, event: Event) -> None:
        self._monitor.give(event)
        if (at_s := flashover_time_s(event)) is not None:
            self._capturer.flashover(at_s)
            self._checkpoints.request()
        elif isinstance(event, Recovered):
            self._checkpoints.request(at_once=True)

    def _keep_the_file_up_to_date(self) -> None:
        if not self._store.damage:
            self._checkpoints.poll()
        if damage := self._checkpoints.take_damage():
            self._store.repair(damage)

    def _act(self, command: commands.Command, entry: Entry | None) -> None:
        if isinstance(command, commands.Checkpoint):
            self._checkpoints.request(at_once=True)
        elif isinstance(command, commands.Capture):
            self._capturer.demand()
        elif isinstance(entry, Paused | Ended):
            if self._last_word:
                raise UserError("The recorder is already stopping. Try again in a moment.")
            self._stop(entry)
        elif entry:
            self._keeper.log(entry)

    def _stop(self, last_word: Entry | None) -> None:
        self._last_word = self._last_word or last_word
        self._acquisition.stopping.set()
        self._stop_by = min(self._stop_by, time.monotonic() + _STOPPING_S)

    def _follow_plan(self) -> None:
        known_s = self._monitor.judged_until_s
        self._acquisition.planned_end_s = plan.energised_until_s(self._test, known_s)
        if self._acquisition.planned_end_s <= known_s:
            self._stop(None)

    def _troubles(self) -> dict[str, Cause | None]:
        """Return what is wrong now with each part, by the name of its alarm."""
        if self._disk.look():
            self._store.make_reserve()
        outputs, messenger = self._hardware.outputs, self._annunciator.messenger
        troubles: dict[str, Cause | None] = {
            AlarmName.NO_DATA: self._acquisition.trouble,
            AlarmName.DISK_FULL: _failure(Why.DISK_FULL, self._store.error),
            AlarmName.DAMAGE: self._store.damage,
            AlarmName.DISK_SPACE: self._disk.trouble,
            AlarmName.CHECKPOINT: _failure(Why.CHECKPOINT_FAILED, self._checkpoints.error),
            AlarmName.SECOND_COPY: _failure(Why.COPY_FAILED, self._checkpoints.copy_error),
            AlarmName.OUTPUTS: _failure(Why.OUTPUTS_FAILED, outputs.trouble if outputs else ""),
            AlarmName.MONITOR: self._monitor.trouble,
            AlarmName.MESSAGES: messenger.trouble if messenger else None,
        }
        for quantity, meter in self._hardware.instruments.meters.items():
            name = f"{quantity.replace('_', ' ')} meter"
            troubles[name] = _failure(Why.METER_FAILED, meter.trouble())
        return troubles

    def _show(self) -> None:
        """Sound the alarms, and tell the window."""
        self._lock.keep()
        self._annunciator.follow(self._test, self._store.saved)
        held, waveform = self._store.held, self._acquisition.latest
        self._status.publish(self._test, held, self._annunciator.mute, waveform)

    def _wait_for_the_disk(self, interrupted: threading.Event) -> None:
        if self._store.error:
            self._report.say(
                f"{self._store.held:,} records are only in memory. Make room on the disk; Ctrl-C "
                "gives them up."
            )
        while not self._store.finished:
            if interrupted.wait(_POLL_S):
                raise UserError(
                    f"{self._store.held:,} records could not be saved: {self._store.error}."
                )
            self._keeper.log()
            self._show()


def _failure(why: Why, error: str) -> Cause | None:
    return cause(why, error=error) if error else None
