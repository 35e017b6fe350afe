from decimal import Decimal
from typing import Annotated, cast

from dqcli.commands.prepare.query.cte import Cte
from dqcli.commands.prepare.step_base import Step, StepContext
from dqcli.execution.loads.sampling import sample
from dqcli.model.tables import fold_name
from dqcli.model.yaml_keys import doc


class SampleStep(Step, frozen=True):
    """Keeps a share of the keys: the same ones as a `sample` load, in every run and engine."""

    size: Annotated[Decimal, doc("The share.", gt=0, le=1)]
    key: Annotated[tuple[str, ...], doc("The hashed columns; all by default.")] = ()

    short = "size"

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        key = rows.matching(self.key) or sorted(rows.names, key=fold_name)
        return rows if self.size == 1 else cast(Cte, sample(rows, self.size, key))
