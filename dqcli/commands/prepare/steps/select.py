from typing import Annotated

from dqcli.commands.prepare.query.cte import Cte, SelectItem
from dqcli.commands.prepare.step_base import Step, StepContext
from dqcli.model.yaml_keys import doc


class SelectStep(Step, frozen=True):
    """Keeps some columns, in the order given."""

    columns: Annotated[tuple[str | dict[str, str], ...], doc("Names, patterns and `{new: old}`.")]

    short = "columns"
    is_always_short = True

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        items: list[tuple[str, SelectItem]] = []
        listed: set[str] = set()
        for entry in self.columns:
            if isinstance(entry, dict):
                items += [(new, rows.item(old)) for new, old in entry.items()]
            else:
                columns = [column for column in rows.matching([entry]) if column not in listed]
                items += [(column, rows.item(column)) for column in columns]
                listed.update(columns)
        return rows.project(items)
