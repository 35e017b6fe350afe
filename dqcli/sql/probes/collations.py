"""Checks that a column compares by code point, on an engine without conformance tests."""

import sqlalchemy as sa

from dqcli.model.errors import MeasureError, Unreachable, inexact_error
from dqcli.sql.dialects.base import Dialect
from dqcli.sql.elements import NEVER, Expr, Fetch, parameter, raw_sql, sql_string

_LOOKALIKES = ["A", "B", "_", "a", "a\u0301", "a\u200b", "ss", "ß", "á", "\uff41", "😀", "😁"]
_PADDED = ["a\t", "a "]


def check_collation(
    dialect: Dialect, fetch: Fetch, rows: sa.FromClause, column: str, text: Expr, *, ordered: bool
) -> None:
    """Raise MeasureError unless the text groups, or with `ordered` also sorts, by code point.

    Ignoring trailing spaces, as standard SQL does, is harmless if no value has any.
    """

    def is_exact(samples: list[str]) -> bool:
        # A union with none of the column's rows gives the samples its collation.
        none = sa.select(text.label("dq_text")).select_from(rows).where(NEVER)
        added = (sa.select(dialect.by_code_point(parameter(sample))) for sample in samples)
        (value,) = sa.union_all(none, *added).subquery("dq_samples").c
        try:
            found = [each for (each,) in fetch(sa.select(value).group_by(value).order_by(value))]
        except Unreachable:
            raise
        except MeasureError:
            return False
        return (found if ordered else sorted(found)) == sorted(samples)

    padded = sa.select(raw_sql(1)).select_from(rows).where(text.like(sql_string("% "))).limit(1)
    keeps_spaces = not dialect.ignores_trailing_spaces and is_exact(_LOOKALIKES + _PADDED)
    if keeps_spaces or (is_exact(_LOOKALIKES) and not fetch(padded)):
        return
    remedy = "Test a view that gives it a binary collation"
    if ordered:
        raise inexact_error(
            f"order the text of '{column}'", f"{remedy}, or leave out min, max and topten."
        )
    raise inexact_error(f"compare the text of '{column}'", f"{remedy}.")
