"""How far each test has come: when it last passed, and its watermark."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from dqcli.model.codec import from_typed_json
from dqcli.model.loads import Mark
from dqcli.model.values import utc
from dqcli.store import Store, tables
from dqcli.store.recording import in_chunks


def last_passed(store: Store, series_keys: Iterable[str]) -> dict[str, datetime]:
    found = _by_key(store, tables.series.c.passed_at, series_keys)
    return {key: utc(time) for key, time in found.items() if time is not None}


def marks(store: Store, keys: Iterable[str]) -> dict[str, Mark]:
    found = _by_key(store, tables.marks.c.mark, keys)
    return {key: Mark(**from_typed_json(mark)) for key, mark in found.items()}


def _by_key(store: Store, column: sa.Column[Any], keys: Iterable[str]) -> dict[str, Any]:
    (key,) = column.table.primary_key
    with store.reading() as connection:
        if connection is None:
            return {}
        queries = (sa.select(key, column).where(key.in_(chunk)) for chunk in in_chunks(keys))
        return {row[0]: row[1] for query in queries for row in connection.execute(query)}
