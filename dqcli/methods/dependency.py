"""The method `dependency`: a functional dependency from a key to a column."""

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.pairs import MutualInformation
from dqcli.aggregates.tallies import Conflicts, Nulls
from dqcli.methods.base import ZERO, Key, OnColumn, Subject, rows_and_nulls
from dqcli.methods.metrics import ROWS_AND_NULLS, Metric, identity, percent
from dqcli.model.expectations import Bound
from dqcli.model.yaml_keys import InvalidKey


class Dependency(OnColumn, frozen=True):
    """Checks that a key determines a column."""

    key: Key

    name = "dependency"
    metrics = {
        **ROWS_AND_NULLS,
        "pctskipped": Metric(
            "the share of rows with a NULL in the column or the key, from 0 to 100",
            ("skipped", "rows"),
            percent,
        ),
        "conflicts": Metric(
            "rows that differ from their key's commonest value", ("conflicts",), identity
        ),
    }

    def __post_init__(self) -> None:
        if not self.key:
            raise InvalidKey("key", "Name at least one column in 'key'.")

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        fields = tuple(map(subject.shape.field, self.named_columns()))
        return {
            **rows_and_nulls(fields[-1]),
            "skipped": Nulls(fields, in_all=False),
            "conflicts": Conflicts(fields),
            "information": MutualInformation(fields),
        }

    def grouping_key(self) -> tuple[str, ...]:
        return self.key

    def optional_metrics(self) -> dict[str, Metric]:
        description = "the bits that the key tells of the column"
        return {
            "mutual_information": Metric(
                description, ("information",), identity, derived_from=("conflicts",)
            )
        }

    def implied(self) -> dict[str, Bound]:
        return {"conflicts": ZERO, "pctskipped": Bound(below=100)}

    def named_columns(self) -> tuple[str, ...]:
        return (*self.key, self.column)
