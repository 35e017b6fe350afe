"""The top-level keys that every kind of YAML file has: name, sources, store and recipients."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote, unquote

from msgspec import Struct

from dqcli.config.connect_args import read_connect_args
from dqcli.config.reader import NodeReader, check_keys
from dqcli.config.recipients import Recipients, read_recipients
from dqcli.config.type_hints import keys_of
from dqcli.config.variables import UnsetVariable, Variables
from dqcli.config.yaml_nodes import Node, read_yaml
from dqcli.io.formats.registry import names_a_file
from dqcli.methods.base import Parent
from dqcli.model.display import printable
from dqcli.model.errors import MeasureError, Position, SpecError, suggestion
from dqcli.model.settings import ByteSize, Settings
from dqcli.model.sources import SourceUrl
from dqcli.model.tables import FileOptions, Table
from dqcli.model.values import Duration
from dqcli.model.yaml_keys import Url, doc
from dqcli.sql.connect import is_known_url

DEFAULT_STORE = ".dq/metrics.sqlite"
DEFAULT_TASKS = Path("tasks.yaml")

_FILE_URL = re.compile(r"((?:sqlite|duckdb)[\w+]*:///)(?!:memory:)([^?]+)(.*)", re.DOTALL)
_NO_PATH = re.compile(
    r"""(?ix)
    ^\W*\w[\w+]+:[/\\] | :[^/\\:]*@ | ^[^/\\]{2,}:.*@    # A URL that lost a slash, or its scheme.
    | ^\W*(postgres(ql)?|mysql|mariadb|sqlite|duckdb|jdbc)(\+\w+)?(:|;/|//)
    | (^['\"]?|[\s;])(host|hostaddr|port|dbname|database|user|uid|service|server|dsn|driver)\s*=
    | ^data\ source\s*= | (password|pwd)\s*=          # libpq's and ODBC's settings.
    """
)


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


class Project:
    """A parsed YAML file, with access to its settings, sources and tables.

    If `body` is given, the top-level keys are checked against that struct.
    """

    def __init__(
        self, path: Path, variables: Variables, body: type[CommonKeys] | None = None
    ) -> None:
        self.path = path
        self.folder = path.absolute().parent
        self.root = read_yaml(path)
        self.reader = NodeReader(variables)
        self.tables_named: set[str] = set()
        self._sources = (self.root.get("sources") or Node(None, self.root.position)).mapping(
            "'sources'"
        )
        if body is not None:
            # Keys that start with `x-` are a place for anchors.
            own = {k: v for k, v in self.root.mapping("The file").items() if k[:2] != "x-"}
            check_keys(Node(own, self.root.position), keys_of(body), "The file")
            self._notify()
            for name, source in self._sources.items():
                if isinstance(source.value, dict):
                    check_keys(source, keys_of(SourceKeys), f"The source '{name}'")

    def setting(self, key: str) -> Any:
        node = self.root.get(key)
        return node and self.reader.read_as(node, keys_of(CommonKeys)[key].hint, f"'{key}'")

    @cached_property
    def suite(self) -> str:
        return str(self.setting("name") or printable(str(self.path.resolve())))

    def settings(self, given: Settings) -> Settings:
        """Merge the command's settings with the file's. The command's win."""
        return Settings(
            given.memory or self.setting("memory"),
            given.timeout or self.setting("timeout"),
            allows_row_policies=self.setting("row_policy") == "accept",
        )

    def recipients(self, *, dry_run: bool = False) -> Recipients:
        """Read who is alerted. A dry run checks them, but returns none and needs no variables."""
        if not dry_run:
            return read_recipients(self._notify(), self.reader)
        with suppress(UnsetVariable):
            read_recipients(self._notify(), self.reader)
        return {}

    def _notify(self) -> Node | None:
        if notify := self.root.get("notify"):
            check_keys(notify, keys_of(Notify), "'notify'")
        return notify

    def source_url(self, name: str) -> SourceUrl:
        return read_source(self._sources[name], f"The source '{name}'", self.reader, self.folder)

    def table(self, location: Location, node: Node, given: Collection[str] = ()) -> Table:
        """Resolve a location to a table. `given` names the frames that the caller passed."""
        self.tables_named.add(location.table)
        if location.table in given:
            return Table(location.table)
        if names_a_file(location.table):
            path = local_path(location.table, self.folder, (node.get("table") or node).position)
            return Table(path, folder=str(self.folder), file=location.file)
        source = location.source
        if source is None and len(self._sources) == 1:
            (source,) = self._sources
        if source in self._sources:
            return Table(location.table, source, location.database)
        if not self._sources:
            raise node.mistake(
                f"'{location.table}' does not end like a file (.csv, .parquet, ...), and there is "
                "no database to find it in. Add one under 'sources'."
                + suggestion(location.table, given)
            )
        if source is None:
            raise node.mistake(f"Say which source has this table.{suggestion('', self._sources)}")
        remedy = suggestion(source, self._sources)
        raise (node.get("source") or node).mistake(f"There is no source '{source}'.{remedy}")

    def parent(
        self, parent: Parent | None, beside: Location, definition: Node, given: Collection[str] = ()
    ) -> Table | None:
        """Resolve the table under `references`. Its source and schema default to the test's."""
        if parent is None:
            return None
        is_beside = parent.source in (None, beside.source)
        location = Location(
            table=parent.table,
            source=parent.source or beside.source,
            database=parent.database or (beside.database if is_beside else None),
            file=parent.file,
        )
        return self.table(location, definition.get("references") or definition, given)


def read_source(node: Node, what: str, reader: NodeReader, folder: Path) -> SourceUrl:
    """Read a URL or a `SourceKeys`, with its relative paths taken from the folder."""
    is_mapping = isinstance(node.value, dict)
    source = (
        reader.struct(node, SourceKeys, what)
        if is_mapping
        else SourceKeys(reader.read(node, Url, what))
    )
    if not re.match(r"[\w+]+://", source.url or ""):
        raise node.mistake(
            f"{what} is no URL. Write it like sqlite:///data.db "
            "or postgresql://user:${PASSWORD}@host/database."
        )
    arguments = read_connect_args(source.connect_args or {}, reader.variables, folder)
    return SourceUrl(resolve_path(source.url, folder), arguments, source.connections)


def resolve_path(url: str, folder: Path) -> str:
    """Make the relative path in a file's path or database URL absolute, from the folder."""
    if "://" not in url:
        # Unlike Path's, this leaves alone a ~ that names no user.
        return str(folder / os.path.expanduser(local_path(url, folder)))  # noqa: PTH111
    if not (found := _FILE_URL.fullmatch(url)):
        return url
    path = folder / local_path(unquote(found[2]), folder)
    return f"{found[1]}{quote(os.fsencode(path))}{found[3]}"


def local_path(typed: str, folder: Path, position: Position | None = None) -> str:
    """Convert a Windows path's backslashes, unless a file of that very name exists."""
    if re.search(r"[\x00-\x1f]", typed):
        message = f"The path '{typed}' has a control character. Put backslashes in single quotes."
        raise SpecError(message, position)
    is_foreign = "\\" in typed and not os.path.lexists(folder / typed)
    return typed.replace("\\", os.sep) if is_foreign else typed


def find_store(given: str | None, project: Project | None, variables: Variables) -> str:
    """Find the store: from the option, `DQ_STORE`, the file or `./tasks.yaml`, or the default."""
    if named := given or os.environ.get("DQ_STORE"):
        variables.secrets.add_from_url(named)
        return _store_at(named, Path.cwd())
    if project is None and DEFAULT_TASKS.exists():
        project = Project(DEFAULT_TASKS, variables)
    if project is not None and (named := project.setting("store")):
        return _store_at(named, project.folder)
    return resolve_path(DEFAULT_STORE, Path.cwd())


def _store_at(named: str, folder: Path) -> str:
    """Refuse a mistyped URL or a connection string, which would become a file of that name."""
    try:
        is_valid = is_known_url(named) if "://" in named else not _NO_PATH.search(named)
    except MeasureError as error:
        raise SpecError(f"The store has a mistake. {error}") from None
    if not is_valid:
        raise SpecError(
            "The store is neither a path nor a URL. Write it like .dq/metrics.sqlite "
            "or postgresql://user:${PASSWORD}@host/database."
        )
    return resolve_path(named, folder)
