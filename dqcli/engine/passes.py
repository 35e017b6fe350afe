"""A server's column with many values, measured in a few plain passes.

Folding rows by value, and windows over what is left, pay only where values repeat. Here the first
pass counts, and later ones use its numbers as constants.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from dqcli.aggregates.base import Aggregate, Answer
from dqcli.aggregates.rows import Rows
from dqcli.aggregates.sketches import EvenRanks, Leading, LowestHashes, hash_and_probe, hash_limit
from dqcli.aggregates.statistics import Commonest, Distinct, Ends, Neighbours, Spread, Sum
from dqcli.aggregates.tallies import Repeats
from dqcli.arrays import Array
from dqcli.engine.planner import Scan, States
from dqcli.engine.repeats import has_many_values
from dqcli.engine.scans import Segments, numbered
from dqcli.model.kinds import Kind
from dqcli.model.states import Moments
from dqcli.model.values import Number
from dqcli.sql.elements import Expr, verbatim

_BY_RANK = (Neighbours, EvenRanks)
_LATER = (*_BY_RANK, Spread, Distinct, Commonest, Leading, LowestHashes, Repeats)


class _Changed(Exception):
    """The table changed between two passes, on an engine that has no snapshots."""


def run_in_passes(scan: Scan) -> Segments | None:
    """None where one statement serves better."""
    dialect, kinds = scan.relation.dialect, {type(each) for each in scan.aggregates}
    if scan.by or len(scan.keys) != 1 or not dialect.measures_in_passes:
        return None
    if any(kind.needs_groups and kind not in _LATER for kind in kinds):
        return None
    if not has_many_values(scan):
        return None
    try:
        column = _Column(scan)
        later = {each: each.array_state(column) for each in scan.aggregates if type(each) in _LATER}
    except _Changed:
        return None
    return {(): column.states | later}


class _WantedRanks(Array):
    """Notes which ranks it is asked for, so that one sort can serve them all."""

    def __init__(self, count: int) -> None:
        self.count_of_values = count
        self.ranks: set[int] = set()

    def __len__(self) -> int:
        return self.count_of_values

    def ranked(self, rank: int) -> Number:
        self.ranks.add(rank)
        return 0


class _Column(Array):
    def __init__(self, scan: Scan) -> None:
        self._scan, self._relation, self._dialect = scan, scan.relation, scan.relation.dialect
        (self._field,) = scan.keys
        self._values = self._relation.read(self._field)
        first = [each for each in scan.aggregates if type(each) not in _LATER]
        if Spread(self._field) in scan.aggregates:
            first += [Ends(self._field), Sum(self._field)]
        rows = self._rows()
        value = rows.value(self._field)
        counts = [sa.func.count(value), self._dialect.count_distinct(value, self._values.type)]
        self.states, (count, distinct) = self._measure(rows, first, counts)
        self._count, self._distinct = int(count), int(distinct or 0)

    def __len__(self) -> int:
        return self._count

    def distinct(self) -> int:
        return self._distinct

    def moments(self) -> Moments:
        return self._second_pass[0] or Moments()

    def ranked(self, rank: int) -> Number | None:
        return self._second_pass[1].get(rank)

    def commonest(self, size: int) -> list[tuple[Any, int]]:
        return self._commonest[:size]

    def lowest_hashes(self, size: int) -> tuple[Kind, int, list[int]]:
        kind = self._values.type.kind
        hashes = hash_and_probe(self._dialect, self._values.value, kind)
        if hashes is None or not self._count:
            return kind, 0, []
        digest, probe = hashes
        is_low = self._values.value.is_not(None) & (
            digest < verbatim(hash_limit(size) // self._distinct)
        )
        query = self._relation.select(*numbered([digest, probe])).where(is_low).distinct()
        found = self._relation.fetch(query)
        return kind, found[0][1] if found else 0, [int(low) for low, _ in found]

    @cached_property
    def _commonest(self) -> list[tuple[Any, int]]:
        listings = [each.listing() for each in self._scan.aggregates if each.listing().size]
        rows, value = self._present()
        if self._distinct == self._count:
            query = sa.select(value, verbatim(1)).order_by(value)
        else:
            count = sa.func.count().label("dq_n")
            query = sa.select(value, count).group_by(value).order_by(count.desc(), value)
            query = self._dialect.grouping(query, [self._values.type])
            query = query.having(sa.func.count() >= verbatim(min(at for _, at in listings)))
        found = self._relation.fetch(query.select_from(rows).limit(max(listings).size))
        return [(self._python(value), int(count)) for value, count in found]

    @cached_property
    def _second_pass(self) -> tuple[Moments | None, dict[int, Number]]:
        """The spread, and the values at the wanted ranks: in one pass where the engine can."""
        if not self._count:
            return None, {}
        rows, spread, ranks = self._rows(), Spread(self._field), self._wanted_ranks()
        wanted: list[Aggregate] = [spread] if spread in self._scan.aggregates else []
        if wanted:
            low, total = self.states[Ends(self._field)].low, self.states[Sum(self._field)].sum
            rows.know(self._field, self._count, low, float(total))
        value = rows.value(self._field)
        shares = [(rank + 0.5) / self._count for rank in ranks]
        at_shares = self._dialect.at_shares(value, shares) if ranks else None
        listed = [] if at_shares is None else [at_shares]
        states, (count, *found) = self._measure(rows, wanted, [sa.func.count(value), *listed])
        values = found[0] if found else self._by_row_number(ranks)
        if count != self._count or len(values) != len(ranks):
            raise _Changed
        return states.get(spread), dict(zip(ranks, map(self._python, values), strict=True))

    def _wanted_ranks(self) -> list[int]:
        wanted = _WantedRanks(self._count)
        for each in self._scan.aggregates:
            if isinstance(each, _BY_RANK):
                each.array_state(wanted)
        return sorted(rank for rank in wanted.ranks if rank < self._count)

    def _by_row_number(self, ranks: list[int]) -> list[Any]:
        if not ranks:
            return []
        rows, value = self._present()
        number = sa.func.row_number().over(order_by=value).label("dq_rank")
        ordered = sa.select(value, number).select_from(rows).subquery("dq_ordered")
        is_wanted = ordered.c.dq_rank.in_([verbatim(rank + 1) for rank in ranks])
        found = self._relation.fetch(sa.select(ordered).where(is_wanted))
        return [value for value, _ in sorted(found, key=lambda row: row[1])]

    def _rows(self) -> Rows:
        return Rows(self._relation, (), grouped=False)

    def _present(self) -> tuple[sa.FromClause, Expr]:
        value = self._values.value
        rows = self._relation.select(value.label("dq_value")).where(value.is_not(None))
        return rows.subquery("dq_present"), sa.column("dq_value")

    def _measure(
        self, rows: Rows, aggregates: Sequence[Aggregate], more: list[Expr]
    ) -> tuple[States, Sequence[Any]]:
        """The aggregates' states, and the values of some more."""
        selected = {each: each.select(rows) for each in aggregates}
        columns = [column for own in selected.values() for column in own]
        (row,) = self._relation.fetch(sa.select(*numbered(columns + more)).select_from(rows.top()))
        found = iter(row)
        answers = {each: Answer([next(found) for _ in own], []) for each, own in selected.items()}
        return {each: each.state(answer, rows) for each, answer in answers.items()}, list(found)

    def _python(self, value: Any) -> Any:
        return self._dialect.from_driver(value, self._values.type)
