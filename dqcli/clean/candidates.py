"""Candidate changes to a table, many at once, as arrays."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from msgspec import Struct

from dqcli.clean.array_ops import RADIX, Ints, concat, expand_ranges, factorize, row_hash
from dqcli.clean.table import TextTable

Codes = Mapping[str, Ints]
"""The codes of some columns, by name."""


class TouchedRows(Struct, frozen=True):
    """Each row that a move changes in some columns, with those columns before and after."""

    candidate: Ints
    row: Ints
    before: list[Ints]
    after: list[Ints]


class Candidates(Struct, frozen=True):
    """A move is a set of cell edits that are made together: one repair, or a whole plan.

    The arrays hold an entry for each edit, in order of `move`. `column` is a place in `names`.
    """

    names: Sequence[str]
    count: int
    candidate: Ints
    row: Ints
    column: Ints
    new: Ints

    @classmethod
    def chain(cls, names: Sequence[str], parts: Sequence["Candidates"]) -> "Candidates":
        starts = np.cumsum([0, *(part.count for part in parts)])
        return cls(
            names,
            int(starts[-1]),
            concat([part.candidate + start for part, start in zip(parts, starts, strict=False)]),
            concat([part.row for part in parts]),
            concat([part.column for part in parts]),
            concat([part.new for part in parts]),
        )

    def take(self, chosen: Ints) -> "Candidates":
        return self.merge(chosen, np.arange(len(chosen)), len(chosen))

    def merge(self, members: Ints, into: Ints, count: int) -> "Candidates":
        """New moves, each with the edits of its members. `into` is in rising order."""
        sizes = self.sizes()
        owner, edit = expand_ranges((np.cumsum(sizes) - sizes)[members], sizes[members])
        return Candidates(
            self.names, count, into[owner], self.row[edit], self.column[edit], self.new[edit]
        )

    def sizes(self) -> Ints:
        return np.bincount(self.candidate, minlength=self.count)

    def cells(self) -> Ints:
        """A number for the cell of each edit."""
        return self.row * len(self.names) + self.column

    def edits(self) -> Ints:
        """A hash of each edit."""
        return row_hash([self.cells(), self.new])

    def fingerprints(self) -> Ints:
        """A hash of each move. That of merged moves is the sum of their own."""
        prints = np.zeros(self.count, dtype=np.int64)
        np.add.at(prints, self.candidate, self.edits())
        return prints

    def edited_columns(self) -> list[str]:
        return [self.names[index] for index in np.flatnonzero(np.bincount(self.column)).tolist()]

    def edits_any(self, names: Iterable[str]) -> bool:
        return not set(self.edited_columns()).isdisjoint(names)

    def edits_in(self, name: str) -> Ints:
        """The edits of one column."""
        return np.flatnonzero(self.column == self.names.index(name))

    def applied_to(self, table: TextTable) -> TextTable:
        for name in self.edited_columns():
            edits = self.edits_in(name)
            table = table.with_cells(name, self.row[edits], self.new[edits])
        return table

    def touched_rows(self, codes: Codes) -> TouchedRows:
        edits = [self.edits_in(name) for name in codes]
        every = concat(edits)
        touched, place = factorize(self.candidate[every] * RADIX + self.row[every])
        candidate, row = np.divmod(touched, RADIX)
        before = [column[row] for column in codes.values()]
        after = [column.copy() for column in before]
        places = np.split(place, np.cumsum([len(own) for own in edits]))
        for column, own, at in zip(after, edits, places, strict=False):
            column[at] = self.new[own]
        return TouchedRows(candidate, row, before, after)
