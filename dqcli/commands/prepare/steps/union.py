from collections.abc import Sequence
from typing import Annotated

from dqcli.commands.prepare.operations.unions import union_all
from dqcli.commands.prepare.query.cte import Cte, SelectItem
from dqcli.commands.prepare.step_base import Input, Step, StepContext
from dqcli.model.kinds import Kind
from dqcli.model.tables import fold_name
from dqcli.model.yaml_keys import doc


class UnionStep(Step, frozen=True):
    """Adds the rows of other tables. Columns are matched by name, and absent ones are NULL."""

    tables: Annotated[tuple[Input, ...], doc("The tables, files or data sets.")]

    short = "tables"

    def inputs(self) -> Sequence[Input]:
        return self.tables

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        parts = [rows, *map(context.rows_of, self.tables)]
        columns: dict[str, str] = {}
        for column in (column for part in parts for column in part.names):
            columns.setdefault(fold_name(column), column)
        return union_all(parts, list(columns.values()), _uncollated)


def _uncollated(rows: Cte, column: str) -> SelectItem:
    """Drop a text column's collation, as two different ones cannot share a column."""
    item = rows.item(column)
    is_text = rows.kind(column) is Kind.TEXT
    return item._replace(value=rows.dialect.by_code_point(item.value)) if is_text else item
