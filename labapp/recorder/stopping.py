"""Why a recorder stops, and how soon."""

import math
import os
import time
from collections.abc import Callable

from labapp.recorder.terminal import CTRL_C, StopRequests
from labapp.testlog import Cause, Entry, TestState, Why, cause
from labapp.testlog.entries import Paused
from labapp.testlog.sentences import phrase

_STOPPING_S = 5.0  # a driver can hang
_CONFIRM_S = 10.0


class Stopping:
    """An operator's stop has a last word for the log. The system's has an alarm instead."""

    def __init__(self, test: TestState, requests: StopRequests, say: Callable[[str], None]) -> None:
        self._test, self.requests, self._say = test, requests, say
        self._asked_at, self._deadline = -math.inf, math.inf
        self.last_word: Entry | None = None
        self.by_system: Cause | None = None

    @property
    def has_begun(self) -> bool:
        """Whether the acquisition is to stop."""
        return self._deadline < math.inf

    @property
    def overdue(self) -> bool:
        """Whether it has been waited for long enough."""
        return time.monotonic() > self._deadline

    def begin(self, last_word: Entry | None = None) -> None:
        """Stop. With no last word, that is because the planned length has been reached."""
        self.last_word = self.last_word or last_word
        self._deadline = min(self._deadline, time.monotonic() + _STOPPING_S)

    def listen(self) -> None:
        """Take a signal, if one has come."""
        if not (by := self.requests.take()) or self.has_begun:
            return
        if by != CTRL_C:
            self.by_system = cause(Why.STOPPED_BY_SYSTEM, by=by)
            self.begin()
        elif self._must_ask():
            self._asked_at = time.monotonic()
            self._say(phrase("pause under voltage", seconds=_CONFIRM_S))
        else:
            self.begin(Paused(causes=(cause(Why.SIGNAL),)))

    def _must_ask(self) -> bool:
        """A script that sends the signal cannot be asked."""
        confirms = time.monotonic() - self._asked_at < _CONFIRM_S
        return self._test.energised_clock.voltage_on and os.isatty(2) and not confirms
