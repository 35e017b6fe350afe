"""The method `complete`: a not-null test."""

from dqcli.aggregates.base import Aggregate
from dqcli.methods.base import ZERO, OnColumn, Subject, rows_and_nulls
from dqcli.methods.metrics import ROWS_AND_NULLS
from dqcli.model.expectations import Bound


class Complete(OnColumn, frozen=True):
    """Counts a column's NULLs."""

    name = "complete"
    metrics = ROWS_AND_NULLS

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        return rows_and_nulls(subject.shape.field(self.column))

    def implied(self) -> dict[str, Bound]:
        return {"nulls": ZERO}
