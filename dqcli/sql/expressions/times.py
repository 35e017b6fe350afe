"""Expressions on times, for engines whose casts cannot read every form of ISO 8601."""

import sqlalchemy as sa

from dqcli.sql.elements import Expr, raw_sql, sql_string
from dqcli.sql.expressions.functions import ScalarFunctions


def without_zone(dialect: ScalarFunctions, text: Expr) -> tuple[Expr, Expr]:
    """Split a valid time into `YYYY-MM-DD HH:MM:SS[.F]` and its offset from UTC in minutes."""

    def part(whole: Expr, start: int, length: int = 99) -> Expr:
        return dialect.substring(whole, raw_sql(start), raw_sql(length))

    def without(whole: Expr, pattern: str) -> Expr:
        return sa.func.regexp_replace(whole, sql_string(pattern), sql_string(""))

    rest = part(text, 12)
    clock = without(rest, " ?(Z|UTC|[+-].*)$")
    size = sa.func.coalesce(dialect.length(clock), raw_sql(0))
    padding = sa.case(
        (size == raw_sql(0), sql_string("00:00:00")),
        (size == raw_sql(5), sql_string(":00")),
        else_=sql_string(""),
    )
    digits = sa.func.replace(without(rest, "^[ 0-9:.A-Z]*[+-]?"), sql_string(":"), sql_string(""))
    offset = dialect.concat([digits, sql_string("0000")])
    hours, minutes = (dialect.decimal(part(offset, start, 2), 2, 0) for start in (1, 3))
    sign = sa.case((rest.like(sql_string("%-%")), raw_sql(-1)), else_=raw_sql(1))
    time = dialect.concat([part(text, 1, 10), sql_string(" "), clock, padding])
    return time, sign * (hours * raw_sql(60) + minutes)


def within_calendar(time: Expr) -> Expr:
    """Replace a time by NULL unless its year is from 1 to 9999, which Python can hold."""
    first, last = sql_string("0001-01-01"), sql_string("9999-12-31 23:59:59.999999")
    return sa.case((time.between(first, last), time))
