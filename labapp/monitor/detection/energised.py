"""When the chamber is energised, and which of its outages the operator announced."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from labapp.core import MOST_HUM_SHARE, Bools, Floats, median_present
from labapp.monitor.detection.supply import Voltage
from labapp.monitor.timers import Debounce, records_in
from labapp.testlog import Event, Why, cause
from labapp.testlog.events import VoltageChanged

_CONFIRM_S = 3  # a shorter outage does not stop the energised time
_ANNOUNCED_S = 600  # to walk over and turn the voltage down; a later outage is a trip again
_LEFT = 2.0  # hum does not change by so much
_LEAP, _LEAP_S = 8.0, 30  # a variac does that, and fog takes minutes over it
_STAYS_S = 10  # a surge leaps too, but is over sooner


@dataclass
class Energised:
    """Logs each change, dated back to its first record."""

    interval_s: float
    off: Debounce
    expected_until_s: float | None = None  # a switch-off has been announced
    excused: bool = False  # the voltage is off, as announced
    announced_s: list[float] = field(default_factory=list)  # those behind either of the above

    @classmethod
    def new(cls, interval_s: float) -> Self:
        """Return a chamber that is taken to be energised."""
        confirm = records_in(_CONFIRM_S, interval_s)
        return cls(interval_s, Debounce.new(1, confirm, confirm))

    @property
    def on(self) -> bool:
        """After the last record."""
        return not self.off.on[0]

    def announce(self, now_s: float) -> None:
        """Expect a switch-off, or excuse the one that has been."""
        in_force = self.excused or self.expected_until_s is not None
        self.announced_s = [*self.announced_s, now_s] if in_force else [now_s]
        if self.on:
            self.expected_until_s = now_s + _ANNOUNCED_S
        else:
            self.excused = True

    def withdraw(self, announced_s: float) -> None:
        """Take one announcement back."""
        if announced_s in self.announced_s:
            self.announced_s.remove(announced_s)
        if not self.announced_s:
            self.expected_until_s, self.excused = None, False
        elif self.expected_until_s is not None:
            self.expected_until_s = self.announced_s[-1] + _ANNOUNCED_S

    def feed(self, time_s: Floats, voltage: Voltage, dead: Bools) -> tuple[list[Event], Bools]:
        """Return the changes, and the records in which a low voltage is no fault."""
        expected = self._expected(time_s, voltage)
        excused = expected | self.excused
        events: list[Event] = []
        for record, _, off in self.off.feed(~voltage.on[:, None], voltage.on[:, None]):
            self.excused = off and bool(expected[record])
            if off:
                expected[:] = False
            excused[record:] = expected[record:] | self.excused
            now_s = float(time_s[record])
            since_s = max(round(now_s - (self.off.on_after - 1) * self.interval_s, 6), 0.0)
            causes = (cause(self._why_off(voltage, dead, record)),) if off else ()
            events.append(VoltageChanged(time_s=now_s, on=not off, since_s=since_s, causes=causes))
        if not expected[-1]:
            self.expected_until_s = None
        return events, excused

    def _expected(self, time_s: Floats, voltage: Voltage) -> Bools:
        """It lapses once the voltage is seen on too late, so one made for a pause still holds."""
        if self.expected_until_s is None:
            return np.zeros(len(time_s), bool)
        return ~np.logical_or.accumulate(voltage.on & (time_s > self.expected_until_s))

    def _why_off(self, voltage: Voltage, dead: Bools, record: int) -> Why:
        if self.excused:
            return Why.SWITCHED_OFF
        if voltage.absent[record]:
            return Why.VOLTAGE_OFF
        return Why.NO_CURRENT_ANYWHERE if dead[record].any() else Why.NOTHING_MEASURED


@dataclass
class Prelude:
    """Finds out afterwards that a recording began with the voltage off.

    With no divider, hum can pass for a current until most positions leap up from it together.
    """

    range_ma: tuple[float, ...] | None
    first_ma: Floats | None = None
    left_at_s: float | None = None  # when the currents left their first level
    leapt_at_s: float | None = None  # since when they have been far above it
    over: bool = False

    def feed(self, time_s: Floats, current_ma: Floats, voltage: Voltage) -> list[Event]:
        """Take (records, positions): 0 where dead, and NaN where missing."""
        if self.first_ma is None:
            self.first_ma = np.where(current_ma[0] > 0, current_ma[0], np.nan)
            hum_ma = MOST_HUM_SHARE * np.array(self.range_ma or np.inf)
            measured = not (voltage.on[0] and np.isnan(voltage.kv[0]))
            self.over = measured or bool((self.first_ma > hum_ma).any())
        if self.over:
            return []
        rise = np.where(voltage.on, median_present(current_ma / self.first_ma), 0)
        if self.left_at_s is None:
            if not len(left := np.flatnonzero((rise > _LEFT) | (rise < 1 / _LEFT))):
                return []
            self.left_at_s, self.over = float(time_s[left[0]]), bool(rise[left[0]] < 1)
        for now_s, now_rise in zip(time_s.tolist(), rise.tolist(), strict=True):
            if self.over:
                break
            if now_rise <= _LEAP or math.isnan(now_rise):
                self.leapt_at_s, self.over = None, now_s >= self.left_at_s + _LEAP_S
            elif self.leapt_at_s is None:
                self.leapt_at_s, self.over = now_s, now_s > self.left_at_s + _LEAP_S
            elif now_s - self.leapt_at_s >= _STAYS_S:
                self.over, why = True, cause(Why.ONLY_HUM)
                return [
                    VoltageChanged(time_s=now_s, on=False, since_s=0.0, causes=(why,)),
                    VoltageChanged(time_s=now_s, on=True, since_s=self.left_at_s),
                ]
        return []
