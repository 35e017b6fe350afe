"""The sufficient statistics of some columns: the count n, sums L and sums of products Q.

They are kept centred, as means and co-moments: near 1e9, Q has no digits left for a variance.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dqcli.commands.prepare.query import casts
from dqcli.commands.prepare.query.cte import FLOAT, INTEGER, TEXT, Cte, SelectItem
from dqcli.commands.prepare.stats.covariance_scan import Floats, SufficientStats, group_of, measure
from dqcli.commands.prepare.step_base import StepContext
from dqcli.model.display import plural
from dqcli.model.errors import MeasureError
from dqcli.model.tables import match_columns
from dqcli.sql.columns import ColumnType

LAYOUT = {"x": TEXT, "y": TEXT, "n": INTEGER} | dict.fromkeys(
    ("sum_x", "sum_y", "sum_xy", "mean_x", "mean_y", "comoment"), FLOAT
)
MOST_COLUMNS = 900
_ROUNDING = 1e-10


class GroupedStats(NamedTuple):
    by: dict[str, ColumnType]
    columns: list[str]
    groups: list[SufficientStats]


def sufficient_stats(
    rows: Cte, columns: Sequence[str], by: Sequence[str], context: StepContext
) -> GroupedStats:
    """Scan rows for their statistics, or read them if the rows are those of `statistics`."""
    if LAYOUT.keys() <= rows.columns.keys():
        return _read(rows, columns)
    keys = casts.keys(rows, by)
    numeric = [column for column in rows.names if rows.kind(column).is_number]
    chosen = [column for column in rows.matching(columns) or numeric if column not in keys]
    if not 0 < len(chosen) <= MOST_COLUMNS:
        raise MeasureError(f"List from 1 to {MOST_COLUMNS:,} columns of numbers in 'columns'.")
    values = {f"dq_{n}": x for n, x in enumerate(casts.finite_floats(rows, chosen).values())}
    items = [*keys.items(), *((label, SelectItem(value, FLOAT)) for label, value in values.items())]
    groups, left_out = measure(rows.project(items), list(keys), list(values), context)
    if left_out:
        context.note(f"{plural(left_out, 'row')} with a NULL or an infinity left out")
    return GroupedStats({name: key.type or TEXT for name, key in keys.items()}, chosen, groups)


def _read(rows: Cte, patterns: Sequence[str]) -> GroupedStats:
    """Read the table that `statistics` makes. Its other columns are its groups."""
    keys = {column: casts.key(rows, column) for column in rows.names if column not in LAYOUT}
    wanted = [
        *(k.value for k in keys.values()),
        *map(rows.cell, ("x", "y", "n", "mean_x", "comoment")),
    ]
    cells: dict[tuple[Any, ...], dict[tuple[str, str], Sequence[Any]]] = defaultdict(dict)
    for row in rows.fetch(rows.select(*wanted)):
        x, y, *numbers = row[len(keys) :]
        cells[group_of(rows, list(keys.values()), row)][x, y] = numbers
    known = sorted({x for pairs in cells.values() for x, _ in pairs})
    chosen = [c for p in patterns or ["*"] for c in match_columns(p, known)] if known else []
    columns = list(dict.fromkeys(chosen))
    try:
        groups = [_from_pairs(group, pairs, columns) for group, pairs in cells.items()]
    except KeyError:
        raise MeasureError("The statistics lack a pair of columns. Keep all their rows.") from None
    return GroupedStats({name: key.type or TEXT for name, key in keys.items()}, columns, groups)


def _from_pairs(
    group: tuple[Any, ...], pairs: dict[tuple[str, str], Sequence[Any]], columns: list[str]
) -> SufficientStats:
    table = np.array([[pairs[x, y] for y in columns] for x in columns], dtype=float)
    return SufficientStats(group, int(table[0, 0, 0]), table[:, 0, 1], table[:, :, 2])


def correlations(moments: SufficientStats) -> Floats:
    """Compute the correlation matrix, with NaN for a column that does not vary."""
    spread = np.sqrt(moments.comoments.diagonal())
    with np.errstate(invalid="ignore", divide="ignore"):
        found: Floats = (moments.comoments / np.outer(spread, spread)).clip(-1, 1)
    found[spread == 0] = found[:, spread == 0] = np.nan
    return found


def redundant(moments: SufficientStats, tolerance: float = 0) -> list[int]:
    """List the columns that are constant, or a linear function of earlier ones."""
    rest = np.nan_to_num(correlations(moments))
    found = []
    for column in range(len(rest)):
        # What is left of the diagonal is the share of a variance that earlier columns miss.
        if rest[column, column] <= max(tolerance, _ROUNDING):
            found.append(column)
        else:
            rest -= np.outer(rest[column], rest[column] / rest[column, column])
    return found
