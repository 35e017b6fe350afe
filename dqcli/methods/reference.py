"""The method `reference`: referential integrity, as of a foreign key."""

from typing import Annotated

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.tallies import Nulls, Orphans, RowCount
from dqcli.methods.base import NOT_ALL_NULL, ZERO, OnKey, Parent, Subject
from dqcli.methods.metrics import ROWS_AND_NULLS, Metric, compliance, tally
from dqcli.model.expectations import Bound
from dqcli.model.yaml_keys import InvalidKey, doc
from dqcli.sql.columns import Column, ReadAs


class Reference(OnKey, frozen=True):
    """Counts the values that another table lacks."""

    references: Annotated[Parent, doc("The table and column that hold the known values.")]

    name = "reference"
    metrics = {**ROWS_AND_NULLS, "orphans": tally("orphans", "rows whose value is not found")}

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.references.column) != len(self.named_columns()):
            raise InvalidKey("references", "Name one column there for each column of the key.")

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        shape, parent = subject.shape, subject.parent
        assert parent is not None
        pairs = list(zip(self.named_columns(), self.references.column, strict=True))
        readings = [_common_reading(shape.column(own), parent.column(its)) for own, its in pairs]
        own = tuple(map(shape.field, self.named_columns(), readings))
        its = tuple(map(parent.field, self.references.column, readings))
        return {
            "rows": RowCount(),
            "nulls": Nulls(own, in_all=False),
            "orphans": Orphans(own, parent, its),
        }

    def optional_metrics(self) -> dict[str, Metric]:
        return compliance("orphans")

    def implied(self) -> dict[str, Bound]:
        return {"orphans": ZERO, **NOT_ALL_NULL}

    def parent(self) -> Parent:
        return self.references


def _common_reading(*columns: Column) -> ReadAs:
    """Choose how both sides are compared: as numbers or times if one side is, else as text."""
    readings = {ReadAs.of(column.stored_kind()) for column in columns} - {ReadAs.STORED}
    return readings.pop() if len(readings) == 1 else ReadAs.TEXT
