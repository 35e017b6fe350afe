"""Candidate repairs, held as arrays so that thousands are scored at once."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from msgspec import Struct

from dqcli.commands.clean.array_ops import RADIX, Ints, concat, expand_ranges
from dqcli.commands.clean.grouping import factorize, row_hash
from dqcli.commands.clean.table import TextTable

Codes = Mapping[str, Ints]
"""Dictionary codes of some columns, by column name."""


class TouchedRows(Struct, frozen=True):
    """One entry for each candidate and row that it edits, with the codes before and after."""

    owner: Ints
    row: Ints
    before: list[Ints]
    after: list[Ints]


class Candidates(Struct, frozen=True):
    """Sets of cell edits that are applied together: single repairs, or whole plans.

    The arrays have one entry per edit, sorted by `owner`, its candidate. `column` indexes `names`.
    """

    names: Sequence[str]
    count: int
    owner: Ints
    row: Ints
    column: Ints
    new: Ints

    @classmethod
    def chain(cls, names: Sequence[str], parts: Sequence["Candidates"]) -> "Candidates":
        starts = np.cumsum([0, *(part.count for part in parts)])
        owner = concat([part.owner + start for part, start in zip(parts, starts, strict=False)])
        edits = (concat([getattr(part, f) for part in parts]) for f in ("row", "column", "new"))
        return cls(names, int(starts[-1]), owner, *edits)

    def take(self, chosen: Ints) -> "Candidates":
        return self.merge(chosen, np.arange(len(chosen)), len(chosen))

    def merge(self, members: Ints, into: Ints, count: int) -> "Candidates":
        """Combine each of `members` into the new candidate `into`, which must be sorted."""
        sizes = self.sizes()
        owner, edit = expand_ranges((np.cumsum(sizes) - sizes)[members], sizes[members])
        edits = self.row[edit], self.column[edit], self.new[edit]
        return Candidates(self.names, count, into[owner], *edits)

    def sizes(self) -> Ints:
        return np.bincount(self.owner, minlength=self.count)

    def cells(self) -> Ints:
        """Return an id for the cell of each edit."""
        return self.row * len(self.names) + self.column

    def edits(self) -> Ints:
        """Return a hash of each edit."""
        return row_hash([self.cells(), self.new])

    def fingerprints(self) -> Ints:
        """Return a hash of each candidate. Hashes add up when candidates are merged."""
        hashes = np.zeros(self.count, dtype=np.int64)
        np.add.at(hashes, self.owner, self.edits())
        return hashes

    def edited_columns(self) -> list[str]:
        return [self.names[index] for index in np.flatnonzero(np.bincount(self.column)).tolist()]

    def edits_any(self, names: Iterable[str]) -> bool:
        return not set(self.edited_columns()).isdisjoint(names)

    def edits_in(self, name: str) -> Ints:
        """Return the indices of the edits in one column."""
        return np.flatnonzero(self.column == self.names.index(name))

    def applied_to(self, table: TextTable) -> TextTable:
        for name in self.edited_columns():
            edits = self.edits_in(name)
            table = table.with_cells(name, self.row[edits], self.new[edits])
        return table

    def touched_rows(self, codes: Codes) -> TouchedRows:
        edits = [self.edits_in(name) for name in codes]
        every = concat(edits)
        touched, place = factorize(self.owner[every] * RADIX + self.row[every])
        candidate, row = np.divmod(touched, RADIX)
        before = [column[row] for column in codes.values()]
        after = [column.copy() for column in before]
        slots = np.split(place, np.cumsum([len(own) for own in edits]))
        for column, own, at in zip(after, edits, slots, strict=False):
            column[at] = self.new[own]
        return TouchedRows(candidate, row, before, after)
