from typing import Annotated

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.pairs import Pearson
from dqcli.methods.base import OnColumn, Subject, rows_and_nulls
from dqcli.methods.metrics import ROWS_AND_NULLS, Metric, same
from dqcli.model.keys import doc
from dqcli.sql.columns import Reading


class Correlation(OnColumn, frozen=True):
    """Measures how closely two columns of numbers follow a line."""

    against: Annotated[str, doc("The other column.")]

    name = "correlation"
    metrics = {
        **ROWS_AND_NULLS,
        "correlation": Metric("Pearson's, over the rows with both numbers", ("pearson",), same),
    }

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        fields = tuple(subject.shape.field(name, Reading.NUMBER) for name in self.named_columns())
        return {**rows_and_nulls(fields[0]), "pearson": Pearson(fields)}

    def named_columns(self) -> tuple[str, ...]:
        return (self.column, self.against)
