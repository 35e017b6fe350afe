from typing import Annotated, Literal

from dqcli.commands.prepare.operations.joins import KeyedStep
from dqcli.commands.prepare.query.cte import Cte
from dqcli.commands.prepare.step_base import StepContext
from dqcli.model.yaml_keys import doc


class JoinStep(KeyedStep, frozen=True, kw_only=True):
    """Adds another table's columns to each row, by a key."""

    type: Annotated[Literal["left", "inner"], doc("`inner` drops rows without a match.")] = "left"

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        return self.checked_join(rows, context).joined(self.type.upper(), fan_out=self.fan_out)
