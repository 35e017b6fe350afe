from fractions import Fraction
from math import sqrt

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.statistics import Commonest, Distinct, Ends, Neighbours, Spread, Sum
from dqcli.aggregates.tallies import Unreadable
from dqcli.methods.base import NONE, OnColumn, Subject, rows_and_nulls
from dqcli.methods.metrics import DISTINCT, ROWS_AND_NULLS, TOP_TEN, Metric, highest, lowest, tally
from dqcli.model.expectations import Bound
from dqcli.model.states import Moments, Total
from dqcli.model.values import Number
from dqcli.sql.columns import Reading

_PERCENTS = (5, 25, 50, 75, 95)


def _sum(total: Total) -> Number | None:
    return total.sum if total.count else None


def _mean(total: Total) -> float | None:
    if not total.count:
        return None
    return float((total.sum if isinstance(total.sum, float) else Fraction(total.sum)) / total.count)


def _stddev(moments: Moments) -> float | None:
    return sqrt(moments.squared_deviations / (moments.count - 1)) if moments.count > 1 else None


def _percentile(percent: int) -> Metric:
    description = f"the {percent}th percentile, interpolated"
    return Metric(description, ("quantiles",), lambda found: found[percent, 100], reveals=True)


class Amount(OnColumn, frozen=True):
    """Profiles a column of numbers."""

    name = "amount"
    metrics = {
        **ROWS_AND_NULLS,
        "distinct": DISTINCT,
        "min": lowest("ends", "the lowest value"),
        "max": highest("ends", "the highest value"),
        "sum": Metric("the sum", ("total",), _sum, reveals=True),
        "mean": Metric("the mean", ("total",), _mean, reveals=True),
        "stddev": Metric("the sample's standard deviation", ("moments",), _stddev),
        **{f"p{percent}": _percentile(percent) for percent in _PERCENTS},
        "topten": TOP_TEN,
        "invalid": tally("invalid", "infinities, and text that is no number"),
    }

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        field = subject.shape.field(self.column, Reading.NUMBER)
        return {
            **rows_and_nulls(field),
            "distinct": Distinct(field),
            "ends": Ends(field),
            "total": Sum(field),
            "moments": Spread(field),
            "quantiles": Neighbours(field, tuple((percent, 100) for percent in _PERCENTS)),
            "topten": Commonest(field, 10),
            "invalid": Unreadable((field,)),
        }

    def implied(self) -> dict[str, Bound]:
        return {"invalid": NONE}
