"""Reading settings files, with errors that name the file, the key and the fix."""

import difflib
import tomllib
from collections.abc import Iterator, MutableMapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from labapp.core import UserError
from labapp.core.files import write_whole
from labapp.rig.section import Section
from labapp.rig.settings import Rig

_MAX_BYTES = 1_000_000
# The time to parse grows with the square of these, and the largest real file has a tenth as many.
_MOST_MARKS, _MOST_POINTS_IN_A_LINE = 10_000, 500
_DEEPEST = 10
_LARGEST_WHOLE = 2**63 - 1  # as TOML has it
_MOST_PROBLEMS = 20

SectionT = TypeVar("SectionT", bound=Section)


def shipped_rigs() -> Path:
    """Return the folder of the rig files that come with labapp."""
    in_wheel = Path(__file__).with_name("shipped")
    return in_wheel if in_wheel.is_dir() else Path(__file__).parents[2] / "calibration"


def load_rig(path: Path | None = None) -> Rig:
    """Read a rig file; without one, the simulated chamber's."""
    return load_settings(path or shipped_rigs() / "default.toml", Rig)


def load_settings(path: Path, model: type[SectionT]) -> SectionT:
    """Read and check a TOML file."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise UserError(f"{path} is over 1 MB, so it is not a settings file.")
        # Notepad may put a byte-order mark first.
        text = path.read_text(encoding="utf-8-sig")
        _refuse_too_many(text, path)
        content = tomllib.loads(text)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UserError(
            f"{path} is not valid TOML: {error}. Text needs quotes, and decimals a point. "
            "What is in {braces} stays on one line."
        ) from error
    except RecursionError as error:
        raise UserError(f"{path} has brackets within brackets over {_DEEPEST} deep.") from error
    except ValueError as error:  # Python converts no more than 4,300 digits
        raise UserError(f"{path} has a number with thousands of digits. Correct it.") from error
    return checked(content, model, str(path))


def _refuse_too_many(text: str, path: Path) -> None:
    points = max((line.count(".") for line in text.split("\n")), default=0)
    if sum(map(text.count, "=[.,")) > _MOST_MARKS or points > _MOST_POINTS_IN_A_LINE:
        raise UserError(
            f"{path} has too many keys or values to be a settings file. The limits are "
            f"{_MOST_MARKS:,} in all, and {_MOST_POINTS_IN_A_LINE} points in a line."
        )


def _unusable(value: object, place: tuple[int | str, ...] = ()) -> Iterator[str]:
    """Yield a line for each value that nothing could store or show."""
    if len(place) > _DEEPEST:
        yield f"{_key(place[:1])} has brackets within brackets over {_DEEPEST} deep."
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from _unusable(key, place)
            yield from _unusable(each, (*place, key))
    elif isinstance(value, list | tuple):
        for index, each in enumerate(value):
            yield from _unusable(each, (*place, index))
    elif isinstance(value, str) and "\0" in value:
        yield f"{_key(place) or 'A key'} has a NUL character in {_brief(value)}. Remove it."
    elif isinstance(value, int) and abs(value) > _LARGEST_WHOLE:
        yield f"{_key(place)} is a number with far too many digits. Correct it."


def _key(place: tuple[int | str, ...]) -> str:
    key = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in place).lstrip(".")
    return key if key.isprintable() and len(key) < 200 else _brief(key)


def _brief(value: object) -> str:
    return shown if len(shown := repr(value)) <= 100 else f"{shown[:100]}…"


def checked(content: object, model: type[SectionT], where: str) -> SectionT:
    """Return settings from plain values, or say what is wrong with them."""
    if problem := next(_unusable(content), None):
        raise UserError(f"{where}: {problem}")
    try:
        return model.model_validate(content)
    except ValidationError as error:
        raise UserError("\n".join([f"{where}:", *_explain(error, model)])) from error


def save_settings(settings: Section, path: Path, like: Path | None = None) -> None:
    """Write a settings file, keeping the comments and the layout of the file `like`."""
    import tomlkit

    document = tomlkit.parse(like.read_text(encoding="utf-8-sig") if like else "")
    old = load_settings(like, type(settings)) if like else None
    before, after = (
        each.model_dump(mode="json", exclude_defaults=True) if each else {}
        for each in (old, settings)
    )
    _change(document, before, after)
    write_whole(path, tomlkit.dumps(document))


def _change(table: MutableMapping[str, Any], before: dict[str, Any], after: dict[str, Any]) -> None:
    for key in {**before, **after}:
        if key not in after:
            del table[key]
        elif isinstance(before.get(key), dict):
            _change(table[key], before[key], after[key])
        elif after[key] != before.get(key):
            table[key] = after[key]


def _explain(error: ValidationError, model: type[Section]) -> Iterator[str]:
    """Yield a line for each wrong key or value."""
    schema = model.model_json_schema()
    sections = [schema, *schema.get("$defs", {}).values()]
    keys = [key for section in sections for key in section.get("properties", ())]
    problems = error.errors()
    for problem in problems[:_MOST_PROBLEMS]:
        place = problem["loc"]
        # A list whose entries are wrong is also reported as too short, which misleads.
        inner = any(other["loc"][: len(place)] == place != other["loc"] for other in problems)
        if not inner:
            yield "  " + _explain_one(problem, keys)
    if len(problems) > _MOST_PROBLEMS:
        yield f"  There are {len(problems) - _MOST_PROBLEMS:,} more."


def _explain_one(problem: ErrorDetails, keys: list[str]) -> str:
    place = problem["loc"]
    key = _key(place)
    if problem["type"] == "extra_forbidden":
        near = difflib.get_close_matches(str(place[-1])[:100].lower(), keys, n=1)
        if near == [place[-1]]:
            return f"{key} is under the wrong [heading]. Move it to where the manual has it."
        return f"{key} is not a setting. " + (f"Did you mean {near[0]}?" if near else "Remove it.")
    if problem["type"] == "missing":
        return f"{key} is missing. Add it."
    if key == "format_version":
        return (
            f"format_version {_brief(problem['input'])} is unknown here. Update labapp to read it."
        )
    if problem["type"] == "model_type":
        return f"{key or 'It'} needs keys and their values, as in {{ key = value }}."
    message = problem["msg"].removeprefix("Value error, ").replace("Tuple", "The list")
    if isinstance(problem["input"], dict | list):
        return f"{key}: {message}." if key else f"{message}."
    return f"{key} = {_brief(problem['input'])}: {message}."
