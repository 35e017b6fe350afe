"""The strategy for a server's column of many different numbers whose percentiles are wanted."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from msgspec.structs import astuple

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.scan_query import ScanQuery
from dqcli.aggregates.sketches import DistinctSketch, QuantileSketch, TopKSketch
from dqcli.aggregates.statistics import Distinct, MinMax, Quantile, Sum, TopK
from dqcli.arrays.base import Array
from dqcli.execution.planner import Scan
from dqcli.execution.statement import Statement, States, numbered
from dqcli.execution.strategies.base import DatabaseStrategy, Explanation
from dqcli.model.errors import Declined
from dqcli.model.values import Number
from dqcli.sql.elements import Expr, Query, raw_sql

_OF_RANKS = (Quantile, QuantileSketch)
# Where all values differ, the commonest are the lowest, and the rows are their own frequency table.
_OF_LOWEST = (TopK, TopKSketch)
_OF_ROWS = (Distinct, DistinctSketch)


class TwoPass(DatabaseStrategy):
    """Counts the values in one pass, and finds the ranks in a second over plain rows.

    That avoids windows over a frequency table, which pay only where values repeat. It declines if
    the table changes between the passes, as it may on an engine without snapshots.
    """

    name = "two-pass"

    def applies(self, scan: Scan) -> bool:
        if scan.by or not self.estimates.server_preview(scan).has_many_values:
            return False
        return any(isinstance(each, _OF_RANKS) for each in scan.aggregates)

    def run(self, batch: Sequence[Scan]) -> None:
        (scan,) = batch
        states: States = {}
        if plain := self._plain_pass(scan):
            states, distinct = plain.run()
            if distinct and distinct[0] != states[Sum(scan.keys[0])].count:
                states = {}
        states = states or _grouped_pass(scan).run()[()]
        scan.deliver({(): states | _second_pass(scan, states)})

    def explain(self, batch: Sequence[Scan]) -> Explanation:
        (scan,) = batch
        first = self._plain_pass(scan) or _grouped_pass(scan)
        return Explanation([first.query()], "Later statements are built from this one's answer.")

    def _plain_pass(self, scan: Scan) -> "_Pass | None":
        """Return a first pass that does not group, if one may do.

        Where metrics need frequencies, it counts fingerprints, and will do only if all differ.
        """
        rows, grouped = _plain(scan), _needing_frequencies(scan)
        if not grouped:
            return _Pass(rows, _totals(scan), [])
        fingerprint = rows.dialect.fingerprint([scan.relation.read(scan.keys[0])])
        if fingerprint is None or self.estimates.server_preview(scan).has_repeats:
            return None
        if not all(isinstance(each, _OF_LOWEST + _OF_ROWS) for each in grouped):
            return None
        prints = rows.computed("fingerprint", lambda: fingerprint)
        return _Pass(rows, _totals(scan), [rows.dialect.count_distinct(prints)])


def _totals(scan: Scan) -> list[Aggregate]:
    return [MinMax(scan.keys[0]), Sum(scan.keys[0])]


def _needing_frequencies(scan: Scan) -> list[Aggregate]:
    return [a for a in scan.aggregates if a.needs_groups and not isinstance(a, _OF_RANKS)]


def _grouped_pass(scan: Scan) -> Statement:
    return scan.statement([*_needing_frequencies(scan), *_totals(scan)], has_many_values=True)


def _second_pass(scan: Scan, states: States) -> States:
    """Measure the aggregates that have no state yet, from the totals of the first pass."""
    (field,), rows = scan.keys, _plain(scan)
    count, total = astuple(states[Sum(field)])
    if not count:
        raise Declined
    rows.use_totals(field, count, states[MinMax(field)].low, float(total))
    left = [each for each in scan.aggregates if each not in states]
    by_rank = [each for each in left if isinstance(each, _OF_RANKS + _OF_LOWEST)]
    ranked = _Ranked(count)
    for each in by_rank:
        each.array_state(ranked)  # Only to learn which ranks it needs.
    value, ranks = rows.value(field), sorted(ranked.values)
    listed = rows.dialect.values_at_ranks(value, ranks, count)
    more = [sa.func.count(value), *([] if listed is None else [listed])]
    later, (recount, *found) = _Pass(rows, [a for a in left if a not in by_rank], more).run()
    values = found[0] if found else _by_row_number(scan, ranks)
    if recount != count or len(values) != len(ranks):
        raise Declined
    ranked.values = {rank: rows.python(field, v) for rank, v in zip(ranks, values, strict=True)}
    return later | {each: each.array_state(ranked) for each in by_rank}


class _Ranked(Array):
    """A stand-in array that records which ranks are asked for, so that one sort serves all."""

    def __init__(self, count: int) -> None:
        self._count = count
        self.values: dict[int, Number] = {}

    def __len__(self) -> int:
        return self._count

    def ranked(self, rank: int) -> Number | None:
        return self.values.setdefault(rank, 0) if rank < self._count else None

    def distinct(self) -> int:
        """Return the count. Like `commonest`, this is asked only where all values differ."""
        return self._count

    def commonest(self, size: int) -> list[tuple[Any, int]]:
        return [(self.ranked(rank), 1) for rank in range(min(size, self._count))]


def _plain(scan: Scan) -> ScanQuery:
    return ScanQuery(scan.relation, (), grouped=False)


class _Pass:
    """A statement over ungrouped rows, for some aggregates and some `more` SQL expressions."""

    def __init__(self, rows: ScanQuery, aggregates: Sequence[Aggregate], more: list[Expr]) -> None:
        self._rows, self._more = rows, more
        self._statement = Statement(rows, aggregates)

    def query(self) -> Query:
        rows = self._rows
        source = rows.top(rows.dialect.with_optimization_fence(rows.bottom()).subquery("dq_rows"))
        return sa.select(*numbered(self._statement.columns + self._more)).select_from(source)

    def run(self) -> tuple[States, Sequence[Any]]:
        """Return the aggregates' states, and the values of the other expressions."""
        (row,) = self._rows.relation.fetch(self.query())
        return self._statement.states(row, []), row[len(self._statement.columns) :]


def _by_row_number(scan: Scan, ranks: list[int]) -> list[Any]:
    rows = _plain(scan)
    value = rows.value(scan.keys[0])
    number = sa.func.row_number().over(order_by=value).label("dq_rank")
    ordered = sa.select(number, value).select_from(rows.top()).where(value.is_not(None))
    is_wanted = sa.column("dq_rank").in_([raw_sql(rank + 1) for rank in ranks])
    found = scan.relation.fetch(sa.select(ordered.subquery("dq_ordered")).where(is_wanted))
    return [value for _, value in sorted(found, key=lambda row: row[0])]
