"""Translates a formula's operators so that they mean the same on every engine."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from dqcli.commands.prepare.query import casts
from dqcli.commands.prepare.query.cte import Cte, SelectItem
from dqcli.model import notation
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.values import is_day, parse_time, utc
from dqcli.sql.elements import raw_sql

# From the tightest binding to the loosest. Engines disagree on where ^ and || belong.
_PRECEDENCE = (("^",), ("*", "/", "%"), ("+", "-"), ("||",))


class TypedSql(NamedTuple):
    """A translated expression and its kind. `column` or `string` is set if it is just that."""

    sql: str
    kind: Kind = Kind.OTHER
    column: str | None = None
    string: str | None = None
    is_interval: bool = False
    is_arithmetic: bool = False


class Operators:
    """Writes arithmetic and comparisons on a CTE's columns, casting the operands as needed."""

    def __init__(self, rows: Cte) -> None:
        self._rows, self.generator = rows, rows.generator
        # Each costs a scan of the column.
        self._as_number = cache(lambda column: casts.numbers(rows, [column])[column])
        self._as_time = cache(lambda column: casts.time(rows, column))
        self._usual_kind = cache(lambda column: casts.usual_kind(rows, column))

    def column(self, column: str, item: SelectItem) -> TypedSql:
        sql = self._rows.ctes.sql(item.value)
        return TypedSql(
            sql if sql == self._rows.ctes.quote(column) else f"({sql})", item.kind, column
        )

    def number(self, term: TypedSql) -> TypedSql:
        """Convert a term to a number. Some engines would take text for 0, a date for its year."""
        if term.kind.is_time:
            subject = f"'{term.column}'" if term.column else "Part of this SQL"
            raise MeasureError(
                f"{subject} is a date, where a number is needed. Put typed dates in 'quotes'."
            )
        if term.kind is Kind.BOOLEAN:
            return TypedSql(self.generator.integer_cast.format(term.sql), Kind.INTEGER)
        if term.column and term.kind is Kind.TEXT:
            return self.column(term.column, self._as_number(term.column))
        if term.column and self._rows.column(term.column).type.single_precision:
            return TypedSql(self._float(term), Kind.FLOAT)
        return term

    def chain(self, terms: Sequence[TypedSql], operators: Sequence[str]) -> TypedSql:
        """Combine operands with the operators between them, in order of precedence."""
        for level in _PRECEDENCE:
            combined, looser = [terms[0]], []
            for operator, term in zip(operators, terms[1:], strict=True):
                if operator in level:
                    term = self._binary(combined[-1], operator, term)
                    combined[-1] = term._replace(is_arithmetic=operator != "||")
                else:
                    combined.append(term)
                    looser.append(operator)
            terms, operators = combined, looser
        return terms[0]

    def _binary(self, left: TypedSql, operator: str, right: TypedSql) -> TypedSql:
        if operator == "||":
            sides = (f"({t.sql})" if t.is_arithmetic else t.sql for t in (left, right))
            return TypedSql(" || ".join(sides))
        if operator in ("+", "-") and (left.kind.is_time or right.kind.is_time):
            return self._on_times(left, operator, right)
        is_interval = left.is_interval or right.is_interval
        left, right = self.number(left), self.number(right)
        kinds = {left.kind, right.kind}
        if operator == "/":
            return TypedSql(f"{left.sql} / nullif({self._float(right)}, 0)", _inexact(kinds))
        if operator == "^":
            return TypedSql(f"power({left.sql}, {right.sql})", Kind.FLOAT)
        kind = Kind.INTEGER if kinds == {Kind.INTEGER} else _inexact(kinds)
        if operator == "%":
            remainder = "{} % {}" if kind is Kind.INTEGER else self.generator.remainder
            return TypedSql(remainder.format(left.sql, f"nullif({right.sql}, 0)"), kind)
        return TypedSql(f"{left.sql} {operator} {right.sql}", kind, is_interval=is_interval)

    def compared(self, terms: Sequence[TypedSql]) -> list[TypedSql]:
        """Convert the operands of a comparison to one kind."""
        kinds = {term.kind for term in terms}
        if any(kind.is_number for kind in kinds):
            return [term if term.kind.is_number else self.number(term) for term in terms]
        if boolean := next((term for term in terms if term.kind is Kind.BOOLEAN), None):
            return [term if term.string is None else self._boolean(term, boolean) for term in terms]
        return self.to_common_time(terms)

    def compared_by_order(self, terms: Sequence[TypedSql]) -> list[TypedSql]:
        return self.compared(self.ordered(terms))

    def ordered(self, terms: Sequence[TypedSql]) -> list[TypedSql]:
        """Convert operands that are put in order. Text that is mostly values is read as those."""
        strings = [term.string for term in terms if term.string is not None]
        columns = [term.column for term in terms if term.column and term.kind is Kind.TEXT]
        if len(strings) + len(columns) < len(terms):
            return list(terms)
        # Beside '00100' or 'A', a column is meant as text.
        are_numbers = all(re.fullmatch(f"(?!0[0-9]){notation.NUMBER}", s) for s in strings)
        if are_numbers and any(self._usual_kind(column).is_number for column in columns):
            return [
                self.number(t) if t.column else TypedSql(t.string or "", Kind.FLOAT) for t in terms
            ]
        are_times = all(re.fullmatch(notation.TIME, string) for string in strings)
        if are_times and any(self._usual_kind(column).is_time for column in columns):
            return list(map(self.time, terms))
        return list(terms)

    def to_common_time(self, terms: Sequence[TypedSql]) -> list[TypedSql]:
        """If any term is a date or time, read text as such, and dates beside times as midnight."""
        if not any(term.kind.is_time for term in terms):
            return list(terms)
        is_zoned = any(t.column and self._rows.column(t.column).type.zoned for t in terms)
        terms = [self.time(term, zoned=is_zoned) for term in terms]
        if all(term.kind is not Kind.TIMESTAMP for term in terms):
            return terms
        return [self._at_midnight(term) if term.kind is Kind.DATE else term for term in terms]

    def time(self, term: TypedSql, *, zoned: bool = False) -> TypedSql:
        if term.column and term.kind is Kind.TEXT:
            return self.column(term.column, self._as_time(term.column))
        if term.string is None:
            return term
        try:
            time = parse_time(term.string)
        except ValueError as complaint:
            raise MeasureError(str(complaint)) from None
        if is_day(time) and not zoned:
            return TypedSql(self.generator.time(time), Kind.DATE)
        return TypedSql(self.generator.time(utc(time), zoned=zoned), Kind.TIMESTAMP)

    def _on_times(self, left: TypedSql, operator: str, right: TypedSql) -> TypedSql:
        """Add or subtract dates and times. Dates differ by a number of days."""
        generator = self.generator
        if operator == "+" and not left.kind.is_time:
            left, right = right, left
        if operator == "-":
            left, right = self.time(left), self.time(right)
        if (left.kind, operator, right.kind) == (Kind.DATE, "-", Kind.DATE):
            return TypedSql(generator.days_between.format(left.sql, right.sql), Kind.INTEGER)
        if (left.kind, right.kind) == (Kind.DATE, Kind.INTEGER):
            days = right.sql if operator == "+" else f"-({right.sql})"
            return TypedSql(generator.days_later.format(left.sql, days), Kind.DATE)
        if generator.interval_advice and not right.is_interval:
            raise MeasureError(
                f"Here '{operator}' works on two dates, or a date and a whole number of days. "
                f"For times, use {generator.interval_advice}."
            )
        kind = Kind.TIMESTAMP if right.is_interval else Kind.OTHER
        return TypedSql(f"{left.sql} {operator} {right.sql}", kind)

    def _at_midnight(self, date: TypedSql) -> TypedSql:
        midnight = self.generator.at_midnight(raw_sql(date.sql))
        return TypedSql(f"({self._rows.ctes.sql(midnight)})", Kind.TIMESTAMP)

    def _boolean(self, typed: TypedSql, beside: TypedSql) -> TypedSql:
        value = casts.parse_value(typed.string or "", Kind.BOOLEAN, beside.column or beside.sql)
        return TypedSql(self._rows.ctes.sql(self.generator.literal(value)), Kind.BOOLEAN)

    def _float(self, term: TypedSql) -> str:
        return f"CAST({term.sql} AS {self.generator.type_names[Kind.FLOAT]})"


def common_kind(terms: Sequence[TypedSql]) -> Kind:
    """The kind of an expression, such as a CASE, that returns any one of these terms."""
    kinds = {term.kind for term in terms if term.sql.lower() != "null"}
    return kinds.pop() if len(kinds) == 1 else _inexact(kinds)


def _inexact(kinds: set[Kind]) -> Kind:
    return Kind.FLOAT if kinds and all(kind.is_number for kind in kinds) else Kind.OTHER
