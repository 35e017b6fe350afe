"""Aggregates that are not a pass over rows: a user's query, and a look at the columns."""

from collections.abc import Sequence
from math import isfinite, isnan
from typing import Any, NamedTuple

from dqcli.aggregates.base import StandaloneAggregate
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.states import Columns
from dqcli.model.tables import column_or_none
from dqcli.model.values import Number, is_number
from dqcli.sql.columns import Column, ColumnType, TableSchema
from dqcli.sql.elements import Query
from dqcli.sql.relation import Relation
from dqcli.sql.user_sql import user_query


class UserQuery(StandaloneAggregate, frozen=True):
    """The one number that a user's query gives."""

    sql: str

    def query(self, relation: Relation) -> Query:
        return user_query(relation, self.sql).select.limit(2)

    def result(self, found: Sequence[Sequence[Any]], relation: Relation) -> Number | None:
        if len(found) > 1 or (found and len(found[0]) > 1):
            what = "rows" if len(found) > 1 else "columns"
            raise MeasureError(f"The query gave several {what}. It must give one number.")
        value = found[0][0] if found else None
        value = int(value) if isinstance(value, bool) else value
        if value is None or (is_number(value) and isnan(value)):
            return None
        if not is_number(value) or not isfinite(value):
            what = "an infinity" if is_number(value) else f"a {type(value).__name__}"
            raise MeasureError(f"The query gave {what}. It must give one number.")
        number: Number = relation.dialect.from_driver(value, ColumnType(Kind.OTHER))
        return number


class SchemaDifference(NamedTuple):
    missing: list[str]
    mistyped: list[str]
    extra: list[str]


class ColumnCheck(StandaloneAggregate, frozen=True):
    """The differences between a table's columns and the `wanted` names and types."""

    wanted: tuple[tuple[str, str], ...]

    def result(self, found: Sequence[Sequence[Any]], relation: TableSchema) -> SchemaDifference:
        difference = SchemaDifference([], [], list(relation.columns))
        for wanted, family in self.wanted:
            actual = column_or_none(wanted, list(relation.columns))
            if actual is None:
                difference.missing.append(wanted)
                continue
            if actual in difference.extra:
                difference.extra.remove(actual)
            if not _fits(relation.columns[actual], family):
                difference.mistyped.append(actual)
        return difference


class ColumnTypes(ColumnCheck, frozen=True):
    """The names and types of a table's columns."""

    def result(self, found: Sequence[Sequence[Any]], relation: TableSchema) -> Any:
        return Columns([[name, _type_of(column)] for name, column in relation.columns.items()])


def _type_of(column: Column) -> str:
    """Return the column's type family: `any` for ambiguous text or a file's empty column."""
    try:
        kind = column.inferred_kind()
    except MeasureError:
        return "any"
    return "any" if column.is_untyped_text and kind is Kind.OTHER else kind.family


def _fits(column: Column, family: str) -> bool:
    if family == "any" or (kind := column.inferred_kind()).family == family:
        return True
    # A file's empty column has no type to be wrong, and 00501 is as much text as a number.
    is_blank = column.is_untyped_text and kind is Kind.OTHER
    return is_blank or (family == "text" and kind.is_number and column.is_padded())
