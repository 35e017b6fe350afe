"""Marks on the fields of structs that YAML is read into."""

from typing import Annotated, Any, Protocol, Self, runtime_checkable

from msgspec import Meta


def doc(description: str, **limits: Any) -> Meta:
    """What a key means, for the JSON Schema and the manual, and any limits on its value."""
    return Meta(description=description, **limits)


Sql = Annotated[str, Meta(title="SQL")]
"""SQL as the user typed it. A variable inside one of its string literals stays inside it."""

Url = Annotated[str, Meta(title="URL")]
"""A URL. A variable that stands as its user or password is escaped."""


@runtime_checkable
class Parsed(Protocol):
    """A type that is written as one piece of text. `parse` raises ValueError with the remedy."""

    @classmethod
    def parse(cls, text: str) -> Self: ...


class InvalidKey(ValueError):
    """Raised by a struct's `__post_init__` to place a mistake on the line of one key."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key
