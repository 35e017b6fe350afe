"""One spelling of a float on every engine: Python's, without a final `.0`."""

from typing import TYPE_CHECKING

import sqlalchemy as sa

from dqcli.sql.elements import Expr, quoted, verbatim

if TYPE_CHECKING:
    from dqcli.sql.expressions import Expressions

_ZERO, _ONE = verbatim(0), verbatim(1)


def float_text(dialect: "Expressions", value: Expr) -> Expr:
    """Engines print the same shortest digits, and differ in when and how they use an exponent."""
    size = sa.func.abs(value)
    text = sa.func.lower(dialect.cast_text(size))
    has_exponent = text.like(quoted("%e%"))
    plain = sa.case((has_exponent, dialect.cast_text(dialect.decimal(text, 38, 20))), else_=text)
    is_plain = (size >= verbatim("1e-4")) & (size < verbatim("1e16"))
    unsigned = sa.case(
        (size == _ZERO, quoted("0")),
        (is_plain, dialect.without_trailing_zeros(plain)),
        (size > dialect.largest_float, quoted("inf")),
        (has_exponent, _respelled(dialect, text)),
        else_=_with_exponent(dialect, dialect.without_trailing_zeros(text), size < _ONE),
    )
    return dialect.joined([sa.case((value < _ZERO, quoted("-")), else_=quoted("")), unsigned])


def _respelled(dialect: "Expressions", text: Expr) -> Expr:
    mark = dialect.position(text, "e")
    exponent = dialect.decimal(dialect.part(text, mark + _ONE, verbatim(4)), 3, 0)
    return _scientific(dialect, dialect.part(text, _ONE, mark - _ONE), exponent)


def _with_exponent(dialect: "Expressions", text: Expr, is_small: Expr) -> Expr:
    digits = dialect.trimmed(sa.func.replace(text, quoted("."), quoted("")), "0", "trim_start")
    exponent = sa.case(
        (is_small, dialect.length(digits) - dialect.length(text) + _ONE),
        else_=dialect.length(text) - _ONE,
    )
    parts = [dialect.part(digits, _ONE, _ONE), dialect.part(digits, verbatim(2), verbatim(17))]
    return _scientific(dialect, dialect.joined(parts, "."), exponent)


def _scientific(dialect: "Expressions", mantissa: Expr, exponent: Expr) -> Expr:
    size = sa.func.abs(exponent)
    sign = sa.case((exponent < _ZERO, quoted("e-")), else_=quoted("e+"))
    padding = sa.case((size < verbatim(10), quoted("0")), else_=quoted(""))
    mantissa = dialect.without_trailing_zeros(mantissa)
    return dialect.joined([mantissa, sign, padding, dialect.cast_text(size)])
