"""The union of what is sound in a session file and in its journal, and what is in neither."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np

from labapp.core import Bools, Flag, Floats, Table
from labapp.core.gaps import find_gaps
from labapp.session.damage import blocks
from labapp.session.remains import FileRemains, JournalRemains
from labapp.session.tables import Layout, TableName
from labapp.testlog import Cause, Event, Header, Why, cause
from labapp.testlog.events import Gap, Lost

_FORECAST_SLACK_S = 3600  # beyond the last record, some of which may be lost


@dataclass
class Progress:
    """How far one table has been merged."""

    last_s: float = -math.inf  # of the last row that was kept
    lost_since: int = 0  # rows after that one
    holes: list[tuple[float, float, int]] = field(default_factory=list)  # after, before, rows


class Merger:
    """Where both have a row, the file's is taken: a journal of version 1 has no checksums.

    The second copy gives only what neither has. Take the events first, and then the rows.
    """

    def __init__(
        self,
        file: FileRemains,
        copy: FileRemains,
        journal: JournalRemains,
        header: Header,
        layout: Layout,
    ) -> None:
        self._file, self._copy, self._journal = file, copy, journal
        self._header, self._layout = header, layout
        self.progress: dict[str, Progress] = defaultdict(Progress)
        self._jumps_s: list[tuple[float, float]] = []
        self._blanks: list[Cause] = []
        self._lost_events: list[int] = []
        self._gap_ends_s: list[float] = []

    def rows(self, table: TableName) -> Iterator[Table]:
        """Yield a table's sound rows, a block at a time."""
        names = self._layout.names(table)
        in_file, in_copy = self._file.count(table, names), self._copy.count(table, names)
        count = max(in_file, self._journal.search(table, self._header.session_id))
        if self._journal.last_saved[table] is None and not self._file.sealed:
            count = max(count, in_copy)
        for start, stop in blocks(0, count):
            block = self._block(table, start, stop, min(stop, in_file), min(stop, in_copy))
            yield self._kept(table, block)

    def _block(
        self, table: TableName, start: int, stop: int, file_stop: int, copy_stop: int
    ) -> Table:
        """Return rows with all that is known of them. One that is lost has no time."""
        size = len(self._layout.pack(table, self._layout.missing(table, 1))[0])
        found = self._journal.rows(table, start, stop)
        stored = [found.get(index, b"")[:size] for index in range(start, stop)]
        block = self._layout.unpack(table, stored)
        lacks = {name: np.array([not row for row in stored]) for name in block.columns}
        for name in block.columns if file_stop > start else ():
            values = self._file.column(table, name, start, file_stop)
            if values is not None:
                block[name][: len(values)] = values
            if values is not None or not self._file.has_column(table, name):
                lacks[name][: file_stop - start] = False
        if copy_stop > start and any(rows.any() for rows in lacks.values()):
            self._fill_from_copy(table, block, lacks, start, copy_stop)
        if self._journal.version_1:
            self._drop_false_times(table, block.time_s)
        self._note_blanks(table, block, lacks)
        return block

    def _fill_from_copy(
        self, table: str, block: Table, lacks: dict[str, Bools], start: int, stop: int
    ) -> None:
        times_s = self._copy.column(table, "time_s", start, stop)
        own = slice(stop - start)
        # After a loss the rows are numbered anew, and an older copy no longer fits.
        if times_s is None or ((times_s != block.time_s[own]) & ~lacks["time_s"][own]).any():
            return
        for name, rows in lacks.items():
            if (values := self._copy.column(table, name, start, stop)) is not None:
                block[name][own][rows[own]] = values[rows[own]]
                rows[own] = False

    def _drop_false_times(self, table: str, time_s: Floats) -> None:
        """One false time would put all later rows out of order, and lose them."""
        if table == "forecasts":
            before_s, after_s = np.r_[-np.inf, time_s[:-1]], np.r_[time_s[1:], np.inf]
            false = (time_s > after_s) & (before_s < after_s)
            false |= time_s > self.progress["records"].last_s + _FORECAST_SLACK_S
        else:
            step_s = np.diff(time_s, prepend=np.nan, append=np.nan)
            follows = (step_s == self._header.interval_s) | np.isin(
                np.r_[time_s, np.nan], [0.0, *self._gap_ends_s]
            )
            alone = np.isnan(step_s[:-1]) & np.isnan(step_s[1:])
            first = np.arange(len(time_s)) == 0  # of a block, and so with nothing before it
            fits_next = (step_s[1:] == self._header.interval_s) | (first & follows[1:])
            false = ~(follows[:-1] | fits_next | alone)
        time_s[false] = np.nan

    def _note_blanks(self, table: str, block: Table, lacks: dict[str, Bools]) -> None:
        timed = ~np.isnan(block.time_s)
        if not (names := [name for name, rows in lacks.items() if (rows & timed).any()]):
            return
        if "rms_ma" in names:
            block["flags"][lacks["rms_ma"]] |= Flag.MISSING.value
        times_s = block.time_s[np.any([lacks[name] for name in names], axis=0) & timed]
        listed = ", ".join(f"{table}/{name}" for name in names)
        self._blanks.append(
            cause(Why.LOST_VALUES, names=listed, from_s=times_s[0], to_s=times_s[-1])
        )

    def _kept(self, table: str, block: Table) -> Table:
        progress = self.progress[table]
        earlier_s = np.fmax.accumulate(np.r_[progress.last_s, block.time_s])[:-1]
        kept = np.flatnonzero(block.time_s > earlier_s)
        if not len(kept):
            progress.lost_since += len(block)
            return block.rows(kept)
        times_s = np.r_[progress.last_s, block.time_s[kept]]
        skipped = np.diff(kept, prepend=-1 - progress.lost_since) - 1
        for at in np.flatnonzero(skipped):
            progress.holes.append((float(times_s[at]), float(times_s[at + 1]), int(skipped[at])))
        if table == "records":
            self._jumps_s += find_gaps(times_s[np.isfinite(times_s)], self._header.interval_s)
        progress.last_s, progress.lost_since = float(times_s[-1]), len(block) - 1 - int(kept[-1])
        return block.rows(kept)

    def events(self, known: Sequence[Event | None]) -> list[Event]:
        """Return the log. An event that is lost keeps its place, since others cite numbers."""
        sources = (each.events(self._header) for each in (self._file, self._journal, self._copy))
        events: list[Event] = []
        for number, copies in enumerate(zip_longest(known, *sources)):
            if not (event := next(filter(None, copies), None)):
                event = Lost(time_s=events[-1].time_s if events else 0.0)
                self._lost_events.append(number)
            events.append(event)
        self._gap_ends_s = [event.time_s for event in events if isinstance(event, Gap)]
        return events

    def _holes(self, table: str) -> Iterator[tuple[float, float, int]]:
        """Yield from when until when rows are lost, and how many."""
        progress, step_s = self.progress[table], self._header.interval_s
        for after_s, before_s, count in progress.holes:
            yield max(after_s + step_s, 0), before_s, count
        if count := progress.lost_since:
            from_s = max(progress.last_s + step_s, 0)
            yield from_s, from_s + count * step_s, count

    def gaps(self, events: Sequence[Event]) -> list[Event]:
        """Return the gaps that the log lacks: of lost records, and those that were lost."""
        logged = [(event.from_s, event.time_s) for event in events if isinstance(event, Gap)]
        spans = {(from_s, to_s) for from_s, to_s, _ in self._holes("records")}
        for after_s, before_s in self._jumps_s:
            if not any(after_s < to_s <= before_s for _, to_s in logged):
                spans.add((after_s + self._header.interval_s, before_s))
        why = (cause(Why.DAMAGE),)
        return [Gap(from_s=from_s, time_s=to_s, causes=why) for from_s, to_s in sorted(spans)]

    def losses(self) -> list[Cause]:
        """Return what was in neither."""
        found = [
            cause(Why.LOST_RECORDS, count=count, from_s=from_s, to_s=to_s)
            for from_s, to_s, count in self._holes("records")
        ]
        found += [
            cause(Why.LOST_FORECASTS, count=count, from_s=from_s)
            for from_s, _, count in self._holes("forecasts")
        ]
        if self._lost_events:
            found.append(cause(Why.LOST_EVENTS, numbers=json.dumps(self._lost_events)[1:-1]))
        return [*found, *self._blanks]
