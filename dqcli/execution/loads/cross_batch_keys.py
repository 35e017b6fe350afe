"""Compares the keys of a partial load with the whole table, for `unique` and `dependency`.

The test is measured again on all rows that share a key with a loaded row, and on those of them
that were not loaded. The difference is what the loaded rows add.
"""

from collections.abc import Sequence
from copy import copy
from typing import Any

import sqlalchemy as sa

from dqcli.aggregates.tallies import DuplicateCount, Tally
from dqcli.execution.executor import execute
from dqcli.execution.jobs import Job, fail_on_error, without_errors
from dqcli.execution.loads.loaded_rows import LoadedRows
from dqcli.execution.planner import plan
from dqcli.execution.statement import SegmentKey
from dqcli.model.kinds import Kind
from dqcli.sql.columns import Field
from dqcli.sql.elements import Expr, QualifiedColumn, flag, name, raw_sql
from dqcli.sql.relation import Relation


def count_keys_across_batches(jobs: Sequence[Job]) -> None:
    """Correct the states of measured jobs whose load may have left out rows of their keys."""
    for job in without_errors(jobs):
        by_key = [a for a in job.aggregates.values() if isinstance(a, Tally) and a.needs_groups]
        if job.loaded.part_of and by_key:
            with fail_on_error(job):
                _correct(job, *job.loaded.part_of)


def _correct(job: Job, table: Relation, is_loaded: Expr) -> None:
    key = list(dict.fromkeys(map(table.field, job.check.method.grouping_key())))
    related = _sharing_keys(table, job.relation, is_loaded, key, job.by)
    together = _measured(job, related)
    if not any(map(_excess, together.values())):
        return
    earlier = _measured(job, related.where(QualifiedColumn(table.alias, "dq_loaded") == raw_sql(0)))
    job.loaded = job.loaded._replace(sharing_keys=related)
    for segment in job.segments.keys() & together.keys():
        own, both = job.segments[segment], together[segment]
        added = _excess(both) - _excess(earlier.get(segment, {}))
        if "conflicts" in own:
            own["conflicts"] = added
        if "duplicates" in own:
            own["duplicates"] = DuplicateCount(added, both["duplicates"].examples)
        if "repeating" in own:
            own["repeating"] = _rows_with_key(own) - (_rows_with_key(both) - both["repeating"])


def _excess(states: dict[str, Any]) -> int:
    """Return the number of duplicates or conflicts."""
    if "duplicates" in states:
        return int(states["duplicates"].surplus)
    return int(states.get("conflicts", 0))


def _rows_with_key(states: dict[str, Any]) -> int:
    return int(states["rows"].rows - states["nulls"].rows)


def _measured(job: Job, rows: Relation) -> dict[SegmentKey, dict[str, Any]]:
    """Measure the job again on other rows, and return each segment's states."""
    again = copy(job)
    again.loaded = LoadedRows(rows)
    again.aggregates = {
        role: each for role, each in job.aggregates.items() if role != "information"
    }
    execute(plan([again]), may_estimate=False)
    if again.error:
        raise again.error
    return again.segments


def _sharing_keys(
    table: Relation, loaded: Relation, is_loaded: Expr, key: list[Field], by: Sequence[Field]
) -> Relation:
    """Return the rows that have a loaded row's key and segment, with the flag `dq_loaded`.

    A join on the stored cells lets an index find them. A window then matches them exactly.
    """
    values = [table.dialect.partition_key(table.read(field).value) for field in (*key, *by)]
    columns = [table.cell(each.name).label(name(each.cell)) for each in table.columns.values()]
    is_wanted = sa.func.max(flag(is_loaded)).over(partition_by=values)
    flags = [flag(is_loaded).label(name("dq_loaded")), is_wanted.label(name("dq_wanted"))]
    query = table.select(*columns, *flags)
    if cells := [_stored(table, field) for field in _never_null(loaded, key)]:
        keys = loaded.select(*(cell.label(f"dq_key_{n}") for n, cell in enumerate(cells)))
        if table.dialect.overestimates_range_scans:
            query = query.where(sa.tuple_(*cells).in_(keys.correlate(None)))
        else:
            known = keys.distinct().subquery("dq_keys")
            on = sa.and_(*(cell == own for cell, own in zip(cells, known.c, strict=True)))
            query = sa.select(*columns, *flags).select_from(table.rows.join(known, on))
    return table.derived(query).where(QualifiedColumn(table.alias, "dq_wanted") == raw_sql(1))


def _stored(table: Relation, field: Field) -> Expr:
    """Return the cell itself, unless its type may have no equality."""
    is_plain = table.column(field.column).type.kind is not Kind.OTHER
    return table.cell(field.column) if is_plain else table.read(field).value


def _never_null(loaded: Relation, key: list[Field]) -> list[Field]:
    """Return the key's columns that a join can match. A key that is partly NULL can repeat."""
    if len(key) == 1:
        return key
    nulls = [loaded.read(field).value.is_(None) for field in key]
    counts = loaded.select(*(sa.func.sum(flag(each)) for each in nulls)).where(~sa.and_(*nulls))
    return [field for field, count in zip(key, loaded.fetch(counts)[0], strict=True) if not count]
