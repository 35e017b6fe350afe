"""A mask: some columns of a table whose values must stay out of all output."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from dqcli.io.file_version import file_version
from dqcli.io.formats.registry import names_a_file
from dqcli.model.errors import MeasureError
from dqcli.model.tables import Table, fold_name, matches
from dqcli.sql.connect import file_of, parse_url
from dqcli.sql.lexer import mentioned_columns

ALL_COLUMNS = ("*",)
# The source of a table that is meant in whichever source has it.
ANY_SOURCE = "any"

_GLOB = frozenset("*?[")
_DEFAULT_SCHEMAS = ("", "public", "main", "default", "dbo")


class Mask(Struct, frozen=True):
    """The hidden columns of a table: `columns` by name or pattern, or those that `sql` names."""

    table: Table
    columns: tuple[str, ...] = ()
    sql: str = ""
    # Whether it must match a column of its table, which is in `database` if that is known.
    is_required: bool = False
    database: str = ""
    # If set, the table's columns when it was inspected. Any other is hidden, and so is its name.
    known: tuple[str, ...] | None = None
    # Identifies the entry in a YAML file that declared it, or the mask that it is derived from.
    id: str = ""
    is_derived: bool = False
    # Whether `dq` wrote its table from a masked one.
    is_on_copy: bool = False

    @property
    def is_on_frame(self) -> bool:
        """Whether its table is known by a name that means nothing outside its own suite."""
        return self.table.source is None and not self.table.folder

    def derived(
        self, table: Table, columns: Iterable[str] = (), known: tuple[str, ...] | None = None
    ) -> "Mask":
        """Return a mask on other columns, which holds for as long as this one does."""
        return Mask(table, tuple(columns), known=known, id=self.id, is_derived=True)

    def moved_to(self, table: Table) -> "Mask":
        """Return a derived mask that hides the same columns of another table."""
        return replace(self, table=table, is_required=False, database="", is_derived=True)

    def among(self, names: Sequence[str]) -> set[str]:
        """Return the columns that it hides, of a table that it applies to."""
        if self.known is not None:
            known = set(map(fold_name, self.known))
            return {name for name in names if fold_name(name) not in known}
        patterns = [variables_as_wildcards(fold_name(column)) for column in self.columns]
        found = {name for name in names if any(matches(p, fold_name(name)) for p in patterns)}
        return found.union(mentioned_columns(self.sql, names))

    def fits(self, names: Sequence[str]) -> bool:
        """Whether each of its columns is among these, and its SQL reads one."""
        parts = [Mask(self.table, (column,)) for column in self.columns] or [self]
        return all(part.among(names) for part in parts)


class DeclaredMasks(Struct, frozen=True):
    """The masks of one YAML file, or of a suite that has no file and so no `path`."""

    suite: str
    path: str
    masks: tuple[Mask, ...]
    # The file's time and size when they were read.
    stamp: str = ""

    @classmethod
    def of(cls, suite: str, path: Path, masks: Iterable[Mask]) -> "DeclaredMasks":
        return cls(suite, os.path.realpath(path), tuple(dict.fromkeys(masks)), stamp_of(path))


def stamp_of(path: Path) -> str:
    """Return a file's modification time and size, or nothing if there is no such file."""
    version = file_version(path)
    return f"{version.modified_ns} {version.size}" if version and path.is_file() else ""


class TableAddress(NamedTuple):
    """A table's normalized name. A file also has a `path`, and a database table a `schema`."""

    name: str
    path: str | None = None
    schema: str | None = None

    @classmethod
    def of(cls, table: Table) -> "TableAddress":
        name = variables_as_wildcards(table.name).replace("**/", "*")
        if table.source is None and table.folder:
            path = os.path.realpath(Path(table.folder, name))
            # A project that has moved, or a variable for a folder, leaves the end of the path.
            is_gone = not Path(table.folder).is_dir() and not Path(name).is_absolute()
            if is_gone or re.match(r"\$\{[^{}]*\}/", table.name):
                end = (part for part in PurePath(name).parts if part not in ("*", ".."))
                path = str(PurePath("*", *end))
            return cls(PurePath(name).name.casefold(), path.casefold())
        if table.source is None and names_a_file(name):
            return cls(PurePath(name).name.casefold())
        unquoted = re.sub(r'["`\[\]]', "", f"{table.database or ''}.{name}")
        *outer, name = unquoted.casefold().split(".")
        schema = "" if outer[-1] in _DEFAULT_SCHEMAS else outer[-1]
        return cls(name, None, schema if table.source else None)

    def overlaps(self, other: "TableAddress") -> bool:
        """Whether they may be one table. In doubt they are, as with one name in two databases."""
        if self.path and other.path:
            is_part = any(a.startswith(b + os.sep) for a, b in _both_ways(self.path, other.path))
            return is_part or _alike(self.path, other.path)
        is_one_a_file = self.path or other.path
        is_one_in_database = self.schema is not None or other.schema is not None
        return not (is_one_a_file and is_one_in_database) and _alike(self.name, other.name)

    def is_among(self, names: Iterable[str]) -> bool:
        """Whether it may be one of these names, which are from `tables_in`."""
        return any(_alike(self.name, name) for name in names)


def is_in_glob(file: Table, glob: Table) -> bool:
    """Whether a glob matches a file. A file with no known folder must exist in the glob's."""
    if not (glob.folder and "*" in glob.name and names_a_file(file.name)):
        return False
    pattern = Path(glob.folder, glob.name)
    path = Path(file.folder, file.name) if file.folder else pattern.with_name(Path(file.name).name)
    is_there = bool(file.folder) or os.path.lexists(path)
    return is_there and path.match(str(pattern)) and file.file.sheet == glob.file.sheet


def database_of(url: str) -> str:
    """Return a database's name or path. Its host is left out, as that has many spellings."""
    with suppress(MeasureError):
        parsed = parse_url(url)
        file = file_of(parsed)
        return os.path.realpath(file) if file else (parsed.database or "").casefold()
    return ""


def variables_as_wildcards(text: str) -> str:
    """Replace each variable that is still in the text by `*`, as it could stand for anything."""
    return re.sub(r"\$\{[^{}]*\}", "*", text)


def _alike(one: str, other: str) -> bool:
    return one == other or any(fnmatchcase(a, b) for a, b in _both_ways(one, other) if _GLOB & {*b})


def _both_ways(one: str, other: str) -> list[tuple[str, str]]:
    return [(one, other), (other, one)]
