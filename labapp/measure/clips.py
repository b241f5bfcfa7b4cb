"""Cutting captures out of a stream of seconds."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from labapp.core import Capture, Records, shows_arc

# Seconds before and after the record that sets it off.
_AROUND_S = {
    "flashover": (4, 2),
    "collapse": (4, 2),
    "peak": (1, 1),
    "demand": (1, 1),
    "periodic": (0, 0),
}
_KEPT_S = 1 + max(before_s + after_s for before_s, after_s in _AROUND_S.values())


class Clips:
    """Keeps the last few seconds of one stream, and hands out each capture once it is whole."""

    def __init__(self) -> None:
        self._seconds: deque[Capture] = deque(maxlen=_KEPT_S)
        self._due: list[tuple[float, float, str]] = []

    def add(self, record: Records, second: Capture) -> None:
        """Take a record and its samples. A short circuit in it plans its own capture."""
        self._seconds.append(replace(second, volts=second.volts.astype(np.float32)))
        if shows_arc(record).any():
            self.plan("flashover")

    def plan(self, reason: str) -> None:
        """Keep the seconds around the latest one, unless they are being kept for that reason."""
        if not self._seconds:
            return
        now_s, (before_s, after_s) = self._seconds[-1].time_s, _AROUND_S[reason]
        if not any(due == reason and last_s > now_s for _, last_s, due in self._due):
            self._due.append((now_s - before_s, now_s + after_s, reason))

    def cut(self, ended: bool = False) -> list[Capture]:
        """Return the captures that are whole or, if the stream has ended, all there is of each."""
        # Half a second, since an imported second's time is that of its first sample.
        now_s = self._seconds[-1].time_s + 0.5 if self._seconds and not ended else math.inf
        captures = []
        for first_s, last_s, reason in self._due:
            parts = [second for second in self._seconds if second.time_s > first_s - 0.5]
            if last_s <= now_s and parts:
                volts = np.hstack([part.volts for part in parts])
                captures.append(replace(parts[0], reason=reason, volts=volts))
        self._due = [due for due in self._due if due[1] > now_s]
        if ended:
            self._seconds.clear()
        return captures
