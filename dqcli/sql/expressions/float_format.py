"""Formats floats alike on every engine: as Python does, without a final `.0`."""

from math import log

import sqlalchemy as sa

from dqcli.sql.elements import Expr, SqlTemplate, float_divide, raw_sql, sql_string
from dqcli.sql.expressions.functions import ScalarFunctions

_ZERO, _ONE = raw_sql(0), raw_sql(1)
# From here on, 4-byte floats are more than 1 apart, and engines print more digits than they need.
_SPARSE = raw_sql(2**24)


def shortest_double(dialect: ScalarFunctions, single: Expr) -> Expr:
    """Convert a 4-byte float to the double of its shortest decimal: 19.99, not 19.98999977.

    The engine's own text serves for most values. Some engines cut it to six digits, and some print
    a value in full where two decimals are equally short, so 6 to 9 digits are tried.
    """
    exact, text = dialect.double(single), dialect.cast_text(single)
    size, printed = sa.func.abs(exact), dialect.double(text)
    magnitude = sa.func.floor(float_divide(dialect.ln(size), raw_sql(f"{log(10)}e0")))

    def is_same(double: Expr) -> Expr:
        return dialect.cast(double, dialect.syntax.single_type) == single

    def rounded(digits: int) -> Expr:
        places = raw_sql(digits - 1) - magnitude
        scaled = exact * sa.func.power(dialect.double(raw_sql(10)), places)
        parts = (SqlTemplate(dialect.syntax.round_to_even, scaled), -places)
        texts = [dialect.cast_text(dialect.decimal(part, 12, 0)) for part in parts]
        return dialect.double(dialect.concat(texts, "e"))

    is_short = (printed != exact) | (dialect.length(text) <= raw_sql(8))
    return sa.case(
        (size > dialect.largest_float, exact),
        ((size < _SPARSE) & is_short & is_same(printed), printed),
        *((is_same(found), found) for found in map(rounded, (6, 7, 8))),
        else_=rounded(9),
    )


def float_text(dialect: ScalarFunctions, value: Expr) -> Expr:
    """Reformat the engine's text of a float. Engines differ in when and how they use exponents."""
    size = sa.func.abs(value)
    text = sa.func.lower(dialect.cast_text(size))
    has_exponent = text.like(sql_string("%e%"))
    plain = sa.case((has_exponent, dialect.cast_text(dialect.decimal(text, 38, 20))), else_=text)
    is_plain = (size >= raw_sql("1e-4")) & (size < raw_sql("1e16"))
    unsigned = sa.case(
        (size == _ZERO, sql_string("0")),
        (is_plain, dialect.without_trailing_zeros(plain)),
        (size > dialect.largest_float, sql_string("inf")),
        (has_exponent, _with_usual_exponent(dialect, text)),
        else_=_with_exponent(dialect, dialect.without_trailing_zeros(text), size < _ONE),
    )
    sign = sa.case((value < _ZERO, sql_string("-")), else_=sql_string(""))
    return dialect.concat([sign, unsigned])


def _with_usual_exponent(dialect: ScalarFunctions, text: Expr) -> Expr:
    """Rewrite a text that has an exponent, as 1.0e20 to 1e+20."""
    mark = dialect.position(text, "e")
    exponent = dialect.decimal(dialect.substring(text, mark + _ONE, raw_sql(4)), 3, 0)
    return _scientific(dialect, dialect.substring(text, _ONE, mark - _ONE), exponent)


def _with_exponent(dialect: ScalarFunctions, text: Expr, is_small: Expr) -> Expr:
    """Rewrite a text that has no exponent, as 0.00001 to 1e-05."""
    digits = dialect.trim(sa.func.replace(text, sql_string("."), sql_string("")), "0", "trim_start")
    exponent = sa.case(
        (is_small, dialect.length(digits) - dialect.length(text) + _ONE),
        else_=dialect.length(text) - _ONE,
    )
    first = dialect.substring(digits, _ONE, _ONE)
    rest = dialect.substring(digits, raw_sql(2), raw_sql(17))
    return _scientific(dialect, dialect.concat([first, rest], "."), exponent)


def _scientific(dialect: ScalarFunctions, mantissa: Expr, exponent: Expr) -> Expr:
    size = sa.func.abs(exponent)
    sign = sa.case((exponent < _ZERO, sql_string("e-")), else_=sql_string("e+"))
    padding = sa.case((size < raw_sql(10), sql_string("0")), else_=sql_string(""))
    mantissa = dialect.without_trailing_zeros(mantissa)
    return dialect.concat([mantissa, sign, padding, dialect.cast_text(size)])
