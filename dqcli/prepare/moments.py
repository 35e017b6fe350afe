"""The sufficient statistics n, L and Q of some columns, measured or read from their table.

They are kept centred, as means and sums of products of deviations: near 1e9, Q itself has no
digits left for a variance.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from dqcli.model.errors import MeasureError
from dqcli.model.tables import match_columns
from dqcli.model.values import text_of
from dqcli.model.wording import plural
from dqcli.prepare import readings
from dqcli.prepare.rows import FLOAT, INTEGER, TEXT, Item, Rows
from dqcli.prepare.steps.base import Context
from dqcli.sql.columns import ColumnType
from dqcli.sql.elements import Expr

Floats = NDArray[np.float64]

LAYOUT = {"x": TEXT, "y": TEXT, "n": INTEGER} | dict.fromkeys(
    ("sum_x", "sum_y", "sum_xy", "mean_x", "mean_y", "comoment"), FLOAT
)
MOST_COLUMNS = 1000
MOST_RESULTS = 2_000_000

# Below this share of the sum of squares about the origin, a variance has lost too many digits.
_CANCELLED = 1e-6
_ROUNDING = 1e-10


class Moments(NamedTuple):
    """One group's. `comoments` sums the products of the deviations from the means."""

    group: tuple[Any, ...]
    n: int
    means: Floats
    comoments: Floats

    def of(self, columns: list[int]) -> "Moments":
        comoments = self.comoments[columns][:, columns]
        return self._replace(means=self.means[columns], comoments=comoments)


class Summary(NamedTuple):
    by: dict[str, ColumnType]
    columns: list[str]
    groups: list[Moments]


def summary_of(rows: Rows, columns: Sequence[str], by: Sequence[str], context: Context) -> Summary:
    if LAYOUT.keys() <= rows.columns.keys():
        return _read(rows, columns)
    keys = readings.keys(rows, by)
    numeric = [column for column in rows.names if rows.kind(column).is_number]
    chosen = [column for column in rows.matching(columns) or numeric if column not in keys]
    if not 0 < len(chosen) <= MOST_COLUMNS:
        raise MeasureError(f"List from 1 to {MOST_COLUMNS:,} columns of numbers in 'columns'.")
    values = {f"dq_{n}": x for n, x in enumerate(readings.finite_floats(rows, chosen).values())}
    items = [*keys.items(), *((label, Item(value, FLOAT)) for label, value in values.items())]
    groups, left_out = _measure(rows.project(items, rows.builder.fence), list(keys), list(values))
    if left_out:
        context.note(f"{plural(left_out, 'row')} with a NULL or an infinity left out")
    return Summary({name: key.type or TEXT for name, key in keys.items()}, chosen, groups)


def _measure(rows: Rows, by: list[str], columns: list[str]) -> tuple[list[Moments], int]:
    """About one row's values; or, if that leaves a group too few digits, about each group's own."""
    cells = [rows.cell(column) for column in columns]
    is_whole = _all_present(cells)
    first = rows.fetch(rows.select(*cells).where(is_whole).limit(1))
    origins = [rows.builder.literal(float(x)) for x in (first[0] if first else [0] * len(cells))]
    groups, left_out, is_sound = _about(rows, by, cells, origins)
    if not is_sound and by:
        group = [key.value for key in readings.keys(rows, by).values()]
        lowest = [sa.func.min(sa.case((is_whole, x))).over(partition_by=group) for x in cells]
        groups, left_out, _ = _about(rows, by, cells, lowest)
    return groups, left_out


def _about(
    rows: Rows, by: list[str], cells: list[Expr], origins: Sequence[Expr]
) -> tuple[list[Moments], int, bool]:
    size = len(cells)
    whole = Item(sa.case((_all_present(cells), rows.builder.literal(1))), INTEGER)
    shifts = {f"dq_o{n}": Item(origin, FLOAT) for n, origin in enumerate(origins)}
    rows = rows.having({"dq_whole": whole, **shifts})
    deviations = {
        f"dq_{n}": Item((cell - rows.cell(f"dq_o{n}")) * rows.cell("dq_whole"), FLOAT)
        for n, cell in enumerate(cells)
    }
    rows = rows.having(deviations, rows.builder.fence)
    pairs = list(combinations_with_replacement(range(size), 2))
    aggregates: list[Expr] = [sa.func.count(), sa.func.count(rows.cell("dq_whole"))]
    aggregates += [sa.func.min(rows.cell(shift)) for shift in shifts]
    aggregates += [sa.func.sum(cell) for cell in cells]
    aggregates += [sa.func.sum(cells[i] * cells[j]) for i, j in pairs]
    groups, left_out, is_sound = [], 0, True
    upper = np.triu_indices(size)
    for group, (count, n, *found) in _aggregated(rows, by, aggregates, size).items():
        left_out += count - n
        if n:
            origin, sums, products = np.split(np.array(found, dtype=float), [size, 2 * size])
            squares = np.zeros((size, size))
            squares[upper] = squares[upper[::-1]] = products
            comoments = squares - np.outer(sums, sums / n)
            is_sound &= bool(np.all(comoments.diagonal() >= _CANCELLED * squares.diagonal()))
            np.fill_diagonal(comoments, comoments.diagonal().clip(0))
            groups.append(Moments(group, n, origin + sums / n, comoments))
    return groups, left_out, is_sound


def _aggregated(
    rows: Rows, by: list[str], aggregates: list[Expr], size: int
) -> dict[tuple[Any, ...], list[Any]]:
    """In one scan, unless there are more aggregates than the engine has columns."""
    keys = list(readings.keys(rows, by).values())
    positions = [rows.builder.literal(n + 1) for n in range(len(keys))]
    width, most = rows.builder.max_columns - len(keys), MOST_RESULTS // size**2
    found: dict[tuple[Any, ...], list[Any]] = defaultdict(list)
    for start in range(0, len(aggregates), width):
        query = rows.select(*(key.value for key in keys), *aggregates[start : start + width])
        for row in rows.fetch(query.group_by(*positions).limit(most + 1)):
            found[_group(rows, keys, row)] += row[len(keys) :]
        if len(found) > most:
            raise MeasureError(
                f"Over {most:,} groups with {plural(size, 'column')} are too many. "
                "Use fewer columns in 'by' or in 'columns'."
            )
    return dict(sorted(found.items(), key=lambda entry: list(map(text_of, entry[0]))))


def _read(rows: Rows, patterns: Sequence[str]) -> Summary:
    """From the table that `statistics` makes, whose other columns are its groups."""
    keys = {column: readings.key(rows, column) for column in rows.names if column not in LAYOUT}
    wanted = [
        *(k.value for k in keys.values()),
        *map(rows.cell, ("x", "y", "n", "mean_x", "comoment")),
    ]
    cells: dict[tuple[Any, ...], dict[tuple[str, str], Sequence[Any]]] = defaultdict(dict)
    for row in rows.fetch(rows.select(*wanted)):
        x, y, *numbers = row[len(keys) :]
        cells[_group(rows, list(keys.values()), row)][x, y] = numbers
    known = sorted({x for pairs in cells.values() for x, _ in pairs})
    chosen = [c for p in patterns or ["*"] for c in match_columns(p, known)] if known else []
    columns = list(dict.fromkeys(chosen))
    try:
        groups = [_from_pairs(group, pairs, columns) for group, pairs in cells.items()]
    except KeyError:
        raise MeasureError("The statistics lack a pair of columns. Keep all their rows.") from None
    return Summary({name: key.type or TEXT for name, key in keys.items()}, columns, groups)


def _from_pairs(
    group: tuple[Any, ...], pairs: dict[tuple[str, str], Sequence[Any]], columns: list[str]
) -> Moments:
    table = np.array([[pairs[x, y] for y in columns] for x in columns], dtype=float)
    return Moments(group, int(table[0, 0, 0]), table[:, 0, 1], table[:, :, 2])


def _group(rows: Rows, keys: Sequence[Item], row: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(readings.from_engine(rows, v, key) for key, v in zip(keys, row, strict=False))


def _all_present(cells: Iterable[Expr]) -> Expr:
    return sa.and_(*(cell.is_not(None) for cell in cells))


def correlations(moments: Moments) -> Floats:
    """NaN for a column that does not vary."""
    spread = np.sqrt(moments.comoments.diagonal())
    with np.errstate(invalid="ignore", divide="ignore"):
        found: Floats = (moments.comoments / np.outer(spread, spread)).clip(-1, 1)
    found[spread == 0] = found[:, spread == 0] = np.nan
    return found


def redundant(moments: Moments, tolerance: float = 0) -> list[int]:
    """The columns that are constant, or a linear function of earlier ones."""
    rest = np.nan_to_num(correlations(moments))
    found = []
    for column in range(len(rest)):
        # What is left of the diagonal is the share of a variance that earlier columns miss.
        if rest[column, column] <= max(tolerance, _ROUNDING):
            found.append(column)
        else:
            rest -= np.outer(rest[column], rest[column] / rest[column, column])
    return found
