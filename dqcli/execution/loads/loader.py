"""Turns a table into the rows that each test's load measures."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING

import sqlalchemy as sa

from dqcli.execution.jobs import Job
from dqcli.execution.loads.loaded_rows import LoadedRows
from dqcli.io.sources.table import OpenTable
from dqcli.model.kinds import Kind
from dqcli.model.loads import Coverage, Load
from dqcli.model.tables import find_column, fold_name
from dqcli.model.values import text_of
from dqcli.sql.columns import ColumnType, Field, ReadAs
from dqcli.sql.elements import Expr, name, parameter, raw_sql, sql_string
from dqcli.sql.relation import Relation
from dqcli.sql.user_sql import user_condition

if TYPE_CHECKING:
    from dqcli.execution.loads.latest.load import Latest

_HASH_DIGITS = 12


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
        self._sample, self._limit = cache(self._sampled), cache(self._limited)
        self._has_rows = cache(_has_rows)
        self._latest: Latest | None = None
        if load.watermark:
            from dqcli.execution.loads.latest import load as latest

            self._latest = latest.Latest(table, rows, chosen, load.watermark, jobs, now)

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
        rows = first(self._chosen, size, load.sort_key, descending=load.sort_dir == "desc")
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
        text = _key_text(chosen, key)
        if tested:
            # Rows without a key would otherwise be drawn all together, or not at all.
            nulls = (chosen.read(chosen.field(name)).value.is_(None) for name in tested)
            text = sa.case((sa.and_(*nulls), _key_text(chosen, columns)), else_=text)
        is_drawn = _is_drawn(chosen, text, share)
        rows = chosen.where(is_drawn)
        rows.sampled_from = chosen
        coverage = Coverage("sample", f"{text_of(share)} by {', '.join(map(fold_name, key))}")
        return LoadedRows(rows, coverage, part_of=(chosen, is_drawn))


def _has_rows(relation: Relation) -> bool:
    return bool(relation.fetch(relation.select(raw_sql(1).label("dq_one")).limit(1)))


def first(relation: Relation, size: int, sort_key: Sequence[str], *, descending: bool) -> Relation:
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


def sample(relation: Relation, share: Decimal, key: Sequence[str]) -> Relation:
    """Return the rows whose key hashes into the first `share` of all hashes."""
    return relation.where(_is_drawn(relation, _key_text(relation, key), share))


def _key_text(relation: Relation, key: Sequence[str]) -> Expr:
    parts = [sa.func.coalesce(_canonical(relation, column), sql_string("")) for column in key]
    return relation.dialect.concat(parts, "|")


def _is_drawn(relation: Relation, text: Expr, share: Decimal) -> Expr:
    dialect = relation.dialect
    digits = dialect.substring(dialect.md5(text), raw_sql(1), raw_sql(_HASH_DIGITS))
    return digits < parameter(f"{int(share * 16**_HASH_DIGITS):0{_HASH_DIGITS}x}")


def _canonical(relation: Relation, wanted: str) -> Expr:
    """Spell a value the same way for every engine, file format and notation."""
    dialect, column = relation.dialect, relation.column(wanted)
    kind = column.inferred_kind()
    text = relation.read(relation.field(wanted, ReadAs.CODE)).value
    if column.type.kind is not Kind.TEXT:
        return text
    if kind.is_time:
        values = relation.read(relation.field(wanted, ReadAs.TIME))
        return sa.func.coalesce(dialect.time_text(values.value, values.type), text)
    if kind is Kind.BOOLEAN:
        return sa.func.lower(text)
    # A fraction is trimmed wherever it stands, so that one stray word cannot change the sample.
    text = column.plain_number(text) if kind.is_number else text
    is_fraction = text.like(sql_string("%.%0")) & dialect.matches(text, r"-?[0-9]+\.[0-9]+")
    spellings: list[tuple[Expr, Expr]] = [(is_fraction, dialect.without_trailing_zeros(text))]
    if kind.is_number and column.is_untyped_text:
        # Programs differ in when they write an exponent, as in 1.000001e+06.
        as_float = dialect.float_text(dialect.parse_number(text, ColumnType(Kind.FLOAT)))
        spellings.append((text.ilike(sql_string("%e%")), sa.func.coalesce(as_float, text)))
    return sa.case(*spellings, else_=text)
