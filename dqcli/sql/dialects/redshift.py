"""The dialect of Amazon Redshift."""

import re

import sqlalchemy as sa

from dqcli.model.kinds import Kind
from dqcli.sql.catalog.three_part_names import CatalogSchema
from dqcli.sql.columns import ColumnType, type_parser
from dqcli.sql.dialects.base import Dialect
from dqcli.sql.expressions.syntax import SqlSyntax
from dqcli.sql.transactions.base import Transactions

# An array or an object is cast to NULL.
_SUPER_TEXT = (
    "CASE WHEN {0} IS NOT NULL THEN coalesce(CAST({0} AS VARCHAR(65535)), json_serialize({0})) END"
)
# External tables spell their types as Hive does.
_column_type = type_parser(
    {
        r"(tiny|small|big)?int(eger|[248])?": ColumnType(Kind.INTEGER),
        r"real|float4?": ColumnType(Kind.FLOAT, single_precision=True),
        r"double( precision)?|float8": ColumnType(Kind.FLOAT),
        r"bool(ean)?": ColumnType(Kind.BOOLEAN),
        r"date": ColumnType(Kind.DATE),
        r"timestamp(tz| with time zone)": ColumnType(Kind.TIMESTAMP, zoned=True),
        r"timestamp.*": ColumnType(Kind.TIMESTAMP),
        r"(n?(var)?char|bpchar|text|string|name).*": ColumnType(Kind.TEXT),
    }
)
# The SQLAlchemy dialect's reflection fails under SQLAlchemy 2.1, and knows one database only.
_COLUMNS = sa.text("""
    SELECT column_name, data_type, numeric_precision, numeric_scale FROM svv_all_columns
    WHERE database_name = :database AND schema_name = :schema AND table_name = :table
    ORDER BY ordinal_position
""")
_TABLES = sa.text("""
    SELECT table_name FROM svv_all_tables WHERE database_name = :database AND schema_name = :schema
""")


class Redshift(Dialect):
    driver_package = "sqlalchemy-redshift"
    has_decimal_nan = False
    sqlglot_name = "redshift"
    quotes_table_names = True
    max_scale = 37
    inlines_parameters = True
    # A probe would miss this, since the leader node compares constants by other rules.
    ignores_trailing_spaces = True
    has_catalogs = True
    types = {"super": ColumnType(Kind.TEXT, text_sql=_SUPER_TEXT)}
    session_setup_sql = (
        "SET timezone TO 'UTC'",
        "SET extra_float_digits TO 2",
        "SET statement_timeout TO {seconds}000",
    )
    transactions = Transactions("SET TRANSACTION READ ONLY")
    syntax = SqlSyntax(
        text_type="VARCHAR(65535)",
        by_code_point="COLLATE({}, 'case_sensitive')",
        substring="substring({}, {}, {})",
        # Its ^ and $ also match around a line feed, so the match must be as long as the text.
        regexp_search="({0} ~ {1} AND length(regexp_substr({0}, {1})) = length({0}))",
        subtract_minutes="dateadd(MINUTE, -CAST({1} AS INTEGER), {0})",
    )

    def describe(self, connection: sa.Connection, table: sa.TableClause) -> dict[str, ColumnType]:
        parameters = _schema_parameters(connection, table.schema) | {"table": str(table.name)}
        return {
            column: ColumnType(Kind.DECIMAL, digits, scale)
            if type in ("numeric", "decimal")
            else self.types.get(type) or _column_type(re.sub("^numeric", "decimal", type))
            for column, type, digits, scale in connection.execute(_COLUMNS, parameters)
        }

    def table_names(self, connection: sa.Connection, schema: str | None) -> list[str]:
        return list(connection.scalars(_TABLES, _schema_parameters(connection, schema)))


def _schema_parameters(connection: sa.Connection, schema: str | None) -> dict[str, str]:
    if isinstance(schema, CatalogSchema):
        return {"database": schema.catalog, "schema": schema.schema}
    # The leader node's functions cannot be in one query with the system views.
    database = connection.scalar(sa.select(sa.func.current_database()))
    schema = schema or connection.dialect.default_schema_name
    return {"database": str(database), "schema": str(schema)}
