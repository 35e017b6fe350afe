"""Trino."""

from typing import Any

import sqlalchemy as sa

from dqcli.model.kinds import Kind
from dqcli.sql.catalogs import CatalogSchema
from dqcli.sql.columns import ColumnType
from dqcli.sql.dialect import quoted_table
from dqcli.sql.paper import OnPaper, text_by
from dqcli.sql.patterns import PERL
from dqcli.sql.spellings import Spellings


class Trino(OnPaper):
    driver_package = "trino"
    has_catalogs = True
    connections = 2
    manners = ("SET TIME ZONE 'UTC'", "SET SESSION query_max_execution_time = '{seconds}s'")
    patterns = PERL
    types = {
        "CHAR": text_by("trim(TRAILING ' ' FROM CAST({} AS VARCHAR))"),
        "JSON": text_by("json_format({})", Kind.OTHER),
        "VARBINARY": text_by("lower(to_hex({}))", Kind.OTHER),
    }
    spellings = Spellings(
        double_type="DOUBLE",
        # Without a precision, a time is rounded to milliseconds.
        timestamp_type="TIMESTAMP(6)",
        zoned_type="TIMESTAMP(6) WITH TIME ZONE",
        decimal_type="DECIMAL({}, {})",
        length="length({})",
        searches="regexp_like({}, {})",
        md5="lower(to_hex(md5(to_utf8({}))))",
        in_utc="CAST({} AT TIME ZONE 'UTC' AS TIMESTAMP(6))",
        earlier="date_add('minute', -CAST({1} AS BIGINT), {0})",
    )

    def table(self, table: str, schema: str | None) -> sa.TableClause:
        return quoted_table(table, schema)

    def describe(self, connection: sa.Connection, table: sa.TableClause) -> dict[str, ColumnType]:
        from trino.sqlalchemy.datatype import parse_sqltype

        query = _listed(connection, "columns", table.schema, "column_name", "data_type")
        query = query.where(sa.column("table_name") == str(table.name))
        columns = connection.execute(query.order_by(sa.column("ordinal_position"))).all()
        return {name: self.column_type(parse_sqltype(type), connection) for name, type in columns}

    def table_names(self, connection: sa.Connection, schema: str | None) -> list[str]:
        return list(connection.scalars(_listed(connection, "tables", schema, "table_name")))


def _listed(
    connection: sa.Connection, view: str, schema: str | None, *columns: str
) -> sa.Select[*tuple[Any, ...]]:
    """Select a schema's rows in information_schema. The driver reads only the URL's catalog."""
    place = "information_schema"
    if isinstance(schema, CatalogSchema):
        place, schema = CatalogSchema(schema.catalog, place), schema.schema
    wanted = str(schema or connection.dialect.default_schema_name)
    rows = quoted_table(view, place)
    return (
        sa.select(*map(sa.column, columns))
        .select_from(rows)
        .where(sa.column("table_schema") == wanted)
    )
