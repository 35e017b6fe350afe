"""Resolves the arguments of `dq suggest` to tables, and says how a draft names them."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from dqcli.commands.suggest.yaml_writer import Verbatim
from dqcli.config.connect_args import without_secrets
from dqcli.config.project import DEFAULT_TASKS, Project, read_source
from dqcli.config.reader import NodeReader
from dqcli.config.variables import Variables
from dqcli.config.yaml_nodes import Node, parse_yaml
from dqcli.io.formats.registry import names_a_file
from dqcli.io.sources.open_sources import Sources
from dqcli.io.sources.table_lookup import match_tables
from dqcli.model.errors import Position, SpecError, suggestion
from dqcli.model.settings import Settings
from dqcli.model.tables import FileOptions, Table
from dqcli.store.tables import schema as store_schema

_STORE_TABLES = {*store_schema.tables, "dq_results"}


class SuggestOptions(msgspec.Struct, frozen=True, kw_only=True):
    """The options of `dq suggest`. `data` lists files, tables or patterns; `file` is YAML."""

    data: tuple[str, ...] = ()
    source: str | None = None
    database: str | None = None
    file: str | None = None
    clean: bool = False
    store: str | None = None
    variables: Mapping[str, str] = {}
    settings: Settings = Settings()
    progress: Callable[[int, int], None] = lambda done, total: None


class DraftSource:
    """The files or database to profile. `url` is empty where all the data is in files."""

    def __init__(self, options: SuggestOptions, variables: Variables) -> None:
        self._database = options.database
        self._wanted = [name for name in options.data if "://" not in name] or ["*"]
        self._file = _file_options(options.file, NodeReader(variables))
        self._name = self.url = ""
        self._typed: Node | None = None
        if not all(map(names_a_file, self._wanted)):
            source = options.source or next((d for d in options.data if "://" in d), None)
            self._name, self._typed = _source(source, self._wanted, variables)
            self.url = read_source(self._typed, "The source", NodeReader(variables), Path.cwd())

    def declaration(self) -> dict[str, Any]:
        """Return the draft's `sources` key, with the source as typed but for its secrets."""
        if not self._typed:
            return {}
        return {"sources": {self._name: _verbatim(without_secrets(self._typed))}}

    def tables(self, sources: Sources) -> list[Table]:
        found = []
        for name in self._wanted:
            if names_a_file(name):
                found.append(Table(name, folder=str(Path.cwd()), file=self._file))
            else:
                table = Table(name, self._name, self._database)
                found += self._matching(table, sources) if "*" in name else [table]
        return list(dict.fromkeys(found))

    def _matching(self, pattern: Table, sources: Sources) -> list[Table]:
        tables, remedy = match_tables(sources.session(self._name), pattern)
        if found := [table for table in tables if table.name not in _STORE_TABLES]:
            return found
        remedy = remedy or " Name its schema with --database."
        raise SpecError(f"The source has no table that matches '{pattern}'.{remedy}")


def location(table: Table) -> dict[str, Any]:
    """Return the keys that name the table in a definition."""
    plain = FileOptions()
    options = msgspec.structs.asdict(table.file)
    file = {key: value for key, value in options.items() if value != getattr(plain, key)}
    keys = {"table": table.name, "database": table.database, "file": file}
    return {key: value for key, value in keys.items() if value}


def short_name(table: Table) -> str:
    """Return a table's name, or a file's without its folder, wildcards and extensions."""
    if table.source:
        return table.name
    path = Path(table.name)
    return path.name.partition(".")[0].replace("*", "").strip("-_ ") or path.parent.name


def _verbatim(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _verbatim(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_verbatim, value))
    return Verbatim(value) if isinstance(value, str) else value


def _file_options(text: str | None, reader: NodeReader) -> FileOptions:
    if text is None:
        return FileOptions()
    return reader.struct(parse_yaml(text.encode(), "--file"), FileOptions, "--file")


def _source(source: str | None, wanted: list[str], variables: Variables) -> tuple[str, Node]:
    """Return the source's name, and its URL as typed."""
    if source and "://" in source:
        return "db", Node(source, Position("--source", 1))
    listed = DEFAULT_TASKS.exists() and Project(DEFAULT_TASKS, variables).root.get("sources")
    known = listed.mapping("'sources'") if listed else {}
    name = source or (next(iter(known)) if len(known) == 1 else None)
    if name in known and known[name].value:
        return name, known[name]
    if source is not None:
        # What was typed is not repeated: it may be a mistyped URL, password and all.
        problem = f"--source is neither a URL nor a source in {DEFAULT_TASKS}."
    elif wanted == ["*"]:
        problem = "Name a file, or a database with --source."
    else:
        table = next(name for name in wanted if not names_a_file(name))
        problem = f"'{table}' does not end like a file (.csv, .parquet, ...), so it needs --source."
    remedy = suggestion("", known) or " A URL is written like sqlite:///data.db."
    raise SpecError(problem + remedy)
