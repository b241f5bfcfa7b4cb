"""Which models a study fits: the user's list, or the published tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from labapp.core import UserError
from labapp.research.study.models import CANDIDATES, CHOICES, ENSEMBLES, Settings
from labapp.research.study.series import Protocol

DEFAULT_MODELS = "gmdh,anfis,bagging,wavelet-gmdh,wavelet-anfis"
_DEPTHS = (2, 1, 3, 4)
_ALIASES = {"random-subspace": "subspace", "ensemble": "bagging"}


@dataclass(frozen=True)
class Entry:
    """One row of the results. Of several candidates, the best on the training part is used."""

    family: str
    candidates: list[Settings] = field(default_factory=lambda: [{}])
    repeats: int = 1
    table: int | None = None

    @property
    def filtered(self) -> bool:
        """Whether it has the wavelet filter."""
        return "depth" in self.candidates[0]

    @property
    def model(self) -> str:
        """Its name."""
        return f"wavelet-{self.family}" if self.filtered else self.family


def _settings(family: str, **given: Any) -> Settings:
    return {key: values[0] for key, values in CHOICES[family].items()} | given


def listed(
    models: str, sweep: Mapping[str, Sequence[str]], protocol: Protocol, repeats: int
) -> list[Entry]:
    """Return the entries for names such as "gmdh,wavelet-anfis", and for the swept values."""
    entries, used = [], set()
    for name in dict.fromkeys(models.lower().replace(",", " ").split()):
        family = _ALIASES.get(plain := name.removeprefix("wavelet-"), plain)
        if family not in CHOICES:
            raise UserError(
                f"There is no model {name!r}. Use {', '.join(CHOICES)}, each also with "
                "wavelet- before it."
            )
        allowed = CHOICES[family] | ({"depth": _DEPTHS} if plain != name else {})
        grid = {key: values[:1] for key, values in allowed.items()}
        grid |= CANDIDATES.get(family, {}) if protocol == "causal" else {}
        for key in set(sweep) & set(allowed):
            used.add(key)
            grid[key] = tuple(_value(family, key, text, allowed[key]) for text in sweep[key])
        candidates: list[Settings] = [
            dict(zip(grid, values, strict=True)) for values in product(*grid.values())
        ]
        groups = [candidates] if protocol == "causal" else [[each] for each in candidates]
        entries += [Entry(family, group, repeats) for group in groups]
    if unused := set(sweep) - used:
        raise UserError(
            f"None of these models has a setting {min(unused)!r}. docs/study.md lists them."
        )
    return _with_baselines(entries, protocol)


def _value(family: str, key: str, text: str, allowed: tuple[Any, ...]) -> Any:
    spelt = {(value if isinstance(value, str) else f"{value:g}"): value for value in allowed}
    if (typed := text.strip().lower().removesuffix(".0")) not in spelt:
        hint = (
            ", ".join(spelt)
            if isinstance(allowed[0], str)
            else f"{min(allowed):g} to {max(allowed):g}"
        )
        raise UserError(f"The {key} of {family} cannot be {text!r}. Use {hint}.")
    return spelt[typed]


def published_tables(numbers: Sequence[int], protocol: Protocol, repeats: int) -> list[Entry]:
    """Return the entries of the published tables. Our defaults are that study's best settings."""
    best = ("lstm", "gmdh", "anfis", "bagging")
    tables: dict[int, list[tuple[str, dict[str, Any]]]] = {
        1: [
            *(("lstm", {"layers": n, "units": 50}) for n in (1, 2, 3, 4)),
            *(("gmdh", {"layers": n, "neurons": 50}) for n in (1, 2, 3, 4)),
            *(("anfis", {"partition": p, "radius": 0.4}) for p in ("fcm", "grid", "subtractive")),
            *((name, {}) for name in ENSEMBLES),
        ],
        2: [
            ("lstm", {"optimiser": o, "units": n})
            for o in CHOICES["lstm"]["optimiser"]
            for n in range(10, 51, 10)
        ],
        3: [("gmdh", {"neurons": n}) for n in range(10, 101, 10)],
        4: [
            ("anfis", {"training": t, "radius": n / 5})
            for t in CHOICES["anfis"]["training"]
            for n in range(1, 6)
        ],
        5: [("bagging", {"kernel": kernel}) for kernel in CHOICES["bagging"]["kernel"]],
        6: [(name, {}) for name in best],
        7: [(name, {"depth": depth}) for name in best for depth in (1, 2, 3, 4)],
        8: [(name, {"depth": 2}) for name in best],
    }
    entries = []
    for number in numbers:
        own = [
            Entry(f, [_settings(f, **s)], repeats if number in (6, 8) else 1)
            for f, s in tables[number]
        ]
        entries += [replace(entry, table=number) for entry in _with_baselines(own, protocol)]
    return entries


def _with_baselines(entries: list[Entry], protocol: Protocol) -> list[Entry]:
    """Put persistence and a linear model first. A filtered target needs baselines of its own."""
    depths = {
        entry.candidates[0]["depth"]
        for entry in entries
        if entry.filtered and protocol == "published"
    }
    filters: list[Settings] = [{}, *({"depth": depth} for depth in sorted(depths))]
    baselines = [Entry(family, [each]) for each in filters for family in ("persistence", "linear")]
    return baselines + [entry for entry in entries if replace(entry, repeats=1) not in baselines]
