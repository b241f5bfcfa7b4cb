"""A test's two clocks besides test time: the one on the wall, and the energised time."""

import math
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labapp.core import Floats
from labapp.testlog.entries import Entry, Resumed, Started
from labapp.testlog.events import ClockMoved, Event, Gap, VoltageChanged

Span = tuple[float, float]  # from and until, in test time


class WallClock:
    """The lab's clock at any test time. It keeps the zone in which the test began.

    Summer time therefore makes no hour twice, and one statement of the zone holds throughout.
    """

    def __init__(self, started: datetime | None) -> None:
        offset = started.utcoffset() if started else None
        self._zone = None if offset is None else timezone(offset)
        self._readings = [(0.0, started.replace(microsecond=0))] if started else []

    @property
    def known(self) -> bool:
        """Whether the test has a date at all. An imported file may have none."""
        return bool(self._readings)

    @property
    def zone(self) -> str:
        """Its zone, such as UTC-03:00."""
        return str(self._zone) if self._zone else "zone not stated"

    def take(self, event: Event) -> None:
        """Take the next event."""
        if isinstance(event, Started | Resumed | ClockMoved):
            reading = (event.time_s, event.clock.astimezone(self._zone).replace(microsecond=0))
            insort(self._readings, reading, key=lambda each: each[0])

    def at(self, time_s: float) -> datetime | None:
        """Return the clock at a test time, by its last reading before that."""
        if not self._readings:
            return None
        last = max(bisect_right(self._readings, time_s, key=lambda each: each[0]) - 1, 0)
        read_s, reading = self._readings[last]
        return reading + timedelta(seconds=time_s - read_s)

    def at_each(self, time_s: Floats) -> NDArray[Any]:
        """Return the same for many times, as NumPy times in this zone."""
        read_s = np.array([read_s for read_s, _ in self._readings])
        readings = np.array([at.replace(tzinfo=None) for _, at in self._readings], "datetime64[us]")
        last = (np.searchsorted(read_s, time_s, "right") - 1).clip(min=0)
        since = np.rint((time_s - read_s[last]) * 1e6).astype("timedelta64[us]")
        return np.asarray(readings[last] + since)

    def of(self, event: Event) -> datetime | None:
        """Return when an event was. An entry in a pause, or after the end, has its own clock."""
        if isinstance(event, Entry) and event.own_clock:
            return event.own_clock.astimezone(self._zone)
        return self.at(event.time_s)

    def text(self, moment: datetime | None) -> str:
        """Return a time as the window, the report and an export all write it."""
        if moment is None:
            return ""
        if moment.tzinfo and self._zone:
            moment = moment.astimezone(self._zone)
        elif moment.tzinfo:  # an entry made on an import that has no zone of its own
            return f"{moment:%Y-%m-%d %H:%M:%S} {timezone(moment.utcoffset() or timedelta())}"
        return f"{moment:%Y-%m-%d %H:%M:%S}"


class Stops:
    """Stretches of test time in which a clock stands. They may overlap."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._from_s: list[float] = []
        self._until_s: list[float] = []
        for from_s, until_s in sorted(span for span in spans if span[1] > span[0]):
            if self._until_s and from_s <= self._until_s[-1]:
                self._until_s[-1] = max(self._until_s[-1], until_s)
            else:
                self._from_s.append(from_s)
                self._until_s.append(until_s)
        lengths_s = (b - a for a, b in zip(self._from_s, self._until_s, strict=True))
        self._stood_s = list(accumulate(lengths_s, initial=0.0))

    @property
    def spans(self) -> list[Span]:
        """In order of time, and joined where they overlap."""
        return list(zip(self._from_s, self._until_s, strict=True))

    def time_at(self, reading_s: float) -> float:
        """Return when the clock first reads so much, which is never if it stands for good.

        >>> [Stops([(10, 30), (50, math.inf)]).time_at(reading_s) for reading_s in (10, 11, 31)]
        [10.0, 31.0, inf]
        """
        readings_s = [a - b for a, b in zip(self._from_s, self._stood_s, strict=False)]
        return reading_s + self._stood_s[bisect_left(readings_s, reading_s)]

    def time_when_stood(self, length_s: float) -> float:
        """Return when the clock has stood for so long in all, which may be never.

        >>> Stops([(10, 30), (50, 90)]).time_when_stood(25)
        55.0
        """
        stop = bisect_right(self._stood_s, length_s) - 1
        if stop == len(self._from_s):
            return math.inf
        return self._from_s[stop] + length_s - self._stood_s[stop]

    def reading_s(self, time_s: float) -> float:
        """Return what the clock reads at a test time.

        >>> Stops([(10, 20), (15, 30), (50, math.inf)]).reading_s(60)
        30.0
        """
        last = bisect_right(self._from_s, time_s) - 1
        if last < 0:
            return time_s
        stood_s = self._stood_s[last] + min(time_s, self._until_s[last]) - self._from_s[last]
        return round(time_s - stood_s, 6)


class EnergisedClock:
    """Runs while records come and the voltage is on."""

    def __init__(self) -> None:
        self.gaps: list[Gap] = []
        self.outages: list[Span] = []  # the last lasts for ever while the voltage is off
        self._stops: Stops | None = None

    @property
    def voltage_on(self) -> bool:
        """As last measured."""
        return not (self.outages and self.outages[-1][1] == math.inf)

    @property
    def stopped(self) -> list[Span]:
        """When it stood."""
        return [*((gap.from_s, gap.time_s) for gap in self.gaps), *self.outages]

    def take(self, event: Event) -> None:
        """Take the next event."""
        match event:
            case Gap():
                self.gaps.append(event)
            case VoltageChanged(on=False) if self.voltage_on:
                self.outages.append((event.since_s, math.inf))
            case VoltageChanged(on=True) if not self.voltage_on:
                self.outages[-1] = (self.outages[-1][0], event.since_s)
            case _:
                return
        self._stops = None

    def reading_s(self, time_s: float) -> float:
        """Return the energised time up to a test time."""
        return self._current_stops().reading_s(time_s)

    def time_at(self, reading_s: float) -> float:
        """Return the test time at which so much energised time is, or will be, full."""
        return self._current_stops().time_at(reading_s)

    def _current_stops(self) -> Stops:
        self._stops = self._stops or Stops(self.stopped)
        return self._stops
