"""The fog, the specimens in it, and what befalls them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from labapp_drivers.simulated.mishaps import (
    Drawn,
    Kind,
    Mishap,
    Schedule,
    draw_ending,
    draw_ramp,
    draw_reclosing_s,
)
from labapp_drivers.simulated.specimen import Second, Specimen
from labapp_drivers.simulated.supply import ShortCircuit, Spell, Supply

_WEAKEST_KG_M3, _STRONGEST_KG_M3 = 9.0, 400.0
_MOST_FLASHOVERS = 4  # then the specimen is isolated, or it would trip the test for ever
_ARC_LEFT = (0.2, 0.9)  # of the critical length, since a flashover dries only part of the film
_SETTLING_S = 6 * 3600  # by then every specimen that is too weak for the fog has failed
_LEAP_S = 24 * 3600  # short enough that mishaps that are over do not pile up
_LOOK_AHEAD_S = 2  # a short circuit that starts in this second is over by the end of the next


@dataclass(frozen=True)
class Programme:
    """The test that the chamber runs."""

    voltage_kv: float
    mains_hz: float
    salinity_kg_m3: Sequence[float]  # one per step; the last is held
    step_s: float
    voltage_on_s: float = 0.0
    trip_s: int = 0  # how long the supply stays off after a flashover
    sudden_share: float = 0.0  # of the specimens, which fail with no precursor
    mishaps: bool = True


class Order(NamedTuple):
    """What an operator has set. From the first order on, the programme's own steps do not run."""

    voltage_kv: float | None  # None is off
    salinity_kg_m3: float | None = None  # None leaves the fog as it is
    wash: bool = False
    trips: bool = False  # a flashover then leaves the supply off until the next order


class Flashover(NamedTuple):
    """A short circuit across a specimen."""

    position: int  # from 1
    start_s: float
    length_s: float


class Cut(NamedTuple):
    """A time for which no current reaches a position's shunt."""

    position: int
    start_s: float
    end_s: float


class Chamber:
    """Steps every specimen through the programme, a second at a time."""

    def __init__(self, programme: Programme, insulators: int, seed: int) -> None:
        self.programme = programme
        self.time_s = 0
        self.flashovers: list[Flashover] = []  # the truth, for tests
        self.supply = Supply()
        self.supply.spells.append(Spell(0, programme.voltage_on_s))
        self.cuts: list[Cut] = []
        self.pulses: list[Drawn] = []
        self._mishaps: list[Mishap] = []
        self._order: Order | None = None
        self._wash_from_s = self._wash_until_s = 0.0
        # A trip begins and ends within a second, but a surface rests for whole seconds.
        self._reclosed_s = 0.0
        self._resting_until_s = 0.0
        # Streams of their own, so that drawing from them leaves the specimens' stories alone.
        self._flashover_random = Random(f"flashovers {seed}")
        self._schedule = (
            Schedule(Random(f"mishaps {seed}"), insulators, programme.voltage_on_s)
            if programme.mishaps
            else None
        )
        random = Random(seed)
        # One specimen from each band of strength, so that a set has weak ones and survivors.
        ranks = random.sample(range(insulators), insulators)
        span = _STRONGEST_KG_M3 / _WEAKEST_KG_M3
        self.specimens = [
            Specimen(
                Random(random.getrandbits(64)),
                _WEAKEST_KG_M3 * span ** ((rank + random.random()) / insulators),
                random.random() < programme.sudden_share,
                programme.voltage_kv,
                programme.mains_hz,
            )
            for rank in ranks
        ]
        self._look_ahead()

    @property
    def mishaps(self) -> list[Mishap]:
        """The truth, for tests: the mishaps that have begun, in order."""
        begun = [mishap for mishap in self._mishaps if mishap.start_s <= self.time_s]
        return sorted(begun, key=lambda mishap: mishap.start_s)

    @property
    def salinity_kg_m3(self) -> float:
        """The salinity of the fog now."""
        if self._order and self._order.salinity_kg_m3:
            return self._order.salinity_kg_m3
        steps = self.programme.salinity_kg_m3
        return steps[min(int(self.time_s // self.programme.step_s), len(steps) - 1)]

    @property
    def collected_ml_h(self) -> float:
        """What a vessel among the specimens would have collected."""
        return round(1.75 + 0.15 * math.sin(self.time_s / 500_000), 2)

    def follow(self, order: Order) -> None:
        """Do as an operator has set. Washes are theirs from now on, and they check the leads."""
        self._order = order._replace(salinity_kg_m3=order.salinity_kg_m3 or self.salinity_kg_m3)
        self.supply.setting = (order.voltage_kv or 0) / self.programme.voltage_kv
        self.supply.spells = [spell for spell in self.supply.spells if spell.end_s < math.inf]
        self.cuts = [cut for cut in self.cuts if not self.specimens[cut.position - 1].connected]
        self._resting_until_s = min(self._resting_until_s, math.ceil(self._reclosed_s))

    def leap_to(self, time_s: int) -> None:
        """Go on at a later time, with the surfaces as they are."""
        while self.time_s < time_s:
            self.time_s = min(self.time_s + _LEAP_S, time_s)
            self._forget()
            self._look_ahead()

    def conditions(self) -> dict[str, float]:
        """Return what the chamber's instruments would read now."""
        day = math.sin(2 * math.pi * self.time_s / 86_400)
        water_c = 20 + 1.5 * day
        conductivity_us_cm = 1950 * self.salinity_kg_m3**0.9 * (1 + 0.022 * (water_c - 20))
        return {
            "conductivity_us_cm": conductivity_us_cm,
            "water_c": water_c,
            "air_c": 22 + 3 * day,
            "humidity_percent": 99 - 35 * math.exp(-self.time_s / 200),
            "pressure_bar": 4.0,
            "flow_ml_s": 15.0,
            "meter_kv": self.programme.voltage_kv * self.supply.share_at(self.time_s),
        }

    def skip(self, seconds: int) -> None:
        """Advance unseen. Hours after the last step the surfaces have settled, so that is leapt."""
        end_s = self.time_s + seconds
        settled_s = len(self.programme.salinity_kg_m3) * self.programme.step_s + _SETTLING_S
        while self.time_s < min(end_s, settled_s):
            self.step()
        self.leap_to(end_s)

    def step(self) -> list[Second]:
        """Return what flows through each specimen in the next second."""
        now_s = self.time_s
        self._forget()
        if self._wash_from_s <= now_s < self._wash_until_s or (self._order and self._order.wash):
            for specimen in self.specimens:
                specimen.wash()
        live_from_s = max(now_s, self._reclosed_s)
        share = 0.0 if now_s < self._resting_until_s else self.supply.share_at(live_from_s)
        fog_kg_m3, cut_off = self.salinity_kg_m3, self._cut_off(now_s)
        seconds = [
            specimen.step(fog_kg_m3, 0.0 if position in cut_off else share)
            for position, specimen in enumerate(self.specimens, start=1)
        ]
        failed = [n for n, second in enumerate(seconds, start=1) if second.flashover]
        for position in [n for n in failed if self._about_to_go_dead(n)]:
            failed.remove(position)
            seconds[position - 1] = seconds[position - 1]._replace(flashover=False)
        if failed:
            self._flash_over(failed, live_from_s)
        self.time_s += 1
        self._look_ahead()
        return seconds

    def _forget(self) -> None:
        self.supply.forget(self.time_s)
        self.cuts = [cut for cut in self.cuts if cut.end_s > self.time_s]
        self.pulses = [drawn for drawn in self.pulses if drawn.mishap.end_s > self.time_s]

    def _cut_off(self, time_s: float) -> set[int]:
        return {cut.position for cut in self.cuts if cut.start_s <= time_s < cut.end_s}

    def _about_to_go_dead(self, position: int) -> bool:
        """Whether a wash or a breaking lead would hide a flashover that the truth lists."""
        soon_s = self.time_s + _LOOK_AHEAD_S
        return self.time_s < self._wash_until_s or position in self._cut_off(soon_s)

    def _look_ahead(self) -> None:
        if self._schedule:
            for drawn in self._schedule.due(self.time_s + _LOOK_AHEAD_S):
                if not self._goes_unseen(drawn.mishap):
                    self._arrange(drawn)

    def _goes_unseen(self, mishap: Mishap) -> bool:
        if self._order and mishap.kind in (Kind.WASH, Kind.RAMP, Kind.OPEN_LEAD):
            return True
        if mishap.position and not self.specimens[mishap.position - 1].connected:
            return True
        dead = self.supply.share_at(mishap.start_s) == 0
        dead |= mishap.position in self._cut_off(mishap.start_s)
        return dead and mishap.kind in (Kind.DIP, Kind.PULSES)

    def _arrange(self, drawn: Drawn) -> None:
        kind, position, start_s, end_s = drawn.mishap
        self._note(drawn.mishap)
        if kind is Kind.PULSES:
            self.pulses.append(drawn)
        elif kind is Kind.OPEN_LEAD:
            self.cuts.append(Cut(position, start_s, end_s))
        elif kind is Kind.RAMP:
            self.supply.spells.append(Spell(start_s, end_s, rise_per_s=1 / (end_s - start_s)))
        else:
            self.supply.spells.append(Spell(start_s, end_s, drawn.voltage_share))
        if kind is Kind.WASH:
            self._wash_from_s, self._wash_until_s = start_s, end_s

    def _note(self, mishap: Mishap) -> None:
        if self.programme.mishaps:
            self._mishaps.append(mishap)

    def _flash_over(self, positions: list[int], earliest_s: float) -> None:
        random = self._flashover_random
        starts_s = sorted(random.uniform(earliest_s, self.time_s + 1) for _ in positions)
        shorts = [
            ShortCircuit.drawn(random, position, start_s, self.programme.mains_hz)
            for position, start_s in zip(positions, starts_s, strict=True)
        ]
        self.supply.shorts += shorts
        self.flashovers += [Flashover(s.position, s.start_s, s.end_s - s.start_s) for s in shorts]
        if self._order and self._order.trips:
            self._resting_until_s = math.inf
            self.supply.spells.append(Spell(max(short.end_s for short in shorts), math.inf))
            return
        ending = draw_ending(random) if self.programme.mishaps else Kind.FUSE
        for short in shorts:
            self._end_arc(short, ending)
        last_end_s = max(short.end_s for short in self.supply.shorts)
        if self.programme.trip_s:
            self._trip(last_end_s, self.programme.trip_s)
        elif ending is Kind.TRIP:
            self._trip(last_end_s, draw_reclosing_s(random))
            for ramp in draw_ramp(random, self._reclosed_s):
                self._arrange(ramp)

    def _end_arc(self, short: ShortCircuit, ending: Kind) -> None:
        position, specimen = short.position, self.specimens[short.position - 1]
        count = sum(flashover.position == position for flashover in self.flashovers)
        if ending is Kind.FUSE or count >= _MOST_FLASHOVERS:
            specimen.connected = False
            self.cuts.append(Cut(position, short.end_s, math.inf))
            self._note(Mishap(Kind.FUSE, position, short.end_s, math.inf))
        elif ending is Kind.ARC_OUT and not self.programme.trip_s:
            specimen.shorten_arc(self._flashover_random.uniform(*_ARC_LEFT))
            self._note(Mishap(Kind.ARC_OUT, position, short.end_s, short.end_s))

    def _trip(self, start_s: float, length_s: int) -> None:
        self._reclosed_s = start_s + length_s
        self._resting_until_s = self.time_s + 1 + length_s
        self.supply.spells.append(Spell(start_s, self._reclosed_s))
        self._note(Mishap(Kind.TRIP, 0, start_s, self._reclosed_s))
