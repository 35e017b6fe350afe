"""What building a table asks of an engine beyond reading it. The base is standard SQL."""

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
from dqcli.sql.elements import Expr, verbatim

EVERY_ROW = "LIMIT 9223372036854775807"
# In falling order, both engines that need this put NULL last.
MEDIAN = (
    "CASE WHEN 2 * row_number() OVER ({group} ORDER BY {x} DESC) "
    "BETWEEN count({x}) OVER ({group}) AND count({x}) OVER ({group}) + 2 THEN {x} END",
    "avg({x})",
)


class Builder:
    sqlglot_dialect: str
    max_columns = 1600
    max_name_bytes = 63
    has_full_join = True
    writes_files = False
    name_mark = '"'
    # Whether a cell may hold another type than its column's, and a formula has no type of its own.
    is_loosely_typed = False
    has_filter = True
    # Whether a float that overflows is infinite, rather than an error.
    has_infinity = False
    # Whether it gives any row's value for a column that is neither grouped nor aggregated.
    groups_loosely = False
    # Where it does, these must be all its aggregate functions.
    aggregates: Collection[str] = (
        *("count", "sum", "min", "max", "avg", "mean", "median", "string_agg"),
        *("stddev", "stddev_pop", "stddev_samp", "variance", "var_pop", "var_samp"),
    )
    # Calls of functions that only `dq`'s own connections have.
    private_calls: re.Pattern[str] | None = None
    # Whether other sessions' changes can show between two statements of a run.
    sees_changes = False
    # What a session is told before it builds.
    opening: Sequence[str] = ()
    # How it is told to use at most `{}` bytes, if it runs in this process.
    memory_limit: str | None = None
    # What to run on a table of interim rows, named `{}`, so that it is read well.
    analyze_sql: Sequence[str] = ()
    # The end of a query that is computed first, rather than merged into the one that reads it.
    fence = ""
    # The same, for the table in which a join looks its keys up.
    lookup_fence = ""
    # Functions in users' SQL as the engine spells them. `{}` is the first argument.
    calls: Mapping[str, str] = {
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
    instead_of_intervals: str | None = None
    # Aggregates that the engine lacks: a window over `{x}` by `{group}`, then an aggregate of it.
    windowed: Mapping[str, tuple[str, str]] = {}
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
        """How the engine keeps values of a kind."""
        return ColumnType(kind)

    def declared(self, type: ColumnType) -> str:
        """The type to give a new table's column."""
        spelling = self.type_names[type.declared or type.kind]
        if type.kind is Kind.INTEGER and (type.digits or 0) > 18:
            spelling = "NUMERIC(38, 0)"
        elif type.kind is Kind.DECIMAL and type.scale is not None:
            spelling = f"NUMERIC({max(38, type.digits or 0)}, {type.scale})"
        return spelling

    def grouping(self, width: int) -> tuple[str, str] | None:
        """What to run before and after a statement that groups into so many columns."""
        return None

    def described(self, column: Sequence[Any]) -> ColumnType:
        """The type of a column in a cursor's description."""
        raise NotImplementedError

    def needs_code_points(self, words: Collection[str]) -> bool:
        """Whether SQL made of these words and marks must be told to compare text by code point."""
        return True

    def on_scale(self, decimal: Expr, scale: int) -> Expr:
        """A decimal that can share a column with others of up to so many places, and round none."""
        return decimal

    def unrounded(self, number: Expr) -> Expr:
        """A float whose products keep all their places."""
        return number

    def at_midnight(self, day: Expr) -> Expr:
        """A date that can be compared with times."""
        return day

    def clamped(self, number: Expr, low: Expr, high: Expr) -> Expr:
        """A float moved between two bounds. NULL stays NULL."""
        return sa.case((number < low, low), (number > high, high), else_=number)

    def lookup_digest(self, text: Expr) -> Expr | None:
        """What a join also matches a text by, where the engine cannot look long texts up."""
        return None

    def is_malformed(self, cell: Expr, kind: Kind) -> Expr:
        """Whether a loosely typed cell is anything but NULL or a plain value of its kind."""
        return sa.false()

    def kinds_in(self, cell: Expr) -> Expr:
        """An aggregate from which `kind_among` tells what a loosely typed column holds."""
        raise NotImplementedError

    def kind_among(self, kinds: Any) -> Kind:
        raise NotImplementedError

    def literal(self, value: Any) -> Expr:
        """A value in the SQL itself, since a view can have no parameters."""
        if value is None:
            return sa.null()
        if isinstance(value, bool):
            return sa.true() if value else sa.false()
        if isinstance(value, date):
            return verbatim(self.time(value))
        if isinstance(value, float):
            return verbatim(self.fraction(value))
        return verbatim(text_of(value) if is_number(value) else self.string(value))

    def fraction(self, number: float) -> str:
        if isinf(number):
            return f"CAST('{Decimal(number)}' AS {self.type_names[Kind.FLOAT]})"
        # Without an exponent it would be a decimal, whose arithmetic rounds in another way.
        return repr(number) if "e" in repr(number) else f"{number!r}e0"

    def name(self, text: str) -> str:
        """A name that the engine can take for nothing else."""
        return self.name_mark + text.replace(self.name_mark, self.name_mark * 2) + self.name_mark

    def string(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def time(self, time: date, *, zoned: bool = False) -> str:
        """With `zoned`, it is the same instant to a view's readers in any time zone."""
        if zoned:
            return f"TIMESTAMPTZ '{plain_time(time)}+00'"
        return f"{'DATE' if is_day(time) else 'TIMESTAMP'} '{plain_time(time)}'"

    def null(self, type: ColumnType) -> Expr:
        """NULL in a union's column of this type."""
        return sa.null()


def spliced(string: str, nul: str) -> str:
    """No statement can hold a NUL, and SQLAlchemy takes `%(` for the start of a parameter."""
    joined = string.replace("%(", "%' || '(").replace("\0", f"' || {nul} || '")
    return string if joined == string else f"({joined})"


def plain_time(time: date) -> str:
    """A date, or a time in UTC without its zone or needless zeros."""
    if is_day(time):
        return time.isoformat()
    text = utc(time).replace(tzinfo=None).isoformat(" ")
    return text.rstrip("0") if "." in text else text
