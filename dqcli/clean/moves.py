"""Candidate changes to a table, many at once, as arrays."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from msgspec import Struct

from dqcli.clean.arrays import RADIX, Ints, hashed, joined, numbered, spans
from dqcli.clean.table import TextTable

Codes = Mapping[str, Ints]
"""The codes of some columns, by name."""


class Touches(Struct, frozen=True):
    """Each row that a move changes in some columns, with those columns before and after."""

    move: Ints
    row: Ints
    before: list[Ints]
    after: list[Ints]


class Moves(Struct, frozen=True):
    """A move is a set of cell edits that are made together: one repair, or a whole plan.

    The arrays hold an entry for each edit, in order of `move`. `column` is a place in `names`.
    """

    names: Sequence[str]
    count: int
    move: Ints
    row: Ints
    column: Ints
    new: Ints

    @classmethod
    def chain(cls, names: Sequence[str], parts: Sequence["Moves"]) -> "Moves":
        starts = np.cumsum([0, *(part.count for part in parts)])
        return cls(
            names,
            int(starts[-1]),
            joined([part.move + start for part, start in zip(parts, starts, strict=False)]),
            joined([part.row for part in parts]),
            joined([part.column for part in parts]),
            joined([part.new for part in parts]),
        )

    def take(self, chosen: Ints) -> "Moves":
        return self.merge(chosen, np.arange(len(chosen)), len(chosen))

    def merge(self, members: Ints, into: Ints, count: int) -> "Moves":
        """New moves, each with the edits of its members. `into` is in rising order."""
        sizes = self.sizes()
        owner, edit = spans((np.cumsum(sizes) - sizes)[members], sizes[members])
        return Moves(
            self.names, count, into[owner], self.row[edit], self.column[edit], self.new[edit]
        )

    def sizes(self) -> Ints:
        return np.bincount(self.move, minlength=self.count)

    def cells(self) -> Ints:
        """A number for the cell of each edit."""
        return self.row * len(self.names) + self.column

    def edits(self) -> Ints:
        """A hash of each edit."""
        return hashed([self.cells(), self.new])

    def fingerprints(self) -> Ints:
        """A hash of each move. That of merged moves is the sum of their own."""
        prints = np.zeros(self.count, dtype=np.int64)
        np.add.at(prints, self.move, self.edits())
        return prints

    def edited_columns(self) -> list[str]:
        return [self.names[index] for index in np.flatnonzero(np.bincount(self.column)).tolist()]

    def edits_any(self, names: Iterable[str]) -> bool:
        return not set(self.edited_columns()).isdisjoint(names)

    def within(self, name: str) -> Ints:
        """The edits of one column."""
        return np.flatnonzero(self.column == self.names.index(name))

    def made_on(self, table: TextTable) -> TextTable:
        for name in self.edited_columns():
            edits = self.within(name)
            table = table.with_cells(name, self.row[edits], self.new[edits])
        return table

    def touches(self, codes: Codes) -> Touches:
        edits = [self.within(name) for name in codes]
        every = joined(edits)
        touched, place = numbered(self.move[every] * RADIX + self.row[every])
        move, row = np.divmod(touched, RADIX)
        before = [column[row] for column in codes.values()]
        after = [column.copy() for column in before]
        places = np.split(place, np.cumsum([len(own) for own in edits]))
        for column, own, at in zip(after, edits, places, strict=False):
            column[at] = self.new[own]
        return Touches(move, row, before, after)
