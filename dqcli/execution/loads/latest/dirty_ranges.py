"""Decides from an engine's statistics which ranges below a mark may have been written to.

Where the statistics do not account for every write, all ranges may have been.
"""

from collections.abc import Callable, Sequence
from functools import cache
from hashlib import sha256
from typing import Any

from dqcli.execution.loads.latest.range_changes import Recount
from dqcli.execution.loads.latest.range_checksums import RangeCounter
from dqcli.io.sources.table import OpenTable
from dqcli.model.cached_property import lazy
from dqcli.model.loads import Mark, TableState
from dqcli.sql.catalog.write_stats import ServerActivity, WriteStats, is_written_since
from dqcli.sql.columns import Field
from dqcli.sql.relation import Relation

# PostgreSQL's transaction ids wrap around, and can be compared only within about twice this.
_MOST_TRANSACTIONS = 2**30


class TableWrites:
    """The writes to one table. `rows` are all its rows, or those that a warehouse may count."""

    def __init__(self, table: OpenTable, rows: Relation, field: Field) -> None:
        self._table, self._rows, self._field = table, rows, field
        self._written_since = cache(self._counter_since)

    def dirty_ranges(self, mark: Mark, recount: Recount, rows_past: int) -> Sequence[int]:
        """Return the positions of the ranges that may have changed since the mark was stored."""
        before, stats, every = mark.table, self._stats, range(len(recount.ranges))
        if stats.storage is None or before.storage != _digest(stats.storage[: before.files]):
            return every
        has_new_rows = rows_past > before.rows_past
        if not (now := stats.transactions):
            expected = (before.rows or 0) + rows_past + sum(recount.growth().values())
            is_untouched = stats.version is not None and stats.version == before.version
            return () if (is_untouched or has_new_rows) and self._rows.size == expected else every
        if _only_appended(before, now, rows_past):
            return ()
        if not 0 <= now.oldest - before.oldest < _MOST_TRANSACTIONS:
            return every
        return list(self._written_since(before.oldest).recount(None, recount.ranges, None))

    def state(self, mark: Mark, rows: int, rows_past: Callable[[Any], int], top: Any) -> TableState:
        """Return what to store with the next mark, which is at `top` and has `rows` below it."""
        before, stats = mark.table, self._stats
        if stats.storage is None:
            return TableState()
        past = rows_past(top)
        state = TableState(_digest(stats.storage), len(stats.storage), stats.version, past)
        if not (now := stats.transactions):
            return state._replace(rows=self._rows.size - past)
        count = None if now.writes is None else now.writes - past
        if count is not None and not now.is_flushed:
            # The next run may be the first to find this run's rows in the counters.
            if before.storage != state.storage:
                count = max(count, rows)
            elif before.rows is not None:
                count = max(count, before.rows + rows_past(mark.value) - past)
        return state._replace(rows=count, oldest=now.oldest, ended=now.ended)

    @lazy
    def _stats(self) -> WriteStats:
        return self._table.write_stats()

    def _counter_since(self, transaction: int) -> RangeCounter:
        rows = self._table.relation([self._field.column]).where(is_written_since(transaction))
        return RangeCounter(rows, self._field)


def _only_appended(before: TableState, now: ServerActivity, rows_past: int) -> bool:
    """Tell whether PostgreSQL has written no rows but those past the mark.

    Its counters lag, so they prove that only if they have every transaction: when no session can
    be holding some back, or when just one transaction has ended and its rows are in them.
    """
    ended = None if now.ended is None or before.ended is None else now.ended - before.ended
    if ended == 0:
        return True
    is_complete = now.is_flushed or (ended == 1 and rows_past > before.rows_past)
    return is_complete and now.writes is not None and now.writes - rows_past == before.rows


def _digest(storage: Sequence[str]) -> str:
    return sha256(repr(list(storage)).encode()).hexdigest()[:16]
