"""The top-level keys that every kind of YAML file has: name, sources, store and recipients."""

from typing import Annotated, Literal

from msgspec import Struct

from dqcli.config.yaml_nodes import Node
from dqcli.model.settings import ByteSize
from dqcli.model.tables import FileOptions
from dqcli.model.values import Duration
from dqcli.model.yaml_keys import Url, doc


class Notify(Struct, frozen=True):
    """Who is told, as Apprise URLs."""

    warning: Annotated[tuple[Url, ...], doc("Told of warnings.")] = ()
    error: Annotated[tuple[Url, ...], doc("Told of failures and errors.")] = ()


class SourceKeys(Struct, frozen=True):
    """A database that needs more than a URL."""

    url: Annotated[Url, doc("Its SQLAlchemy URL.")]
    connect_args: Annotated[dict[str, Node] | None, doc("Keyword arguments for the driver.")] = None
    connections: Annotated[int | None, doc("The most connections to open at once.", ge=1)] = None


class CommonKeys(Struct, frozen=True, kw_only=True):
    """The shared top-level keys. Each is read only when needed, as a variable may be unset."""

    name: Annotated[str | None, doc("The suite's name; the file's location by default.")] = None
    sources: Annotated[dict[str, Url | SourceKeys] | None, doc("Databases, by name.")] = None
    store: Annotated[Url | None, doc("Where results go: a path or a SQLAlchemy URL.")] = None
    notify: Annotated[Notify | None, doc("Who is told, as Apprise URLs by level.")] = None
    timeout: Annotated[Duration | None, doc("The longest that one query may take.")] = None
    memory: Annotated[ByteSize | None, doc("The memory to work on files in, such as 2GB.")] = None
    row_policy: Annotated[
        Literal["report", "accept"] | None, doc("Whether rows that a policy hides may be left out.")
    ] = None


class Location(Struct, frozen=True, kw_only=True):
    """Where a table is."""

    table: Annotated[str, doc("A table or view, or a file or glob.")]
    source: Annotated[str | None, doc("One of `sources`; needless where there is just one.")] = None
    database: Annotated[str | None, doc("The table's schema.")] = None
    file: Annotated[FileOptions, doc("How the file is written.")] = FileOptions()
