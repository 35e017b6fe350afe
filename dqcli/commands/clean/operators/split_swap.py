"""Repairs values in the wrong column, by splitting one cell or swapping two."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from dqcli.commands.clean.array_ops import Flags, Ints, ints, to_mask
from dqcli.commands.clean.grouping import equijoin, unique_index
from dqcli.commands.clean.operators.base import LOSSLESS, Operator, Proposals, RoundState
from dqcli.commands.clean.table import TextColumn
from dqcli.methods.text import Text

_SEPARATOR = re.compile(r"\s*[,;:|/-]\s*|\s+")
_MIN_CONFIRMED = 2
_MAX_COLUMNS_APART = 8
_LONGEST = 300
_GUESS_COST = 5.0
_COINCIDENCES = 0.1


class SplitCell(Operator, frozen=True):
    """Splits a cell that also holds the value of an empty cell in its row."""

    name = "split"

    def propose(self, state: RoundState, column: TextColumn, setting: None) -> Iterator[Proposals]:
        splittable = column.vocabulary.derive("splittable", _may_split, False)
        before, after = _nearby(state, column)
        for name in (*before, *after) if splittable.any() else ():
            yield self._splits(state, column, state.quality.table[name], splittable)

    def _splits(
        self, state: RoundState, column: TextColumn, other: TextColumn, splittable: Flags
    ) -> Proposals:
        """Propose moving the part of a cell that is nearer to `other` into that column."""
        own, its = state.quality.validity[column.name], state.quality.validity[other.name]
        rows = np.flatnonzero(its.is_missing()[other.codes])
        # A value that also occurs beside a filled cell is complete as it is.
        beside_empty = np.bincount(column.codes[rows], minlength=len(splittable))
        is_whole = (column.counts() > beside_empty) & own.is_valid()
        rows = rows[(splittable & ~is_whole & ~own.is_missing())[column.codes[rows]]]
        first, _ = unique_index(column.codes[rows] * len(other.vocabulary) + other.codes[rows])
        is_known, is_invalid = (other.counts() > 0) & its.is_valid(), own.is_invalid()
        names = state.quality.table.names
        offset = names.index(other.name) - names.index(column.name)
        has_precedent = state.repair_counts[self.name, column.name] >= _MIN_CONFIRMED
        found = []
        for row in rows[first].tolist():
            text, was_invalid = column[row] or "", is_invalid[column.codes[row]]
            for gap in _SEPARATOR.finditer(text):
                left, right = text[: gap.start()], text[gap.end() :]
                stays, leaves = (left, right) if offset > 0 else (right, left)
                if not (stays and leaves and own.accepts(stays) and its.accepts(leaves)):
                    continue
                fits_here = _holds(column, is_whole, stays)
                fits_there = _holds(other, is_known, leaves)
                is_likely = (fits_there and has_precedent) or (fits_here and was_invalid)
                if fits_there and (fits_here or was_invalid):
                    found.append((row, stays, leaves, LOSSLESS))
                elif is_likely and abs(offset) == 1:
                    found.append((row, stays, leaves, _GUESS_COST))
        values = {column.name: [f[1] for f in found], other.name: [f[2] for f in found]}
        reason = f"{column.name} also held the value of {other.name}"
        return Proposals(ints([f[0] for f in found]), values, reason, cost=[f[3] for f in found])


class SwapCells(Operator, frozen=True):
    """Exchanges two cells of a row, each of which belongs in the other's column."""

    name = "swap"

    def propose(self, state: RoundState, column: TextColumn, setting: None) -> Iterator[Proposals]:
        for name in _nearby(state, column)[1]:
            other = state.quality.table[name]
            rows = _exchanged(state, column, other)
            if not (self.column or _has_own_values(state, column) or _has_own_values(state, other)):
                rows = rows[_is_bad_text(state, column, rows) | _is_bad_text(state, other, rows)]
            values = {column.name: other.cells(rows), name: column.cells(rows)}
            reason = f"{column.name} and {name} held each other's values"
            yield Proposals(rows, values, reason, cost=LOSSLESS)


def _may_split(text: str) -> bool:
    return len(text) <= _LONGEST and bool(_SEPARATOR.search(text))


def _nearby(state: RoundState, column: TextColumn) -> tuple[Sequence[str], Sequence[str]]:
    """Return the editable columns shortly before this one, and those shortly after it."""
    at = state.editable.index(column.name)
    before, after = state.editable[:at], state.editable[at + 1 :]
    return before[-_MAX_COLUMNS_APART:], after[:_MAX_COLUMNS_APART]


def _exchanged(state: RoundState, column: TextColumn, other: TextColumn) -> Ints:
    """Return the rows whose two cells each fit the other column, unless chance explains them."""
    there = _belongs_in(state, column, other)[column.codes]
    here = _belongs_in(state, other, column)[other.codes] if there.any() else there
    rows = np.flatnonzero(there & here)
    by_chance = (there & ~here).sum() * (here & ~there).sum() / max(len(there), 1)
    return rows if by_chance <= _COINCIDENCES * len(rows) else rows[:0]


def _has_own_values(state: RoundState, column: TextColumn) -> bool:
    """Whether a term identifies the column's values, which a range or a rule does not."""
    quality, validity = state.quality, state.quality.validity[column.name]
    return quality.is_in_dependency(column.name) or validity.is_listed or validity.has(Text)


def _is_bad_text(state: RoundState, column: TextColumn, rows: Ints) -> Flags:
    """Flag the rows whose cell is invalid, and neither a number nor a time."""
    if not len(rows):
        return np.zeros(0, dtype=bool)
    is_text = np.isnan(column.numbers()) & np.isnan(column.seconds())
    return (is_text & state.quality.validity[column.name].is_invalid())[column.codes[rows]]


def _holds(column: TextColumn, flags: Flags, text: str) -> bool:
    code = column.vocabulary.find(text)
    return code > 0 and bool(flags[code])


def _belongs_in(state: RoundState, column: TextColumn, other: TextColumn) -> Flags:
    """Flag the column's codes that are far commoner in `other`, or valid only there."""
    own, its = state.quality.validity[column.name], state.quality.validity[other.name]
    hashes = column.vocabulary.derive("hash", hash, 0)
    code, theirs = equijoin(hashes, other.vocabulary.derive("hash", hash, 0))
    is_commoner = (other.counts() * its.is_valid())[theirs] > 2 * column.counts()[code]
    flags = to_mask(code[is_commoner], len(hashes))
    for invalid, text in own.invalid_texts().items() if its.tests else ():
        flags[invalid] = its.accepts(text)
    return flags
