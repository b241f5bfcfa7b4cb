"""What the monitor and the operator last said of one position, and when it carried no current."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from labapp.testlog.codes import CONFIRM_S, DEAD_STATES
from labapp.testlog.entries import Removed, Replaced, Restored
from labapp.testlog.events import Event, Flashover, StateChanged


class DeadSpan(NamedTuple):
    """The records after one time, up to and including another."""

    after_s: float
    until_s: float  # infinite while it lasts
    flashed: bool  # it began at a flashover, and so inside a record


@dataclass
class Position:
    """An input. Specimens come and go on it."""

    changes: list[StateChanged] = field(default_factory=list)
    removed: Removed | None = None
    replaced: Replaced | None = None  # since the latest change
    dead_spans: list[DeadSpan] = field(default_factory=list)

    @property
    def change(self) -> StateChanged | None:
        """The latest change of its state."""
        return self.changes[-1] if self.changes else None

    @property
    def dead(self) -> DeadSpan | None:
        """The span that it is in, if it carries no current."""
        last = self.dead_spans[-1] if self.dead_spans else None
        return last if last and last.until_s == math.inf else None

    def take(self, event: Event) -> None:
        """Take its next event."""
        match event:
            case StateChanged():
                self.changes.append(event)
                self.replaced = None
                self._follow_current(event)
            case Removed():
                self.removed = event
            case Restored():
                self.removed = None
            case Replaced(later=False, corrects=None):
                self.removed, self.replaced = None, event

    def _follow_current(self, event: StateChanged) -> None:
        after_s = event.time_s - CONFIRM_S if event.after_s is None else event.after_s
        if event.state not in DEAD_STATES:
            if self.dead:
                self.dead_spans[-1] = self.dead._replace(until_s=after_s)
        elif not self.dead:
            if isinstance(event, Flashover):
                self.dead_spans.append(DeadSpan(event.flashover_s, math.inf, True))
            else:
                self.dead_spans.append(DeadSpan(after_s, math.inf, False))
