from typing import Annotated, Literal

from dqcli.model.keys import doc
from dqcli.prepare.operations.joins import KeyedStep
from dqcli.prepare.query.cte import Cte
from dqcli.prepare.step_base import StepContext


class JoinStep(KeyedStep, frozen=True, kw_only=True):
    """Adds another table's columns to each row, by a key."""

    type: Annotated[Literal["left", "inner"], doc("`inner` drops rows without a match.")] = "left"

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        return self.pair(rows, context).joined(self.type.upper(), fan_out=self.fan_out)
