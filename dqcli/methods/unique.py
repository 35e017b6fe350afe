from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.tallies import Repeats
from dqcli.methods.base import NONE, SOME_VALUES, OnKey, Subject, rows_and_nulls
from dqcli.methods.metrics import ROWS_AND_NULLS, Metric
from dqcli.model.expectations import Bound


class Unique(OnKey, frozen=True):
    """Counts the rows that repeat a column's value or a key."""

    name = "unique"
    metrics = {
        **ROWS_AND_NULLS,
        "duplicates": Metric("the surplus rows", ("duplicates",), lambda found: found.surplus),
    }

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        fields = tuple(dict.fromkeys(map(subject.shape.field, self.named_columns())))
        return {**rows_and_nulls(*fields), "duplicates": Repeats(fields)}

    def implied(self) -> dict[str, Bound]:
        return {"duplicates": NONE, **SOME_VALUES}
