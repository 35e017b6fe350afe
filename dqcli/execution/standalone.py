"""Runs the aggregates that cannot share a scan, such as a user's query, once for each segment."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from dqcli.aggregates.base import StandaloneAggregate
from dqcli.execution.planner import Scan
from dqcli.execution.statement import MOST_SEGMENTS, SegmentKey, Segments, check_segments, numbered
from dqcli.sql.columns import Field
from dqcli.sql.elements import Query
from dqcli.sql.relation import Relation


def run_standalone(
    scan: Scan, segments: Sequence[SegmentKey], rows: Relation | None = None
) -> Segments:
    """Run the scan's aggregates on each segment, or else once. `rows` may be a copy of its rows."""
    rows = rows or scan.relation
    parts = {segment: _segment_rows(rows, scan.by, segment) for segment in segments}
    return {
        segment: {aggregate: _state(aggregate, part) for aggregate in _aggregates(scan)}
        for segment, part in (parts or {(): scan.relation}).items()
    }


def standalone_queries(scan: Scan) -> list[Query]:
    queries = (aggregate.query(scan.relation) for aggregate in _aggregates(scan))
    return [query for query in queries if query is not None]


def segments_query(scan: Scan) -> Query:
    values = numbered([scan.relation.read(field).value for field in scan.by])
    return scan.relation.select(*values).distinct().limit(MOST_SEGMENTS + 1)


def segments_of(scan: Scan) -> list[SegmentKey]:
    if not scan.by:
        return []
    relation = scan.relation
    found = relation.fetch(segments_query(scan))
    check_segments(len(found))
    types = [relation.read(field).type for field in scan.by]
    return [tuple(map(relation.dialect.from_driver, row, types)) for row in found]


def _segment_rows(relation: Relation, by: Sequence[Field], segment: SegmentKey) -> Relation:
    matches = [
        field.value.is_(None)
        if value is None
        else field.value == relation.dialect.constant(value, field.type)
        for field, value in zip(map(relation.read, by), segment, strict=True)
    ]
    return relation.where(sa.and_(*matches))


def _aggregates(scan: Scan) -> list[StandaloneAggregate]:
    return [each for each in scan.aggregates if isinstance(each, StandaloneAggregate)]


def _state(aggregate: StandaloneAggregate, relation: Relation) -> Any:
    query = aggregate.query(relation)
    return aggregate.result(() if query is None else relation.fetch(query), relation)
