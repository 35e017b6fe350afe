from typing import Annotated

from dqcli.commands.prepare.query.cte import Cte
from dqcli.commands.prepare.step_base import Step, StepContext
from dqcli.model.errors import MeasureError
from dqcli.model.tables import column_or_none
from dqcli.model.yaml_keys import doc


class RenameStep(Step, frozen=True):
    """Renames some columns, and keeps the others."""

    columns: Annotated[dict[str, str], doc("`{new: old}`, as in `select`.")]

    short = "columns"
    is_always_short = True

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        names: dict[str, str] = {}
        for new, old in self.columns.items():
            if column_or_none(new, rows.names) and not column_or_none(old, rows.names):
                raise MeasureError(f"There is no column '{old}'. Write it as {{{old}: {new}}}.")
            if names.setdefault(rows.column(old).name, new) != new:
                raise MeasureError(f"'{old}' is renamed twice. Copy it with 'derive'.")
        return rows.project((names.get(old, old), rows.item(old)) for old in rows.names)
