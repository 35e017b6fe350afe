"""Qualified names of tables, up to `catalog.schema.table`."""

from typing import Any, Self

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from dqcli.model.errors import MeasureError
from dqcli.sql.elements import name


class CatalogSchema(str):
    """A schema in a named catalog. As text it is `catalog.schema`, which many drivers take."""

    catalog: str
    schema: str

    def __new__(cls, catalog: str, schema: str) -> Self:
        self = super().__new__(cls, f"{catalog}.{schema}")
        self.catalog, self.schema = catalog, schema
        return self


class CatalogTable(sa.TableClause):
    """A table whose name is written in three quoted parts."""

    inherit_cache = False

    def __init__(self, table: str, schema: CatalogSchema) -> None:
        super().__init__(name(table), schema=schema)
        self.parts = (schema.catalog, schema.schema, table)


@compiles(CatalogTable)
def _write_table(element: CatalogTable, compiler: SQLCompiler, **_: Any) -> str:
    return ".".join(map(compiler.preparer.quote_identifier, element.parts))


def regclass_name(table: sa.TableClause) -> str:
    """Return a table's quoted name, as a parameter for PostgreSQL's `to_regclass`."""
    parts = filter(None, (table.schema, table.name))
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def schema_in_own_database(connection: sa.Connection, catalog: str, schema: str) -> str:
    """Return the schema if `catalog` is the connected database, and else raise MeasureError."""
    own = str(connection.scalar(sa.select(sa.func.current_database())))
    if catalog.casefold() != own.casefold():
        raise MeasureError(
            f"It is connected to the database '{own}', and cannot read '{catalog}'. "
            "Add a source whose URL names that one."
        )
    return schema
