"""The dialect of Trino."""

from functools import partial
from typing import Any

import sqlalchemy as sa

from dqcli.model.kinds import Kind
from dqcli.model.settings import Settings
from dqcli.model.states import HASH_BITS
from dqcli.sql.catalog.three_part_names import CatalogSchema
from dqcli.sql.columns import ColumnType, type_parser
from dqcli.sql.dialects.base import Dialect, quoted_table
from dqcli.sql.elements import Expr, SqlTemplate
from dqcli.sql.expressions.syntax import SqlSyntax
from dqcli.sql.regex.transpiler import PERL

_column_type = type_parser(
    {
        r"(tiny|small|big)int|integer": ColumnType(Kind.INTEGER),
        r"real": ColumnType(Kind.FLOAT, single_precision=True),
        r"double": ColumnType(Kind.FLOAT),
        r"boolean": ColumnType(Kind.BOOLEAN),
        r"date": ColumnType(Kind.DATE),
        r"timestamp.* with time zone": ColumnType(Kind.TIMESTAMP, zoned=True),
        r"timestamp.*": ColumnType(Kind.TIMESTAMP),
        r"varchar.*|uuid": ColumnType(Kind.TEXT),
        r"char.*": ColumnType(Kind.TEXT, text_sql="trim(TRAILING ' ' FROM CAST({} AS VARCHAR))"),
        r"time\(\d+\)": ColumnType(Kind.OTHER, is_time_of_day=True),
        r"varbinary": ColumnType(Kind.OTHER, is_binary=True),
        r"json": ColumnType(Kind.OTHER, text_sql="json_format({})"),
        r"(array|map|row)\(.*": ColumnType(Kind.OTHER, text_sql="json_format(CAST({} AS JSON))"),
    }
)
_HASHED = f"bitwise_right_shift(from_big_endian_64(xxhash64({{}})), {64 - HASH_BITS})"
# The base's `float_text` takes Trino seconds to plan. Java also prints more digits than some
# doubles need, as in 1.9999999999999998E23, so the fewest that give the same double are sought.
# `format` follows the server's locale.
_FLOAT_TEXT = r"""CASE WHEN {0} = 0 THEN '0'
WHEN NOT is_finite({0}) THEN replace(lower(CAST({0} AS VARCHAR)), 'inity')
WHEN {0} IS NOT NULL THEN transform(
  filter(
    transform(
      sequence(if(abs({0}) > 1e-307, 14, 0), 16),
      n -> replace(format(format('%%.%de', n), {0}), ',', '.')),
    digits -> CAST(digits AS DOUBLE) = {0}),
  digits -> if(
    abs({0}) >= 1e-4 AND abs({0}) < 1e16,
    regexp_replace(CAST(CAST(digits AS DECIMAL(38, 20)) AS VARCHAR), '\.?0*$'),
    regexp_replace(digits, '\.?0*e', 'e')))[1] END"""


class Trino(Dialect):
    is_conformance_tested = True
    sqlglot_name = "trino"
    quotes_table_names = True
    has_nulls_last = True
    driver_package = "trino"
    has_decimal_nan = False
    has_catalogs = True
    connections = 2
    bills_by_scan = True
    session_setup_sql = ("SET SESSION query_max_execution_time = '{seconds}s'",)
    regex_flavor = PERL
    inlines_parameters = True
    syntax = SqlSyntax(
        double_type="DOUBLE",
        # Without a precision, a time is rounded to milliseconds.
        timestamp_type="TIMESTAMP(6)",
        zoned_type="TIMESTAMP(6) WITH TIME ZONE",
        decimal_type="DECIMAL({}, {})",
        length="length({})",
        regexp_search="regexp_like({}, {})",
        md5="lower(to_hex(md5(to_utf8({}))))",
        hex="lower(to_hex({}))",
        hash=_HASHED.format("to_utf8(CAST({} AS VARCHAR))"),
        # Adding 0 turns -0 into 0.
        hash_double=_HASHED.format("to_ieee754_64({} + 0e0)"),
        string_agg="array_join(array_agg({0}) FILTER (WHERE {0} IS NOT NULL), ',')",
        in_utc="CAST({} AT TIME ZONE 'UTC' AS TIMESTAMP(6))",
        subtract_minutes="date_add('minute', -CAST({1} AS BIGINT), {0})",
        let="transform(ARRAY[{}], {} -> {})[1]",
    )

    def set_up_session(self, connection: sa.Connection, settings: Settings) -> None:
        # The driver connects only now, so this error is the one that says the server is down.
        connection.exec_driver_sql("SET TIME ZONE 'UTC'")
        super().set_up_session(connection, settings)

    def describe(self, connection: sa.Connection, table: sa.TableClause) -> dict[str, ColumnType]:
        query = _information_schema(connection, "columns", table.schema, "column_name", "data_type")
        query = query.where(sa.column("table_name") == str(table.name))
        columns = connection.execute(query.order_by(sa.column("ordinal_position"))).all()
        return {name: _column_type(type) for name, type in columns}

    def table_names(self, connection: sa.Connection, schema: str | None) -> list[str]:
        query = _information_schema(connection, "tables", schema, "table_name")
        return list(connection.scalars(query))

    def float_text(self, value: Expr) -> Expr:
        return self.let("dq_double", value, partial(SqlTemplate, _FLOAT_TEXT))


def _information_schema(
    connection: sa.Connection, view: str, schema: str | None, *columns: str
) -> sa.Select[*tuple[Any, ...]]:
    """Select a schema's rows in information_schema. The driver reads only the URL's catalog."""
    place = "information_schema"
    if isinstance(schema, CatalogSchema):
        place, schema = CatalogSchema(schema.catalog, place), schema.schema
    wanted = str(schema or connection.dialect.default_schema_name)
    rows = quoted_table(view, place)
    is_wanted = sa.column("table_schema") == wanted
    return sa.select(*map(sa.column, columns)).select_from(rows).where(is_wanted)
