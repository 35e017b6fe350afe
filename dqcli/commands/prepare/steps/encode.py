from typing import Annotated, Literal

from dqcli.commands.prepare.operations.categories import MOST_VALUES, MostValues, categories
from dqcli.commands.prepare.query.column_names import names_from_values
from dqcli.commands.prepare.query.cte import INTEGER, Cte, SelectItem
from dqcli.commands.prepare.step_base import Step, StepContext
from dqcli.model.yaml_keys import doc
from dqcli.sql.elements import flag


class EncodeStep(Step, frozen=True):
    """Replaces a column of k values by k-1 columns of 0 and 1."""

    column: Annotated[tuple[str, ...], doc("The columns, by name or pattern.")]
    values: Annotated[tuple[str, ...], doc("The values in order; by default, all that occur.")] = ()
    drop: Annotated[Literal["first", "none"], doc("The value that gets no column.")] = "first"
    prefix: Annotated[str | None, doc("Put before each value; `COLUMN_` by default.")] = None
    keep: Annotated[bool, doc("Keep the column itself too.")] = False
    max_values: MostValues = MOST_VALUES

    short = "column"

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        columns = rows.matching(self.column)
        rows = rows if self.values else rows.snapshot()
        items = list(rows.items(without=() if self.keep else columns).items())
        for column in columns:
            found = categories(rows, column, context, self.values, self.max_values, with_null=False)
            prefix = f"{column}_" if self.prefix is None else self.prefix
            names = names_from_values(prefix, (category.value for category in found))
            flags = [SelectItem(flag(category.holds), INTEGER) for category in found]
            items += list(zip(names, flags, strict=True))[self.drop == "first" :]
        return rows.project(items)
