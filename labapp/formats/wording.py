"""The phrases of an export's events that an import recognises."""

BETWEEN = " ¦ "  # several events in one cell
EXPORTED = "Exported by labapp"
SIMULATED = "SIMULATED data"
_FLASHOVER = "Flashover of "


def flashover(name: str) -> str:
    """Return the event at the record in which an insulator flashed over."""
    return f"{_FLASHOVER}{name}"


def flashed_over(text: str) -> str | None:
    """Return the name in such an event."""
    return text.removeprefix(_FLASHOVER) if text.startswith(_FLASHOVER) else None


def never_a_formula(text: str) -> str:
    """Return a CSV heading that a spreadsheet takes as text."""
    return "'" * text.startswith(("=", "+", "-", "@")) + text
