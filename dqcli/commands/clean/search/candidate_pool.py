"""The pool of one round's candidates: the operators' proposals, expanded and deduplicated."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from dqcli.commands.clean.array_ops import Flags, Floats, Ints, concat, ints
from dqcli.commands.clean.candidates import Candidates
from dqcli.commands.clean.grouping import equijoin, first_index, group_sum, row_hash, unique_index
from dqcli.commands.clean.operators.base import REQUESTED, Proposals
from dqcli.commands.clean.repairs import Repair
from dqcli.commands.clean.table import NULL, TextColumn, TextTable
from dqcli.commands.clean.text.normalize import missing_words
from dqcli.model.kinds import Kind


class OperatorOutput(NamedTuple):
    """A batch of proposals, with the operator and setting that produced it."""

    operator: str
    setting: str
    batch: Proposals


class CandidatePool(Struct, frozen=True):
    """Candidates, each with its `output`, its first `proposal` there and `stated` cost or NaN."""

    table: TextTable
    outputs: Sequence[OperatorOutput]
    candidates: Candidates
    output: Ints
    proposal: Ints
    stated: Floats

    @classmethod
    def gather(
        cls, table: TextTable, outputs: Sequence[OperatorOutput], is_fixed: Mapping[str, Flags]
    ) -> "CandidatePool":
        """Build the pool. `is_fixed` maps each editable column to its frozen rows."""
        outputs = [o for o in outputs if len(o.batch.rows) and set(o.batch.values) <= set(is_fixed)]
        # The first of equal candidates is kept, so put those with a stated cost first.
        outputs.sort(key=lambda output: output.batch.cost is None)
        parts: list[Any] = [_expand(table, output.batch) for output in outputs]
        batches, proposals, costs = ([part[at] for part in parts] for at in range(3))
        output = np.repeat(np.arange(len(parts)), ints([batch.count for batch in batches]))
        candidates, stated = Candidates.chain(table.names, batches), np.concatenate([[], *costs])
        pool = cls(table, outputs, candidates, output, concat(proposals), stated)
        allowed = np.flatnonzero(pool._allowed(is_fixed))
        first, _ = unique_index(pool.candidates.fingerprints()[allowed])
        return pool.take(np.sort(allowed[first]))

    def take(self, chosen: Ints) -> "CandidatePool":
        parts = (self.output[chosen], self.proposal[chosen], self.stated[chosen])
        return CandidatePool(self.table, self.outputs, self.candidates.take(chosen), *parts)

    def repairs(self, step: int) -> Iterator[Repair]:
        """Convert the candidates to the `Repair` records of one step of the plan."""
        for index in np.unique(self.output).tolist():
            operator, _, batch = self.outputs[index]
            proposals = self.proposal[self.output == index]
            if batch.together is not None:
                proposals = np.flatnonzero(np.isin(batch.together, batch.together[proposals]))
            rows, where = batch.rows[proposals], batch.where
            names = [*batch.values, *(where or ())]
            held = zip(*(self.table[name].cells(rows) for name in names), strict=True)
            for at, row, cells in zip(proposals.tolist(), rows.tolist(), held, strict=True):
                reason = batch.reason if isinstance(batch.reason, str) else batch.reason(at)
                tie = row if where is None else None
                for name, values in batch.values.items():
                    others = dict(zip(names, cells, strict=True))
                    if (old := others.pop(name)) != values[at]:
                        yield Repair(
                            name, old, values[at], others, batch.bound, tie, operator, reason, step
                        )

    def _allowed(self, is_fixed: Mapping[str, Flags]) -> Flags:
        """Flag candidates that edit no frozen cell, fit the type, and blank nothing unasked."""
        candidates = self.candidates
        is_barred = np.zeros(len(candidates.row), dtype=bool)
        for name in candidates.edited_columns():
            column, edits = self.table[name], candidates.edits_in(name)
            rows, new = candidates.row[edits], candidates.new[edits]
            blanks = (new == NULL) & ~(self.stated[candidates.owner[edits]] <= REQUESTED)
            if blanks.any():
                blanks &= ~missing_words(column)[column.codes[rows]]
            is_barred[edits] = is_fixed[name][rows] | blanks | ~_can_hold(column)[new]
        return np.asarray(
            (candidates.sizes() > 0)
            & (group_sum(candidates.owner, is_barred, candidates.count) == 0)
        )


def _expand(table: TextTable, batch: Proposals) -> tuple[Candidates, Ints, Floats]:
    """Expand proposals to all matching rows. Returns candidates, first proposals and costs."""
    proposal, rows = np.arange(len(batch.rows)), batch.rows
    if batch.where is not None:
        codes = [table[name].codes for name in (*batch.values, *batch.where)]
        near = np.flatnonzero(np.isin(codes[0], codes[0][rows]))
        if batch.bound:
            near = near[batch.bound.holds(table, near)]
        wanted, held = (row_hash([each[side] for each in codes]) for side in (rows, near))
        proposal, found = equijoin(wanted, held)
        rows = near[found]
    together = np.arange(len(batch.rows)) if batch.together is None else batch.together
    count = int(together[-1]) + 1
    edits = []
    for name, cells in batch.values.items():
        new = ints([*map(table[name].vocabulary.add, cells)])[proposal]
        parts = (together[proposal], rows, np.full(len(rows), table.names.index(name)), new)
        edits.append(np.array(parts)[:, new != table[name].codes[rows]])
    every = np.concatenate(edits, axis=1)
    by_owner = every[:, np.argsort(every[0], kind="stable")]
    cost = np.zeros(len(together)) + (np.nan if batch.cost is None else np.array(batch.cost))
    stated = group_sum(together, cost, count)
    return Candidates(table.names, count, *by_owner), first_index(together, count), stated


def _can_hold(column: TextColumn) -> Flags:
    """Flag the codes that fit the column's type."""
    fits = np.ones(len(column.vocabulary), dtype=bool)
    if column.kind.is_number:
        numbers = column.numbers()
        fits = numbers == (np.round(numbers) if column.kind is Kind.INTEGER else numbers)
    elif column.kind.is_time:
        fits = ~np.isnan(column.seconds())
    fits[NULL] = True
    return fits
