"""Casts and scalar functions, from which the larger expressions are built."""

from collections.abc import Sequence
from typing import Literal

import sqlalchemy as sa

from dqcli.sql.elements import Expr, NativeType, SqlTemplate, raw_sql, sql_string
from dqcli.sql.expressions.syntax import SqlSyntax, Type

Side = Literal["trim", "trim_start", "trim_end"]


class ScalarFunctions:
    """Calls each function as the engine's `syntax` writes it."""

    syntax = SqlSyntax()

    @property
    def largest_float(self) -> Expr:
        return raw_sql(self.syntax.largest_float)

    def cast(self, value: Expr, type: Type) -> Expr:
        if isinstance(type, str):
            return SqlTemplate(f"CAST({{}} AS {type})", value)
        # Keep SQLAlchemy's type from converting the value that the driver returns.
        return sa.type_coerce(sa.cast(value, type), NativeType())

    def cast_text(self, cell: Expr) -> Expr:
        return self.cast(cell, self.syntax.text_type)

    def double(self, number: Expr) -> Expr:
        return self.cast(number, self.syntax.double_type)

    def decimal(self, value: Expr, digits: int | None, scale: int | None) -> Expr:
        type_name = self.syntax.decimal_type and self.syntax.decimal_type.format(digits, scale or 0)
        return self.cast(value, type_name or sa.Numeric(digits, scale))

    def ln(self, number: Expr) -> Expr:
        return SqlTemplate(self.syntax.ln, number)

    def concat(self, texts: Sequence[Expr], separator: str = "") -> Expr:
        joined = texts[0]
        for text in texts[1:]:
            joined = (joined.concat(sql_string(separator)) if separator else joined).concat(text)
        return joined

    def substring(self, text: Expr, start: Expr, length: Expr) -> Expr:
        return SqlTemplate(self.syntax.substring, text, start, length)

    def trim(self, text: Expr, character: str = " ", side: Side = "trim") -> Expr:
        return SqlTemplate(getattr(self.syntax, side), text, sql_string(character))

    def without_trailing_zeros(self, number: Expr) -> Expr:
        """Strip the zeros that end a number's text: 1.50 becomes 1.5, and 2.0 becomes 2."""
        has_fraction = number.like(sql_string("%.%")) & number.not_like(sql_string("%e%"))
        trimmed = self.trim(self.trim(number, "0", "trim_end"), ".", "trim_end")
        return sa.case((has_fraction, trimmed), else_=number)

    def length(self, text: Expr) -> Expr:
        return SqlTemplate(self.syntax.length, text)

    def position(self, text: Expr, part: str) -> Expr:
        """Find where `part` starts in the text, counting from 1. The result is 0 if absent."""
        return SqlTemplate(self.syntax.position, text, sql_string(part))
