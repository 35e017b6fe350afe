"""The portable SQL behind every metric. An engine overrides what it would get wrong."""

import struct
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from dqcli.model import notation
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.values import Number, exact, is_number, parse_time, text_of, utc
from dqcli.sql.columns import ColumnType, Values
from dqcli.sql.elements import Expr, Written, parameter, quoted, verbatim
from dqcli.sql.floats import LARGEST, float_text
from dqcli.sql.patterns import Syntax, respell

_LEAP_YEAR = "([0-9]{2}(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)"
_MONTH_AND_DAY = (
    "((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
)
_CLOCK = "[T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?"
_ZONE = " ?(Z|UTC|[+-](0[0-9]|1[0-5])(:?[0-5][0-9])?)"
REAL_TIME = f"([0-9]{{4}}-{_MONTH_AND_DAY}|{_LEAP_YEAR}-02-29)({_CLOCK}({_ZONE})?)?"
"""Times that exist, for engines whose casts raise on 30 February."""


class Expressions:
    max_digits = 38
    patterns = Syntax()

    def user_sql(self, sql: str) -> Expr:
        """Users' SQL in parentheses. `text()` would read `:b` in a string as a parameter."""
        return verbatim(f"({sql})")

    def without_nan(self, cell: Expr, type: ColumnType) -> Expr:
        return cell

    def finite(self, value: Expr, type: ColumnType) -> Expr:
        """A number or time, or NULL where it is infinite or NaN. Itself, where it cannot be."""
        if type.kind is not Kind.FLOAT:
            return value
        return sa.case((value.between(-LARGEST, LARGEST), value))

    def by_code_point(self, text: Expr) -> Expr:
        """Text that compares and groups by code point, whatever its collation."""
        return text

    def cast_text(self, cell: Expr) -> Expr:
        return sa.cast(cell, sa.String)

    def text(self, cell: Expr, type: ColumnType) -> Expr:
        if type.kind is Kind.BOOLEAN:
            return sa.case(
                (cell == sa.true(), quoted("true")), (cell == sa.false(), quoted("false"))
            )
        if type.kind is Kind.TIMESTAMP:
            return self.cast_text(self.in_utc(cell, type))
        if type.kind is Kind.FLOAT:
            return self.float_text(cell)
        return cell if type.kind is Kind.TEXT else self.cast_text(cell)

    def float_text(self, value: Expr) -> Expr:
        return float_text(self, value)

    def time_text(self, time: Expr, type: ColumnType) -> Expr:
        """A time that was read from text, spelled as `text` spells a column of times."""
        return self.text(time, type)

    def joined(self, texts: Sequence[Expr], separator: str = "") -> Expr:
        joined = texts[0]
        for text in texts[1:]:
            joined = (joined.concat(quoted(separator)) if separator else joined).concat(text)
        return joined

    def part(self, text: Expr, start: Expr, length: Expr) -> Expr:
        return sa.func.substr(text, start, length)

    def trimmed(self, text: Expr, character: str = " ", side: str = "BOTH") -> Expr:
        return Written(f"trim({side} '{character}' FROM {{}})", text)

    def without_trailing_zeros(self, number: Expr) -> Expr:
        """The text of a number, with 1.50 as 1.5 and 2.0 as 2."""
        has_fraction = number.like(quoted("%.%")) & number.not_like(quoted("%e%"))
        trimmed = self.trimmed(self.trimmed(number, "0", "TRAILING"), ".", "TRAILING")
        return sa.case((has_fraction, trimmed), else_=number)

    def length(self, text: Expr) -> Expr:
        return sa.func.char_length(text)

    def position(self, text: Expr, part: str) -> Expr:
        """Where a part of the text starts, from 1, or 0 if it is absent."""
        return Written("position({} IN {})", quoted(part), text)

    def matches(self, text: Expr, pattern: str) -> Expr:
        """Whether the whole text matches a pattern in Python's syntax, with ASCII classes."""
        return self.searches(text, parameter(respell(pattern, self.patterns)))

    def searches(self, text: Expr, pattern: Expr) -> Expr:
        return text.regexp_match(pattern)

    def fingerprint(self, key: Sequence[Values]) -> Expr | None:
        """A number that is equal for equal keys, where counting those beats grouping the keys."""
        return None

    def hashed(self, value: Expr, kind: Kind) -> Expr | None:
        """A well-mixed whole number of `HASH_BITS` bits. A number comes as a double.

        Without this and `gathered`, only small tables of values can be merged.
        """
        return None

    def gathered(self, text: Expr) -> Expr | None:
        """An aggregate: the texts that are not NULL, parted by commas, in any order."""
        return None

    def lowest(self, number: Expr, size: int) -> Expr | None:
        """An aggregate: a list of the lowest numbers, where the engine has a quick way to it."""
        return None

    def md5(self, text: Expr) -> Expr:
        """The digest of the text's UTF-8, in lowercase hexadecimal."""
        return sa.func.md5(text)

    def double(self, number: Expr) -> Expr:
        return sa.cast(number, sa.Double)

    def decimal(self, value: Expr, digits: int | None, scale: int | None) -> Expr:
        return sa.cast(value, sa.Numeric(digits, scale))

    def parse_number(self, text: Expr, type: ColumnType) -> Expr:
        """Text as a number of a type that is known to hold all its digits, or else NULL."""
        return sa.case((self.matches(text, notation.NUMBER), self.cast_number(text, type)))

    def cast_number(self, text: Expr, type: ColumnType) -> Expr:
        if type.kind is Kind.FLOAT:
            return self.finite(self.double(text), type)
        return self.decimal(text, type.digits, type.scale)

    def parse_time(self, text: Expr, kind: Kind) -> Expr:
        """ISO 8601 text as a date or a time in UTC, or else NULL."""
        is_time = self.matches(text, REAL_TIME) & text.not_like(quoted("0000%"))
        return sa.case((is_time, self.cast_time(text, kind)))

    def cast_time(self, text: Expr, kind: Kind) -> Expr:
        if kind is Kind.DATE:
            return sa.cast(text, sa.Date)
        zoned = sa.cast(text, sa.DateTime(timezone=True))
        return self.in_utc(zoned, ColumnType(kind, zoned=True))

    def in_utc(self, time: Expr, type: ColumnType) -> Expr:
        """A time without its zone. Sessions are set to UTC."""
        return sa.cast(time, sa.DateTime) if type.zoned else time

    def widened(self, number: Expr, type: ColumnType) -> Expr:
        """An integer or decimal in a type that its sums and differences will not overflow."""
        if type.kind is Kind.FLOAT:
            return number
        return self.decimal(number, self.max_digits, type.scale or 0)

    def for_arithmetic(self, value: Expr, type: ColumnType) -> Expr:
        """A value read from text, in a type that leaves room for users' sums and products."""
        return value

    def sum_parts(self, number: Expr, weight: Expr | None, type: ColumnType) -> list[Expr]:
        """Aggregates from which `join_sum` gets the sum of `number * weight`."""
        number = self.widened(number, type)
        return [sa.func.sum(number if weight is None else number * weight)]

    def join_sum(self, parts: Sequence[Any], type: ColumnType) -> Number:
        total: Number = self.from_driver(parts[0] or 0, type)
        return total

    def nulls_last(self, value: Expr, *, descending: bool) -> list[Expr]:
        is_null = sa.case((value.is_(None), verbatim(1)), else_=verbatim(0))
        return [is_null, value.desc() if descending else value.asc()]

    def may_reach(self, cell: Expr, type: ColumnType, mark: Any) -> Expr:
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
        return parameter(value)

    def from_driver(self, value: Any, type: ColumnType) -> Any:
        """A value as the driver returned it, in the one Python type that its kind has."""
        if isinstance(value, str) and type.kind.is_time:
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
        if has_exponent or (scale and whole + scale > self.max_digits):
            return ColumnType(Kind.FLOAT)
        if whole > self.max_digits:
            raise MeasureError(
                f"A number has {whole} digits, and this engine keeps {self.max_digits}. "
                "Test the column with the method 'text'."
            )
        return ColumnType(Kind.DECIMAL if scale else Kind.INTEGER, max(1, whole + scale), scale)


def as_float(number: Number, type: ColumnType) -> float:
    """A bound in a float column's own precision, so that a stored 0.1 is not above 0.1."""
    nearest = float(Decimal(number))
    if type.single_precision and abs(nearest) < 3e38:
        (nearest,) = struct.unpack("f", struct.pack("f", nearest))
    return nearest
