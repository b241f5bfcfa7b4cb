"""The mounted specimens' totals and the chamber's conditions, up to the cursor."""

import math
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from labapp.core import CONDITIONS, UserError, totals
from labapp.core.totals import Totals
from labapp.session import open_session

_BLOCK_RECORDS = 2**16
_REST_S = 0.4


class Counted(NamedTuple):
    """What the first `records` give for the specimens mounted since `mounted_s`."""

    records: int
    mounted_s: tuple[float, ...]
    totals: list[Totals]
    conditions: dict[str, float]  # in the last of them


class RunningTotals(threading.Thread):
    """Keeps only the sums, so going back in a replay makes it count again from the start."""

    def __init__(self, path: Path) -> None:
        super().__init__(name="totals", daemon=True)
        self._path, self._closing = path, threading.Event()
        self._wanted: tuple[int, tuple[float, ...]] = (0, ())
        self._latest: Counted | None = None

    def at(self, count: int, mounted_s: tuple[float, ...]) -> Counted | None:
        """Ask for these, and return the latest that holds nothing later and no other specimen's."""
        self._wanted, latest = (count, mounted_s), self._latest
        return (
            latest if latest and latest.records <= count and latest.mounted_s == mounted_s else None
        )

    def close(self) -> None:
        """Stop reading."""
        self._closing.set()
        self.join()

    def run(self) -> None:
        so_far = Counted(0, (), [], {})
        while not self._closing.is_set():
            count, mounted_s = self._wanted
            if mounted_s != so_far.mounted_s or count < so_far.records:
                so_far = Counted(0, mounted_s, [Totals() for _ in mounted_s], {})
            before = so_far.records
            if before < count:
                with suppress(UserError):  # the feed reports it
                    so_far = self._further(so_far, min(count, before + _BLOCK_RECORDS))
            if so_far.records == count:
                self._latest = so_far
            if so_far.records - before < _BLOCK_RECORDS:
                self._closing.wait(_REST_S)

    def _further(self, so_far: Counted, stop: int) -> Counted:
        with open_session(self._path) as session:
            records = session.records(totals.COLUMNS, so_far.records, stop)
            count = so_far.records + len(records)
            last = session.records(["time_s", *CONDITIONS], max(count - 1, 0), count)
        sums = [replace(each) for each in so_far.totals]
        for position, (own, from_s) in enumerate(zip(sums, so_far.mounted_s, strict=True), 1):
            own.add(records, position, from_s, math.inf)
        read = {n: float(last[n][0]) for n in CONDITIONS if n in last.columns and len(last)}
        conditions = {name: value for name, value in read.items() if not math.isnan(value)}
        return Counted(count, so_far.mounted_s, sums, conditions)
