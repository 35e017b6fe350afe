"""Some aggregates as one SQL statement, and that statement's rows as their states."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql.selectable import NamedFromClause

from dqcli.aggregates.base import Aggregate, FrequencyListing, QueryResult
from dqcli.aggregates.scan_query import ScanQuery
from dqcli.model.errors import MeasureError
from dqcli.sql.columns import Field
from dqcli.sql.elements import Expr, Query, raw_sql

MOST_SEGMENTS = 10_000
MOST_LISTED = 1_000_000

# The values of a test's `by` columns. It is empty for a test without segments.
SegmentKey = tuple[Any, ...]
States = dict[Aggregate, Any]
Segments = dict[SegmentKey, States]


class Statement:
    """A query for aggregates, whose rows are (segment..., frequency, key..., aggregates...).

    A segment has one row with its aggregates and no frequency, and a row for each listed key.
    `key_fields` are those that `rows` is grouped by, if any.
    """

    def __init__(
        self, rows: ScanQuery, aggregates: Sequence[Aggregate], key_fields: Sequence[Field] = ()
    ) -> None:
        self.rows, self.key_fields = rows, key_fields
        self._selected = {each: each.select(rows) for each in aggregates}
        self.keys = [rows.value(field) for field in key_fields]
        self.columns = [column for selected in self._selected.values() for column in selected]
        self.width = len(rows.by) + 1 + len(self.keys) + len(self.columns)
        listings = [found for each in self._selected if (found := each.listing()).size]
        sizes, floors = zip(*listings or [FrequencyListing()], strict=True)
        self.listing = FrequencyListing(max(sizes), min(floors))

    def query(self, counted: NamedFromClause | None = None) -> Query:
        """Build the query. `counted` is a table that already holds the grouped rows."""
        if not self.listing.size:
            return self._summary(self.rows.top(counted))
        if counted is None:
            counted = self.rows.dialect.materialized_cte(self.rows.bottom(), "dq_frequencies")
        return self._with_listing(counted)

    def is_listable(self, frequency: Expr) -> Expr:
        """Whether a row of the frequency table has a key, and occurs often enough to be listed."""
        has_key, floor = sa.or_(*(key.is_not(None) for key in self.keys)), self.listing.at_least
        return has_key & (frequency >= raw_sql(floor)) if floor > 1 else has_key

    def run(self) -> Segments:
        return self.segments(self.rows.relation.fetch(self.query()))

    def segments(self, found: Sequence[Sequence[Any]]) -> Segments:
        """Read the query's answer as each segment's states."""
        if len(found) > MOST_LISTED:
            raise MeasureError(
                f"The segments have over {MOST_LISTED:,} values to list between them. "
                "Leave 'frequencies' out with 'metrics', or use fewer segments."
            )
        rows, first_aggregate = self.rows, self.width - len(self.columns)
        summaries, listed = {}, defaultdict(list)
        for row in found:
            segment = tuple(map(rows.python, rows.by, row))
            frequency, *key = row[len(rows.by) : first_aggregate]
            if frequency is None:
                summaries[segment] = row[first_aggregate:]
            else:
                values = tuple(map(rows.python, self.key_fields, key))
                listed[segment].append((values, int(frequency)))
        check_segments(len(summaries))
        if not summaries:
            summaries[()] = [None] * len(self.columns)
        return {segment: self.states(row, listed[segment]) for segment, row in summaries.items()}

    def states(self, row: Sequence[Any], listed: list[tuple[tuple[Any, ...], int]]) -> States:
        """Make the states from the values of `columns`, and the listed keys with their counts."""
        listed.sort(key=lambda pair: (-pair[1], sort_key(pair[0])))
        columns = iter(row)
        return {
            aggregate: aggregate.state(
                QueryResult([next(columns) for _ in selected], listed), self.rows
            )
            for aggregate, selected in self._selected.items()
        }

    def _summary(self, source: sa.FromClause) -> sa.Select[Any]:
        segments = self.rows.segments
        columns = [*segments, *[sa.null()] * (1 + len(self.keys)), *self.columns]
        query = sa.select(*numbered(columns)).select_from(source).group_by(*segments)
        return query.limit(MOST_SEGMENTS + 1) if segments else query

    def _with_listing(self, frequencies: NamedFromClause) -> Query:
        rows, keys, frequency = self.rows, self.keys, self.rows.weighted(None)
        summary = self._summary(rows.top(frequencies)).subquery("dq_summary")
        order = rows.commonest_first(keys)
        columns = [*rows.segments, frequency, *keys]
        once = list(dict.fromkeys(columns))  # A segment may also be a key.
        listed = sa.select(*once).select_from(frequencies).where(self.is_listable(frequency))
        if rows.segments:
            ranked = listed.add_columns(
                rows.over(sa.func.row_number(), order_by=order).label("dq_rank")
            )
            listed = sa.select(*once).select_from(ranked.subquery("dq_ranked"))
            listed = listed.where(sa.column("dq_rank") <= raw_sql(self.listing.size))
            listed = listed.limit(MOST_LISTED + 1)
        else:
            listed = listed.order_by(*order).limit(self.listing.size)
        padding = [sa.null()] * (len(summary.c) - len(columns))
        listed = sa.select(*numbered([*columns, *padding])).select_from(
            listed.subquery("dq_listed")
        )
        # Only in the outermost select list does a NULL take the type of the other branch.
        gap = range(len(rows.segments), len(columns))
        summed = [sa.null() if at in gap else column for at, column in enumerate(summary.c)]
        return sa.union_all(sa.select(*numbered(summed)), listed)


def numbered(columns: Sequence[Expr]) -> list[Expr]:
    return [column.label(f"dq_out_{number}") for number, column in enumerate(columns)]


def sort_key(values: Sequence[Any]) -> list[tuple[bool, bool, Any]]:
    """Order keys with NULLs last, and the stray text of a SQLite column after its numbers."""
    return [(value is None, isinstance(value, str), value) for value in values]


def check_segments(count: int) -> None:
    if count > MOST_SEGMENTS:
        raise MeasureError(
            f"There are over {MOST_SEGMENTS:,} segments. Make 'by' coarser, or add a condition."
        )
