"""Cleans a table inside its own database, so that unrepaired cells are never rewritten."""

from collections.abc import Collection, Sequence
from typing import Any, cast

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from dqcli.commands.clean.data.arrow_types import arrow_cells, arrow_ints, cast_repairs, typed
from dqcli.commands.clean.data.staging_table import ROW
from dqcli.commands.clean.repairs import CellChange, by_column
from dqcli.commands.clean.table import Cell
from dqcli.io.publish.tables import Target, in_snapshot
from dqcli.io.sources.table import DatabaseTable, OpenTable
from dqcli.model.kinds import Kind
from dqcli.model.tables import Table
from dqcli.sql.elements import Expr, QualifiedColumn, name
from dqcli.sql.relation import Relation
from dqcli.sql.writers.writer import TableName

_NEW = "dq_new"
_NUMBER_TYPES = {"-?(0|[1-9][0-9]{0,17})": pa.int64(), r"-?[0-9]+\.[0-9]+": pa.float64()}
_SQL_TYPES: dict[Any, sa.types.TypeEngine[Any]] = {
    pa.int64(): sa.BigInteger(),
    pa.float64(): sa.Double(),
    pa.bool_(): sa.Boolean(),
    pa.date32(): sa.Date(),
    pa.timestamp("us"): sa.DateTime(),
}


def place_of(table: Table) -> TableName:
    if table.database is None and "." in table.name:
        schema, _, rest = table.name.partition(".")
        return TableName(rest, schema)
    return TableName(table.name, table.database)


def sql_types(schema: Any) -> dict[str, sa.types.TypeEngine[Any]]:
    """Return the SQL column types for an Arrow schema that `arrow_types.typed` produced."""
    return {
        field.name: sa.Numeric(field.type.precision, field.type.scale)
        if pa.types.is_decimal(field.type)
        else _SQL_TYPES.get(field.type, sa.Text())
        for field in schema
    }


class OriginalTable:
    """The input table in the target database, before any repair."""

    def __init__(self, target: Target, table: Table) -> None:
        opened = DatabaseTable(target, table)
        self.names = opened.names
        self.relation = opened.relation(opened.names)
        found = cast(sa.TableClause, cast(sa.Alias, self.relation.rows).element)
        self.place = TableName(str(found.name), found.schema and str(found.schema))


class WorkingCopy(OpenTable):
    """A temporary copy of a table, with its rows numbered from 0 in the column `ROW`."""

    session: Target

    def __init__(self, target: Target, table: Table) -> None:
        self.session = target
        self.original = OriginalTable(target, table)
        self.names = self.original.names
        rows = self.original.relation

        def copy() -> TableName:
            with target.connection():
                number = target.writer.row_numbers().label(ROW)
            return target.temporary(rows.select(number, *cells_of(rows)))

        self.place = target.indexed(in_snapshot({target: [self.original.place.table()]}, copy), ROW)
        self.row: Expr = QualifiedColumn("T", ROW)

    def relation(self, columns: Collection[str]) -> Relation:
        return relation_at(self.session, self.place, "T", self.original.relation, columns)

    def apply(self, changes: Sequence[CellChange]) -> None:
        for column, own in by_column(changes).items():
            self.set_cells(column, [change.row for change in own], [change.new for change in own])

    def set_cells(self, column: str, rows: Sequence[int], cells: Sequence[Cell]) -> None:
        """Update cells through a temporary column of the same type, so the engine parses them."""
        own = self.relation([column])
        like = own.select(self.row.label(ROW), own.cell(column).label(_NEW)).where(sa.false())
        table = pa.table({ROW: arrow_ints(rows), _NEW: arrow_cells(cells)})
        same_row = self.row == QualifiedColumn("S", ROW)
        for edits in self._typed_edits(column, table):
            source = self.session.temporary(like, edits)
            self.session.update(self.place, source, {column: QualifiedColumn("S", _NEW)}, same_row)

    def row_numbers(self, rows: Sequence[int]) -> TableName:
        """Create a temporary table of row numbers."""
        numbers = self.relation(()).select(self.row.label(ROW)).where(sa.false())
        listed = self.session.temporary(numbers, pa.table({ROW: arrow_ints(rows)}))
        return self.session.indexed(listed, ROW)

    def publish(self, place: TableName, dropped: Sequence[int]) -> None:
        """Build the output's draft, with the original's types and without the dropped rows."""
        rows, listed = self.relation(self.names), self.row_numbers(dropped).table().alias(name("S"))
        gone = QualifiedColumn("S", ROW)
        kept = sa.select(*cells_of(rows)).select_from(rows.rows.outerjoin(listed, gone == self.row))
        query = kept.where(gone.is_(None)).order_by(self.row)
        self.session.build(place, query, like=self.original.place)

    def _typed_edits(self, column: str, edits: Any) -> list[Any]:
        """Split the edits into Arrow tables, typed wherever an engine would misread their text."""
        kind, texts = self.original.relation.column(column).type.kind, edits[_NEW]
        if kind is Kind.INTEGER:  # A fraction would be rounded.
            return [edits.set_column(1, _NEW, cast_repairs(texts, pa.decimal128(38), column))]
        if kind is Kind.BOOLEAN:
            return [edits.set_column(1, _NEW, typed(texts, kind))]
        return _by_type(edits) if kind is Kind.OTHER and self._holds_numbers(column) else [edits]

    def _holds_numbers(self, column: str) -> bool:
        """Whether an untyped SQLite column, which stores values as given, is mostly numbers."""
        own = self.relation([column])
        some = own.select(own.cell(column)).where(own.cell(column).is_not(None)).limit(1000)
        cells = [cell for (cell,) in self.session.fetch(some)]
        return 2 * sum(isinstance(cell, int | float) for cell in cells) > len(cells)


def _by_type(edits: Any) -> list[Any]:
    """Split edits into integers, fractions and the remaining text."""
    parts = []
    for pattern, type in _NUMBER_TYPES.items():
        fits = pc.match_substring_regex(edits[_NEW], f"^{pattern}$").fill_null(False)
        part, edits = edits.filter(fits), edits.filter(pc.invert(fits))
        parts.append(part.set_column(1, _NEW, part[_NEW].cast(type)))
    return [*parts, edits]


def cells_of(relation: Relation) -> list[Expr]:
    return [relation.cell(column).label(name(column)) for column in relation.columns]


def relation_at(
    target: Target, place: TableName, alias: str, like: Relation, columns: Collection[str]
) -> Relation:
    """Return the table at `place` as a relation with these of `like`'s columns."""
    chosen = [column for column in like.columns.values() if column.name in columns]
    return Relation(target.dialect, place.table().alias(name(alias)), alias, chosen, target.fetch)
