"""Changing any setting of a recipe or a search by its dotted path, such as `model.layers`."""

import dataclasses
import tomllib
import typing
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from flax.traverse_util import flatten_dict

from data_pipeline.io.errors import InputError
from data_pipeline.io.files import read_text
from uscm_jax.core.bounds import checked


def fields_of(kind: Any) -> dict[str, Any]:
    """Their types, less Linen's own fields and the precision, which each machine chooses."""
    skipped = "parent", "name", "dtype"
    return {x.name: x.type for x in dataclasses.fields(kind) if x.name not in skipped}


def with_settings[Settings](
    settings: Settings, changes: Mapping[str, Any], within: str = ""
) -> Settings:
    """A copy of a dataclass. A value may be text, which is read as its field's type."""
    own: dict[str, Any] = {}
    fields = fields_of(settings)
    for path, value in changes.items():
        name, _, rest = path.partition(".")
        inner = own.get(name, getattr(settings, name, None))
        if name not in fields or (rest and not dataclasses.is_dataclass(inner)):
            raise InputError(
                within + path,
                "there is no such setting",
                f"use {', '.join(within + x for x in fields)}",
            )
        if rest:
            own[name] = with_settings(inner, {rest: value}, f"{within}{name}.")
        elif dataclasses.is_dataclass(inner) and not dataclasses.is_dataclass(value):
            raise InputError(
                within + path,
                "this is a group of settings",
                f"use {', '.join(f'{path}.{x}' for x in fields_of(inner))}",
            )
        else:
            own[name] = (
                value
                if dataclasses.is_dataclass(value)
                else _typed(fields[name], value, within + path)
            )
    try:
        return dataclasses.replace(settings, **own)  # type: ignore[type-var]
    except InputError:
        raise
    except ValueError as error:
        raise InputError(
            ", ".join(within + x for x in changes), str(error), "give another value"
        ) from None


def read_settings(config: Path | None, pairs: Iterable[str]) -> dict[str, Any]:
    """From a TOML file, and then from words like KEY=VALUE."""
    try:
        found = flatten_dict(tomllib.loads(read_text(config)), sep=".") if config else {}
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            str(config), f"this is not TOML ({error})", "write lines like model.layers = 3"
        ) from None
    for pair in pairs:
        path, sign, value = pair.partition("=")
        if not sign:
            raise InputError("--set", f"{pair!r} has no value", "write it like model.layers=3")
        found[path.strip()] = value.strip()
    return found


def _typed(kind: Any, value: Any, path: str) -> Any:
    is_none = value in ("none", "None") and type(None) in typing.get_args(kind)
    return checked(path, None if is_none else value, kind)
