"""Measures the numbers and times in columns of text, to choose the types that hold them."""

from collections.abc import Mapping
from typing import NamedTuple

import sqlalchemy as sa

from dqcli.model import notation
from dqcli.sql.columns import Field, ReadAs
from dqcli.sql.dialects.base import Dialect
from dqcli.sql.elements import Expr, Fetch, flag, raw_sql, sql_string


class Sizes(NamedTuple):
    """The most characters before and after a point, and 1 if any text has an exponent."""

    whole: int
    scale: int
    exponent: int


def affects_type(dialect: Dialect, reading: ReadAs, text: Expr) -> Expr:
    """Test whether a text affects its field's type: it is a number, or has a time of day."""
    if reading is ReadAs.NUMBER:
        return dialect.matches(text, notation.NUMBER)
    return (dialect.length(text) > raw_sql(10)) & dialect.matches(text, notation.TIME)


def measure_sizes(
    dialect: Dialect, fetch: Fetch, table: sa.FromClause, texts: Mapping[Field, Expr]
) -> dict[Field, Sizes]:
    """Measure the sizes of all these fields in one read."""
    labelled = (text.label(f"dq_text_{at}") for at, text in enumerate(texts.values()))
    rows = sa.select(*labelled).select_from(table).subquery("dq_texts")
    cells: list[Expr] = list(rows.c)
    wanted = [affects_type(dialect, f.reading, cell) for f, cell in zip(texts, cells, strict=True)]
    if len(texts) > 1:
        cells = [sa.case(pair) for pair in zip(wanted, cells, strict=True)]
    query = sa.select(*(size for cell in cells for size in _sizes(dialect, cell))).select_from(rows)
    (row,) = fetch(query.where(sa.or_(*wanted)))
    found = (int(size or 0) for size in row)
    return {field: Sizes(next(found), next(found), next(found)) for field in texts}


def _sizes(dialect: Dialect, text: Expr) -> list[Expr]:
    point, length = dialect.position(text, "."), dialect.length(text)
    has_point = point > raw_sql(0)
    return [
        sa.func.max(sa.case((has_point, point - raw_sql(1)), else_=length)),
        sa.func.max(sa.case((has_point, length - point), else_=raw_sql(0))),
        sa.func.max(flag(sa.func.lower(text).like(sql_string("%e%")))),
    ]
