from typing import Annotated

from dqcli.commands.prepare.formulas.formula import Formula
from dqcli.commands.prepare.query.cte import Cte
from dqcli.commands.prepare.step_base import Step, StepContext
from dqcli.model.yaml_keys import Sql, doc


class WhereStep(Step, frozen=True):
    """Keeps the rows for which SQL conditions are true."""

    condition: Annotated[tuple[Sql, ...], doc("One condition, or several that must all hold.")]

    short = "condition"

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        for condition in self.condition:
            formula = Formula(condition, rows)
            rows = rows.where(formula.value())
            rows.describe()
            if formula.is_volatile:
                rows.ctes.materialize(rows.alias)
        return rows
