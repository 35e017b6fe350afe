"""Values that ended up in another column of their row."""

import re
from collections.abc import Iterator

import numpy as np

from dqcli.clean.arrays import Flags, firsts, ints, numbered
from dqcli.clean.operators.base import LOSSLESS, Batch, Operator, View, always
from dqcli.clean.table import Column

_SEPARATOR = re.compile(r"\s*[,;:|/-]\s*|\s+")
_SHOWN = 2
_GUESS = 5.0


class Split(Operator, frozen=True):
    """Splits a cell that also holds the value of an empty cell in its row."""

    name = "split"

    def propose(self, view: View, column: Column, setting: None) -> Iterator[Batch]:
        splittable = column.vocabulary.derive(
            "splittable", lambda texts: [bool(_SEPARATOR.search(text)) for text in texts], False
        )
        for name in view.editable if splittable.any() else ():
            if name != column.name:
                yield self._splits(view, column, view.quality.table[name], splittable)

    def _splits(self, view: View, column: Column, other: Column, splittable: Flags) -> Batch:
        own, its = view.quality.validity[column.name], view.quality.validity[other.name]
        rows = np.flatnonzero(its.hollow()[other.codes])
        # A value that also stands beside a filled cell is whole as it is.
        beside_empty = np.bincount(column.codes[rows], minlength=len(splittable))
        is_whole = (column.counts() > beside_empty) & own.sound()
        rows = rows[(splittable & ~is_whole & ~own.hollow())[column.codes[rows]]]
        kinds, kind = numbered(column.codes[rows] * len(other.vocabulary) + other.codes[rows])
        is_known, is_invalid = (other.counts() > 0) & its.sound(), own.invalid()
        names = view.quality.table.names
        offset = names.index(other.name) - names.index(column.name)
        found = []
        for row in rows[firsts(kind, len(kinds))].tolist():
            text = column[row] or ""
            for gap in _SEPARATOR.finditer(text):
                stays, moves = (text[: gap.start()], text[gap.end() :])[:: 1 if offset > 0 else -1]
                if not (stays and moves and own.accepts(stays) and its.accepts(moves)):
                    continue
                fits_here = is_invalid[column.codes[row]] or _holds(column, is_whole, stays)
                fits_there = _holds(other, is_known, moves)
                if fits_here and fits_there:
                    found.append((row, stays, moves, LOSSLESS))
                elif abs(offset) == 1 and (
                    (fits_there and view.made[self.name, column.name] >= _SHOWN)
                    or (is_invalid[column.codes[row]] and _holds(column, is_whole, stays))
                ):
                    found.append((row, stays, moves, _GUESS))
        values = {column.name: [f[1] for f in found], other.name: [f[2] for f in found]}
        reason = f"{column.name} also held the value of {other.name}"
        return Batch(
            ints([f[0] for f in found]), values, always(reason), price=[f[3] for f in found]
        )


class Swap(Operator, frozen=True):
    """Exchanges two cells of a row, each of which belongs in the other's column."""

    name = "swap"

    def propose(self, view: View, column: Column, setting: None) -> Iterator[Batch]:
        table = view.quality.table
        odd = _odd(view, column)
        for name in view.editable[view.editable.index(column.name) + 1 :] if odd.any() else ():
            other = table[name]
            rows = np.flatnonzero(odd[column.codes])
            rows = rows[_odd(view, other)[other.codes[rows]]]
            rows = rows[_belong(view, column.cells(rows), other)]
            rows = rows[_belong(view, other.cells(rows), column)]
            values = {column.name: other.cells(rows), name: column.cells(rows)}
            reason = f"{column.name} and {name} held each other's values"
            yield Batch(rows, values, always(reason), price=LOSSLESS)


def _holds(column: Column, flags: Flags, text: str) -> bool:
    code = column.vocabulary.find(text)
    return code > 0 and bool(flags[code])


def _odd(view: View, column: Column) -> Flags:
    """Codes that are invalid, or stand against the winner of a key."""
    validity = view.quality.validity[column.name]
    odd = validity.invalid()
    for term in view.quality.determining(column.name):
        losers = np.bincount(term.tally.value, ~term.tally.wins, len(odd)) > 0
        odd |= losers & (np.bincount(term.tally.value, term.tally.wins, len(odd)) == 0)
    return odd & ~validity.hollow()


def _belong(view: View, cells: list[str | None], column: Column) -> Flags:
    """Whether each text passes the column's tests or, if it has none, is a value of it."""
    validity = view.quality.validity[column.name]
    if validity.tests or not cells:
        return np.array([validity.accepts(cell or "") for cell in cells], dtype=bool)
    usual = ~_odd(view, column) & (column.counts() > 0)
    return np.array([_holds(column, usual, cell or "") for cell in cells], dtype=bool)
