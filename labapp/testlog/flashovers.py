"""Which flashovers stand: those detected, unless the operator said otherwise, and those marked."""

from dataclasses import dataclass, replace

from labapp.testlog.entries import Verdict
from labapp.testlog.events import ArcEnded, Event, Flashover, PossibleFlashover

_MEASURED = {"length_s", "unfinished", "before_kv"}


def flashover_time_s(event: Event) -> float | None:
    """Return when the flashover, or the possible one, that an event tells of was."""
    if isinstance(event, Flashover):
        return event.flashover_s
    return event.at_s if isinstance(event, PossibleFlashover) else None


@dataclass(frozen=True)
class Case:
    """A flashover, a possible one, or one that was rejected."""

    position: int  # 0 if only the supply is known to have gone
    at_s: float
    found: Event  # what first told of it
    detected: bool = False
    verdict: Verdict | None = None  # the latest
    length_s: float | None = None
    unfinished: bool = False  # it may have lasted longer
    before_kv: float | None = None

    @property
    def stands(self) -> bool:
        """Whether it counts as a flashover."""
        if self.verdict:
            return self.verdict.verdict != "rejected" and self.position > 0
        return self.detected

    @property
    def unsettled(self) -> bool:
        """Whether it is only possible, and awaits a verdict."""
        return not (self.detected or self.verdict)


class Flashovers:
    """Every case so far, in the order it was found."""

    def __init__(self) -> None:
        self._cases: dict[tuple[int, float], Case] = {}

    @property
    def cases(self) -> list[Case]:
        """All of them."""
        return list(self._cases.values())

    @property
    def unsettled(self) -> list[Case]:
        """The possible flashovers that nobody, and no later evidence, has settled."""
        return [case for case in self._cases.values() if case.unsettled]

    def case(self, position: int, at_s: float) -> Case | None:
        """Return the case at exactly this time."""
        return self._cases.get((position, at_s))

    def standing(self, position: int) -> list[Case]:
        """Return a position's flashovers in order of time."""
        own = (case for case in self._cases.values() if case.position == position and case.stands)
        return sorted(own, key=lambda case: case.at_s)

    def times_s(self, position: int) -> list[float]:
        """Return when a position flashed over."""
        return [case.at_s for case in self.standing(position)]

    def take(self, event: Event) -> None:
        """Take the next event."""
        match event:
            case Flashover():
                measured = event.model_dump(include=_MEASURED)
                self._update(event, event.flashover_s, detected=True, **measured)
            case PossibleFlashover():
                self._update(event, event.at_s, **event.model_dump(include=_MEASURED))
            case ArcEnded() if self.case(event.position, event.at_s):
                self._update(event, event.at_s, **event.model_dump(include=_MEASURED))
            case Verdict(at_s=float(at_s)):
                self._update(event, at_s, verdict=event)
                # The operator has said which specimen it was.
                if chamber := self._cases.get((0, at_s)):
                    self._cases[0, at_s] = replace(chamber, verdict=event)

    def _update(self, event: Event, at_s: float, **changes: object) -> None:
        key = (event.position, at_s)
        case = self._cases.get(key) or Case(event.position, at_s, event)
        self._cases[key] = replace(case, **changes)  # type: ignore[arg-type]
