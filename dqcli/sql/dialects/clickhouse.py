"""The dialect of ClickHouse. No metric needs a setting, as a read-only user may change none."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from dqcli.model.kinds import Kind
from dqcli.model.settings import Settings
from dqcli.model.states import HASH_BITS
from dqcli.sql.columns import ColumnType, type_parser
from dqcli.sql.dialects.base import Dialect
from dqcli.sql.elements import Expr, Query, SqlTemplate, raw_sql
from dqcli.sql.expressions.syntax import SqlSyntax
from dqcli.sql.regex.transpiler import RE2

_column_type = type_parser(
    {
        r"U?Int(8|16|32|64)": ColumnType(Kind.INTEGER, 20, 0),
        r"U?Int(128|256)": ColumnType(Kind.INTEGER, 76, 0),
        r"Float32": ColumnType(Kind.FLOAT, single_precision=True),
        r"Float64": ColumnType(Kind.FLOAT),
        r"Bool": ColumnType(Kind.BOOLEAN),
        r"Date(32)?": ColumnType(Kind.DATE),
        r"DateTime64\([789]\b.*": ColumnType(Kind.TIMESTAMP, scale=9, zoned=True),
        r"DateTime.*": ColumnType(Kind.TIMESTAMP, zoned=True),
        r"String|FixedString.*|UUID|Enum.*|IPv[46]": ColumnType(Kind.TEXT),
    }
)


class ClickHouse(Dialect):
    is_conformance_tested = True
    sqlglot_name = "clickhouse"
    quotes_table_names = True
    prefers_two_pass = True
    driver_package = "clickhouse-connect"
    # A query may be 256 KiB long.
    tests_per_scan = 50
    inlines_parameters = True
    max_digits = 76
    regex_flavor = RE2
    syntax = SqlSyntax(
        date_type="Nullable(Date32)",
        timestamp_type="Nullable(DateTime64(6, 'UTC'))",
        length="toInt64(lengthUTF8({}))",
        position="toInt64(positionUTF8({}, {}))",
        regexp_search="match({}, {})",
        md5="lower(hex(MD5({})))",
        fingerprint="cityHash64({})",
        hash=f"bitShiftRight(sipHash64({{}}), {64 - HASH_BITS})",
        lowest_n="groupArraySorted({1})({0})",
        string_agg="arrayStringConcat(groupArray({}), ',')",
        subtract_minutes="subtractMinutes({}, toInt32({}))",
    )

    def set_up_session(self, connection: sa.Connection, settings: Settings) -> None:
        client = _client(connection)
        level = connection.exec_driver_sql("SELECT getSetting('readonly')").scalar_one()
        if level != 1:
            client.set_client_setting("log_comment", settings.label)
            # For users' own queries, in which the maximum of no rows would be 0.
            client.set_client_setting("aggregate_functions_null_for_empty", 1)
            if settings.timeout:
                client.set_client_setting("max_execution_time", settings.server_timeout)
        if level == 0:
            client.set_client_setting("readonly", 2)

    def cancel(self, driver_connection: Any, cursor: Any, engine: sa.Engine) -> None:
        label = driver_connection.client.get_client_setting("log_comment")
        with engine.connect() as other:
            kill = "KILL QUERY WHERE Settings['log_comment'] = %(label)s AND %(label)s <> ''"
            _client(other).command(kill, {"label": label})

    def batches(self, connection: sa.Connection, query: Query) -> Iterator[Sequence[Sequence[Any]]]:
        """Stream through the client, as the driver's cursor would fetch all rows at once."""
        compiled = query.compile(connection, compile_kwargs={"render_postcompile": True})
        values = {"dq_unescapes_percents": 0, **compiled.params}
        with _client(connection).query_row_block_stream(str(compiled), values) as blocks:
            yield from blocks

    def describe(self, connection: sa.Connection, table: sa.TableClause) -> dict[str, ColumnType]:
        columns = connection.exec_driver_sql(
            "SELECT name, type FROM system.columns WHERE table = %s AND database = "
            "coalesce(%s, currentDatabase()) AND default_kind <> 'EPHEMERAL' ORDER BY position",
            (table.name, table.schema),
        )
        return {column: _column_type(_unwrapped(type)) for column, type in columns}

    def cast_text(self, cell: Expr) -> Expr:
        return sa.func.toString(cell)

    def double(self, number: Expr) -> Expr:
        return sa.func.toFloat64(number)

    def shortest_double(self, single: Expr) -> Expr:
        # Arithmetic has made it a double. The text of a Float32 is its shortest decimal.
        return self.double(self.cast_text(sa.func.toFloat32(single)))

    def without_nan(self, cell: Expr, type: ColumnType) -> Expr:
        if type.kind is not Kind.FLOAT:
            return cell
        return sa.case((~sa.func.isNaN(cell), cell + raw_sql(0)))

    def in_utc(self, time: Expr, type: ColumnType) -> Expr:
        if type.scale == 9:
            return self.cast(time, "Nullable(DateTime64(9, 'UTC'))")
        return super().in_utc(time, type)

    def finite(self, value: Expr, type: ColumnType) -> Expr:
        if type.kind is Kind.TIMESTAMP:
            return self.zoned_to_utc(value)  # Python's times have no nanoseconds.
        if type.kind is not Kind.FLOAT:
            return value
        # Rows are grouped by their bits, and adding 0 gives -0 the bits of 0.
        return sa.case((sa.func.isFinite(value), value + raw_sql(0)))

    def decimal(self, value: Expr, digits: int | None, scale: int | None) -> Expr:
        size = 128 if (digits or 0) <= 38 else 256
        return SqlTemplate(f"toDecimal{size}({{}}, {scale or 0})", value)

    def widen_for_sum(self, number: Expr, type: ColumnType) -> Expr:
        if type.kind is Kind.INTEGER and (type.digits or 0) <= 20:
            return sa.func.toInt128(number)
        return super().widen_for_sum(number, type)

    def count_distinct(self, value: Expr) -> Expr:
        return sa.func.uniqExact(value)

    def values_at_ranks(self, value: Expr, ranks: Sequence[int], count: int) -> Expr:
        places = raw_sql(str([rank + 1 for rank in ranks]))
        return SqlTemplate("arrayElement(arraySort(groupArray({})), {})", value, places)

    def extremes(self, value: Expr) -> list[Expr]:
        return [sa.func.minOrNull(value), sa.func.maxOrNull(value)]


def _unwrapped(type_name: str) -> str:
    while found := re.fullmatch(r"(?:LowCardinality|Nullable)\((.*)\)", type_name):
        type_name = found[1]
    return type_name


def _client(connection: sa.Connection) -> Any:
    driver_connection: Any = connection.connection.driver_connection
    return driver_connection.client
