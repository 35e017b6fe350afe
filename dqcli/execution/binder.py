"""Binds checks to the rows they measure, so that those on the same rows can share scans."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from dqcli.aggregates.tallies import Violations
from dqcli.execution.jobs import Job, fail_on_error, without_errors
from dqcli.execution.loads.loader import Loader, columns_of
from dqcli.execution.unjudged_rows import unjudged_rows
from dqcli.io.sources.open_sources import Sources
from dqcli.io.sources.table import DatabaseTable, OpenTable
from dqcli.model.errors import MeasureError
from dqcli.model.loads import Load
from dqcli.model.tables import Table, find_column
from dqcli.sql.elements import NEVER
from dqcli.sql.lexer import calls_a_function
from dqcli.sql.mixed_columns import with_mixed_columns
from dqcli.sql.relation import Relation

T = TypeVar("T")


class Binder:
    """Gives jobs their relations and aggregates. `whole_rows` includes the unused columns."""

    def __init__(self, sources: Sources, now: datetime, *, whole_rows: bool = False) -> None:
        self._sources = sources
        self._now = now
        self._whole_rows = whole_rows
        # Each table's columns that any job reads, and those that users' SQL names.
        self._used: dict[Table, set[str]] = defaultdict(set)
        self._in_sql: dict[Table, set[str]] = defaultdict(set)
        self._by_load: dict[tuple[Table, Load], list[Job]] = defaultdict(list)
        self._cache: dict[Any, Any] = {}

    def bind(self, jobs: Sequence[Job]) -> None:
        """Bind the jobs in stages, so that a file is parsed once with all the columns in use."""
        for step in (self._find_columns, self._type_columns, self._load):
            for job in without_errors(jobs):
                with fail_on_error(job), job.budget.applied():
                    step(job)

    def _cached(self, key: Any, make: Callable[[], T]) -> T:
        """Cache a result or an error, so that a broken file is not parsed for each test."""
        if key not in self._cache:
            try:
                self._cache[key] = make()
            except MeasureError as error:
                self._cache[key] = error
        found: T | MeasureError = self._cache[key]
        if isinstance(found, MeasureError):
            raise found
        return found

    def _table(self, table: Table) -> OpenTable:
        return self._cached(("open", table), lambda: self._sources.table(table))

    def _base(self, table: Table) -> Relation:
        """Return all the table's rows, with the columns in use."""
        return self._cached(table, lambda: self._relation(table))

    def _relation(self, table: Table) -> Relation:
        found = self._table(table)
        relation = found.relation(self._used[table])
        is_typed = isinstance(found, DatabaseTable) and not relation.dialect.is_loosely_typed
        return with_mixed_columns(relation, self._in_sql[table], samples=is_typed)

    def _find_columns(self, job: Job) -> None:
        """Open the job's tables, and note which of their columns it reads."""
        check, table = job.check, self._table(job.check.table)
        job.session = job.source_session = table.session
        job.names = table.names
        named = [table.name_of(name) for name in (*check.method.named_columns(), *check.by)]
        named += [*columns_of(check.load, job.names), *job.columns_in_sql()]
        table.check_readable(named)
        self._used[check.table].update(named, self._measured_columns(job))
        if check.parent and (parent := check.method.parent()):
            known = self._table(check.parent)
            columns = [find_column(name, known.names) for name in parent.column]
            known.check_readable(columns)
            self._used[check.parent].update(columns)

    def _measured_columns(self, job: Job) -> list[str]:
        names = self._table(job.check.table).readable_names()
        if self._whole_rows:
            return names
        return [
            *job.check.method.columns_in(names),
            *(find_column(name, names) for name in job.check.by),
        ]

    def _type_columns(self, job: Job) -> None:
        """Type the columns in the job's SQL. An ambiguous one fails only the tests that name it."""
        self._base(job.check.table).for_user_sql(job.columns_in_sql())
        self._in_sql[job.check.table].update(job.columns_in_sql())
        self._by_load[job.check.table, job.check.load].append(job)

    def _load(self, job: Job) -> None:
        """Choose the job's rows and aggregates."""
        check, table, load = job.check, job.check.table, job.check.load
        names = sorted(self._in_sql[table])
        rows = self._cached(("for SQL", table), lambda: self._base(table).for_user_sql(names))
        make = partial(Loader, self._table(table), rows, self._by_load[table, load], self._now)
        loader = self._cached((rows, load), make)
        job.loaded = loader.loaded(job)
        _choose_aggregates(job, self._base(check.parent) if check.parent else None)
        _refuse_aggregating_rule(job)
        job.loaded = job.loaded._replace(unjudged=unjudged_rows(job, rows))
        if check.parent and self._table(check.parent).session is not job.session:
            self._join_locally(job, check.parent)

    def _join_locally(self, job: Job, parent: Table) -> None:
        """Copy the rows of a reference across sources into DuckDB, where they can be joined."""
        from dqcli.execution.transfer import copy_to_local

        local, known = self._sources.local(), self._base(parent)
        references = job.check.method.parent()
        if references and (remote := self._table(parent).session) is not local:
            rows, columns = known, references.column
            known = self._cached(
                (rows, columns), lambda: copy_to_local(rows, columns, remote, local, distinct=True)
            )
        if job.session is not local:
            rows = copy_to_local(job.relation, self._measured_columns(job), job.session, local)
            job.session, job.loaded = local, job.loaded._replace(relation=rows)
        _choose_aggregates(job, known)


def _choose_aggregates(job: Job, parent: Relation | None) -> None:
    check = job.check
    job.aggregates = check.aggregates(job.relation, parent)
    job.by = tuple(job.relation.field(name) for name in check.by)
    compared = {(job.relation, field, False) for field in job.by}
    for aggregate in job.aggregates.values():
        compared.update(aggregate.comparisons(job.relation))
    for relation, field, ordered in compared:
        relation.require_code_points(field, ordered=ordered)


def _refuse_aggregating_rule(job: Job) -> None:
    """Refuse a rule with an aggregate, which would reduce a shared scan to one row."""
    for rule in job.aggregates.values():
        if not (isinstance(rule, Violations) and calls_a_function(rule.condition)):
            continue
        # Only an aggregate makes a row out of none.
        if job.session.fetch(rule.query(job.relation.where(NEVER))):
            raise MeasureError(
                "'holds' is judged row by row, and this condition aggregates all rows. "
                "Use the method 'sql', and bound its 'value'."
            )
