"""Shortcuts to uniqueness, for keys that seldom repeat."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from dqcli.aggregates.rows import ScanQuery
from dqcli.aggregates.tallies import EXAMPLES, DuplicateCount, Duplicates, Nulls, RowCount
from dqcli.execution.planner import Scan, only_counts
from dqcli.execution.statement import Segments, numbered, sort_key
from dqcli.execution.strategies.preview import Preview
from dqcli.model.states import Count
from dqcli.sql.elements import Expr, Query, flag, verbatim
from dqcli.sql.relation import Relation

NO_REPEATS = DuplicateCount(0, [])


def only_seeks_repeats(scan: Scan) -> bool:
    aggregates = scan.aggregates
    return (
        not scan.by and Duplicates(scan.keys) in aggregates and only_counts(aggregates, scan.keys)
    )


class RepeatedKeys:
    """Asks only about keys that occur again or are NULL, so the engine need not keep the others."""

    def __init__(self, scan: Scan, relation: Relation) -> None:
        self._fields = scan.keys
        self._rows = ScanQuery(relation, (), grouped=True, has_many_values=True)

    def query(self) -> Query:
        rows, one = self._rows, verbatim(1)
        keys, frequency = [rows.value(field) for field in self._fields], rows.weighted(None)
        is_null, counted = Nulls(self._fields).offends(rows), rows.bottom()
        *parts, _ = counted.selected_columns
        has_none = sa.and_(*(part.is_(None) for part in parts))
        kept = counted.having((sa.func.count() > one) | has_none).subquery("dq_repeated")
        surplus = sa.func.sum(sa.case((~is_null, frequency - one)))
        totals = [rows.over(rows.count(is_null)), rows.over(surplus)]
        query = sa.select(*numbered([*totals, flag(is_null), frequency, *keys])).select_from(kept)
        return query.order_by(flag(is_null), *rows.commonest_first(keys)).limit(EXAMPLES)

    def counts(self, found: Sequence[Sequence[Any]]) -> tuple[int, DuplicateCount]:
        """The rows without a key, and the repeats."""
        nulls, surplus = (int(count or 0) for count in found[0][:2]) if found else (0, 0)
        counted = [
            (frequency, tuple(map(self._rows.python, self._fields, key)))
            for _, _, is_null, frequency, *key in found
            if not is_null
        ]
        counted.sort(key=lambda pair: (-pair[0], sort_key(pair[1])))
        return nulls, DuplicateCount.of(surplus, [key for _, key in counted])


def states_of(scan: Scan, rows: int, nulls: int, repeated: DuplicateCount) -> Segments:
    keys = scan.keys
    return {(): {RowCount(): Count(rows), Nulls(keys): Count(nulls), Duplicates(keys): repeated}}


def seek_repeats(scan: Scan, preview: Preview) -> Segments:
    """Keys whose fingerprints all differ need not be grouped."""
    relation = scan.relation
    fingerprint = relation.dialect.fingerprint([relation.read(key) for key in scan.keys])
    if fingerprint is None or preview.has_repeats:
        total = relation.size
    else:
        total, nulls, distinct = _count_fingerprints(scan, fingerprint)
        if distinct == total - nulls:
            return states_of(scan, total, nulls, NO_REPEATS)
    keys = RepeatedKeys(scan, relation)
    return states_of(scan, total, *keys.counts(relation.fetch(keys.query())))


def _count_fingerprints(scan: Scan, fingerprint: Expr) -> list[int]:
    """The rows, those without a key, and the different fingerprints of the others."""
    rows = ScanQuery(scan.relation, (), grouped=False)
    prints = rows.dialect.count_distinct(rows.computed("fingerprint", lambda: fingerprint))
    counts = [rows.count(), rows.count(Nulls(scan.keys).offends(rows)), prints]
    (found,) = scan.relation.fetch(sa.select(*numbered(counts)).select_from(rows.top()))
    return [int(count or 0) for count in found]
