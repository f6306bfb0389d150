"""Settings state their bounds in their types, and pydantic checks them."""

import dataclasses
import functools
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from data_pipeline.io.errors import InputError

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NotNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]
DropoutRate = Annotated[float, Field(ge=0, lt=1)]
Size = Annotated[int, Field(gt=0)]
Count = Annotated[int, Field(ge=0)]

_adapter = functools.cache(TypeAdapter)


@functools.cache
def within(least: int, most: int) -> Any:
    return Annotated[int, Field(ge=least, le=most)]


def checked(name: str, value: Any, kind: Any) -> Any:
    """The value as this type. Text is read as a number, where one is wanted."""
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as error:
        remedy = error.errors()[0]["msg"].lower().replace("input should", "it should")
        raise InputError(name, f"{value!r} cannot be used", remedy) from None


def check_fields(settings: Any) -> None:
    """Checks those fields of a dataclass that have bounds."""
    for field in dataclasses.fields(settings):
        if any(isinstance(x, FieldInfo) for x in getattr(field.type, "__metadata__", ())):
            checked(field.name, getattr(settings, field.name), field.type)
