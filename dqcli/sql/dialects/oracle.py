"""The dialect of Oracle, where an empty text is NULL."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from dqcli.model.kinds import Kind
from dqcli.sql.columns import ColumnType
from dqcli.sql.dialects.base import Dialect
from dqcli.sql.elements import Expr, SqlTemplate, raw_sql, sql_string
from dqcli.sql.expressions.syntax import SqlSyntax
from dqcli.sql.regex.transpiler import RegexFlavor
from dqcli.sql.transactions.base import Transactions

_MD5_OF_EMPTY = "d41d8cd98f00b204e9800998ecf8427e"


class Oracle(Dialect):
    sqlglot_name = "oracle"
    rewrites_user_sql = False
    driver_package = "oracledb"
    has_decimal_nan = False
    # The driver would send a time without its fraction of a second.
    inlines_parameters = True
    types = {
        **dict.fromkeys(("CHAR", "NCHAR"), ColumnType(Kind.TEXT, text_sql="to_char(rtrim({}))")),
        "RAW": ColumnType(Kind.OTHER, text_sql="lower(rawtohex({}))"),
    }
    session_setup_sql = (
        "ALTER SESSION SET TIME_ZONE = 'UTC'",
        "ALTER SESSION SET NLS_SORT = BINARY NLS_COMP = BINARY NLS_NUMERIC_CHARACTERS = '.,'",
        "ALTER SESSION SET NLS_DATE_FORMAT = 'YYYY-MM-DD'",
        "ALTER SESSION SET NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF'",
        "ALTER SESSION SET NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FFTZH:TZM'",
    )
    transactions = Transactions("SET TRANSACTION READ ONLY")
    regex_flavor = RegexFlavor(end=r"\z", has_escapes_in_classes=False)
    syntax = SqlSyntax(
        double_type="BINARY_DOUBLE",
        timestamp_type="TIMESTAMP",
        zoned_type="TIMESTAMP WITH TIME ZONE",
        largest_float="BINARY_DOUBLE_MAX_NORMAL",
        length="length({})",
        position="instr({}, {})",
        regexp_search="regexp_like({}, {}, 'c')",
        md5=f"coalesce(lower(rawtohex(standard_hash({{}}, 'MD5'))), '{_MD5_OF_EMPTY}')",
        timestamp_text="to_char(CAST({} AS TIMESTAMP), 'YYYY-MM-DD HH24:MI:SS.FF6')",
        in_utc="sys_extract_utc({})",
        subtract_minutes="({} - numtodsinterval({}, 'MINUTE'))",
    )

    def cast_text(self, cell: Expr) -> Expr:
        """Use to_char, as a cast must state a length and cuts what is longer."""
        return SqlTemplate("to_char({})", cell)

    def text(self, cell: Expr, type: ColumnType) -> Expr:
        text = super().text(cell, type)
        if type.kind is not Kind.DECIMAL:
            return text
        with_zero = sa.func.replace(text, sql_string("."), sql_string("0."))
        return sa.case((sa.func.abs(cell) < raw_sql(1), with_zero), else_=text)

    def from_driver(self, value: Any, type: ColumnType) -> Any:
        """Drop the time of day that Oracle's DATE has."""
        is_day = type.kind is Kind.DATE and isinstance(value, datetime)
        return super().from_driver(value.date() if is_day else value, type)
