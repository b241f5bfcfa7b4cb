"""The recorder's main loop: the only writer of the journal."""

import time
from queue import SimpleQueue

from labapp.core import Records, UserError
from labapp.core.queues import drain
from labapp.recorder import mailbox, plan
from labapp.recorder.acquisition.capturing import Capturer
from labapp.recorder.acquisition.thread import Acquisition
from labapp.recorder.alerts.annunciator import Annunciator
from labapp.recorder.desk import CommandDesk
from labapp.recorder.faults import fault_changes, shelves_run_out
from labapp.recorder.link import DRIVER_HUNG
from labapp.recorder.logkeeper import LogKeeper, Report
from labapp.recorder.monitoring import MonitorKeeper
from labapp.recorder.opening import HAD_ADDRESSES, OpenHardware, TakenSession
from labapp.recorder.procedure import ProcedureKeeper
from labapp.recorder.pulse import Pulse
from labapp.recorder.rehearsal import Rehearsal
from labapp.recorder.status import Status, StatusWriter
from labapp.recorder.stopping import Stopping
from labapp.recorder.storage.checkpoints import Checkpoints
from labapp.recorder.storage.disk import DiskWatch
from labapp.recorder.storage.store import Batch, Store
from labapp.recorder.terminal import CTRL_C, StopRequests
from labapp.testlog import AlarmName, Cause, Entry, Event, Phase, TestState, Why, cause, commands
from labapp.testlog.decisions import decide
from labapp.testlog.entries import Ended, Paused
from labapp.testlog.events import Recovered
from labapp.testlog.flashovers import flashover_time_s
from labapp.testlog.sentences import phrase
from labapp_drivers.simulated import SimulatedSource

_POLL_S = 0.1
_HURRIED_S = 0.5  # for the monitor at a shutdown; it judges the rest when the test is resumed


class Recorder:
    """Saves what the other threads deliver, raises faults, and obeys commands."""

    def __init__(
        self,
        session: TakenSession,
        hardware: OpenHardware,
        checkpoints: Checkpoints,
        report: Report,
        requests: StopRequests,
        pulse: Pulse,
    ) -> None:
        path = session.path
        self._session, self._hardware, self._checkpoints = session, hardware, checkpoints
        self._report, self._pulse = report, pulse
        self._inbox: SimpleQueue[Records | Batch | Event] = SimpleQueue()
        self._test = test = session.journal.state()
        self._capturer = Capturer(path, hardware.rig.storage)
        self._store = Store(path, session.journal, test.events, self._capturer)
        self._disk = DiskWatch(path, hardware.rig)
        self.annunciator = Annunciator(path, hardware, test)
        self._keeper = LogKeeper(test, self._store, self.annunciator, report, self._react)
        self._desk = CommandDesk(path, self._keeper, self._act)
        self._acquisition = Acquisition(hardware, self._capturer, self._inbox.put)
        self._monitor = MonitorKeeper(path, self._store, self._inbox.put)
        self._status = StatusWriter(path)
        self._stopping = Stopping(test, requests, report.say)
        self._had_addresses = hardware.had_addresses
        rehearsal = None
        if test.header.procedure and isinstance(hardware.source, SimulatedSource):
            rehearsal = Rehearsal(hardware.source, test, hardware.training, self._obey_own)
        self._procedure = ProcedureKeeper(self._keeper, self._store, rehearsal)

    def run(self) -> TestState:
        """Record until the test ends, is paused, or the system stops it."""
        self._keeper.take(Batch({}, list(self._hardware.events), dict(self._hardware.notes)))
        self._pulse.watch(self.annunciator.subject)
        self._desk.answer(self._hardware.first_s)  # what was left for an earlier recorder
        self._acquisition.wanted = plan.records_wanted(self._test, self._store.saved)
        self._follow_plan()
        self._monitor.start()
        self._acquisition.start()
        while self._acquisition.is_alive() and not self._stopping.overdue:
            self._step()
            self._stopping.listen()
            now_s = max(self._acquisition.now_s(), self._test.last_s)
            # Only a new process gets out of a driver, and it would not have what is held here.
            leaving = self._acquisition.hangs and self._store.finished
            leaving &= not self._stopping.has_begun
            if not (self._stopping.has_begun or leaving):  # or a command would be lost
                self._desk.answer(now_s)
                self._procedure.follow(self._monitor.judged_until_s)
            self._keeper.log(*fault_changes(self._test, self._troubles(), now_s))
            self._keeper.log(*shelves_run_out(self._test, now_s))
            self._follow_plan()
            self._monitor.replace_if_failed()
            self._keep_files()
            self._pulse.beat(DRIVER_HUNG if leaving else "")
        self._pulse.rest()
        self._finish()
        return self._test

    def _finish(self) -> None:
        self._step()
        self._monitor.finish(_HURRIED_S if self._stopping.by_system else None)
        self._step()
        if not self._stopping.by_system:
            planned = Ended(causes=(cause(plan.why_ended(self._test)),))
            word, last_s = self._stopping.last_word or planned, self._test.last_s
            times = {"time_s": last_s, "entered_s": last_s if word.by else None}
            self._keeper.log(word.model_copy(update=times))
            self.annunciator.tell(phrase("recording stopped", why=word.text))
        self.annunciator.stop()
        self._wait_for_the_disk()
        self._capturer.close()
        self._store.close()
        self.annunciator.leave_the_lines()

    def _step(self) -> None:
        items = drain(self._inbox, _POLL_S)
        batch = Batch()
        for item in items:
            if not isinstance(item, Records):
                batch.add(item if isinstance(item, Batch) else Batch(events=[item]))
        if parts := [item for item in items if isinstance(item, Records)]:
            records = Records.join(parts)
            self.annunciator.see(records)
            saved = {"saved_at": repr(time.time()), "saved_s": str(records.time_s[-1] + 1)}
            batch.add(Batch({"records": records}, notes=saved))
        self._keeper.take(batch)
        self._monitor.logged(batch)
        if parts:
            self._monitor.give(records)
        self._show()
        time.sleep(_POLL_S / 2)  # so that a fast simulation commits in batches

    def _react(self, event: Event) -> None:
        self._monitor.give(event)
        self._procedure.react(event)
        if (at_s := flashover_time_s(event)) is not None:
            self._capturer.flashover(at_s)
            self._checkpoints.request()
        elif isinstance(event, Recovered):
            self._checkpoints.request(at_once=True)

    def _act(self, command: commands.Command, entry: Entry | None) -> None:
        if isinstance(command, commands.Checkpoint):
            self._checkpoints.request(at_once=True)
        elif isinstance(command, commands.Capture):
            self._capturer.demand()
        elif isinstance(entry, Paused | Ended):
            if self._stopping.has_begun:
                raise UserError("The recorder is already stopping. Try again in a moment.")
            self._stopping.begin(entry)
        elif entry:
            self._keeper.log(entry)

    def _obey_own(self, command: commands.Command) -> None:
        self._act(command, decide(command, self._test, Phase.RECORDING, self._test.last_s))

    def _follow_plan(self) -> None:
        known_s = self._monitor.judged_until_s
        self._acquisition.planned_end_s = plan.energised_until_s(self._test, known_s)
        if self._acquisition.planned_end_s <= known_s:
            self._stopping.begin()
        if self._stopping.has_begun:
            self._acquisition.stopping.set()

    def _keep_files(self) -> None:
        if not self._store.damage:
            self._checkpoints.poll()
        if damage := self._checkpoints.take_damage():
            self._store.repair(damage)
        if self._disk.look():
            self._store.make_reserve()
            self._capturer.restore(wait=False)
            mailbox.make_spares(self._session.path)
        if self._had_addresses != self.annunciator.has_addresses:
            self._had_addresses = not self._had_addresses
            self._keeper.take(Batch(notes={HAD_ADDRESSES: str(self._had_addresses)}))

    def _troubles(self) -> dict[str, Cause | None]:
        """Return what is wrong now with each part, by the name of its alarm."""
        outputs = self._hardware.outputs
        checkpoint_error = "" if self._store.error else self._checkpoints.error  # that says it all
        troubles: dict[str, Cause | None] = {
            AlarmName.RECORDER_STOPPED: self._stopping.by_system,
            AlarmName.STEP_DUE: self._procedure.call,
            AlarmName.NO_DATA: self._acquisition.trouble or self._still_no_data(),
            AlarmName.DISK_FULL: _failure(Why.DISK_FULL, self._store.error),
            AlarmName.DAMAGE: self._store.damage,
            AlarmName.DISK_SPACE: self._disk.trouble,
            AlarmName.CHECKPOINT: _failure(Why.CHECKPOINT_FAILED, checkpoint_error),
            AlarmName.SECOND_COPY: _failure(Why.COPY_FAILED, self._checkpoints.copy_error),
            AlarmName.OUTPUTS: _failure(Why.OUTPUTS_FAILED, outputs.trouble if outputs else ""),
            AlarmName.MONITOR: self._monitor.trouble,
            **self.annunciator.troubles(),
        }
        for quantity, meter in self._hardware.instruments.meters.items():
            name = f"{quantity.replace('_', ' ')} meter"
            troubles[name] = _failure(Why.METER_FAILED, meter.trouble())
        return troubles

    def _still_no_data(self) -> Cause | None:
        """An earlier recorder's alarm stands until a record has come."""
        alarm = self._test.alarms.find(AlarmName.NO_DATA)
        return (
            alarm.event.causes[0]
            if alarm and alarm.event.causes and not self._acquisition.latest
            else None
        )

    def _show(self) -> None:
        """Sound the alarms, and tell the window."""
        self._session.lock.keep()
        self.annunciator.follow(self._store.saved)
        if self._status.is_due:
            mute, waveform = self.annunciator.mute, self._acquisition.latest
            self._status.publish(Status(mute, waveform, self._store.what_is_held()))

    def _wait_for_the_disk(self) -> None:
        if self._store.error:
            self._report.say(
                f"{self._store.held:,} records are only in memory. Make room on the disk; Ctrl-C "
                "gives them up."
            )
        while not self._store.finished:
            if self._stopping.requests.take() == CTRL_C:
                raise UserError(
                    f"{self._store.held:,} records could not be saved: {self._store.error}."
                )
            time.sleep(_POLL_S)
            if self._store.error:
                self._desk.answer(self._test.last_s)
            self._keeper.log()
            self._show()


def _failure(why: Why, error: str) -> Cause | None:
    return cause(why, error=error) if error else None
