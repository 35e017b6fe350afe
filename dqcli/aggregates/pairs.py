"""Aggregates on how the values of several fields go together."""

from math import log, sqrt
from typing import TYPE_CHECKING

import sqlalchemy as sa

from dqcli.aggregates.base import Aggregate, Answer
from dqcli.aggregates.rows import Rows
from dqcli.sql.columns import Field
from dqcli.sql.elements import Expr

if TYPE_CHECKING:
    from dqcli.arrays import Array


class OfWholeRows(Aggregate, frozen=True):
    """Rows in which any of the fields has no value are left out."""

    fields: tuple[Field, ...]

    def reads(self) -> tuple[Field, ...]:
        return self.fields

    def _where_whole(self, rows: Rows, value: Expr) -> Expr:
        is_whole = sa.and_(*(rows.value(field).is_not(None) for field in self.fields))
        return sa.case((is_whole, rows.dialect.double(value)))


class Pearson(OfWholeRows, frozen=True):
    """In two passes, so that a large mean costs no precision. None where a field is constant."""

    has_array_form = True

    def select(self, rows: Rows) -> list[Expr]:
        values = [self._where_whole(rows, rows.value(field)) for field in self.fields]
        x, y = (self._centred(rows, at, value) for at, value in enumerate(values))
        return [
            *(sa.func.max(value) - sa.func.min(value) for value in values),
            *(sa.func.sum(rows.weighted(product)) for product in (x * y, x * x, y * y)),
        ]

    def state(self, answer: Answer, rows: Rows) -> float | None:
        *widths, together, first, second = answer.columns
        if not all([*widths, first, second]):
            return None
        return _within_one(together / sqrt(first) / sqrt(second))

    def array_state(self, values: "Array") -> float | None:
        found = values.correlation()
        return None if found is None else _within_one(found)

    def _centred(self, rows: Rows, at: int, value: Expr) -> Expr:
        total = rows.over(sa.func.sum(rows.weighted(value)))
        count = rows.over(sa.func.sum(self._where_whole(rows, rows.weighted(None))))
        return value - rows.computed((self, at), lambda: total / count, 1)


class MutualInformation(OfWholeRows, frozen=True):
    """In bits, between the last field and the key that the others make."""

    needs_groups = True

    def select(self, rows: Rows) -> list[Expr]:
        *key, last = (rows.value(field) for field in self.fields)
        weight = self._where_whole(rows, rows.weighted(None))

        def total(what: str, *within: Expr) -> Expr:
            return rows.computed((self, what), lambda: rows.over(sa.func.sum(weight), within), 1)

        surprise = weight * total("all") / (total("key", *key) * total("last", last))
        return [sa.func.sum(weight / total("all") * sa.func.ln(surprise))]

    def state(self, answer: Answer, rows: Rows) -> float | None:
        (nats,) = answer.columns
        return None if nats is None else max(0.0, nats) / log(2)


def _within_one(correlation: float) -> float:
    """Rounding can take a perfect correlation just past 1."""
    return correlation / abs(correlation) if abs(correlation) > 1 else correlation
