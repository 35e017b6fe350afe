"""The terms that count rows by key: `unique`, `singletons` and multi-column `reference`."""

from functools import cached_property

import numpy as np

from dqcli.aggregates.tallies import Orphans
from dqcli.commands.clean.array_ops import Flags, Floats, Ints, concat, ints, lookup
from dqcli.commands.clean.candidates import Candidates
from dqcli.commands.clean.grouping import group_sum, index_of, row_hash, unique_index
from dqcli.commands.clean.scoring.term import QualityTerm, RowTerm
from dqcli.commands.clean.scoring.value_checks import violation_tallies
from dqcli.commands.clean.table import NULL, TextTable
from dqcli.model.values import text_of
from dqcli.sql.columns import Field

_SINGLETON = 0.1
"""The cost of a singleton, in violations. It is low because rarity is only a hint."""


class KeyedTerm(QualityTerm):
    """A term whose cost is a sum over the distinct keys, from each key's row count."""

    def cost_of(self, rows: Ints) -> Floats:
        """Return the cost of each key, given its number of rows."""
        raise NotImplementedError

    def counted(self, parts: list[Ints]) -> Flags:
        """Flag the keys that are not NULL in every part."""
        return np.asarray(np.any([part != NULL for part in parts], axis=0))

    @cached_property
    def key_counts(self) -> tuple[Ints, Ints]:
        """The distinct keys' sorted hashes, and their row counts."""
        parts = list(self.codes.values())
        return np.unique(row_hash(parts)[self.counted(parts)], return_counts=True)

    def count(self) -> float:
        return round(self.cost())

    def cost(self) -> float:
        return float(self.cost_of(self.key_counts[1]).sum())

    def change(self, candidates: Candidates) -> Floats:
        touched = candidates.touched_rows(self.codes)
        parts = [concat(pair) for pair in zip(touched.before, touched.after, strict=True)]
        counted = self.counted(parts)
        candidate, key = np.tile(touched.owner, 2)[counted], row_hash(parts)[counted]
        step = np.repeat([-1, 1], len(touched.owner))[counted]
        first, pair = unique_index(row_hash([candidate, key]))
        keys, rows = self.key_counts
        before = lookup(rows, index_of(keys, key[first]))
        after = before + ints(group_sum(pair, step, len(first)))
        change = self.cost_of(after) - self.cost_of(before)
        return group_sum(candidate[first], change, candidates.count)


class UniqueTerm(KeyedTerm):
    """Counts duplicate keys."""

    def cost_of(self, rows: Ints) -> Floats:
        return np.maximum(rows - 1, 0).astype(float)


class SingletonsTerm(KeyedTerm):
    """Counts values that occur only once."""

    is_soft = True

    def cost_of(self, rows: Ints) -> Floats:
        return np.where(rows == 1, _SINGLETON, 0.0)

    def count(self) -> float:
        return round(self.cost() / _SINGLETON)


class CompositeReferenceTerm(RowTerm):
    """Counts rows whose multi-column foreign key is missing from the parent table."""

    def broken(self, table: TextTable) -> Flags:
        (tally,), parent = violation_tallies(self.criterion, self.table), self.criterion.parent
        assert isinstance(tally, Orphans) and parent is not None
        own = row_hash([_value_hashes(table, field) for field in tally.fields])
        known = row_hash([_value_hashes(parent, field) for field in tally.parent_fields])
        is_whole = np.all([table[name].codes != NULL for name in self.columns], axis=0)
        return np.asarray(is_whole & ~np.isin(own, known))


def _value_hashes(table: TextTable, field: Field) -> Ints:
    """Hash each row's value. NULL and unreadable cells match nothing in another table."""
    column = table[field.column]
    read, none = column.format.reader(field.reading), id(column.vocabulary)

    def hashed(text: str) -> int:
        return none if (value := read(text)) is None else hash(text_of(value))

    return column.vocabulary.derive(field.reading, hashed, none)[column.codes]
