"""The `Repair` record, and how a plan of repairs is applied to a table. Public API."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TypeVar

import numpy as np
from msgspec import Struct

from dqcli.arrays.base import COMPARISONS, Comparison
from dqcli.commands.clean.array_ops import Flags, Floats, Ints, concat, ints
from dqcli.commands.clean.grouping import equijoin, first_index, group_ids
from dqcli.commands.clean.table import Cell, TextTable


class Bound(Struct, frozen=True):
    """A numeric condition on one column. A cell that is not a number fails it."""

    column: str
    relation: Comparison
    value: float

    def holds(self, table: TextTable, rows: Ints) -> Flags:
        column = table[self.column]
        return self.admits(column.numbers()[column.codes[rows]])

    def admits(self, numbers: Floats) -> Flags:
        return np.asarray(COMPARISONS[self.relation](numbers, self.value))


class Repair(Struct, frozen=True, omit_defaults=True, gc=False):
    """Sets `column` to `new` where it holds `old` and the other conditions are met.

    `where` maps other columns to the values that they must hold; NULL equals NULL. A repair with a
    `row` (counted from 0) applies only to the table that it was found on.
    """

    column: str
    old: Cell
    new: Cell
    where: dict[str, Cell] = {}
    bound: Bound | None = None
    row: int | None = None
    operator: str = ""
    reason: str = ""
    step: int = 1

    def columns(self) -> list[str]:
        """Return the column that it changes, and those of its conditions."""
        return [self.column, *self.where, *([self.bound.column] if self.bound else [])]


Plan = Sequence[Repair]
"""Repairs sorted by `step`. A step sees what earlier steps left, and its first match wins."""

History = dict[str, dict[int, list[Repair]]]
"""The repairs that were made to each cell, in order, by column and row."""


class CellChange(Struct, frozen=True, gc=False):
    """A changed cell, with the operators and reasons of all the repairs made to it."""

    row: int
    column: str
    old: Cell
    new: Cell
    operator: str
    reason: str


_Edit = TypeVar("_Edit", Repair, CellChange)


def apply_plan(table: TextTable, plan: Plan) -> tuple[TextTable, list[CellChange]]:
    """Return the repaired table, and its changed cells sorted by row and column."""
    cleaned = table
    history: History = defaultdict(lambda: defaultdict(list))
    for _, step in groupby(plan, key=lambda repair: repair.step):
        before = cleaned
        for name, repairs in by_column(step).items():
            which, rows = matching_rows(before, repairs)
            first = first_index(rows, len(table))
            which, rows = which[first[first >= 0]], rows[first[first >= 0]]
            codes = ints([table[name].vocabulary.add(repair.new) for repair in repairs])
            cleaned = cleaned.with_cells(name, rows, codes[which])
            by_row = history[table[name].name]
            for index, row in zip(which.tolist(), rows.tolist(), strict=True):
                by_row[row].append(repairs[index])
    return cleaned, net_changes(history, table.names)


def matching_rows(table: TextTable, repairs: Plan) -> tuple[Ints, Ints]:
    """Return the (repair index, row) pairs whose conditions hold, sorted by repair."""
    groups = defaultdict(list)
    for index, repair in enumerate(repairs):
        groups[repair.column, tuple(repair.where), repair.bound, repair.row is None].append(index)
    which, rows = [], []
    for indices in groups.values():
        found, found_rows = _join_conditions(table, [repairs[index] for index in indices])
        which.append(ints(indices)[found])
        rows.append(found_rows)
    order = np.argsort(concat(which), kind="stable")
    return concat(which)[order], concat(rows)[order]


def _join_conditions(table: TextTable, repairs: Plan) -> tuple[Ints, Ints]:
    """Match repairs whose conditions name the same columns, in one join."""
    first = repairs[0]
    conditions = [(first.column, [repair.old for repair in repairs])]
    conditions += [(name, [repair.where[name] for repair in repairs]) for name in first.where]
    wanted = [ints(list(map(table[name].vocabulary.find, cells))) for name, cells in conditions]
    held = [table[name].codes for name, _ in conditions]
    if first.row is not None:
        wanted.insert(0, ints([repair.row or 0 for repair in repairs]))
        held.insert(0, np.arange(len(table)))
    rows = np.flatnonzero(np.isin(held[0], wanted[0]))
    if first.bound:
        rows = rows[first.bound.holds(table, rows)]
    keys = group_ids([concat([a, b[rows]]) + 1 for a, b in zip(wanted, held, strict=True)])
    which, position = equijoin(keys[: len(repairs)], keys[len(repairs) :])
    return which, rows[position]


def by_column(edits: Iterable[_Edit]) -> dict[str, list[_Edit]]:
    grouped = defaultdict(list)
    for edit in edits:
        grouped[edit.column].append(edit)
    return dict(grouped)


def net_changes(history: History, names: Iterable[str]) -> list[CellChange]:
    """Collapse each cell's repairs into one change. Sort by row, and then in `names` order."""
    changes = []
    for name in names:
        for row, repairs in history[name].items():
            old, new = repairs[0].old, repairs[-1].new
            if old != new:
                operators = ", ".join([repair.operator for repair in repairs])
                reasons = "; then ".join([repair.reason for repair in repairs])
                changes.append(CellChange(row, name, old, new, operators, reasons))
    return sorted(changes, key=lambda change: change.row)
