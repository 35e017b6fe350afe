"""The method `amount`: a profile of a numeric column."""

import re
from decimal import Decimal
from fractions import Fraction
from functools import partial
from itertools import pairwise
from math import sqrt
from typing import Annotated, Any

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.statistics import Distinct, MinMax, Quantile, Sum, TopK, Variance
from dqcli.aggregates.tallies import OutOfBounds, Unreadable
from dqcli.methods.base import ZERO, OnColumn, Subject, rows_and_nulls
from dqcli.methods.metrics import (
    DISTINCT,
    ROWS_AND_NULLS,
    TOP_TEN,
    Metric,
    compliance,
    highest,
    lowest,
    tally,
)
from dqcli.model.expectations import Bound
from dqcli.model.states import Count, Moments, Total
from dqcli.model.values import Number, text_of
from dqcli.model.yaml_keys import InvalidKey, doc
from dqcli.sql.columns import ReadAs

_PERCENTILES = ("p5", "p25", "p50", "p75", "p95")
_PERCENTILE = re.compile(r"p(100|[1-9]?[0-9](?:\.[0-9]{0,3}[1-9])?)")
_MAX_EDGES = 100


def _sum(total: Total) -> Number | None:
    return total.sum if total.count else None


def _mean(total: Total) -> float | None:
    if not total.count:
        return None
    return float((total.sum if isinstance(total.sum, float) else Fraction(total.sum)) / total.count)


def _stddev(moments: Moments) -> float | None:
    return sqrt(moments.squared_deviations / (moments.count - 1)) if moments.count > 1 else None


def parse_percentile(name: str) -> tuple[int, int] | None:
    """Parse a percentile's name, such as `p99.9`, into a numerator and a denominator."""
    if not _PERCENTILE.fullmatch(name):
        return None
    whole, _, decimals = name[1:].partition(".")
    return int(whole + decimals), 100 * 10 ** len(decimals)


def _percentile(name: str) -> Metric:
    description = f"the {name[1:]}th percentile, interpolated"
    return Metric(
        description, ("quantiles",), lambda found: found[parse_percentile(name)], reveals=True
    )


def _histogram(edges: tuple[Decimal, ...], *counts: Count) -> list[list[Any]]:
    """Compute each bin's count from the counts of all, NULL, invalid and below-edge rows."""
    rows, nulls, invalid, *below = (count.rows for count in counts)
    ends = [text_of(edge) for edge in edges]
    labels = [
        f"< {ends[0]}",
        *(f"[{low}, {high})" for low, high in pairwise(ends)),
        f">= {ends[-1]}",
    ]
    steps = pairwise([0, *below, rows - nulls - invalid])
    return [[label, upto - before] for label, (before, upto) in zip(labels, steps, strict=True)]


def _below(edge: Decimal) -> str:
    return f"below {text_of(edge)}"


class Amount(OnColumn, frozen=True):
    """Profiles a column of numbers."""

    bins: Annotated[
        tuple[Decimal, ...], doc("Rising edges, which add the metric `histogram`.")
    ] = ()

    name = "amount"
    metrics = {
        **ROWS_AND_NULLS,
        "distinct": DISTINCT,
        "min": lowest("ends", "the lowest value"),
        "max": highest("ends", "the highest value"),
        "sum": Metric("the sum", ("total",), _sum, reveals=True),
        "mean": Metric("the mean", ("total",), _mean, reveals=True),
        "stddev": Metric("the sample's standard deviation", ("moments",), _stddev),
        **{name: _percentile(name) for name in _PERCENTILES},
        "topten": TOP_TEN,
        "invalid": tally("invalid", "infinities, and text that is no number"),
    }

    def __post_init__(self) -> None:
        if len(self.bins) > _MAX_EDGES or any(low >= high for low, high in pairwise(self.bins)):
            raise InvalidKey("bins", f"List up to {_MAX_EDGES} edges, each above the one before.")

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        field = subject.shape.field(self.column, ReadAs.NUMBER)
        shares = tuple(filter(None, map(parse_percentile, subject.wanted or _PERCENTILES)))
        return {
            **rows_and_nulls(field),
            "distinct": Distinct(field),
            "ends": MinMax(field),
            "total": Sum(field),
            "moments": Variance(field),
            "quantiles": Quantile(field, shares),
            "topten": TopK(field, 10),
            "invalid": Unreadable((field,)),
            **{_below(edge): OutOfBounds((field,), "<", edge) for edge in self.bins},
        }

    def default_metrics(self) -> dict[str, Metric]:
        if not self.bins:
            return self.metrics
        needs = ("rows", "nulls", "invalid", *map(_below, self.bins))
        histogram = Metric("each bin with its count", needs, partial(_histogram, self.bins), "list")
        return {**self.metrics, "histogram": histogram}

    def optional_metrics(self) -> dict[str, Metric]:
        return compliance("invalid")

    def metric(self, name: str) -> Metric | None:
        return super().metric(name) or (_percentile(name) if parse_percentile(name) else None)

    def implied(self) -> dict[str, Bound]:
        return {"invalid": ZERO}
