"""Users' aggregates over groups of rows."""

from collections.abc import Iterable, Mapping, Sequence

from dqcli.model.errors import MeasureError
from dqcli.prepare import readings
from dqcli.prepare.formulas import Formula
from dqcli.prepare.rows import FLOAT, Item, Rows
from dqcli.sql.elements import verbatim


def summarized(
    rows: Rows,
    by: Sequence[str],
    aggregates: Mapping[str, str],
    more: Iterable[tuple[str, Item]] = (),
) -> Rows:
    """A row for each group, with a column for each of the user's aggregates and of `more`."""
    formulas = {name: Formula(sql, rows) for name, sql in aggregates.items()}
    keys = readings.keys(rows, by)
    for name, formula in formulas.items():
        _check_aggregated(name, formula, list(keys))
    if windows := _windows(rows, keys, list(formulas.values())):
        rows = rows.having(windows)
    return rows.grouped(keys, [*((name, each.item()) for name, each in formulas.items()), *more])


def _check_aggregated(name: str, formula: Formula, by: Sequence[str]) -> None:
    """Refuse what some engines would answer with the value of any row that they like."""
    builder = formula.rows.builder
    if not builder.loose_aggregates:
        return
    known = {*builder.loose_aggregates, *builder.windowed}
    spans = [range(at, end) for function, at, end in formula.calls() if function in known]
    for at, column in formula.columns.items():
        if column not in by and not any(at in span for span in spans):
            raise MeasureError(
                f"'{name}' uses '{column}' outside an aggregate. "
                f"Write it like sum({column}), or list the column in 'by'."
            )


def _windows(rows: Rows, keys: Mapping[str, Item], formulas: Sequence[Formula]) -> dict[str, Item]:
    """Rewrite the aggregates that the engine lacks, and give the columns that they then read."""
    listed = ", ".join(rows.shop.sql(key.value) for key in keys.values())
    group = f"PARTITION BY {listed}" if keys else ""
    windows: dict[str, Item] = {}
    for formula in formulas:
        for function, at, end in formula.calls():
            if function in rows.builder.windowed:
                window, aggregate = rows.builder.windowed[function]
                argument = rows.shop.sql(rows.dialect.double(verbatim(formula.sql(at + 2, end))))
                helper = f"dq_window_{len(windows)}"
                windows[helper] = Item(verbatim(window.format(x=argument, group=group)), FLOAT)
                formula.replace(at, end, aggregate.format(x=helper))
    return windows
