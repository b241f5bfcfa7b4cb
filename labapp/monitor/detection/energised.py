"""When the chamber is energised, and which of its outages the operator announced."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from labapp.core import Bools, Floats
from labapp.monitor.detection.supply import Voltage
from labapp.monitor.timers import Debounce, records_in
from labapp.testlog import Event, Why, cause
from labapp.testlog.events import VoltageChanged

_CONFIRM_S = 3  # a shorter outage does not stop the energised time
_ANNOUNCED_S = 600  # to walk over and turn the voltage down; a later outage is a trip again


@dataclass
class Energised:
    """Logs each change, dated back to its first record."""

    interval_s: float
    off: Debounce
    announced_records: int = 0  # for so many more, a switch-off is expected
    excused: bool = False  # the voltage is off, as announced

    @classmethod
    def new(cls, interval_s: float) -> Self:
        """Return a chamber that is taken to be energised."""
        confirm = records_in(_CONFIRM_S, interval_s)
        return cls(interval_s, Debounce.new(1, confirm, confirm))

    @property
    def on(self) -> bool:
        """After the last record."""
        return not self.off.on[0]

    def announce(self) -> None:
        """Expect a switch-off, or excuse the one that has been."""
        if self.on:
            self.announced_records = records_in(_ANNOUNCED_S, self.interval_s)
        else:
            self.excused = True

    def feed(self, time_s: Floats, voltage: Voltage, dead: Bools) -> tuple[list[Event], Bools]:
        """Return the changes, and the records in which a low voltage is no fault."""
        excused = (np.arange(len(time_s)) < self.announced_records) | self.excused
        events: list[Event] = []
        for record, _, off in self.off.feed(~voltage.on[:, None], voltage.on[:, None]):
            self.excused = off and record < self.announced_records
            if off:
                self.announced_records = 0
            excused[record:] = self.excused
            now_s = float(time_s[record])
            since_s = max(round(now_s - (self.off.on_after - 1) * self.interval_s, 6), 0.0)
            causes = (cause(self._why_off(voltage, dead, record)),) if off else ()
            events.append(VoltageChanged(time_s=now_s, on=not off, since_s=since_s, causes=causes))
        self.announced_records = max(self.announced_records - len(time_s), 0)
        return events, excused

    def _why_off(self, voltage: Voltage, dead: Bools, record: int) -> Why:
        if self.excused:
            return Why.SWITCHED_OFF
        if voltage.absent[record]:
            return Why.VOLTAGE_OFF
        return Why.NO_CURRENT_ANYWHERE if dead[record].any() else Why.NOTHING_MEASURED
