from typing import Annotated

from dqcli.model.keys import Sql, doc
from dqcli.prepare.formulas import formula
from dqcli.prepare.rows import Rows
from dqcli.prepare.steps.base import Context, Step


class Where(Step, frozen=True):
    """Keeps the rows for which SQL conditions are true."""

    condition: Annotated[tuple[Sql, ...], doc("One condition, or several that must all hold.")]

    name = "where"
    short = "condition"

    def apply(self, rows: Rows, context: Context) -> Rows:
        for condition in self.condition:
            rows = rows.where(formula(condition, rows))
            rows.shop.describe(f"SELECT * FROM {rows.alias}")
        return rows
