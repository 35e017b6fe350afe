"""Writes one run: its results, watermarks and declarations, all or nothing."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from msgspec import Struct, field
from msgspec.structs import replace

from dqcli.checks.selection import task_of
from dqcli.masking.masks import DeclaredMasks
from dqcli.masking.policy import MaskingPolicy
from dqcli.model.agreements import Declaration, Expansion
from dqcli.model.json_codec import plain_json, typed_json
from dqcli.model.loads import LastRun, Mark
from dqcli.model.results import Result
from dqcli.sql.dialects.registry import dialect_named
from dqcli.store import queries, tables
from dqcli.store.alert_redaction import withhold_unsent_alerts
from dqcli.store.connection import Store
from dqcli.store.masks import RememberedMasks
from dqcli.store.queries import in_chunks
from dqcli.store.rows import Series, rows_of
from dqcli.store.tables import key_of


class Recording(Struct, kw_only=True):
    """All that one run writes to a store.

    `series` are all that ran, recorded or not; a batch's earlier results in them are replaced.
    `patterns` gives the ids that each task with a column pattern now has, so that the results of
    its other columns go too. `masks` are those of the files that ran, and the `policy` has those
    that were derived.
    """

    batch: str | None = None
    results: list[Result] = []
    series: set[Series] = set()
    patterns: dict[Series, set[str]] = {}
    marks: dict[str, Mark | LastRun] = {}
    declarations: list[Declaration] = []
    masks: list[DeclaredMasks] = []
    policy: MaskingPolicy = field(default_factory=MaskingPolicy)


def record(store: Store, recording: Recording) -> None:
    rows = [
        rows_of(result, f"{result.run_id}-{n:06}") for n, result in enumerate(recording.results)
    ]
    with store.writing() as connection:
        derived = [mask for mask in recording.policy.masks if mask.is_derived]
        if RememberedMasks(connection).save(recording.masks, derived):
            withhold_unsent_alerts(connection)
        if recording.batch is not None:
            replaced = [*recording.series, *_dropped_columns(connection, recording)]
            _forget_batch(connection, replaced, recording.batch)
        _insert(connection, tables.outcomes, [outcome for outcome, _ in rows])
        _insert(connection, tables.metrics, [metric for _, metrics in rows for metric in metrics])
        series = {each.key: each._asdict() | {"passed_at": None} for each in recording.series}
        _upsert(connection, tables.series, series)
        marks = {key: {"mark": typed_json(mark)} for key, mark in recording.marks.items()}
        _upsert(connection, tables.marks, marks)
        declared = [_with_expansions(connection, d, recording) for d in recording.declarations]
        suites = {key_of(d.suite): {"declared": plain_json(d)} for d in declared}
        _upsert(connection, tables.suites, suites)


def delete_results(connection: sa.Connection, which: sa.ColumnElement[bool]) -> int:
    ids = list(connection.scalars(sa.select(tables.outcomes.c.result_id).where(which)))
    for chunk in in_chunks(ids):
        for table in (tables.metrics, tables.outcomes):
            connection.execute(table.delete().where(table.c.result_id.in_(chunk)))
    return len(ids)


def _with_expansions(
    connection: sa.Connection, declared: Declaration, recording: Recording
) -> Declaration:
    """The declaration with the tests of its column patterns, kept for tasks that did not run."""
    if not declared.open_tests:
        return declared
    found = {(e.task, e.tag): e for e in queries.expansions(connection, declared.suite)}
    for (suite, task, tag), tests in recording.patterns.items():
        if suite == declared.suite:
            found[task, tag] = Expansion(task, tag, tuple(sorted(tests)))
    return replace(declared, expansions=tuple(found.values()))


def _dropped_columns(connection: sa.Connection, recording: Recording) -> Iterator[Series]:
    """Yield the series of the columns that this run's patterns no longer match."""
    if not recording.patterns:
        return
    declared = {(found.suite, test) for found in recording.declarations for test in found.tests}
    tasks = defaultdict(set, {d.suite: set(d.open_tests) for d in recording.declarations})
    for pattern in recording.patterns:
        tasks[pattern.suite].add(pattern.test_id)
    for series in queries.all_series(connection):
        suite, test, tag = series
        if (suite, test) not in declared and (task := task_of(test, tasks[suite])):
            current = recording.patterns.get(Series(suite, task, tag))
            if current is not None and test not in current:
                yield series


def _forget_batch(connection: sa.Connection, series: list[Series], batch: str) -> None:
    columns = tables.outcomes.c
    for keys in in_chunks(each.key for each in series):
        delete_results(
            connection, columns.series_key.in_(keys) & (columns.batch_key == key_of(batch))
        )


def _upsert(connection: sa.Connection, table: sa.Table, rows: Mapping[str, dict[str, Any]]) -> None:
    (key,) = table.primary_key
    for keys in in_chunks(rows):
        connection.execute(table.delete().where(key.in_(keys)))
    _insert(connection, table, [{key.name: name, **row} for name, row in rows.items()])


def _insert(connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        dialect_named(connection.dialect.name).insert(connection, table, rows)
