"""The method `correlation`: Pearson's coefficient of two columns."""

from math import inf, sqrt
from typing import Annotated

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.pairs import Pearson
from dqcli.methods.base import OnColumn, Subject, rows_and_nulls
from dqcli.methods.metrics import ROWS_AND_NULLS, Metric
from dqcli.model.states import Comoments
from dqcli.model.yaml_keys import doc
from dqcli.sql.columns import ReadAs


def _pearson(pairs: Comoments) -> float | None:
    """Compute the coefficient, or None if a column is constant."""
    first, second = pairs.first.squared_deviations, pairs.second.squared_deviations
    if inf in (first, second):
        return inf  # A variance overflowed or underflowed. The caller reports this as an error.
    if not (first and second):
        return None
    found = pairs.products / sqrt(first) / sqrt(second)
    # Rounding can take a perfect correlation just past 1.
    return found / abs(found) if abs(found) > 1 else found


class Correlation(OnColumn, frozen=True):
    """Measures how closely two columns of numbers follow a line."""

    against: Annotated[str, doc("The other column.")]

    name = "correlation"
    metrics = {
        **ROWS_AND_NULLS,
        "correlation": Metric("Pearson's, over the rows with both numbers", ("pearson",), _pearson),
    }

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        fields = tuple(subject.shape.field(name, ReadAs.NUMBER) for name in self.named_columns())
        return {**rows_and_nulls(fields[0]), "pearson": Pearson(fields)}

    def named_columns(self) -> tuple[str, ...]:
        return (self.column, self.against)
