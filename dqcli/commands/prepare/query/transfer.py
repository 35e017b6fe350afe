"""Brings rows into an engine: from a table, a file, another engine or Python."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from itertools import compress
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from dqcli.commands.prepare.query.cte import Cte, SelectItem, select_from
from dqcli.commands.prepare.query.cte_builder import CteBuilder
from dqcli.io.sources.table import OpenTable
from dqcli.model.kinds import Kind
from dqcli.model.values import text_of
from dqcli.sql.columns import Column, ColumnType, Field, ReadAs
from dqcli.sql.elements import Expr, SqlTemplate, flag, name
from dqcli.sql.mixed_columns import with_mixed_columns
from dqcli.sql.relation import Relation
from dqcli.sql.writers.generator import plain_time

if TYPE_CHECKING:
    from dqcli.io.sessions.local import LocalSession

_MOST_EXACT = {Kind.INTEGER: 2**63, Kind.DECIMAL: 2**53}


def open_table(table: OpenTable, ctes: CteBuilder) -> Cte:
    """Read a table with NaN as NULL, or a file with the types that `dq run` gives it."""
    base = with_mixed_columns(table.relation(table.names))
    items = [
        (label, _inferred_item(base, c, ctes) if c.is_untyped_text else _stored_item(c, ctes))
        for label, c in base.columns.items()
    ]
    is_text = any(column.is_untyped_text for column in base.columns.values())
    return select_from(ctes, items, ctes.sql(base.rows, asfrom=True), is_costly=is_text)


def from_values(
    ctes: CteBuilder, types: Mapping[str, ColumnType], rows: Sequence[Sequence[Any]]
) -> Cte:
    """Upload a small table of Python values."""
    import pyarrow as pa

    columns = [pa.array(map(_plain, values)) for values in zip(*rows, strict=True)]
    return _uploaded(ctes, types, [pa.table(columns, names=list(types))] if rows else [])


def download(rows: Cte, local: CteBuilder, session: "LocalSession") -> Cte:
    """Copy another engine's rows into DuckDB. They travel as text, which loses no digit."""
    from dqcli.execution.transfer import copy_to_local

    texts = copy_to_local(rows.as_relation(rows.names), rows.names, rows.ctes.session, session)
    values = {column: _parsed(texts, column, rows.kind(column)) for column in rows.names}
    lost = (flag(texts.cell(c).is_not(None) & value.is_(None)) for c, value in values.items())
    (counts,) = texts.fetch(texts.select(*map(sa.func.sum, lost)))
    for column in compress(rows.names, counts):
        values[column] = texts.cell(column)
        _warn_of_text(local, column, f"are no {rows.kind(column).family}s")
    items = [(column, SelectItem(value)) for column, value in values.items()]
    transferred = select_from(local, items, texts.alias)
    transferred.unique = rows.unique
    return transferred


def upload(rows: Cte, ctes: CteBuilder) -> Cte:
    """Copy DuckDB's rows into another engine."""
    described = dict(zip(rows.names, rows.describe(), strict=True))
    too_long = _too_long(rows, described) if ctes.dialect.is_loosely_typed else []
    for column in too_long:
        _warn_of_text(ctes, column, "have more digits than SQLite keeps")
    types, values = {}, []
    for column, type in described.items():
        kind = Kind.TEXT if type.kind is Kind.OTHER or column in too_long else type.kind
        kept = ctes.generator.type_of(kind)
        types[column] = type if kind.is_number else kept
        convert = rows.dialect.text if kept.kind is Kind.TEXT else rows.dialect.in_utc
        values.append(convert(rows.cell(column), type))
    uploaded = _uploaded(ctes, types, rows.ctes.arrow_batches(rows.select(*values)))
    ctes.analyze(ctes.tables[uploaded.alias])
    return uploaded


def _inferred_item(file: Relation, column: Column, ctes: CteBuilder) -> SelectItem:
    """Read a file's text as the kind of values that it holds."""
    kind, value = column.inferred_kind(), file.user_sql_value(column)
    mixed = column.mixed() if column.is_declared() and column.mixed else None
    if mixed and mixed.is_declared:
        ctes.warnings.append(
            f"'{column.name}' has values that are no {kind.family}s, which count as NULL"
        )
    return SelectItem(value, ColumnType(kind) if kind is Kind.OTHER else None)


def _stored_item(column: Column, ctes: CteBuilder) -> SelectItem:
    dialect = ctes.dialect
    cell: Expr = sa.column(name(column.cell))
    if column.type.is_money:
        cell, column.type = dialect.normalized(cell, column.type), ColumnType(Kind.DECIMAL)
    is_untyped = dialect.is_loosely_typed and column.type.kind is Kind.OTHER
    type = None if is_untyped else column.type
    return SelectItem(dialect.without_nan(cell, column.type), type, is_raw=True)


def _uploaded(ctes: CteBuilder, types: Mapping[str, ColumnType], batches: Iterable[Any]) -> Cte:
    return Cte(ctes, ctes.upload(types, batches), [Column(*pair) for pair in types.items()])


def _parsed(texts: Relation, column: str, kind: Kind) -> Expr:
    """Parse a column of text, with NULL where it is not of its kind."""
    cell = texts.cell(column)
    if kind in (Kind.FLOAT, Kind.BOOLEAN):
        return SqlTemplate(
            f"TRY_CAST({{}} AS {'DOUBLE' if kind is Kind.FLOAT else 'BOOLEAN'})", cell
        )
    reading = ReadAs.of(kind)
    return cell if reading is ReadAs.STORED else texts.read(Field(column, reading)).value


def _too_long(rows: Cte, types: Mapping[str, ColumnType]) -> list[str]:
    """List the columns with numbers that SQLite would round, as it has only 64 bits."""
    exact = {c: _MOST_EXACT[type.kind] for c, type in types.items() if type.kind in _MOST_EXACT}
    sizes = [sa.func.max(sa.func.abs(rows.dialect.double(rows.cell(c)))) for c in exact]
    largest = rows.fetch(rows.select(*sizes))[0] if exact else []
    return [c for c, size in zip(exact, largest, strict=True) if (size or 0) >= exact[c]]


def _warn_of_text(ctes: CteBuilder, column: str, reason: str) -> None:
    ctes.warnings.append(f"'{column}' is kept as text, since some of its values {reason}")


def _plain(value: Any) -> Any:
    """Convert a value for upload: to text, which every engine reads, unless it is a float."""
    if value is None or isinstance(value, float | bool):
        return value
    return plain_time(value) if isinstance(value, date) else text_of(value)
