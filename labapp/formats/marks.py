"""The phrases of an export's events that an import recognises."""

import re

BETWEEN = " ¦ "  # several events in one cell
EXPORTED = "Exported by labapp"
SIMULATED = "SIMULATED data"
_FLASHOVER = re.compile(r"Flashover of (.*?)(?:, (\d+(?:\.\d+)?) s into this record)?", re.DOTALL)
_CLIPPED = "At least, as the input clipped: "


def flashover(name: str, late_s: float) -> str:
    """Return the event at the record in which an insulator flashed over."""
    return f"Flashover of {name}" + (f", {late_s:.3f} s into this record" if late_s >= 5e-4 else "")


def flashed_over(text: str) -> tuple[str, float] | None:
    """Return the name in such an event, and how long after the record's time it was."""
    found = _FLASHOVER.fullmatch(text)
    return (found[1], float(found[2] or 0)) if found else None


def clipped(name: str) -> str:
    """Return the mark on a record whose true current was higher than its value."""
    return f"{_CLIPPED}{name}"


def was_clipped(text: str) -> str | None:
    """Return the name in such a mark."""
    return text.removeprefix(_CLIPPED) if text.startswith(_CLIPPED) else None


def never_a_formula(text: str) -> str:
    """Return a CSV heading that a spreadsheet takes as text."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
