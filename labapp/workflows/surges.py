"""Hourly surge levels for the window: where the hours come from, and what a model says of them."""

from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labapp.core import UserError
from labapp.session import is_session
from labapp.testlog import Header

if TYPE_CHECKING:  # these load pandas, which would slow the window's start
    from labapp.research.surges.classifier import Classifier
    from labapp.research.surges.hours import Hours

_LISTED_HOURS = 6


def read_hours(path: Path, position: int, weather: str, dates: Any) -> "Hours":
    """Return the hours of a table, or of a session's insulator beside a weather file."""
    from labapp.formats.readers.pieces import Options
    from labapp.research.surges import hours

    if not is_session(path):
        return hours.read_hours(path, Options(dates=dates))
    station = hours.read_weather(Path(weather), Options(dates=dates)) if weather else None
    return hours.session_hours(path, position, None, station)


def finished_hours(hours: "Hours", header: Header, finished: int) -> "Hours":
    """Return a test's first hours."""
    from labapp.research.surges.hours import Hours, first_hour

    end = first_hour(header) + timedelta(hours=finished)
    if not len(past := hours.table[hours.table.index < end]):
        raise UserError("No hour has finished yet.")
    return Hours(past, hours.simulated)


def explain_hours(hours: "Hours", model: Path) -> "tuple[Hours, str]":
    """Classify hours, and say which are worse than the weather explains."""
    classifier = _load(model, model.stat().st_mtime_ns if model.is_file() else None)
    classified = classifier.classify(hours)
    if not len(worse := classified.table.index[classified.table["unexplained"] == 1]):
        return classified, "The weather explains every hour."
    latest = ", ".join(f"{hour:%d %b %H:%M}" for hour in worse[-_LISTED_HOURS:])
    text = f"{len(worse)} hours are worse than the weather explains, the latest {latest}."
    return classified, text


@lru_cache(maxsize=1)
def _load(model: Path, _written_ns: int | None) -> "Classifier":
    from labapp.research.surges.classifier import Classifier

    return Classifier.load(model)
