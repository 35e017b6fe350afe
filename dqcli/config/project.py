"""A YAML file of any kind, with its settings, sources and tables."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from dqcli.config.common_keys import CommonKeys, Location, Notify, SourceKeys
from dqcli.config.connect_args import read_connect_args
from dqcli.config.paths import local_path, resolve_path
from dqcli.config.reader import NodeReader, check_keys
from dqcli.config.recipients import Recipients, read_recipients
from dqcli.config.type_hints import keys_of
from dqcli.config.variables import UnsetVariable, Variables
from dqcli.config.yaml_nodes import Node, read_yaml
from dqcli.io.formats.registry import names_a_file
from dqcli.methods.base import Parent
from dqcli.model.display import printable
from dqcli.model.errors import suggestion
from dqcli.model.settings import Settings
from dqcli.model.sources import SourceUrl
from dqcli.model.tables import Table
from dqcli.model.yaml_keys import Url

DEFAULT_TASKS = Path("tasks.yaml")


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

    def table(self, location: Location, node: Node, frames: Collection[str] = ()) -> Table:
        """Resolve a location to a table. `frames` names the tables that the caller passed."""
        self.tables_named.add(location.table)
        if location.table in frames:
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
                + suggestion(location.table, frames)
            )
        if source is None:
            raise node.mistake(f"Say which source has this table.{suggestion('', self._sources)}")
        remedy = suggestion(source, self._sources)
        raise (node.get("source") or node).mistake(f"There is no source '{source}'.{remedy}")

    def parent(
        self,
        parent: Parent | None,
        beside: Location,
        definition: Node,
        frames: Collection[str] = (),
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
        return self.table(location, definition.get("references") or definition, frames)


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
