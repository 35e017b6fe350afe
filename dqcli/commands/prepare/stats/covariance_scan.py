"""Measures sufficient statistics in one scan, as deviations from an origin near the data."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from dqcli.commands.prepare.query import casts
from dqcli.commands.prepare.query.cte import FLOAT, INTEGER, Cte, SelectItem, select_from
from dqcli.commands.prepare.step_base import StepContext
from dqcli.model.display import plural
from dqcli.model.errors import MeasureError
from dqcli.model.values import text_of
from dqcli.sql.elements import Expr, raw_sql

Floats = NDArray[np.float64]
Group = tuple[Any, ...]

MOST_RESULTS = 2_000_000
# More aggregates would take longer to plan than to compute, even where the engine allows them.
_MOST_AGGREGATES = 2000
# Below this share of the sum of squares about the origin, a variance has lost too many digits.
_CANCELLED = 1e-6
_COMPLETE, _BAND = "dq_whole", "dq_band"


class SufficientStats(NamedTuple):
    """One group's count, means and co-moments (sums of products of deviations)."""

    group: Group
    n: int
    means: Floats
    comoments: Floats

    def of(self, columns: list[int]) -> "SufficientStats":
        comoments = self.comoments[columns][:, columns]
        return self._replace(means=self.means[columns], comoments=comoments)


class _Sums(NamedTuple):
    """The sums of deviations and of their products, over the `n` of `rows` that have no NULL."""

    rows: int
    n: int
    deviations: Floats
    products: Floats

    def comoments(self) -> Floats:
        return self.products - np.outer(self.deviations, self.deviations / self.n)

    def is_precise(self) -> bool:
        return bool(np.all(self.comoments().diagonal() >= _CANCELLED * self.products.diagonal()))


def measure(
    rows: Cte, by: list[str], columns: list[str], context: StepContext
) -> tuple[list[SufficientStats], int]:
    """Return each group's statistics, and the number of rows that lack a value."""
    cells = [rows.cell(column) for column in columns]
    is_complete = sa.and_(*(cell.is_not(None) for cell in cells))
    first = rows.fetch(rows.select(*cells).where(is_complete).limit(1))
    origin = np.array(first[0] if first else [0] * len(cells), dtype=float)
    literals = [rows.generator.literal(x) for x in origin.tolist()]
    found = _scan(_deviations(rows, by, cells, literals, is_complete), by, columns, context)
    origins = dict.fromkeys(found, origin)
    if by and not all(sums.is_precise() for sums in found.values() if sums.n):
        # Some group lies far from that row, so each is measured again about its own lowest values.
        rows = rows.snapshot()
        lowest = [sa.func.min(sa.case((is_complete, cell))) for cell in cells]
        origins = {group: np.array(row, float) for group, row in _grouped(rows, by, lowest)}
        own = [each.over(partition_by=[key.value for key in _keys(rows, by)]) for each in lowest]
        found = _scan(_deviations(rows, by, cells, own, is_complete), by, columns, context)
    groups = sorted((g for g in found if found[g].n), key=lambda g: list(map(text_of, g)))
    moments = [_moments(group, found[group], origins[group]) for group in groups]
    return moments, sum(sums.rows - sums.n for sums in found.values())


def group_of(rows: Cte, keys: Sequence[SelectItem], row: Sequence[Any]) -> Group:
    return tuple(casts.from_engine(rows, v, key) for key, v in zip(keys, row, strict=False))


def _moments(group: Group, sums: _Sums, origin: Floats) -> SufficientStats:
    comoments = sums.comoments()
    np.fill_diagonal(comoments, comoments.diagonal().clip(0))
    return SufficientStats(group, sums.n, origin + sums.deviations / sums.n, comoments)


def _deviations(
    rows: Cte, by: list[str], cells: list[Expr], origins: Sequence[Expr], is_complete: Expr
) -> Cte:
    """Replace values by their deviations, which are all NULL in a row that lacks one."""
    marked = rows.with_columns(
        {_COMPLETE: SelectItem(sa.case((is_complete, raw_sql(1))), INTEGER)}, rows.generator.fence
    )
    one = marked.cell(_COMPLETE)
    deviations = [SelectItem((x - o) * one, FLOAT) for x, o in zip(cells, origins, strict=True)]
    named = zip((name for name in rows.names if name not in by), deviations, strict=True)
    return marked.with_columns(dict(named), rows.generator.fence)


def _scan(rows: Cte, by: list[str], columns: list[str], context: StepContext) -> dict[Group, _Sums]:
    size = len(columns)
    room = min(rows.generator.max_columns, _MOST_AGGREGATES) - len(by) - 3
    if size + size * (size + 1) // 2 <= room:
        return _scan_wide(rows, by, columns)
    return _scan_tall(rows, by, columns, max(1, room // (size + 1)), context)


def _scan_wide(rows: Cte, by: list[str], columns: list[str]) -> dict[Group, _Sums]:
    """Scan with one result row for each group, holding L and then the upper half of Q."""
    cells, size = list(map(rows.cell, columns)), len(columns)
    terms = [*cells, *(x * y for x, y in combinations_with_replacement(cells, 2))]
    found, upper = {}, np.triu_indices(size)
    for group, (count, n, *sums) in _grouped(rows, by, _sums(rows, terms), size):
        products = np.zeros((size, size))
        products[upper] = products[upper[::-1]] = np.array(sums[size:], float)
        found[group] = _Sums(count, n, np.array(sums[:size], float), products)
    return found


def _scan_tall(
    rows: Cte, by: list[str], columns: list[str], height: int, context: StepContext
) -> dict[Group, _Sums]:
    """Scan with one result row for each band of `height` lines of Q, and their part of L.

    Each row is paired with each band, and picks that band's columns to multiply all others by.
    """
    cells, size = list(map(rows.cell, columns)), len(columns)
    count = ceil(size / height)
    height = ceil(size / count)
    bands = context.table({_BAND: INTEGER}, [[band] for band in range(count)])
    picks = {
        f"dq_pick_{line}": SelectItem(_picked(bands.cell(_BAND), cells[line::height]), FLOAT)
        for line in range(height)
    }
    # An outer join keeps the rows in the outer loop, where they are read once.
    origin = f"{rows.alias} LEFT JOIN {bands.alias} ON 1 = 1\n{rows.generator.fence}"
    items = rows.select_items() | bands.select_items() | picks
    rows = select_from(rows.ctes, list(items.items()), origin, [rows, bands])
    terms = [x for pick in map(rows.cell, picks) for x in (pick, *(pick * y for y in cells))]
    tables: dict[Group, Floats] = defaultdict(lambda: np.zeros((count, height * (size + 1))))
    counts = {}
    for (*group, band), found in _grouped(rows, [*by, _BAND], _sums(rows, terms), size, count):
        counts[tuple(group)] = found[0], found[1]
        tables[tuple(group)][band] = np.array(found[2:], float)
    lines = {group: table.reshape(-1, size + 1)[:size] for group, table in tables.items()}
    return {g: _Sums(*counts[g], each[:, 0], each[:, 1:]) for g, each in lines.items()}


def _picked(band: Expr, cells: Sequence[Expr]) -> Expr:
    return sa.case(*((raw_sql(number), cell) for number, cell in enumerate(cells)), value=band)


def _sums(rows: Cte, terms: Sequence[Expr]) -> list[Expr]:
    return [sa.func.count(), sa.func.count(rows.cell(_COMPLETE)), *map(sa.func.sum, terms)]


def _keys(rows: Cte, by: list[str]) -> list[SelectItem]:
    return [casts.key(rows, column) for column in by]


def _grouped(
    rows: Cte, by: list[str], aggregates: Sequence[Expr], size: int = 1, bands: int = 1
) -> Iterator[tuple[Group, Sequence[Any]]]:
    keys, most = _keys(rows, by), MOST_RESULTS // size**2
    query = rows.select(*(key.value for key in keys), *aggregates)
    positions = [raw_sql(number + 1) for number in range(len(keys))]
    found = rows.fetch(query.group_by(*positions).limit(most * bands + 1))
    if len(found) > most * bands:
        raise MeasureError(
            f"Over {most:,} groups with {plural(size, 'column')} are too many. "
            "Use fewer columns in 'by' or in 'columns'."
        )
    return ((group_of(rows, keys, row), row[len(keys) :]) for row in found)
