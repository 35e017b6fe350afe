"""Whether a column of an unproven engine compares by code point, found by trying its collation."""

from typing import TYPE_CHECKING

import sqlalchemy as sa

from dqcli.model.errors import MeasureError, Unreachable, inexact_error
from dqcli.sql.elements import Expr, parameter, quoted, verbatim

if TYPE_CHECKING:
    from dqcli.sql.relation import Relation

_LOOKALIKES = ["A", "B", "_", "a", "a\u0301", "a\u200b", "ss", "ß", "á", "\uff41", "😀", "😁"]
_PADDED = ["a\t", "a "]


def check_collation(relation: "Relation", column: str, text: Expr, *, ordered: bool) -> None:
    """Ignoring trailing spaces, as the standard has it, does no harm where no value has any."""

    def is_exact(samples: list[str]) -> bool:
        found = _grouped(relation, text, samples)
        return (found if ordered else sorted(found)) == sorted(samples)

    padded = relation.select(verbatim(1)).where(text.like(quoted("% "))).limit(1)
    heeds_spaces = not relation.dialect.ignores_trailing_spaces and is_exact(_LOOKALIKES + _PADDED)
    if heeds_spaces or (is_exact(_LOOKALIKES) and not relation.fetch(padded)):
        return
    remedy = "Test a view that gives it a binary collation"
    if ordered:
        raise inexact_error(
            f"order the text of '{column}'", f"{remedy}, or leave out min, max and topten."
        )
    raise inexact_error(f"compare the text of '{column}'", f"{remedy}.")


def _grouped(relation: "Relation", text: Expr, samples: list[str]) -> list[str]:
    """A union with none of the column's rows gives the samples its collation."""
    none = relation.select(text.label("dq_text")).where(verbatim(1) == verbatim(0))
    added = (sa.select(relation.dialect.by_code_point(parameter(sample))) for sample in samples)
    (value,) = sa.union_all(none, *added).subquery("dq_samples").c
    try:
        return [
            found for (found,) in relation.fetch(sa.select(value).group_by(value).order_by(value))
        ]
    except Unreachable:
        raise
    except MeasureError:
        return []
