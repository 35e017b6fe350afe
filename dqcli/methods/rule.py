"""The method `rule`: a SQL condition that each row must meet."""

from typing import Annotated

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.tallies import RowCount, Unjudged, Violations
from dqcli.methods.base import ZERO, Method, Subject
from dqcli.methods.metrics import ROWS, Metric, share_without, tally
from dqcli.model.expectations import Bound
from dqcli.model.yaml_keys import Sql, doc


class Rule(Method, frozen=True):
    """Counts the rows for which a SQL condition is false."""

    holds: Annotated[Sql, doc("A SQL condition. A row for which it is NULL passes.")]

    name = "rule"
    metrics = {
        **ROWS,
        "violations": tally("violations", "rows that break the condition"),
        "invalid": tally("invalid", "rows that it cannot judge, for a word among numbers or dates"),
    }

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        return {
            "rows": RowCount(),
            "violations": Violations((), self.holds),
            "invalid": Unjudged((), self.holds),
        }

    def optional_metrics(self) -> dict[str, Metric]:
        description = "the share of rows that pass, from 0 to 1"
        return {"compliance": share_without(description, "violations", "invalid")}

    def implied(self) -> dict[str, Bound]:
        return {"violations": ZERO, "invalid": ZERO}

    def user_sql(self) -> str:
        return self.holds
