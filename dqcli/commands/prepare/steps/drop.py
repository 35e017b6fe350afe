from typing import Annotated

from dqcli.commands.prepare.query.cte import Cte
from dqcli.commands.prepare.step_base import Step, StepContext
from dqcli.model.yaml_keys import doc


class DropStep(Step, frozen=True):
    """Leaves some columns out."""

    columns: Annotated[tuple[str, ...], doc("Names and patterns.")]

    short = "columns"

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        return rows.project(rows.select_items(without=rows.matching(self.columns)).items())
