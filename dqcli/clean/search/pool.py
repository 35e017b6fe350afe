"""The pool: a round's proposals as moves, each one once, whoever proposed it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from dqcli.clean.arrays import (
    Flags,
    Floats,
    Ints,
    firsts,
    hashed,
    ints,
    joined,
    matches,
    numbered,
    sums,
)
from dqcli.clean.moves import Moves
from dqcli.clean.operators.base import ASKED, Batch
from dqcli.clean.repairs import Repair
from dqcli.clean.table import NULL, Column, TextTable
from dqcli.clean.words import missing_words
from dqcli.model.kinds import Kind


class Offer(NamedTuple):
    """A batch, with the operator and the setting that it came from."""

    operator: str
    setting: str
    batch: Batch


class Pool(Struct, frozen=True):
    """For each move: its offer, its first proposal in that, and its stated price or NaN."""

    table: TextTable
    offers: Sequence[Offer]
    moves: Moves
    offer: Ints
    proposal: Ints
    stated: Floats

    @classmethod
    def gather(
        cls, table: TextTable, offers: Sequence[Offer], is_fixed: Mapping[str, Flags]
    ) -> "Pool":
        """`is_fixed` holds the columns that may change, and in each the rows that may not."""
        offers = [o for o in offers if len(o.batch.rows) and set(o.batch.values) <= set(is_fixed)]
        # Of equal moves the first is kept, and an operator that can state a price knows best.
        offers.sort(key=lambda offer: offer.batch.price is None)
        parts = [_expand(table, offer.batch) for offer in offers]
        pool = cls(
            table,
            offers,
            Moves.chain(table.names, [moves for moves, _, _ in parts]),
            np.repeat(np.arange(len(parts)), ints([moves.count for moves, _, _ in parts])),
            joined([proposal for _, proposal, _ in parts]),
            np.concatenate([np.zeros(0), *(stated for _, _, stated in parts)]),
        )
        allowed = np.flatnonzero(pool._allowed(is_fixed))
        prints, same = numbered(pool.moves.fingerprints()[allowed])
        return pool.take(np.sort(allowed[firsts(same, len(prints))]))

    def take(self, chosen: Ints) -> "Pool":
        parts = (self.offer[chosen], self.proposal[chosen], self.stated[chosen])
        return Pool(self.table, self.offers, self.moves.take(chosen), *parts)

    def repairs(self, step: int) -> Iterator[Repair]:
        for index in np.unique(self.offer).tolist():
            operator, _, batch = self.offers[index]
            proposals = self.proposal[self.offer == index]
            if batch.together is not None:
                proposals = np.flatnonzero(np.isin(batch.together, batch.together[proposals]))
            rows, where = batch.rows[proposals], batch.where
            names = [*batch.values, *(where or ())]
            held = zip(*(self.table[name].cells(rows) for name in names), strict=True)
            for at, row, cells in zip(proposals.tolist(), rows.tolist(), held, strict=True):
                reason, tie = batch.reason(at), row if where is None else None
                for name, values in batch.values.items():
                    others = dict(zip(names, cells, strict=True))
                    if (old := others.pop(name)) != values[at]:
                        yield Repair(
                            name, old, values[at], others, batch.bound, tie, operator, reason, step
                        )

    def _allowed(self, is_fixed: Mapping[str, Flags]) -> Flags:
        """Only a word for missing is blanked, unless the user asked for more."""
        moves = self.moves
        is_barred = np.zeros(len(moves.row), dtype=bool)
        for name in moves.edited_columns():
            column, edits = self.table[name], moves.within(name)
            rows, new = moves.row[edits], moves.new[edits]
            blanks = (new == NULL) & ~(self.stated[moves.move[edits]] <= ASKED)
            if blanks.any():
                blanks &= ~missing_words(column)[column.codes[rows]]
            is_barred[edits] = is_fixed[name][rows] | blanks | ~_can_hold(column)[new]
        return np.asarray((moves.sizes() > 0) & (sums(moves.move, is_barred, moves.count) == 0))


def _expand(table: TextTable, batch: Batch) -> tuple[Moves, Ints, Floats]:
    """A move for each proposal or set of them, over all the rows that meet its conditions."""
    proposal, rows = np.arange(len(batch.rows)), batch.rows
    if batch.where is not None:
        codes = [table[name].codes for name in (*batch.values, *batch.where)]
        near = np.flatnonzero(np.isin(codes[0], codes[0][rows]))
        if batch.bound:
            near = near[batch.bound.holds(table, near)]
        wanted, held = (hashed([each[side] for each in codes]) for side in (rows, near))
        proposal, found = matches(wanted, held)
        rows = near[found]
    together = np.arange(len(batch.rows)) if batch.together is None else batch.together
    count = int(together[-1]) + 1
    edits = []
    for name, cells in batch.values.items():
        new = ints([*map(table[name].vocabulary.add, cells)])[proposal]
        parts = (together[proposal], rows, np.full(len(rows), table.names.index(name)), new)
        edits.append(np.array(parts)[:, new != table[name].codes[rows]])
    every = np.concatenate(edits, axis=1)
    move, row, column, new = every[:, np.argsort(every[0], kind="stable")]
    price = np.zeros(len(together)) + (np.nan if batch.price is None else np.array(batch.price))
    stated = sums(together, price, count)
    return Moves(table.names, count, move, row, column, new), firsts(together, count), stated


def _can_hold(column: Column) -> Flags:
    """Which codes fit the column's type."""
    fits = np.ones(len(column.vocabulary), dtype=bool)
    if column.kind.is_number:
        numbers = column.numbers()
        fits = numbers == (np.round(numbers) if column.kind is Kind.INTEGER else numbers)
    elif column.kind.is_time:
        fits = ~np.isnan(column.seconds())
    fits[NULL] = True
    return fits
