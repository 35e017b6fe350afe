"""Replays a plan as SQL on a table's working copy, fetching only the cells that change."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

import pyarrow as pa
import sqlalchemy as sa

from dqcli.arrays.base import COMPARISONS
from dqcli.commands.clean.data.database import WorkingCopy
from dqcli.commands.clean.data.input import cell_text
from dqcli.commands.clean.repairs import CellChange, History, Repair, net_changes
from dqcli.commands.clean.table import Cell
from dqcli.sql.columns import ReadAs
from dqcli.sql.elements import Expr, QualifiedColumn, name


def replay_in_database(copy: WorkingCopy, plan: Sequence[Repair]) -> list[CellChange]:
    """Apply a plan to the working copy, as `apply_plan` does in memory."""
    history: History = defaultdict(lambda: defaultdict(list))
    for _, step in groupby(plan, key=lambda repair: repair.step):
        for column, found in _first_matches(copy, list(step)).items():
            copy.set_cells(column, list(found), [repair.new for repair in found.values()])
            for row, repair in found.items():
                history[column][row].append(repair)
    return net_changes(history, copy.names)


def _first_matches(copy: WorkingCopy, step: Sequence[Repair]) -> dict[str, dict[int, Repair]]:
    """Return the step's first matching repair for each column and row."""
    by_shape = defaultdict(list)
    for number, repair in enumerate(step):
        nulls = tuple((column, cell is None) for column, cell in _conditions(repair))
        by_shape[nulls, repair.bound].append(number)
    pairs = (pair for numbers in by_shape.values() for pair in _matches(copy, step, numbers))
    found: dict[str, dict[int, Repair]] = defaultdict(dict)
    for number, row in sorted(pairs):
        found[step[number].column].setdefault(row, step[number])
    return found


def _conditions(repair: Repair) -> list[tuple[str, Cell]]:
    return [(repair.column, repair.old), *repair.where.items()]


def _matches(
    copy: WorkingCopy, step: Sequence[Repair], numbers: list[int]
) -> Iterator[tuple[int, int]]:
    """Return (repair, row) pairs, in one join for repairs that differ only in their values."""
    rows, first = copy.relation(copy.names), step[numbers[0]]
    wanted = zip(*(_conditions(step[number]) for number in numbers), strict=True)
    values = {f"dq_{at}": [cell for _, cell in pairs] for at, pairs in enumerate(wanted)}
    listed = copy.session.temporary(None, pa.table({"dq_number": [*map(str, numbers)], **values}))
    conditions: list[Expr] = []
    for label, (column, cell) in zip(values, _conditions(first), strict=True):
        held, its = cell_text(rows, column), rows.dialect.by_code_point(QualifiedColumn("S", label))
        conditions.append(held.is_(None) if cell is None else held == its)
    if bound := first.bound:
        number = rows.dialect.double(rows.read(rows.field(bound.column, ReadAs.NUMBER)).value)
        conditions.append(COMPARISONS[bound.relation](number, bound.value))
    joined = rows.rows.join(listed.table().alias(name("S")), sa.and_(*conditions))
    query = sa.select(QualifiedColumn("S", "dq_number"), copy.row).select_from(joined)
    return ((int(number), int(row)) for number, row in copy.session.fetch(query))
