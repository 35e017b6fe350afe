"""A shortcut to uniqueness: keys whose fingerprints all differ need not be grouped."""

from typing import Any

import sqlalchemy as sa

from dqcli.aggregates.rows import Rows
from dqcli.aggregates.tallies import Nulls, Repeated, Repeats, RowCount
from dqcli.engine.planner import Scan, States
from dqcli.engine.scans import Segments, Statement
from dqcli.model.states import Count

SAMPLE_ROWS = 20_000


def only_seeks_repeats(scan: Scan) -> bool:
    def fits(aggregate: object) -> bool:
        return type(aggregate) in (RowCount, Repeats) or aggregate == Nulls(scan.keys)

    aggregates = scan.aggregates
    return not scan.by and Repeats(scan.keys) in aggregates and all(map(fits, aggregates))


def has_many_values(scan: Scan) -> bool:
    """Where values are few, an engine's own grouping beats any shortcut."""
    relation = scan.relation
    keys = [relation.read(field).value.label(f"dq_{at}") for at, field in enumerate(scan.keys)]
    sample = relation.select(*keys).limit(SAMPLE_ROWS).subquery("dq_sample")
    values = sa.select(sample).distinct().subquery("dq_values")
    ((count,),) = relation.fetch(sa.select(sa.func.count()).select_from(values))
    return bool(count > SAMPLE_ROWS // 3)


def states_of(scan: Scan, rows: int, nulls: int, rechecked: Segments | None) -> Segments:
    """`rechecked` is the scan of the keys that may repeat, if any may."""
    states: States = {RowCount(): Count(rows), Nulls(scan.keys): Count(nulls)}
    repeats = Repeats(scan.keys)
    return {(): states | {repeats: rechecked[()][repeats] if rechecked else Repeated(0, [])}}


def run_on_server(scan: Scan) -> Segments | None:
    """None where the shortcut does not apply."""
    if not only_seeks_repeats(scan):
        return None
    fingerprint = scan.relation.dialect.fingerprint([scan.relation.read(key) for key in scan.keys])
    if fingerprint is None or not has_many_values(scan):
        return None
    rows = Rows(scan.relation, (), grouped=False)
    prints = rows.computed("fingerprint", lambda: fingerprint)
    is_null = Nulls(scan.keys).offends(rows)
    counts: list[Any] = [rows.count(), rows.count(is_null), sa.func.count(prints.distinct())]
    ((total, nulls, distinct),) = scan.relation.fetch(sa.select(*counts).select_from(rows.top()))
    rechecked = Statement(scan, only_repeated=True).run() if distinct < total - nulls else None
    return states_of(scan, int(total), int(nulls), rechecked)
