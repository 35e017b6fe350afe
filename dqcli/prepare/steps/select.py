from typing import Annotated

from dqcli.model.keys import doc
from dqcli.prepare.rows import Item, Rows
from dqcli.prepare.steps.base import Context, Step


class Select(Step, frozen=True):
    """Keeps some columns, in the order given."""

    columns: Annotated[tuple[str | dict[str, str], ...], doc("Names, patterns and `{new: old}`.")]

    name = "select"
    short = "columns"
    is_always_short = True

    def apply(self, rows: Rows, context: Context) -> Rows:
        items: list[tuple[str, Item]] = []
        listed: set[str] = set()
        for entry in self.columns:
            if isinstance(entry, dict):
                items += [(new, rows.item(old)) for new, old in entry.items()]
            else:
                columns = [column for column in rows.matching([entry]) if column not in listed]
                items += [(column, rows.item(column)) for column in columns]
                listed.update(columns)
        return rows.project(items)


class Rename(Step, frozen=True):
    """Renames some columns, and keeps the others."""

    columns: Annotated[dict[str, str], doc("`{new: old}`, as in `select`.")]

    name = "rename"
    short = "columns"
    is_always_short = True

    def apply(self, rows: Rows, context: Context) -> Rows:
        names = {rows.column(old).name: new for new, old in self.columns.items()}
        return rows.project((names.get(old, old), item) for old, item in rows.items().items())


class Drop(Step, frozen=True):
    """Leaves some columns out."""

    columns: Annotated[tuple[str, ...], doc("Names and patterns.")]

    name = "drop"
    short = "columns"

    def apply(self, rows: Rows, context: Context) -> Rows:
        return rows.project(rows.items(without=rows.matching(self.columns)).items())
