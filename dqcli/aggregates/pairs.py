"""Aggregates on how the values of several fields go together."""

from math import log

import sqlalchemy as sa

from dqcli.aggregates.base import Aggregate, QueryResult
from dqcli.aggregates.scan_query import FIRST_WINDOW, ScanQuery
from dqcli.arrays.base import Array
from dqcli.model.states import Comoments, Moments
from dqcli.sql.columns import Field
from dqcli.sql.elements import Expr, float_divide


class MultiFieldAggregate(Aggregate, frozen=True):
    """An aggregate of several fields. It leaves out the rows in which any of them is NULL."""

    fields: tuple[Field, ...]

    def reads(self) -> tuple[Field, ...]:
        return self.fields

    def _if_complete(self, rows: ScanQuery, value: Expr) -> Expr:
        is_complete = sa.and_(*(rows.value(field).is_not(None) for field in self.fields))
        return sa.case((is_complete, rows.dialect.double(value)))


class Pearson(MultiFieldAggregate, frozen=True):
    """The co-moments behind a correlation, in two passes so that large means lose nothing."""

    needs_totals = True
    has_array_form = True

    def select(self, rows: ScanQuery) -> list[Expr]:
        values = [self._if_complete(rows, rows.value(field)) for field in self.fields]
        means = [self._mean(rows, at, value) for at, value in enumerate(values)]
        gaps = [value - mean for value, mean in zip(values, means, strict=True)]
        columns = [
            rows.count(values[0].is_not(None)),
            sa.func.sum(rows.weighted(gaps[0] * gaps[1])),
        ]
        for value, mean, gap in zip(values, means, gaps, strict=True):
            columns += [sa.func.min(value), sa.func.max(value), sa.func.max(mean)]
            columns.append(sa.func.sum(rows.weighted(gap * gap)))
        return columns

    def state(self, answer: QueryResult, rows: ScanQuery) -> Comoments:
        count, products, *sides = answer.columns
        if not count:
            return Comoments()
        first, second = (
            Moments(int(count), low)
            if low == high
            else Moments.varying(int(count), mean, 0.0, squares)
            for low, high, mean, squares in (sides[:4], sides[4:])
        )
        return Comoments(first, second, products or 0.0)

    def array_state(self, values: Array) -> Comoments:
        return values.comoments()

    def _mean(self, rows: ScanQuery, at: int, value: Expr) -> Expr:
        total = sa.func.sum(rows.weighted(value))
        count = sa.func.sum(self._if_complete(rows, rows.weighted(None)))
        return float_divide(rows.total((self, at), total), rows.total((self, "count"), count))


class MutualInformation(MultiFieldAggregate, frozen=True):
    """The mutual information, in bits, of the last field and the key that the others make."""

    needs_groups = True

    def select(self, rows: ScanQuery) -> list[Expr]:
        *key, last = (rows.value(field) for field in self.fields)
        weight = self._if_complete(rows, rows.weighted(None))

        def total(what: str, *within: Expr) -> Expr:
            window = rows.over(sa.func.sum(weight), within)
            return rows.computed((self, what), lambda: window, FIRST_WINDOW)

        surprise = float_divide(weight * total("all"), total("key", *key) * total("last", last))
        return [sa.func.sum(float_divide(weight, total("all")) * rows.dialect.ln(surprise))]

    def state(self, answer: QueryResult, rows: ScanQuery) -> float | None:
        (nats,) = answer.columns
        return None if nats is None else max(0.0, nats) / log(2)
