"""Presents a file or glob as a table that checks can query."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa

from dqcli.io.file_version import file_version
from dqcli.io.formats.context import ReadContext
from dqcli.io.formats.file_table import FileTable
from dqcli.io.formats.inference.numbers import check_marks, digits_sql, is_number_sql, plain_sql
from dqcli.io.formats.paths import find_paths
from dqcli.io.formats.registry import format_of
from dqcli.io.sessions.local import LocalSession
from dqcli.io.sources.table import OpenTable
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.tables import Table, find_column
from dqcli.sql.catalog.write_stats import WriteStats
from dqcli.sql.columns import Column, ColumnType, ReadAs, Values
from dqcli.sql.dialects.duckdb import column_type
from dqcli.sql.elements import Expr, RawSubquery, RewrittenSql, raw_sql, sql_string
from dqcli.sql.relation import Relation, SelfParsingColumn

T = TypeVar("T")

_ALIAS = "T"


class OpenFile(OpenTable):
    session: LocalSession

    def __init__(self, session: LocalSession, table: Table, scratch: Callable[[], Path]) -> None:
        self.session = session
        self.file = self.call(self._open, ReadContext(session.database, table, scratch))
        self.names = self.file.names

    def _open(self, context: ReadContext) -> FileTable:
        check_marks(context.options)
        return format_of(context.table.name).read(context, find_paths(context.table))

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Call a function that uses DuckDB's connection, under the session's lock and time-out."""
        with self.session.database_lock, self.session.watching(self.session.database):
            return function(*arguments)

    def name_of(self, wanted: str) -> str:
        try:
            return find_column(wanted, self.names)
        except MeasureError as error:
            hint = self.file.explain_absence(wanted)
            raise MeasureError(f"{error}{hint}", redacted=error.redacted + hint) from None

    def readable_names(self) -> list[str]:
        return [name for name in self.names if name not in self.file.unreadable]

    def check_readable(self, columns: Collection[str]) -> None:
        self.file.check_readable(columns)

    def check_unchanged(self) -> None:
        self.file.check_unchanged()

    def relation(self, columns: Collection[str]) -> Relation:
        rows = RawSubquery(raw_sql(self.call(self.file.read, columns)), _ALIAS)
        chosen = [self._column(name) for name in self.names if name in columns]
        return Relation(self.session.dialect, rows, _ALIAS, chosen, self.session.fetch)

    def write_stats(self) -> WriteStats:
        versions = list(map(file_version, self.file.paths))
        oldest_first = sorted(
            filter(None, versions), key=lambda version: (version.modified_ns, version)
        )
        return WriteStats([str(tuple(each)) for each in oldest_first] if all(versions) else None)

    def _column(self, name: str) -> Column:
        native = self.file.native.get(name)
        if native is None or (native == "VARCHAR" and self.file.declared_kind(name)):
            return _TextColumn(name, self)
        return Column(name, column_type(native), self.file.identifier(name))


class _TextColumn(SelfParsingColumn):
    """A file's column of text, which is parsed in the number or date format inferred for it."""

    is_untyped_text = True

    def __init__(self, name: str, table: OpenFile) -> None:
        super().__init__(name, ColumnType(Kind.TEXT), table.file.identifier(name))
        self._call, self._file = table.call, table.file

    def inferred_kind(self) -> Kind:
        return self._call(self._file.kind, self.name)

    def is_padded(self) -> bool:
        return self._call(self._file.is_padded, self.name)

    def is_declared(self) -> bool:
        return self._file.declared_kind(self.name) is not None

    def looks_like_time_or_number(self, text: Expr) -> tuple[Expr, Expr]:
        return RewrittenSql(self._file.time_like, text), RewrittenSql(self._file.number_like, text)

    def plain_number(self, text: Expr) -> Expr:
        format = self._call(self._file.number_format, self.name)
        return RewrittenSql(partial(plain_sql, format), text)

    def parsed(self, relation: Relation, reading: ReadAs) -> Values | None:
        """Parse the column. Cells are matched against a pattern only if some do not fit."""
        cell = relation.cell(self.name)
        if reading is ReadAs.TIME:
            profile = self._call(self._file.time_profile, self.name)
            time = RewrittenSql(profile.value, cell)
            return Values(time, ColumnType(profile.kind), cell.is_not(None))
        return self._numbers(relation, cell) if reading is ReadAs.NUMBER else None

    def _numbers(self, relation: Relation, cell: Expr) -> Values | None:
        format = self._call(self._file.number_format, self.name)
        profile, dialect = self._call(self._file.number_profile, self.name), relation.dialect
        fits = RewrittenSql(partial(is_number_sql, format), cell)
        if profile.has_exponent or profile.whole + profile.scale > dialect.max_digits:
            # The rows that are loaded may have no such number, and then keep every digit.
            has_exponent = sa.and_(cell.ilike(sql_string("%e%")), fits)
            if not relation.fetch(relation.select(cell).where(has_exponent).limit(1)):
                return None
        type = dialect.number_type(profile.whole, profile.scale, profile.has_exponent)
        value = dialect.cast_number(RewrittenSql(partial(digits_sql, format), cell), type)
        return Values(
            value if profile.all_parse else sa.case((fits, value)), type, cell.is_not(None)
        )
