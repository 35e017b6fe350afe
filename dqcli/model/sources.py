"""How to connect to a source."""

from collections.abc import Mapping
from typing import Any, Self


class SourceUrl(str):
    """A source's URL, with what else the YAML says about connecting to it.

    As text it is the URL alone, which is what tells one database from another.
    """

    connect_args: Mapping[str, Any]
    # The most connections to open, or None for the engine's default.
    connections: int | None

    def __new__(
        cls, url: str, connect_args: Mapping[str, Any] = {}, connections: int | None = None
    ) -> Self:
        self = super().__new__(cls, url)
        self.connect_args, self.connections = connect_args, connections
        return self

    @classmethod
    def of(cls, url: str) -> Self:
        return url if isinstance(url, cls) else cls(url)

    @property
    def login(self) -> str:
        """Text that is equal for sources that can share their connections. It holds secrets."""
        return f"{self} {self.connect_args} {self.connections}"
