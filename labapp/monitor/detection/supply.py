"""What the voltage is doing: by the divider where there is one, and else by the currents."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from labapp.core import (
    ENERGISED_SHARE,
    Bools,
    Flag,
    Floats,
    RecentValues,
    Records,
    nans,
    trailing_range,
)
from labapp.monitor.timers import Run, Switch, last_of, records_in

_SILENT = 0.01  # of the test voltage: a divider's input with nothing but hum on it
# A ramp has moved over the last ten seconds, and still moves. The mains wanders by less.
_RAMP_S, _RAMP = 10, 0.03
_STILL_S, _STILL = 2, 0.004
_JUMP = 0.1  # in a second with such a change, current and voltage do not keep their ratio
_SWEEP = 2.0  # within `_RAMP_S`; fog and arcing do not do that to all positions at once
_DOUBT_METER_S = 600  # current for so long with no voltage in a file: its voltage is not to be had


class Voltage(NamedTuple):
    """For each record."""

    kv: Floats  # NaN unless the divider shows a voltage
    absent: Bools  # the divider shows under a tenth of the test voltage
    silent: Bools  # it shows nothing at all
    on: Bools
    moving: Bools  # on its way up or down
    unsettled: Bools  # off, ramping or stepping: nothing is learnt
    jumped: Bools  # the currents cannot be judged
    gain: Floats  # what makes a current the one that a fixed voltage would give


@dataclass
class Supply:
    """Follows the voltage of the whole chamber."""

    interval_s: float
    test_kv: float | None
    reference_kv: float  # any fixed voltage will do
    past_kv: RecentValues
    past_ma: RecentValues
    unexplained: Run
    switching_on: Switch
    highest_kv: float = 0.0
    gain: float = 1.0
    set_kv: float | None = None  # by a procedure

    @classmethod
    def new(cls, positions: int, interval_s: float, test_kv: float | None) -> Self:
        """Return a supply of which nothing is known yet."""
        kept = records_in(_RAMP_S, interval_s)
        past_kv, past_ma = RecentValues(nans(kept, 1)), RecentValues(nans(kept, positions))
        return cls(interval_s, test_kv, test_kv or 1.0, past_kv, past_ma, Run.new(1), Switch.new())

    def absent(self, records: Records) -> Bools:
        """Return where the voltage was measured, and was off."""
        if "voltage_kv" not in records.columns:
            return np.zeros(len(records), bool)
        flagged = (records["flags"][:, 0] & Flag.NO_VOLTAGE.value) > 0
        if self.test_kv:
            return np.asarray(flagged | (records["voltage_kv"] < ENERGISED_SHARE * self.test_kv))
        highest_kv = np.fmax.accumulate(np.fmax(records["voltage_kv"], self.highest_kv))
        self.highest_kv = float(highest_kv[-1])
        return np.asarray(flagged | (records["voltage_kv"] <= ENERGISED_SHARE * highest_kv))

    def feed(self, records: Records, absent: Bools, current_ma: Floats) -> Voltage:
        """Take the currents as (records, positions): 0 where dead, NaN where missing."""
        measured_kv = records.columns.get("voltage_kv", nans(len(records))).astype(np.float64)
        silent = measured_kv < _SILENT * self.test_kv if self.test_kv else absent
        kv = np.where(silent, np.nan, measured_kv)
        measured, flowing = ~np.isnan(kv), (current_ma > 0).any(axis=1)

        all_kv = self.past_kv.extend(np.where(silent, 0, kv)[:, None])
        all_ma = self.past_ma.extend(current_ma)
        no_ramp = np.zeros((2, len(records)), bool)
        rising_kv, falling_kv = self._ways(all_kv) if measured.any() else no_ramp
        rising_ma, falling_ma = self._ways(all_ma)
        moving = np.where(measured, rising_kv | falling_kv, rising_ma | falling_ma)
        jumped = np.abs(self._change(all_kv, 1)[:, 0]) > _JUMP

        # With no divider, so large a change on every position can only be the voltage.
        rise = 1 / (1 - self._change(all_ma, _RAMP_S)).clip(min=1e-9)
        known = ~np.isnan(rise)
        swept = ((rise > _SWEEP) | ~known).all(axis=1) | ((rise < 1 / _SWEEP) | ~known).all(axis=1)
        swept &= (known.sum(axis=1) >= 2) & moving
        jumped = np.where(measured, jumped, swept)

        # Currents that rise together may be arcing, so only a rise from nothing counts as a ramp.
        stopped = ~flowing & (current_ma == 0).any(axis=1)
        switching_on = self.switching_on.feed(stopped, flowing & ~rising_ma)
        unsettled = np.where(measured, moving, switching_on) | jumped
        if not self.test_kv and absent.any():
            patience = records_in(_DOUBT_METER_S, self.interval_s)
            unexplained = self.unexplained.feed(absent[:, None], ~absent[:, None])[:, 0]
            unsettled |= absent & (unexplained < patience)
        else:
            self.unexplained = Run.new(1)

        # With a broken divider lead the last gain holds, and the currents are still watched.
        gain = last_of(self.reference_kv / kv, measured, self.gain)
        self.gain = float(gain[-1])
        on = flowing | (measured & ~absent)
        return Voltage(kv, absent, silent, on, moving, unsettled, jumped, gain)

    def _change(self, values: Floats, seconds: float) -> Floats:
        """Return each new value's change over some seconds, as a share of itself."""
        kept, lag = len(self.past_kv.values), records_in(seconds, self.interval_s)
        now = np.where(values[kept:] > 0, values[kept:], np.nan)
        return np.asarray(1 - values[kept - lag : -lag] / now)

    def _ways(self, values: Floats) -> tuple[Bools, Bools]:
        """Return where everything that flows is rising, and where it is all falling."""
        kept = len(self.past_kv.values)
        quick, now = self._change(values, _STILL_S), values[kept:]
        # From the extremes, since a ramp can follow a trip within seconds.
        lowest, highest = trailing_range(values[:-1], kept, len(now))
        idle = np.isnan(quick)
        rising = ((lowest < (1 - _RAMP) * now) & (quick > _STILL)) | idle
        falling = ((highest > (1 + _RAMP) * now) & (quick < -_STILL)) | idle
        some = ~idle.all(axis=1)
        return np.asarray(some & rising.all(axis=1)), np.asarray(some & falling.all(axis=1))
