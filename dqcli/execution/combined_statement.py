"""Several scans of one relation as one statement that reads it once.

Each row is copied for each part, with the other parts' columns set to NULL, so that one GROUP BY
makes all the frequency tables and plain aggregates. That is what GROUPING SETS does, in SQL that
every engine has. No subquery is mentioned twice, since these engines would run it twice.
"""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql.selectable import NamedFromClause

from dqcli.aggregates.scan_query import ScanQuery, SharedSource, with_windows
from dqcli.execution.jobs import fail_on_error
from dqcli.execution.planner import Scan
from dqcli.execution.statement import MOST_LISTED, Statement, numbered
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.sql.elements import Expr, Query, flag, raw_sql, sql_string

# Each row of the answer is as wide as all the parts together.
_MOST_CELLS = 20_000_000

_PART: Expr = sa.column("dq_part")
_FREQUENCY: Expr = sa.column("dq_n")
# Windows are partitioned by these texts too, so that rows which need no window are spread over the
# workers and not sorted on one.
_UNWINDOWED: Expr = sa.column("dq_unwindowed")
_UNRANKED: Expr = sa.column("dq_unranked")
_RANK: Expr = sa.column("dq_rank")
_COPY: Expr = sa.column("dq_copy")
_ONE = raw_sql(1)


class CombinedStatement:
    """A combined scan's query. A row is a part's number, then each part's `Statement` columns."""

    def __init__(self, scan: Scan) -> None:
        self._relation, self._scans = scan.relation, scan.parts
        self._source = source = SharedSource(scan.relation)
        rows = [
            ScanQuery(p.relation, p.by, grouped=bool(p.keys), source=source) for p in scan.parts
        ]
        self._segments = [segment for own in rows for segment in own.segments]
        source.partition = [_PART, *self._segments, _UNWINDOWED]
        pairs = list(zip(scan.parts, rows, strict=True))
        self._keys = source.order = [own.value(key) for part, own in pairs for key in part.keys]
        self._parts = [Statement(own, part.aggregates, part.keys) for part, own in pairs]

    def run(self) -> None:
        """Give each part's jobs their states."""
        found = self._relation.fetch(self.query())
        if len(found) > self._most_rows():
            raise MeasureError("The tests have too many values to list in one query.")
        start = 1
        for number, (scan, part) in enumerate(zip(self._scans, self._parts, strict=True)):
            own = [row[start : start + part.width] for row in found if row[0] == number]
            start += part.width
            with fail_on_error(*scan.jobs):
                scan.deliver(part.segments(own))

    def query(self) -> Query:
        grouped, aggregates = self._grouped()
        windows = [part.rows.windows() for part in self._parts]
        layers = [[w for own in layer for w in own] for layer in zip(*windows, strict=True)]
        rows = with_windows(grouped.subquery("dq_folded"), layers)
        listed: dict[Expr, Expr] = {}
        if any(part.listing.size for part in self._parts):
            rows, listed = self._with_listed_copies(rows)
        is_summary = listed[_FREQUENCY].is_(None) if listed else None
        columns = [_PART]
        for part, own in zip(self._parts, aggregates, strict=True):
            columns += part.rows.segments
            columns += [listed.get(column, sa.null()) for column in (_FREQUENCY, *part.keys)]
            columns += own if is_summary is None else [sa.case((is_summary, a)) for a in own]
        query = sa.select(*numbered(columns)).select_from(rows)
        query = query.group_by(_PART, *self._segments, *listed.values())
        return query.limit(self._most_rows() + 1)

    def _most_rows(self) -> int:
        return min(MOST_LISTED, _MOST_CELLS // sum(part.width for part in self._parts))

    def _grouped(self) -> tuple[sa.Select[Any], list[list[Expr]]]:
        """Select all frequency tables and plain aggregates, and list each part's final columns."""
        fields = [part.rows.fields() for part in self._parts]
        read = sa.select(*[field for own in fields for field in own] or [_ONE.label("dq_one")])
        masked = [
            sa.case((_is_part(number), sa.column(field.name))).label(field.name)
            for number, own in enumerate(fields)
            for field in own
        ]
        copies = _copied(
            read.select_from(self._source.rows).subquery("dq_read"), _PART, len(fields)
        )
        groups, plain, aggregates = [_PART], [], []
        for number, (part, own) in enumerate(zip(self._parts, fields, strict=True)):
            if part.keys:
                groups += [sa.column(field.name) for field in own]
                aggregates.append(part.columns)
                continue
            # The planner gives keys to whatever needs a window.
            assert part.rows.reads_once and not any(part.rows.windows())
            groups += part.rows.segments
            labels = [c.label(f"dq_plain_{number}_{at}") for at, c in enumerate(part.columns)]
            plain += labels
            aggregates.append([sa.func.max(sa.column(label.name)) for label in labels])
        windowed = [_is_part(n) for n, part in enumerate(self._parts) if any(part.rows.windows())]
        spreads = [
            self._key_text_unless(windowed).label("dq_unwindowed"),
            self._key_text_unless(self._listable(sa.func.count())).label("dq_unranked"),
        ]
        grouped = sa.select(*groups, sa.func.count().label("dq_n"), *plain, *spreads)
        parted = sa.select(_PART, *masked).select_from(copies).subquery("dq_parts")
        return grouped.select_from(parted).group_by(*groups), aggregates

    def _key_text_unless(self, conditions: Sequence[Expr]) -> Expr:
        """A text that mostly differs from key to key, or NULL where one of the conditions holds."""
        texts = [
            self._relation.dialect.cast_text(key)
            for part in self._parts
            for field, key in zip(part.key_fields, part.keys, strict=True)
            if part.rows.type(field).kind is not Kind.BOOLEAN
        ]
        text = sa.func.coalesce(*texts, sql_string("")) if texts else sql_string("")
        return sa.case((flag(sa.or_(*conditions)) != _ONE, text)) if conditions else text

    def _listable(self, frequency: Expr) -> list[Expr]:
        """For each part that lists keys, whether a row is one that it could list."""
        return [
            _is_part(number) & part.is_listable(frequency)
            for number, part in enumerate(self._parts)
            if part.listing.size
        ]

    def _with_listed_copies(
        self, rows: NamedFromClause
    ) -> tuple[NamedFromClause, dict[Expr, Expr]]:
        """Add a copy of each listed row, and columns that are NULL except in those copies."""
        rank = sa.func.row_number().over(
            partition_by=[
                _PART,
                *map(self._relation.dialect.partition_key, self._segments),
                _UNRANKED,
            ],
            order_by=next(p for p in self._parts if p.keys).rows.commonest_first(self._keys),
        )
        ranked = with_windows(rows, [[rank.label("dq_rank")]], "dq_ranked")
        sizes = [(_is_part(n), raw_sql(p.listing.size)) for n, p in enumerate(self._parts)]
        is_copy = _COPY == _ONE
        is_listed = _UNRANKED.is_(None) & (sa.case(*sizes) >= _RANK)
        listed = {
            column: sa.case((is_copy, column)).label(f"dq_listed_{at}")
            for at, column in enumerate([_FREQUENCY, _RANK, *self._keys])
        }
        copies = sa.select(raw_sql(f"{ranked.name}.*"), *listed.values())
        copies = copies.select_from(_copied(ranked, _COPY, 2)).where(~is_copy | is_listed)
        return copies.subquery("dq_copies"), {c: sa.column(own.name) for c, own in listed.items()}


def _is_part(number: int) -> Expr:
    return raw_sql(number) == _PART


def _copied(rows: sa.FromClause, number: Expr, times: int) -> sa.FromClause:
    """Repeat each row, with the copy's number, from 0, in a column."""
    numbers = sa.union_all(*(sa.select(raw_sql(n).label(number.name)) for n in range(times)))
    return rows.join(numbers.subquery(f"{number.name}_numbers"), _ONE == _ONE)
