"""Finds a struct's YAML keys and their types from its annotations."""

from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

_MARKS = ("title", "description", "ge", "gt", "le", "lt", "min_length")


class Hint(NamedTuple):
    """A parsed annotation: the allowed types, whether null is, and its `Meta` settings."""

    choices: tuple[Any, ...]
    is_optional: bool
    marks: dict[str, Any]


class Key(NamedTuple):
    """A struct's field, as a YAML key."""

    attribute: str
    hint: Hint
    is_required: bool
    default: Any


def hint_of(annotation: Any) -> Hint:
    """Flatten an annotation's unions and `Annotated` layers."""
    choices: list[Any] = []
    marks: dict[str, Any] = {}
    pending = [annotation]
    while pending:
        item = pending.pop(0)
        if isinstance(item, Meta):
            marks |= {mark: value for mark in _MARKS if (value := getattr(item, mark)) is not None}
        elif get_origin(item) in (Annotated, Union, UnionType):
            pending += get_args(item)
        else:
            choices.append(item)
    return Hint(tuple(c for c in choices if c is not NoneType), NoneType in choices, marks)


@cache
def keys_of(struct: type[Struct]) -> dict[str, Key]:
    return {
        field.encode_name: Key(field.name, hint_of(field.type), field.required, field.default)
        for field in msgspec.structs.fields(struct)
    }


def is_struct(choice: Any) -> bool:
    return isinstance(choice, type) and issubclass(choice, Struct)
