"""Records at any interval up to two seconds in, one row a second out.

A row is made by the first record of its second and uses no later one, so nothing waits and nothing
looks ahead. Records that come once a second pass through unchanged.
"""

from dataclasses import dataclass, field

import numpy as np

from labapp.core import FORECAST_EVERY_S, Bools, Floats, Table

_SLOWEST_INTERVAL_S = 2.2  # 2 s, from a loop that runs a little slow
_EARLY_S = 0.25  # a record that comes so early still counts for its second
_LATE = 1.75  # after so many intervals a record is missing, not late
# A longer gap is cut to this, which empties every window and horizon, so none bridges it.
_LONGEST_GAP_S = 1200
_AVERAGED, _KEPT_IN_GAPS = ("current_ma", "gain"), ("lost", "gain")


def too_slow(interval_s: float) -> str:
    """Return why records so far apart get no warning, or nothing if they do get one."""
    if interval_s <= _SLOWEST_INTERVAL_S:
        return ""
    return (
        f"There is a record only every {interval_s:g} s. Warnings and forecasts need one at least "
        "every 2 s, because arcing shows in the change from one second to the next."
    )


@dataclass
class Seconds:
    """Faster records are averaged. A slower one stands until the next is due."""

    interval_s: float
    waiting: dict[str, Floats] = field(default_factory=dict)  # the records since the last row
    last_row: dict[str, Floats] = field(default_factory=dict)

    def feed(self, records: Table) -> Table:
        """Return the rows, with two more columns.

        `fresh` is false where a row repeats the one before, and `recorded` is false in a gap.
        """
        if self.waiting:
            records = Table.join([Table(self.waiting), records])
        second = np.floor(records.time_s + _EARLY_S).astype(np.int64)
        last = np.floor(self.last_row["time_s"] + _EARLY_S) if self.last_row else second[:1] - 1
        steps = np.diff(second, prepend=last.astype(np.int64))
        closing = np.flatnonzero(steps)
        done = closing[-1] + 1 if len(closing) else 0
        self.waiting = dict(records.rows(slice(done, None)).columns) if done < len(records) else {}
        rows = records if len(closing) == len(records) else _merged(records, steps > 0, done)
        if not len(rows):
            return Table(
                {**rows.columns, **dict.fromkeys(("fresh", "recorded"), np.empty(0, bool))}
            )
        before = Table(self.last_row or rows.rows(slice(1)).columns)
        self.last_row = {name: column[-1:].copy() for name, column in rows.columns.items()}
        # How long each row's record came after the record before it.
        late_s = np.diff(records.time_s, prepend=before.time_s)[closing]
        return self._filled(before, rows, steps[closing] - 1, late_s < _LATE * self.interval_s)

    def _filled(self, before: Table, rows: Table, skipped: Floats, in_time: Bools) -> Table:
        if not skipped.any():
            every = np.ones(len(rows), bool)
            return Table({**rows.columns, "fresh": every, "recorded": every})
        # Cut by whole steps, so that forecasts stay on the same seconds.
        added = np.minimum(skipped, _LONGEST_GAP_S + skipped % FORECAST_EVERY_S).astype(np.int64)
        places = np.cumsum(added + 1) - 1
        fresh = np.zeros(places[-1] + 1, bool)
        fresh[places] = True
        source = np.cumsum(fresh)  # of each row, counting `before` as 0
        filled = dict(Table.join([before, rows]).rows(source).columns)
        filled["time_s"] += np.arange(len(fresh)) - np.append(-1, places)[source]
        recorded = fresh | np.repeat(in_time, added + 1)
        for name, column in filled.items():
            if name not in ("time_s", *_KEPT_IN_GAPS):
                column[~recorded] = False if column.dtype == bool else np.nan
        filled["flashed"] &= fresh[:, None]
        return Table({**filled, "fresh": fresh, "recorded": recorded})


def _merged(records: Table, closing: Bools, done: int) -> Table:
    """Return a row for each closing record, from it and those that came since the one before."""
    merged = dict(records.rows(closing).columns)
    if not done:
        return Table(merged)
    starts = np.append(0, np.flatnonzero(closing)[:-1] + 1)
    for name, column in records.rows(slice(done)).columns.items():
        if column.dtype == bool:
            merged[name] = np.logical_or.reduceat(column, starts)
        elif name in _AVERAGED:
            present = np.add.reduceat(~np.isnan(column), starts, dtype=np.int64)
            total = np.add.reduceat(np.nan_to_num(column), starts)
            merged[name] = total / np.where(present, present, np.nan)
    return Table(merged)
