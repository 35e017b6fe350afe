"""A server's column of many different numbers, measured without windows over a frequency table.

Those pay only where values repeat. Here one pass counts the values, and a second, over plain rows,
finds the ranks and whatever else needs the first one's numbers.
"""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from msgspec.structs import astuple

from dqcli.aggregates.base import Aggregate, QueryResult
from dqcli.aggregates.rows import ScanQuery
from dqcli.aggregates.sketches import DistinctSketch, QuantileSketch, TopKSketch
from dqcli.aggregates.statistics import Distinct, MinMax, Quantile, Sum, TopK
from dqcli.arrays.base import Array
from dqcli.execution.planner import Scan, States
from dqcli.execution.statement import Segments, Statement, numbered
from dqcli.execution.strategies.preview import Preview
from dqcli.model.values import Number
from dqcli.sql.elements import Expr, verbatim

_OF_RANKS = (Quantile, QuantileSketch)
# Where all values differ, the commonest are the lowest, and the rows are their own frequency table.
_OF_LOWEST = (TopK, TopKSketch)
_OF_ROWS = (Distinct, DistinctSketch)


def run_in_passes(scan: Scan, preview: Preview) -> Segments | None:
    """None where the table changed between the passes, as it may on an engine without snapshots."""
    if scan.by or not any(isinstance(each, _OF_RANKS) for each in scan.aggregates):
        return Statement(scan, has_many_values=True).run()
    (field,) = scan.keys
    folding = [a for a in scan.aggregates if a.needs_groups and not isinstance(a, _OF_RANKS)]
    first: list[Aggregate] = [MinMax(field), Sum(field)]
    if not folding:
        states, _ = _measure(_plain(scan), first, [])
    elif not (states := _if_all_differ(scan, folding, first, preview)):
        states = Statement(scan, [*folding, *first], has_many_values=True).run()[()]
    later = _second_pass(scan, states)
    return None if later is None else {(): states | later}


def _if_all_differ(
    scan: Scan, folding: list[Aggregate], first: list[Aggregate], preview: Preview
) -> States:
    """The first pass without folding. It gives nothing where a value may repeat."""
    fingerprint = scan.relation.dialect.fingerprint([scan.relation.read(scan.keys[0])])
    can_spare = all(isinstance(each, _OF_LOWEST + _OF_ROWS) for each in folding)
    if fingerprint is None or preview.has_repeats or not can_spare:
        return {}
    rows = _plain(scan)
    prints = rows.computed("fingerprint", lambda: fingerprint)
    states, (distinct,) = _measure(rows, first, [rows.dialect.count_distinct(prints)])
    return states if distinct == states[Sum(scan.keys[0])].count else {}


def _second_pass(scan: Scan, states: States) -> States | None:
    (field,), rows = scan.keys, _plain(scan)
    count, total = astuple(states[Sum(field)])
    if not count:
        return None
    rows.know(field, count, states[MinMax(field)].low, float(total))
    left = [each for each in scan.aggregates if each not in states]
    by_rank = [each for each in left if isinstance(each, _OF_RANKS + _OF_LOWEST)]
    ranked = _Ranked(count)
    for each in by_rank:
        each.array_state(ranked)
    value, ranks = rows.value(field), sorted(ranked.values)
    listed = rows.dialect.at_ranks(value, ranks, count)
    more = [sa.func.count(value), *([] if listed is None else [listed])]
    later, (recount, *found) = _measure(rows, [each for each in left if each not in by_rank], more)
    values = found[0] if found else _by_row_number(scan, ranks)
    if recount != count or len(values) != len(ranks):
        return None
    ranked.values = {rank: rows.python(field, v) for rank, v in zip(ranks, values, strict=True)}
    return later | {each: each.array_state(ranked) for each in by_rank}


class _Ranked(Array):
    """It notes the ranks that it is asked for and lacks, so that one sort can serve them all."""

    def __init__(self, count: int) -> None:
        self._count = count
        self.values: dict[int, Number] = {}

    def __len__(self) -> int:
        return self._count

    def ranked(self, rank: int) -> Number | None:
        return self.values.setdefault(rank, 0) if rank < self._count else None

    def distinct(self) -> int:
        """Like `commonest`, it is asked only where all values differ."""
        return self._count

    def commonest(self, size: int) -> list[tuple[Any, int]]:
        return [(self.ranked(rank), 1) for rank in range(min(size, self._count))]


def _plain(scan: Scan) -> ScanQuery:
    return ScanQuery(scan.relation, (), grouped=False)


def _measure(
    rows: ScanQuery, aggregates: Sequence[Aggregate], more: list[Expr]
) -> tuple[States, Sequence[Any]]:
    """The aggregates' states, and the values of some more."""
    selected = {each: each.select(rows) for each in aggregates}
    columns = [column for own in selected.values() for column in own]
    source = rows.top(rows.dialect.fenced(rows.bottom()).subquery("dq_rows"))
    (row,) = rows.relation.fetch(sa.select(*numbered(columns + more)).select_from(source))
    found = iter(row)
    answers = {each: QueryResult([next(found) for _ in own], []) for each, own in selected.items()}
    return {each: each.state(answer, rows) for each, answer in answers.items()}, list(found)


def _by_row_number(scan: Scan, ranks: list[int]) -> list[Any]:
    rows = _plain(scan)
    value = rows.value(scan.keys[0])
    number = sa.func.row_number().over(order_by=value).label("dq_rank")
    ordered = sa.select(number, value).select_from(rows.top()).where(value.is_not(None))
    is_wanted = sa.column("dq_rank").in_([verbatim(rank + 1) for rank in ranks])
    found = scan.relation.fetch(sa.select(ordered.subquery("dq_ordered")).where(is_wanted))
    return [value for _, value in sorted(found, key=lambda row: row[0])]
