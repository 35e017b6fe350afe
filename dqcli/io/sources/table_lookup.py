"""Finds the database tables that a name or a pattern stands for.

A dot may belong to a name, or set off its schema and catalog. The name is tried whole first.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import NamedTuple, TypeVar

import sqlalchemy as sa
from msgspec.structs import replace

from dqcli.io.sessions.session import Session
from dqcli.model.errors import MeasureError, TimedOut, Unreachable, suggestion
from dqcli.model.tables import Table, fold_name, matches
from dqcli.sql.columns import ColumnType
from dqcli.sql.dialects.base import Dialect

T = TypeVar("T")

_PART = re.compile(r'"((?:[^"]|"")+)"|`([^`]+)`|\[([^\]]+)\]|([^.]+)')


class _QualifiedName(NamedTuple):
    catalog: str | None
    schema: str | None
    name: str


def find_table(session: Session, table: Table) -> tuple[sa.TableClause, dict[str, ColumnType]]:
    """Return the table as SQL would find it, and the types of its columns."""
    lookup, remedy = _Lookup(session), ""
    for schema, name in lookup.places(table):
        if found := lookup.describe(name, schema):
            return found
        known = lookup.names(schema)
        near = [each for each in known if fold_name(each) == fold_name(name)]
        if len(near) == 1 and (found := lookup.describe(near[0], schema)):
            return found
        remedy = suggestion(name, known) or remedy
    remedy = lookup.refusal or remedy or " Check 'table' and 'database', which is its schema."
    raise MeasureError(f"The source '{session.name}' has no table '{table}'.{remedy}")


def guess_table(dialect: Dialect, table: Table) -> sa.TableClause:
    """Return the likeliest split of a table's name, without asking the engine."""
    *outer, name = [*_parts(table.database or ""), *_parts(table.name)] or [table.name]
    return dialect.table(name, outer[-1] if outer else None)


def match_tables(session: Session, pattern: Table) -> tuple[list[Table], str]:
    """Return the tables that fit a `*` pattern, and a remedy to show if there are none.

    A partition is left out where the table that it belongs to fits too.
    """
    lookup, remedy = _Lookup(session), ""
    for schema, name in lookup.places(pattern):
        known = lookup.names(schema)
        if found := {each for each in known if matches(fold_name(name), fold_name(each))}:
            parents = session.with_connection(partial(session.dialect.partitions, schema=schema))
            whole = sorted(each for each in found if parents.get(each) not in found)
            prefix = pattern.name.removesuffix(name)
            return [replace(pattern, name=prefix + each) for each in whole], ""
        remedy = suggestion(name, known) or remedy
    return [], lookup.refusal or remedy


class _Lookup:
    """Tries each way to split a name on the engine. Some engines raise for a wrong one."""

    def __init__(self, session: Session) -> None:
        self._session, self._dialect = session, session.dialect
        # The engine's error for the last split, to end a message with.
        self.refusal = ""

    def places(self, table: Table) -> Iterator[tuple[str | None, str]]:
        """Yield each schema and name that may be meant, as typed and then in lower case."""
        for full in dict.fromkeys(_qualified_names(table)):
            if full.catalog and not self._dialect.has_catalogs:
                continue
            self.refusal = ""
            lowered = (part and part.lower() for part in full[:2])
            for catalog, schema in dict.fromkeys([full[:2], tuple(lowered)]):
                if not (catalog and schema):
                    yield schema, full.name
                elif place := self._ask(
                    partial(self._dialect.schema_in, catalog=catalog, schema=schema)
                ):
                    yield place, full.name

    def describe(
        self, name: str, schema: str | None
    ) -> tuple[sa.TableClause, dict[str, ColumnType]] | None:
        clause = self._dialect.table(name, schema)
        types = self._ask(partial(self._dialect.describe, table=clause))
        return (clause, types) if types else None

    def names(self, schema: str | None) -> list[str]:
        return self._ask(partial(self._dialect.table_names, schema=schema)) or []

    def _ask(self, question: Callable[[sa.Connection], T]) -> T | None:
        try:
            return self._session.with_connection(question)
        except (Unreachable, TimedOut):
            raise
        except MeasureError as error:
            self.refusal = self.refusal or f" {error}"
            return None


def _qualified_names(table: Table) -> Iterator[_QualifiedName]:
    """Yield each way to read a table's `database` and name, the most literal first."""
    yield _QualifiedName(None, table.database, table.name)
    parts, outer = _parts(table.name), _parts(table.database or "")
    if not outer:
        yield from _splits(parts)
        return
    for cut in range(len(outer)):
        yield _QualifiedName(".".join(outer[:cut]) or None, ".".join(outer[cut:]), table.name)
    if len(parts) == 2:
        yield _QualifiedName(".".join(outer), *parts)
    # A full name needs no `database`, which it may have from `defaults`.
    yield from (full for full in _splits(parts) if full.catalog)


def _splits(parts: list[str]) -> Iterator[_QualifiedName]:
    """Yield each way to join the parts into one name, then two, then three."""
    if len(parts) == 1:
        yield _QualifiedName(None, None, parts[0])
    for cut in range(1, len(parts)):
        yield _QualifiedName(None, ".".join(parts[:cut]), ".".join(parts[cut:]))
    for first, second in combinations(range(1, len(parts)), 2):
        yield _QualifiedName(*map(".".join, (parts[:first], parts[first:second], parts[second:])))


def _parts(name: str) -> list[str]:
    """Split a name at its dots, but not at those in quotes, backticks or brackets."""
    return [double.replace('""', '"') or "".join(rest) for double, *rest in _PART.findall(name)]
