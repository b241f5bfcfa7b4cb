"""A test as the window knows it, up to a cursor. No Qt here."""

import math
import time
from bisect import bisect_right
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

from labapp.core import (
    CONDITIONS,
    HORIZONS_S,
    SHORT_COLUMNS,
    Event,
    Flag,
    Floats,
    Forecasts,
    Kind,
    UserError,
    median_present,
    nans,
)
from labapp.core.envelope import Envelope, GrowingArray
from labapp.core.gaps import find_gaps
from labapp.core.queues import drain
from labapp.gui.feed import KEPT_FORECASTS, Feed, Update
from labapp.monitor.board import Board
from labapp.monitor.pipeline import Monitor
from labapp.rig import AlarmSettings
from labapp.session import open_session

_TREND_S, _LEVEL_RECORDS = 300, 15
_FRESH_FORECAST_S = 10
_HIDDEN = ("time_s", "flags", *SHORT_COLUMNS)


class Reading(NamedTuple):
    """What a tile shows of one insulator."""

    current_ma: float
    clipped: bool
    trend_percent: float  # over the last five minutes


class Timeline:
    """Everything read so far. In a replay, nothing after the cursor is ever handed out."""

    def __init__(self, path: Path, live: bool, alarms: AlarmSettings | None = None) -> None:
        """`alarms` replays with other settings than the session's own."""
        self.path, self.live = path, live
        with open_session(path) as session:
            self.header = header = session.header
            self.stored, self.stored_events = session.counts["records"], session.counts["events"]
            last = session.records(None, max(self.stored - 1, 0))
            self.has_waveforms = header.rig is not None or bool(session.capture_names())
        self.quantities = [n for n, c in last.columns.items() if c.ndim < 3 and n not in _HIDDEN]
        self.chamber_quantities = [n for n, column in last.columns.items() if column.ndim == 1]
        unmeasured = set(CONDITIONS) - set(header.rig.conditions if header.rig else CONDITIONS)
        self.quantities = [name for name in self.quantities if name not in unmeasured]
        self.duration_s = float(last.time_s[-1]) if len(last) else 0.0
        self.remark = ""
        count = len(header.names)
        monitor = None
        self._alarms, self.resettled = alarms, alarms is not None
        if alarms or header.rig is None:  # an import has no alarms of its own
            settings = (header.settings[0], alarms or header.settings[1])
            try:
                monitor = Monitor.new(count, *settings, header.interval_s, header.wiring)
            except UserError as error:
                self.remark = str(error)
        self._computed = monitor is not None

        self._times = GrowingArray(dtype=np.float64, expected=self.stored)
        self._flags = GrowingArray(count, dtype=np.uint8, expected=self.stored)
        self.gaps_s: list[tuple[float, float]] = []
        self.current = Envelope(count, self.stored)
        self.quantity, self.shown = "rms_ma", self.current
        self.events: list[Event] = []
        self.settled = header  # with the rig and the calibration now in force
        self._clocks = [(0.0, header.started)] if header.started else []
        self._known_at_s: list[float] = []
        self._forecast_times = GrowingArray(dtype=np.float64)
        self._kept_from, self._kept = 0, Forecasts.none(count)
        self._all: dict[str, GrowingArray] = {}
        self.board = Board()
        self.now_s = 0.0
        self.received_at = time.monotonic()
        self._feed = Feed(path, "rms_ma", live, monitor)
        self._other: Feed | None = None

    def close(self) -> None:
        """Stop reading."""
        self.show("rms_ma")
        self._feed.close()

    @property
    def time_s(self) -> Floats:
        """The times of all records read."""
        return self._times.values

    @property
    def count(self) -> int:
        """The number of records up to the cursor."""
        return int(np.searchsorted(self.time_s, self.now_s, "right"))

    @property
    def loading(self) -> bool:
        """Whether stored records are still to be read."""
        return len(self.time_s) < self.stored and not self.error

    @property
    def error(self) -> str:
        """Why the session cannot be read, if it cannot."""
        return self._feed.error

    @property
    def alarm_settings(self) -> AlarmSettings:
        """The settings behind the alarms that are shown."""
        return self._alarms or self.settled.settings[1]

    def name(self, position: int) -> str:
        """Return an insulator's name; position 0 is the chamber."""
        return self.header.names[position - 1] if position else "Chamber"

    def clock_at_zero(self, near_s: float) -> datetime | None:
        """Return the lab's clock at test time 0, as it seems from `near_s`: clocks drift."""
        if not self._clocks:
            return None
        time_s, reading = self._clocks[
            max(bisect_right(self._clocks, near_s, key=lambda c: c[0]) - 1, 0)
        ]
        return reading - timedelta(seconds=time_s)

    def clock_text(self, time_s: float) -> str:
        """Return the lab's clock at a test time, if the session has one."""
        zero = self.clock_at_zero(time_s)
        return f"{zero + timedelta(seconds=time_s):%d %b %H:%M:%S}" if zero else ""

    def show(self, quantity: str) -> None:
        """Choose the quantity in `shown`."""
        if self._other:
            self._other.close()
        self.quantity, self.shown, self._other = quantity, self.current, None
        if quantity != "rms_ma":
            self.shown = Envelope(len(self.header.names), self.stored)
            self._other = Feed(self.path, quantity, self.live)

    def poll(self) -> None:
        """Take in what has been read. Live, the cursor follows it."""
        for update in drain(self._feed.updates, 0):
            self._take(update)
        for update in drain(self._other.updates, 0) if self._other else ():
            values = update.records[self.quantity]
            rows = (len(values), len(self.header.names))
            self.shown.add(np.broadcast_to(values if values.ndim == 2 else values[:, None], rows))
        if self.live:
            self.seek(math.inf)

    def seek(self, time_s: float) -> None:
        """Move the cursor, as far as has been read."""
        read_s = float(self.time_s[-1]) if len(self.time_s) else 0.0
        self.now_s = min(max(time_s, 0.0), read_s)
        at_end = self.now_s == read_s and not self.loading
        known = len(self.events) if at_end else bisect_right(self._known_at_s, self.now_s)
        if known < self.board.events_seen and not self.live:
            self.board = Board()
        self.board.feed(self.events[self.board.events_seen : known])

    def readings(self) -> list[Reading]:
        """Return each insulator's latest record."""
        count, channels = self.count, len(self.header.names)
        if not count:
            return [Reading(math.nan, False, math.nan)] * channels
        values, trend = self.current.values, nans(channels)
        earlier = count - max(round(_TREND_S / self.header.interval_s), 1)
        if earlier > _LEVEL_RECORDS:
            now, then = (median_present(values[n - _LEVEL_RECORDS : n].T) for n in (count, earlier))
            trend = 100 * (now / np.where(then > 0, then, np.nan) - 1)
        clipped = self._flags.values[count - 1] & Flag.CLIPPED.value > 0
        return list(map(Reading, values[count - 1].tolist(), clipped.tolist(), trend.tolist()))

    def forecasts(self, first_s: float, last_s: float) -> Forecasts:
        """Return the forecasts issued in a stretch of time, up to the cursor."""
        times = self._forecast_times.values
        start, stop = np.searchsorted(times, [first_s, min(last_s, self.now_s)], "right").tolist()
        kept = range(self._kept_from, self._kept_from + len(self._kept) + 1)
        if start < stop and not (start in kept and stop in kept):
            wanted = (
                max(start - KEPT_FORECASTS // 2, 0),
                min(stop + KEPT_FORECASTS // 2, len(times)),
            )
            try:
                with open_session(self.path) as session:
                    self._kept_from, self._kept = wanted[0], session.forecasts(None, *wanted)
            except UserError:  # the feed reports it; the currents must still be drawn
                return self._kept.rows(slice(0))
        rows = slice(start - self._kept_from, stop - self._kept_from) if start < stop else slice(0)
        return self._kept.rows(rows)

    def newest_forecast(self) -> Forecasts:
        """Return the forecast in force at the cursor: one row, or none."""
        # A fast simulation's monitor runs a little behind its records.
        age_s = HORIZONS_S[-1] if self.live else _FRESH_FORECAST_S
        return self.forecasts(self.now_s - age_s, self.now_s).rows(slice(-1, None))

    def _take(self, update: Update) -> None:
        self.stored = update.stored
        if len(records := update.records):
            times = np.concatenate([self.time_s[-1:], records.time_s])
            self.gaps_s += find_gaps(times, self.header.interval_s)
            self._times.add(records.time_s)
            self._flags.add(records["flags"])
            self.current.add(records["rms_ma"])
            self.duration_s = max(self.duration_s, float(times[-1]))
            self.received_at = time.monotonic()
        for event in update.events:
            self.events.append(event)
            if event.kind is Kind.SETTINGS:
                self.settled = self.settled.after([event])
            if "clock" in event.details:
                self._clocks.append(
                    (event.time_s, datetime.fromisoformat(str(event.details["clock"])))
                )
            self._known_at_s.append(max([event.time_s, *self._known_at_s[-1:]]))
        if update.forecasts and update.forecast_times:
            self._forecast_times.add(update.forecast_times.time_s)
            self._keep(update.forecasts)

    def _keep(self, new: Forecasts) -> None:
        total = len(self._forecast_times.values)
        if self._computed:  # these cannot be fetched again
            for name, column in new.columns.items():
                self._all.setdefault(name, GrowingArray(*column.shape[1:], dtype=column.dtype)).add(
                    column
                )
            self._kept = Forecasts({name: column.values for name, column in self._all.items()})
            return
        if self._kept_from + len(self._kept) == total - len(new):
            new = Forecasts.join([self._kept.rows(slice(-KEPT_FORECASTS, None)), new])
        self._kept_from, self._kept = total - len(new), new
