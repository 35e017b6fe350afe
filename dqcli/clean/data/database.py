"""A table that is cleaned inside its own database, so that unrepaired cells never leave it."""

from collections.abc import Collection, Sequence
from typing import Any, cast

import pyarrow as pa
import sqlalchemy as sa

from dqcli.clean.data.held import ROW
from dqcli.clean.data.values import fitted, typed
from dqcli.clean.table import Cell
from dqcli.engine.tables import DatabaseTable, OpenTable
from dqcli.model.kinds import Kind
from dqcli.model.tables import Table
from dqcli.publish.tables import Place, Target
from dqcli.sql.elements import Expr, Qualified, name, verbatim
from dqcli.sql.relation import Relation

_SQL_TYPES: dict[Any, sa.types.TypeEngine[Any]] = {
    pa.int64(): sa.BigInteger(),
    pa.float64(): sa.Double(),
    pa.bool_(): sa.Boolean(),
    pa.date32(): sa.Date(),
    pa.timestamp("us"): sa.DateTime(),
}


def place_of(table: Table) -> Place:
    if table.database is None and "." in table.name:
        schema, _, rest = table.name.partition(".")
        return Place(rest, schema)
    return Place(table.name, table.database)


def sql_types(schema: Any) -> dict[str, sa.types.TypeEngine[Any]]:
    """For an Arrow schema, as `values.typed` makes them."""
    return {
        field.name: sa.Numeric(field.type.precision, field.type.scale)
        if pa.types.is_decimal(field.type)
        else _SQL_TYPES.get(field.type, sa.Text())
        for field in schema
    }


class Original:
    """A table of the target, as it stands."""

    def __init__(self, target: Target, table: Table) -> None:
        opened = DatabaseTable(target, table)
        self.names = opened.names
        self.relation = opened.relation(opened.names)
        found = cast(sa.TableClause, cast(sa.Alias, self.relation.rows).element)
        self.place = Place(str(found.name), found.schema and str(found.schema))


class WorkingCopy(OpenTable):
    """A temporary copy of a table, whose rows are numbered from 0 in the column `ROW`."""

    session: Target

    def __init__(self, target: Target, table: Table) -> None:
        self.session = target
        self.original = Original(target, table)
        self.names = self.original.names
        rows = self.original.relation
        number = (sa.func.row_number().over() - verbatim(1)).label(ROW)
        self.place = target.temporary(rows.select(number, *cells_of(rows)))
        self.row: Expr = Qualified("T", ROW)

    def relation(self, columns: Collection[str]) -> Relation:
        return relation_at(self.session, self.place, "T", self.original.relation, columns)

    def set_cells(self, column: str, rows: Sequence[int], cells: Sequence[Cell]) -> None:
        """The cells pass through a column of the same type, which reads them as SQL would."""
        own = self.relation([column])
        values = self._stored(column, pa.array(cells, pa.large_string()))
        edits = self.session.temporary(
            own.select(self.row.label(ROW), own.cell(column).label("dq_new")).where(sa.false()),
            pa.table({ROW: pa.array(rows, pa.int64()), "dq_new": values}),
        )
        matching = self.row == Qualified("S", ROW)
        self.session.update(self.place, edits, {column: Qualified("S", "dq_new")}, matching)

    def listing(self, rows: Sequence[int]) -> Place:
        """A temporary table of row numbers."""
        numbers = self.relation(()).select(self.row.label(ROW)).where(sa.false())
        return self.session.temporary(numbers, pa.table({ROW: pa.array(rows, pa.int64())}))

    def publish(self, place: Place, dropped: Sequence[int]) -> None:
        """Build the draft of a table with the original's types, and all rows but those dropped."""
        rows, listed = self.relation(self.names), self.listing(dropped).table().alias(name("S"))
        gone = Qualified("S", ROW)
        kept = sa.select(*cells_of(rows)).select_from(rows.rows.outerjoin(listed, gone == self.row))
        query = kept.where(gone.is_(None)).order_by(self.row)
        self.session.build(place, query, like=self.original.place)

    def _stored(self, column: str, texts: Any) -> Any:
        """An engine would round a fraction for a column of integers, or not know `true`."""
        kind = self.original.relation.column(column).type.kind
        if kind is Kind.INTEGER:
            return fitted(texts, pa.decimal128(38, 0), column)
        return typed(texts, kind) if kind is Kind.BOOLEAN else texts


def cells_of(relation: Relation) -> list[Expr]:
    return [relation.cell(column).label(name(column)) for column in relation.columns]


def relation_at(
    target: Target, place: Place, alias: str, like: Relation, columns: Collection[str]
) -> Relation:
    """A table that has these of another relation's columns."""
    chosen = [column for column in like.columns.values() if column.name in columns]
    return Relation(target.dialect, place.table().alias(name(alias)), alias, chosen, target.fetch)
