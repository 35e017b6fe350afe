"""Queries on a store. Each goes by an index, so none slows as the history grows.

Nothing here applies masks: whatever is to be shown is read through `reader.StoreReader`.
"""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from functools import cache
from itertools import islice
from typing import Any

import msgspec
import sqlalchemy as sa

from dqcli.model.agreements import Declaration, Expansion
from dqcli.model.results import Result
from dqcli.model.values import instant_of, is_day, utc
from dqcli.store import tables
from dqcli.store.rows import Series, result_of, stored_time
from dqcli.store.tables import key_of

Moment = date | timedelta

# Below every database's limit on the parameters of a statement.
_KEYS_A_STATEMENT = 500
_OUTCOME = tables.outcomes.c
_WITHOUT_STATES = [column for column in _OUTCOME if column is not _OUTCOME.states]
_NEWEST_FIRST = (_OUTCOME.measured_at.desc(), _OUTCOME.run_id.desc())


class Window(msgspec.Struct, frozen=True):
    """Which of a series' results are wanted. `since` is included, and `until` is not.

    With `within`, they must also lie in one of those spans.
    """

    since: datetime | None = None
    until: datetime | None = None
    batch: str | None = None
    last: int | None = None
    within: tuple[tuple[datetime, datetime], ...] = ()

    @classmethod
    def between(
        cls, first: Moment | None, final: Moment | None, now: datetime, **more: Any
    ) -> "Window":
        """The window from `first` to `final`, both included. A final date counts to its end."""
        until = None
        if final is not None:
            is_whole_day = isinstance(final, date) and is_day(final)
            step = timedelta(days=1) if is_whole_day else timedelta(microseconds=1)
            until = min(instant_of(final, now), utc(date.max) - step) + step
        return cls(None if first is None else instant_of(first, now), until, **more)


def in_chunks(keys: Iterable[str]) -> Iterator[list[str]]:
    """Split keys into lists that are short enough for one `IN`."""
    keys = iter(keys)
    while chunk := list(islice(keys, _KEYS_A_STATEMENT)):
        yield chunk


def declarations(connection: sa.Connection) -> list[Declaration]:
    stored = connection.scalars(sa.select(tables.suites.c.declared))
    found = [msgspec.json.decode(declared, type=Declaration) for declared in stored]
    return sorted(found, key=lambda declaration: declaration.suite)


def expansions(connection: sa.Connection, suite: str) -> tuple[Expansion, ...]:
    return next((each.expansions for each in declarations(connection) if each.suite == suite), ())


def all_series(connection: sa.Connection) -> list[Series]:
    columns = tables.series.c
    rows = connection.execute(sa.select(columns.suite, columns.test_id, columns.tag))
    return sorted(Series(*row) for row in rows)


def newest(connection: sa.Connection, series: Series) -> list[Result]:
    """Return the segments of the series' newest run, without their states."""
    return fetch(connection, _select_newest(of_batch=False), series=series.key)


def newest_of_batch(connection: sa.Connection, series: Series, batch: str | None) -> list[Result]:
    return fetch(connection, _select_newest(of_batch=True), series=series.key, batch=key_of(batch))


def fetch(connection: sa.Connection, query: sa.Select[Any], **parameters: str) -> list[Result]:
    """Return the results that a query selects, oldest first."""
    rows = connection.execute(query, parameters)
    return list(map(result_of, sorted(rows, key=lambda row: (row.measured_at, row.result_id))))


def select_run(series: Series, measured_at: datetime, run_id: str) -> sa.Select[Any]:
    return sa.select(*_OUTCOME).where(
        _OUTCOME.series_key == series.key,
        _OUTCOME.measured_at == stored_time(measured_at),
        _OUTCOME.run_id == run_id,
    )


def select_window(
    connection: sa.Connection, series: Series, window: Window, with_states: bool
) -> sa.Select[Any]:
    """Build the query of a window. With `last`, it first looks up the newest run to leave out."""
    wanted = [_OUTCOME.series_key == series.key]
    if window.batch is not None:
        wanted.append(_OUTCOME.batch_key == key_of(window.batch))
    if window.since is not None:
        wanted.append(_OUTCOME.measured_at >= stored_time(window.since))
    if window.until is not None:
        wanted.append(_OUTCOME.measured_at < stored_time(window.until))
    if window.within:
        spans = [(stored_time(start), stored_time(end)) for start, end in window.within]
        wanted.append(sa.or_(*(_OUTCOME.measured_at.between(*span) for span in spans)))
    if window.last is not None:
        runs = sa.select(_OUTCOME.measured_at, _OUTCOME.run_id).where(*wanted).distinct()
        runs = runs.order_by(*_NEWEST_FIRST).offset(window.last).limit(1)
        for time, run_id in connection.execute(runs):
            is_later = (_OUTCOME.measured_at > time) | (_OUTCOME.run_id > run_id)
            wanted += [_OUTCOME.measured_at >= time, is_later]
    return sa.select(*_OUTCOME if with_states else _WITHOUT_STATES).where(*wanted)


@cache
def _select_newest(*, of_batch: bool) -> sa.Select[Any]:
    wanted = [_OUTCOME.series_key == sa.bindparam("series")]
    if of_batch:
        wanted.append(_OUTCOME.batch_key == sa.bindparam("batch"))
    top = sa.select().where(*wanted).order_by(*_NEWEST_FIRST).limit(1).correlate(None)
    in_newest_run = [
        column == top.add_columns(column).scalar_subquery()
        for column in (_OUTCOME.measured_at, _OUTCOME.run_id)
    ]
    return sa.select(*_WITHOUT_STATES).where(*wanted, *in_newest_run)
