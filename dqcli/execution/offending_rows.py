"""Fetches the rows behind a finding: a few of their values as examples, or all of them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.scan_query import ScanQuery
from dqcli.aggregates.statistics import LengthRange, MinMax
from dqcli.aggregates.tallies import EXAMPLES, Nulls, OutOfBounds, Tally
from dqcli.arrays.base import Comparison
from dqcli.checks.check import Check
from dqcli.execution.jobs import Job
from dqcli.execution.statement import sort_key
from dqcli.execution.strategies.base import declining_at_limits
from dqcli.model import notation
from dqcli.model.errors import Declined, MeasureError
from dqcli.model.expectations import Bound
from dqcli.model.results import MASK
from dqcli.sql.elements import Expr, flag, sql_string
from dqcli.sql.relation import Relation

if TYPE_CHECKING:
    from dqcli.io.sources.frames.frame import Frame

Segment = tuple[Any, ...]

# Enough rows to hold a few different values, and few enough that a scan for them stops early.
_ROWS_SEEN = 500
_OUTSIDE: dict[str, Comparison] = {"at_least": "<", "above": "<=", "at_most": ">", "below": ">="}


def tallies_for_bound(job: Job, metric: str, bound: Bound, value: Any) -> list[Tally]:
    """Return the tallies of the rows that broke a bound; none for a metric such as a mean."""
    aggregate = job.aggregates[job.check.metrics[metric].needs[0]]
    if value is None:
        return []
    if isinstance(aggregate, Tally):
        return [aggregate] if value else []
    return _beyond(aggregate, metric, bound)


def strict_tallies(check: Check, relation: Relation) -> list[Tally]:
    """Return the tallies in which any one row, taken by itself, fails the test."""
    aggregates = {} if check.parent else check.aggregates(relation)
    found: list[Tally] = []
    for metric, bounds in check.expect.items():
        aggregate = (
            aggregates.get(check.metrics[metric].needs[0]) if metric in check.metrics else None
        )
        for bound in (bound for bound in bounds if bound.alert == "error"):
            if not isinstance(aggregate, Tally):
                found += _beyond(aggregate, metric, bound)
            elif 0 in (bound.equals, bound.at_most) and not aggregate.needs_groups:
                found.append(aggregate)
    return found


def _beyond(aggregate: Aggregate | None, metric: str, bound: Bound) -> list[Tally]:
    if not isinstance(aggregate, MinMax | LengthRange) or not metric.startswith(("min", "max")):
        return []
    side = "<" if metric.startswith("min") else ">"
    return [
        OutOfBounds((aggregate.field,), _OUTSIDE[test], limit, isinstance(aggregate, LengthRange))
        for test, limit in bound.limits().items()
        if _OUTSIDE.get(test, "").startswith(side)
    ]


def examples(job: Job, tally: Tally, masked: Collection[str]) -> dict[Segment, list[Any]]:
    """Fetch a few offending values for each segment. One of several columns is a mapping."""
    if job.frame is not None:
        return {(): sorted(set(_frame_examples(job.frame, tally, masked)))[:EXAMPLES]}
    fields = [field for field in tally.example_fields(job.relation) if field.column not in masked]
    if not fields:
        return {}
    rows = ScanQuery(_rows_of(job, tally), job.by, grouped=tally.needs_groups, has_many_values=True)
    offends, values = tally.offends(rows), [rows.value(field) for field in fields]
    labelled = [value.label(f"dq_out_{at}") for at, value in enumerate([*rows.segments, *values])]
    query = sa.select(*labelled).select_from(rows.top()).where(offends).limit(_ROWS_SEEN)
    found: dict[Segment, set[Segment]] = defaultdict(set)
    for row in job.session.fetch(query):
        read = tuple(map(rows.python, (*job.by, *fields), row))
        found[read[: len(job.by)]].add(read[len(job.by) :])
    names = [field.column for field in fields]
    return {
        segment: [
            key[0] if len(tally.fields) == 1 else dict(zip(names, key, strict=True))
            for key in sorted(keys, key=_natural_order)[:EXAMPLES]
        ]
        for segment, keys in found.items()
    }


def _frame_examples(frame: "Frame", tally: Tally, masked: Collection[str]) -> list[Any]:
    from dqcli.io.sources.frames.column_reader import FieldArrays

    if isinstance(tally, Nulls) or len(tally.fields) != 1 or tally.fields[0].column in masked:
        return []
    with suppress(Declined), declining_at_limits():
        return tally.array_offenders(FieldArrays(frame).of(tally.fields)).first(_ROWS_SEEN)
    return []


def offending_rows(
    job: Job, tallies: dict[Tally, set[Segment]], masked: Collection[str]
) -> Iterator[Sequence[str | None]]:
    """Yield, as text, every row that offends a tally in one of its segments."""
    by_relation: dict[Relation, dict[Tally, set[Segment]]] = defaultdict(dict)
    for tally, segments in tallies.items():
        by_relation[_rows_of(job, tally)][tally] = segments
    for relation, own in by_relation.items():
        yield from _offending_rows(job, relation, own, masked)


def _rows_of(job: Job, tally: Tally) -> Relation:
    """Return the rows to search. A key's offenders include rows that the load left out."""
    return (tally.needs_groups and job.loaded.sharing_keys) or job.relation


def _offending_rows(
    job: Job, relation: Relation, tallies: dict[Tally, set[Segment]], masked: Collection[str]
) -> Iterator[Sequence[str | None]]:
    rows = ScanQuery(relation, job.by, grouped=False)
    flags = [flag(tally.offends(rows)) for tally in tallies]
    cells = [
        sql_string(MASK)
        if name in masked
        else rows.computed(name, partial(_as_text, relation, name))
        for name in relation.columns
    ]
    columns = [
        column.label(f"dq_out_{at}") for at, column in enumerate([*rows.segments, *flags, *cells])
    ]
    offends = sa.or_(*(tally.offends(rows) for tally in tallies))
    width = len(job.by)
    for batch in job.session.stream(sa.select(*columns).select_from(rows.top()).where(offends)):
        for row in batch:
            segment = tuple(map(rows.python, job.by, row))
            if any(
                row[width + at] and segment in where for at, where in enumerate(tallies.values())
            ):
                yield row[width + len(flags) :]


def unmarked_rows(job: Job, masked: Collection[str]) -> Iterator[Sequence[str | None]]:
    """Yield, as text, the rows that a `latest` load can never reach."""
    if (rows := job.loaded.unmarked_rows) is not None:
        cells = [
            sql_string(MASK) if name in masked else _as_text(rows, name) for name in rows.columns
        ]
        labelled = (cell.label(f"dq_out_{at}") for at, cell in enumerate(cells))
        for batch in job.home.stream(rows.select(*labelled)):
            yield from batch


def _as_text(relation: Relation, name: str) -> Expr:
    try:
        return relation.dialect.text(relation.cell(name), relation.column(name).type)
    except MeasureError:
        # These are for people to read, so an engine's own spelling will do where ours fails.
        return relation.dialect.cast_text(relation.cell(name))


def _natural_order(values: Segment) -> Any:
    """Sort numbers by value, also where a file holds them as text."""
    is_numeric = [
        isinstance(value, str) and re.fullmatch(notation.NUMBER, value) for value in values
    ]
    return sort_key(
        [float(v) if numeric else v for v, numeric in zip(values, is_numeric, strict=True)]
    )
