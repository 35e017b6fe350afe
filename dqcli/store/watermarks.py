"""Reads how far each test has come: its watermark, and when it last passed."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from msgspec.structs import replace

from dqcli.model.json_codec import from_typed_json
from dqcli.model.loads import LastRun, Mark, TableState, WatermarkRange
from dqcli.store import tables
from dqcli.store.connection import Store
from dqcli.store.queries import in_chunks


def last_runs(store: Store, keys: Iterable[str]) -> dict[str, LastRun]:
    return {key: LastRun(**fields) for key, fields in _read(store, keys).items()}


def marks(store: Store, keys: Iterable[str]) -> dict[str, Mark]:
    return {key: _with_tuples(Mark(**fields)) for key, fields in _read(store, keys).items()}


def _with_tuples(mark: Mark) -> Mark:
    """Restore the tuples that JSON has turned into lists."""
    return replace(
        mark,
        ranges=tuple(map(WatermarkRange._make, mark.ranges)),
        late=tuple(map(tuple, mark.late)),
        table=TableState._make(mark.table),
        masked=tuple(mark.masked),
    )


def _read(store: Store, keys: Iterable[str]) -> dict[str, Any]:
    with store.reading() as connection:
        if connection is None:
            return {}
        key, mark = tables.marks.c.mark_key, tables.marks.c.mark
        queries = (sa.select(key, mark).where(key.in_(chunk)) for chunk in in_chunks(keys))
        rows = (row for query in queries for row in connection.execute(query))
        return {row.mark_key: from_typed_json(row.mark) for row in rows}
