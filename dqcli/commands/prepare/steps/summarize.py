from typing import Annotated

from dqcli.commands.prepare.operations.group_by import aggregate
from dqcli.commands.prepare.query.cte import Cte
from dqcli.commands.prepare.step_base import Step, StepContext
from dqcli.model.yaml_keys import InvalidKey, Sql, doc


class SummarizeStep(Step, frozen=True):
    """Gives one row for each group."""

    by: Annotated[tuple[str, ...], doc("The groups' columns. Without any, all rows are one.")] = ()
    columns: Annotated[dict[str, Sql], doc("`{name: aggregate}`, such as `sum(amount)`.")] = {}

    def __post_init__(self) -> None:
        if not (self.by or self.columns):
            raise InvalidKey("columns", "Give 'by', 'columns' or both.")

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        return aggregate(rows, self.by, self.columns)
