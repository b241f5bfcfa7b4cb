"""A test up to a cursor, which follows the newest record if the test is live."""

import math
import time
from pathlib import Path

import numpy as np

from labapp.core import HORIZONS_S, Forecasts, UserError
from labapp.core.gaps import longest_step_s
from labapp.core.queues import drain
from labapp.monitor.pipeline import Monitor
from labapp.rig import AlarmSettings
from labapp.session import open_session
from labapp.workflows.viewing.feed import SessionFeed, Update
from labapp.workflows.viewing.forecasts import KeptForecasts
from labapp.workflows.viewing.replay import Replay
from labapp.workflows.viewing.running_totals import Counted, RunningTotals
from labapp.workflows.viewing.series import Series

_FRESH_FORECAST_S = 10
_MANY_RECORDS = 10_000  # while so many are still to be read, the totals would slow that down


class Timeline:
    """`log` is the state after all that is stored, and `test` the state at the cursor.

    In a replay, no record, forecast or alarm from after the cursor is ever handed out.
    """

    def __init__(self, path: Path, live: bool, alarms: AlarmSettings | None = None) -> None:
        """`alarms` replays with other settings than the session's own."""
        self.path, self.live, self.other_alarms = path, live, alarms
        with open_session(path) as session:
            self.header = header = session.header
            self.log = self.test = session.state()
            self.stored, self.lack = session.counts["records"], session.lack
            self.series = Series(path, header, session.records(None, 0, 0), self.stored)
            self.has_waveforms = header.rig is not None or bool(session.capture_names())
        self.remark = ""
        monitor = None
        if alarms or header.rig is None:  # an import has no alarms of its own
            try:
                monitor = Monitor.for_test(self.log, alarms=alarms)
            except UserError as error:
                self.remark = str(error)
        self._forecasts = KeptForecasts(path, len(header.names), monitor is not None)
        self.replay = None if live else Replay(self.log, monitor is not None)
        self.now_s = 0.0
        self.outdated = False  # after a full disk or a recovery: whoever shows it opens it anew
        self.stale = False  # live, but no records come; whoever watches the recorder sets it
        self.received_at = time.monotonic()
        self._feed = SessionFeed(path, live or self.log.ended, len(self.log.events), monitor)
        self._feed.start()
        self._totals = RunningTotals(path)
        self._totals.start()
        self.seek(0)

    def close(self) -> None:
        """Stop reading."""
        self.show("rms_ma")
        self._feed.close()
        self._totals.close()

    @property
    def duration_s(self) -> float:
        """The time of the last record that is stored."""
        return self.log.last_s

    @property
    def count(self) -> int:
        """The number of records up to the cursor."""
        return int(np.searchsorted(self.series.time_s, self.now_s, "right"))

    @property
    def counted(self) -> Counted | None:
        """The totals and the conditions at the cursor, once they have been worked out."""
        unread = self.stored - len(self.series.time_s)
        if not 0 <= unread < _MANY_RECORDS:  # below 0, only the recorder has the newest
            return None
        mounted_s = tuple(self.test.mounts(position)[-1].from_s for position in self.test.positions)
        return self._totals.at(self.count, mounted_s)

    @property
    def loading(self) -> bool:
        """Whether stored records are still to be read."""
        return len(self.series.time_s) < self.stored and not self.error

    @property
    def error(self) -> str:
        """Why the session cannot be read, if it cannot."""
        return self._feed.error

    @property
    def at_end(self) -> bool:
        """Whether the cursor is at the last record."""
        return self.now_s >= self.duration_s and not self.loading

    @property
    def clocks_s(self) -> tuple[float, float]:
        """The energised time and the test time at the cursor, with the whole of the last record."""
        time_s = self.test.end_s if self.live or self.at_end else self.now_s
        return self.test.energised_clock.reading_s(time_s), time_s

    @property
    def over(self) -> bool:
        """Whether what is shown is the end of a test that has ended."""
        return self.log.ended and (self.live or self.at_end)

    @property
    def in_gap(self) -> bool:
        """Whether there is no record for the time at the cursor."""
        if not (count := self.count):
            return True
        age_s = self.now_s - float(self.series.time_s[count - 1])
        return age_s > longest_step_s(self.header.interval_s)

    @property
    def alarm_settings(self) -> AlarmSettings:
        """The settings behind the alarms that are shown."""
        return self.other_alarms or self.log.alarm_settings

    def show(self, quantity: str) -> None:
        """Choose the quantity to draw."""
        self.series.show(quantity, self.live)

    def poll(self) -> None:
        """Take in what has been read. Live, the cursor follows it."""
        for update in drain(self._feed.updates, 0):
            self._take(update)
        self.series.poll()
        self.seek(math.inf if self.live else self.now_s)

    def seek(self, time_s: float) -> None:
        """Move the cursor, as far as has been read."""
        read_s = self.series.time_s[-1:].max(initial=0.0)
        self.now_s = float(min(max(time_s, 0.0), read_s))
        if self.replay:
            self.replay.take([])
            self.test = self.replay.at(math.inf if self.at_end else self.now_s)
            self.test.reach(self.now_s)

    def forecasts(self, first_s: float, last_s: float) -> Forecasts:
        """Return the forecasts issued in a stretch of time, up to the cursor."""
        return self._forecasts.between(first_s, min(last_s, self.now_s))

    def newest_forecast(self) -> Forecasts:
        """Return the forecast in force at the cursor: one row, or none."""
        # A fast simulation's monitor runs a little behind its records.
        age_s = HORIZONS_S[-1] if self.live else _FRESH_FORECAST_S
        if self.over or self.stale:
            return Forecasts.none(len(self.header.names))
        return self.forecasts(self.now_s - age_s, self.now_s).rows(slice(-1, None))

    def _take(self, update: Update) -> None:
        self.stored, self.outdated = update.stored, update.outdated
        self.lack = update.lack
        if len(records := update.records):
            self.series.add(records)
            self.log.reach(max(self.log.last_s, float(records.time_s[-1])))
            self.received_at = time.monotonic()
        self.log.feed(update.logged)
        if self.replay:
            self.replay.take(update.computed)
        if update.forecasts and update.forecast_times:
            self._forecasts.add(update.forecasts, update.forecast_times)
