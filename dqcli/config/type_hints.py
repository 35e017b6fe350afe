"""Finds a struct's YAML keys and their types from its annotations."""

from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

_LIMITS = ("ge", "gt", "le", "lt")


class Hint(NamedTuple):
    """A parsed annotation: the allowed types, whether null is, and its `Meta` settings."""

    choices: tuple[Any, ...]
    is_optional: bool
    description: str
    language: str | None
    """SQL or URL, in which variables are escaped."""
    limits: dict[str, float]
    """Limits on a number, by their names in `Meta`."""


class Key(NamedTuple):
    """A struct's field, as a YAML key."""

    attribute: str
    hint: Hint
    is_required: bool


def hint_of(annotation: Any) -> Hint:
    """Flatten an annotation's unions and `Annotated` layers."""
    choices: list[Any] = []
    meta: dict[str, Any] = {}
    pending = [annotation]
    while pending:
        item = pending.pop(0)
        if isinstance(item, Meta):
            for name in ("description", "title", *_LIMITS):
                if (value := getattr(item, name)) is not None:
                    meta[name] = value
        elif get_origin(item) in (Annotated, Union, UnionType):
            pending += get_args(item)
        else:
            choices.append(item)
    return Hint(
        choices=tuple(choice for choice in choices if choice is not NoneType),
        is_optional=NoneType in choices,
        description=meta.get("description", ""),
        language=meta.get("title"),
        limits={name: meta[name] for name in _LIMITS if name in meta},
    )


@cache
def keys_of(struct: type[Struct]) -> dict[str, Key]:
    return {
        field.encode_name: Key(field.name, hint_of(field.type), field.required)
        for field in msgspec.structs.fields(struct)
    }


def has_keys(choice: Any) -> bool:
    """Tell whether a type is a struct that is written as a mapping, and not parsed from text."""
    return isinstance(choice, type) and issubclass(choice, Struct) and not hasattr(choice, "parse")
