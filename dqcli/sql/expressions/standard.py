"""The portable SQL behind every metric. An engine overrides what it would get wrong."""

import json
import struct
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal

import sqlalchemy as sa

from dqcli.model import notation
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.values import Number, exact, is_number, parse_time, text_of, utc
from dqcli.parsing.dates import REAL_TIME
from dqcli.sql.columns import ColumnType, Values
from dqcli.sql.elements import AnySelect, Expr, NativeType, SqlTemplate, parameter, quoted, verbatim
from dqcli.sql.expressions.floats import float_text, shortest_double
from dqcli.sql.expressions.syntax import SqlSyntax, Type
from dqcli.sql.expressions.times import without_zone
from dqcli.sql.regex.transpiler import RegexFlavor, transpile

Side = Literal["trim", "trim_start", "trim_end"]

# Engines limit the parameters of a statement, and plan a long list of them slowly.
_MOST_PARAMETERS = 500


class Expressions:
    max_digits = max_scale = 38
    # Whether the driver writes values into the SQL, where they would lose digits or their type.
    inlines_parameters = False
    # Whether a cell may hold another type than its column's.
    is_loosely_typed = False
    regex_flavor = RegexFlavor()
    syntax = SqlSyntax()

    @property
    def largest_float(self) -> Expr:
        return verbatim(self.syntax.largest_float)

    def user_sql(self, sql: str) -> Expr:
        """Users' SQL in parentheses. `text()` would read `:b` in a string as a parameter."""
        return verbatim(f"({sql})")

    def cast(self, value: Expr, type: Type) -> Expr:
        if isinstance(type, str):
            return SqlTemplate(f"CAST({{}} AS {type})", value)
        # The driver's value is wanted as it is, and not as SQLAlchemy's type would convert it.
        return sa.type_coerce(sa.cast(value, type), NativeType())

    def normalized(self, cell: Expr, type: ColumnType) -> Expr:
        """A cell in the ordinary type and collation of its kind, as a number for money."""
        return cell

    def without_nan(self, cell: Expr, type: ColumnType) -> Expr:
        """To some engines NaN differs from itself. To the rest it is above 0, and so is -NaN."""
        if type.kind not in (Kind.FLOAT, Kind.DECIMAL):
            return cell
        is_nan = (cell != cell) | ((cell > verbatim(0)) & (-cell > verbatim(0)))
        return sa.case((~is_nan, cell))

    def finite(self, value: Expr, type: ColumnType) -> Expr:
        """A number or time, or NULL where it is infinite or NaN. Itself, where it cannot be."""
        if type.kind is not Kind.FLOAT:
            return value
        return sa.case((sa.func.abs(value) <= self.largest_float, value))

    def by_code_point(self, text: Expr) -> Expr:
        """Text that compares and groups by code point, whatever its collation."""
        return SqlTemplate(self.syntax.by_code_point, text)

    def cast_text(self, cell: Expr) -> Expr:
        return self.cast(cell, self.syntax.text_type)

    def text(self, cell: Expr, type: ColumnType) -> Expr:
        match type.kind:
            case Kind.BOOLEAN:
                return self.boolean_text(cell)
            case Kind.TIMESTAMP:
                return self.timestamp_text(self.in_utc(cell, type))
            case Kind.DATE:
                return self.date_text(cell)
            case Kind.FLOAT:
                return self.float_text(
                    self.shortest_double(cell) if type.single_precision else cell
                )
            case Kind.OTHER if type.is_binary:
                return SqlTemplate(self.syntax.hex, cell)
            case Kind.OTHER if type.is_time_of_day:
                return self.without_trailing_zeros(self.cast_text(cell))
        return self.cast_text(cell)

    def boolean_text(self, cell: Expr) -> Expr:
        return sa.case((cell == sa.true(), quoted("true")), (cell == sa.false(), quoted("false")))

    def boolean_number(self, cell: Expr) -> Expr:
        return sa.case((cell == sa.true(), verbatim(1)), (cell == sa.false(), verbatim(0)))

    def date_text(self, day: Expr) -> Expr:
        spelling = self.syntax.date_text
        return SqlTemplate(spelling, day) if spelling else self.cast_text(day)

    def timestamp_text(self, time: Expr) -> Expr:
        spelling = self.syntax.timestamp_text
        return self.without_trailing_zeros(
            SqlTemplate(spelling, time) if spelling else self.cast_text(time)
        )

    def float_text(self, value: Expr) -> Expr:
        return float_text(self, value)

    def time_text(self, time: Expr, type: ColumnType) -> Expr:
        """A time that was read from text, spelled as `text` spells a column of times."""
        return self.text(time, type)

    def concat(self, texts: Sequence[Expr], separator: str = "") -> Expr:
        joined = texts[0]
        for text in texts[1:]:
            joined = (joined.concat(quoted(separator)) if separator else joined).concat(text)
        return joined

    def substring(self, text: Expr, start: Expr, length: Expr) -> Expr:
        return SqlTemplate(self.syntax.substring, text, start, length)

    def trimmed(self, text: Expr, character: str = " ", side: Side = "trim") -> Expr:
        return SqlTemplate(getattr(self.syntax, side), text, quoted(character))

    def without_trailing_zeros(self, number: Expr) -> Expr:
        """The text of a number, with 1.50 as 1.5 and 2.0 as 2."""
        has_fraction = number.like(quoted("%.%")) & number.not_like(quoted("%e%"))
        trimmed = self.trimmed(self.trimmed(number, "0", "trim_end"), ".", "trim_end")
        return sa.case((has_fraction, trimmed), else_=number)

    def length(self, text: Expr) -> Expr:
        return SqlTemplate(self.syntax.length, text)

    def position(self, text: Expr, part: str) -> Expr:
        """Where a part of the text starts, from 1, or 0 if it is absent."""
        return SqlTemplate(self.syntax.position, text, quoted(part))

    def matches(self, text: Expr, pattern: str) -> Expr:
        """Whether the whole text matches a pattern in Python's syntax, with ASCII classes."""
        return self.regexp_search(text, parameter(transpile(pattern, self.regex_flavor)))

    def resemblances(self, text: Expr) -> tuple[Expr, Expr]:
        """Whether a text looks like a time, and whether like a number."""
        return self.matches(text, notation.TIME), self.matches(text, notation.NUMBER)

    def regexp_search(self, text: Expr, pattern: Expr) -> Expr:
        spelling = self.syntax.regexp_search
        return SqlTemplate(spelling, text, pattern) if spelling else text.regexp_match(pattern)

    def in_list(self, text: Expr, listed: Sequence[str]) -> Expr:
        if len(listed) <= _MOST_PARAMETERS or not self.syntax.from_json:
            return text.in_([parameter(each) for each in listed])
        return SqlTemplate(
            f"({{}} IN ({self.syntax.from_json}))", text, parameter(json.dumps(listed))
        )

    def fingerprint(self, key: Sequence[Values]) -> Expr | None:
        """A number that is equal for equal keys, where counting those beats grouping the keys."""
        spelling, value = self.syntax.fingerprint, key[0].value
        if spelling is None or len(key) > 1:
            return None
        return SqlTemplate(spelling, value) if key[0].type.kind is Kind.TEXT else value

    def md5(self, text: Expr) -> Expr:
        """The digest of the text's UTF-8, in lowercase hexadecimal."""
        return SqlTemplate(self.syntax.md5, text)

    def double(self, number: Expr) -> Expr:
        return self.cast(number, self.syntax.double_type)

    def shortest_double(self, single: Expr) -> Expr:
        """A 4-byte float as the double of its shortest decimal."""
        return shortest_double(self, single)

    def decimal(self, value: Expr, digits: int | None, scale: int | None) -> Expr:
        spelled = self.syntax.decimal_type and self.syntax.decimal_type.format(digits, scale or 0)
        return self.cast(value, spelled or sa.Numeric(digits, scale))

    def parse_number(self, text: Expr, type: ColumnType) -> Expr:
        """Text as a number of a type that is known to hold all its digits, or else NULL."""
        return sa.case((self.matches(text, notation.NUMBER), self.cast_number(text, type)))

    def cast_number(self, text: Expr, type: ColumnType) -> Expr:
        if type.kind is Kind.FLOAT:
            # Some engines make the largest float of a number that is larger still.
            number = self.double(text)
            return sa.case((sa.func.abs(number) < self.largest_float, number))
        return self.decimal(text, type.digits, type.scale)

    def parse_time(self, text: Expr, kind: Kind) -> Expr:
        """ISO 8601 text as a date or a time in UTC, or else NULL."""
        is_time = self.matches(text, REAL_TIME) & text.not_like(quoted("0000%"))
        return sa.case((is_time, self.cast_time(text, kind)))

    def cast_time(self, text: Expr, kind: Kind) -> Expr:
        if kind is Kind.DATE:
            return self.cast(text, self.syntax.date_type)
        if not self.syntax.subtract_minutes:
            return self.zoned_to_utc(self.cast(text, self.syntax.zoned_type))
        time, minutes = without_zone(self, text)
        return SqlTemplate(
            self.syntax.subtract_minutes, self.cast(time, self.syntax.timestamp_type), minutes
        )

    def in_utc(self, time: Expr, type: ColumnType) -> Expr:
        """A time without its zone."""
        return self.zoned_to_utc(time) if type.zoned else time

    def zoned_to_utc(self, time: Expr) -> Expr:
        spelling = self.syntax.in_utc
        return (
            SqlTemplate(spelling, time) if spelling else self.cast(time, self.syntax.timestamp_type)
        )

    def widen_for_sum(self, number: Expr, type: ColumnType) -> Expr:
        """An integer or decimal in a type that its sums and differences will not overflow."""
        if type.kind is Kind.FLOAT or (type.kind is Kind.DECIMAL and type.scale is None):
            return number
        return self.decimal(number, self.max_digits, type.scale or 0)

    def for_arithmetic(self, value: Expr, type: ColumnType) -> Expr:
        """A value read from text, in a type that leaves room for users' sums and products."""
        return value

    def extremes(self, value: Expr) -> list[Expr]:
        return [sa.func.min(value), sa.func.max(value)]

    def count_distinct(self, value: Expr) -> Expr:
        return sa.func.count(value.distinct())

    def values_at_ranks(self, value: Expr, ranks: Sequence[int], count: int) -> Expr | None:
        """An aggregate: of `count` values, a list of those that have so many others below them."""
        return None

    def with_group_by_hint(
        self, query: AnySelect, keys: Sequence[Expr], types: Sequence[ColumnType]
    ) -> AnySelect:
        """A GROUP BY, with any hint that the engine needs to be quick on many groups."""
        return query

    def with_optimization_fence(self, query: sa.Select[Any]) -> sa.Select[Any]:
        """A subquery whose columns are computed once a row, and not at each mention outside."""
        return query

    def materialized_cte(self, query: sa.Select[Any], name: str) -> sa.CTE:
        """A query that a statement reads more than once."""
        return query.cte(name)

    def ln(self, number: Expr) -> Expr:
        return SqlTemplate(self.syntax.ln, number)

    def sum_parts(self, number: Expr, weight: Expr | None, type: ColumnType) -> list[Expr]:
        """Aggregates from which `join_sum` gets the sum of `number * weight`."""
        number = self.widen_for_sum(number, type)
        return [sa.func.sum(number if weight is None else number * weight)]

    def join_sum(self, parts: Sequence[Any], type: ColumnType) -> Number:
        total: Number = self.from_driver(parts[0] or 0, type)
        return total

    def nulls_last(self, value: Expr, *, descending: bool) -> list[Expr]:
        is_null = sa.case((value.is_(None), verbatim(1)), else_=verbatim(0))
        return [is_null, value.desc() if descending else value.asc()]

    def index_lower_bound(self, cell: Expr, type: ColumnType, mark: Any) -> Expr:
        """A condition that an index can serve, true at least where the cell is `mark` or more."""
        if type.kind.is_number or type.kind.is_time:
            return cell >= self.constant(mark, type)
        return sa.true()

    def constant(self, value: Any, type: ColumnType) -> Expr:
        """A parameter to compare with values of this type."""
        if isinstance(value, datetime):
            value = utc(value).replace(tzinfo=None)
        elif is_number(value) and type.kind is Kind.FLOAT:
            value = as_float(value, type)
        return self._spelled_out(value) if self.inlines_parameters else parameter(value)

    def _spelled_out(self, value: Any) -> Expr:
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
        """A value as the driver returned it, in the one Python type that its kind has."""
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
        """The type for text numbers with up to so many digits before and after the point."""
        if has_exponent or scale > self.max_scale or (scale and whole + scale > self.max_digits):
            return ColumnType(Kind.FLOAT)
        if whole > self.max_digits:
            raise MeasureError(
                f"A number has {whole} digits, and this engine keeps {self.max_digits}. "
                "Test the column with the method 'text'."
            )
        return ColumnType(Kind.DECIMAL if scale else Kind.INTEGER, max(1, whole + scale), scale)


def as_float(number: Number, type: ColumnType) -> float:
    """The nearest float in a column's own precision."""
    nearest = float(Decimal(number))
    if type.single_precision and abs(nearest) <= 3.4028235e38:
        (nearest,) = struct.unpack("f", struct.pack("f", nearest))
    return nearest
