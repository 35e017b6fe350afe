"""The standard SQL behind every metric. A dialect overrides what its engine gets wrong."""

import json
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from typing import Any

import sqlalchemy as sa

from dqcli.model import notation
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.values import Number, exact, is_number, parse_time, text_of, utc
from dqcli.parsing.dates import REAL_TIME
from dqcli.sql.columns import ColumnType, Values
from dqcli.sql.elements import AnySelect, Expr, SqlTemplate, flag, parameter, raw_sql, sql_string
from dqcli.sql.expressions.float_format import float_text, shortest_double
from dqcli.sql.expressions.functions import ScalarFunctions
from dqcli.sql.expressions.times import without_zone
from dqcli.sql.regex.transpiler import RegexFlavor, transpile

# Engines limit the parameters of a statement, and plan a long list of them slowly.
_MOST_PARAMETERS = 500


class Expressions(ScalarFunctions):
    """Builds the expressions that convert, compare and aggregate columns."""

    # The most digits in a decimal, and after its point.
    max_digits = max_scale = 38
    # Whether the driver writes values into the SQL, where they would lose digits or their type.
    inlines_parameters = False
    # Whether a cell may hold another type than its column's.
    is_loosely_typed = False
    # Whether a decimal may be NaN, as in PostgreSQL.
    has_decimal_nan = True
    # Whether ORDER BY takes NULLS LAST.
    has_nulls_last = False
    regex_flavor = RegexFlavor()

    def user_sql(self, sql: str) -> Expr:
        """Put users' SQL in parentheses. `text()` would read `:b` in a string as a parameter."""
        return raw_sql(f"({sql})")

    def normalized(self, cell: Expr, type: ColumnType) -> Expr:
        """Convert a cell to the ordinary type and collation of its kind, as money to a number."""
        return cell

    def without_nan(self, cell: Expr, type: ColumnType) -> Expr:
        """Replace NaN by NULL.

        On some engines NaN differs from itself. On the rest, both NaN and -NaN are above 0.
        """
        if not (type.kind is Kind.FLOAT or (type.kind is Kind.DECIMAL and self.has_decimal_nan)):
            return cell
        is_nan = (cell != cell) | ((cell > raw_sql(0)) & (-cell > raw_sql(0)))
        return sa.case((~is_nan, cell))

    def finite(self, value: Expr, type: ColumnType) -> Expr:
        """Replace an infinite or NaN value by NULL. Return `value` itself if it cannot be one."""
        if type.kind is not Kind.FLOAT:
            return value
        return sa.case((sa.func.abs(value) <= self.largest_float, value))

    def by_code_point(self, text: Expr) -> Expr:
        """Make text compare and group by code point, whatever its collation."""
        return SqlTemplate(self.syntax.by_code_point, text)

    def text(self, cell: Expr, type: ColumnType) -> Expr:
        """Convert a cell of any type to text that is the same on every engine."""
        if type.text_sql:
            text = SqlTemplate(type.text_sql, cell)
            return self.without_trailing_zeros(text) if type.is_time_of_day else text
        match type.kind:
            case Kind.BOOLEAN:
                return self.boolean_text(cell)
            case Kind.TIMESTAMP:
                return self.timestamp_text(self.in_utc(cell, type))
            case Kind.DATE:
                return self.date_text(cell)
            case Kind.FLOAT:
                double = self.shortest_double(cell) if type.single_precision else cell
                return self.float_text(double)
            case Kind.OTHER if type.is_binary:
                return SqlTemplate(self.syntax.hex, cell)
            case Kind.OTHER if type.is_time_of_day:
                return self.without_trailing_zeros(self.cast_text(cell))
        return self.cast_text(cell)

    def boolean_text(self, cell: Expr) -> Expr:
        return sa.case(
            (cell == sa.true(), sql_string("true")), (cell == sa.false(), sql_string("false"))
        )

    def boolean_number(self, cell: Expr) -> Expr:
        return sa.case((cell == sa.true(), raw_sql(1)), (cell == sa.false(), raw_sql(0)))

    def date_text(self, day: Expr) -> Expr:
        template = self.syntax.date_text
        return SqlTemplate(template, day) if template else self.cast_text(day)

    def timestamp_text(self, time: Expr) -> Expr:
        template = self.syntax.timestamp_text
        text = SqlTemplate(template, time) if template else self.cast_text(time)
        return self.without_trailing_zeros(text)

    def float_text(self, value: Expr) -> Expr:
        return self.let("dq_double", value, partial(float_text, self))

    def time_text(self, time: Expr, type: ColumnType) -> Expr:
        """Format a time that was parsed from text, as `text` formats a column of times."""
        return self.text(time, type)

    def matches(self, text: Expr, pattern: str) -> Expr:
        """Test whether the whole text matches a pattern in Python's syntax, with ASCII classes."""
        return self.regexp_search(text, parameter(transpile(pattern, self.regex_flavor)))

    def looks_like_time_or_number(self, text: Expr) -> tuple[Expr, Expr]:
        """Test whether a text looks like a time, and whether it looks like a number."""
        return self.matches(text, notation.TIME), self.matches(text, notation.NUMBER)

    def regexp_search(self, text: Expr, pattern: Expr) -> Expr:
        template = self.syntax.regexp_search
        return SqlTemplate(template, text, pattern) if template else text.regexp_match(pattern)

    def in_list(self, text: Expr, listed: Sequence[str]) -> Expr:
        """Test whether the text is in a list. A long list is sent as one JSON parameter."""
        if len(listed) <= _MOST_PARAMETERS or not self.syntax.from_json:
            return text.in_([parameter(each) for each in listed])
        template = f"({{}} IN ({self.syntax.from_json}))"
        return SqlTemplate(template, text, parameter(json.dumps(listed)))

    def fingerprint(self, key: Sequence[Values]) -> Expr | None:
        """Hash a key to a number, or return None if grouping the keys themselves is as quick."""
        template, value = self.syntax.fingerprint, key[0].value
        if template is None or len(key) > 1:
            return None
        return SqlTemplate(template, value) if key[0].type.kind is Kind.TEXT else value

    def md5(self, text: Expr) -> Expr:
        """Hash the text's UTF-8, and write the digest in lowercase hexadecimal."""
        return SqlTemplate(self.syntax.md5, text)

    def shortest_double(self, single: Expr) -> Expr:
        """Convert a 4-byte float to the double of its shortest decimal."""
        return self.let("dq_single", single, partial(shortest_double, self))

    def let(self, name: str, value: Expr, use: Callable[[Expr], Expr]) -> Expr:
        """Build an expression that mentions a value many times, naming it if the engine can."""
        if self.syntax.let is None:
            return use(value)
        return SqlTemplate(self.syntax.let, value, raw_sql(name), use(raw_sql(name)))

    def parse_number(self, text: Expr, type: ColumnType) -> Expr:
        """Parse text as a number, or give NULL. `type` must be able to hold all its digits."""
        return sa.case((self.matches(text, notation.NUMBER), self.cast_number(text, type)))

    def cast_number(self, text: Expr, type: ColumnType) -> Expr:
        """Cast text that is known to be a number."""
        if type.kind is Kind.FLOAT:
            # Some engines clamp a number that is too large to the largest float.
            number = self.double(text)
            return sa.case((sa.func.abs(number) < self.largest_float, number))
        return self.decimal(text, type.digits, type.scale)

    def parse_time(self, text: Expr, kind: Kind) -> Expr:
        """Parse ISO 8601 text as a date or a time in UTC, or give NULL."""
        is_time = self.matches(text, REAL_TIME) & text.not_like(sql_string("0000%"))
        return sa.case((is_time, self.cast_time(text, kind)))

    def cast_time(self, text: Expr, kind: Kind) -> Expr:
        """Cast text that is known to be a valid ISO 8601 date or time."""
        if kind is Kind.DATE:
            return self.cast(text, self.syntax.date_type)
        if not self.syntax.subtract_minutes:
            return self.zoned_to_utc(self.cast(text, self.syntax.zoned_type))
        local_text, minutes = without_zone(self, text)
        local_time = self.cast(local_text, self.syntax.timestamp_type)
        return SqlTemplate(self.syntax.subtract_minutes, local_time, minutes)

    def in_utc(self, time: Expr, type: ColumnType) -> Expr:
        """Convert a time to UTC, without a zone."""
        return self.zoned_to_utc(time) if type.zoned else time

    def zoned_to_utc(self, time: Expr) -> Expr:
        if self.syntax.in_utc:
            return SqlTemplate(self.syntax.in_utc, time)
        return self.cast(time, self.syntax.timestamp_type)

    def widen_for_sum(self, number: Expr, type: ColumnType) -> Expr:
        """Cast an integer or decimal to a type that its sums and differences cannot overflow."""
        if type.kind is Kind.FLOAT or (type.kind is Kind.DECIMAL and type.scale is None):
            return number
        return self.decimal(number, self.max_digits, type.scale or 0)

    def for_arithmetic(self, value: Expr, type: ColumnType) -> Expr:
        """Cast a value that was parsed from text, to leave room for users' sums and products."""
        return value

    def extremes(self, value: Expr) -> list[Expr]:
        return [sa.func.min(value), sa.func.max(value)]

    def count_distinct(self, value: Expr) -> Expr:
        return sa.func.count(value.distinct())

    def values_at_ranks(self, value: Expr, ranks: Sequence[int], count: int) -> Expr | None:
        """Aggregate `count` values to a list of those at these ranks, which start at 0.

        Return None if the engine has no such aggregate.
        """
        return None

    def with_group_by_hint(
        self, query: AnySelect, keys: Sequence[Expr], types: Sequence[ColumnType]
    ) -> AnySelect:
        """Add any hint that makes a GROUP BY quick when there are many groups."""
        return query

    def with_optimization_fence(self, query: sa.Select[Any]) -> sa.Select[Any]:
        """Make a subquery compute its columns once a row, not at each mention outside it."""
        return query

    def materialized_cte(self, query: sa.Select[Any], name: str) -> sa.CTE:
        """Make a CTE that is computed once, however often the statement reads it."""
        return query.cte(name)

    def sum_parts(self, number: Expr, weight: Expr | None, type: ColumnType) -> list[Expr]:
        """Return the aggregates from which `join_sum` computes the sum of `number * weight`."""
        number = self.widen_for_sum(number, type)
        return [sa.func.sum(number if weight is None else number * weight)]

    def join_sum(self, parts: Sequence[Any], type: ColumnType) -> Number:
        total: Number = self.from_driver(parts[0] or 0, type)
        return total

    def nulls_last(self, value: Expr, *, descending: bool) -> list[Expr]:
        """Return the ORDER BY terms that sort by the value, with NULL last."""
        term = value.desc() if descending else value.asc()
        return [term.nulls_last()] if self.has_nulls_last else [flag(value.is_(None)), term]

    def index_lower_bound(self, cell: Expr, type: ColumnType, mark: Any) -> Expr:
        """Build a condition that an index can serve, and that holds where `cell >= mark`.

        It may hold for other rows too.
        """
        if type.kind.is_number or type.kind.is_time:
            return cell >= self.constant(mark, type)
        return sa.true()

    def constant(self, value: Any, type: ColumnType) -> Expr:
        """Build a parameter to compare with values of this type."""
        if isinstance(value, datetime):
            value = utc(value).replace(tzinfo=None)
        elif is_number(value) and type.kind is Kind.FLOAT:
            value = as_float(value, type)
        return self._typed_literal(value) if self.inlines_parameters else parameter(value)

    def _typed_literal(self, value: Any) -> Expr:
        """Send a value as text with a cast, so that it keeps its type and all its digits."""
        if isinstance(value, date):
            time = utc(value).replace(tzinfo=None).isoformat(" ")
            return self.cast(parameter(time), self.syntax.timestamp_type)
        if isinstance(value, float):
            return self.double(parameter(repr(value)))
        if is_number(value) and not (isinstance(value, int) and abs(value) < 2**63):
            whole, _, fraction = text_of(value).lstrip("-").partition(".")
            return self.decimal(parameter(text_of(value)), len(whole + fraction), len(fraction))
        return parameter(value)

    def from_driver(self, value: Any, type: ColumnType) -> Any:
        """Convert a value from the driver to the one Python type that its kind has."""
        if isinstance(value, str) and type.kind.is_time:
            with suppress(ValueError):  # Some engines store dates such as 0000-00-00.
                value = parse_time(value)
        if isinstance(value, date):
            return utc(value) if isinstance(value, datetime) else value
        if value is None or isinstance(value, str):
            return value
        if type.kind is Kind.BOOLEAN:
            return bool(value) if value in (0, 1) else value
        if not is_number(value):
            return value if isinstance(value, bool) else text_of(value)
        if type.kind is Kind.FLOAT:
            return float(value) + 0.0
        if isinstance(value, float) and type.kind is not Kind.DECIMAL:
            return value
        number = Decimal(str(value))
        return exact(number) if number.is_finite() else float(number)

    def number_type(self, whole: int, scale: int, has_exponent: bool) -> ColumnType:
        """Choose the type for numbers with up to so many digits before and after the point."""
        if has_exponent or scale > self.max_scale or (scale and whole + scale > self.max_digits):
            return ColumnType(Kind.FLOAT)
        if whole > self.max_digits:
            raise MeasureError(
                f"A number has {whole} digits, and this engine keeps {self.max_digits}. "
                "Test the column with the method 'text'."
            )
        return ColumnType(Kind.DECIMAL if scale else Kind.INTEGER, max(1, whole + scale), scale)


def as_float(number: Number, type: ColumnType) -> float:
    """Round a number to the nearest float in a column's own precision."""
    nearest = float(Decimal(number))
    if type.single_precision and abs(nearest) <= 3.4028235e38:
        (nearest,) = struct.unpack("f", struct.pack("f", nearest))
    return nearest
