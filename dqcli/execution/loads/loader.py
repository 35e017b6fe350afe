"""Turns a table into the rows that each test's load measures."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING

import sqlalchemy as sa

from dqcli.execution.jobs import Job
from dqcli.execution.loads.loaded_rows import LoadedRows
from dqcli.execution.loads.sampling import is_drawn, key_text
from dqcli.io.sources.table import OpenTable
from dqcli.model.loads import Coverage, Load
from dqcli.model.tables import find_column, fold_name
from dqcli.model.values import text_of
from dqcli.sql.columns import Field, ReadAs
from dqcli.sql.elements import name, raw_sql
from dqcli.sql.relation import Relation
from dqcli.sql.user_sql import user_condition

if TYPE_CHECKING:
    from dqcli.execution.loads.latest.load import LatestLoader


def columns_of(load: Load, names: Sequence[str]) -> list[str]:
    """Return the columns that a load needs to choose its rows."""
    if load.type == "sample" and not load.key:
        return list(names)
    wanted = (*load.key, *load.sort_key, *filter(None, [load.watermark]))
    return [find_column(name, names) for name in wanted]


class Loader:
    """Applies one load to one table, for all the `jobs` that have it, so that they share scans."""

    def __init__(
        self, table: OpenTable, rows: Relation, jobs: Sequence[Job], now: datetime
    ) -> None:
        load = jobs[0].check.load
        condition = load.condition
        chosen = rows.where(user_condition(rows, condition).holds) if condition else rows
        self._load, self._chosen = load, chosen
        # Cached, so that jobs get the same relation.
        self._sample, self._limit = cache(self._sampled), cache(self._limited)
        self._has_rows = cache(_has_rows)
        self._latest: LatestLoader | None = None
        if load.watermark:
            from dqcli.execution.loads.latest import load as latest

            self._latest = latest.LatestLoader(table, rows, chosen, load.watermark, jobs, now)

    def loaded(self, job: Job) -> LoadedRows:
        if self._latest:
            return self._latest.load(job)
        if self._load.size is None:
            return LoadedRows(self._chosen)
        if self._load.type == "limit":
            return self._limit(int(self._load.size))
        return self._sample_for(job, self._load.size)

    def _limited(self, size: int) -> LoadedRows:
        load = self._load
        rows = first_rows(self._chosen, size, load.sort_key, descending=load.sort_dir == "desc")
        rows.sampled_from = self._chosen
        return LoadedRows(rows, Coverage("limit"))

    def _sample_for(self, job: Job, share: Decimal) -> LoadedRows:
        check, names = job.check, job.names
        tested = tuple(find_column(name, names) for name in check.method.grouping_key())
        loaded = self._sample(share, () if self._load.key else tested)
        together = {*tested, *(find_column(name, names) for name in check.by)}
        if together.issuperset(find_column(name, names) for name in self._load.key):
            loaded = loaded._replace(part_of=None)
        # A test that would pass on no rows must not pass on a table that has some.
        is_missed = check.allows_no_rows and not self._has_rows(loaded.relation)
        if is_missed and self._has_rows(self._chosen):
            return LoadedRows(self._chosen)
        return loaded

    def _sampled(self, share: Decimal, tested: tuple[str, ...]) -> LoadedRows:
        """Sample by the load's key, or else by the `tested` key, or else by whole rows."""
        chosen, columns = self._chosen, sorted(self._chosen.columns, key=fold_name)
        key = self._load.key or tested or columns
        text = key_text(chosen, key)
        if tested:
            # Rows without a key would otherwise be drawn all together, or not at all.
            nulls = (chosen.read(chosen.field(name)).value.is_(None) for name in tested)
            text = sa.case((sa.and_(*nulls), key_text(chosen, columns)), else_=text)
        drawn = is_drawn(chosen, text, share)
        rows = chosen.where(drawn)
        rows.sampled_from = chosen
        coverage = Coverage("sample", f"{text_of(share)} by {', '.join(map(fold_name, key))}")
        return LoadedRows(rows, coverage, part_of=(chosen, drawn))


def _has_rows(relation: Relation) -> bool:
    return bool(relation.fetch(relation.select(raw_sql(1).label("dq_one")).limit(1)))


def first_rows(
    relation: Relation, size: int, sort_key: Sequence[str], *, descending: bool
) -> Relation:
    """Return the first rows in this order, with NULLs and stray words last."""
    fields = [_sort_field(relation, column) for column in sort_key]
    for field in fields:
        relation.require_code_points(field, ordered=True)
    # In ORDER BY, BigQuery and Trino would take the table's name for any column that has it too.
    inner = relation.select().subquery(name("dq_sorted"))
    rows = Relation(relation.dialect, inner, inner.name, relation.columns.values(), relation.fetch)
    values = [rows.read(field).value for field in fields]
    order = [
        term
        for value in values
        for term in relation.dialect.nulls_last(value, descending=descending)
    ]
    return relation.derived(rows.select().order_by(*order).limit(size))


def _sort_field(relation: Relation, wanted: str) -> Field:
    column = relation.column(wanted)
    if column.mixed and (mixed := column.mixed()):
        return relation.field(wanted, ReadAs.of(mixed.kind))
    return relation.inferred_field(wanted)
