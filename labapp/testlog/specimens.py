"""Which specimen was mounted where and when, and what became of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from labapp.rig import Specimen
from labapp.testlog.clocks import Stops
from labapp.testlog.entries import Described, Entry, Replaced
from labapp.testlog.flashovers import Case
from labapp.testlog.sentences import phrase

FIRST_SPECIMEN = "first"  # the id of the one that a position began with


@dataclass(frozen=True)
class Mount:
    """One specimen on one position, from a test time until the next is mounted."""

    position: int
    id: str  # it stays the same when its replacement is corrected
    specimen: Specimen
    from_s: float = 0.0
    until_s: float = math.inf
    replacement: Replaced | None = None  # that put it there

    def holds(self, time_s: float) -> bool:
        """Whether it was mounted at a time."""
        return self.from_s <= time_s < self.until_s

    def has_serial(self, serial: str) -> bool:
        """Whether it is the one that somebody means by a serial."""
        return bool(serial.strip()) and self.specimen.serial.casefold() == serial.strip().casefold()

    def came_before(self, entry: Entry, interval_s: float) -> bool:
        """Whether it had been mounted by the time of an entry.

        Test time stands while nothing is recorded, so there the clock decides.
        """
        mounted = self.replacement
        if mounted and mounted.own_clock and entry.own_clock:
            by_the_clock = mounted.happened_at or entry.happened_at
            if by_the_clock and abs(entry.time_s - self.from_s) <= interval_s:
                return mounted.own_clock <= entry.own_clock
        return self.from_s <= max(entry.time_s, 0)


def _order(entry: Entry) -> tuple[float, float]:
    return entry.time_s, entry.own_clock.timestamp() if entry.own_clock else 0.0


def mounts_of(position: int, first: Specimen, standing: Sequence[Entry]) -> list[Mount]:
    """Return a position's specimens in order of time, from the entries that stand."""
    own = [entry for entry in standing if entry.position == position]
    # Of two replacements at one time, the first was never energised, but it was mounted.
    replacements = sorted((e for e in own if isinstance(e, Replaced)), key=_order)
    mounts = [Mount(position, FIRST_SPECIMEN, first)]
    for each in replacements:
        mounts[-1] = replace(mounts[-1], until_s=each.time_s)
        mounts.append(
            Mount(position, each.specimen_id, each.specimen, each.time_s, replacement=each)
        )
    latest = {e.specimen_id: e.specimen for e in own if isinstance(e, Described | Replaced)}
    return [replace(mount, specimen=latest.get(mount.id, mount.specimen)) for mount in mounts]


@dataclass(frozen=True)
class Outcome:
    """A specimen's own part of the test."""

    mount: Mount
    end_s: float  # when it was replaced, or the records end
    stops: Stops  # when its position was not energised
    flashovers: list[Case]
    unsettled: list[Case]
    entries: list[Entry]  # those that stand, and are about it

    @property
    def flashovers_s(self) -> list[float]:
        """When it flashed over."""
        return [case.at_s for case in self.flashovers]

    @property
    def energised_s(self) -> float:
        """Its exposure: the time for which it was recorded, under voltage and carrying current."""
        return self.energised_until_s(self.end_s)

    def energised_until_s(self, time_s: float) -> float:
        """Return its exposure up to a test time."""
        reading_s = self.stops.reading_s
        return max(round(reading_s(time_s) - reading_s(self.mount.from_s), 6), 0.0)

    def plain(self) -> dict[str, object]:
        """Return it as plain values, with None for what was not given."""
        mount = self.mount
        return {
            "position": mount.position,
            **{name: value or None for name, value in mount.specimen},
            "from_s": mount.from_s,
            "until_s": None if math.isinf(mount.until_s) else mount.until_s,
            "energised_s": self.energised_s,
            "flashovers_s": self.flashovers_s,
        }

    def flashover_sentence(self, case: Case) -> str:
        """Return one of its flashovers in words."""
        energised_s = self.energised_until_s(case.at_s)
        return phrase("flashed over", at_s=case.at_s, energised_s=energised_s)

    def doubts(self) -> list[str]:
        """Return its possible flashovers in words."""
        return [phrase("unsettled", at_s=case.at_s) for case in self.unsettled]

    def sentences(self) -> list[str]:
        """Return what became of it."""
        found = [*map(self.flashover_sentence, self.flashovers), *self.doubts()]
        return found or [phrase("withstood", energised_s=self.energised_s)]
