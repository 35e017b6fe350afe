"""Aggregates that describe a field's values."""

from fractions import Fraction
from math import inf, isfinite, log
from typing import Any

import sqlalchemy as sa

from dqcli.aggregates.base import FieldAggregate, FrequencyListing, QueryResult
from dqcli.aggregates.scan_query import FIRST_WINDOW, SECOND_WINDOW, ScanQuery
from dqcli.arrays.base import Array
from dqcli.model.kinds import Kind
from dqcli.model.states import MAX_FREQUENCIES, Extremes, Frequencies, Moments, Total
from dqcli.sql.columns import Field
from dqcli.sql.elements import Expr, float_divide, raw_sql


class MinMax(FieldAggregate, frozen=True):
    compares = "order"

    def select(self, rows: ScanQuery) -> list[Expr]:
        return rows.dialect.extremes(rows.value(self.field))

    def state(self, answer: QueryResult, rows: ScanQuery) -> Extremes:
        return Extremes(*(rows.python(self.field, end) for end in answer.columns))

    def array_state(self, values: Array) -> Extremes:
        return values.extremes()


class LengthRange(FieldAggregate, frozen=True):
    """The lengths of the shortest and the longest text."""

    compares = None

    def select(self, rows: ScanQuery) -> list[Expr]:
        return rows.dialect.extremes(rows.dialect.length(rows.value(self.field)))

    def state(self, answer: QueryResult, rows: ScanQuery) -> Extremes:
        return Extremes(*answer.columns)

    def array_state(self, values: Array) -> Extremes:
        return values.lengths().extremes()


class Sum(FieldAggregate, frozen=True):
    def select(self, rows: ScanQuery) -> list[Expr]:
        value = rows.value(self.field)
        parts = rows.dialect.sum_parts(value, rows.weight, rows.type(self.field))
        return [rows.count_values(value), *parts]

    def state(self, answer: QueryResult, rows: ScanQuery) -> Total:
        count, *parts = answer.columns
        return Total(int(count or 0), rows.dialect.join_sum(parts, rows.type(self.field)))

    def array_state(self, values: Array) -> Total:
        return Total(len(values), values.sum())


class Variance(FieldAggregate, frozen=True):
    """The moments behind a standard deviation, in two passes from the lowest value.

    That way neither large nor close values lose precision.
    """

    needs_totals = True

    def select(self, rows: ScanQuery) -> list[Expr]:
        dialect, field, value = rows.dialect, self.field, rows.value(self.field)
        low, mean = rows.lowest(field), float_divide(rows.value_sum(field), rows.value_count(field))
        centre, above_low = mean - dialect.double(low), value - low
        if rows.type(field).kind is not Kind.FLOAT:
            above_low = dialect.widen_for_sum(value, rows.type(field)) - low
            # Long numbers may lie far closer together than their mean is rounded.
            is_precise = centre > sa.func.abs(dialect.double(low)) * raw_sql("1e-9")
            centre = sa.case((is_precise, centre), else_=dialect.double(raw_sql(0)))
        deviation = dialect.double(above_low) - centre
        gap = rows.computed((field, "gap"), lambda: deviation, SECOND_WINDOW)
        return [
            rows.count_values(value),
            sa.func.min(value),
            sa.func.max(value),
            sa.func.max(low),
            sa.func.max(centre),
            sa.func.sum(rows.weighted(gap)),
            sa.func.sum(rows.weighted(gap * gap)),
        ]

    def state(self, answer: QueryResult, rows: ScanQuery) -> Moments:
        count, low, high, origin, centre, gaps, squares = answer.columns
        if not count:
            return Moments()
        count, origin = int(count), rows.python(self.field, origin)
        if low == high:
            return Moments(count, rows.python(self.field, low))
        if squares is None or not isfinite(squares):
            return Moments(count, origin, 0.0, inf)
        # The gaps sum to 0 but for the rounding of the centre, which this takes back.
        return Moments.varying(count, origin, centre + gaps / count, squares - gaps * gaps / count)

    def array_state(self, values: Array) -> Moments:
        return values.moments()


def running_count(rows: ScanQuery, field: Field) -> Expr:
    """As a float, how many of the segment's values are at most this row's."""
    running = rows.running(sa.func.sum(rows.value_weight(field)), field)
    return rows.computed((field, "upto"), lambda: running, FIRST_WINDOW)


class Quantile(FieldAggregate, frozen=True):
    """For each share `top / bottom`, the two values that its quantile lies between."""

    shares: tuple[tuple[int, int], ...]

    needs_groups = True

    def select(self, rows: ScanQuery) -> list[Expr]:
        value, upto = rows.value(self.field), running_count(rows, self.field)
        last = rows.value_count(self.field) - raw_sql(1)
        columns = [rows.count_values(value)]
        for top, bottom in self.shares:
            for passed in (upto, upto - raw_sql(1)):
                is_past = passed * raw_sql(bottom) > last * raw_sql(top)
                columns.append(sa.func.min(sa.case((is_past, value))))
        return columns

    def state(self, answer: QueryResult, rows: ScanQuery) -> dict[tuple[int, int], float | None]:
        count, *values = answer.columns
        values = [rows.python(self.field, value) for value in values]
        return self._interpolated(int(count or 0), values)

    def array_state(self, values: Array) -> dict[tuple[int, int], float | None]:
        below = [(len(values) - 1) * top // bottom for top, bottom in self.shares]
        around = [values.ranked(rank + step) for rank in below for step in (0, 1)]
        return self._interpolated(len(values), around)

    def _interpolated(self, count: int, values: list[Any]) -> dict[tuple[int, int], float | None]:
        quantiles: dict[tuple[int, int], float | None] = {}
        for (top, bottom), low, high in zip(self.shares, values[::2], values[1::2], strict=True):
            part = Fraction((count - 1) * top % bottom, bottom)
            if low is not None and part:
                low = Fraction(low) + (Fraction(high) - Fraction(low)) * part
            quantiles[top, bottom] = None if low is None else float(low)
        return quantiles


class Distinct(FieldAggregate, frozen=True):
    needs_groups = True

    def select(self, rows: ScanQuery) -> list[Expr]:
        return [sa.func.count(rows.value(self.field))]

    def state(self, answer: QueryResult, rows: ScanQuery) -> int:
        return int(answer.columns[0] or 0)

    def array_state(self, values: Array) -> int:
        return values.distinct()


class TopK(FieldAggregate, frozen=True):
    """The `size` commonest values, with their counts."""

    size: int

    needs_groups = True
    compares = "order"

    def listing(self) -> FrequencyListing:
        return FrequencyListing(self.size)

    def state(self, answer: QueryResult, rows: ScanQuery) -> list[list[Any]]:
        return [[value, count] for (value,), count in answer.commonest[: self.size]]

    def array_state(self, values: Array) -> list[list[Any]]:
        return [[value, count] for value, count in values.commonest(self.size)]


class AllFrequencies(FieldAggregate, frozen=True):
    """Every value with its count, or None if there are too many to list."""

    needs_groups = True

    def listing(self) -> FrequencyListing:
        return FrequencyListing(MAX_FREQUENCIES + 1)

    def state(self, answer: QueryResult, rows: ScanQuery) -> Frequencies | None:
        if len(answer.commonest) > MAX_FREQUENCIES:
            return None
        return Frequencies.of((value, count) for (value,), count in answer.commonest)

    def array_state(self, values: Array) -> Frequencies | None:
        if values.distinct() > MAX_FREQUENCIES:
            return None
        return Frequencies.of(values.commonest(MAX_FREQUENCIES))


class Entropy(FieldAggregate, frozen=True):
    """The Shannon entropy of a field's values, in bits."""

    needs_groups = True

    def select(self, rows: ScanQuery) -> list[Expr]:
        share = float_divide(rows.value_weight(self.field), rows.value_count(self.field))
        return [sa.func.sum(share * rows.dialect.ln(share))]

    def state(self, answer: QueryResult, rows: ScanQuery) -> float | None:
        (nats,) = answer.columns
        return None if nats is None else abs(nats) / log(2)

    def array_state(self, values: Array) -> float | None:
        import numpy as np

        shares = values.counts() / max(1, len(values))
        return abs(float((shares * np.log2(shares)).sum())) if len(values) else None
