"""What can be asked of a test. decisions.py says what comes of each."""

import json
from typing import Annotated, Any, Literal, TypeVar
from uuid import uuid4

from pydantic import (
    AwareDatetime,
    BeforeValidator,
    Field,
    PlainSerializer,
    ValidationError,
)

from labapp.core import UserError, local_now
from labapp.rig import AlarmSettings
from labapp.testlog.causes import Text, Values
from labapp.testlog.entries import AlarmId, LogbookEntry
from labapp.testlog.rows import Row, from_row, to_row
from labapp.testlog.sentences import refusal
from labapp.testlog.steps import Step

LONGEST_SHELF_MIN = 8 * 60
_LONGEST_COMMAND = 100_000  # letters; a note of twenty pages fits

ValuesT = TypeVar("ValuesT", bound=Values)


class Command(Values):
    """`command` is its tag."""

    command: str
    id: Text = Field(default_factory=lambda: uuid4().hex, min_length=1)
    given_at: AwareDatetime = Field(default_factory=local_now)


class Capture(Command):
    """Keep the waveforms of these seconds."""

    command: Literal["capture"] = "capture"


class Checkpoint(Command):
    """Bring the session file up to date."""

    command: Literal["checkpoint"] = "checkpoint"


class Signed(Command):
    """A command that goes into the log, with the name of whoever gave it."""

    by: Text
    reason: Text = ""


class Pause(Signed):
    """Stop recording for now."""

    command: Literal["pause"] = "pause"
    with_voltage_on: bool = False  # the operator knows that it is, and that nothing will watch


class End(Signed):
    """Stop recording for good."""

    command: Literal["end"] = "end"


class Acknowledge(Signed):
    """Silence the alarms that the operator has in front of them."""

    command: Literal["acknowledge"] = "acknowledge"
    alarms: tuple[AlarmId, ...]


class Shelve(Signed):
    """Keep one alarm of one position quiet for some minutes of test time."""

    command: Literal["shelve"] = "shelve"
    position: int
    alarm: Text
    minutes: float


class Unshelve(Signed):
    """Lift a shelf."""

    command: Literal["unshelve"] = "unshelve"
    position: int
    alarm: Text


class ChangeLimits(Signed):
    """Put other alarm settings in force."""

    command: Literal["limits"] = "limits"
    alarms: AlarmSettings


class BeginStep(Signed):
    """Begin the procedure's next step. A value that is given overrides the advice."""

    command: Literal["begin"] = "begin"
    # What the operator had in front of them, so that a late press does not begin another step.
    steps_seen: int | None = None
    advised: Step | None = None
    voltage_kv: float | None = None
    salinity_kg_m3: float | None = None
    length_s: float | None = None
    collected_ml_h: float | None = Field(default=None, ge=0, le=1000)


class SkipStep(Signed):
    """Leave out the rest of the present step or, if that is over, the next one."""

    command: Literal["skip"] = "skip"
    steps_seen: int | None = None
    give_up: bool = False  # all the rest of the preconditioning, or else of the procedure


def _entry(value: Any) -> object:
    return from_row(Row(**value)) if isinstance(value, dict) else value


class Enter(Signed):
    """Write in the logbook. The entry gets its times and its name when it is taken."""

    command: Literal["enter"] = "enter"
    entry: Annotated[
        LogbookEntry, BeforeValidator(_entry), PlainSerializer(lambda e: to_row(e)._asdict())
    ]
    at_s: float | None = None  # when it happened, if that is not now
    # What an entry leaves empty of a specimen stays as it was, except for these.
    emptied: tuple[Literal["serial", "type", "material", "creepage_mm"], ...] = ()


_ALL: list[type[Command]] = [Capture, Checkpoint, *Signed.__subclasses__()]
_BY_TAG = {each.model_fields["command"].default: each for each in _ALL}


def read_command(text: str) -> Command:
    """Return the command that `model_dump_json` wrote, or say why this is none."""
    if len(text) > _LONGEST_COMMAND:
        raise refusal("too long", letters=_LONGEST_COMMAND)
    try:
        content = json.loads(text)
        return made(_BY_TAG[content["command"]], **content)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise refusal("unknown command") from error


def made(model: type[ValuesT], /, **values: object) -> ValuesT:
    """Return a command or an entry from what somebody typed, or say what is wrong with it."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        where = str(problem["loc"][-1]) if problem["loc"] else "That"
        raise UserError(f"{where}: {problem['msg']}.") from error
