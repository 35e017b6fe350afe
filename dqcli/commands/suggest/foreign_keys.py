"""Discovers foreign keys: candidates come from declarations or names, and values confirm them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import sqlalchemy as sa

from dqcli.commands.suggest.column_profile import ColumnProfile
from dqcli.commands.suggest.measurements import Measurement, measure_all
from dqcli.commands.suggest.name_hints import is_identifier, stem, vocabulary, words
from dqcli.commands.suggest.table_profile import TableProfile
from dqcli.commands.suggest.table_selection import short_name
from dqcli.io.sources.open_sources import Sources
from dqcli.methods.base import Parent
from dqcli.methods.reference import Reference
from dqcli.model.errors import MeasureError
from dqcli.model.tables import Table

_MAX_ORPHANS = 0.05
_LAYER_PREFIXES = vocabulary("dim dimension fact fct stg raw ref tbl lookup")


class ForeignKey(NamedTuple):
    child: TableProfile
    columns: tuple[str, ...]
    parent: Table
    keys: tuple[str, ...]
    values: int = 0
    orphans: int = 0


def foreign_keys(profiles: Sequence[TableProfile], sources: Sources) -> list[ForeignKey]:
    """For each column, find the first candidate parent that has all or nearly all its values."""
    likely = [
        link
        for child in profiles
        for link in (*_declared(child, sources), *_by_name(child, profiles))
    ]
    measurements = {link: _orphan_count(link) for link in likely}
    measure_all(measurements.values(), sources)
    found: dict[tuple[TableProfile, tuple[str, ...]], ForeignKey] = {}
    for link, measurement in measurements.items():
        if metrics := measurement.metrics:
            values, orphans = metrics["count"] - metrics["nulls"], metrics["orphans"]
            if values and orphans <= _MAX_ORPHANS * values:
                confirmed = link._replace(values=values, orphans=orphans)
                found.setdefault((link.child, link.columns), confirmed)
    return list(found.values())


def _orphan_count(link: ForeignKey) -> Measurement:
    method = Reference(key=link.columns, references=Parent(link.parent.name, link.keys))
    return Measurement(link.child.table, method, "nulls orphans", parent=link.parent)


def _declared(child: TableProfile, sources: Sources) -> Iterator[ForeignKey]:
    table, declared = child.table, []
    if table.source is None:
        return
    # Not every engine can list its foreign keys.
    with suppress(MeasureError), sources.session(table.source).connection() as connection:
        declared = sa.inspect(connection).get_foreign_keys(table.name, table.database)
    for key in declared:
        own, its = tuple(key["constrained_columns"]), tuple(key["referred_columns"])
        schema = key["referred_schema"] or table.database
        if len(own) == len(its):
            yield ForeignKey(child, own, Table(key["referred_table"], table.source, schema), its)


def _by_name(child: TableProfile, profiles: Sequence[TableProfile]) -> Iterator[ForeignKey]:
    keys = [(parent, key) for parent in profiles if parent is not child for key in parent.keys]
    for column in child.measured:
        fitting = [
            (rank, at)
            for at, (parent, key) in enumerate(keys)
            if (rank := _name_rank(column, key, parent.table, is_own_key=column in child.keys))
        ]
        for _, at in sorted(fitting):
            parent, key = keys[at]
            yield ForeignKey(child, (column.name,), parent.table, (key.name,))


def _name_rank(
    column: ColumnProfile, key: ColumnProfile, parent: Table, *, is_own_key: bool
) -> int | None:
    """Rank a name match: 1 if it includes the parent's name, 2 if only the key's, else None."""
    if column.kind.is_time != key.kind.is_time:
        return None
    own, its = stem(column.name), stem(key.name)
    named = [word for word in words(short_name(parent)) if word not in _LAYER_PREFIXES]
    entity = stem(" ".join(named))
    if entity and (own == entity or own.endswith(its if its.startswith(entity) else entity + its)):
        return 1
    is_specific = len(words(key.name)) > 1 or not (key.is_whole and is_identifier(key.name))
    return 2 if own == its and is_specific and not is_own_key else None
