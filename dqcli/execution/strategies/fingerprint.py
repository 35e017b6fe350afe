"""The strategy that checks uniqueness on a server, for keys that seldom repeat."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from dqcli.aggregates.scan_query import ScanQuery
from dqcli.aggregates.tallies import EXAMPLES, DuplicateCount, Duplicates, Nulls, RowCount
from dqcli.execution.planner import Scan, only_counts
from dqcli.execution.statement import Segments, numbered, sort_key
from dqcli.execution.strategies.base import DatabaseStrategy, Explanation
from dqcli.model.states import Count
from dqcli.sql.elements import Query, flag, raw_sql
from dqcli.sql.relation import Relation

NO_REPEATS = DuplicateCount(0, [])


class Fingerprint(DatabaseStrategy):
    """Proves a key unique by counting its hashes, and groups the keys only if some may repeat."""

    name = "fingerprint"

    def applies(self, scan: Scan) -> bool:
        if not is_uniqueness(scan):
            return False
        if scan.relation.dialect.prefers_two_pass:
            return self.estimates.server_preview(scan).has_many_values
        # Where a preview would cost as much as it saves, a key is assumed to be unique.
        return self._counts_query(scan) is not None

    def run(self, batch: Sequence[Scan]) -> None:
        (scan,) = batch
        if (query := self._counts_query(scan)) is None:
            total = scan.relation.size
        else:
            total, nulls, distinct = (int(count or 0) for count in scan.relation.fetch(query)[0])
            if distinct == total - nulls:
                scan.deliver(states_of(scan, total, nulls, NO_REPEATS))
                return
        keys = RepeatedKeys(scan, scan.relation)
        scan.deliver(states_of(scan, total, *keys.counts(scan.relation.fetch(keys.query()))))

    def explain(self, batch: Sequence[Scan]) -> Explanation:
        (scan,) = batch
        if (query := self._counts_query(scan)) is not None:
            note = "If any fingerprints repeat, a second statement groups the keys."
            return Explanation([query], note)
        query = RepeatedKeys(scan, scan.relation).query()
        return Explanation([query], "Another statement counts the rows.")

    def _counts_query(self, scan: Scan) -> Query | None:
        """Count the rows, the NULL keys and the distinct fingerprints. None if that cannot help."""
        relation = scan.relation
        fingerprint = relation.dialect.fingerprint([relation.read(key) for key in scan.keys])
        if fingerprint is None or self.estimates.server_preview(scan).has_repeats:
            return None
        rows = ScanQuery(relation, (), grouped=False)
        distinct = rows.dialect.count_distinct(rows.computed("fingerprint", lambda: fingerprint))
        counts = [rows.count(), rows.count(Nulls(scan.keys).offends(rows)), distinct]
        return sa.select(*numbered(counts)).select_from(rows.top())


def is_uniqueness(scan: Scan) -> bool:
    """Tell whether the scan asks only whether its keys repeat."""
    if not scan.keys or scan.by:
        return False
    aggregates = scan.aggregates
    return Duplicates(scan.keys) in aggregates and only_counts(aggregates, scan.keys)


class RepeatedKeys:
    """A query for the keys that repeat or are NULL, so that the engine need not keep the others."""

    def __init__(self, scan: Scan, relation: Relation) -> None:
        self._fields = scan.keys
        self._rows = ScanQuery(relation, (), grouped=True, has_many_values=True)

    def query(self) -> Query:
        rows, one = self._rows, raw_sql(1)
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
        """Read the query's answer as the number of rows without a key, and the repeats."""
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
