"""What each column of a file is, from its unit and its name, or as the user says."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from labapp.core import CONDITIONS, QUANTITIES, UserError
from labapp.formats.readers.pieces import Column, Options
from labapp.formats.units import MILLIAMPERES, SECONDS, known_unit
from labapp.rig import Rig
from labapp.rig.hardware import Insulator

# What `--column NAME=ROLE` takes, and its meaning in the window's words.
ROLES = {
    "mA": "Current in mA",
    "µA": "Current in µA",
    "A": "Current in A",
    "V": "Volts across a shunt",
    "kV": "Test voltage in kV",
    "divider": "Volts from the divider",
    **{unit: f"Time in {unit}" for unit in ("ms", "s", "min", "h")},
    **{name: f"{QUANTITIES[name].title} in {QUANTITIES[name].unit}" for name in CONDITIONS},
    "skip": "Leave out",
}
# A condition's column and factor, by unit and a word in the name.
_BY_UNIT = [
    (r"[uµμ]s/cm", "", "conductivity_us_cm", 1.0),
    (r"ms/cm", "", "conductivity_us_cm", 1e3),
    (r"s/m", "", "conductivity_us_cm", 1e4),
    (r"[°º]? ?c|deg ?c", "water|[aá]gua|solution", "water_c", 1.0),
    (r"[°º]? ?c|deg ?c", r"\bair\b|ambient|chamber|\bar\b", "air_c", 1.0),
    (r"% ?(rh)?", r"hum|umid|\brh\b", "humidity_percent", 1.0),
    (r"bar", "", "pressure_bar", 1.0),
    (r"ml/s", "", "flow_ml_s", 1.0),
    (r"l/min", "", "flow_ml_s", 1000 / 60),
    (r"kv", "by meter", "meter_kv", 1.0),
]
_VOLTAGE_NAME = re.compile(r"applied|divider|\bhv\b|supply|test voltage|tens[aã]o aplicada", re.I)
_NOT_A_CURRENT = re.compile(r"temp|humid|umid|press|conduct|condut|salin|flow|freq|volt|tens", re.I)
_DERIVED = tuple(
    q.heading("") for name, q in QUANTITIES.items() if name != "rms_ma" and not q.of_chamber
)


class Use(NamedTuple):
    """Where a column goes, and what to multiply it by."""

    target: str  # a column of the records, or empty to leave it out
    factor: float = 1.0
    range_v: float | None = None  # of the rig's input, if the column is its volts


def role_of(column: Column, number: int, options: Options) -> tuple[str | None, float]:
    """Return a column's role, None if nothing says, and a factor to that role's unit."""
    said = {key.casefold(): role for key, role in options.columns.items()}
    for key in (column.name, column.name.rpartition("/")[2], str(number)):
        if role := said.get(key.casefold()):
            return _known_role(role, "--column"), 1.0
    if column.name.endswith(_DERIVED) or column.name == QUANTITIES["frequency_hz"].title:
        return "skip", 1.0
    if column.unit is None:
        return (
            "skip"
            if _NOT_A_CURRENT.search(column.name) and options.unit != "V"
            else options.unit and _known_role(options.unit, "--unit")
        ), 1.0
    for unit, word, name, factor in _BY_UNIT:
        if re.fullmatch(unit, column.unit, re.I) and re.search(word, column.name, re.I):
            return name, factor
    role = known_unit(column.unit)
    if role == "V" and _VOLTAGE_NAME.search(column.name):
        return "divider", 1.0
    return role if role in ROLES and role not in SECONDS else "skip", 1.0


def uses_of(
    columns: Sequence[Column], numbers: Sequence[int], options: Options, rig: Rig | None
) -> list[Use]:
    """Return the use of each column, or say what must be settled first."""
    roles = [
        role_of(column, number, options) for column, number in zip(columns, numbers, strict=True)
    ]
    shunts = [n for n, (role, _) in enumerate(roles) if role == "V"]
    if rig and rig.divider and len(shunts) == len(rig.inputs) and ("divider", 1.0) not in roles:
        roles[shunts.pop()] = ("divider", 1.0)  # the rig's inputs, in the rig's order
    uses = []
    for n, (column, (role, factor)) in enumerate(zip(columns, roles, strict=True)):
        if role is None:
            raise UserError(f"the unit of {column.name!r}: give it, as in --unit mA")
        if role in MILLIAMPERES:
            uses.append(Use("rms_ma", MILLIAMPERES[role]))
        elif role in SECONDS:
            uses.append(Use("time_s", SECONDS[role]))
        elif role == "V" and (rig or not any(other in MILLIAMPERES for other, _ in roles)):
            shunt = _shunt(shunts.index(n), len(shunts), rig)
            uses.append(Use("rms_ma", shunt.nominal_scale, shunt.range_v))
        elif role == "divider" and rig and rig.divider:
            uses.append(Use("voltage_kv", rig.divider.nominal_scale, rig.divider.range_v))
        else:
            uses.append(
                Use("voltage_kv" if role == "kV" else role if role in CONDITIONS else "", factor)
            )
    return uses


def _shunt(index: int, count: int, rig: Rig | None) -> Insulator:
    if rig is None:
        raise UserError("the shunts behind its volts: give a rig file with --rig")
    scales = [insulator.nominal_scale for insulator in rig.insulators]
    if count != len(scales) and len(set(scales)) > 1:
        raise UserError(
            f"which shunts its {count} columns of volts belong to, and the rig has {len(scales)}: "
            "give a rig with just those, or leave columns out with --column NAME=skip"
        )
    return rig.insulators[min(index, len(scales) - 1)]


def _known_role(text: str, option: str) -> str:
    role = text if text in ROLES else known_unit(text) or text.lower()
    allowed = ["A", "mA", "µA", "V"] if option == "--unit" else list(ROLES)
    if role not in allowed:
        raise ValueError(f"{option} cannot be {text!r}. Use one of: {', '.join(allowed)}.")
    return role
