"""Annotations for the fields of structs that YAML is read into."""

from typing import Annotated, Any

from msgspec import Meta


def doc(description: str, **limits: Any) -> Meta:
    """Describe a key for the JSON Schema and the manual, with any limits on its value."""
    return Meta(description=description, **limits)


Sql = Annotated[str, Meta(title="SQL")]
"""SQL as the user typed it. A variable inside one of its string literals stays inside it."""

Url = Annotated[str, Meta(title="URL")]
"""A URL. A variable that stands as its user or password is escaped."""


class InvalidKey(ValueError):
    """Raised by a struct's `__post_init__`. The error is reported on that key's line."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key
