from dqcli.commands.prepare.operations.joins import KeyedStep
from dqcli.commands.prepare.query.cte import Cte
from dqcli.commands.prepare.step_base import StepContext


class MergeStep(KeyedStep, frozen=True, kw_only=True):
    """Joins another table and keeps the rows of both: a full outer join."""

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        return self.checked_join(rows, context).merged()
