"""The state of a test: a pure function of its log and of how far its records have come.

The recorder, the window, the report, the command line and the API all ask this. They go through
the events only to list them.
"""

import re
from collections.abc import Iterable

from labapp.rig import AlarmSettings, Specimen
from labapp.testlog import entries
from labapp.testlog.alarms import Alarm, AlarmList
from labapp.testlog.clocks import EnergisedClock, Span, Stops, WallClock
from labapp.testlog.codes import Phase
from labapp.testlog.entries import Entry, SalinityStep
from labapp.testlog.events import Event, HighestPulse
from labapp.testlog.flashovers import Flashovers
from labapp.testlog.header import Header
from labapp.testlog.positions import Position
from labapp.testlog.sentences import phrase, refusal
from labapp.testlog.specimens import Mount, Outcome, mounts_of


class TestState:
    """Give it the events in the order they were logged, and the time of the last record."""

    __test__ = False  # despite its name, pytest is not to run it

    def __init__(self, header: Header, events: Iterable[Event] = (), sealed: bool = False) -> None:
        """A `sealed` test has ended, even if it is an import whose log does not say so."""
        self.header = header
        self.phase = Phase.ENDED if sealed else Phase.RECORDING
        self.rig, self.calibration = header.rig, header.calibration  # as now in force
        self.plan = entries.Planned()
        self.last_pause: entries.Paused | None = None
        self.steps: list[entries.StepBegun | entries.StepSkipped] = []  # of the procedure
        self.highest_pulses: dict[int, HighestPulse] = {}  # by the index of their steps
        self.events: list[Event] = []
        self.corrected: set[int] = set()  # the numbers of the entries that no longer stand
        self.positions = {position: Position() for position in range(1, len(header.names) + 1)}
        self.flashovers = Flashovers()
        self.alarms = AlarmList(self.flashovers)
        self.wall_clock = WallClock(header.started)
        self.energised_clock = EnergisedClock()
        self.last_s = 0.0  # of the last record
        self.end_s = 0.0  # where that record ends
        self._logbook: dict[int, Entry] = {}  # the entries that stand, by number
        self._mounts: dict[int, list[Mount]] = {}  # as last worked out from those
        self._obeyed: set[str] = set()
        self.feed(events)

    def feed(self, events: Iterable[Event]) -> list[Alarm]:
        """Take the next events, and return the alarms that they raise."""
        before = len(self.alarms.all)
        for event in events:
            number = len(self.events)
            self.events.append(event)
            if isinstance(event, Entry):
                self._enter(event, number)
            elif isinstance(event, HighestPulse):
                self.highest_pulses[event.step_index] = event
            if event.position in self.positions:
                self.positions[event.position].take(event)
            self.flashovers.take(event)
            self.alarms.take(event, number)
            self.wall_clock.take(event)
            self.energised_clock.take(event)
        return self.alarms.all[before:]

    def reach(self, last_s: float) -> None:
        """Take the time of the last record."""
        self.last_s, self.end_s = last_s, last_s + self.header.interval_s

    def _enter(self, entry: Entry, number: int) -> None:
        self._obeyed.add(entry.command_id)
        self._mounts.clear()
        if entry.corrects is not None:
            self.corrected.add(entry.corrects)
            self._logbook.pop(entry.corrects, None)
        match entry:
            case entries.SettingsChanged():
                self.rig, self.calibration = entry.rig, entry.calibration
            case entries.Planned():
                self.plan = entry
            case entries.StepBegun() | entries.StepSkipped():
                self.steps.append(entry)
            case entries.Ended():
                self.phase = Phase.ENDED
            case entries.Paused() if self.phase is not Phase.ENDED:
                self.phase, self.last_pause = Phase.PAUSED, entry
            case entries.Resumed() if self.phase is not Phase.ENDED:
                self.phase = Phase.RECORDING
            case _ if isinstance(entry, entries.LogbookEntry):
                self._logbook[number] = entry

    @property
    def ended(self) -> bool:
        """Whether recording has stopped for good."""
        return self.phase is Phase.ENDED

    @property
    def energised_s(self) -> float:
        """The test's main clock."""
        return self.energised_clock.reading_s(self.end_s)

    @property
    def alarm_settings(self) -> AlarmSettings:
        """Those now in force, or for an import the defaults."""
        return self.rig.alarms if self.rig else AlarmSettings()

    @property
    def logbook(self) -> list[Entry]:
        """The logbook entries that have been neither corrected nor withdrawn, as they were made."""
        return list(self._logbook.values())

    @property
    def salinity_steps(self) -> list[SalinityStep]:
        """In order of time: those that were logged, and those that the procedure's steps set."""
        logged = [entry for entry in self._logbook.values() if isinstance(entry, SalinityStep)]
        steps: list[SalinityStep] = []
        for entry in self.steps:
            if not (isinstance(entry, entries.StepBegun) and (new := entry.step.salinity_kg_m3)):
                continue
            if steps and steps[-1].salinity_kg_m3 == new:
                # A reading since then is the better figure, unless it called for a correction.
                since = [each for each in logged if steps[-1].time_s <= each.time_s < entry.time_s]
                last = max(since, key=lambda each: each.time_s, default=steps[-1])
                procedure = self.header.procedure
                if not (procedure and procedure.salinity_is_outside(last.salinity_kg_m3, new)):
                    continue
            steps.append(SalinityStep(time_s=entry.time_s, salinity_kg_m3=new, by=entry.by))
        return sorted([*steps, *logged], key=lambda step: step.time_s)

    @property
    def set_kv(self) -> float | None:
        """The voltage that there should be now: 0 if a step has it off, and None if unknown."""
        for entry in reversed(self.steps):
            if isinstance(entry, entries.StepBegun):
                return entry.step.voltage_kv or 0.0
        return self.rig.voltage_kv if self.rig else self.header.wiring.test_kv

    def salinity_at(self, time_s: float) -> float | None:
        """Return the salinity in force at a time, in kg/m³."""
        earlier = [step for step in self.salinity_steps if step.time_s <= time_s]
        return earlier[-1].salinity_kg_m3 if earlier else None

    def can_be_corrected(self, number: int) -> bool:
        """Whether an event is an entry that can still be corrected."""
        return isinstance(self._logbook.get(number), entries.Correctable)

    def can_be_withdrawn(self, number: int) -> bool:
        """Whether an event is an entry that can still be withdrawn."""
        return isinstance(self._logbook.get(number), entries.Withdrawable)

    def has_obeyed(self, command_id: str) -> bool:
        """Whether a command is already in the log."""
        return command_id in self._obeyed

    def name(self, position: int) -> str:
        """Return a position's name."""
        return self.header.names[position - 1] if position else "Chamber"

    def check_position(self, position: int, chamber: bool) -> None:
        """Raise UserError unless the test has a position, or it is 0 and the `chamber` will do."""
        if not (position in self.positions or (chamber and position == 0)):
            raise refusal("no such position", positions=len(self.positions))

    def position_of(self, typed: str) -> int:
        """Return the position that somebody means by a name or a number, or raise UserError.

        A test counts only the positions in use, so its third need not be "Insulator 3".
        """
        typed = typed.strip().casefold()
        counted = [p for p in (0, *self.positions) if str(p) == typed]
        if typed.isdecimal() and self.header.sheet.specimens:  # only a sheet leaves positions out
            named = [p for p in self.positions if re.fullmatch(rf"\D+{typed}", self.name(p))]
        else:
            named = [p for p in self.positions if self.name(p).casefold() == typed]
        if counted and named and counted[0] not in named:
            one, other = self.name(named[0]), self.name(counted[0])
            raise refusal("which position", typed=typed, named=one, counted=other)
        if not (counted or len(named) == 1):
            raise refusal("no such position", positions=len(self.positions))
        return (counted or named)[0]

    def signature(self, event: Event) -> str:
        """Return who made an entry and when, or nothing if no person did."""
        if not (isinstance(event, Entry) and (event.by or event.entered_at)):
            return ""
        entered = self.wall_clock.text(event.entered_at)
        return phrase("signature", by=event.by, entered=entered, later=event.later)

    def mounts(self, position: int) -> list[Mount]:
        """Return the specimens that a position has had. The last is there now."""
        if position not in self._mounts:
            self._mounts[position] = self.mounts_without(position, None)
        return self._mounts[position]

    def mounts_without(self, position: int, entry: Entry | None) -> list[Mount]:
        """Return the same as if an entry had not been made."""
        first = self.header.sheet.specimens.get(self.name(position), Specimen())
        return mounts_of(position, first, [each for each in self.logbook if each is not entry])

    def mount_at(self, position: int, time_s: float) -> Mount:
        """Return the specimen that was on a position at a time."""
        return next(mount for mount in self.mounts(position) if mount.holds(max(time_s, 0)))

    def mount_of(self, entry: Entry) -> Mount:
        """Return the specimen that an entry on a position is about."""
        mounts = self.mounts(entry.position)
        named = [mount for mount in mounts if mount.id and mount.id == entry.specimen_id]
        return (named or [m for m in mounts if m.came_before(entry, self.header.interval_s)])[-1]

    def mount_of_serial(self, position: int, serial: str) -> Mount:
        """Return the specimen that somebody means by a serial, or raise UserError."""
        mounts = self.mounts(position)
        for mount in reversed(mounts):
            if mount.has_serial(serial):
                return mount
        listed = ", ".join(filter(None, (mount.specimen.serial for mount in mounts)))
        raise refusal("no such serial", name=self.name(position), serial=serial, listed=listed)

    def subject(self, entry: Entry) -> str:
        """Return an entry's position, with the serial of the specimen if that is known."""
        serial = self.mount_of(entry).specimen.serial if entry.position else ""
        return phrase("subject", name=self.name(entry.position), serial=serial)

    def outcomes(self) -> list[Outcome]:
        """Return every specimen's outcome, by position and then in order of time."""
        return [self.outcome(m) for position in self.positions for m in self.mounts(position)]

    def outcome(self, mount: Mount) -> Outcome:
        """Return what became of a specimen."""
        position, unsettled = mount.position, self.flashovers.unsettled
        return Outcome(
            mount,
            min(mount.until_s, self.end_s),
            Stops([*self.energised_clock.stopped, *self._without_current(position)]),
            [case for case in self.flashovers.standing(position) if mount.holds(case.at_s)],
            [c for c in unsettled if c.position in (0, position) and mount.holds(c.at_s)],
            [
                e
                for e in self._logbook.values()
                if e.position == position and self.mount_of(e) == mount
            ],
        )

    def _without_current(self, position: int) -> list[Span]:
        """A record stands for the time until the next one."""
        step_s = self.header.interval_s
        return [
            (span.after_s if span.flashed else span.after_s + step_s, span.until_s + step_s)
            for span in self.positions[position].dead_spans
        ]
