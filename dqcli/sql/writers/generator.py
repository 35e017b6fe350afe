"""Generates the SQL that `dq prepare` needs beyond a `Dialect`. The base is standard SQL."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from decimal import Decimal
from math import isinf
from typing import Any

import sqlalchemy as sa

from dqcli.model.kinds import Kind
from dqcli.model.values import is_day, is_number, text_of, utc
from dqcli.sql.columns import ColumnType
from dqcli.sql.elements import Expr, raw_sql

EVERY_ROW = "LIMIT 9223372036854775807"
# The median as a window and an aggregate of it. Sorted descending, NULL comes last.
MEDIAN = (
    "CASE WHEN 2 * row_number() OVER ({group} ORDER BY {x} DESC) "
    "BETWEEN count({x}) OVER ({group}) AND count({x}) OVER ({group}) + 2 THEN {x} END",
    "avg({x})",
)


class Generator:
    """An engine's limits, types and SQL for building tables."""

    max_columns = 1600
    max_name_bytes = 63
    has_full_join = True
    writes_files = False
    identifier_quote = '"'
    has_filter_clause = True
    # Whether a float that overflows is infinite, rather than an error.
    has_infinity = False
    # Whether it gives any row's value for a column that is neither grouped nor aggregated.
    allows_bare_columns = False
    # Its aggregate functions. If it allows bare columns, the list must be complete.
    aggregates: Collection[str] = (
        *("count", "sum", "min", "max", "avg", "mean", "median", "string_agg"),
        *("stddev", "stddev_pop", "stddev_samp", "variance", "var_pop", "var_samp"),
    )
    # Calls of functions that only `dq`'s own connections have.
    private_calls: re.Pattern[str] | None = None
    # Whether other sessions' changes can show between two statements of a run.
    has_unrepeatable_reads = False
    # Statements that set up the session.
    session_setup_sql: Sequence[str] = ()
    # The statement that limits it to `{}` bytes, if it runs in this process.
    memory_limit: str | None = None
    # Statements that gather the planner's statistics on the table `{}`.
    analyze_sql: Sequence[str] = ()
    # An optimization fence: a query's ending that keeps it from being merged into its reader.
    fence = ""
    # The same, for the table in which a join looks its keys up.
    lookup_fence = ""
    # Functions in users' SQL as the engine writes them. `{}` is the first argument.
    function_templates: Mapping[str, str] = {
        "mean": "avg({})",
        "stddev": "stddev_samp({})",
        "variance": "var_samp({})",
    }
    remainder = "{} % {}"
    integer_cast = "CAST({} AS INTEGER)"
    days_between = "({} - {})"
    days_later = "({} + CAST({} AS INTEGER))"
    time_casts: Mapping[Kind, str] = {
        Kind.DATE: "CAST({} AS DATE)",
        Kind.TIMESTAMP: "CAST({} AS TIMESTAMP)",
    }
    # What to recommend, where the engine would subtract two times as if they were numbers.
    interval_advice: str | None = None
    # Aggregates that the engine lacks: a window over `{x}` by `{group}`, then an aggregate of it.
    emulated_aggregates: Mapping[str, tuple[str, str]] = {}
    type_names: Mapping[Kind, str] = {
        Kind.INTEGER: "BIGINT",
        Kind.DECIMAL: "NUMERIC",
        Kind.FLOAT: "DOUBLE PRECISION",
        Kind.TEXT: "TEXT",
        Kind.DATE: "DATE",
        Kind.TIMESTAMP: "TIMESTAMP",
        Kind.BOOLEAN: "BOOLEAN",
        Kind.OTHER: "TEXT",
    }

    def type_of(self, kind: Kind) -> ColumnType:
        """Return the type in which the engine stores values of a kind."""
        return ColumnType(kind)

    def type_sql(self, type: ColumnType) -> str:
        """Write a type for a new table's column."""
        sql = self.type_names[type.declared or type.kind]
        if type.kind is Kind.INTEGER and (type.digits or 0) > 18:
            sql = "NUMERIC(38, 0)"
        elif type.kind is Kind.DECIMAL and type.scale is not None:
            sql = f"NUMERIC({max(38, type.digits or 0)}, {type.scale})"
        return sql

    def group_by_settings(self, width: int) -> tuple[str, str] | None:
        """Return statements to run before and after a GROUP BY with so many result columns."""
        return None

    def type_from_cursor(self, column: Sequence[Any]) -> ColumnType:
        """Return the type of a column in a cursor's description."""
        raise NotImplementedError

    def needs_code_points(self, words: Collection[str]) -> bool:
        """Tell whether SQL with these words must be made to compare text by code point."""
        return True

    def cast_to_scale(self, decimal: Expr, scale: int) -> Expr:
        """Cast a decimal so that it can share a column with others of this scale, unrounded."""
        return decimal

    def full_precision(self, number: Expr) -> Expr:
        """Cast a float so that its products keep all their decimal places."""
        return number

    def at_midnight(self, day: Expr) -> Expr:
        """Convert a date so that it can be compared with times."""
        return day

    def clamped(self, number: Expr, low: Expr, high: Expr) -> Expr:
        """Limit a float to two bounds. NULL stays NULL."""
        return sa.case((number < low, low), (number > high, high), else_=number)

    def lookup_digest(self, text: Expr) -> Expr | None:
        """Hash a text key for a join, where the engine cannot look long texts up."""
        return None

    def is_malformed(self, cell: Expr, kind: Kind) -> Expr:
        """Test whether a cell holds a value of another type than its column's."""
        return sa.false()

    def cell_types(self, cell: Expr) -> Expr:
        """Aggregate the types of a column's cells, for `kind_of_cell_types` to decode."""
        raise NotImplementedError

    def kind_of_cell_types(self, kinds: Any) -> Kind:
        raise NotImplementedError

    def literal(self, value: Any) -> Expr:
        """Write a value into the SQL itself, since a view can have no parameters."""
        if value is None:
            return sa.null()
        if isinstance(value, bool):
            return sa.true() if value else sa.false()
        if isinstance(value, date):
            return raw_sql(self.time(value))
        if isinstance(value, float):
            return raw_sql(self.float_literal(value))
        return raw_sql(text_of(value) if is_number(value) else self.string(value))

    def float_literal(self, number: float) -> str:
        if isinf(number):
            return f"CAST('{Decimal(number)}' AS {self.type_names[Kind.FLOAT]})"
        # Without an exponent it would be a decimal, whose arithmetic rounds in another way.
        return repr(number) if "e" in repr(number) else f"{number!r}e0"

    def name(self, text: str) -> str:
        """Quote an identifier so that the engine cannot take it for a string."""
        quote = self.identifier_quote
        return quote + text.replace(quote, quote * 2) + quote

    def string(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def time(self, time: date, *, zoned: bool = False) -> str:
        """Write a date or time. With `zoned`, it is the same instant in any reader's zone."""
        if zoned:
            return f"TIMESTAMPTZ '{plain_time(time)}+00'"
        return f"{'DATE' if is_day(time) else 'TIMESTAMP'} '{plain_time(time)}'"

    def null(self, type: ColumnType) -> Expr:
        """Write a NULL for a union's column of this type."""
        return sa.null()


def split_literal(string: str, nul: str) -> str:
    """Split a string literal at NUL, which no statement can hold, and at `%(`, as in parameters."""
    joined = string.replace("%(", "%' || '(").replace("\0", f"' || {nul} || '")
    return string if joined == string else f"({joined})"


def plain_time(time: date) -> str:
    """Format a date, or a time in UTC without its zone or trailing zeros."""
    if is_day(time):
        return time.isoformat()
    text = utc(time).replace(tzinfo=None).isoformat(" ")
    return text.rstrip("0") if "." in text else text
