"""The dialects of Spark SQL, through its Thrift server or on Databricks."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from msgspec.structs import replace
from sqlalchemy.sql.compiler import IdentifierPreparer, SQLCompiler

from dqcli.model.kinds import Kind
from dqcli.model.states import HASH_BITS
from dqcli.sql.catalog.three_part_names import CatalogSchema
from dqcli.sql.columns import ColumnType, type_parser
from dqcli.sql.dialects.base import Dialect
from dqcli.sql.elements import Expr
from dqcli.sql.expressions.syntax import SqlSyntax
from dqcli.sql.regex.transpiler import PERL

_column_type = type_parser(
    {
        r"(tiny|small|big)?int": ColumnType(Kind.INTEGER),
        r"float": ColumnType(Kind.FLOAT, single_precision=True),
        r"double": ColumnType(Kind.FLOAT),
        r"boolean": ColumnType(Kind.BOOLEAN),
        r"date": ColumnType(Kind.DATE),
        r"timestamp(_ntz)?": ColumnType(Kind.TIMESTAMP, zoned=True),
        r"string collate .*": ColumnType(Kind.TEXT, text_sql="collate({}, 'UTF8_BINARY')"),
        r"string|(var)?char.*": ColumnType(Kind.TEXT),
        r"binary": ColumnType(Kind.OTHER, is_binary=True),
    }
)


class Databricks(Dialect):
    driver_package = "databricks-sqlalchemy"
    sqlglot_name = "databricks"
    quotes_table_names = True
    has_nulls_last = True
    has_catalogs = True
    connections = 2
    # Planning takes long where a query has many columns.
    tests_per_scan = 50
    regex_flavor = PERL
    inlines_parameters = True
    syntax = SqlSyntax(
        text_type="STRING",
        double_type="DOUBLE",
        single_type="FLOAT",
        round_to_even="bround({})",
        decimal_type="DECIMAL({}, {})",
        date_type="DATE",
        timestamp_type="TIMESTAMP",
        zoned_type="TIMESTAMP",
        regexp_search="({} RLIKE {})",
        hash=f"shiftrightunsigned(xxhash64({{}}), {64 - HASH_BITS})",
        string_agg="array_join(collect_list({}), ',')",
        subtract_minutes="timestampadd(MINUTE, -{1}, {0})",
        let="transform(array({}), {} -> {})[0]",
    )
    session_setup_sql: Sequence[str] = (
        "SET TIME ZONE 'UTC'",
        # A warehouse knows the first name, and a cluster the second.
        "SET ANSI_MODE = true",
        "SET spark.sql.ansi.enabled = true",
        "SET STATEMENT_TIMEOUT = {seconds}",
    )

    def describe(self, connection: sa.Connection, table: sa.TableClause) -> dict[str, ColumnType]:
        if table.name not in self.table_names(connection, table.schema):
            return {}
        whole = sa.select(sa.text("*")).select_from(table).compile(connection)
        columns = connection.exec_driver_sql(f"DESCRIBE QUERY {whole}")
        return {column: _column_type(type) for column, type, _ in columns}

    def table_names(self, connection: sa.Connection, schema: str | None) -> list[str]:
        parts = [schema.catalog, schema.schema] if isinstance(schema, CatalogSchema) else [schema]
        quote = connection.dialect.identifier_preparer.quote_identifier
        place = f" IN {'.'.join(map(quote, filter(None, parts)))}" if schema else ""
        return [table for _, table, _ in connection.exec_driver_sql(f"SHOW TABLES{place}")]

    def without_nan(self, cell: Expr, type: ColumnType) -> Expr:
        return sa.case((~sa.func.isnan(cell), cell)) if type.kind is Kind.FLOAT else cell


class Spark(Databricks):
    """Spark's Thrift server. It is probed as it is used, since the same URL may lead to Hive."""

    driver_package = "pyhive[hive_pure_sasl]"
    reports_collations = True
    syntax = replace(
        Databricks.syntax, fingerprint="CASE WHEN {0} IS NOT NULL THEN xxhash64({0}) END"
    )
    session_setup_sql = (
        "SET spark.sql.session.timeZone = UTC",
        # Otherwise a sum that overflows is NULL or wraps, and a long decimal is rounded.
        "SET spark.sql.ansi.enabled = true",
        "SET spark.sql.decimalOperations.allowPrecisionLoss = false",
        "SET spark.sql.variable.substitute = false",
        "SET spark.sql.datetime.java8API.enabled = true",
        "SET spark.sql.thriftServer.queryTimeout = {seconds}",
    )

    def engine(self, url: sa.URL, *, read_only: bool, **options: Any) -> sa.Engine:
        engine = super().engine(url, read_only=read_only, **options)
        # PyHive's own compiler cuts SQL that has two dots in it, and escapes no backtick.
        engine.dialect.statement_compiler = SQLCompiler
        engine.dialect.identifier_preparer = IdentifierPreparer(engine.dialect, "`", "`", "`")
        sa.event.listen(engine, "handle_error", _notice_disconnection)
        return engine

    def cancel(self, driver_connection: Any, cursor: Any, engine: sa.Engine) -> None:
        """Do nothing, as Thrift takes one call at a time. Closing the connection cancels."""


def _notice_disconnection(context: Any) -> None:
    is_transport = type(context.original_exception).__name__ == "TTransportException"
    context.is_disconnect = is_transport or isinstance(context.original_exception, OSError)
