"""GROUP BY with users' aggregates, for `summarize` and `pivot`."""

from collections.abc import Iterable, Mapping, Sequence

from dqcli.commands.prepare.formulas.formula import Formula
from dqcli.commands.prepare.query import casts
from dqcli.commands.prepare.query.cte import FLOAT, Cte, SelectItem
from dqcli.model.errors import MeasureError
from dqcli.sql.elements import raw_sql


def aggregate(
    rows: Cte,
    by: Sequence[str],
    aggregates: Mapping[str, str],
    more: Iterable[tuple[str, SelectItem]] = (),
) -> Cte:
    """Group the rows, with a column for each of the user's aggregates and of `more`."""
    keys = casts.keys(rows, by)
    windows = _Windows(rows, keys)
    formulas = {name: Formula(sql, rows, window=windows.add) for name, sql in aggregates.items()}
    for name, formula in formulas.items():
        loose = [column for column in formula.bare if column not in keys]
        if loose and rows.generator.allows_bare_columns:
            raise MeasureError(
                f"'{name}' uses '{loose[0]}' outside an aggregate. "
                f"Write it like sum({loose[0]}), or list the column in 'by'."
            )
    if windows.columns:
        rows = rows.with_columns(windows.columns)
    return rows.grouped(keys, [*((name, each.item()) for name, each in formulas.items()), *more])


class _Windows:
    """Emulates aggregates that the engine lacks, with a window function and an aggregate of it."""

    def __init__(self, rows: Cte, keys: Mapping[str, SelectItem]) -> None:
        self.columns: dict[str, SelectItem] = {}
        self._rows = rows
        listed = ", ".join(rows.ctes.sql(key.value) for key in keys.values())
        self._group = f"PARTITION BY {listed}" if keys else ""

    def add(self, function: str, argument: str) -> str:
        rows, helper = self._rows, f"dq_window_{len(self.columns)}"
        window, aggregate = rows.generator.emulated_aggregates[function]
        number = rows.ctes.sql(rows.dialect.double(raw_sql(argument)))
        self.columns[helper] = SelectItem(
            raw_sql(window.format(x=number, group=self._group)), FLOAT
        )
        return aggregate.format(x=helper)
