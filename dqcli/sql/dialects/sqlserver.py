"""The dialect of SQL Server. Patterns, and so parsing numbers and times, need version 2025."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from dqcli.model.kinds import Kind
from dqcli.model.settings import Settings
from dqcli.sql.columns import ColumnType
from dqcli.sql.dialects.base import Dialect
from dqcli.sql.elements import RawSubquery
from dqcli.sql.expressions.syntax import SqlSyntax
from dqcli.sql.regex.transpiler import RE2

_UTF8 = "CAST(CAST({} AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2_UTF8 AS VARCHAR(MAX))"
# Only a collation that ends in _SC takes a surrogate pair for one character.
_CHARACTERS = "CAST({} AS NVARCHAR(MAX)) COLLATE Latin1_General_100_CS_AS_SC"
# A cast would round to two places.
_MONEY = ColumnType(Kind.DECIMAL, 19, 4, text_sql="CONVERT(VARCHAR(30), {}, 2)")
_HEX = "lower(CONVERT(VARCHAR(MAX), CAST({} AS VARBINARY(MAX)), 2))"
_BYTES = ColumnType(Kind.OTHER, text_sql=_HEX)


class SQLServer(Dialect):
    sqlglot_name = "tsql"
    rewrites_user_sql = False
    driver_package = "pyodbc"
    has_decimal_nan = False
    has_catalogs = True
    session_setup_sql = ()
    regex_flavor = RE2
    types = {
        **dict.fromkeys(("CHAR", "NCHAR"), ColumnType(Kind.TEXT, text_sql="rtrim({})")),
        **dict.fromkeys(("MONEY", "SMALLMONEY"), _MONEY),
        **dict.fromkeys(("BINARY", "IMAGE", "TIMESTAMP", "VARBINARY"), _BYTES),
        "UNIQUEIDENTIFIER": ColumnType(Kind.TEXT, text_sql="lower(CAST({} AS CHAR(36)))"),
    }
    syntax = SqlSyntax(
        text_type="NVARCHAR(MAX)",
        double_type="FLOAT",
        date_type="DATE",
        timestamp_type="DATETIME2(6)",
        zoned_type="DATETIMEOFFSET",
        by_code_point=_UTF8,
        # LEN leaves out trailing spaces.
        length=f"(len({_CHARACTERS} + 'x') - 1)",
        position="charindex({1}, {0})",
        substring="substring({}, {}, {})",
        regexp_search="regexp_like({}, CAST({} AS NVARCHAR(4000)))",
        md5=f"lower(CONVERT(VARCHAR(32), hashbytes('MD5', {_UTF8}), 2))",
        ln="log({})",
        date_text="CONVERT(VARCHAR(10), {}, 23)",
        timestamp_text="CONVERT(VARCHAR(26), CAST({} AS DATETIME2(6)), 121)",
        in_utc="CAST(switchoffset({}, '+00:00') AS DATETIME2(6))",
        subtract_minutes="dateadd(MINUTE, -CAST({1} AS INT), {0})",
    )

    def set_up_session(self, connection: sa.Connection, settings: Settings) -> None:
        """Set the time-out in ODBC, as the server has none."""
        driver_connection: Any = connection.connection.driver_connection
        if settings.timeout and hasattr(driver_connection, "timeout"):
            driver_connection.timeout = settings.server_timeout


@compiles(RawSubquery, "mssql")
def _write_subquery(element: RawSubquery, compiler: SQLCompiler, **_: Any) -> str:
    """Name the derived table's column, which users' `SELECT count(*)` leaves unnamed."""
    return f"{compiler.process(element.query)} {element.alias_name} (dq_value)"
