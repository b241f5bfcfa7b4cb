"""A message that was worded for the command line, in the words of the window."""

import re

# In order: the first that matches a place has it.
_FIELDS = {
    r"Try --dates day-first": "Choose “Day first”",
    r"--dates day-first": "“Day first”",
    r"--dates month-first": "“Month first”",
    r"--decimal comma": "“1,5”",
    r"--decimal point": "“1.5”",
    r", as in --column 1=mA": " in the list above it",
    r"with --column( NAME=skip)?": "in the list above each",
    r", as in --unit mA": " under “Unit”",
    r", as in --interval 1s": " under “Time between rows”",
    r", as in --start '[^']*'": "",
    r" \(on the command line, with --with-voltage-on\)": "",
    r"name it with --date-column": "remove the others",
    r"Check them with `labapp backtest --rig`": "Try them in a replay",
    r"`labapp info` lists its columns": "The preview lists its columns",
    r"`labapp import`": "File > Open",
    r"(?:run )?`labapp recover \"[^`]*\"`": "File > Verify",
    r"Carry it on with `labapp record --resume`": "Open it and press Resume",
    r"run `labapp record --resume` on it": "open it and press Resume",
    r"`labapp surges table` makes (one|hourly rows)": "Choose a session instead",
    r"In labapp's folder run `uv sync --extra neural`.*": "Help > Manual says how to install it.",
    r"--column": "the list above the column",
    r"--dates": "“Dates”",
    r"--ignore-times": "“Ignore the file's own times”",
    r"--interval": "“Time between rows”",
    r"--rig": "the list of rigs",
    r"--sheet": "“Sheet”",
    r"--start": "“Began”",
    r"--unit": "“Unit”",
}


def for_window(text: str) -> str:
    """Return a message with the window's fields in the place of flags.

    >>> for_window("Give --interval, or leave it out with --column.")
    'Give “Time between rows”, or leave it out in the list above each.'
    """
    for pattern, field in _FIELDS.items():
        text = re.sub(pattern, field, text)
    return text
