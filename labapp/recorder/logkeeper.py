"""Everything that the recorder logs goes through here: to the state, the alarms and the journal."""

import logging
from collections.abc import Callable
from typing import Protocol

from labapp.recorder.alerts.annunciator import Annunciator
from labapp.recorder.storage.store import Batch, Store
from labapp.testlog import Event, TestState
from labapp.testlog.sentences import heading

log = logging.getLogger(__name__)


class Report(Protocol):
    """Where the recorder's progress goes."""

    def saved(self, records: int) -> None:
        """So many records are safe on disk."""

    def event(self, event: Event) -> None:
        """Something has happened."""

    def say(self, text: str) -> None:
        """The user should know this."""


class LogKeeper:
    """`react` is given each event once the state has it."""

    def __init__(
        self,
        test: TestState,
        store: Store,
        annunciator: Annunciator,
        report: Report,
        react: Callable[[Event], None],
    ) -> None:
        self.test, self._store = test, store
        self._annunciator, self._report, self._react = annunciator, report, react

    def log(self, *events: Event) -> None:
        """Log some events."""
        self.take(Batch(events=list(events)))

    def take(self, batch: Batch) -> None:
        """Log and commit a batch. Alarms do not wait for the disk."""
        if batch.records:
            self.test.reach(float(batch.tables["records"].time_s[-1]))
        alarms = []
        for event in batch.events:
            where = f"At {event.time_s:.0f} s, position {event.position}"
            log.info("%s, %s: %s", where, heading(event), event.text)
            self._report.event(event)
            alarms += self.test.feed([event])
            self._react(event)
        self._annunciator.announce(alarms)  # after all of them, since each tells of the others
        if batch != Batch():
            self._store.add(batch)
        if (losses := self._store.flush()) != Batch():
            self.take(losses)
        self._report.saved(self._store.saved)
