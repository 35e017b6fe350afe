from decimal import Decimal
from typing import Annotated, cast

from dqcli.engine.loads import sample
from dqcli.model.keys import doc
from dqcli.model.tables import folded
from dqcli.prepare.query.cte import Cte
from dqcli.prepare.step_base import Step, StepContext


class SampleStep(Step, frozen=True):
    """Keeps a share of the keys: the same ones as a `sample` load, in every run and engine."""

    size: Annotated[Decimal, doc("The share.", gt=0, le=1)]
    key: Annotated[tuple[str, ...], doc("The hashed columns; all by default.")] = ()

    short = "size"

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        key = rows.matching(self.key) or sorted(rows.names, key=folded)
        return rows if self.size == 1 else cast(Cte, sample(rows, self.size, key))
