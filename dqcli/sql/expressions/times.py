"""Expressions on times, for engines whose casts cannot read every form of ISO 8601."""

import sqlalchemy as sa

from dqcli.sql.elements import Expr, quoted, verbatim
from dqcli.sql.expressions.functions import ScalarFunctions


def without_zone(dialect: ScalarFunctions, text: Expr) -> tuple[Expr, Expr]:
    """Split a valid time into `YYYY-MM-DD HH:MM:SS[.F]` and its offset from UTC in minutes."""

    def part(whole: Expr, start: int, length: int = 99) -> Expr:
        return dialect.substring(whole, verbatim(start), verbatim(length))

    def without(whole: Expr, pattern: str) -> Expr:
        return sa.func.regexp_replace(whole, quoted(pattern), quoted(""))

    rest = part(text, 12)
    clock = without(rest, " ?(Z|UTC|[+-].*)$")
    size = sa.func.coalesce(dialect.length(clock), verbatim(0))
    padding = sa.case(
        (size == verbatim(0), quoted("00:00:00")),
        (size == verbatim(5), quoted(":00")),
        else_=quoted(""),
    )
    digits = sa.func.replace(without(rest, "^[ 0-9:.A-Z]*[+-]?"), quoted(":"), quoted(""))
    offset = dialect.concat([digits, quoted("0000")])
    hours, minutes = (dialect.decimal(part(offset, start, 2), 2, 0) for start in (1, 3))
    sign = sa.case((rest.like(quoted("%-%")), verbatim(-1)), else_=verbatim(1))
    time = dialect.concat([part(text, 1, 10), quoted(" "), clock, padding])
    return time, sign * (hours * verbatim(60) + minutes)


def within_calendar(time: Expr) -> Expr:
    """Replace a time by NULL unless its year is from 1 to 9999, which Python can hold."""
    return sa.case((time.between(quoted("0001-01-01"), quoted("9999-12-31 23:59:59.999999")), time))
