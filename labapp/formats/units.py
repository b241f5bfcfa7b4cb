"""Units and durations as people write them."""

import math
import re
from datetime import datetime

from labapp.core import UserError

MILLIAMPERES = {"A": 1e3, "mA": 1.0, "µA": 1e-3}
SECONDS = {"ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86_400.0}

_SPELLINGS = {
    "A": "a amp amps ampere amperes",
    "mA": "ma milliamp milliamps milliampere milliamperes",
    "µA": "ua µa microamp microamps microampere microamperes",
    "V": "v volt volts",
    "kV": "kv",
    "ms": "ms",
    "s": "s sec secs second seconds seg",
    "min": "min mins minute minutes",
    "h": "h hr hrs hour hours",
    "d": "d day days",
}
_UNITS = {word.casefold(): unit for unit, words in _SPELLINGS.items() for word in words.split()}
_BRACKETED = re.compile(r"(.*?)\s*[(\[\uff08]([^()\[\]]+)[)\]\uff09]")
# In brackets, a number or a word is a label, as in "Pin (glass)", unless it is one of these units.
_LABEL = re.compile(
    r"(?!(m?bar|psi|[hk]pa|deg ?[cf]?|ppm|k?ohms?|rpm|mph)$)([^\W\d]{3}[\w ]*|\d+)", re.I
)
_SUFFIXED = re.compile(r"(.+?)\s*[_/ ,]\s*([^\W\d_]+)")


def known_unit(text: str) -> str | None:
    """Return our spelling of a unit of current, voltage or time.

    >>> known_unit("UA"), known_unit("mA rms"), known_unit("°C")
    ('µA', 'mA', None)
    """
    return _UNITS.get(text.casefold().replace(" ", "").removesuffix("rms"))


def split_unit(heading: str) -> tuple[str, str | None]:
    """Return the name and the unit in a column's heading.

    >>> [split_unit(h) for h in ("I1 [mA]", "time_s", "Phase A", "Air (°C)")]
    [('I1', 'mA'), ('time', 's'), ('Phase A', None), ('Air', '°C')]
    """
    if found := _BRACKETED.fullmatch(heading):
        if not known_unit(found[2]) and _LABEL.fullmatch(found[2]):
            return heading, None
        return found[1] or heading, known_unit(found[2]) or found[2].strip()
    if found := re.fullmatch(r"(volts?|amps?)[_ ]?\d+", heading, re.I):  # as oscilloscopes write
        return heading, found[1]
    found = _SUFFIXED.fullmatch(heading)
    # A single last letter is more often a label, as in "Insulator A", than a unit.
    if found and (len(found[2]) > 1 or found[2] in "sh") and (unit := known_unit(found[2])):
        return found[1], unit
    return heading, None


def parse_number(text: str, what: str) -> float:
    """Return a number that somebody typed, with a decimal point or a decimal comma.

    >>> parse_number(" 0,125 ", "Current"), parse_number("1.2e3", "Current")
    (0.125, 1200.0)
    """
    plain = re.sub(r"\s", "", text)
    if not plain:
        raise UserError(f"{what}: type a number.")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", plain):
        point, whole = plain.replace(",", "."), plain.replace(",", "")
        raise UserError(f"{what}: {plain} could be {point} or {whole}. Type one of those.")
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?", plain):
        raise UserError(f"{what}: {text!r} is not a number.")
    return float(plain.replace(",", "."))


def parse_moment(text: str, option: str) -> datetime:
    """Return a date and time that somebody typed, year first."""
    try:
        return datetime.fromisoformat(text.strip())
    except ValueError:
        raise UserError(
            f"{option} {text!r} is not a date and time like 2022-04-18 08:00."
        ) from None


def parse_test_time(text: str, option: str) -> float:
    """Return the seconds in h:mm, h:mm:ss or a duration.

    >>> [parse_test_time(text, "--from") for text in ("1:30", "90m", "0")]
    [5400.0, 5400.0, 0.0]
    """
    if found := re.fullmatch(r"(\d+):([0-5]\d)(?::([0-5]\d))?", text.strip()):
        return 3600.0 * int(found[1]) + 60 * int(found[2]) + int(found[3] or 0)
    return 0.0 if re.fullmatch(r"0+ ?[a-z]*", text.strip()) else parse_duration(text, option)


def parse_duration(text: str, option: str) -> float:
    """Return the seconds in a duration. A bare number is seconds.

    >>> parse_duration("1h30m", "--duration"), parse_duration("0,5 s", "--interval")
    (5400.0, 0.5)
    """
    part = r"(\d+(?:[.,]\d*)?|\.\d+)\s*([a-z]*)\s*"
    lowered = text.strip().lower()
    total_s = math.nan
    if len(lowered) < 30 and re.fullmatch(r"(?:[\d.,]+\s*[a-z]+\s*)+|[\d.,]+", lowered):
        parts = re.findall(part, lowered)
        units = [{"m": "min", "": "s"}.get(unit) or known_unit(unit) for _, unit in parts]
        if not re.search(r"[.,]\d*[.,]|(?<![\d.,])[1-9]\d{0,2},\d{3}(?!\d)", lowered):
            total_s = sum(
                float(number.replace(",", ".")) * SECONDS.get(unit or "", math.nan)
                for (number, _), unit in zip(parts, units, strict=True)
            )
    if not total_s > 0:
        raise UserError(
            f"{option} {text!r} is not a length of time. Write it like 1s, 90m or 1h30m."
        )
    return total_s
