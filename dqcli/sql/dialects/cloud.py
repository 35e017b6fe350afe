"""The base of the warehouses' dialects, in which a type may have its own SQL for text."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from dqcli.model.kinds import Kind
from dqcli.sql.columns import ColumnType
from dqcli.sql.dialects.base import Dialect
from dqcli.sql.elements import Expr, SqlTemplate


class CustomTextType(ColumnType, frozen=True):
    """A type with its own SQL for text, since a cast would fail or differ from other engines'."""

    as_text: str = "{}"


def with_text_sql(template: str, kind: Kind = Kind.TEXT) -> CustomTextType:
    return CustomTextType(kind, as_text=template)


class CloudDialect(Dialect):
    """A dialect that looks its special types up in `types`."""

    # The types that the base would get wrong, by the name of the driver's class for each.
    types: Mapping[str, ColumnType] = {}

    def column_type(self, type: Any, connection: sa.Connection) -> ColumnType:
        return self.types.get(type.__class__.__name__) or super().column_type(type, connection)

    def without_nan(self, cell: Expr, type: ColumnType) -> Expr:
        return super().without_nan(cell, type) if type.kind is Kind.FLOAT else cell

    def text(self, cell: Expr, type: ColumnType) -> Expr:
        if isinstance(type, CustomTextType):
            return SqlTemplate(type.as_text, cell)
        return super().text(cell, type)
