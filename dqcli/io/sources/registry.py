"""The kinds of source: frames, files, databases, and those of plugins by their URL's scheme."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from dqcli.io.sessions.session import Session
from dqcli.io.sources.table import DatabaseTable, OpenTable
from dqcli.model.tables import Table
from dqcli.plugins import Registry
from dqcli.sql.connect import parse_url
from dqcli.sql.dialects.registry import DIALECTS

if TYPE_CHECKING:
    from dqcli.io.sessions.local import LocalSession


class Connections(Protocol):
    """What a kind of source may use of the run's `Sources`."""

    frames: dict[Table, Any]
    url: Callable[[str], str]

    def session(self, source: str) -> Session: ...
    def local(self) -> "LocalSession": ...
    def scratch(self) -> Path: ...


class Source:
    """A kind of source: it says whether it takes a table, and opens it."""

    def __init__(self, connections: Connections) -> None:
        self.connections = connections

    def takes(self, table: Table) -> bool:
        return True

    def open(self, table: Table) -> OpenTable:
        raise NotImplementedError


class FrameSource(Source):
    def takes(self, table: Table) -> bool:
        return table in self.connections.frames

    def open(self, table: Table) -> OpenTable:
        from dqcli.io.sources.frames.table import OpenFrame

        return OpenFrame(self.connections.local(), self.connections.frames[table])


class FileSource(Source):
    def takes(self, table: Table) -> bool:
        return table.source is None and "://" not in table.name

    def open(self, table: Table) -> OpenTable:
        from dqcli.io.sources.file import OpenFile

        return OpenFile(self.connections.local(), table, self.connections.scratch)


class DatabaseSource(Source):
    def takes(self, table: Table) -> bool:
        url = table.source and parse_url(self.connections.url(table.source))
        return bool(url and url.get_backend_name() in DIALECTS)

    def open(self, table: Table) -> OpenTable:
        return DatabaseTable(self.connections.session(table.source or ""), table)


SOURCES: Registry[type[Source]] = Registry(
    "dqcli.sources",
    Source,
    {
        "frame": f"{__name__}:FrameSource",
        "file": f"{__name__}:FileSource",
        "database": f"{__name__}:DatabaseSource",
    },
)


def source_of(table: Table, connections: Connections) -> Source:
    """Return the first kind that takes a table: a built-in, or the one named like its scheme."""
    location = connections.url(table.source) if table.source else table.name
    scheme = location.partition("://")[0]
    kinds = (SOURCES[name](connections) for name in (*SOURCES.builtins, scheme) if name in SOURCES)
    # SQLAlchemy may know an engine that has no dialect here. If not, opening it explains why.
    fallback = DatabaseSource if table.source else FileSource
    return next((kind for kind in kinds if kind.takes(table)), fallback(connections))
