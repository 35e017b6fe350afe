from typing import Annotated, Literal

from dqcli.commands.prepare.operations.categories import CategoryStep
from dqcli.commands.prepare.query.cte import INTEGER, Cte, SelectItem
from dqcli.commands.prepare.step_base import StepContext
from dqcli.model.yaml_keys import doc
from dqcli.sql.elements import flag


class EncodeStep(CategoryStep, frozen=True, kw_only=True):
    """Replaces a column of k values by k-1 columns of 0 and 1."""

    column: Annotated[tuple[str, ...], doc("The columns, by name or pattern.")]
    values: Annotated[tuple[str, ...], doc("The values in order; by default, all that occur.")] = ()
    drop: Annotated[Literal["first", "none"], doc("The value that gets no column.")] = "first"
    keep: Annotated[bool, doc("Keep the column itself too.")] = False

    short = "column"

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        columns = rows.matching(self.column)
        rows = rows if self.values else rows.snapshot()
        items = list(rows.select_items(without=() if self.keep else columns).items())
        for column in columns:
            found = self.categories(rows, column, context, self.values, with_null=False)
            flags = [(name, SelectItem(flag(holds), INTEGER)) for name, holds in found.items()]
            items += flags[1:] if self.drop == "first" else flags
        return rows.project(items)
