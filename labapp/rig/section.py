"""What all tables of a settings file have in common."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Positive = Annotated[float, Field(gt=0)]
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Section(BaseModel):
    """A table of a settings file. A misspelt key is an error, never silently ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def storable(text: object) -> object:
    """HDF5 takes neither a NUL nor the half characters that a wrongly coded terminal gives."""
    if isinstance(text, str):
        return text.replace("\0", "").encode("utf-8", "replace").decode()
    return text
